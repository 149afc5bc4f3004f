//! One run's folder, and the record of where its branch stands.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind::{InvalidData, UnexpectedEof};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tollgate_events::WorkflowId;
use tollgate_events::disk;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::contents::Contents;
use super::excluded::ExcludedFile;
use super::installed::Installed;
use super::lock::Lock;
use super::store::{BUSY, Store};
use super::tree::Filled;
use super::{Author, files};

/// The name of the lock that an `OpenWorktree` holds.
pub(super) const HELD: &str = "held";
pub(super) const STATE: &str = "state.json";
pub(super) const RUNS: &str = "runs";
pub(super) const SAVED: &str = "saved";

#[derive(Clone)]
pub(super) struct RunDirs {
    pub(super) run: WorkflowId,
    pub(super) folder: PathBuf,
    pub(super) tree: PathBuf,
    pub(super) scratch: PathBuf,
    pub(super) checkouts: PathBuf,
    /// The start of the names of its saved work, which outlasts the folder.
    saved: PathBuf,
}

/// A stored format: a field that is added needs a default.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct State {
    pub(super) repo: String,
    /// For the `origin` of the throw-away `.git`.
    pub(super) address: String,
    /// The branch's name before any suffix.
    pub(super) wanted: String,
    pub(super) branch: String,
    pub(super) base: String,
    pub(super) default_branch: String,
    /// The last commit of the base that the work has.
    pub(super) base_commit: String,
    /// The base branch when it was last fetched.
    pub(super) base_tip: String,
    /// The branch on the remote when it was last pushed or fetched.
    pub(super) pushed: Option<String>,
    /// `parent()`, or the one unpushed commit on top of it.
    pub(super) head: String,
    /// The unpushed commit's time in seconds, which stays when the commit is replaced.
    pub(super) dated: Option<i64>,
    /// A commit whose push was started, and may have landed.
    pub(super) offered: Option<String>,
    /// The tree has yet to be filled with the files of `head`.
    pub(super) unfilled: bool,
    /// The last sync dropped work, and nothing has been committed or pushed since.
    pub(super) conflict: bool,
    /// The paths that a person has been told are left out.
    pub(super) told: BTreeSet<String>,
    #[serde(default)]
    pub(super) purpose: Purpose,
    /// Of every commit that the run makes.
    #[serde(default)]
    pub(super) author: Author,
    /// What a worker's copy of the tree held, and could not send back.
    #[serde(default)]
    pub(super) left_behind: BTreeMap<String, ExcludedFile>,
    /// The files that the last commit lacks, and that a person may have to add by hand.
    #[serde(default)]
    pub(super) left_out: Vec<String>,
    /// The tree was gone and has been filled from `head`, so it lacks the files that git ignores.
    #[serde(default)]
    pub(super) has_lost_tree: bool,
    /// Which of a pipeline's earlier steps a rebuilt worktree does not have the work of yet.
    #[serde(default)]
    pub(super) steps_to_redo: Range<usize>,
    #[serde(default)]
    pub(super) installed: Installed,
    #[serde(default)]
    pub(super) filled: Filled,
    #[serde(default)]
    pub(super) contents: Contents,
    /// A step has had the read-only tree, which is therefore filled anew before the next one.
    #[serde(default)]
    pub(super) is_used: bool,
    #[serde(default)]
    pub(super) merge: Option<Merge>,
    /// The paths at which the unpushed work has conflicted with the base, until they are settled.
    #[serde(default)]
    pub(super) base_conflicts: Vec<String>,
    /// Each path that has conflicted since the last push, with the blob that git left there, if any.
    #[serde(default)]
    pub(super) conflicted: BTreeMap<String, Option<String>>,
}

/// A merge of `base_commit` into `pushed`, which is not pushed yet.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Merge {
    /// What git makes of the two by itself. So the agent's work is what differs from this.
    pub(super) commit: String,
    /// Otherwise that commit has conflicts in it, and the agent's commit takes its place.
    pub(super) is_clean: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    /// The only one whose branch is pushed.
    #[default]
    Delivery,
    ReadOnly,
    Writable,
}

/// A run during one operation, for which nothing else runs git on it.
pub(super) struct Run {
    pub(super) dirs: RunDirs,
    pub(super) store: Store,
    pub(super) state: State,
}

