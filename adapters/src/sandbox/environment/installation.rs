//! Putting the dependencies into one tree and one home: from a copy, or by running the set-up.

use std::path::Path;

use tollgate_workflows::Language;
use tollgate_workflows::effect::{Fallible, SetupFailure};

use super::footprint::{Footprint, Snapshot};
use super::on_disk;
use super::store::Environment;
use crate::sandbox::instance::Layout;
use crate::sandbox::{Execution, Isolation};
use crate::workspace::{FileIds, OpenWorktree};

/// Where the dependencies for some files come from.
pub(super) enum Source {
    Copy(Environment),
    /// The set-up has to run. It may start with the download caches of this environment.
    Commands(Option<Environment>),
    /// The set-up has just failed on the same files.
    Failed(SetupFailure),
    Nowhere,
}

/// One installation of the dependencies.
pub(super) struct Installation<'a> {
    pub(super) execution: &'a Execution,
    pub(super) worktree: &'a OpenWorktree,
    /// Only the checks see the operator's files in the checkout, and keep changes to tracked files.
    pub(super) is_for_checks: bool,
    pub(super) language: Language,
    pub(super) log: &'a mut String,
}

impl Installation<'_> {
    pub(super) async fn source_for(&mut self, ids: &FileIds) -> Fallible<Source> {
        let options = &self.execution.sandbox.0;
        // Without a sandbox every run has other paths, and installed packages cannot be moved.
        let is_isolated = options.isolation == Isolation::Bubblewrap;
        let may_run = self.execution.may_run_its_files();
        let source = match is_isolated && options.environments_bytes > 0 {
            true => self.stored_source(ids).await?,
            false => Source::Commands(None),
        };
        Ok(match source {
            Source::Copy(it) if self.is_for_checks && may_run && it.manifest.footprint.uses_git => {
                Source::Commands(Some(it))
            }
            Source::Commands(base) if !may_run => base.map_or(Source::Nowhere, Source::Copy),
            source => source,
        })
    }

    pub(super) async fn install(
        &mut self,
        source: Source,
        ids: &FileIds,
        tree: &Path,
        own: &Path,
    ) -> Fallible<(Footprint, Option<SetupFailure>)> {
        match source {
            Source::Copy(environment) => {
                self.make_room(environment.bytes()).await?;
                *self.log += "The set-up's result is copied from a stored environment.\n\n";
                let (to, ids) = (tree.to_owned(), ids.clone());
                let backdate = move || environment.backdate_inputs(&to, &ids).map(|()| environment);
                let environment = on_disk(backdate).await?;
                if self.is_for_checks {
                    self.refresh_index(tree).await?;
                }
                let (to, home, with_changes) =
                    (tree.to_owned(), own.to_owned(), self.is_for_checks);
                let lease = on_disk(move || environment.lease(&to, &home, with_changes)).await?;
                let created = lease.added.clone();
                *self.execution.lease.lock() = Some(lease);
                Ok((Footprint { created, ..Footprint::default() }, None))
            }
            Source::Commands(seed) => self.run_commands(seed, ids, tree, own).await,
            Source::Failed(failure) => Ok((Footprint::default(), Some(failure))),
            Source::Nowhere => Ok((Footprint::default(), None)),
        }
    }

    pub(super) async fn run_commands(
        &mut self,
        seed: Option<Environment>,
        ids: &FileIds,
        tree: &Path,
        own: &Path,
    ) -> Fallible<(Footprint, Option<SetupFailure>)> {
        if let Some(seed) = &seed {
            self.make_room(seed.bytes()).await?;
        }
        let (tree_path, own_path, ids) = (tree.to_owned(), own.to_owned(), ids.clone());
        let before = on_disk(move || {
            seed.iter().try_for_each(|seed| seed.mark_changes(&tree_path, &ids))?;
            let before = Snapshot::take(&tree_path, &own_path)?;
            seed.iter().try_for_each(|seed| seed.copy_caches_to(&tree_path, &own_path))?;
            Ok(before)
        });
        let before = before.await?;
        let layout = Layout {
            tree,
            own,
            git: self.worktree.git_mounts(),
            programs: self.execution.recipe.programs().collect(),
            is_throwaway: self.is_for_checks,
        };
        let failure = self.run_each_command(layout).await?;
        Ok((on_disk(move || before.footprint()).await?, failure))
    }
}
