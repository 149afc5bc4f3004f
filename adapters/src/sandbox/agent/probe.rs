//! One paid call with an agent's key, through the proxy, for `doctor`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tollgate_events::run::Usage;
use tollgate_workflows::effect::{Failure, Fallible, Meter};

use super::launch::{self, Launch};
use super::protocol::{Dialogue, Opening};
use super::{Agent, AgentKind, AgentRun, judge, was_stopped};
use crate::model::RefusalCause;
use crate::sandbox::instance::{Instance, Layout, Scratch};
use crate::sandbox::monitor::Limits;
use crate::sandbox::proxy::{Inference, Proxy};
use crate::sandbox::supervisor::CommandSpec;
use crate::sandbox::{Api, Route, Sandbox};

const PROMPT: &str = "Use no tool. Answer with the one word: ready";
const TIME_LIMIT: Duration = Duration::from_mins(1);
/// The least that OpenAI's Responses API takes.
const MAX_OUTPUT_TOKENS: u32 = 16;

/// Allows calls until one has been paid for.
#[derive(Default)]
struct OneCall {
    usage: OnceLock<Usage>,
    wanted_more: AtomicBool,
}

#[async_trait]
impl Meter for OneCall {
    async fn may_call(&self) -> bool {
        let has_paid = self.usage.get().is_some();
        self.wanted_more.fetch_or(has_paid, Ordering::Relaxed);
        !has_paid
    }

    async fn spent(&self, usage: Usage) {
        let _ = self.usage.set(usage);
    }
}

impl Sandbox {
    /// Gives the call's usage, or `None` for a command that names no model, on a server that
    /// does not have the one that was tried.
    pub(in crate::sandbox) async fn probe_call(
        &self,
        agent: &Agent,
        route: &Route,
    ) -> Fallible<Option<Usage>> {
        let meter = Arc::new(OneCall::default());
        let inference = self.inference(route, meter.clone())?.for_probe();
        match agent.kind {
            AgentKind::Command => {
                let proxy = Proxy::new(self.0.network.clone(), Vec::new(), None, Some(inference));
                let called = tokio::time::timeout(TIME_LIMIT, call_directly(&proxy, agent, route));
                called.await.map_err(|_| too_slow(route))??;
            }
            AgentKind::Claude | AgentKind::Codex | AgentKind::Acp => {
                self.start_briefly(agent, route, inference, &meter).await?;
            }
        }
        Ok(meter.usage.get().cloned())
    }

    async fn start_briefly(
        &self,
        agent: &Agent,
        route: &Route,
        inference: Inference,
        meter: &OneCall,
    ) -> Fallible<()> {
        let (program, programs) = agent.locate(&route.agent)?;
        let scratch = Scratch::new()?;
        let layout = Layout { is_throwaway: false, ..scratch.layout(programs) };
        let grants = self.0.grants.clone().and(Some(&agent.grants));
        let (token, stop) = (inference.token.clone(), CancellationToken::new());
        let instance = Instance::open(&self.0, &grants, layout, Some(inference), &stop).await?;
        let run = &AgentRun { agent: route.agent.clone(), ..AgentRun::default() };
        let launch =
            Launch { agent, program, run, ignored_skills: &[], instance: &instance, token: &token };
        let (prompt, tree) = (PROMPT.into(), instance.tree.clone());
        let opening = Opening { prompt, session: None, keeps_session: false, tree, through: 0 };
        let (mut dialogue, feed) = Dialogue::open(agent, opening, &self.0.secrets);
        let spec = CommandSpec { feed: Some(feed), ..launch::command_spec(&launch, None) };
        let limits = Limits { time: TIME_LIMIT, silence: None };
        let finished = instance.run(spec, limits, |bytes| dialogue.read(bytes)).await;
        instance.proxy.close().await;
        let (finished, history) = (finished?, instance.proxy.history());
        match (judge(&run.agent, dialogue.close().verdict, &finished), history.model_error) {
            (Ok(_), _) if history.has_answer => Ok(()),
            (_, Some(model_error)) => Err(model_error.failure),
            // The model has called a tool all the same, and the agent was stopped before its next call.
            _ if history.has_answer && meter.wanted_more.load(Ordering::Relaxed) => Ok(()),
            _ if was_stopped(&finished) => Err(too_slow(route)),
            _ if meter.usage.get().is_some() && !history.has_answer => Err(unreadable(route)),
            (Err(problem), _) => Err(Failure::permanent(problem)),
            (Ok(_), _) => Err(Failure::permanent(
                "It has answered without calling its model through Tollgate, so its spend would not be counted. Check its `command` and `sandbox.env`.".into(),
            )),
        }
    }
}

/// A team's own program may do anything with a prompt, so it is not started.
async fn call_directly(proxy: &Proxy, agent: &Agent, route: &Route) -> Fallible<()> {
    let model = agent.model.as_deref().unwrap_or(match route.api {
        Api::Anthropic => "claude-haiku-5-5",
        Api::Openai => "gpt-6-luna",
        Api::Gemini => "gemini-flash-latest",
    });
    let of_gemini = format!("/v1beta/models/{model}:generateContent");
    let messages = json!([{ "role": "user", "content": PROMPT }]);
    let calls = match route.api {
        Api::Anthropic => vec![(
            "/v1/messages",
            json!({ "model": model, "messages": messages, "max_tokens": MAX_OUTPUT_TOKENS }),
        )],
        Api::Gemini => vec![(
            of_gemini.as_str(),
            json!({
                "contents": [{ "role": "user", "parts": [{ "text": PROMPT }] }],
                "generationConfig": { "maxOutputTokens": MAX_OUTPUT_TOKENS },
            }),
        )],
        // The program may use either, and some models take only one.
        Api::Openai => vec![
            (
                "/v1/chat/completions",
                json!({ "model": model, "messages": messages, "max_completion_tokens": MAX_OUTPUT_TOKENS }),
            ),
            (
                "/v1/responses",
                json!({ "model": model, "input": PROMPT, "max_output_tokens": MAX_OUTPUT_TOKENS, "store": false }),
            ),
        ],
    };
    let mut first_error = None;
    for (path, body) in calls {
        proxy.call(path, &body).await;
        let history = proxy.history();
        if history.has_answer {
            return Ok(());
        }
        first_error = first_error.or(history.model_error);
    }
    match first_error {
        Some(model_error) if model_error.cause == RefusalCause::Model && agent.model.is_none() => {
            Ok(())
        }
        Some(model_error) => Err(model_error.failure),
        None => Err(unreadable(route)),
    }
}

fn too_slow(route: &Route) -> Failure {
    Failure::permanent(format!(
        "Its model at {} did not answer within {} s. If the server was still loading the model, try again.",
        route.base_url,
        TIME_LIMIT.as_secs()).into())
}

fn unreadable(route: &Route) -> Failure {
    Failure::permanent(format!(
        "No whole answer of a model came from {}. Check `base_url` and `model` under [agents.{}].",
        route.base_url, route.agent).into())
}
