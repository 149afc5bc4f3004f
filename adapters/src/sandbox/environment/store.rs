//! The stored environments. Each is a folder `KEY-ID` with `tree/`, `own/` and a manifest.
//!
//! The manifest is written last and removed first, so a folder without one is waste. Whoever uses
//! an environment has a shared lock on the manifest, and whoever builds one has the lock `KEY.lock`.
//! The locks are the kernel's, so they also hold between `serve` and `doctor`.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tollgate_events::disk;

use super::copy::{Copier, is_reached_by_folders, make_way};
use super::footprint::{Footprint, changed};
use crate::workspace::{FileIds, files};

const MANIFEST: &str = "manifest.json";
const TREE: &str = "tree";
const OWN: &str = "own";
/// Without a lock file, a cold set-up gets newer packages as time goes by.
const MAX_AGE: Duration = Duration::from_hours(7 * 24);
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(super) struct Store(PathBuf);

/// It is not evicted while this exists.
pub(super) struct Environment {
    folder: PathBuf,
    manifest: Manifest,
    lock: File,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    footprint: Footprint,
    inputs: FileIds,
    inventory: Inventory,
    /// When the oldest of its download caches was started.
    since: SystemTime,
}

/// It differs after any change to the files, such as the losses of a power cut.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Inventory {
    files: u64,
    length: u64,
    bytes: u64,
    last_change: (i64, i64),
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
            if let Some(rest) = usable.and_then(|it| left.checked_sub(it.bytes())) {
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

    pub(super) fn since(&self) -> SystemTime {
        self.manifest.since
    }

    fn is_too_old(&self) -> bool {
        self.since().elapsed().is_ok_and(|age| age > MAX_AGE)
    }

    /// Gives the paths that it has added to the tree. What is there already stays, unless it is one
    /// of the set-up's changes to the repository's own files, and those are asked for.
    pub(super) fn copy_to(
        &self,
        tree: &Path,
        own: &Path,
        with_changes: bool,
    ) -> io::Result<BTreeSet<String>> {
        let (footprint, kept) = (&self.manifest.footprint, self.folder.join(TREE));
        let (mut copier, mut added) = (Copier::default(), BTreeSet::new());
        for path in footprint.changed.iter().filter(|_| with_changes) {
            if is_reached_by_folders(tree, path)? {
                files::remove(&tree.join(path))?;
                copier.add(&kept, tree, path)?;
            }
        }
        for path in &footprint.created {
            if make_way(tree, path)? && files::metadata(&tree.join(path))?.is_none() {
                copier.add(&kept, tree, path)?;
                added.insert(path.clone());
            }
        }
        for part in ["home", "caches"] {
            copier.add(&self.folder.join(OWN), own, part)?;
        }
        copier.finish().map(|()| added)
    }

    /// Copies only what makes another set-up faster without changing its result: the package
    /// managers' downloads, and the compiled crates, which Cargo checks before it uses them.
    pub(super) fn copy_caches_to(&self, tree: &Path, own: &Path) -> io::Result<()> {
        let (mut copier, kept) = (Copier::default(), self.folder.join(TREE));
        for cache in include_str!("caches.txt").split_whitespace() {
            copier.add(&self.folder.join(OWN), own, &format!("home/{cache}"))?;
        }
        for target in &self.manifest.footprint.created {
            if files::metadata(&kept.join(target).join(".rustc_info.json"))?.is_none() {
                continue;
            }
            copier.add(&kept, tree, &format!("{target}/CACHEDIR.TAG"))?;
            for profile in ["debug", "release"] {
                for part in ["deps", "build", ".fingerprint"] {
                    copier.add(&kept, tree, &format!("{target}/{profile}/{part}"))?;
                }
            }
        }
        copier.finish()
    }

    /// Cargo takes a source file for unchanged if it is older than what was compiled from it.
    pub(super) fn mark_changes(&self, tree: &Path, ids: &FileIds) -> io::Result<()> {
        let differs = |(path, id): &(&String, &String)| {
            self.manifest.inputs.get(*path).is_some_and(|was| !was.is_empty() && was != *id)
        };
        for (path, _) in ids.iter().filter(differs) {
            let found = files::metadata(&tree.join(path))?;
            let is_older = |it: fs::Metadata| {
                it.is_file() && (it.mtime(), it.mtime_nsec()) <= self.manifest.inventory.last_change
            };
            if is_reached_by_folders(tree, path)? && found.is_some_and(is_older) {
                File::open(tree.join(path))?.set_modified(SystemTime::now())?;
            }
        }
        Ok(())
    }
}

impl Inventory {
    /// It also makes every file readable, so that it can be copied.
    fn of(environment: &Path) -> io::Result<Self> {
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
                inventory.files += 1;
                inventory.length = inventory.length.saturating_add(metadata.len());
                inventory.bytes =
                    inventory.bytes.saturating_add(metadata.len().max(MIN_FILE_BYTES));
                inventory.last_change = inventory.last_change.max(changed(&metadata));
                folders.extend(metadata.is_dir().then_some(path));
            }
        }
        Ok(inventory)
    }
}
