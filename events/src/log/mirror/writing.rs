//! Adding to the mirror. No byte of a file is ever written twice.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;

use rustix::io::Errno;

use super::frame::Frame;
use super::{End, Kind, Mirror};
use crate::log::files;

/// Opening reads the last tail, so none grows long.
const MAX_TAIL_BYTES: u64 = 4 << 20;

/// The file that commits are appended to.
pub(in crate::log) struct Tail {
    mirror: Mirror,
    number: u64,
    file: Arc<File>,
    bytes: u64,
    /// The files and the folder that have changed since they were last synced.
    unsynced: Vec<Arc<File>>,
}

/// A base that is being written. Unless it is published, it stays as an empty file, which tells the
/// next opening that a base is still needed.
pub(in crate::log) struct NewBase {
    mirror: Mirror,
    number: u64,
    /// This is `None` once it is published.
    file: Option<File>,
    bytes: u64,
}

impl Mirror {
    /// Goes on after the last frame. A file that is torn or damaged is left as it is.
    pub(in crate::log) fn resume(&self, end: &End) -> io::Result<Tail> {
        let Some(number) = end.open_tail else {
            // A power cut can take a base's first tail while that is still empty.
            let first = self.base().filter(|_| self.tails().is_empty());
            return self.new_tail(first.unwrap_or(self.next_number()));
        };
        let file = Arc::new(File::options().append(true).open(self.path(number, Kind::Tail))?);
        let bytes = file.metadata()?.len();
        // A process that was killed has not synced its last writes.
        let unsynced = vec![file.clone(), Arc::new(File::open(&self.folder)?)];
        Ok(Tail { mirror: self.clone(), number, file, bytes, unsynced })
    }

    /// Begins a base, and the tail for the commits that follow it.
    pub(in crate::log) fn begin(&self, earlier: Option<&mut Tail>) -> io::Result<(NewBase, Tail)> {
        self.require_room(0)?;
        let (number, older) = (self.next_number(), self.files());
        let file = Some(self.create(number, Kind::Partial)?);
        for (number, kind) in older.into_iter().filter(|(_, kind)| *kind == Kind::Partial) {
            fs::remove_file(self.path(number, kind))?;
        }
        let mut tail = self.new_tail(number)?;
        tail.unsynced.extend(earlier.into_iter().flat_map(Tail::take_unsynced));
        Ok((NewBase { mirror: self.clone(), number, file, bytes: 0 }, tail))
    }

    fn require_room(&self, bytes: u64) -> io::Result<()> {
        files::has_room(&self.folder, bytes).then_some(()).ok_or(Errno::NOSPC.into())
    }

    fn new_tail(&self, number: u64) -> io::Result<Tail> {
        let file = Arc::new(self.create(number, Kind::Tail)?);
        let unsynced = vec![Arc::new(File::open(&self.folder)?)];
        Ok(Tail { mirror: self.clone(), number, file, bytes: 0, unsynced })
    }

    fn create(&self, number: u64, kind: Kind) -> io::Result<File> {
        File::options().append(true).create_new(true).mode(0o600).open(self.path(number, kind))
    }

    fn next_number(&self) -> u64 {
        self.files().last().map_or(1, |(number, _)| number + 1)
    }
}

impl Tail {
    /// After an error, the file may end in a torn frame and must not be appended to again.
    pub(in crate::log) fn append(&mut self, frame: &Frame) -> io::Result<()> {
        if self.bytes >= MAX_TAIL_BYTES {
            let mut next = self.mirror.new_tail(self.number + 1)?;
            next.unsynced.append(&mut self.unsynced);
            *self = next;
        }
        let bytes = frame.encode(self.bytes)?;
        (&*self.file).write_all(&bytes)?;
        self.bytes += bytes.len() as u64;
        if !self.unsynced.iter().any(|file| Arc::ptr_eq(file, &self.file)) {
            self.unsynced.push(self.file.clone());
        }
        Ok(())
    }

    /// Hands over the files to sync, so that the caller can sync them while commits go on.
    pub(in crate::log) fn take_unsynced(&mut self) -> Vec<Arc<File>> {
        std::mem::take(&mut self.unsynced)
    }

    /// Returns false if something else has removed, replaced or cut the file.
    pub(in crate::log) fn is_in_place(&self) -> bool {
        let about = fs::metadata(self.mirror.path(self.number, Kind::Tail));
        about.is_ok_and(|about| about.len() == self.bytes)
    }
}

impl NewBase {
    pub(in crate::log) fn append(&mut self, frame: &Frame) -> io::Result<()> {
        let bytes = frame.encode(self.bytes)?;
        self.mirror.require_room(bytes.len() as u64)?;
        self.bytes += bytes.len() as u64;
        self.file.iter_mut().try_for_each(|file| file.write_all(&bytes))
    }

    pub(in crate::log) fn sync(&self) -> io::Result<()> {
        self.file.iter().try_for_each(File::sync_all)
    }

    /// Lets the synced base take the place of the older files, which are removed or set aside.
    pub(in crate::log) fn publish(mut self, sets_aside: bool) -> io::Result<()> {
        let path = |kind| self.mirror.path(self.number, kind);
        fs::rename(path(Kind::Partial), path(Kind::Base))?;
        self.file = None;
        files::sync(&self.mirror.folder)?;
        self.mirror.discard_before(self.number, sets_aside)
    }
}

impl Drop for NewBase {
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            let _ = file.set_len(0);
        }
    }
}
