//! The files in `.workspace/`, through which the host and an agent talk.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::text;

use super::files;
use crate::text;

pub(crate) const NOTES: &str = ".workspace";
pub(super) const MAX_NOTE_BYTES: u64 = 1 << 20;
/// For all that go to a worker or come back from one.
const MAX_TRANSFER_BYTES: usize = 4 << 20;
const MAX_TRANSFER_FILES: usize = 100;

/// Texts by their files' names.
pub(super) type Notes = BTreeMap<String, String>;

pub(super) fn write(tree: &Path, name: &str, text: Option<&str>) -> io::Result<()> {
    let path = tree.join(NOTES).join(name);
    files::make_folder(tree)?;
    files::make_folder(&tree.join(NOTES))?;
    files::remove(&path)?;
    text.map_or(Ok(()), |text| File::create_new(&path)?.write_all(text.as_bytes()))
}

/// The inner error is the agent's doing.
pub(super) fn read(tree: &Path, name: &str) -> io::Result<Fallible<Option<String>>> {
    let (folder, path) = (tree.join(NOTES), tree.join(NOTES).join(name));
    let shown = format!("{NOTES}/{name}");
    files::make_folder(tree)?;
    for (path, is_folder) in [(&folder, true), (&path, false)] {
        let Some(metadata) = files::metadata(path)? else { return Ok(Ok(None)) };
        if !(if is_folder { metadata.is_dir() } else { metadata.is_file() }) {
            // Or the next attempt would write through it, and fail the same way.
            files::remove(path)?;
            return Ok(Err(Failure::permanent(text!(workspace_note_not_a_file, path = shown))));
        }
        files::unlock(path, &metadata)?;
    }
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = fs::File::from(rustix::fs::open(&path, flags, Mode::empty())?);
    let mut bytes = Vec::new();
    if file.take(MAX_NOTE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_NOTE_BYTES {
        let limit = MAX_NOTE_BYTES >> 20;
        return Ok(Err(Failure::permanent(text!(workspace_note_too_large, path = shown, limit))));
    }
    Ok(Ok(Some(text::decode_lossy(&bytes))))
}

/// The smallest regular files, as far as they are within the limits.
pub(super) fn read_all(tree: &Path) -> io::Result<Notes> {
    files::make_folder(tree)?;
    files::make_folder(&tree.join(NOTES))?;
    let mut found = Vec::new();
    for entry in fs::read_dir(tree.join(NOTES))? {
        let entry = entry?;
        let (metadata, name) = (entry.metadata()?, entry.file_name().into_string().ok());
        found.extend(name.filter(|_| metadata.is_file()).map(|name| (metadata.len(), name)));
    }
    found.sort();
    let (mut all, mut bytes) = (Notes::new(), 0);
    for (_, name) in found.into_iter().take(MAX_TRANSFER_FILES) {
        let Ok(Some(text)) = read(tree, &name)? else { continue };
        bytes += text.len();
        all.extend((bytes <= MAX_TRANSFER_BYTES).then_some((name, text)));
    }
    Ok(all)
}

/// A name that is not simply a file's is passed over.
pub(super) fn replace_all(tree: &Path, all: &Notes) -> io::Result<()> {
    files::make_folder(tree)?;
    files::empty(&tree.join(NOTES), &[])?;
    let plain = all.iter().filter(|(name, _)| Path::new(name).file_name() == Some(name.as_ref()));
    plain.take(MAX_TRANSFER_FILES).try_for_each(|(name, text)| write(tree, name, Some(text)))
}
