//! A folder of LFS objects, laid out as `git-lfs` does it. Nothing enters it unchecked.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tollgate_events::disk;

use super::Pointer;
use crate::workspace::files;

#[derive(Clone)]
pub(in crate::workspace) struct Objects(PathBuf);

impl Objects {
    /// `lfs` is the folder of that name in a repository.
    pub(in crate::workspace) fn under(lfs: &Path) -> Self {
        Self(lfs.join("objects"))
    }

    pub(in crate::workspace) fn folder(&self) -> &Path {
        &self.0
    }

    pub(in crate::workspace) fn path(&self, pointer: &Pointer) -> PathBuf {
        let oid = pointer.oid.as_str();
        let part = |start: usize| oid.get(start..start + 2).unwrap_or_default();
        self.0.join(part(0)).join(part(2)).join(oid)
    }

    pub(in crate::workspace) fn has(&self, pointer: &Pointer) -> bool {
        fs::metadata(self.path(pointer)).is_ok_and(|it| it.is_file() && it.len() == pointer.size)
    }

    /// A file to fill and hand to [`Self::keep`].
    pub(super) fn begin(&self) -> io::Result<NamedTempFile> {
        fs::create_dir_all(&self.0)?;
        NamedTempFile::new_in(&self.0)
    }

    /// Keeps the file only if it is what the pointer says, and tells whether it was.
    pub(super) fn keep(&self, pointer: &Pointer, file: NamedTempFile) -> io::Result<bool> {
        if Pointer::of_file(file.path())? != *pointer {
            return Ok(false);
        }
        let path = self.path(pointer);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        file.as_file().set_permissions(Permissions::from_mode(0o644))?;
        disk::publish(file, &path).map(|()| true)
    }

    pub(in crate::workspace) fn add(
        &self,
        pointer: &Pointer,
        content: impl Read,
    ) -> io::Result<bool> {
        let mut file = self.begin()?;
        io::copy(&mut content.take(pointer.size.saturating_add(1)), file.as_file_mut())?;
        self.keep(pointer, file)
    }

    /// Tells whether the object is here afterwards.
    pub(in crate::workspace) fn copy_from(
        &self,
        other: &Self,
        pointer: &Pointer,
    ) -> io::Result<bool> {
        Ok(self.has(pointer)
            || (other.has(pointer) && self.add(pointer, File::open(other.path(pointer))?)?))
    }

    /// The same by a hard link. An object that is damaged is removed from the cache.
    pub(in crate::workspace) fn link_from(
        &self,
        cache: &Self,
        pointer: &Pointer,
    ) -> io::Result<bool> {
        let (from, to) = (cache.path(pointer), self.path(pointer));
        if self.has(pointer) || !cache.has(pointer) {
            return Ok(self.has(pointer));
        }
        if Pointer::of_file(&from)? != *pointer {
            return files::remove(&from).map(|()| false);
        }
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        files::remove(&to)?;
        fs::hard_link(from, to).map(|()| true).or_else(|_| self.copy_from(cache, pointer))
    }

    /// Removes what was used longest ago, until the rest is within the limit. Each use makes or
    /// removes a link, which sets the time of the last change.
    pub(in crate::workspace) fn evict(&self, limit: u64) -> io::Result<()> {
        let (mut folders, mut all) = (vec![self.0.clone()], Vec::new());
        while let Some(folder) = folders.pop() {
            for (path, it) in files::if_there(files::list(&folder))?.unwrap_or_default() {
                match it.is_dir() {
                    true => folders.push(path),
                    false => all.push((it.ctime(), it.len(), path)),
                }
            }
        }
        all.sort_unstable();
        let mut total = 0;
        for (_, size, path) in all.into_iter().rev() {
            total += size;
            if total > limit {
                files::remove(&path)?;
            }
        }
        Ok(())
    }

    /// Appends to a worker's payload those of the objects that are here, smallest first and as far
    /// as they fit. Gives them in their order.
    pub(in crate::workspace) fn pack(
        &self,
        wanted: BTreeSet<Pointer>,
        payload: &mut Vec<u8>,
        limit: usize,
    ) -> io::Result<Vec<Pointer>> {
        let mut wanted = Vec::from_iter(wanted.into_iter().filter(|it| self.has(it)));
        wanted.sort_by_key(|it| it.size);
        let mut packed = Vec::new();
        for pointer in wanted {
            if pointer.size > limit.saturating_sub(payload.len()) as u64 {
                break;
            }
            File::open(self.path(&pointer))?.read_to_end(payload)?;
            packed.push(pointer);
        }
        Ok(packed)
    }

    /// Takes the objects off the end of a payload, and gives what was before them. `None` if one of
    /// them is not what its pointer says.
    pub(in crate::workspace) fn unpack(
        &self,
        packed: &[Pointer],
        mut payload: Vec<u8>,
    ) -> io::Result<Option<Vec<u8>>> {
        for pointer in packed.iter().rev() {
            let start =
                usize::try_from(pointer.size).ok().and_then(|it| payload.len().checked_sub(it));
            let Some(start) = start else { return Ok(None) };
            if !self.add(pointer, payload.get(start..).unwrap_or_default())? {
                return Ok(None);
            }
            payload.truncate(start);
        }
        Ok(Some(payload))
    }
}
