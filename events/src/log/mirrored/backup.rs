//! The store as a backup carries it: the frames of a base, each on its own.

use std::io::Cursor;

use super::MirroredStore;
use super::loader::Loader;
use crate::log::files::{at, locked};
use crate::log::mirror::frame::{Item, Part, Reader};
use crate::log::mirror::{Location, Mirror};
use crate::log::stamp::Stamp;
use crate::log::{DataFolder, LogError, MirrorDir, Staging, Writer};
use crate::{CodecError, Position};

impl MirroredStore {
    /// Checks both copies, and sends all that the store holds at that moment. Returns its position.
    pub fn back_up<E: From<LogError>>(
        &self,
        mut send: impl FnMut(Vec<u8>) -> Result<(), E>,
    ) -> Result<Position, E> {
        self.compare_and_repair()?;
        let snapshot = self.snapshot(&mut locked(&self.state));
        let position = snapshot.stamp.position;
        for frame in snapshot {
            send(frame?.encode(0).map_err(LogError::store)?)?;
        }
        Ok(position)
    }
}

/// Builds a log from the parts that [`MirroredStore::back_up`] has sent.
pub struct Restoration<'a> {
    staging: &'a Staging,
    loader: Loader,
    pages: u64,
    /// The last part sets this.
    end: Option<Stamp>,
}

impl<'a> Restoration<'a> {
    pub fn new(staging: &'a Staging) -> Result<Self, LogError> {
        Ok(Self { staging, loader: Loader::new(staging)?, pages: 0, end: None })
    }

    pub fn add(&mut self, part: &[u8]) -> Result<(), LogError> {
        let mut items = Reader::new(Cursor::new(part), part.len() as u64);
        let (Some(Item::Sound(frame)), None) = (items.next(), items.next()) else {
            return Err(CodecError::Checksum.into());
        };
        match frame.part {
            Part::Page(number) if number == self.pages && self.end.is_none() => self.pages += 1,
            Part::End(number) if number == self.pages && self.end.is_none() => {
                self.end = Some(frame.stamp);
            }
            Part::Page(_) | Part::End(_) | Part::Commit => return Err(incomplete()),
        }
        self.loader.put(frame.writes)
    }

    /// A mirror outside the data folder can outlive it, and then has what came after the backup.
    /// The log is taken from that if it is whole, and the result says so.
    pub fn finish(
        self,
        data: &DataFolder,
        mirror_dir: MirrorDir,
    ) -> Result<(Writer, bool), LogError> {
        let Self { staging, mut loader, end, .. } = self;
        let (stamp, location) =
            (end.ok_or_else(incomplete)?, Location::new(data.path(), mirror_dir));
        let summary = Mirror::at(location.folder()).summarize()?;
        let head = summary.head.filter(|head| head.log == stamp.log);
        let (mut is_from_mirror, mut kept) = (false, None);
        if let Some((head, lock)) = head.and_then(|head| Some((head, location.lock().ok()?))) {
            location.write_owner().map_err(at(location.folder()))?;
            is_from_mirror = !summary.has_gap && head.position > stamp.position;
            // The log keeps its id, so that earlier backups still find this mirror to be theirs.
            let is_the_same = !summary.has_gap && head.position >= stamp.position;
            kept = is_the_same.then_some(Stamp { is_mirrored: false, ..head });
            if is_from_mirror {
                drop(loader);
                std::fs::remove_dir_all(staging.log()).map_err(at(staging.path()))?;
                loader = Loader::new(staging)?;
                lock.mirror.replay(head.number, &mut |step| loader.take(step))?;
            }
        }
        Ok((Writer::open(loader.finish(kept)?)?, is_from_mirror))
    }
}

fn incomplete() -> LogError {
    CodecError::Malformed("a part of it is missing or out of order".into()).into()
}
