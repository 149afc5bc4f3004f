//! Where a damaged copy goes, as it was found: `damaged/TIME-NAME`, beside its place.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::Timestamp;

const FOLDER: &str = "damaged";
const MAX_COPIES: usize = 3;
const MAX_AGE: Duration = Duration::from_hours(30 * 24);

pub(super) fn folder(parent: &Path) -> PathBuf {
    parent.join(FOLDER)
}

/// Returns a path that does not exist yet, and removes the oldest copy to make room.
pub(super) fn new_place(parent: &Path, name: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(folder(parent))?;
    let newest = copies(parent).last().map_or(0, |(time, _)| time.0 + 1);
    keep(parent, MAX_COPIES - 1)?;
    let time = Timestamp::from(SystemTime::now()).0.max(newest);
    Ok(folder(parent).join(format!("{time}-{name}")))
}

pub(super) fn remove_old(parent: &Path) -> io::Result<()> {
    keep(parent, MAX_COPIES)
}

pub(super) fn remove_all(parent: &Path) -> io::Result<()> {
    keep(parent, 0)
}

fn keep(parent: &Path, count: usize) -> io::Result<()> {
    let now = Timestamp::from(SystemTime::now());
    for (newer, (time, path)) in copies(parent).into_iter().rev().enumerate() {
        if newer >= count || now.since(time) > MAX_AGE {
            fs::remove_dir_all(path)?;
        }
    }
    Ok(())
}

/// Lists the copies, oldest first. A folder with another name belongs to somebody else.
fn copies(parent: &Path) -> Vec<(Timestamp, PathBuf)> {
    let copy = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let time = name.split_once('-').filter(|(time, _)| time.len() == 13)?.0.parse().ok()?;
        entry.file_type().ok()?.is_dir().then(|| (Timestamp(time), entry.path()))
    };
    let entries = fs::read_dir(folder(parent)).into_iter().flatten().flatten();
    let mut copies = Vec::from_iter(entries.filter_map(copy));
    copies.sort();
    copies
}
