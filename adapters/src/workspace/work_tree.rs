//! A folder with the files of one repository: a run's tree, a checkout, or a submodule in either.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tollgate_events::Digest;
use tollgate_workflows::effect::Fallible;

use super::attributes::is_attributes_file;
use super::files;
use super::notes::NOTES;
use super::run::Run;
use super::store::{listing, printed, records};
use super::tracked::{Object, path_of};
use crate::git::Git;

pub(super) struct WorkTree<'a> {
    pub(super) run: &'a Run,
    pub(super) folder: PathBuf,
    /// The way to it from the outermost one, for which this is empty.
    pub(super) prefix: PathBuf,
    /// The host's folder that holds the index of this one and of its submodules.
    indexes: PathBuf,
}

/// Which files of a commit are written.
#[derive(Clone, Copy)]
pub(super) enum Selection<'a> {
    All,
    /// Notes that someone has committed would overwrite this run's.
    AllButNotes,
    /// These files and folders, by their paths from the outermost folder.
    Only(&'a BTreeSet<PathBuf>),
}

/// Files that git itself would store differently than they are stored, because they are older than
/// their attributes. The paths are from the outermost folder.
pub(super) type Unnormalized = BTreeSet<String>;

impl<'a> WorkTree<'a> {
    pub(super) fn new(run: &'a Run, folder: &Path, indexes: &Path) -> Self {
        Self { run, folder: folder.into(), prefix: PathBuf::new(), indexes: indexes.into() }
    }

    pub(super) fn submodule(&self, path: &Path) -> Self {
        let (folder, prefix) = (self.folder.join(path), self.prefix.join(path));
        Self { run: self.run, folder, prefix, indexes: self.indexes.clone() }
    }

    pub(super) fn is_submodule(&self) -> bool {
        !self.prefix.as_os_str().is_empty()
    }

    pub(super) fn index(&self) -> PathBuf {
        self.indexes.join(match self.is_submodule() {
            true => format!("index-{}", Digest::of(&self.prefix.to_string_lossy()).short()),
            false => "index".into(),
        })
    }

    /// Whatever a sandbox has left in the folder must have been scanned or removed.
    pub(super) fn git(&self, input: &[u8], arguments: &[&str]) -> Fallible<Git> {
        let git = self.run.store.git_reading(input, arguments)?;
        Ok(git.in_work_tree(&self.folder).env("GIT_INDEX_FILE", self.index()))
    }

    /// Puts these into the index, without looking at any file.
    pub(super) async fn set_entries(&self, entries: &BTreeMap<PathBuf, Object>) -> Fallible<()> {
        let mut input = Vec::new();
        for (path, Object { mode, id }) in entries {
            input.extend(format!("{mode} {id}\t").bytes().chain(listing([path])));
        }
        self.update_index(&input, &["--index-info"]).await
    }

    pub(super) async fn remove_entries(&self, paths: &[u8]) -> Fallible<()> {
        self.update_index(paths, &["--force-remove", "--stdin"]).await
    }

    pub(super) async fn update_index(&self, input: &[u8], flags: &[&str]) -> Fallible<()> {
        if input.is_empty() {
            return Ok(());
        }
        printed(self.git(input, &["update-index", "-z"])?.args(flags)).await.map(drop)
    }

    /// Writes files of a commit or a git tree, with their LFS content and their submodules as far
    /// as those have been fetched.
    pub(super) fn check_out<'b>(
        &'b self,
        source: &'b str,
        selection: Selection<'b>,
    ) -> BoxFuture<'b, Fallible<Unnormalized>> {
        async move {
            let store = &self.run.store;
            let is_whole = !matches!(selection, Selection::Only(_));
            if is_whole {
                store.lock.working(&self.index(), files::remove).await?;
            }
            printed(self.git(b"", &["read-tree", "--reset", source])?).await?;
            let mut tracked = store.tracked(source).await?;
            let submodules = tracked.submodules();
            if matches!(selection, Selection::AllButNotes) && !self.is_submodule() {
                let notes = listing(tracked.0.keys().filter(|path| path.starts_with(NOTES)));
                self.remove_entries(&notes).await?;
                tracked.0.retain(|path, _| !path.starts_with(NOTES));
            }
            let has_attributes = tracked.0.keys().any(|path| is_attributes_file(path));
            // Git would look into a submodule's `.git`, so it is not asked to make that folder.
            tracked.0.retain(|path, it| !it.object.is_submodule() && self.selects(selection, path));
            let write = ["checkout-index", "--force", "--index", "-z", "--stdin"];
            printed(self.git(&listing(tracked.0.keys()), &write)?).await?;

            let mut unnormalized = Vec::new();
            if has_attributes && is_whole {
                let differing = ["diff-files", "--name-only", "-z", "--ignore-submodules"];
                let differing = printed(self.git(b"", &differing)?).await?;
                unnormalized.extend(records(&differing).map(path_of));
            }
            if has_attributes {
                let lfs = store.lfs_files(source).await?;
                self.smudge(&lfs, &tracked).await?;
                unnormalized.extend(lfs.without_pointer);
            }
            let from_top = |path: PathBuf| self.prefix.join(path).to_string_lossy().into_owned();
            let mut unnormalized = Unnormalized::from_iter(unnormalized.into_iter().map(from_top));
            for (path, commit) in submodules {
                let inner = self.submodule(&path);
                let make = move |top: &Path| files::make_folders(top, &path);
                store.lock.working(&self.folder, make).await?;
                if self.run.state.contents.has_submodule(&inner.prefix, &commit) {
                    unnormalized.extend(inner.check_out(&commit, selection).await?);
                }
            }
            Ok(unnormalized)
        }
        .boxed()
    }

    fn selects(&self, selection: Selection, path: &Path) -> bool {
        match selection {
            Selection::All | Selection::AllButNotes => true,
            Selection::Only(paths) => {
                self.prefix.join(path).ancestors().any(|it| paths.contains(it))
            }
        }
    }
}
