//! Changing folders in which a sandbox may have left anything. Nothing here follows a link.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Dir, Mode, OFlags};
use tempfile::TempDir;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::text;

pub(super) fn io_failure(path: &Path) -> impl Fn(io::Error) -> Failure + use<> {
    let path = path.display().to_string();
    move |error| {
        Failure::permanent(text!(workspace_io_failed, path = &path, error = error.to_string()))
    }
}

/// `None` in place of the error for what does not exist.
pub(crate) fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// `None` if nothing is there.
pub(crate) fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        metadata => metadata.map(Some),
    }
}

/// Whether every step on the way to the path is a real folder.
pub(crate) fn is_reached_by_folders(top: &Path, path: &str) -> io::Result<bool> {
    for folder in folders_to(top, path) {
        if !metadata(&folder)?.is_some_and(|it| it.is_dir()) {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(crate) fn folders_to(top: &Path, path: &str) -> impl Iterator<Item = PathBuf> {
    path.match_indices('/').map(move |(end, _)| top.join(path.split_at(end).0))
}

/// Gives the owner back the right to read a file, or to read and change a folder.
pub(crate) fn unlock(path: &Path, metadata: &Metadata) -> io::Result<()> {
    let (mode, needed) =
        (metadata.permissions().mode(), if metadata.is_dir() { 0o700 } else { 0o400 });
    if metadata.is_symlink() || mode & needed == needed {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode | needed))
}

/// What a folder holds. It leaves the folder's access time alone, which tells what a set-up has read.
pub(crate) fn list(folder: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    #[cfg(target_os = "linux")]
    let flags = flags | OFlags::NOATIME;
    let mut all = Vec::new();
    for entry in Dir::new(rustix::fs::open(folder, flags, Mode::empty())?)? {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name != b"." && name != b".." {
            let path = folder.join(OsStr::from_bytes(name));
            // A command may be changing the folder at this moment.
            all.extend(fs::symlink_metadata(&path).ok().map(|metadata| (path, metadata)));
        }
    }
    Ok(all)
}

pub(super) fn unlock_folders(top: &Path) -> io::Result<()> {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        unlock(&folder, &fs::symlink_metadata(&folder)?)?;
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            folders.extend(entry.file_type()?.is_dir().then(|| entry.path()));
        }
    }
    Ok(())
}

/// Whatever is there, if anything.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match metadata(path)? {
        None => Ok(()),
        // Go's module cache, for one, is made of read-only folders.
        Some(metadata) if metadata.is_dir() => fs::remove_dir_all(path)
            .or_else(|_| unlock_folders(path).and_then(|()| fs::remove_dir_all(path))),
        Some(_) => fs::remove_file(path),
    }
}

/// Makes sure that a real folder is there, which can be written.
pub(crate) fn make_folder(path: &Path) -> io::Result<()> {
    match metadata(path)? {
        Some(metadata) if metadata.is_dir() => unlock(path, &metadata),
        _ => remove(path).and_then(|()| fs::create_dir_all(path)),
    }
}

/// The same for each folder on the way from `top`.
pub(super) fn make_folders(top: &Path, path: &Path) -> io::Result<()> {
    let mut folder = top.to_owned();
    path.iter().try_for_each(|part| {
        folder.push(part);
        make_folder(&folder)
    })
}

/// A temporary folder that only this user can enter.
pub(crate) fn private_folder() -> io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix("tollgate-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
}

/// The mode with which git stores a regular file.
pub(super) fn git_mode(path: &Path) -> io::Result<String> {
    let is_executable = fs::symlink_metadata(path)?.permissions().mode() & 0o100 != 0;
    Ok(if is_executable { "100755" } else { "100644" }.into())
}

/// Leaves a folder with nothing in it but these names.
pub(crate) fn empty(folder: &Path, but: &[&str]) -> io::Result<()> {
    make_folder(folder)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !but.iter().any(|name| entry.file_name() == *name) {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

/// Leaves a folder with nothing in it but these relative paths, and the folders that lead to them.
pub(super) fn empty_around(top: &Path, kept: &BTreeSet<PathBuf>) -> io::Result<()> {
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        make_folder(top.join(&folder).components().as_path())?;
        for entry in fs::read_dir(top.join(&folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            match kept.range(path.clone()..).next().filter(|next| next.starts_with(&path)) {
                Some(next) if *next == path => {}
                Some(_) if entry.file_type()?.is_dir() => folders.push(path),
                _ => remove(&entry.path())?,
            }
        }
    }
    Ok(())
}
