//! Opening both copies, and deciding which one is repaired from the other.

use std::fs;
use std::path::Path;
use std::sync::{Mutex, OnceLock, RwLock};
use std::time::SystemTime;

use super::fingerprint::Fingerprint;
use super::repairs::Repairs;
use super::{MirroredStore, OldFiles, WriteState, beyond_repair, stamped};
use crate::Position;
use crate::log::files::{self, at, locked};
use crate::log::mirror::{End, Location, Mirror, MirrorLock};
use crate::log::sled_file::CopyExtent;
use crate::log::stamp::Stamp;
use crate::log::watermark::Watermark;
use crate::log::writer::check_format;
use crate::log::{
    Batch, Cursor, DataFolder, LogError, MirrorDir, SledStore, Store, keys, sled_file, sled_store,
};
use crate::record::to_bytes;

/// Up to this size of the mirror, both copies are compared in full before the log is used.
const COMPARE_AT_ONCE_BYTES: u64 = 1 << 20;
/// Up to this size of sled's file, a base that is needed is written before the log is used.
const REWRITE_AT_ONCE_BYTES: u64 = 64 << 20;

pub(super) struct Opening<'a> {
    pub(super) data: &'a DataFolder,
    pub(super) repairs: &'a Repairs,
    pub(super) watermark: Watermark,
    /// This is set only if the mirror holds something of this log.
    pub(super) mirror: Option<&'a Mirror>,
    pub(super) end: &'a End,
    /// Why the mirror's folder cannot be used.
    pub(super) trouble: Option<&'a String>,
}

pub(super) struct Opened {
    pub(super) sled: SledStore,
    /// Nothing shows that it has every commit that was acknowledged.
    pub(super) may_be_short: bool,
    /// It was put together from two damaged copies, so the mirror's files are worth keeping too.
    pub(super) is_salvaged: bool,
}

impl MirroredStore {
    /// Repairs what a look at the end of each copy finds. The rest is for [`Self::check`].
    pub fn open(data: &Path, mirror_dir: MirrorDir) -> Result<Self, LogError> {
        let folder = DataFolder::lock(data)?;
        let (location, repairs) = (Location::new(data, mirror_dir), Repairs::load(data));
        let watermark = Watermark::read(&folder.log());
        let lock = location.lock();
        let has_moved = !lock.as_ref().is_ok_and(|lock| lock.mirror.has_base());
        let earlier = has_moved.then(|| location.lock_previous()).flatten();
        let source = earlier.as_ref().or(lock.as_ref().ok());
        let end = source.map(|lock| lock.mirror.end()).unwrap_or_default();
        let is_of_this_log = |lock: &&MirrorLock| match (end.head, watermark.stamp()) {
            (Some(head), Some(stamp)) => head.log == stamp.log,
            (Some(_), None) => lock.is_ours || !folder.log().join(sled_file::NAME).exists(),
            (None, _) => false,
        };
        let mirror = source.filter(is_of_this_log).map(|lock| &lock.mirror);
        let trouble = lock.as_ref().err();
        let opening =
            Opening { data: &folder, repairs: &repairs, watermark, mirror, end: &end, trouble };
        let Opened { sled, may_be_short, is_salvaged } = opening.open(location.last().is_some())?;
        check_format(&sled).map_err(beyond_repair)?;

        let (stamp, position) = (sled.stamp(), sled.position());
        let (stamp, position) = (stamp.map_err(beyond_repair)?, position.map_err(beyond_repair)?);
        let is_new_log = stamp.is_none();
        let mut stamp = stamp.unwrap_or(Stamp::of_new_log(position));
        if stamp.position != position
            || matches!(Watermark::read(&folder.log()), Watermark::Unstamped(_))
        {
            (stamp.position, stamp.is_mirrored) = (position, false);
        }
        let (tail, rewrite, trouble, snapshots) = Default::default();
        let mut state =
            WriteState { stamp, is_new_log, lock: None, tail, rewrite, trouble, snapshots };
        match lock {
            Ok(lock) if earlier.is_none() && !is_salvaged => {
                state.resume(lock, &end, &location, &repairs);
            }
            Ok(lock) => {
                // Writing the new base locks the folder again.
                drop(lock);
                state.rewrite = Some(OldFiles::Remove);
            }
            Err(trouble) => state.lose_mirror(trouble),
        }
        drop(earlier);
        if is_salvaged {
            state.rewrite = Some(OldFiles::SetAside);
        }
        let store = Self {
            sled: RwLock::new(Some(sled)),
            generation: 0.into(),
            state: Mutex::new(state),
            maintenance: Mutex::default(),
            failure: OnceLock::new(),
            repairs,
            location,
            data: folder,
        };
        if may_be_short {
            store.commit(restored_now())?;
        }
        store.repair_if_cheap(end.is_unfinished)?;
        Ok(store)
    }

