//! What the sandbox's adapter gets of a run's files.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tollgate_events::disk;
use tollgate_events::worktree::Change;
use tollgate_workflows::effect::{CommitLost, Failure, Fallible, Recipe, Worktree};

use super::lock::Lock;
use super::run::{Purpose, Run, RunDirs, State};
use super::{Workspaces, files, notes};
use crate::Secrets;

/// The sole use of one run's files. Whoever starts a process on them keeps this until it is gone.
pub(crate) struct OpenWorktree {
    pub(super) dirs: RunDirs,
    pub(super) held: Lock,
    /// What the log knows of it. A worker's copy has none.
    pub(crate) recipe: Option<Recipe>,
    pub(super) secrets: Secrets,
}

/// A fresh copy of one commit's files, removed when this is dropped.
pub(crate) struct Checkout {
    path: PathBuf,
    held: Lock,
}

impl Workspaces {
    /// Waits for whoever has it now, and rebuilds it if it is gone.
    pub(crate) async fn open(&self, worktree: &Worktree) -> Fallible<OpenWorktree> {
        let (dirs, held) = self.hold(worktree).await?;
        self.open_at(dirs, held, worktree.recipe.clone()).await
    }

    pub(super) async fn open_at(
        &self,
        dirs: RunDirs,
        held: Lock,
        recipe: Option<Recipe>,
    ) -> Fallible<OpenWorktree> {
        let open = OpenWorktree { dirs, held, recipe, secrets: self.0.options.secrets.clone() };
        open.begin_use().await?;
        Ok(open)
    }
}

impl OpenWorktree {
    async fn begin_use(&self) -> Fallible<()> {
        let (dirs, held) = (&self.dirs, &self.held);
        let mut run = Run::enter(dirs).await?;
        if run.state.purpose == Purpose::ReadOnly {
            run.refill_if_used().await?;
            run.state.is_used = true;
            run.save().await?;
        }
        held.working(&dirs.checkouts, |folder| files::empty(folder, &[])).await?;
        held.working(&dirs.scratch, files::make_folder).await?;
        held.working(&dirs.tree, files::make_folder).await?;
        held.working(&dirs.tree.join(notes::NOTES), files::make_folder).await
    }

    /// Ends a step that has succeeded.
    pub(crate) async fn finish(&self) -> Fallible<()> {
        if self.state()?.is_used {
            Run::enter(&self.dirs).await?.refill_if_used().await
        } else {
            Ok(())
        }
    }

    /// Whether the next step finds what this one leaves. A worker's copy lasts for one job.
    pub(crate) fn keeps_its_files(&self) -> Fallible<bool> {
        Ok(self.recipe.is_some() && self.state()?.purpose != Purpose::ReadOnly)
    }

    /// The answer to a call that builds on a commit which has gone with an earlier worktree.
    pub(crate) async fn lost_commit(&self) -> Fallible<Option<CommitLost>> {
        Run::enter(&self.dirs).await?.lost_commit(self.recipe.as_ref()).await
    }

    /// The commit that stands for this one. They differ only for the base of a worktree that was
    /// rebuilt after a force-push had taken that base away.
    pub(crate) fn present_commit(&self, commit: &str) -> Fallible<String> {
        match &self.recipe {
            Some(Recipe::Branch(recipe)) if recipe.base_commit == commit => {
                Ok(self.state()?.base_commit)
            }
            _ => Ok(commit.into()),
        }
    }

    /// Which of a pipeline's earlier steps this worktree lacks the work of, since it was rebuilt.
    pub(crate) fn steps_to_redo(&self) -> Fallible<Range<usize>> {
        Ok(self.state()?.steps_to_redo)
    }

    /// Notes that the steps up to this one are dealt with, and makes it ready for the next command.
    pub(crate) async fn note_redone(&self, step: usize) -> Fallible<()> {
        let mut run = Run::enter(&self.dirs).await?;
        run.state.steps_to_redo.start = step + 1;
        run.save().await?;
        drop(run);
        self.begin_use().await
    }

    pub(super) fn state(&self) -> Fallible<State> {
        let folder = &self.dirs.folder;
        State::read(folder).map_err(files::io_failure(folder))?.ok_or_else(|| self.dirs.gone())
    }

    pub(crate) fn tree(&self) -> &Path {
        &self.dirs.tree
    }

    /// For a home that lasts for one attempt. After a crash, the next attempt removes it.
    pub(crate) fn temporary_folder(&self) -> Fallible<TempDir> {
        let folder = &self.dirs.checkouts;
        tempfile::Builder::new().prefix("h").tempdir_in(folder).map_err(files::io_failure(folder))
    }

