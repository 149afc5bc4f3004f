//! Copying what a sandbox has made to where a sandbox has been. No link is followed on either side.

use std::fs::{self, File, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{io, thread};

use crate::workspace::files::{self, folders_to, is_reached_by_folders};

/// More threads than this only wait for each other in the file system.
const MAX_THREADS: usize = 8;

/// Files to be copied. Their folders are made as they are added.
pub(in crate::sandbox) struct Copier<'a> {
    /// For a file or folder, an exact copy that exists already and may be moved.
    ready: &'a dyn Fn(&Path) -> Option<PathBuf>,
    files: Vec<(PathBuf, PathBuf, Metadata)>,
    placed: Vec<PathBuf>,
}

impl<'a> Copier<'a> {
    pub(in crate::sandbox) fn new(ready: &'a dyn Fn(&Path) -> Option<PathBuf>) -> Self {
        Self { ready, files: Vec::new(), placed: Vec::new() }
    }

    /// Adds `from/path`, if it exists. It replaces or joins what is at `to/path`.
    pub(in crate::sandbox) fn add(&mut self, from: &Path, to: &Path, path: &str) -> io::Result<()> {
        if !is_reached_by_folders(from, path)? || !make_way(to, path)? {
            return Ok(());
        }
        let Some(metadata) = files::metadata(&from.join(path))? else { return Ok(()) };
        let mut waiting = vec![(from.join(path), to.join(path), metadata, true)];
        while let Some((from, to, metadata, may_exist)) = waiting.pop() {
            let there = if may_exist { files::metadata(&to)? } else { None };
            let joins = metadata.is_dir() && there.as_ref().is_some_and(Metadata::is_dir);
            if !joins {
                there.map(|_| files::remove(&to)).transpose()?;
                self.placed.extend(may_exist.then(|| to.clone()));
                if (self.ready)(&from).is_some_and(|ready| fs::rename(ready, &to).is_ok()) {
                    continue;
                }
            }
            if metadata.is_dir() {
                files::make_folder(&to)?;
                fs::set_permissions(&to, Permissions::from_mode(metadata.mode() | 0o700))?;
                for (path, metadata) in files::list(&from)? {
                    let target = to.join(path.file_name().unwrap_or_default());
                    waiting.push((path, target, metadata, joins));
                }
            } else {
                self.files.push((from, to, metadata));
            }
        }
        Ok(())
    }

    /// Gives the outermost targets that hold nothing but what was copied.
    pub(in crate::sandbox) fn finish(self) -> io::Result<Vec<PathBuf>> {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let shares = self.files.chunks(self.files.len().div_ceil(threads).max(1));
        thread::scope(|scope| {
            let running = Vec::from_iter(shares.map(|share| {
                scope.spawn(move || share.iter().try_for_each(|(from, to, it)| copy(from, to, it)))
            }));
            let panicked = |_| Err(io::Error::other("a thread has panicked"));
            running.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(panicked))
        })?;
        Ok(self.placed)
    }
}

/// Sockets, FIFOs and devices are left out. A file keeps its time, since build tools compare those.
fn copy(from: &Path, to: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.is_symlink() {
        symlink(fs::read_link(from)?, to)?;
    } else if metadata.is_file() {
        let mut copy =
            File::options().write(true).create_new(true).mode(metadata.mode()).open(to)?;
        // Btrfs, XFS and ZFS share the blocks here, and copy nothing.
        io::copy(&mut File::open(from)?, &mut copy)?;
        copy.set_modified(metadata.modified()?)?;
    }
    Ok(())
}

/// Makes the missing folders on the way to the path. Gives `false` if a file or a link is in the way.
pub(super) fn make_way(top: &Path, path: &str) -> io::Result<bool> {
    for folder in folders_to(top, path) {
        match files::metadata(&folder)? {
            Some(metadata) if !metadata.is_dir() => return Ok(false),
            _ => files::make_folder(&folder)?,
        }
    }
    Ok(true)
}
