//! Work that is about no single worktree.

use std::collections::BTreeSet;
use std::fs;

use itertools::Itertools;
use tempfile::TempDir;
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Fallible, RefreshedClone, RemovedWorktrees};

use super::Workspaces;
use super::files::{self, io_failure};
use super::prepare::{Base, CONFIGURED, Cache};
use super::run::{RUNS, RunDirs, SAVED};
use crate::forge::blocking;

/// What a name of the form `ID` or `ID.REST` says.
type RunFileName = (WorkflowId, Option<String>);

impl Workspaces {
    pub(super) async fn fetch_default(&self, repo: &Repo) -> Fallible<RefreshedClone> {
        let _queue = self.queue(repo).await;
        let default = Base { asked: None, setting: CONFIGURED };
        let Cache { base, commit, .. } = self.cache(repo, default).await?;
        Ok(RefreshedClone { branch: base, commit })
    }

    pub(super) async fn runs(&self) -> Fallible<Vec<WorkflowId>> {
        Ok(self.run_file_names(RUNS).await?.into_iter().map(|(run, _)| run).dedup().collect())
    }

    pub(super) async fn remove_runs(&self, runs: &[WorkflowId]) -> Fallible<RemovedWorktrees> {
        let runs = BTreeSet::from_iter(runs);
        let (top, is_meant) = (&self.0.options.folder, |(run, _): &RunFileName| runs.contains(run));
        let mut results = Vec::new();
        // One that cannot be removed does not keep the others.
        for (run, name) in self.run_file_names(RUNS).await?.into_iter().filter(is_meant) {
            results.push(RunDirs::new(top, run, name.as_deref()).remove().await);
        }
        let removed = results.into_iter().collect::<Result<Vec<_>, _>>()?.len();
        // From the folder, so that what an attempt saved before it was cut off is named too.
        let saved = self.run_file_names(SAVED).await?.into_iter().filter(is_meant);
        let saved = saved.filter_map(|(run, ending)| {
            Some(RunDirs::new(top, run, None).saved(&ending?).display().to_string())
        });
        Ok(RemovedWorktrees { removed, saved: saved.collect() })
    }

    /// Whatever is not named after a run is somebody else's, and is passed over.
    async fn run_file_names(&self, folder: &str) -> Fallible<BTreeSet<RunFileName>> {
        let folder = self.0.options.folder.join(folder);
        blocking(move || {
            let listed = fs::read_dir(&folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            let listed = files::if_there(listed).map_err(io_failure(&folder))?;
            let read = |entry: fs::DirEntry| {
                let name = entry.file_name().into_string().ok()?;
                let mut parts = name.splitn(2, '.');
                Some((parts.next()?.parse().ok()?, parts.next().map(String::from)))
            };
            Ok(listed.into_iter().flatten().filter_map(read).collect())
        })
        .await
    }

    /// An empty folder, for work that needs no worktree. It is not in the system's temporary one,
    /// which may be in memory.
    pub(crate) async fn spare_folder(&self) -> Fallible<TempDir> {
        let folder = self.0.options.folder.join("spare");
        let left = folder.clone();
        let clear = || blocking(move || files::empty(&left, &[]).map_err(io_failure(&left)));
        self.0.spare_cleared.get_or_try_init(clear).await?;
        fs::create_dir_all(&folder)
            .and_then(|()| tempfile::Builder::new().prefix("s").tempdir_in(&folder))
            .map_err(io_failure(&folder))
    }
}
