//! A worker's copy of a run's folder, which lasts for one job.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tollgate_events::WorkflowId;
use tollgate_workflows::effect::Failure;
use uuid::Uuid;

use super::commit::Snapshot;
use super::lending::{Loan, Returned, WORK};
use super::run::{Places, Purpose, Run, State};
use super::store::printed;
use super::{Workspace, Workspaces, files, notes};
use crate::forge::blocking;

const MAX_NAMED_MISFITS: usize = 1_000;

pub(crate) struct Mirror {
    pub(crate) workspace: Workspace,
    folder: TempDir,
}

impl Workspaces {
    pub(crate) async fn mirror(&self, loan: Loan, bundle: Vec<u8>) -> Result<Mirror, Failure> {
        let Loan { state, shallow, notes, .. } = loan;
        let folder = self.spare_folder().await?;
        let places = Places::new(folder.path(), WorkflowId(Uuid::nil()), None);
        fs::create_dir_all(&places.folder).map_err(files::trouble(&places.folder))?;
        let store = places.clear().await?;
        store.init(state.head.len() == 64).await?;
        store.write_attributes().await?;
        if let Some(shallow) = shallow {
            let write = move |path: &Path| fs::write(path, shallow);
            store.lock.working(&store.path.join("shallow"), write).await?;
        }

        // It is thrown away, so there is nothing to keep from being written to.
        let state = State { purpose: Purpose::Writable, ..state };
        let mut run = Run { places: places.clone(), store, state };
        let file = run.spill(&bundle)?;
        let fetch = run.store.git(&["fetch", "--quiet"])?.arg(file.path());
        printed(fetch.arg("+refs/*:refs/*")).await?;
        run.fill(WORK).await?;
        run.store.lock.working(&places.tree, move |tree| notes::replace_all(tree, &notes)).await?;
        drop(run);
        let held = places.hold().await?.ok_or_else(|| places.gone())?;
        Ok(Mirror { workspace: self.open_at(places, held).await?, folder })
    }
}

impl Mirror {
    /// The tree as it is now, in a bundle of what the host does not have.
    pub(crate) async fn give_back(&self) -> Result<(Returned, Vec<u8>), Failure> {
        let run = Run::enter(&self.workspace.places).await?;
        let Snapshot { tree, left_out } = run.snapshot().await?;
        run.name_work(&tree).await?;
        let bundle = run.store.bundle(&[WORK, &format!("^{}", run.state.head)]).await?;
        let named = left_out.into_iter().map(|(path, why)| (path.to_string_lossy().into(), why));
        let notes = run.store.lock.working(&run.places.tree, notes::read_all).await?;
        Ok((Returned { notes, left_out: named.take(MAX_NAMED_MISFITS).collect() }, bundle))
    }

    /// What cannot be removed now goes when the worker next starts.
    pub(crate) async fn remove(self) {
        let (places, folder) = (self.workspace.places.clone(), self.folder.keep());
        drop(self.workspace);
        // A checkout may still be on its way out.
        let _held = places.hold().await;
        let _ = blocking(move || files::remove(&folder).map_err(files::trouble(&folder))).await;
    }
}
