//! Files that are there whole or not at all, also after a power cut, and the room for them.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use rustix::fs::StatVfs;
use tempfile::NamedTempFile;

/// Makes or replaces a file in a folder that exists.
pub fn write(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    name_it(staged(folder, bytes)?, &folder.join(name))
}

/// On disk, and still without its name.
pub fn staged(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Gives a finished file its name.
pub fn publish(file: NamedTempFile, path: &Path) -> io::Result<()> {
    file.as_file().sync_all()?;
    name_it(file, path)
}

fn name_it(file: NamedTempFile, path: &Path) -> io::Result<()> {
    file.persist(path)?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

/// `None` for a file system that does not tell.
pub fn figures(path: &Path) -> Option<StatVfs> {
    rustix::fs::statvfs(path).ok().filter(|disk| disk.f_blocks > 0)
}

/// A file system that does not tell is taken to have room.
pub fn free_bytes(path: &Path) -> u64 {
    figures(path).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}