impl RunDirs {
    pub(super) fn new(top: &Path, run: WorkflowId, name: Option<&str>) -> Self {
        let stem = name.map_or(run.to_string(), |name| format!("{run}.{name}"));
        let folder = top.join(RUNS).join(&stem);
        Self {
            run,
            tree: folder.join("tree"),
            scratch: folder.join("scratch"),
            checkouts: folder.join("checkouts"),
            saved: top.join(SAVED).join(stem),
            folder,
        }
    }

    pub(super) fn saved(&self, ending: &str) -> PathBuf {
        let mut path = self.saved.clone().into_os_string();
        path.push(format!(".{ending}"));
        path.into()
    }

    pub(super) fn create(&self) -> Fallible<()> {
        fs::create_dir_all(&self.folder).map_err(files::io_failure(&self.folder))
    }

    /// Removes what an attempt that was cut off has made.
    pub(super) async fn clear(&self) -> Fallible<Store> {
        let store = Store::enter(&self.folder).await?.ok_or_else(|| self.gone())?;
        store.lock.working(&self.folder, |folder| files::empty(folder, &[HELD, BUSY])).await?;
        Ok(store)
    }

    /// Waits for whoever has the run's files now. `None` if it has no folder.
    pub(super) async fn hold(&self) -> Fallible<Option<Lock>> {
        Lock::take(&self.folder.join(HELD)).await
    }

    /// For a worktree that has gone during an attempt.
    pub(super) fn gone(&self) -> Failure {
        Failure::unknown(text!(workspace_gone, path = self.folder.display().to_string()))
    }
}

impl State {
    /// `None` until the run is prepared, and once its work is saved for removal.
    pub(super) fn read(folder: &Path) -> io::Result<Option<Self>> {
        let json = files::if_there(fs::read(folder.join(STATE)))?;
        Ok(json.map(|json| serde_json::from_slice(&json)).transpose()?)
    }

    /// What the unpushed work sits on.
    pub(super) fn parent(&self) -> &str {
        self.merge.as_ref().map_or(self.on_remote(), |merge| &merge.commit)
    }

    /// The last commit of the branch that the remote has.
    pub(super) fn on_remote(&self) -> &str {
        self.pushed.as_ref().unwrap_or(&self.base_commit)
    }

    /// The remote's branch is at this commit, and there is no work on top of it.
    pub(super) fn reset_to(&mut self, commit: &str) {
        (self.pushed, self.head) = (Some(commit.into()), commit.into());
        (self.dated, self.offered, self.conflict) = (None, None, false);
        (self.merge, self.base_conflicts, self.conflicted) = Default::default();
    }
}

impl Run {
    pub(super) async fn enter(dirs: &RunDirs) -> Fallible<Self> {
        Self::find(dirs).await?.ok_or_else(|| dirs.gone())
    }

    /// Whether the record can be read, and the repository still has the commit that it names.
    pub(super) async fn is_whole(dirs: &RunDirs) -> Fallible<bool> {
        let Some(store) = Store::enter(&dirs.folder).await? else { return Ok(false) };
        let read = |folder: &Path| match State::read(folder) {
            Err(error) if matches!(error.kind(), InvalidData | UnexpectedEof) => Ok(None),
            read => read,
        };
        match store.lock.working(&dirs.folder, read).await? {
            Some(state) => store.has_commit(&state.head).await,
            None => Ok(false),
        }
    }

    /// First finishes what an operation that was cut off had decided.
    pub(super) async fn find(dirs: &RunDirs) -> Fallible<Option<Self>> {
        let Some(store) = Store::enter(&dirs.folder).await? else { return Ok(None) };
        let Some(state) = store.lock.working(&dirs.folder, State::read).await? else {
            return Ok(None);
        };
        let mut run = Self { dirs: dirs.clone(), store, state };
        if !run.state.unfilled && !run.dirs.tree.is_dir() {
            (run.state.has_lost_tree, run.state.unfilled) = (true, true);
            run.save().await?;
        }
        if run.state.unfilled {
            run.refill().await?;
        }
        Ok(Some(run))
    }

    pub(super) async fn save(&self) -> Fallible<()> {
        let state = self.state.clone();
        let write =
            move |folder: &Path| disk::write(folder, STATE, &serde_json::to_vec_pretty(&state)?);
        self.store.lock.working(&self.dirs.folder, write).await
    }
}
