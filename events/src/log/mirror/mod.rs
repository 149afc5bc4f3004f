//! The mirror: a second copy of all that the store holds, in append-only files that owe nothing to
//! sled. Nothing here decides which copy is right.
//!
//! | File | Holds |
//! |---|---|
//! | `N.base` | Every pair that the store held at one commit |
//! | `N.tail` | The commits that followed. The first has its base's number, and the others count on |
//! | `N.partial` | A base that is being written, or whose writing was cut off |
//!
//! A base takes the place of all files with a lower number.

pub(crate) mod frame;
mod location;
mod reading;
mod writing;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use strum::{Display, EnumIter, IntoEnumIterator};

pub use location::MirrorDir;
pub(super) use location::{Location, MirrorLock};
pub(super) use reading::{End, ReplaySummary, Step};
pub(super) use writing::{NewBase, Tail};

use super::{files, set_aside};

#[derive(Clone)]
pub(super) struct Mirror {
    folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
enum Kind {
    Partial,
    Base,
    Tail,
}

impl Mirror {
    pub(super) fn at(folder: &Path) -> Self {
        Self { folder: folder.into() }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn has_base(&self) -> bool {
        self.base().is_some()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.base_bytes() + self.tail_bytes()
    }

    pub(super) fn base_bytes(&self) -> u64 {
        self.base().map_or(0, |number| files::size(&self.path(number, Kind::Base)))
    }

    pub(super) fn tail_bytes(&self) -> u64 {
        self.tails().into_iter().map(|number| files::size(&self.path(number, Kind::Tail))).sum()
    }

    pub(super) fn remove_all(&self) -> io::Result<()> {
        self.discard_before(u64::MAX, false)
    }

    pub(super) fn set_all_aside(&self) -> io::Result<()> {
        self.discard_before(u64::MAX, true)
    }

    /// Removes the files with a lower number, or sets them aside.
    fn discard_before(&self, number: u64, sets_aside: bool) -> io::Result<()> {
        let old = Vec::from_iter(self.files().into_iter().filter(|file| file.0 < number));
        if old.is_empty() {
            return Ok(());
        }
        let aside = sets_aside.then(|| set_aside::new_place(&self.folder, "mirror")).transpose()?;
        aside.iter().try_for_each(fs::create_dir)?;
        for (number, kind) in old {
            match aside.as_deref().filter(|_| kind != Kind::Partial) {
                Some(aside) => {
                    fs::rename(self.path(number, kind), Self::at(aside).path(number, kind))?
                }
                None => fs::remove_file(self.path(number, kind))?,
            }
        }
        files::sync(&self.folder)
    }

    fn base(&self) -> Option<u64> {
        self.files().into_iter().rfind(|(_, kind)| *kind == Kind::Base).map(|(number, _)| number)
    }

    /// Lists the tails that follow the base, in order.
    fn tails(&self) -> Vec<u64> {
        let base = self.base().unwrap_or(0);
        let tails = self.files().into_iter().filter(|it| it.1 == Kind::Tail && it.0 >= base);
        tails.map(|(number, _)| number).collect()
    }

    /// Lists the mirror's files in order. A file with another name belongs to somebody else.
    fn files(&self) -> Vec<(u64, Kind)> {
        let file = |entry: fs::DirEntry| {
            let number = entry.path().file_stem()?.to_str()?.parse().ok()?;
            let kind = Kind::iter().find(|kind| self.path(number, *kind) == entry.path());
            Some((number, kind?))
        };
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(entries.filter_map(file));
        files.sort();
        files
    }

    fn path(&self, number: u64, kind: Kind) -> PathBuf {
        self.folder.join(format!("{number:08}.{kind}"))
    }
}
