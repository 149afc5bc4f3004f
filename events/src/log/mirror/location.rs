//! Which folder holds the mirror, and whether this data folder may use it.
//!
//! The data folder remembers where its mirror was last whole, and on which mount. A mirror outside
//! the data folder has a file `owner`, which names the data folder and is locked while that is open.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{io, path};

use serde::{Deserialize, Serialize};

use super::Mirror;
use crate::disk;
use crate::log::{LogError, files, set_aside};

const INSIDE: &str = "mirror";
const SAVED_LOCATION: &str = "mirror.json";
const OWNER: &str = "owner";

#[derive(Clone, Copy, Debug)]
pub enum MirrorDir<'a> {
    InDataFolder,
    At(&'a Path),
    /// A command that has no config uses this, since it must not move the mirror.
    WhereItWas,
}

pub(in crate::log) struct Location {
    data: PathBuf,
    folder: PathBuf,
}

/// The right to use a mirror's folder.
pub(in crate::log) struct MirrorLock {
    pub(in crate::log) mirror: Mirror,
    /// No other data folder has used it. One that has may only be gone for now.
    pub(in crate::log) is_ours: bool,
    _lock: Option<File>,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum SavedLocation {
    InDataFolder,
    Outside { folder: PathBuf, mount: PathBuf },
}

impl Location {
    pub(in crate::log) fn new(data: &Path, mirror_dir: MirrorDir) -> Self {
        let mut location = Self { data: data.into(), folder: Self::inside(data) };
        match mirror_dir {
            MirrorDir::InDataFolder => {}
            MirrorDir::At(folder) => location.folder = folder.into(),
            MirrorDir::WhereItWas => {
                location.folder = location.last().unwrap_or(Self::inside(data))
            }
        }
        location
    }

    pub(in crate::log) fn inside(data: &Path) -> PathBuf {
        data.join(INSIDE)
    }

    pub(in crate::log) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(in crate::log) fn is_inside(&self) -> bool {
        self.folder == Self::inside(&self.data)
    }

    /// Returns where the mirror was last whole, if the data folder has had one.
    pub(in crate::log) fn last(&self) -> Option<PathBuf> {
        Some(match self.saved()? {
            SavedLocation::InDataFolder => Self::inside(&self.data),
            SavedLocation::Outside { folder, .. } => folder,
        })
    }

    /// Locks the mirror's folder. The error is a sentence that says what to do.
    pub(in crate::log) fn lock(&self) -> Result<MirrorLock, String> {
        let name = self.folder.display();
        if let Some(SavedLocation::Outside { folder, mount }) = self.saved()
            && folder == self.folder
            && !Mirror::at(&folder).has_base()
            && mount_of(&folder) != mount
        {
            return Err(format!(
                "{name} was on a disk at {}, which is not mounted. Mount it. If the disks have \
                 changed for good, delete {}.",
                mount.display(),
                self.data.join(SAVED_LOCATION).display()
            ));
        }
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        made.map_err(|error| self.unwritable(&error))?;
        self.lock_at(&self.folder)
    }

    /// Locks the folder that the mirror is moving away from, if it is still there.
    pub(in crate::log) fn lock_previous(&self) -> Option<MirrorLock> {
        let is_same = |last: &PathBuf| real(last) == real(&self.folder);
        let earlier = self.last().filter(|last| !is_same(last) && Mirror::at(last).bytes() > 0)?;
        self.lock_at(&earlier).ok()
    }

    /// Says in the mirror's folder that it belongs to this data folder.
    pub(in crate::log) fn write_owner(&self) -> io::Result<()> {
        let (owner, data) = (self.folder.join(OWNER), real(&self.data));
        if self.is_inside() || read_owner(&owner).is_some_and(|it| it == data) {
            return Ok(());
        }
        fs::write(&owner, data.as_os_str().as_encoded_bytes())?;
        files::sync(&owner)
    }

    /// Records that the mirror is whole here, and removes it from where it was before.
    pub(in crate::log) fn save(&self) -> io::Result<()> {
        let saved = match self.is_inside() {
            true => SavedLocation::InDataFolder,
            false => SavedLocation::Outside {
                folder: self.folder.clone(),
                mount: mount_of(&self.folder),
            },
        };
        if self.saved().as_ref() == Some(&saved) {
            return Ok(());
        }
        if let Some(earlier) = self.lock_previous().filter(|earlier| earlier.is_ours) {
            earlier.mirror.remove_all()?;
            set_aside::remove_all(earlier.mirror.folder())?;
        }
        let checksum = crc32fast::hash(&serde_json::to_vec(&saved)?);
        disk::write(&self.data, SAVED_LOCATION, &serde_json::to_vec(&(saved, checksum))?)
    }

    pub(in crate::log) fn unwritable(&self, error: &io::Error) -> String {
        format!(
            "{} cannot be written: {error}. Make room there or repair the disk, or change \
             `mirror_dir` under [storage].",
            self.folder.display()
        )
    }

    pub(in crate::log) fn in_use_by(&self, by: &str) -> String {
        format!(
            "{} holds the mirror of {by}. Give each data folder a `mirror_dir` of its own, or \
             empty that folder if it is no longer needed.",
            self.folder.display()
        )
    }

    fn lock_at(&self, folder: &Path) -> Result<MirrorLock, String> {
        let (mirror, path) = (Mirror::at(folder), folder.join(OWNER));
        if folder == Self::inside(&self.data) {
            return Ok(MirrorLock { mirror, is_ours: true, _lock: None });
        }
        let other = read_owner(&path).filter(|owner| real(owner) != real(&self.data));
        // The other data folder may be the original of which this one is a copy.
        if let Some(other) = &other
            && mirror.bytes() > 0
            && Self::new(other, MirrorDir::WhereItWas)
                .last()
                .is_some_and(|it| real(&it) == real(folder))
        {
            return Err(self.in_use_by(&format!("the data folder {}", other.display())));
        }
        match files::try_lock(&path) {
            Ok(lock) => Ok(MirrorLock { mirror, is_ours: other.is_none(), _lock: Some(lock) }),
            Err(LogError::Locked) => Err(self.in_use_by("another Tollgate that is running")),
            Err(LogError::Store(cause)) => Err(self.unwritable(&io::Error::other(cause))),
            Err(error) => Err(error.to_string()),
        }
    }

    fn saved(&self) -> Option<SavedLocation> {
        let (saved, checksum): (SavedLocation, u32) =
            serde_json::from_slice(&fs::read(self.data.join(SAVED_LOCATION)).ok()?).ok()?;
        (crc32fast::hash(&serde_json::to_vec(&saved).ok()?) == checksum).then_some(saved)
    }
}

fn read_owner(path: &Path) -> Option<PathBuf> {
    let bytes = fs::read(path).ok().filter(|bytes| !bytes.is_empty())?;
    Some(OsString::from_vec(bytes).into())
}

/// Returns the same path for every way of naming a folder, as far as the folder exists.
fn real(folder: &Path) -> PathBuf {
    fs::canonicalize(folder).or_else(|_| path::absolute(folder)).unwrap_or(folder.into())
}

/// Returns the mount point of the file system that holds the folder, or that would hold it.
fn mount_of(folder: &Path) -> PathBuf {
    let nearest = folder.ancestors().find_map(|it| fs::canonicalize(it).ok()).unwrap_or_default();
    let device = |path: &Path| fs::metadata(path).ok().map(|about| about.dev());
    let same = nearest.ancestors().take_while(|path| device(path) == device(&nearest));
    same.last().unwrap_or(&nearest).into()
}
