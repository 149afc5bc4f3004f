//! One stage of an agent's work: how each kind is started, and how what it prints is read.

mod conversation;
mod launch;
mod output;
mod rehearsal;
mod step;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tollgate_events::run::{Class, FaultKind, Usage};
use tollgate_workflows::effect::{AgentCall, AgentResult, AgentTask, Failure};
use tollgate_workflows::markdown::{clip, end_of};

pub(super) use output::Transcript;

use super::cell::{Cell, Layout, unprepared};
use super::finished::Finished;
use super::proxy::Inference;
use super::supervise::{Cause, Limits};
use super::task::Task;
use super::toolchain::{locate, programs_in};
use super::warden::Ending;
use super::{Attempt, Grants, Route};
use crate::model::RefusalCause;
use crate::workspace::Workspace;

/// Exists once the approved plan is being worked on.
const IMPLEMENTING: &str = "implementing";
const PLAN: &str = "plan.md";
const DESCRIPTION: &str = "pr.md";
const MAX_SAID_CHARS: usize = 20_000;
const MAX_PROMPT_EVIDENCE_CHARS: usize = 500_000;

pub struct Agent {
    pub kind: AgentKind,
    /// The program and its first arguments.
    pub command: Vec<String>,
    pub model: Option<String>,
    pub route: Option<Route>,
    pub silence: Duration,
    pub grants: Grants,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentKind {
    Claude,
    Codex,
    Command,
}

/// One run of an agent.
#[derive(Serialize, Deserialize)]
pub(super) struct Turn {
    agent: String,
    prompt: String,
    variables: Vec<(String, String)>,
    time_limit: Duration,
    /// It is a pipeline's, which has to know a run that was cut off from one that failed.
    is_step: bool,
}

impl Agent {
    /// Its program, and all the files and programs that its command names.
    pub(super) fn locate(&self, name: &str) -> Result<(PathBuf, Vec<PathBuf>), Failure> {
        let given = self.command.first().map_or("", String::as_str);
        let program = locate(given).ok_or_else(|| {
            let cure = match self.kind {
                AgentKind::Claude => "Install it: npm install -g @anthropic-ai/claude-code",
                AgentKind::Codex => "Install it: npm install -g @openai/codex",
                AgentKind::Command => "Check its `command`, and that the file may be executed.",
            };
            Failure::permanent(format!(
                "The agent `{name}` needs the program `{given}`, which was not found. {cure}"
            ))
        })?;
        let files = self.command.iter().skip(1).map(Path::new);
        let files = files.filter(|path| path.is_absolute() && path.is_file()).map(PathBuf::from);
        // As in `sh -c SCRIPT`, or `env NAME=VALUE PROGRAM`.
        let started = programs_in(&self.command.join(" "));
        Ok((program.clone(), files.chain(started).chain([program]).collect()))
    }
}

impl Attempt {
    pub(super) async fn run_agent(
        &mut self,
        workspace: &Workspace,
        call: &AgentCall,
    ) -> Result<AgentResult, Failure> {
        let (plan, message) = match &call.task {
            AgentTask::Plan => (None, None),
            AgentTask::Revise { plan } => (Some(&plan.0), None),
            AgentTask::Implement { plan, message } | AgentTask::Repair { plan, message } => {
                (Some(&plan.0), Some(message))
            }
        };
        // Nothing has tidied up after planning that failed, but a second attempt keeps the first's work.
        let begun = workspace.scratch().join(IMPLEMENTING);
        if matches!(call.task, AgentTask::Implement { .. }) && !begun.exists() {
            workspace.discard_changes().await?;
            std::fs::write(begun, "").map_err(unprepared)?;
        }
        if let Some(plan) = plan {
            workspace.write_note(PLAN, Some(&format!("{plan}\n"))).await?;
        }
        let turn = Turn {
            agent: call.agent.clone(),
            prompt: call.prompt.clone(),
            variables: vec![
                ("TOLLGATE_ISSUE".into(), call.issue.to_string()),
                ("TOLLGATE_BRANCH".into(), call.branch.clone()),
                ("TOLLGATE_STAGE".into(), call.task.stage().name().into()),
            ],
            time_limit: call.time_limit,
            is_step: false,
        };
        let said = self.carry_out(Task::Agent(turn), Some(workspace)).await?;
        let mut result = AgentResult { said, ..AgentResult::default() };
        let note = workspace.read_note(if message.is_some() { DESCRIPTION } else { PLAN });
        let note = note.await?.map(|text| self.redact(&text));
        match message {
            Some(message) => {
                result.description = note;
                result.change = Some(workspace.commit(message).await?);
                result.left_out = workspace.left_out()?;
            }
            None => {
                result.plan = note;
                workspace.discard_changes().await?;
            }
        }
        Ok(result)
    }

