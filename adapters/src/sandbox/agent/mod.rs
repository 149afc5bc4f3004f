//! One stage of an agent's work: how each kind is started, and how what it prints is read.

mod briefing;
mod conversation;
mod delivery;
mod home;
mod launch;
mod mcp;
mod output;
mod probe;
mod step;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tollgate_events::run::{Class, FailureKind, Usage};
use tollgate_workflows::effect::{Failure, Fallible, SetupFailure};
use tollgate_workflows::markdown::{clip, end_of, fenced};
use tollgate_workflows::{Text, text};

pub use mcp::McpServer;
pub(super) use output::Transcript;

use super::environment::Consumer;
use super::finished::Finished;
use super::instance::{Instance, Layout};
use super::monitor::{Cause, Limits};
use super::supervisor::Exit;
use super::task::Task;
use super::toolchain::{locate, programs_in};
use super::{Execution, Grants, Route};
use crate::model::RefusalCause;
use crate::workspace::OpenWorktree;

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
    /// By name.
    pub mcp_servers: BTreeMap<String, McpServer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentKind {
    Claude,
    Codex,
    Command,
}

/// One run of an agent.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct AgentRun {
    agent: String,
    prompt: String,
    variables: Vec<(String, String)>,
    time_limit: Duration,
    /// It is a pipeline's, which has to know a run that was cut off from one that failed.
    is_step: bool,
}

impl AgentRun {
    fn after_failed_setup(&self, SetupFailure { result, .. }: &SetupFailure) -> Self {
        let prompt = format!(
            "{}\n\n# The set-up has failed\n\nThe repository's dependencies may be missing.\n\n{}\n",
            self.prompt.trim_end(),
            fenced("", &format!("$ {}\n{}", result.command, result.output)),
        );
        Self { prompt, ..self.clone() }
    }
}

impl Agent {
    /// Its program, and all the files and programs that its command names.
    pub(super) fn locate(&self, name: &str) -> Fallible<(PathBuf, Vec<PathBuf>)> {
        let given = self.command.first().map_or("", String::as_str);
        let program = locate(given).ok_or_else(|| {
            let remedy = match self.kind {
                AgentKind::Claude => {
                    text!(sandbox_remedy_install, package = "@anthropic-ai/claude-code")
                }
                AgentKind::Codex => text!(sandbox_remedy_install, package = "@openai/codex"),
                AgentKind::Command => text!(sandbox_remedy_command),
            };
            let (name, program) = (Text::code(name), Text::code(given));
            Failure::permanent(text!(sandbox_program_missing, name, program).and(remedy))
        })?;
        let needed = [started_by(&self.command), self.mcp_programs(name)?, vec![program.clone()]];
        Ok((program, needed.concat()))
    }
}

/// The files and the programs that a command's arguments name.
fn started_by(command: &[String]) -> Vec<PathBuf> {
    let files = command.iter().skip(1).map(Path::new);
    let files = files.filter(|path| path.is_absolute() && path.is_file()).map(PathBuf::from);
    // As in `sh -c SCRIPT`, or `env NAME=VALUE PROGRAM`.
    files.chain(programs_in(&command.join(" "))).collect()
}

impl Execution {
    /// Gives what the agent said, once its processes are gone and its spend is in the log.
    async fn run_agent(&mut self, worktree: &OpenWorktree, run: AgentRun) -> Fallible<String> {
        match self.queue.clone() {
            Some(queue) => self.delegate(&queue, Task::Agent(run), Some(worktree)).await,
            None => self.run_agent_here(worktree, &run).await,
        }
    }

