//! Filling a run's tree, or a checkout, with a commit's files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tollgate_workflows::effect::Fallible;

use super::files;
use super::installed::Installed;
use super::notes::NOTES;
use super::run::{Purpose, Run};
use super::work_tree::{Selection, Unnormalized, WorkTree};

/// What a run's tree was last filled with.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Filled {
    /// The id of a git tree.
    pub(super) tree: Option<String>,
    unnormalized: Unnormalized,
}

impl Run {
    pub(super) fn work_tree(&self) -> WorkTree<'_> {
        WorkTree::new(self, &self.dirs.tree, &self.store.path)
    }

    /// Saves the state, and replaces all in the tree but the notes with the files of `head`. A
    /// read-only tree loses its notes too.
    pub(super) async fn refill(&mut self) -> Fallible<()> {
        self.state.left_behind.clear();
        self.fill(&self.state.head.clone()).await
    }

    /// The same with the files of any commit or tree. The branch stays where it is.
    pub(super) async fn fill(&mut self, source: &str) -> Fallible<()> {
        self.state.installed = Installed::default();
        self.fill_around_installed(source).await
    }

    /// The same, but what the set-up has installed stays.
    pub(super) async fn fill_around_installed(&mut self, source: &str) -> Fallible<()> {
        self.state.unfilled = true;
        self.save().await?;
        let mut kept = self.state.installed.outputs.clone();
        kept.extend((self.state.purpose != Purpose::ReadOnly).then(|| NOTES.into()));
        let folders = self.state.installed.folders.clone();
        let empty = move |tree: &Path| {
            files::empty_around(tree, &kept)?;
            folders.iter().try_for_each(|folder| files::make_folders(tree, folder))
        };
        self.store.lock.working(&self.dirs.tree, empty).await?;
        self.store.write_attributes().await?;
        let tree = self.store.tree_of(source).await?;
        let unnormalized = self.work_tree().check_out(&tree, Selection::AllButNotes).await?;
        self.state.filled = Filled { tree: Some(tree), unnormalized };
        self.show_head().await?;
        self.state.unfilled = false;
        self.save().await
    }

    /// Puts these files and folders back to what a git tree has, also inside submodules.
    pub(super) async fn restore(&self, tree: &str, paths: &BTreeSet<PathBuf>) -> Fallible<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.work_tree().check_out(tree, Selection::Only(paths)).await.map(drop)
    }

    /// Fills an empty folder.
    pub(super) async fn copy(&self, commit: &str, folder: &Path) -> Fallible<()> {
        let indexes = self.store.temporary_folder()?;
        let copy = WorkTree::new(self, folder, indexes.path());
        let unnormalized = copy.check_out(commit, Selection::All).await?;
        copy.show(commit, &unnormalized).await
    }

    pub(super) async fn show_head(&self) -> Fallible<()> {
        self.work_tree().show(&self.state.head, &self.state.filled.unnormalized).await
    }
}
