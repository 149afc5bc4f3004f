//! Finding a stored environment, or building one from the base.

use std::path::Path;

use tollgate_workflows::effect::{Failure, Fallible, SetupFailure};
use tollgate_workflows::text;

use super::store::Environment;
use super::{Installation, Source, cause, on_disk};
use crate::sandbox::Grants;
use crate::sandbox::commands::CommandRunner;
use crate::sandbox::disk::space;
use crate::sandbox::instance::{Instance, Layout, remove, setup_failure, stopped};
use crate::sandbox::monitor::Limits;
use crate::sandbox::supervisor::CommandSpec;
use crate::workspace::FileIds;

impl Installation<'_> {
    pub(super) async fn stored_source(&mut self, ids: &FileIds) -> Fallible<Source> {
        let key = self.execution.environment_key(self.is_for_checks);
        if let Some(found) = self.find(&key, ids).await? {
            return Ok(Source::Copy(found));
        }
        let Some(commit) = &self.execution.recipe.base_commit else {
            let store = self.execution.store();
            return Ok(Source::Commands(on_disk(move || store.newest(&key)).await?));
        };
        let base = self.worktree.file_ids(commit).await?;
        Ok(match self.find_or_build(key, commit, &base).await? {
            Ok(environment) if environment.fits(ids) => Source::Copy(environment),
            Ok(environment) => Source::Commands(Some(environment)),
            Err(failure) if base == *ids => Source::Failed(failure),
            // The change may be what mends the set-up.
            Err(_) => Source::Commands(None),
        })
    }

    async fn find(&self, key: &str, ids: &FileIds) -> Fallible<Option<Environment>> {
        let (store, key, ids) = (self.execution.store(), key.to_owned(), ids.clone());
        on_disk(move || store.find(&key, &ids)).await
    }

    async fn find_or_build(
        &mut self,
        key: String,
        commit: &str,
        ids: &FileIds,
    ) -> Fallible<Result<Environment, SetupFailure>> {
        if let Some(found) = self.find(&key, ids).await? {
            return Ok(Ok(found));
        }
        let store = self.execution.store();
        let _building = tokio::select! {
            lock = store.lock_for_building(&key) => lock.map_err(setup_failure)?,
            () = self.execution.stop.cancelled() => return Err(stopped()),
        };
        if let Some(found) = self.find(&key, ids).await? {
            return Ok(Ok(found));
        }
        let (of, named) = (store.clone(), key.clone());
        let seed = on_disk(move || of.newest(&named)).await?;
        let since = seed.as_ref().map(Environment::since);
        let checkout = self.worktree.checkout(commit).await?;
        let own = self.worktree.temporary_folder()?;
        let (footprint, failure) =
            self.run_commands(seed, ids, checkout.path(), own.path()).await?;
        let built = match failure {
            Some(failure) => Err(failure),
            None => {
                let footprint = footprint.with_named(&self.execution.recipe.setup.commands, ids);
                let (tree, own, ids) =
                    (checkout.path().to_owned(), own.path().to_owned(), ids.clone());
                Ok(on_disk(move || store.add(&key, footprint, &ids, since, &tree, &own)).await?)
            }
        };
        remove(own).await;
        Ok(built)
    }

    /// Stops at the first that fails.
    pub(super) async fn run_each_command(
        &mut self,
        layout: Layout<'_>,
    ) -> Fallible<Option<SetupFailure>> {
        let it = self.execution;
        let instance = Instance::open(&it.sandbox.0, &it.grants, layout, None, &it.stop).await?;
        let setup = &it.recipe.setup;
        let mut runner =
            CommandRunner::new(setup.commands.len(), setup.time_limit, self.language, self.log);
        for command in &setup.commands {
            let (result, finished) = runner.run(&instance, command, &*it.meter).await?;
            if !result.passed {
                let cause = cause::of(&finished, it.grants.install_scripts == Some(true));
                return Ok(Some(SetupFailure { result, cause }));
            }
        }
        Ok(None)
    }

    /// Some of git's commands take a file with another time for changed, until the index is refreshed.
    pub(super) async fn refresh_index(&self, tree: &Path) -> Fallible<()> {
        let (it, own) = (self.execution, self.worktree.temporary_folder()?);
        let (git, programs) = (self.worktree.git_mounts(), Vec::new());
        let layout = Layout { tree, own: own.path(), git, programs, is_throwaway: false };
        let grants = Grants::default();
        let instance = Instance::open(&it.sandbox.0, &grants, layout, None, &it.stop).await?;
        let limits = Limits { time: it.recipe.setup.time_limit, silence: None };
        let refresh = CommandSpec::shell("git update-index -q --refresh");
        instance.run(refresh, limits, |_| false).await.map(drop)
    }

    /// A copy must not take the space that the log needs. Unused environments go first.
    pub(super) async fn make_room(&self, bytes: u64) -> Fallible<()> {
        let needed = bytes.saturating_add(self.execution.sandbox.0.min_free_bytes);
        let has_room = || space(self.worktree.scratch()).0 >= needed;
        if !has_room() {
            let store = self.execution.store();
            on_disk(move || store.evict(0)).await?;
        }
        match has_room() {
            true => Ok(()),
            false => Err(Failure::permanent(text!(sandbox_no_room, megabytes = bytes >> 20))),
        }
    }
}
