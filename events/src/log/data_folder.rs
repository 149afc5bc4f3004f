//! Locks a data folder, and replaces parts of it atomically.
//!
//! The parts are built in a staging folder. Renaming that is the one step that decides: whoever
//! next locks the data folder finishes moving them, or removes a staging folder that was not renamed.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::files::{self, at};
use super::mirror::{Location, Mirror};
use super::watermark::Watermark;
use super::{LogError, MirrorDir, SledStore, set_aside, sled_file, sled_store};
use crate::Position;

const LOG: &str = "log";
const STAGING: &str = ".tollgate-staging-";
const READY: &str = ".tollgate-ready";

pub struct DataFolder {
    path: PathBuf,
    _lock: File,
}

/// A folder in which new parts are built. It is removed unless it is committed.
pub struct Staging(TempDir);

impl DataFolder {
    /// Makes the folder if it is missing.
    pub fn lock(path: &Path) -> Result<Self, LogError> {
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(at(path))?;
        let folder = Self { path: path.into(), _lock: files::try_lock(path)? };
        // A store can also be opened by itself, and its files must not be moved meanwhile.
        let store_lock = folder.log().join(sled_store::LOCK);
        if store_lock.exists() {
            files::try_lock(&store_lock)?.unlock().map_err(at(&store_lock))?;
        }
        for entry in fs::read_dir(path).map_err(at(path))?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(STAGING) {
                fs::remove_dir_all(entry.path()).map_err(at(&entry.path()))?;
            }
        }
        folder.move_in().map_err(at(path))?;
        Ok(folder)
    }

    /// Whether opening the folder would find a log, or rebuild one from its mirror.
    pub fn has_log(path: &Path, mirror_dir: MirrorDir) -> bool {
        let mirror = Mirror::at(Location::new(path, mirror_dir).folder());
        path.join(LOG).is_dir() || path.join(READY).is_dir() || mirror.bytes() > 0
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn log(&self) -> PathBuf {
        self.path.join(LOG)
    }

    /// Whether the log, or a mirror inside the folder, may have a record. Neither is opened.
    pub fn holds_records(&self) -> bool {
        let is_empty = match Watermark::read(&self.log()) {
            Watermark::Missing | Watermark::Unknown => !self.log().join(sled_file::NAME).exists(),
            watermark @ (Watermark::Unstamped(_) | Watermark::Stamped(_)) => {
                watermark.position() == Position(0)
            }
        };
        let mirrored = Mirror::at(&Location::inside(&self.path)).end().head;
        !is_empty || mirrored.is_some_and(|head| head.position > Position(0))
    }

    /// Returns a file in the log's folder that no log has put there.
    pub fn foreign_file(&self) -> Option<PathBuf> {
        SledStore::foreign_file(&self.log())
    }

    pub fn stage(&self) -> Result<Staging, LogError> {
        let made = tempfile::Builder::new().prefix(STAGING).tempdir_in(&self.path);
        made.map(Staging).map_err(at(&self.path))
    }

    /// Moves all that is staged into the folder, and sets aside what was in its place. The staged
    /// files must be synced and closed.
    pub(super) fn commit(&self, mut staging: Staging) -> Result<(), LogError> {
        let mut commit = || {
            files::sync(staging.path())?;
            fs::rename(staging.path(), self.path.join(READY))?;
            staging.0.disable_cleanup(true);
            files::sync(&self.path)?;
            self.move_in()
        };
        commit().map_err(at(&self.path))
    }

    /// Commits into a folder that [holds no records](Self::holds_records), and removes its log first.
    pub fn fill(&self, staging: Staging) -> Result<(), LogError> {
        let mirror = Mirror::at(&Location::inside(&self.path));
        mirror.remove_all().map_err(at(&self.path))?;
        if self.log().exists() {
            fs::remove_dir_all(self.log()).map_err(at(&self.log()))?;
        }
        self.commit(staging)
    }

    fn move_in(&self) -> io::Result<()> {
        let ready = self.path.join(READY);
        if !ready.exists() {
            return Ok(());
        }
        for entry in fs::read_dir(&ready)? {
            let name = entry?.file_name();
            let place = self.path.join(&name);
            if place.exists() {
                fs::rename(&place, set_aside::new_place(&self.path, &name.to_string_lossy())?)?;
            }
            fs::rename(ready.join(&name), place)?;
        }
        files::sync(&self.path)?;
        fs::remove_dir(ready)
    }
}

impl Staging {
    /// Returns the staging folder, which is laid out like the data folder.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn log(&self) -> PathBuf {
        self.path().join(LOG)
    }
}
