//! One stage of an agent's work: how each kind is started, and how what it prints is read.

mod acp_programs;
mod attending;
mod briefing;
mod conversation;
mod delivery;
mod home;
mod launch;
mod mcp;
mod probe;
mod protocol;
mod running;
mod session;
mod step;
mod touched;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tollgate_events::Digest;
use tollgate_workflows::effect::{Failure, Fallible, Resume};
use tollgate_workflows::markdown::end_of;
use tollgate_workflows::{Text, text};

pub use mcp::McpServer;

use super::finished::Finished;
use super::monitor::Cause;
use super::supervisor::Exit;
use super::toolchain::{locate, programs_in};
use super::{Grants, Route};

const MAX_SAID_CHARS: usize = 20_000;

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
    /// Any program that speaks the Agent Client Protocol.
    Acp,
    Command,
}

/// One run of an agent.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct AgentRun {
    agent: String,
    prompt: String,
    variables: Vec<(String, String)>,
    time_limit: Duration,
    /// It is a pipeline's, which has to know a run that was cut off from one that failed.
    is_step: bool,
    /// The number of the last statement that the prompt has, if the run has a discussion.
    through: Option<u32>,
    pictures: Vec<Digest>,
    /// These two are only for a run on the host, since a worker keeps nothing from job to job.
    #[serde(skip)]
    resume: Option<Resume>,
    #[serde(skip)]
    keeps_session: bool,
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
                AgentKind::Acp | AgentKind::Command => text!(sandbox_remedy_command),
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