    /// Gives what the agent said, once its processes are gone and its spend is in the log.
    pub(super) async fn converse(
        &mut self,
        workspace: &Workspace,
        turn: &Turn,
    ) -> Result<String, Failure> {
        let (options, agent) = (&self.sandbox.0, self.sandbox.agent(&turn.agent)?);
        let (program, programs) = agent.locate(&turn.agent)?;
        let layout = Layout {
            tree: workspace.tree(),
            own: &workspace.scratch().join("agent"),
            git: workspace.git_mounts(),
            programs,
            is_throwaway: false,
        };
        let inference = agent.route.clone().map(|route| {
            Inference::new(
                route,
                options.prices.clone(),
                options.secrets.clone(),
                self.meter.clone(),
            )
        });
        let inference = inference.transpose()?;
        let pass = inference.as_ref().map(|it| it.pass.clone()).unwrap_or_default();
        let grants = self.grants.clone().and(Some(&agent.grants));
        let mut cell = Cell::open(options, &grants, layout, inference, &self.stop).await?;
        if turn.is_step {
            cell.if_lost = FaultKind::Unknown;
        }

        // What it spends by other ways cannot be seen, which is not the same as nothing.
        if agent.route.is_none() {
            let (model, [input_tokens, cached_tokens, output_tokens]) =
                (format!("agent {}", turn.agent), [0; _]);
            let usage = Usage {
                model,
                input_tokens,
                cached_tokens,
                output_tokens,
                cost: None,
                estimate: None,
            };
            self.meter.spent(usage).await;
        }
        let order = launch::order(agent, program, turn, &cell, &pass);
        let limits = Limits { time: turn.time_limit, silence: Some(agent.silence) };
        let mut transcript = Transcript::new(agent.kind);
        let finished = cell.run(order, limits, |bytes| transcript.feed(bytes)).await;
        let halted = cell.proxy.close().await;

        let prompt = clip(&self.redact(&turn.prompt), MAX_PROMPT_EVIDENCE_CHARS);
        self.evidence.push(("prompt", prompt));
        let finished = finished?;
        self.evidence.push(("output", finished.stdout.clone()));
        self.evidence
            .extend(Some(("errors", finished.stderr.clone())).filter(|it| !it.1.is_empty()));
        // What the agent did before its model was busy would be done twice.
        let is_repeatable = self.class != Class::Once;
        let of_model = |failure: Failure| {
            if is_repeatable { failure } else { Failure::permanent(failure.fault.message) }
        };
        if let Some(failure) = halted {
            return Err(of_model(failure));
        }
        let verdict = match agent.kind {
            AgentKind::Command => Some(Ok(finished.stdout.clone())),
            _ => transcript.verdict().map(|verdict| {
                verdict.map(|said| self.redact(&said)).map_err(|reason| self.redact(&reason))
            }),
        };
        let kind =
            if turn.is_step { finished.fault_kind(self.class) } else { FaultKind::Permanent };
        judge(&turn.agent, verdict, &finished).map_err(|message| {
            match cell.proxy.history().setback {
                // The agent's own words would give advice for its own settings.
                Some(setback)
                    if setback.cause != RefusalCause::Other && !was_stopped(&finished) =>
                {
                    of_model(setback.failure)
                }
                _ => Failure::new(kind, message),
            }
        })
    }
}

fn was_stopped(finished: &Finished) -> bool {
    matches!(finished.cause, Some(Cause::TimedOut(_) | Cause::Silent(_) | Cause::Disk(_)))
        || matches!(finished.ending, Ending::TooManyProcesses { .. })
}

/// `verdict` is the agent's own: what it said last, or why it failed.
fn judge(
    name: &str,
    verdict: Option<Result<String, String>>,
    finished: &Finished,
) -> Result<String, String> {
    let (what, detail) = match (verdict, finished.trouble()) {
        (Some(Ok(said)), None) => return Ok(end_of(&said, MAX_SAID_CHARS)),
        (Some(Err(reason)), _) if !was_stopped(finished) => ("failed.".into(), reason),
        (Some(Ok(said)), Some(trouble)) if finished.stderr.trim().is_empty() => (trouble, said),
        (_, trouble) => {
            (trouble.unwrap_or("ended without a result.".into()), finished.stderr.clone())
        }
    };
    Err(finished.account(format!("The agent `{name}` {what}"), &detail))
}
