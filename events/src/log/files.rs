//! The few operations on files and locks that both copies of the log need.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::LogError;
use crate::disk;

/// Work that can wait leaves this much free, so that it never makes the log's writer pause.
const RESERVE_BYTES: u64 = 32 << 20;

/// Names the file that an error is about.
pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> LogError {
    move |error| LogError::store(format!("{}: {error}", path.display()))
}

/// Syncs a file, or the names in a folder.
pub(super) fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Locks a folder, or a file that is made if it is missing.
pub(super) fn try_lock(path: &Path) -> Result<File, LogError> {
    let is_file = !path.is_dir();
    let file = File::options().read(true).write(is_file).create(is_file).truncate(false).open(path);
    let file = file.map_err(at(path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(LogError::Locked),
        Err(TryLockError::Error(error)) => Err(at(path)(error)),
    }
}

pub(super) fn has_room(folder: &Path, bytes: u64) -> bool {
    disk::free_bytes(folder) >= bytes + RESERVE_BYTES
}

/// Returns zero for a file that is missing.
pub(super) fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |about| about.len())
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
