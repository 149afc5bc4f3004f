//! The boundary around agents, checks and scripts. A `cell` is the place where their commands run: what it
//! shows is settled by `bubblewrap` and `toolchain`, its only way out is the `proxy`, and every
//! command in it is the child of a `warden`. Nothing that comes out of it is trusted.

mod agent;
mod bubblewrap;
mod cell;
mod checks;
mod disk;
mod doctor;
mod environment;
mod finished;
mod grants;
mod lines;
mod proxy;
mod redo;
mod script;
mod supervise;
mod tail;
mod task;
#[cfg(test)]
mod tests;
mod toolchain;
mod trust;
pub mod warden;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::OptionFuture;
use tokio_util::sync::CancellationToken;
use tollgate_actors::{Adapter, Link, Meter};
use tollgate_events::run::Class;
use tollgate_workflows::effect::{
    ChecksCall, Desk, Effect, Failure, Job, Outcome, Output, SandboxCall,
};
use tracing::Instrument;

pub use agent::{Agent, AgentKind};
pub use grants::{Grants, Host};
pub use proxy::{Api, Key, Route};
pub(crate) use task::{Assignment, Report};
pub use toolchain::programs_in;

use crate::model::Prices;
use crate::queue::Queue;
use crate::setup::NotSetUp;
use crate::workspace::{Workspace, Workspaces};
use crate::{Network, Secrets};
use task::Task;

pub const NOT_SET_UP: NotSetUp =
    NotSetUp { what: "Delivery", cure: "Run `tollgate doctor`, mend what it names" };

pub struct Options {
    pub isolation: Isolation,
    /// A program that runs [`warden::run`] when given [`warden::SUBCOMMAND`].
    pub warden: PathBuf,
    /// Never shown, even if they lie inside a folder that is.
    pub hidden: Vec<PathBuf>,
    /// Below this the service refuses new requests, so a command is stopped before.
    pub min_free_bytes: u64,
    /// For everything that runs.
    pub grants: Grants,
    /// By the repository's name.
    pub repos: BTreeMap<String, Grants>,
    /// By name, each or why it cannot be used.
    pub agents: BTreeMap<String, Result<Agent, String>>,
    pub prices: Prices,
    pub secrets: Secrets,
    pub network: Network,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    #[default]
    Bubblewrap,
    None,
}

#[derive(Clone)]
pub struct Sandbox(Arc<Options>);

struct SandboxAdapter {
    sandbox: Sandbox,
    workspaces: Workspaces,
    queue: Option<Queue>,
}

/// One attempt, which goes on after its future has been dropped until its processes are gone.
struct Attempt {
    sandbox: Sandbox,
    workspaces: Workspaces,
    /// With one, its commands run on a worker.
    queue: Option<Queue>,
    repo: Option<String>,
    grants: Grants,
    class: Class,
    /// The same for all attempts at one effect.
    marker: String,
    meter: Arc<dyn Meter>,
    stop: CancellationToken,
    evidence: Vec<(&'static str, String)>,
}

/// Whether a program of this name is on `PATH`.
pub fn is_installed(program: &str) -> bool {
    toolchain::locate(program).is_some()
}

impl Sandbox {
    pub fn new(options: Options) -> Self {
        Self(Arc::new(options))
    }

    /// For `Effect::Sandbox` and `Effect::Script`.
    pub fn link(self, workspaces: Workspaces, queue: Option<Queue>, parallel: usize) -> Link {
        // The wait for a worker has no limit, and the worker keeps the job's time.
        let timeout = if queue.is_some() { Duration::MAX } else { Duration::from_mins(1) };
        Link {
            name: "The sandbox",
            adapter: Arc::new(SandboxAdapter { sandbox: self, workspaces, queue }),
            concurrency: parallel,
            timeout,
        }
    }

