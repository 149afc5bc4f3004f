//! What a set-up has read and written in a checkout, as the files' own times show it.
//!
//! A set-up often does more than install a lock file: it may generate code, or install the project
//! itself. Its result holds for another commit only if that has the same files wherever it looked.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
use serde::{Deserialize, Serialize};
use tollgate_workflows::delivery::Paths;

use crate::workspace::{FileIds, NOTES, files};

/// Programs often only test whether these exist, which leaves no trace. So they always count.
static MANIFESTS: LazyLock<Paths> = LazyLock::new(|| {
    Paths::new(include_str!("manifests.txt").split_whitespace()).expect("the patterns are valid")
});

/// Longer than a tick of the clock that stamps files.
pub(super) const TICK: Duration = Duration::from_millis(25);

/// Paths are relative to the checkout, whose own is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Footprint {
    pub(super) read: BTreeSet<String>,
    /// The folders whose entries it has listed.
    pub(super) listed: BTreeSet<String>,
    /// The outermost new files and folders.
    pub(super) created: BTreeSet<String>,
    /// What was there, and has been changed or removed.
    pub(super) changed: BTreeSet<String>,
}

/// A checkout just before its set-up.
pub(super) struct Snapshot {
    tree: PathBuf,
    entries: BTreeMap<PathBuf, Metadata>,
    /// On a disk that is mounted with `noatime`, every file counts as read.
    has_access_times: bool,
}

impl Snapshot {
    /// `own` is a folder on the same disk.
    pub(super) fn take(tree: &Path, own: &Path) -> io::Result<Self> {
        let mut entries = BTreeMap::from([(tree.to_owned(), ready_for_reads(tree)?)]);
        let mut folders = vec![tree.to_owned()];
        while let Some(folder) = folders.pop() {
            for (path, metadata) in entries_of(&folder, tree)? {
                folders.extend(metadata.is_dir().then(|| path.clone()));
                entries.insert(path.clone(), ready_for_reads(&path)?);
            }
        }
        // Git reads every file that is as new as its index, and builds often ask git for a version.
        if let Ok(index) = File::open(tree.join(".git/index")) {
            index.set_modified(SystemTime::now() + Duration::from_secs(1))?;
        }
        Ok(Self { tree: tree.into(), entries, has_access_times: has_access_times(own)? })
    }

    pub(super) fn footprint(&self) -> io::Result<Footprint> {
        let mut footprint = Footprint::default();
        let name = |path: &Path| {
            path.strip_prefix(&self.tree).unwrap_or(path).to_string_lossy().into_owned()
        };
        let mut gone: Option<&Path> = None;
        // In this order a folder comes before what it holds, so no link is followed.
        for (path, before) in &self.entries {
            if gone.is_some_and(|folder| path.starts_with(folder)) {
                footprint.read.insert(name(path));
                continue;
            }
            let now = files::metadata(path)?.filter(|now| now.file_type() == before.file_type());
            let was_read =
                |now: &Metadata| !self.has_access_times || accessed(now) != accessed(before);
            match now {
                Some(now) if now.is_dir() => {
                    footprint.listed.extend(was_read(&now).then(|| name(path)));
                    files::unlock(path, &now)?;
                    let inside = entries_of(path, &self.tree)?.map(|(path, _)| path);
                    let new = inside.filter(|path| !self.entries.contains_key(path));
                    footprint.created.extend(new.map(|path| name(&path)));
                }
                Some(now) if changed(&now) == changed(before) => {
                    // Reading nothing need not leave a trace.
                    footprint.read.extend((was_read(&now) || now.len() == 0).then(|| name(path)));
                }
                _ => {
                    gone = Some(path);
                    footprint.changed.insert(name(path));
                }
            }
        }
        Ok(footprint)
    }
}

impl Footprint {
    /// A command can depend on a file that it names without reading it, as `test -f` does.
    pub(super) fn with_named(mut self, commands: &[String], ids: &FileIds) -> Self {
        let is_separator = |c: char| c.is_whitespace() || "\"';&|<>()=`".contains(c);
        let words = commands.iter().flat_map(|command| command.split(is_separator));
        let paths = words.map(|word| word.trim_start_matches("./")).filter(|word| !word.is_empty());
        // A file that does not exist yet counts too, but a folder with all that it holds does not.
        let is_folder = |path: &&str| {
            let start = format!("{}/", path.trim_end_matches('/'));
            ids.range(start.clone()..).next().is_some_and(|(next, _)| next.starts_with(&start))
        };
        self.read.extend(paths.filter(|path| !is_folder(path)).map(String::from));
        self
    }

    /// The part of a commit's files that the set-up's result depends on. A name alone has no id.
    pub(super) fn inputs(&self, ids: &FileIds) -> FileIds {
        // A submodule counts as a whole, if anything in it does.
        let touched =
            self.read.iter().chain(&self.listed).chain(&self.changed).chain(&self.created);
        let touched: BTreeSet<_> = touched.flat_map(|path| outwards(path)).collect();
        let mut inputs = FileIds::new();
        for (path, id) in ids {
            let is_replaced = |path| self.created.contains(path) || self.changed.contains(path);
            if touched.contains(&**path) || outwards(path).any(is_replaced) || MANIFESTS.has(path) {
                inputs.insert(path.clone(), id.clone());
            }
            for entry in outwards(path) {
                let folder = entry.rsplit_once('/').map_or("", |(folder, _)| folder);
                // A copy would bring back a removed folder that holds one of the outputs.
                if self.listed.contains(folder) || touched.contains(entry) {
                    inputs.entry(entry.into()).or_default();
                }
            }
        }
        inputs
    }
}

/// The path, and then each folder that holds it.
fn outwards(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
}

/// All but `.git` and the notes, which are no part of an environment.
fn entries_of(folder: &Path, tree: &Path) -> io::Result<impl Iterator<Item = (PathBuf, Metadata)>> {
    let notes = tree.join(NOTES);
    let all = files::list(folder)?.into_iter();
    Ok(all.filter(move |(path, _)| !path.ends_with(".git") && *path != notes))
}

/// With `relatime`, a read is noted only if the last one is not newer than the last change.
fn ready_for_reads(path: &Path) -> io::Result<Metadata> {
    let metadata = fs::symlink_metadata(path)?;
    if accessed(&metadata) <= changed(&metadata) {
        return Ok(metadata);
    }
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: 0 },
        last_modification: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?;
    fs::symlink_metadata(path)
}

/// It also lets the clock move on, so that any later read or change has a new time.
fn has_access_times(folder: &Path) -> io::Result<bool> {
    let probe = tempfile::tempdir_in(folder)?;
    let file = probe.path().join("probe");
    fs::write(&file, "probe")?;
    let times =
        || io::Result::Ok([accessed(&file.metadata()?), accessed(&probe.path().metadata()?)]);
    let before = times()?;
    std::thread::sleep(TICK);
    fs::read(&file)?;
    fs::read_dir(probe.path())?.for_each(drop);
    Ok(times()?.iter().zip(before).all(|(now, before)| *now != before))
}

fn accessed(metadata: &Metadata) -> (i64, i64) {
    (metadata.atime(), metadata.atime_nsec())
}

pub(super) fn changed(metadata: &Metadata) -> (i64, i64) {
    (metadata.ctime(), metadata.ctime_nsec())
}
