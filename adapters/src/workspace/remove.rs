//! Saving the work that was not pushed, and removing a run's folder.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tollgate_events::disk;
use tollgate_workflows::effect::Fallible;

use super::files::{self, io_failure};
use super::lfs::Objects;
use super::run::{HELD, Purpose, Run, RunDirs, STATE};
use super::stage::StagedTree;
use super::store::{BUSY, Store, succeeded};

const LEFT_OUT: &str = "left-out";

impl RunDirs {
    /// Gives the path of the saved work.
    pub(super) async fn remove(&self) -> Fallible<Option<String>> {
        let patch = self.saved("patch");
        if let Some(held) = self.hold().await? {
            let run = if Run::is_whole(self).await? { Run::find(self).await? } else { None };
            if let Some(run) = run.filter(|run| run.state.purpose != Purpose::ReadOnly) {
                let StagedTree { tree, left_out } = run.stage().await?;
                // An earlier attempt saw the tree before anything was moved out of it.
                if !patch.exists() && tree != run.store.tree_of(run.state.parent()).await? {
                    run.save_patch(&tree, &patch).await?;
                }
                run.save_left_out(left_out.into_keys().collect()).await?;
            }
            // The record goes first, or half a tree would be taken for work. The locks go last.
            let remove = move |folder: &Path| {
                let _held = held;
                files::remove(&folder.join(STATE))?;
                files::empty(folder, &[HELD, BUSY])?;
                files::remove(folder)
            };
            if let Some(store) = Store::enter(&self.folder).await? {
                store.lock.working(&self.folder, remove).await?;
            }
        }
        let saved = [patch, self.saved(LEFT_OUT)].into_iter().find(|path| path.exists());
        Ok(saved.map(|path| path.display().to_string()))
    }
}

impl Run {
    /// What `tree` adds to what was pushed.
    pub(super) async fn save_patch(&self, tree: &str, path: &Path) -> Fallible<()> {
        let (parent, folder) = (self.state.parent(), &self.dirs.folder);
        let mut file = NamedTempFile::new_in(folder).map_err(io_failure(folder))?;
        let (repo, branch) = (&self.state.repo, &self.state.branch);
        let start = match self.state.merge {
            Some(_) => {
                format!("{} with {} merged in", self.state.on_remote(), self.state.base_commit)
            }
            None => parent.into(),
        };
        writeln!(file, "Work on {branch} of {repo:?}. `git apply` takes it on top of {start}.\n")
            .map_err(io_failure(folder))?;
        if let Some(lfs) = self.save_lfs_objects(tree).await? {
            let (lfs, place) = (lfs.display(), "your clone's .git/lfs");
            writeln!(
                file,
                "First copy what is in {lfs} into {place}. It is the LFS files' content.\n"
            )
            .map_err(io_failure(folder))?;
        }
        let diff =
            self.store.git(&["diff-tree", "-p", "--binary", "--no-renames", parent, tree])?;
        succeeded(diff.stream(|bytes| file.write_all(bytes)).await?)?;
        let publish = |path: &Path| {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            disk::publish(file, path)
        };
        self.store.lock.working(path, publish).await
    }

    /// A patch has only the pointers. Gives the folder, if there is any content.
    async fn save_lfs_objects(&self, tree: &str) -> Fallible<Option<PathBuf>> {
        let (own, folder) = (self.store.lfs_objects(), self.dirs.saved("lfs"));
        let new = self.store.new_lfs_objects(self.state.parent(), tree).await?;
        let save = move |folder: &Path| {
            let mut has_any = false;
            for pointer in new {
                has_any |= Objects::under(folder).copy_from(&own, &pointer)?;
            }
            Ok(has_any.then(|| folder.to_owned()))
        };
        self.store.lock.working(&folder, save).await
    }

    /// Moves what no patch can hold out of the tree, as it is.
    pub(super) async fn save_left_out(&self, paths: Vec<PathBuf>) -> Fallible<()> {
        let tree = self.dirs.tree.clone();
        let save = move |saved: &Path| {
            for path in paths {
                // One by one, since a link that was saved earlier may stand where a folder is needed.
                files::make_folder(saved)?;
                files::make_folders(saved, path.parent().unwrap_or(Path::new("")))?;
                let target = saved.join(&path);
                files::remove(&target)?;
                fs::rename(tree.join(&path), &target)?;
            }
            Ok(())
        };
        self.store.lock.working(&self.dirs.saved(LEFT_OUT), save).await
    }
}
