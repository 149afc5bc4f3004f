//! Tantivy's folder on disk, with locks that are safe in a process that starts other programs.
//!
//! Tantivy releases a lock by closing its file. A child that is forked meanwhile has a copy of that
//! descriptor until it runs its program, so the lock lives on and the next commit finds it busy.
//! An explicit unlock also holds for every copy.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, WatchCallback, WatchHandle, WritePtr,
};

use super::error::SearchError;

#[derive(Clone, Debug)]
pub(super) struct IndexDirectory {
    path: PathBuf,
    files: MmapDirectory,
}

struct FileLock(File);

impl IndexDirectory {
    pub(super) fn open(path: &Path) -> Result<Self, SearchError> {
        let files = MmapDirectory::open(path).map_err(tantivy::TantivyError::from)?;
        Ok(Self { path: path.into(), files })
    }
}

impl FileLock {
    fn wait_for(path: &Path) -> io::Result<Self> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        file.lock().map(|()| Self(file))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Directory for IndexDirectory {
    /// It waits also where Tantivy would not, since a writer lasts for only one commit.
    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        let held = FileLock::wait_for(&self.path.join(&lock.filepath));
        Ok(Box::new(held.map_err(LockError::wrap_io_error)?).into())
    }

    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        self.files.get_file_handle(path)
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.files.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.files.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        self.files.open_write(path)
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.files.atomic_read(path)
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        self.files.atomic_write(path, data)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.files.sync_directory()
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.files.watch(callback)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_is_free_once_it_is_dropped_though_a_copy_of_its_descriptor_lives_on() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let lock = FileLock::wait_for(&path).unwrap();
        let _of_a_forked_child = lock.0.try_clone().unwrap();
        let next = File::open(&path).unwrap();
        assert!(next.try_lock().is_err());
        drop(lock);
        assert!(next.try_lock().is_ok());
    }
}
