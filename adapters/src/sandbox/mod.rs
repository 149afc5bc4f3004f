//! The boundary around agents, checks and scripts. Their commands run in a sandbox `instance`. What
//! it shows is settled by `bubblewrap` and `toolchain`, its only way out is the `proxy`, and every
//! command in it is the child of a `supervisor`. Nothing that comes out of it is trusted.
//! They start with the repository's dependencies, from a copy of an `environment`, and beside its
//! `services`.

mod adapter;
mod agent;
mod bubblewrap;
mod cache;
mod checks;
mod commands;
mod disk;
mod doctor;
mod environment;
mod finished;
mod grants;
mod instance;
mod lines;
mod monitor;
mod proof;
mod proxy;
mod redo;
mod script;
mod services;
pub mod supervisor;
mod tail;
mod task;
#[cfg(test)]
mod tests;
mod toolchain;
mod trust;
mod user;
mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tollgate_events::forge::Repo;
use tollgate_events::run::Class;
use tollgate_workflows::effect::{Failure, Fallible, Meter};
use tollgate_workflows::{Text, text};

pub use agent::{Agent, AgentKind, McpServer};
pub use grants::{Grants, Host, Service};
pub use proxy::{Api, Key, Route};
pub(crate) use task::{JobResult, JobSpec};
pub use toolchain::programs_in;

use crate::model::Prices;
use crate::mutex::Mutex;
use crate::queue::Queue;
use crate::workspace::Workspaces;
use crate::{Network, Pictures, Secrets};
use proxy::Inference;

pub struct Options {
    pub isolation: Isolation,
    /// A program that runs [`supervisor::run`] when given [`supervisor::SUBCOMMAND`].
    pub supervisor: PathBuf,
    /// Never shown, even if they lie inside a folder that is.
    pub hidden: Vec<PathBuf>,
    /// Below this the service refuses new requests, so a command is stopped before.
    pub min_free_bytes: u64,
    /// How much the stored environments may take together.
    pub environments_bytes: u64,
    /// For everything that runs.
    pub grants: Grants,
    /// By the repository's name.
    pub repos: BTreeMap<String, Grants>,
    /// By name, each or why it cannot be used.
    pub agents: BTreeMap<String, Result<Agent, Text>>,
    pub prices: Prices,
    pub pictures: Pictures,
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

/// The work of one attempt. After the attempt is dropped, it goes on until its processes are gone.
struct Execution {
    sandbox: Sandbox,
    workspaces: Workspaces,
    /// With one, its commands run on a worker.
    queue: Option<Queue>,
    repo: Option<String>,
    grants: Grants,
    /// Empty without a worktree.
    recipe: environment::Recipe,
    /// The copy of an environment that its commands use.
    lease: Mutex<Option<environment::Lease>>,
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

    fn execution(
        &self,
        workspaces: &Workspaces,
        repo: Option<String>,
        class: Class,
        meter: Arc<dyn Meter>,
        stop: CancellationToken,
    ) -> Execution {
        let of_repo = repo.as_ref().and_then(|name| self.0.repos.get(Repo::name_in_config(name)));
        Execution {
            sandbox: self.clone(),
            workspaces: workspaces.clone(),
            queue: None,
            grants: self.0.grants.clone().and(of_repo),
            recipe: environment::Recipe::default(),
            lease: Mutex::default(),
            repo,
            class,
            marker: String::new(),
            meter,
            stop,
            evidence: Vec::new(),
        }
    }

    fn inference(&self, route: &Route, meter: Arc<dyn Meter>) -> Fallible<Inference> {
        Inference::new(route.clone(), self.0.prices.clone(), self.0.secrets.clone(), meter)
    }

    fn agent(&self, name: &str) -> Fallible<&Agent> {
        match self.0.agents.get(name) {
            Some(agent) => agent.as_ref().map_err(|why| Failure::permanent(why.clone())),
            None => Err(Failure::permanent(text!(sandbox_agent_unknown, name))),
        }
    }
}

impl Execution {
    fn redact(&self, text: &str) -> String {
        self.sandbox.0.secrets.redact(text)
    }
}
