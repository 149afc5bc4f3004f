//! The stored environments. Each is a folder `KEY-ID` with `tree/`, `own/` and a manifest.
//!
//! The manifest is written last and removed first, so a folder without one is waste. Whoever uses
//! an environment has a shared lock on the manifest, and whoever builds one has the lock `KEY.lock`.
//! The locks are the kernel's, so they also hold between `serve` and `doctor`.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tollgate_events::disk;

use super::copy::make_way;
use super::footprint::{Footprint, changed};
use crate::workspace::{FileIds, files};

const MANIFEST: &str = "manifest.json";
pub(super) const TREE: &str = "tree";
pub(super) const OWN: &str = "own";
/// Without a lock file, a cold set-up gets newer packages as time goes by.
const MAX_AGE: Duration = Duration::from_hours(7 * 24);
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(super) struct Store(PathBuf);

/// It is not evicted while this exists.
pub(super) struct Environment {
    pub(super) folder: PathBuf,
    pub(super) manifest: Manifest,
    lock: File,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) footprint: Footprint,
    pub(super) inputs: FileIds,
    pub(super) inventory: Inventory,
    /// When the oldest of its download caches was started.
    since: SystemTime,
}

/// It differs after any change to the files, such as the losses of a power cut.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Inventory {
    files: u64,
    /// Of the regular files.
    length: u64,
    /// Roughly what a copy takes on disk.
    bytes: u64,
    pub(super) last_change: (i64, i64),
}

impl Store {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// One that holds what the set-up would make of these files.
    pub(super) fn find(&self, key: &str, ids: &FileIds) -> io::Result<Option<Environment>> {
        self.first_sound(key, |environment| environment.fits(ids))
    }

    pub(super) fn newest(&self, key: &str) -> io::Result<Option<Environment>> {
        self.first_sound(key, |_| true)
    }

    fn first_sound(
        &self,
        key: &str,
        is_wanted: impl Fn(&Environment) -> bool,
    ) -> io::Result<Option<Environment>> {
        let folders = self.folders()?.into_iter().filter(|folder| key_of(folder) == key);
        for environment in folders.filter_map(Environment::open) {
            if environment.is_too_old() || !is_wanted(&environment) {
                continue;
            }
            let found = Inventory::of(&environment.folder);
            if found.is_ok_and(|found| found == environment.manifest.inventory) {
                environment.lock.set_modified(SystemTime::now())?;
                return Ok(Some(environment));
            }
            tracing::warn!("{} is damaged, so it is built again.", environment.folder.display());
            files::remove(&environment.folder.join(MANIFEST))?;
        }
        Ok(None)
    }

    /// The one that was used last comes first.
    fn folders(&self) -> io::Result<Vec<PathBuf>> {
        let all = files::if_there(files::list(&self.0))?.into_iter().flatten();
        let mut folders = Vec::from_iter(all.filter(|it| it.1.is_dir()).map(|(path, _)| path));
        let used = |folder: &PathBuf| folder.join(MANIFEST).metadata().ok()?.modified().ok();
        folders.sort_by_cached_key(|folder| std::cmp::Reverse(used(folder)));
        Ok(folders)
    }

    pub(super) async fn lock_for_building(&self, key: &str) -> io::Result<File> {
        loop {
            match self.try_lock(key)? {
                Some(lock) => return Ok(lock),
                None => tokio::time::sleep(PAUSE).await,
            }
        }
    }

