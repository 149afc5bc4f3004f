//! Git on the host: a cached clone for each repository, a worktree for each delivery, and any
//! number of named ones for a pipeline's run.
//!
//! A run has a repository of its own, whose objects start as hard links to the cache's. Only the
//! host writes to it. The `.git` in a tree is a throw-away that the host makes and never reads.
//! Where a run stands is one file, replaced whole, so that any step can be done again. A
//! worktree that is gone is rebuilt from what the log says of it, and from the remote.

mod adapter;
mod address;
mod attributes;
mod branches;
mod browse;
mod change;
mod checkout;
mod citations;
mod commit;
mod contents;
mod conventions;
mod detect;
mod doctor;
mod excluded;
pub(crate) mod files;
mod filters;
mod info;
mod installed;
mod instructions;
mod lfs;
mod lock;
mod maintenance;
mod merge;
mod mirror;
mod mixture;
mod notes;
mod open;
mod ownership;
mod planned_tests;
mod prepare;
mod push;
mod rebuild;
mod refusals;
mod remote;
mod remove;
mod run;
mod signing;
mod stage;
mod store;
mod sync;
mod test_paths;
#[cfg(test)]
mod tests;
mod tracked;
mod transfer;
mod tree;
mod tree_scan;
mod untouched;
mod view;
mod work_tree;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use tokio::sync::{Mutex, OnceCell, OwnedMutexGuard};
use tollgate_actors::AdapterConfig;
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_workflows::delivery::CommitPolicy;
use tollgate_workflows::effect::{Fallible, WorkspaceCall, Worktree};

pub(crate) use adapter::redact;
pub use address::without_host_alias;
pub use commit::Author;
pub use doctor::git_version;
pub(crate) use installed::FileIds;
pub(crate) use instructions::{COMMANDS, Definition, Focus, Instructions, list_within};
pub(crate) use mixture::{FileVersions, Mixtures, Version};
pub(crate) use notes::NOTES;
pub(crate) use open::{Checkout, OpenWorktree};
pub(crate) use run::Purpose;
pub use signing::check_signing_key;
pub(crate) use store::succeeded;
pub(crate) use transfer::{ReturnedFiles, Snapshot};

use crate::local::LocalForge;
use crate::{Network, Secrets};
use run::RunDirs;
pub(crate) use test_paths::patterns as test_files;

pub struct Options {
    /// Holds every clone and worktree, and work that was saved.
    pub folder: PathBuf,
    /// What git fetches from and pushes to, by the repository's name. A local repository that is
    /// not here is named by its path.
    pub remotes: BTreeMap<String, String>,
    pub credentials: BTreeMap<ForgeKind, Arc<dyn GitCredential>>,
    /// By the repository's name.
    pub commits: BTreeMap<String, CommitPolicy>,
    /// Knows the branches of its pull requests.
    pub local: LocalForge,
    pub secrets: Secrets,
    pub network: Network,
}

#[async_trait]
pub trait GitCredential: Send + Sync {
    /// Gives the password for git over HTTP.
    async fn password(&self, repo: &str) -> Fallible<SecretString>;

    /// The name and address by which the forge knows a commit as its account's.
    async fn author(&self) -> Fallible<Author>;

    /// Gives `None` if the token never expires, or is renewed by itself.
    async fn token_expiry(&self) -> Fallible<Option<jiff::Timestamp>> {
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
    fetch_cache: Mutex<BTreeMap<String, browse::FetchCache>>,
    /// Set once the spare folders that a crash has left are gone.
    spare_cleared: OnceCell<()>,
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
            fetch_cache: Mutex::default(),
            spare_cleared: OnceCell::new(),
        }))
    }

    pub fn adapter_config(&self) -> AdapterConfig<WorkspaceCall> {
        // The time includes a first clone, and the wait behind another run's.
        let timeout = Duration::from_mins(30);
        AdapterConfig {
            name: "git".into(),
            adapter: Arc::new(self.clone()),
            concurrency: 16,
            timeout,
        }
    }

    /// Where the sandbox keeps the environments that it has built.
    pub(crate) fn environments_folder(&self) -> PathBuf {
        self.0.options.folder.join("environments")
    }

    fn dirs(&self, worktree: &Worktree) -> RunDirs {
        RunDirs::new(&self.0.options.folder, worktree.run, worktree.name.as_deref())
    }

    /// First come, first served. A run's own locks are always taken before this.
    async fn queue(&self, repo: &Repo) -> OwnedMutexGuard<()> {
        let queue = self.0.queues.lock().await.entry(repo.name.clone()).or_default().clone();
        queue.lock_owned().await
    }
}
