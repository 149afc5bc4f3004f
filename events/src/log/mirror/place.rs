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
const NOTE: &str = "mirror.json";
const OWNER: &str = "owner";

#[derive(Clone, Copy, Debug)]
pub enum MirrorDir<'a> {
    InDataFolder,
    At(&'a Path),
    /// For a command that has no config, and so must not move the mirror.
    WhereItWas,
}

pub(in crate::log) struct Place {
    data: PathBuf,
    folder: PathBuf,
}

/// The right to use a mirror's folder.
pub(in crate::log) struct Claim {
    pub(in crate::log) mirror: Mirror,
    /// No other data folder has used it. One that has may only be gone for now.
    pub(in crate::log) is_ours: bool,
    _lock: Option<File>,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Note {
    InDataFolder,
    Outside { folder: PathBuf, mount: PathBuf },
}

impl Place {
    pub(in crate::log) fn new(data: &Path, mirror_dir: MirrorDir) -> Self {
        let mut place = Self { data: data.into(), folder: Self::inside(data) };
        match mirror_dir {
            MirrorDir::InDataFolder => {}
            MirrorDir::At(folder) => place.folder = folder.into(),
            MirrorDir::WhereItWas => place.folder = place.last().unwrap_or(Self::inside(data)),
        }
        place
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

    /// Where the mirror was last whole, if the data folder has had one.
    pub(in crate::log) fn last(&self) -> Option<PathBuf> {
        Some(match self.note()? {
            Note::InDataFolder => Self::inside(&self.data),
            Note::Outside { folder, .. } => folder,
        })
    }

    /// The error is a sentence that says what to do.
    pub(in crate::log) fn claim(&self) -> Result<Claim, String> {
        let name = self.folder.display();
        if let Some(Note::Outside { folder, mount }) = self.note()
            && folder == self.folder
            && !Mirror::at(&folder).has_base()
            && mount_of(&folder) != mount
        {
            return Err(format!(
                "{name} was on a disk at {}, which is not mounted. Mount it. If the disks have \
                 changed for good, delete {}.",
                mount.display(),
                self.data.join(NOTE).display()
            ));
        }
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        made.map_err(|error| self.unwritable(&error))?;
        self.claim_at(&self.folder)
    }

    /// The folder that the mirror is moving away from, if it is still there.
    pub(in crate::log) fn claim_earlier(&self) -> Option<Claim> {
        let is_same = |last: &PathBuf| real(last) == real(&self.folder);
        let earlier = self.last().filter(|last| !is_same(last) && Mirror::at(last).bytes() > 0)?;
        self.claim_at(&earlier).ok()
    }

    /// Says in the mirror's folder that it belongs to this data folder.
    pub(in crate::log) fn own(&self) -> io::Result<()> {
        let (owner, data) = (self.folder.join(OWNER), real(&self.data));
        if self.is_inside() || read_owner(&owner).is_some_and(|it| it == data) {
            return Ok(());
        }
        fs::write(&owner, data.as_os_str().as_encoded_bytes())?;
        files::sync(&owner)
    }

    /// Notes that the mirror is whole here, and removes it from where it was before.
    pub(in crate::log) fn settle(&self) -> io::Result<()> {
        let note = match self.is_inside() {
            true => Note::InDataFolder,
            false => Note::Outside { folder: self.folder.clone(), mount: mount_of(&self.folder) },
        };
        if self.note().as_ref() == Some(&note) {
            return Ok(());
        }
        if let Some(earlier) = self.claim_earlier().filter(|earlier| earlier.is_ours) {
            earlier.mirror.remove_all()?;
            set_aside::remove_all(earlier.mirror.folder())?;
        }
        let checksum = crc32fast::hash(&serde_json::to_vec(&note)?);
        disk::write(&self.data, NOTE, &serde_json::to_vec(&(note, checksum))?)
    }

    pub(in crate::log) fn unwritable(&self, error: &io::Error) -> String {
        format!(
            "{} cannot be written: {error}. Make room there or mend the disk, or change \
             `mirror_dir` under [storage].",
            self.folder.display()
        )
    }

    pub(in crate::log) fn taken(&self, by: &str) -> String {
        format!(
            "{} holds the mirror of {by}. Give each data folder a `mirror_dir` of its own, or \
             empty that folder if it is no longer needed.",
            self.folder.display()
        )
    }

    fn claim_at(&self, folder: &Path) -> Result<Claim, String> {
        let (mirror, path) = (Mirror::at(folder), folder.join(OWNER));
        if folder == Self::inside(&self.data) {
            return Ok(Claim { mirror, is_ours: true, _lock: None });
        }
        let other = read_owner(&path).filter(|owner| real(owner) != real(&self.data));
        // The other data folder may be the original of which this one is a copy.
        if let Some(other) = &other
            && mirror.bytes() > 0
            && Self::new(other, MirrorDir::WhereItWas)
                .last()
                .is_some_and(|it| real(&it) == real(folder))
        {
            return Err(self.taken(&format!("the data folder {}", other.display())));
        }
        match files::try_lock(&path) {
            Ok(lock) => Ok(Claim { mirror, is_ours: other.is_none(), _lock: Some(lock) }),
            Err(LogError::Locked) => Err(self.taken("another Tollgate that is running")),
            Err(LogError::Store(cause)) => Err(self.unwritable(&io::Error::other(cause))),
            Err(error) => Err(error.to_string()),
        }
    }

    fn note(&self) -> Option<Note> {
        let (note, checksum): (Note, u32) =
            serde_json::from_slice(&fs::read(self.data.join(NOTE)).ok()?).ok()?;
        (crc32fast::hash(&serde_json::to_vec(&note).ok()?) == checksum).then_some(note)
    }
}

fn read_owner(path: &Path) -> Option<PathBuf> {
    let bytes = fs::read(path).ok().filter(|bytes| !bytes.is_empty())?;
    Some(OsString::from_vec(bytes).into())
}

/// The same for every way of naming a folder, as far as the folder exists.
fn real(folder: &Path) -> PathBuf {
    fs::canonicalize(folder).or_else(|_| path::absolute(folder)).unwrap_or(folder.into())
}

/// Where the file system is mounted that holds the folder, or that would hold it if it were made.
fn mount_of(folder: &Path) -> PathBuf {
    let nearest = folder.ancestors().find_map(|it| fs::canonicalize(it).ok()).unwrap_or_default();
    let device = |path: &Path| fs::metadata(path).ok().map(|about| about.dev());
    let same = nearest.ancestors().take_while(|path| device(path) == device(&nearest));
    same.last().unwrap_or(&nearest).into()
}
