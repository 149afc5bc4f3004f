//! Bounding what a command keeps on disk, and giving the space back when it has taken too much.
//!
//! No quota is open to a user without privileges, so this measures. Asking for the free space costs
//! nothing and is done often. Adding up the files costs much, and is done when that gives a reason.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::supervisor::ProcessTree;
use crate::workspace::files;

const LOOK_EVERY: Duration = Duration::from_millis(20);
const MEASURE_EVERY: Duration = Duration::from_secs(1);
/// The pause after a measurement, as a multiple of the time that it took.
const REST_FACTOR: u32 = 10;
/// What is kept free beyond the service's own minimum: a twentieth of the disk, up to this.
const MAX_MARGIN_BYTES: u64 = 2 << 30;
/// A command that has written less than this is not why a disk is low.
const MIN_BLAME_BYTES: u64 = 4 << 20;
/// The commands that are to blame have been stopped by then, and have given their space back.
const FULL_DISK_GRACE: Duration = Duration::from_secs(1);
/// An empty file takes an inode, and a disk can run out of those too.
const MIN_FILE_BYTES: u64 = 4 << 10;
const BYTES_PER_INODE: u64 = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Overrun {
    Limit {
        limit_mb: u32,
    },
    /// Its own writes have left too little room.
    Reserve {
        written_mb: u64,
    },
    /// The disk is all but full, and no file of the command's shows why. It may hold one that
    /// cannot be seen, such as a deleted one that it has mapped into memory.
    Full,
}

#[derive(Clone)]
pub(super) struct DiskWatch {
    tree: PathBuf,
    /// Has the home, the temporary folder and what was written to caches.
    own: PathBuf,
    limit_mb: u32,
    free_at_start: u64,
    /// The free space that the command has to leave.
    reserve: u64,
    /// With less free space than this, the command is stopped whoever is to blame.
    full_below: u64,
    /// In seconds since the epoch, as files' times are.
    started_at: i64,
}

#[derive(Default)]
struct Usage {
    bytes: u64,
    /// Of the files that have changed since the command started.
    written: u64,
}

impl DiskWatch {
    pub(super) fn start(tree: &Path, own: &Path, limit_mb: u32, min_free_bytes: u64) -> Self {
        let (free, size) = space(own);
        // On a disk that is low already, a command may still use a quarter of what is left.
        let reserve = (min_free_bytes + (size / 20).min(MAX_MARGIN_BYTES)).min(free / 4 * 3);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        // The clock that stamps files can be a tick behind.
        let started_at = now.saturating_sub(LOOK_EVERY).as_secs().cast_signed();
        Self {
            tree: tree.into(),
            own: own.into(),
            limit_mb,
            free_at_start: free,
            reserve,
            full_below: min_free_bytes.min(reserve / 4),
            started_at,
        }
    }

