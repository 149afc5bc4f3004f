//! Git on the host: a cached clone for each repository, a worktree for each delivery, and any
//! number of named ones for a pipeline's run.
//!
//! A run has a repository of its own, whose objects start as hard links to the cache's. Only the
//! host writes to it. The `.git` in a tree is a throw-away that the host makes and never reads.
//! Where a run stands is one file, replaced whole, so that any step can be done again. A
//! worktree that is gone is rebuilt from what the log says of it, and from the remote.

mod branches;
mod browse;
mod change;
mod citations;
mod commit;
mod doctor;
pub(crate) mod files;
mod filters;
mod holding;
mod lending;
mod lock;
mod mirror;
mod misfits;
mod named;
mod notes;
mod ownership;
mod prepare;
mod push;
mod rebuild;
mod refusals;
mod remote;
mod remove;
mod run;
mod site;
mod store;
mod survey;
mod sync;
#[cfg(test)]
mod tests;
mod tree;
mod upkeep;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::json;
use tokio::sync::{Mutex, OnceCell, OwnedMutexGuard};
use tollgate_actors::{Adapter, Link, Meter};
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_workflows::effect::{Desk, Effect, Failure, Job, Outcome, Output, WorkspaceCall};

pub use commit::Author;
pub use doctor::git_version;
pub(crate) use holding::Workspace;
pub(crate) use lending::{Loan, Returned};
pub(crate) use run::Purpose;

use crate::local::LocalForge;
use crate::{Network, Secrets};
use run::Places;

pub struct Options {
    /// Holds every clone and worktree, and work that was saved.
    pub folder: PathBuf,
    /// What git fetches from and pushes to, by the repository's name. A local repository that is
    /// not here is named by its path.
    pub remotes: BTreeMap<String, String>,
    pub credentials: BTreeMap<ForgeKind, Arc<dyn GitCredential>>,
    /// Knows the branches of its pull requests.
    pub local: LocalForge,
    pub secrets: Secrets,
    pub network: Network,
}

#[async_trait]
pub trait GitCredential: Send + Sync {
    /// Gives the password for git over HTTP.
    async fn password(&self, repo: &str) -> Result<SecretString, Failure>;

    /// The name and address by which the forge knows a commit as its account's.
    async fn author(&self) -> Result<Author, Failure>;

    /// Gives `None` if the token never expires, or is renewed by itself.
    async fn token_expiry(&self) -> Result<Option<jiff::Timestamp>, Failure> {
        Ok(None)
    }
}

#[derive(Clone)]
pub struct Workspaces(Arc<Shared>);

struct Shared {
    options: Options,
    /// The few of Tollgate's variables that git may need to reach a remote.
    variables: Vec<(&'static str, OsString)>,
    queues: Mutex<BTreeMap<String, Arc<Mutex<()>>>>,
    /// By repository, what browsing has last fetched.
    glimpses: Mutex<BTreeMap<String, browse::Glimpse>>,
    /// Set once the spare folders that a crash has left are gone.
    tidied: OnceCell<()>,
}

impl Workspaces {
    pub fn new(options: Options) -> Self {
        let variables = remote::variables(&options.network);
        Self::with_variables(options, variables)
    }

    fn with_variables(mut options: Options, variables: Vec<(&'static str, OsString)>) -> Self {
        options.folder = std::path::absolute(&options.folder).unwrap_or(options.folder);
        Self(Arc::new(Shared {
            options,
            variables,
            queues: Mutex::default(),
            glimpses: Mutex::default(),
            tidied: OnceCell::new(),
        }))
    }

    /// For `Effect::Workspace`, `Effect::Upkeep` and `Effect::Browse`.
    pub fn link(&self) -> Link {
        // The time includes a first clone, and the wait behind another run's.
        let timeout = Duration::from_mins(30);
        Link { name: "git", adapter: Arc::new(self.clone()), concurrency: 16, timeout }
    }

    fn places(&self, desk: &Desk) -> Places {
        Places::new(&self.0.options.folder, desk.run, desk.name.as_deref())
    }

    async fn at_desk(&self, desk: &Desk, call: &WorkspaceCall) -> Result<Output, Failure> {
        match call {
            WorkspaceCall::Prepare(asked) => self.prepare(desk, asked).await.map(Output::Site),
            WorkspaceCall::Push { commit, .. } => self.push(desk, commit).await,
            WorkspaceCall::Checkout { source, writable } => {
                let commit = self.check_out(desk, source, *writable).await?;
                Ok(Output::Data(json!({ "commit": commit })))
            }
            WorkspaceCall::CountLines { paths } => {
                self.count_lines(desk, paths).await.map(Output::Data)
            }
            WorkspaceCall::Sync => self.sync(desk).await,
            WorkspaceCall::Remove => self.remove(desk).await.map(|saved| Output::Removed { saved }),
        }
    }

    /// First come, first served. A run's own locks are always taken before this.
    async fn queue(&self, repo: &Repo) -> OwnedMutexGuard<()> {
        let queue = self.0.queues.lock().await.entry(repo.name.clone()).or_default().clone();
        queue.lock_owned().await
    }
}

#[async_trait]
impl Adapter for Workspaces {
    async fn perform(&self, job: &Job, _: Arc<dyn Meter>) -> Outcome {
        let result = match &job.effect {
            Effect::Workspace(desk, call) => self.at_desk(desk, call).await,
            Effect::Upkeep(call) => self.keep_up(call).await.map(Output::Data),
            Effect::Browse(call) => self.browse(call).await,
            _ => Err(Failure::permanent("That is not work for git.")),
        };
        let redacted = |mut failure: Failure| {
            failure.fault.message = self.0.options.secrets.redact(&failure.fault.message);
            failure
        };
        result.map_err(redacted).into()
    }

    async fn find(&self, _: &Job) -> Result<Option<Output>, Failure> {
        Ok(None)
    }
}