    /// A folder of this run's own beside the tree, for homes and caches. It is removed with it.
    pub(crate) fn scratch(&self) -> &Path {
        &self.dirs.scratch
    }

    /// What has to be visible, read-only and at the same path, for `git status`, `git diff` and
    /// `git log` to work in the tree or in a checkout. It shows nothing of any other run.
    pub(crate) fn git_mounts(&self) -> Vec<PathBuf> {
        let lfs = Some(self.dirs.folder.join("git/lfs")).filter(|folder| folder.is_dir());
        [self.dirs.folder.join("git/objects")].into_iter().chain(lfs).collect()
    }

    /// Replaces `.workspace/NAME`, or with `None` removes it, whatever the sandbox has put there.
    pub(crate) async fn write_note(&self, name: &str, text: Option<&str>) -> Fallible<()> {
        let (name, text) = (name.to_owned(), text.map(str::to_owned));
        self.held.working(self.tree(), move |tree| notes::write(tree, &name, text.as_deref())).await
    }

    /// `.workspace/NAME`, if it exists. A link, or anything but a small regular file, is a failure.
    pub(crate) async fn read_note(&self, name: &str) -> Fallible<Option<String>> {
        let name = name.to_owned();
        self.held.working(self.tree(), move |tree| notes::read(tree, &name)).await?
    }

    /// Everything outside `.workspace/` and what the set-up has installed.
    pub(crate) async fn discard_changes(&self) -> Fallible<()> {
        let mut run = Run::enter(&self.dirs).await?;
        run.start_from(&run.state.head.clone()).await
    }

    pub(crate) fn left_out(&self) -> Fallible<Vec<String>> {
        Ok(self.state()?.left_out)
    }

    /// Makes the tree the branch's one unpushed commit. With the same tree, the commit stays the same.
    /// A read-only worktree commits nothing.
    pub(crate) async fn commit(&self, message: &str) -> Fallible<Change> {
        let mut run = Run::enter(&self.dirs).await?;
        if run.state.purpose != Purpose::ReadOnly {
            run.commit(message, &self.secrets).await?;
        }
        run.change(&self.secrets).await
    }

    /// Ends a step that has failed. A writable worktree keeps what it has, for the next attempt.
    /// Gives the real cause of the failure, if that is the loss of the worktree.
    pub(crate) async fn abandon(&self) -> Option<Failure> {
        if Run::is_whole(&self.dirs).await == Ok(false) {
            return Some(self.dirs.gone());
        }
        // If this fails too, the worktree's next use does it.
        if let Ok(mut run) = Run::enter(&self.dirs).await {
            let _ = run.refill_if_used().await;
        }
        None
    }

    /// A file of the host's own, which lasts as long as the worktree and which no sandbox sees.
    pub(crate) async fn read_record(&self, name: &str) -> Fallible<Option<Vec<u8>>> {
        self.held.working(&self.scratch().join(name), |path| files::if_there(fs::read(path))).await
    }

    /// Whole or not at all.
    pub(crate) async fn write_record(&self, name: &str, bytes: Vec<u8>) -> Fallible<()> {
        let name = name.to_owned();
        self.held.working(self.scratch(), move |folder| disk::write(folder, &name, &bytes)).await
    }

    pub(crate) async fn checkout(&self, commit: &str) -> Fallible<Checkout> {
        let run = Run::enter(&self.dirs).await?;
        let named = format!("{commit}^{{commit}}");
        let commit = run.store.line(&["rev-parse", "--verify", "--end-of-options", &named]).await?;
        let folder = &self.dirs.checkouts;
        // Some tools skip whatever is under a name with a leading dot, as a temporary folder has.
        let made = tempfile::Builder::new().prefix("c").tempdir_in(folder);
        let path = made.map_err(files::io_failure(folder))?.keep();
        let checkout = Checkout { path, held: self.held.clone() };
        run.copy(&commit, &checkout.path).await?;
        Ok(checkout)
    }
}

impl Run {
    async fn refill_if_used(&mut self) -> Fallible<()> {
        if std::mem::take(&mut self.state.is_used) { self.refill().await } else { Ok(()) }
    }
}

impl Checkout {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Checkout {
    /// A build's output can take long to remove. If that fails, the next `open` does it.
    fn drop(&mut self) {
        let (held, old) = (self.held.clone(), self.path.with_extension("old"));
        if fs::rename(&self.path, &old).is_ok() {
            let _ = std::thread::Builder::new().spawn(move || {
                let _held = held;
                files::remove(&old)
            });
        }
    }
}

impl Run {
    /// Discards all changes in the tree, and gives it the files of `source`.
    pub(super) async fn start_from(&mut self, source: &str) -> Fallible<()> {
        self.state.left_behind.clear();
        self.fill_around_installed(source).await
    }
}
