//! `doctor`'s checks. They make the real calls, since only that shows that key, name, quota,
//! schema and tools all work.

use tokio::time::timeout;
use tollgate_events::conversation::{Line, ToolCall};
use tollgate_events::run::{Repair, Usage};
use tollgate_workflows::conversation::{AssistantPolicy, Probe};
use tollgate_workflows::effect::{Completion, Outcome};
use tollgate_workflows::spec;

use super::context::{self, LARGER_CONTEXT};
use super::{Model, Prices, Provider};
use crate::{Finding, Level};

const SUBJECT: &str = "Model";
/// A glossary, three excerpts of code and a draft can take this many.
const LEAST_CONTEXT_TOKENS: u64 = 16_384;

impl Model {
    pub async fn check(&self) -> Vec<Finding> {
        let Some(name) = &self.options.name else { return Vec::new() };
        match self.probe_draft(name).await {
            Ok(usage) => {
                let answers = format!("{name} answers to a schema, and has written a draft.");
                with_price_advice(Level::Ok.of(SUBJECT, answers), usage)
            }
            Err(failure) => vec![Level::Failure.of(SUBJECT, failure)],
        }
    }

    /// Like a request, it asks once for a repair. It gives what the last call has used.
    async fn probe_draft(&self, name: &str) -> Result<Option<Usage>, String> {
        let mut call = spec::probe().ok_or("No prompt could be made.")?;
        let usage = loop {
            let (reply, usage) = self.in_time(self.complete(&call)).await?;
            let Err(problem) = spec::check_probe(&reply) else { break usage };
            if call.repair.is_some() {
                let remedy = match reply.truncated {
                    true => "Raise `max_output_tokens` under [model].",
                    false => "Use a model and a server with structured output.",
                };
                return Err(format!("{name} wrote no usable draft. {problem} {remedy}"));
            }
            call.repair = Some(Repair { reply: reply.text, problem: problem.to_string() });
        };
        match self.context_of(None).await.filter(|size| *size < LEAST_CONTEXT_TOKENS) {
            Some(size) => Err(format!(
                "{name} has a context of {size} tokens, and a longer prompt is cut. Start Ollama with a larger context, as in {LARGER_CONTEXT}."
            )),
            None => Ok(usage),
        }
    }

    pub async fn check_tools(&self, probe: Probe, assistant: &AssistantPolicy) -> Vec<Finding> {
        let model = probe.call.model.clone();
        let name = model.clone().or(self.options.name.clone()).unwrap_or_default();
        let (has_called, usage) = match self.probe_tools(probe).await {
            Ok(probed) => probed,
            Err(failure) => {
                let text = format!("{name} cannot answer mentions. {failure}");
                return vec![Level::Failure.of(SUBJECT, text)];
            }
        };
        let size = self.context_of(model.as_ref()).await;
        let finding = match size.filter(|size| *size < assistant.context_tokens as u64) {
            Some(size) => Level::Failure.of(SUBJECT, format!(
                "{name} has a context of {size} tokens, so a long thread would be cut. Start Ollama with a larger context, as in {LARGER_CONTEXT}, or set `context_tokens = {size}` under [assistant]."
            )),
            None if has_called => Level::Ok.of(SUBJECT, format!("{name} takes tools, as mentions need.")),
            None => Level::Warning.of(SUBJECT, format!(
                "{name} takes tools, but called none when it was asked to. For mentions, name a stronger `model` under [assistant]."
            )),
        };
        with_price_advice(finding, usage)
    }

    /// Gives whether the model has called a tool. If not, it is shown the call that was asked for,
    /// which still tests that the server takes a result.
    async fn probe_tools(
        &self,
        Probe { mut call, wanted }: Probe,
    ) -> Result<(bool, Option<Usage>), String> {
        let (Completion { text, mut calls, reasoning, .. }, usage) =
            self.in_time(self.next_round(&call)).await?;
        let has_called = !calls.is_empty();
        if has_called {
            call.reasoning.extend(reasoning.map(|reasoning| (call.lines.len(), reasoning)));
        } else if text.contains(&wanted.name)
            && ["<tool_call", "<function", "\"name\""].iter().any(|it| text.contains(it))
        {
            return Err(
                "It wrote its tool call as text. Give the server the parser for this model's calls, as with vLLM's --tool-call-parser.".into(),
            );
        } else {
            calls.push(wanted);
        }
        let result =
            |it: &ToolCall| Line::Result { call: it.id.clone(), text: "1: # Example".into() };
        let results = Vec::from_iter(calls.iter().map(result));
        call.lines.extend([Line::Model { text, calls }].into_iter().chain(results));
        self.in_time(self.next_round(&call)).await.map(|_| (has_called, usage))
    }

    /// The call has as long as the dispatcher would give it. This also gives what it has used.
    async fn in_time<T>(
        &self,
        call: impl Future<Output = Outcome<T>>,
    ) -> Result<(T, Option<Usage>), String> {
        let Outcome { result, paid_call, .. } = timeout(self.options.timeout, call).await.map_err(|_| {
            format!(
                "The model did not answer within {} s. Check its address, or raise `timeout` under [model].",
                self.options.timeout.as_secs_f64()
            )
        })?;
        Ok((result.map_err(|failure| failure.to_string())?, paid_call.map(|it| it.usage)))
    }

    /// Only Ollama is asked, since other servers refuse a prompt that is too long.
    async fn context_of(&self, name: Option<&String>) -> Option<u64> {
        let target = self.target(name).ok().filter(|it| it.provider() == Provider::Ollama)?;
        timeout(self.options.timeout, context::of_ollama(&target)).await.ok()?
    }
}

fn with_price_advice(finding: Finding, usage: Option<Usage>) -> Vec<Finding> {
    let advice = usage.as_ref().and_then(Prices::advice);
    [finding].into_iter().chain(advice.map(|advice| Level::Warning.of(SUBJECT, advice))).collect()
}
