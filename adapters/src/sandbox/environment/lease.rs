//! Handing out copies of an environment without copying it each time.
//!
//! Copying or deleting tens of thousands of files takes seconds, and moving them takes no time. So an
//! environment keeps one spare copy, which the next run takes. When that run is done with it, each
//! file and folder that it has not touched goes back into a new spare, and the rest is copied again.
//!
//! The inode's change time tells what was touched. The kernel sets it at every write, rename, link and
//! change of permissions or attributes, and no process can set it back.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::copy::{Copier, make_way};
use super::footprint::{TICK, changed};
use super::store::{Environment, Inventory, OWN, TREE};
use crate::workspace::files::is_reached_by_folders;
use crate::workspace::{FileIds, files};

const SPARE: &str = "spare";
/// ext4, XFS and Btrfs. Others, such as tmpfs, do not note every write to a mapped file.
const NOTES_ALL_WRITES: [u32; 3] = [0xef53, 0x5846_5342, 0x9123_683e];

type Stamp = (u64, u64, (i64, i64));

/// A copy of an environment in a run's tree and home.
pub(in crate::sandbox) struct Lease {
    environment: Environment,
    tree: PathBuf,
    own: PathBuf,
    /// What it has added to the tree.
    pub(super) added: BTreeSet<String>,
    /// Every copied file and folder before the run has had it. A folder comes before what it holds.
    ledger: Vec<(PathBuf, Stamp)>,
}

impl Environment {
    /// What the tree has already stays, unless it is one of the set-up's changes to the repository's
    /// own files, and those are asked for.
    pub(super) fn lease(self, tree: &Path, own: &Path, with_changes: bool) -> io::Result<Lease> {
        let _lock = self.lock_spare()?;
        let (footprint, kept) = (&self.manifest.footprint, self.folder.join(TREE));
        let (spare, has_spare) = (self.folder.join(SPARE), self.has_spare());
        let ready = |path: &Path| {
            Some(spare.join(path.strip_prefix(&self.folder).ok().filter(|_| has_spare)?))
        };
        let (mut copier, mut added) = (Copier::new(&ready), BTreeSet::new());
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
        let ledger = ledger(copier.finish()?, own)?;
        files::remove(&spare)?;
        Ok(Lease { tree: tree.into(), own: own.into(), added, ledger, environment: self })
    }

    /// In a cold checkout, the set-up's inputs are older than what it makes of them. Make would
    /// otherwise install everything again.
    pub(super) fn backdate_inputs(&self, tree: &Path, ids: &FileIds) -> io::Result<()> {
        let Some(time) = self.manifest.footprint.started_at.filter(|_| self.fits(ids)) else {
            return Ok(());
        };
        for path in self.manifest.inputs.iter().filter(|(_, id)| !id.is_empty()).map(|it| it.0) {
            let is_file = files::metadata(&tree.join(path))?.is_some_and(|it| it.is_file());
            if is_file && is_reached_by_folders(tree, path)? {
                File::open(tree.join(path))?.set_modified(time - TICK)?;
            }
        }
        Ok(())
    }

    fn lock_spare(&self) -> io::Result<File> {
        let lock = File::create(self.folder.join("spare.lock"))?;
        lock.lock().map(|()| lock)
    }

    /// One that a crash has cut off lacks some files, or a part of one.
    fn has_spare(&self) -> bool {
        let found = Inventory::of(&self.folder.join(SPARE));
        found.is_ok_and(|found| found.is_copy_of(&self.manifest.inventory))
    }

    fn make_spare(&self, ready: &dyn Fn(&Path) -> Option<PathBuf>) -> io::Result<()> {
        let (_lock, spare) = (self.lock_spare()?, self.folder.join(SPARE));
        if self.has_spare() {
            return Ok(());
        }
        files::empty(&spare, &[])?;
        let mut copier = Copier::new(ready);
        [TREE, OWN].iter().try_for_each(|part| copier.add(&self.folder, &spare, part))?;
        copier.finish().map(drop)
    }
}

impl Lease {
    pub(super) fn environment(&self) -> &Environment {
        &self.environment
    }

    /// For a run that keeps its copy.
    pub(super) fn replace(self) -> io::Result<()> {
        self.environment.make_spare(&|_| None)
    }

    /// To call once the run's processes are gone. The tree and the home are of no use afterwards.
    pub(super) fn give_back(self) -> io::Result<()> {
        let (mut touched, mut intact) = (HashSet::new(), HashSet::new());
        // In this order, a folder comes after all that it holds.
        for (path, before) in self.ledger.iter().rev() {
            let now = fs::symlink_metadata(path).ok();
            if touched.contains(&**path) || now.is_none_or(|now| stamp(&now) != *before) {
                touched.extend(path.parent());
            } else {
                intact.insert(&**path);
            }
        }
        let folder = &self.environment.folder;
        let places = [(folder.join(TREE), &self.tree), (folder.join(OWN), &self.own)];
        self.environment.make_spare(&|path| {
            let mut leased =
                places.iter().filter_map(|(kept, at)| Some(at.join(path.strip_prefix(kept).ok()?)));
            leased.find(|path| intact.contains(&**path))
        })
    }
}

/// It is empty where change times cannot be relied on, so that nothing goes back there.
fn ledger(mut waiting: Vec<PathBuf>, on_the_disk: &Path) -> io::Result<Vec<(PathBuf, Stamp)>> {
    let kind = rustix::fs::statfs(on_the_disk)?.f_type;
    let is_precise = fs::metadata(on_the_disk)?.ctime_nsec() != 0;
    if !is_precise || !NOTES_ALL_WRITES.contains(&(kind as u32)) {
        return Ok(Vec::new());
    }
    let mut ledger = Vec::new();
    while let Some(path) = waiting.pop() {
        let Some(metadata) = files::metadata(&path)? else { continue };
        if metadata.is_dir() {
            for entry in fs::read_dir(&path)? {
                waiting.push(entry?.path());
            }
        }
        ledger.push((path, stamp(&metadata)));
    }
    std::thread::sleep(TICK);
    Ok(ledger)
}

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.dev(), metadata.ino(), changed(metadata))
}
