//! Environments: what a repository's `setup` leaves in a checkout and in a home folder.
//!
//! The host builds one from the base, and keeps it in the `store`. Its `footprint` says which of the
//! repository's files the set-up depended on. Whatever runs on files that are the same in those gets
//! a `lease` on a copy, and anything else runs the set-up again. So a copy holds what a cold set-up would have
//! made, and no run ever writes to a stored environment.

mod build;
mod cause;
mod copy;
mod footprint;
mod installation;
mod key;
mod lease;
mod seed;
mod store;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tollgate_workflows::Language;
use tollgate_workflows::effect::{Fallible, Setup, SetupFailure};

use super::Execution;
use super::disk::space;
use super::instance::{remove, setup_failure};
use super::task::Task;
use super::toolchain::programs_in;
use crate::forge::blocking;
use crate::workspace::{Checkout, OpenWorktree, files};
pub(super) use copy::Copier;
use installation::{Installation, Source};
pub(super) use lease::Lease;
use store::Store;

/// The record of a set-up that has failed in this worktree, so that not every step repeats it.
const FAILURE: &str = "setup-failure.json";

/// How one attempt gets its dependencies. A worker is told this, since only the host has the log.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Recipe {
    setup: Setup,
    /// The commit from which a shared environment may be built.
    pub(super) base_commit: Option<String>,
    /// The files are a pull request's, and so perhaps a stranger's.
    is_of_a_pull: bool,
}

/// Who works in a run's tree. Each has a home of its own.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Consumer {
    Agent,
    Script,
}

impl Recipe {
    pub(super) fn new(setup: Setup, worktree: &OpenWorktree) -> Fallible<Self> {
        let base_commit = worktree.trusted_commit(setup.base.as_ref())?;
        Ok(Self { setup, base_commit, is_of_a_pull: worktree.is_of_a_pull() })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.setup.commands.is_empty()
    }

    pub(super) fn is_waived(&self) -> bool {
        self.setup.is_waived
    }

    pub(super) fn programs(&self) -> impl Iterator<Item = PathBuf> {
        self.setup.commands.iter().flat_map(|command| programs_in(command))
    }
}

impl Consumer {
    /// It holds the home.
    pub(super) fn folder(self, worktree: &OpenWorktree) -> PathBuf {
        worktree.scratch().join(<&str>::from(self))
    }
}

impl Execution {
    pub(super) async fn set_up(
        &mut self,
        worktree: &OpenWorktree,
        language: Language,
    ) -> Fallible<Option<SetupFailure>> {
        match self.queue.clone() {
            Some(queue) => self.delegate(&queue, Task::Setup(language), Some(worktree)).await,
            None => self.set_up_here(worktree, language).await,
        }
    }

    pub(super) async fn set_up_here(
        &mut self,
        worktree: &OpenWorktree,
        language: Language,
    ) -> Fallible<Option<SetupFailure>> {
        let mut log = String::new();
        let failure = self.install_once(worktree, Consumer::Agent, language, &mut log).await;
        self.evidence.push(("output", self.redact(&log)));
        let mut failure = failure?;
        if failure.is_some() && self.passes_with_the_checks_files(worktree, language).await? {
            return Ok(None);
        }
        if let Some(failure) = &mut failure {
            worktree.name_missing_contents(&mut failure.result, language);
        }
        match failure {
            None => self.check_services(worktree, language).await,
            failure => Ok(failure),
        }
    }

    /// The set-up may need one of the operator's files that no agent is given. The agent then works
    /// without the dependencies, and the checks have them.
    async fn passes_with_the_checks_files(
        &self,
        worktree: &OpenWorktree,
        language: Language,
    ) -> Fallible<bool> {
        let has_such_files = self.grants.files.keys().any(|place| !place.starts_with("~/"));
        let Some(base) = self.recipe.base_commit.as_ref().filter(|_| has_such_files) else {
            return Ok(false);
        };
        let (own, mut log) = (worktree.temporary_folder()?, String::new());
        let checkout =
            self.checkout_installed(worktree, base, own.path(), language, &mut log).await?;
        self.give_back_environment().await;
        remove(own).await;
        Ok(checkout.is_ok())
    }

