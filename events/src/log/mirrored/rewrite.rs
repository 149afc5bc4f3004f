//! Giving the mirror a new base from sled, which repairs it, brings it into step or compacts it.
//!
//! A mirror that cannot be written is no error of the log's. It is noted, and tried again later.

use super::opening::restored_now;
use super::{MirroredStore, OldFiles, Writing};
use crate::log::files::locked;
use crate::log::mirror::{Claim, NewBase};
use crate::log::stamp::Stamp;
use crate::log::{Batch, LogError};

impl MirroredStore {
    /// To call with the `upkeep` lock.
    pub(super) fn rewrite_if_owed(&self) -> Result<(), LogError> {
        let mut writing = locked(&self.writing);
        if writing.owed.is_none() {
            return Ok(());
        }
        let Some(mut base) = self.begin_base(&mut writing)? else { return Ok(()) };
        let snapshot = self.snapshot(&mut writing);
        drop(writing);
        let mut written = Ok(());
        for frame in snapshot {
            written = base.append(&frame?);
            if written.is_err() {
                break;
            }
        }
        let written = written.and_then(|()| base.sync());

        let mut writing = locked(&self.writing);
        let sets_aside = writing.owed == Some(OldFiles::SetAside);
        match written.and_then(|()| base.publish(sets_aside)).and_then(|()| self.place.settle()) {
            // An append has failed meanwhile, so yet another base is owed.
            Ok(()) if writing.tail.is_none() => {}
            Ok(()) => (writing.owed, writing.trouble) = (None, None),
            Err(error) => writing.trouble = Some(self.place.unwritable(&error)),
        }
        Ok(())
    }

    /// From here on, commits go to a tail that follows the new base.
    pub(super) fn begin_base(&self, writing: &mut Writing) -> Result<Option<NewBase>, LogError> {
        let is_in_step = writing.tail.is_some();
        if !is_in_step && !self.take_over(writing)? {
            return Ok(None);
        }
        let Some(mirror) = writing.claim.as_ref().map(|claim| claim.mirror.clone()) else {
            return Ok(None);
        };
        match self.place.own().and_then(|()| mirror.begin(writing.tail.as_mut())) {
            Ok((base, tail)) => {
                if !is_in_step {
                    // A number is left out, so that the new tail never seems to follow the old files.
                    let last = writing.stamp;
                    let stamp = Stamp { number: last.number + 2, is_mirrored: true, ..last };
                    self.write_to_sled(writing, stamp, Batch::new())?;
                }
                writing.tail = Some(tail);
                Ok(Some(base))
            }
            Err(error) => {
                writing.trouble = Some(self.place.unwritable(&error));
                Ok(None)
            }
        }
    }

    /// Claims the folder of a mirror that is out of step, and sets aside any other history in it.
    fn take_over(&self, writing: &mut Writing) -> Result<bool, LogError> {
        writing.claim = None;
        let claimed = self.place.claim().and_then(|claim| {
            let has_lost = self.clear_other_history(writing, &claim)?;
            Ok((claim, has_lost))
        });
        match claimed {
            Ok((claim, has_lost)) => {
                writing.claim = Some(claim);
                if has_lost {
                    self.write(writing, restored_now())?;
                }
            }
            Err(trouble) => writing.lose_mirror(trouble),
        }
        Ok(writing.claim.is_some())
    }

    /// Returns whether that history had more records than the log.
    fn clear_other_history(&self, writing: &mut Writing, claim: &Claim) -> Result<bool, String> {
        let (stamp, end) = (writing.stamp, claim.mirror.end());
        let Some(head) = end.head else { return Ok(false) };
        let has_more = head.position > stamp.position;
        if head.log == stamp.log && head.number <= stamp.number && !has_more {
            if end.is_damaged {
                writing.owed = Some(OldFiles::SetAside);
            }
            return Ok(false);
        }
        let is_of_earlier_log = self.place.is_inside() || (claim.is_ours && writing.is_new_log);
        if head.log != stamp.log && !is_of_earlier_log {
            return Err(self.place.taken("another log"));
        }
        claim.mirror.set_all_aside().map_err(|error| self.place.unwritable(&error))?;
        self.repairs.other_history(&claim.mirror, has_more);
        Ok(has_more)
    }
}