    /// Returns only if the command has to be stopped.
    pub(super) async fn overrun(&self, supervisor_pid: Option<u32>) -> Overrun {
        let (mut due, mut measure_below, mut full_since) = (Instant::now(), u64::MAX, None);
        loop {
            let (free, began) = (space(&self.own).0, Instant::now());
            if began >= due || free < measure_below {
                let usage = self.measure(supervisor_pid).await;
                if let Some(overrun) = self.judge(&usage, free) {
                    return overrun;
                }
                due = Instant::now() + MEASURE_EVERY.max(began.elapsed() * REST_FACTOR);
                let at_its_limit = free.saturating_sub(self.limit().saturating_sub(usage.bytes));
                let at_reserve = self.reserve.min(free.saturating_sub(MIN_BLAME_BYTES));
                measure_below = at_its_limit.max(at_reserve);
            }
            full_since = (free < self.full_below).then(|| full_since.unwrap_or(began));
            if full_since.is_some_and(|since| began - since >= FULL_DISK_GRACE) {
                return Overrun::Full;
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// Measures once, while processes may still run.
    pub(super) async fn check(&self, supervisor_pid: Option<u32>) -> Option<Overrun> {
        self.judge(&self.measure(supervisor_pid).await, space(&self.own).0)
    }

    /// To call once its processes are gone, with what it was stopped for. It may also have ended
    /// between two measurements. If it has taken too much, all that it has on disk is removed.
    pub(super) async fn settle(&self, stopped_for: Option<Overrun>) -> Option<Overrun> {
        let watch = self.clone();
        let settle = move || {
            // Folders that it has locked could not be opened safely while it ran.
            let found = || watch.judge(&watch.usage(true), space(&watch.own).0);
            let blamed = stopped_for.filter(|it| *it != Overrun::Full).or_else(found);
            if blamed.is_some() {
                watch.free_space();
            }
            blamed.or(stopped_for)
        };
        spawn_blocking(settle).await.unwrap_or(stopped_for)
    }

    /// The tree goes whole and at once. One that is missing is filled again from its last commit,
    /// but one that is half empty would be taken for work.
    fn free_space(&self) {
        let discarded = self.own.join("discarded");
        let removed = files::empty(&self.own, &[])
            .and_then(|()| files::if_there(fs::rename(&self.tree, &discarded)))
            .and_then(|_| files::remove(&discarded));
        if let Err(error) = removed {
            tracing::error!("The files in {} cannot be removed: {error}.", self.tree.display());
        }
    }

    fn judge(&self, usage: &Usage, free: u64) -> Option<Overrun> {
        // Of several commands that fill a disk together, each has a share of the loss.
        let share = (self.free_at_start.saturating_sub(free) / 16).max(MIN_BLAME_BYTES);
        if usage.bytes > self.limit() {
            Some(Overrun::Limit { limit_mb: self.limit_mb })
        } else {
            (free < self.reserve && usage.written >= share)
                .then_some(Overrun::Reserve { written_mb: usage.written >> 20 })
        }
    }

    fn limit(&self) -> u64 {
        u64::from(self.limit_mb) << 20
    }

    async fn measure(&self, supervisor_pid: Option<u32>) -> Usage {
        let watch = self.clone();
        let measure = move || {
            let Usage { bytes, written } = watch.usage(false);
            let held = supervisor_pid.map_or(0, |pid| watch.held_open(pid));
            Usage { bytes: bytes + held, written: written + held }
        };
        spawn_blocking(measure).await.unwrap_or_default()
    }

    /// The size of the deleted files on this disk that the command still has open.
    fn held_open(&self, supervisor_pid: u32) -> u64 {
        let disk = fs::metadata(&self.own).map(|metadata| metadata.dev()).ok();
        let tree = ProcessTree::below(supervisor_pid.cast_signed());
        let here = tree.deleted_files().filter(|metadata| Some(metadata.dev()) == disk);
        HashMap::<_, _>::from_iter(here.map(|it| (it.ino(), it.blocks() * 512))).values().sum()
    }

    /// It follows no link, and counts a file with several names once.
    fn usage(&self, may_unlock: bool) -> Usage {
        let (mut usage, mut linked) = (Usage::default(), HashSet::new());
        let mut folders = vec![self.own.clone()];
        folders.extend((!self.tree.starts_with(&self.own)).then(|| self.tree.clone()));
        while let Some(folder) = folders.pop().filter(|_| usage.bytes <= self.limit()) {
            if may_unlock && let Ok(metadata) = fs::symlink_metadata(&folder) {
                let _ = files::unlock(&folder, &metadata);
            }
            for (path, metadata) in files::list(&folder).into_iter().flatten() {
                if metadata.is_dir() {
                    folders.push(path);
                } else if metadata.nlink() > 1 && !linked.insert(metadata.ino()) {
                    continue;
                }
                let bytes = (metadata.blocks() * 512).max(MIN_FILE_BYTES);
                usage.bytes += bytes;
                usage.written += if metadata.ctime() >= self.started_at { bytes } else { 0 };
            }
        }
        usage
    }
}

/// What the folder takes. The count stops soon after the limit.
pub(super) fn size(folder: &Path, limit_mb: u32) -> u64 {
    DiskWatch::start(folder, folder, limit_mb, 0).usage(false).bytes
}

/// How many bytes are free, and of how many. A file system that does not tell is taken to have room.
pub(super) fn space(path: &Path) -> (u64, u64) {
    let Some(disk) = tollgate_events::disk::figures(path) else {
        return (u64::MAX, u64::MAX);
    };
    let inodes = if disk.f_files > 0 { disk.f_favail } else { u64::MAX };
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    (free.min(inodes.saturating_mul(BYTES_PER_INODE)), disk.f_blocks.saturating_mul(disk.f_frsize))
}