    fn try_lock(&self, key: &str) -> io::Result<Option<File>> {
        fs::create_dir_all(&self.0)?;
        let file = File::create(self.0.join(format!("{key}.lock")))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Moves a set-up's result out of its checkout and its home. To call with the key's lock.
    pub(super) fn add(
        &self,
        key: &str,
        footprint: Footprint,
        ids: &FileIds,
        since: Option<SystemTime>,
        tree: &Path,
        own: &Path,
    ) -> io::Result<Environment> {
        fs::create_dir_all(&self.0)?;
        let folder =
            tempfile::Builder::new().prefix(&format!("{key}-")).tempdir_in(&self.0)?.keep();
        let kept = folder.join(TREE);
        fs::create_dir(&kept)?;
        for path in footprint.created.iter().chain(&footprint.changed) {
            if let Some(metadata) = files::metadata(&tree.join(path))? {
                files::unlock(&tree.join(path), &metadata)?;
                make_way(&kept, path)?;
                fs::rename(tree.join(path), kept.join(path))?;
            }
        }
        fs::rename(own, folder.join(OWN))?;
        // An overlay's work folder is of use only to the mount that made it.
        let layers = files::if_there(files::list(&folder.join(OWN).join("caches")))?;
        for (layer, _) in layers.into_iter().flatten() {
            files::remove(&layer.join("work"))?;
        }
        let manifest = Manifest {
            inputs: footprint.inputs(ids),
            footprint,
            inventory: Inventory::of(&folder)?,
            since: since.unwrap_or_else(SystemTime::now),
        };
        disk::write(&folder, MANIFEST, &serde_json::to_vec(&manifest)?)?;
        let lock = File::open(folder.join(MANIFEST))?;
        lock.lock_shared()?;
        Ok(Environment { folder, manifest, lock })
    }

    /// Keeps those that were used last, as far as they fit. What is in use or being built stays too.
    pub(super) fn evict(&self, limit_bytes: u64) -> io::Result<()> {
        let mut left = limit_bytes;
        for folder in self.folders()? {
            let environment = Environment::open(folder.clone());
            let usable = environment.as_ref().filter(|it| !it.is_too_old());
            if let Some(rest) = usable.and_then(|it| left.checked_sub(it.share_of(limit_bytes))) {
                left = rest;
                continue;
            }
            drop(environment);
            let Some(_no_build) = self.try_lock(key_of(&folder))? else { continue };
            let manifest = files::if_there(File::open(folder.join(MANIFEST)))?;
            if manifest.as_ref().is_none_or(|file| file.try_lock().is_ok()) {
                files::remove(&folder.join(MANIFEST))?;
                files::remove(&folder)?;
            }
        }
        Ok(())
    }
}

fn key_of(folder: &Path) -> &str {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.split('-').next().unwrap_or_default()
}

impl Environment {
    /// `None` if it is unfinished, damaged or on its way out.
    fn open(folder: PathBuf) -> Option<Self> {
        let lock = File::open(folder.join(MANIFEST)).ok()?;
        lock.try_lock_shared().ok()?;
        // By its name, since it may have been removed just before the lock was taken.
        let manifest = serde_json::from_slice(&fs::read(folder.join(MANIFEST)).ok()?).ok()?;
        Some(Self { folder, manifest, lock })
    }

    pub(super) fn fits(&self, ids: &FileIds) -> bool {
        self.manifest.footprint.inputs(ids) == self.manifest.inputs
    }

    pub(super) fn bytes(&self) -> u64 {
        self.manifest.inventory.bytes
    }

    /// It has a spare copy, unless the two together would be over the limit.
    pub(super) fn has_room_for_spare(&self, limit_bytes: u64) -> bool {
        self.bytes() <= limit_bytes / 2
    }

    fn share_of(&self, limit_bytes: u64) -> u64 {
        self.bytes() * if self.has_room_for_spare(limit_bytes) { 2 } else { 1 }
    }

    pub(super) fn since(&self) -> SystemTime {
        self.manifest.since
    }

    fn is_too_old(&self) -> bool {
        self.since().elapsed().is_ok_and(|age| age > MAX_AGE)
    }
}

impl Inventory {
    pub(super) fn is_copy_of(&self, other: &Self) -> bool {
        (self.files, self.length) == (other.files, other.length)
    }

    /// It also makes every file readable, so that it can be copied.
    pub(super) fn of(environment: &Path) -> io::Result<Self> {
        const MIN_FILE_BYTES: u64 = 4 << 10;
        let mut inventory = Self::default();
        let mut folders = vec![environment.join(TREE), environment.join(OWN)];
        while let Some(folder) = folders.pop() {
            for (path, mut metadata) in files::list(&folder)? {
                let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
                if metadata.mode() & needed != needed {
                    files::unlock(&path, &metadata)?;
                    metadata = fs::symlink_metadata(&path)?;
                }
                let length = if metadata.is_file() { metadata.len() } else { 0 };
                inventory.files += u64::from(metadata.is_file() || metadata.is_symlink());
                inventory.length = inventory.length.saturating_add(length);
                inventory.bytes =
                    inventory.bytes.saturating_add(metadata.len().max(MIN_FILE_BYTES));
                inventory.last_change = inventory.last_change.max(changed(&metadata));
                folders.extend(metadata.is_dir().then_some(path));
            }
        }
        Ok(inventory)
    }
}