    fn repair_if_cheap(&self, is_unfinished: bool) -> Result<(), LogError> {
        let mut state = locked(&self.state);
        let is_cheap = match state.rewrite {
            Some(_) => files::size(&self.data.log().join(sled_file::NAME)) <= REWRITE_AT_ONCE_BYTES,
            None => state.mirror().is_some_and(|mirror| mirror.bytes() <= COMPARE_AT_ONCE_BYTES),
        };
        if is_cheap {
            drop(state);
            return self.compare_and_repair();
        }
        // The base is left to the background, but the commits go to the mirror from now on.
        if state.rewrite.is_some() && (state.tail.is_none() || !is_unfinished) {
            self.begin_base(&mut state)?;
        }
        Ok(())
    }
}

impl WriteState {
    /// Goes on with a mirror that is in step, and notes whether it needs a new base.
    fn resume(&mut self, lock: MirrorLock, end: &End, location: &Location, repairs: &Repairs) {
        let (stamp, mirror) = (self.stamp, &lock.mirror);
        let is_in_step = stamp.is_mirrored && end.head == Some(stamp);
        let is_behind = end.head.is_none_or(|it| it.log == stamp.log && it.number < stamp.number);
        let was_here = location.last().is_some_and(|last| last == mirror.folder());
        let cause = match end.head {
            _ if end.is_damaged && (is_in_step || is_behind) => Some("is damaged"),
            _ if !(is_behind && was_here && stamp.is_mirrored) || end.is_unfinished => None,
            None if mirror.bytes() == 0 => Some("is missing"),
            _ => Some("ends before the log does, as after a power cut or damage"),
        };
        if let Some(cause) = cause {
            repairs.mirror_rewritten(mirror, cause);
            self.rewrite = Some(OldFiles::SetAside);
        } else if !is_in_step || end.is_unfinished {
            self.rewrite = Some(OldFiles::Remove);
        }
        if is_in_step {
            let saved = location
                .write_owner()
                .and_then(|()| self.rewrite.map_or_else(|| location.save(), |_| Ok(())));
            match saved.and_then(|()| mirror.resume(end)) {
                Ok(tail) => (self.tail, self.lock) = (Some(tail), Some(lock)),
                Err(error) => self.lose_mirror(location.unwritable(&error)),
            }
        }
    }
}

