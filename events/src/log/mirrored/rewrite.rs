//! Giving the mirror a new base from sled, which repairs it, brings it into step or compacts it.
//!
//! A mirror that cannot be written is no error of the log's. It is noted, and tried again later.

use super::opening::restored_now;
use super::{MirroredStore, OldFiles, WriteState};
use crate::log::files::locked;
use crate::log::mirror::{MirrorLock, NewBase};
use crate::log::stamp::Stamp;
use crate::log::{Batch, LogError};

impl MirroredStore {
    /// The caller must hold the `maintenance` lock.
    pub(super) fn rewrite_if_needed(&self) -> Result<(), LogError> {
        let mut state = locked(&self.state);
        if state.rewrite.is_none() {
            return Ok(());
        }
        let Some(mut base) = self.begin_base(&mut state)? else { return Ok(()) };
        let snapshot = self.snapshot(&mut state);
        drop(state);
        let mut written = Ok(());
        for frame in snapshot {
            written = base.append(&frame?);
            if written.is_err() {
                break;
            }
        }
        let written = written.and_then(|()| base.sync());

        let mut state = locked(&self.state);
        let sets_aside = state.rewrite == Some(OldFiles::SetAside);
        match written.and_then(|()| base.publish(sets_aside)).and_then(|()| self.location.save()) {
            // An append has failed meanwhile, so yet another base is needed.
            Ok(()) if state.tail.is_none() => {}
            Ok(()) => (state.rewrite, state.trouble) = (None, None),
            Err(error) => state.trouble = Some(self.location.unwritable(&error)),
        }
        Ok(())
    }

    /// From here on, commits go to a tail that follows the new base.
    pub(super) fn begin_base(&self, state: &mut WriteState) -> Result<Option<NewBase>, LogError> {
        let is_in_step = state.tail.is_some();
        if !is_in_step && !self.take_over(state)? {
            return Ok(None);
        }
        let Some(mirror) = state.lock.as_ref().map(|lock| lock.mirror.clone()) else {
            return Ok(None);
        };
        match self.location.write_owner().and_then(|()| mirror.begin(state.tail.as_mut())) {
            Ok((base, tail)) => {
                if !is_in_step {
                    // A number is left out, so that the new tail never seems to follow the old files.
                    let last = state.stamp;
                    let stamp = Stamp { number: last.number + 2, is_mirrored: true, ..last };
                    self.write_to_sled(state, stamp, Batch::new())?;
                }
                state.tail = Some(tail);
                Ok(Some(base))
            }
            Err(error) => {
                state.trouble = Some(self.location.unwritable(&error));
                Ok(None)
            }
        }
    }

    /// Locks the folder of a mirror that is out of step, and sets aside any other history in it.
    fn take_over(&self, state: &mut WriteState) -> Result<bool, LogError> {
        state.lock = None;
        let acquired = self.location.lock().and_then(|lock| {
            let has_lost = self.clear_other_history(state, &lock)?;
            Ok((lock, has_lost))
        });
        match acquired {
            Ok((lock, has_lost)) => {
                state.lock = Some(lock);
                if has_lost {
                    self.write(state, restored_now())?;
                }
            }
            Err(trouble) => state.lose_mirror(trouble),
        }
        Ok(state.lock.is_some())
    }

    /// Returns whether that history had more records than the log.
    fn clear_other_history(
        &self,
        state: &mut WriteState,
        lock: &MirrorLock,
    ) -> Result<bool, String> {
        let (stamp, end) = (state.stamp, lock.mirror.end());
        let Some(head) = end.head else { return Ok(false) };
        let has_more = head.position > stamp.position;
        if head.log == stamp.log && head.number <= stamp.number && !has_more {
            if end.is_damaged {
                state.rewrite = Some(OldFiles::SetAside);
            }
            return Ok(false);
        }
        let is_of_earlier_log = self.location.is_inside() || (lock.is_ours && state.is_new_log);
        if head.log != stamp.log && !is_of_earlier_log {
            return Err(self.location.in_use_by("another log"));
        }
        lock.mirror.set_all_aside().map_err(|error| self.location.unwritable(&error))?;
        self.repairs.other_history(&lock.mirror, has_more);
        Ok(has_more)
    }
}
