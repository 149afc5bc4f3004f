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

/// Git reads these to find the commit, and its files.
const GIT_READS: [&str; 2] = ["packed-refs", "index"];
const MAX_SCRIPT_BYTES: u64 = 64 << 10;
/// Files with these endings decide nothing, and are full of words.
const NO_SCRIPTS: [&str; 5] = ["md", "rst", "txt", "lock", "sum"];

/// A path with the times of its last change and of its last read.
type Stamp = (PathBuf, (i64, i64), Option<(i64, i64)>);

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
    /// The words of its commands and of the small files that it has read. It may have tested whether
    /// something with one of these names exists.
    pub(super) named: BTreeSet<String>,
    /// It has asked git about the commit, or has changed `.git`. No copy can stand in for that.
    pub(super) uses_git: bool,
    pub(super) started_at: Option<SystemTime>,
}

/// A checkout just before its set-up.
pub(super) struct Snapshot {
    tree: PathBuf,
    entries: BTreeMap<PathBuf, Metadata>,
    git: Vec<Stamp>,
    taken_at: SystemTime,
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
        for name in GIT_READS {
            files::if_there(ready_for_reads(&tree.join(".git").join(name)))?;
        }
        let (git, taken_at) = (git_stamps(tree)?, SystemTime::now());
        let has_access_times = has_access_times(own)?;
        Ok(Self { tree: tree.into(), entries, git, taken_at, has_access_times })
    }

    pub(super) fn footprint(&self) -> io::Result<Footprint> {
        let mut footprint = Footprint {
            uses_git: !self.has_access_times
                || git_stamps(&self.tree).ok().as_ref() != Some(&self.git),
            started_at: Some(self.taken_at),
            ..Footprint::default()
        };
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
                    let is_small = now.is_file() && now.len() <= MAX_SCRIPT_BYTES;
                    if is_small && self.has_access_times && was_read(&now) && may_be_script(path) {
                        let text = fs::read_to_string(path).unwrap_or_default();
                        footprint.named.extend(names_in(&text));
                    }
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
        self.named.extend(commands.iter().flat_map(|command| names_in(command)));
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
                let (folder, name) = entry.rsplit_once('/').unwrap_or(("", entry));
                let is_looked_for = self.listed.contains(folder) || self.named.contains(name);
                // A copy would bring back a removed folder that holds one of the outputs.
                if is_looked_for || touched.contains(entry) {
                    inputs.entry(entry.into()).or_default();
                }
            }
        }
        inputs
    }
}

fn may_be_script(path: &Path) -> bool {
    let ending = path.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
    !NO_SCRIPTS.contains(&ending)
}

fn names_in(text: &str) -> impl Iterator<Item = String> {
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    text.split(move |c| !is_in_name(c)).filter(|word| !word.is_empty()).map(String::from)
}

/// It changes with any write to the settings, the refs or the hooks, and when the commit is looked up.
fn git_stamps(tree: &Path) -> io::Result<Vec<Stamp>> {
    let (mut stamps, mut folders) = (Vec::new(), vec![tree.join(".git")]);
    while let Some(folder) = folders.pop() {
        for (path, metadata) in files::if_there(files::list(&folder))?.into_iter().flatten() {
            let is_watched = GIT_READS.iter().any(|name| path.ends_with(name));
            folders.extend(metadata.is_dir().then(|| path.clone()));
            stamps.push((path, changed(&metadata), is_watched.then(|| accessed(&metadata))));
        }
    }
    stamps.sort();
    Ok(stamps)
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