    pub(super) async fn run_agent_here(
        &mut self,
        worktree: &OpenWorktree,
        run: &AgentRun,
    ) -> Fallible<String> {
        let sandbox = self.sandbox.clone();
        let (options, agent) = (&sandbox.0, sandbox.agent(&run.agent)?);
        let (program, mut programs) = agent.locate(&run.agent)?;
        programs.extend(self.recipe.programs());
        let run = &match self.install_for(worktree, Consumer::Agent).await? {
            Some(failure) => run.after_failed_setup(&failure),
            None => run.clone(),
        };
        let (run, ignored_skills) = &self.brief(worktree, agent, run).await?;
        let layout = Layout {
            tree: worktree.tree(),
            own: &Consumer::Agent.folder(worktree),
            git: worktree.git_mounts(),
            programs,
            is_throwaway: false,
        };
        let inference =
            agent.route.as_ref().map(|it| self.sandbox.inference(it, self.meter.clone()));
        let inference = inference.transpose()?;
        let token = inference.as_ref().map(|it| it.token.clone()).unwrap_or_default();
        let grants = self.grants.clone().and(Some(&agent.grants));
        let mut instance = Instance::open(options, &grants, layout, inference, &self.stop).await?;
        if run.is_step {
            instance.if_lost = FailureKind::Unknown;
        }
        let (mut services, section) =
            self.services_for_agent(worktree, &instance, run.is_step).await?;
        let run = &AgentRun { prompt: format!("{}{section}", run.prompt), ..run.clone() };

        // What it spends by other ways cannot be seen, which is not the same as nothing.
        if agent.route.is_none() {
            let usage = Usage {
                model: format!("agent {}", run.agent),
                input_tokens: 0,
                cached_tokens: 0,
                output_tokens: 0,
                cost: None,
                estimate: None,
            };
            self.meter.spent(usage).await;
        }
        let spec = launch::command_spec(agent, program, run, ignored_skills, &instance, &token);
        let limits = Limits { time: run.time_limit, silence: Some(agent.silence) };
        let mut transcript = Transcript::new(agent.kind);
        let finished = services.run(spec, limits, |bytes| transcript.feed(bytes)).await;
        services.stop().await;
        let halted = instance.proxy.close().await;

        let prompt = clip(&self.redact(&run.prompt), MAX_PROMPT_EVIDENCE_CHARS);
        self.evidence.push(("prompt", prompt));
        let finished = finished?;
        self.evidence.push(("output", finished.stdout.clone()));
        if !finished.stderr.is_empty() {
            self.evidence.push(("errors", finished.stderr.clone()));
        }
        // What the agent did before its model was busy would be done twice.
        let is_repeatable = self.class != Class::Once;
        let of_model = |failure: Failure| {
            if is_repeatable { failure } else { Failure::permanent(failure.message) }
        };
        if let Some(failure) = halted {
            return Err(of_model(failure));
        }
        let verdict = match agent.kind {
            AgentKind::Command => Some(Ok(finished.stdout.clone())),
            AgentKind::Claude | AgentKind::Codex => transcript.verdict().map(|verdict| {
                verdict.map(|said| self.redact(&said)).map_err(|reason| self.redact(&reason))
            }),
        };
        let kind =
            if run.is_step { finished.failure_kind(self.class) } else { FailureKind::Permanent };
        judge(&run.agent, verdict, &finished).map_err(|message| {
            match instance.proxy.history().model_error {
                // The agent's own words would give advice for its own settings.
                Some(model_error)
                    if model_error.cause != RefusalCause::Other && !was_stopped(&finished) =>
                {
                    of_model(model_error.failure)
                }
                _ => Failure::new(kind, message),
            }
        })
    }
}

fn was_stopped(finished: &Finished) -> bool {
    matches!(finished.cause, Some(Cause::TimedOut(_) | Cause::Silent(_) | Cause::Disk(_)))
        || matches!(finished.exit, Exit::TooManyProcesses { .. })
}

/// `verdict` is the agent's own: what it said last, or why it failed.
fn judge(
    name: &str,
    verdict: Option<Result<String, String>>,
    finished: &Finished,
) -> Result<String, Text> {
    let subject = text!(sandbox_subject_agent, name = Text::code(name));
    let (what, detail) = match (verdict, finished.problem(&subject)) {
        (Some(Ok(said)), None) => return Ok(end_of(&said, MAX_SAID_CHARS)),
        (Some(Err(reason)), _) if !was_stopped(finished) => {
            (text!(sandbox_failed, subject), reason)
        }
        (Some(Ok(said)), Some(problem)) if finished.stderr.trim().is_empty() => (problem, said),
        (_, problem) => {
            (problem.unwrap_or(text!(sandbox_no_result, subject)), finished.stderr.clone())
        }
    };
    Err(finished.failure_message(what, &detail))
}