    fn attempt(
        &self,
        workspaces: &Workspaces,
        repo: Option<String>,
        class: Class,
        meter: Arc<dyn Meter>,
        stop: CancellationToken,
    ) -> Attempt {
        let of_repo = repo.as_ref().and_then(|name| self.0.repos.get(name));
        Attempt {
            sandbox: self.clone(),
            workspaces: workspaces.clone(),
            queue: None,
            grants: self.0.grants.clone().and(of_repo),
            repo,
            class,
            marker: String::new(),
            meter,
            stop,
            evidence: Vec::new(),
        }
    }

    fn agent(&self, name: &str) -> Result<&Agent, Failure> {
        match self.0.agents.get(name) {
            Some(agent) => agent.as_ref().map_err(Failure::permanent),
            None => Err(Failure::permanent(format!(
                "The config has no [agents.{name}]. Add it, restart Tollgate, then retry."
            ))),
        }
    }
}

impl Attempt {
    async fn run(mut self, effect: Effect, workspace: Option<Workspace>) -> Outcome {
        let mut result = self.perform(&effect, workspace.as_ref()).await;
        if let (Err(failure), Some(workspace)) = (&mut result, &workspace)
            && let Some(cause) = workspace.abandon().await
        {
            *failure = cause;
        }
        if let Err(Failure { fault, .. }) = &mut result {
            fault.message = self.redact(&fault.message);
        }
        Outcome { result, spend: None, evidence: self.evidence }
    }

    async fn perform(
        &mut self,
        effect: &Effect,
        workspace: Option<&Workspace>,
    ) -> Result<Output, Failure> {
        if let Some((desk, workspace)) = desk_of(effect).zip(workspace) {
            if let Some(lost) = workspace.lost_commit(desk).await? {
                return Ok(lost);
            }
            self.redo_earlier_steps(desk, workspace).await?;
        }
        match (effect, workspace) {
            (Effect::Sandbox(_, SandboxCall::Agent(call)), Some(workspace)) => {
                self.run_agent(workspace, call).await.map(Output::Agent)
            }
            (Effect::Sandbox(desk, SandboxCall::Checks(call)), Some(workspace)) => {
                let commit = workspace.present_commit(desk, &call.commit)?;
                let task = Task::Checks(ChecksCall { commit, ..call.clone() });
                self.carry_out(task, Some(workspace)).await.map(Output::Checks)
            }
            (Effect::Sandbox(_, SandboxCall::Prompt(call)), Some(workspace)) => {
                self.run_prompt(workspace, call).await.map(Output::Data)
            }
            (Effect::Script(_, call), workspace) => {
                self.run_script_step(workspace, call).await.map(Output::Data)
            }
            _ => Err(Failure::permanent("That is not work for the sandbox.")),
        }
    }

    fn redact(&self, text: &str) -> String {
        self.sandbox.0.secrets.redact(text)
    }
}

fn desk_of(effect: &Effect) -> Option<&Desk> {
    match effect {
        Effect::Sandbox(desk, _) | Effect::Script(Some(desk), _) => Some(desk),
        _ => None,
    }
}

#[async_trait]
impl Adapter for SandboxAdapter {
    async fn perform(&self, job: &Job, meter: Arc<dyn Meter>) -> Outcome {
        let desk = desk_of(&job.effect);
        let opened = OptionFuture::from(desk.map(|desk| self.workspaces.open(desk))).await;
        let workspace = match opened.transpose() {
            Ok(workspace) => workspace,
            Err(failure) => return Err(failure).into(),
        };
        let (repo, stop) = (desk.map(|desk| desk.repo.name.clone()), CancellationToken::new());
        let _stop_when_dropped = stop.clone().drop_guard();
        let attempt = Attempt {
            queue: self.queue.clone(),
            marker: job.marker.clone(),
            ..self.sandbox.attempt(&self.workspaces, repo, job.class, meter, stop)
        };
        let running = attempt.run(job.effect.clone(), workspace);
        let outcome = tokio::spawn(running.in_current_span()).await;
        outcome.unwrap_or_else(|_| {
            Err(Failure::unknown("Tollgate hit a bug in its sandbox. Its log has more.")).into()
        })
    }

    async fn find(&self, _job: &Job) -> Result<Option<Output>, Failure> {
        Ok(None)
    }
}