    /// Makes sure that the run's tree and the consumer's home have the dependencies. Agents and
    /// scripts may not need them, so they go on after a failure.
    pub(super) async fn install_for(
        &self,
        worktree: &OpenWorktree,
        consumer: Consumer,
    ) -> Fallible<Option<SetupFailure>> {
        let failure =
            self.install_once(worktree, consumer, Language::default(), &mut String::new()).await?;
        if let Some(SetupFailure { result, .. }) = &failure {
            tracing::warn!(
                "A step runs without its dependencies, since `{}` fails.",
                result.command
            );
        }
        Ok(failure)
    }

    async fn install_once(
        &self,
        worktree: &OpenWorktree,
        consumer: Consumer,
        language: Language,
        log: &mut String,
    ) -> Fallible<Option<SetupFailure>> {
        if self.recipe.is_empty() {
            return Ok(None);
        }
        let (home, own) = (consumer.into(), consumer.folder(worktree));
        let failed = worktree.read_record(FAILURE).await?;
        let failed: Option<(String, SetupFailure)> =
            failed.and_then(|json| serde_json::from_slice(&json).ok()?);
        if worktree.is_installed_for(home)? && own.is_dir() {
            return Ok(failed.map(|(_, failure)| failure));
        }
        let tree = worktree.begin_setup().await?;
        let ids = worktree.file_ids(&tree).await?;
        let folder = own.clone();
        on_disk(move || match consumer {
            Consumer::Agent => files::make_folder(&folder),
            Consumer::Script => files::empty(&folder, &[]),
        })
        .await?;

        let mut installation =
            Installation { execution: self, worktree, is_for_checks: false, language, log };
        let source = match failed.filter(|(on, _)| *on == tree) {
            Some((_, failure)) => Source::Failed(failure),
            None => installation.source_for(&ids).await?,
        };
        let (footprint, failure) =
            installation.install(source, &ids, worktree.tree(), &own).await?;
        // The record comes first, so that a crash cannot turn a failure into a success.
        let record = serde_json::json!(failure.as_ref().map(|failure| (&tree, failure)));
        worktree.write_record(FAILURE, record.to_string().into()).await?;
        worktree.end_setup(home, &footprint.created, &footprint.changed).await?;
        if worktree.keeps_its_files()? {
            drop(self.end_lease(Lease::replace));
        }
        Ok(failure)
    }

    /// To call when the commands have ended, and the tree will not be used again as it is.
    pub(super) async fn give_back_environment(&self) {
        if !self.recipe.is_empty() {
            let _ = self.end_lease(Lease::give_back).await;
        }
    }

    /// It goes on if nobody waits for it. A failure only makes the next run slower.
    fn end_lease(&self, make_spare: fn(Lease) -> std::io::Result<()>) -> oneshot::Receiver<()> {
        let (lease, options) = (self.lease.lock().take(), self.sandbox.0.clone());
        let (store, (done, waiting)) = (self.store(), oneshot::channel());
        // Tollgate's exit would wait for a task of the runtime's, but not for a thread.
        std::thread::spawn(move || {
            let has_room = |lease: &Lease| {
                let it = lease.environment();
                let needed = it.bytes().saturating_mul(2).saturating_add(options.min_free_bytes);
                it.has_room_for_spare(options.environments_bytes) && space(&it.folder).0 >= needed
            };
            let made = lease.filter(has_room).map_or(Ok(()), make_spare);
            if let Err(error) = made.and(store.evict(options.environments_bytes)) {
                tracing::warn!("The stored environments cannot be tidied: {error}.");
            }
            done.send(())
        });
        waiting
    }

    fn store(&self) -> Store {
        Store::new(self.workspaces.environments_folder())
    }

    /// A fresh checkout for the checks, with the dependencies in it and in the home under `own`.
    pub(super) async fn checkout_installed(
        &self,
        worktree: &OpenWorktree,
        commit: &str,
        own: &Path,
        language: Language,
        log: &mut String,
    ) -> Fallible<Result<Checkout, SetupFailure>> {
        if self.recipe.is_empty() {
            return Ok(Ok(worktree.checkout(commit).await?));
        }
        let ids = worktree.file_ids(commit).await?;
        let mut installation =
            Installation { execution: self, worktree, is_for_checks: true, language, log };
        let source = installation.source_for(&ids).await?;
        let checkout = worktree.checkout(commit).await?;
        let (_, failure) = installation.install(source, &ids, checkout.path(), own).await?;
        Ok(failure.map_or(Ok(checkout), Err))
    }
}

async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Fallible<T> {
    blocking(move || work().map_err(setup_failure)).await
}