impl Opening<'_> {
    fn open(&self, has_had_a_log: bool) -> Result<Opened, LogError> {
        let log = self.data.log();
        if !log.join(sled_file::NAME).exists() {
            let has_had_commits =
                self.watermark.stamp().is_some() || self.watermark.position().0 > 0;
            if has_had_commits || self.mirror.is_some() {
                return self.rebuild("it is missing");
            }
            if has_had_a_log {
                if let Some(trouble) = self.trouble {
                    let why = format!("it is missing, and its mirror cannot be used. {trouble}");
                    return Err(LogError::store(why.trim_end_matches('.')));
                }
                self.repairs.log_lost();
            }
            sled_file::drop_snapshots(&log).map_err(at(&log))?;
            return Ok(Opened {
                sled: SledStore::open_again(&log)?,
                may_be_short: has_had_a_log,
                is_salvaged: false,
            });
        }
        match self.open_if_sound().and_then(|sled| self.catch_up(sled)) {
            Ok(sled) => Ok(Opened { sled, may_be_short: false, is_salvaged: false }),
            Err(LogError::Damaged(cause)) => self.rebuild(&cause),
            Err(error) => Err(error),
        }
    }

    /// sled gets the file only once there is no doubt about it, since it writes as it opens.
    fn open_if_sound(&self) -> Result<SledStore, LogError> {
        let (log, suspect) = (self.data.log(), self.data.log().join(sled_store::SUSPECT));
        let has_lost_snapshot = sled_file::drop_damaged_snapshots(&log)?;
        if has_lost_snapshot {
            self.repairs.snapshot_dropped();
        }
        if self.watermark == Watermark::Missing && self.mirror.is_none() {
            return Err(LogError::Damaged("nothing says how long it should be".into()));
        }
        let inspection = sled_file::inspect(&log, self.expected());
        if inspection.has_hole {
            return Err(LogError::Damaged("a checksum does not match".into()));
        }
        if !inspection.has_commit || has_lost_snapshot || suspect.exists() {
            self.try_a_copy()?;
            let _ = fs::remove_file(suspect);
        }
        SledStore::open_again(&log)
    }

    /// Returns the last commit that is known to have been synced.
    fn expected(&self) -> Option<Stamp> {
        let head = self.mirror.and(self.end.head);
        let before_head = head.map(|head| Stamp { number: head.number.saturating_sub(1), ..head });
        match self.watermark {
            Watermark::Unstamped(_) => None,
            Watermark::Missing | Watermark::Unknown => before_head,
            Watermark::Stamped(stamp) => before_head
                .filter(|it| stamp.is_mirrored && it.number > stamp.number)
                .or(Some(stamp)),
        }
    }

    /// Lets sled open a copy of the file, reads all of that, and compares it with the mirror.
    pub(super) fn try_a_copy(&self) -> Result<(), LogError> {
        self.with_a_copy(CopyExtent::All, SledStore::open, |copy| {
            copy.check_length(self.watermark)?;
            let in_sled = Fingerprint::of_sled(copy)?;
            let stamp =
                copy.stamp()?.filter(|_| !matches!(self.watermark, Watermark::Unstamped(_)));
            let Some((stamp, mirror)) = stamp.zip(self.mirror) else { return Ok(()) };
            let (in_mirror, summary) = Fingerprint::of_mirror(mirror, stamp.number)?;
            match summary.leads_to(stamp)
                && stamp.position == copy.position()?
                && in_mirror != in_sled
            {
                true => Err(LogError::Damaged("it differs from its mirror".into())),
                false => Ok(()),
            }
        })?
    }

    pub(super) fn with_a_copy<T>(
        &self,
        extent: CopyExtent,
        open: fn(&Path) -> Result<SledStore, LogError>,
        read: impl FnOnce(&SledStore) -> T,
    ) -> Result<T, LogError> {
        let (staging, log) = (self.data.stage()?, self.data.log());
        sled_file::copy(&log, &staging.log(), extent).map_err(at(&log))?;
        open(&staging.log()).map(|copy| read(&copy))
    }

    /// Gives sled the commit that a kill has kept from it. If sled lacks more, it is damaged.
    fn catch_up(&self, sled: SledStore) -> Result<SledStore, LogError> {
        let Some(head) = self.mirror.and(self.end.head) else { return Ok(sled) };
        let position = sled.position()?;
        let number = match sled.stamp()? {
            None if position == Position(0) => return Err(LogError::Damaged("it is empty".into())),
            Some(stamp)
                if (stamp.log, stamp.position, stamp.is_mirrored) == (head.log, position, true) =>
            {
                stamp.number
            }
            // It has gone on without this mirror, so nothing in that follows from it.
            None | Some(_) => return Ok(sled),
        };
        match &self.end.last_commit {
            _ if head.number <= number => {}
            Some(frame) if head.number == number + 1 => {
                check_format(&sled)?;
                sled.commit(stamped(frame.writes.clone(), head))?;
            }
            _ => {
                let cause = "it ends before its mirror does, as an older copy would";
                return Err(LogError::Damaged(cause.into()));
            }
        }
        Ok(sled)
    }
}

/// Returns the write that sets [`Cursor::RESTORED_AT`].
pub(super) fn restored_now() -> Batch {
    let Cursor { name, value, .. } = Cursor::restored_at(SystemTime::now().into());
    Batch::from([(keys::cursor(&name), value.as_ref().map(to_bytes))])
}
