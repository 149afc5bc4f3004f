//! A worker's copy of a run's folder, which lasts for one job.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tollgate_events::WorkflowId;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;
use uuid::Uuid;

use super::run::{Purpose, Run, RunDirs, State};
use super::stage::StagedTree;
use super::store::printed;
use super::transfer::{MAX_BUNDLE_BYTES, ReturnedFiles, Snapshot, WORK};
use super::{OpenWorktree, Workspaces, files, notes};
use crate::forge::blocking;

const MAX_NAMED_EXCLUDED: usize = 1_000;

pub(crate) struct Mirror {
    pub(crate) worktree: OpenWorktree,
    folder: TempDir,
}

impl Workspaces {
    pub(crate) async fn mirror(&self, snapshot: Snapshot, bundle: Vec<u8>) -> Fallible<Mirror> {
        let Snapshot { state, shallow, notes, lfs, .. } = snapshot;
        let folder = self.spare_folder().await?;
        let dirs = RunDirs::new(folder.path(), WorkflowId(Uuid::nil()), None);
        dirs.create()?;
        let store = dirs.clear().await?;
        store.init(state.head.len() == 64).await?;
        store.write_attributes().await?;
        let bundle = store.take_lfs_objects(lfs, bundle).await?;
        if let Some(shallow) = shallow {
            let write = move |path: &Path| fs::write(path, shallow);
            store.lock.working(&store.path.join("shallow"), write).await?;
        }

        // It is thrown away, so there is nothing to keep from being written to.
        let state = State { purpose: Purpose::Writable, ..state };
        let mut run = Run { dirs: dirs.clone(), store, state };
        let file = run.write_bundle(&bundle)?;
        let fetch = run.store.git(&["fetch", "--quiet"])?.arg(file.path());
        printed(fetch.arg("+refs/*:refs/*")).await?;
        run.fill(WORK).await?;
        run.store.lock.working(&dirs.tree, move |tree| notes::replace_all(tree, &notes)).await?;
        drop(run);
        let held = dirs.hold().await?.ok_or_else(|| dirs.gone())?;
        Ok(Mirror { worktree: self.open_at(dirs, held, None).await?, folder })
    }
}

impl Mirror {
    /// The tree as it is now, in a bundle of what the host does not have.
    pub(crate) async fn export_changes(&self) -> Fallible<(ReturnedFiles, Vec<u8>)> {
        let run = Run::enter(&self.worktree.dirs).await?;
        let StagedTree { tree, left_out } = run.stage().await?;
        run.set_work_ref(&tree).await?;
        let bundle = run.store.bundle(&[WORK, &format!("^{}", run.state.head)]).await?;
        let (objects, mut new) =
            (run.store.lfs_objects(), run.store.new_lfs_objects(&run.state.head, &tree).await?);
        new.retain(|pointer| objects.has(pointer));
        let count = new.len();
        let (lfs, bundle) = run.store.append_lfs_objects(new, bundle).await?;
        if lfs.len() < count {
            return Err(Failure::permanent(text!(
                git_output_too_large,
                limit = MAX_BUNDLE_BYTES >> 20
            )));
        }
        let named = left_out.into_iter().map(|(path, why)| (path.to_string_lossy().into(), why));
        let notes = run.store.lock.working(&run.dirs.tree, notes::read_all).await?;
        Ok((
            ReturnedFiles { notes, lfs, left_out: named.take(MAX_NAMED_EXCLUDED).collect() },
            bundle,
        ))
    }

    /// What cannot be removed now goes when the worker next starts.
    pub(crate) async fn remove(self) {
        let (dirs, folder) = (self.worktree.dirs.clone(), self.folder.keep());
        drop(self.worktree);
        // A checkout may still be on its way out.
        let _held = dirs.hold().await;
        let _ = blocking(move || files::remove(&folder).map_err(files::io_failure(&folder))).await;
    }
}
