//! Reads files below a folder that the sandbox can write to.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags, fstat, lstat, open, openat};
use walkdir::{DirEntry, WalkDir};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_TOTAL_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 1_000_000;
const MAX_DEPTH: usize = 40;
const MAX_FILES: usize = 50_000;
const MAX_PATH_BYTES: usize = 1_000;

/// Without `NONBLOCK`, opening a named pipe would wait for a writer.
const READ: OFlags = OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

/// It is opened before the command runs, so that the command cannot put another in its place.
pub(crate) struct Folder {
    path: PathBuf,
    handle: OwnedFd,
    bytes_left: u64,
}

impl Folder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let handle = open(path, READ | OFlags::DIRECTORY, Mode::empty()).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot open {}: {error}", path.display()))
        })?;
        Ok(Self { path: path.into(), handle, bytes_left: MAX_TOTAL_BYTES })
    }

    /// The regular files that are `wanted`, outside the folders that are `skipped`, in order.
    pub(crate) fn list(
        &self,
        skipped: impl Fn(&Path) -> bool,
        wanted: impl Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        if !self.is_in_place() {
            return Vec::new();
        }
        let is_entered = |it: &DirEntry| !(it.file_type().is_dir() && skipped(it.path()));
        let walk = WalkDir::new(&self.path).min_depth(1).max_depth(MAX_DEPTH);
        let entries = walk.into_iter().filter_entry(is_entered).take(MAX_ENTRIES).flatten();
        let mut files: Vec<PathBuf> = entries
            .filter(|it| it.file_type().is_file())
            .filter_map(|it| it.path().strip_prefix(&self.path).ok().map(PathBuf::from))
            .filter(|path| path.as_os_str().len() <= MAX_PATH_BYTES && wanted(path))
            .take(MAX_FILES)
            .collect();
        files.sort();
        files
    }

    /// Opens a regular file one name at a time, so that no link on the way is followed.
    pub(crate) fn file(&self, path: &Path) -> Option<File> {
        let mut handle = self.handle.try_clone().ok()?;
        for component in path.components() {
            let Component::Normal(name) = component else { return None };
            handle = openat(&handle, name, READ | OFlags::NOCTTY, Mode::empty()).ok()?;
        }
        let file = File::from(handle);
        file.metadata().ok()?.is_file().then_some(file)
    }

    /// The file's text, as far as the limits for one file and for all files allow.
    pub(crate) fn read(&mut self, path: &Path) -> Option<String> {
        let mut bytes = Vec::new();
        self.file(path)?.take(self.bytes_left.min(MAX_FILE_BYTES)).read_to_end(&mut bytes).ok()?;
        self.bytes_left -= bytes.len() as u64;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// What cannot be removed goes later, with the sandbox's home.
    pub(crate) fn remove(&self) {
        if self.is_in_place() {
            let _ = std::fs::remove_dir_all(&self.path);
        }
    }

    /// A link in place of the folder or of a parent would lead the path somewhere else.
    fn is_in_place(&self) -> bool {
        let (Ok(held), Ok(named)) = (fstat(&self.handle), lstat(&self.path)) else { return false };
        (held.st_dev, held.st_ino) == (named.st_dev, named.st_ino)
    }
}
