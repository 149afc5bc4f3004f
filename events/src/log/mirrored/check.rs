//! Reading both copies in full, and repairing each from the other.

use super::fingerprint::Fingerprint;
use super::{MirroredStore, OldFiles};
use crate::log::files::{self, locked};
use crate::log::{LogError, Store, set_aside};

/// The tails are folded into a new base once they are longer than this and than the base.
const COMPACT_FROM_BYTES: u64 = 16 << 20;

impl MirroredStore {
    /// Commits go on meanwhile. What it repairs, and what it cannot, is in [`Self::health`].
    pub fn check(&self) -> Result<(), LogError> {
        // This empties sled's cache, which would hide damage in the file.
        if files::has_room(self.data.path(), 0) {
            self.checkpoint()?;
        }
        for parent in [self.data.path(), self.place.folder()] {
            // What cannot be removed now is tried again at the next check.
            let _ = set_aside::remove_old(parent);
        }
        self.compare_and_mend()
    }

    /// The old files of the mirror are given up only after sled has been compared with them.
    pub(super) fn compare_and_mend(&self) -> Result<(), LogError> {
        let _turn = locked(&self.upkeep);
        self.compare()?;
        self.rewrite_if_owed()
    }

    pub(super) fn compare(&self) -> Result<(), LogError> {
        let mut writing = locked(&self.writing);
        let Some(mirror) = writing.mirror() else { return Ok(()) };
        if writing.tail.take_if(|tail| !tail.is_in_place()).is_some() {
            self.repairs.mirror_rewritten(&mirror, "has been removed or cut short");
            writing.owed = Some(OldFiles::SetAside);
            return Ok(());
        }
        let snapshot = self.snapshot(&mut writing);
        drop(writing);
        let stamp = snapshot.stamp;
        let in_sled = Fingerprint::of_snapshot(snapshot)?;
        let (in_mirror, survey) = Fingerprint::of_mirror(&mirror, stamp.number)?;

        let mut writing = locked(&self.writing);
        // Every frame has passed its checksums. sled can lose a write without noticing.
        if survey.leads_to(stamp) && in_mirror != in_sled {
            self.repair(&writing, "it differed from its mirror")?;
        }
        if writing.owed.is_some() {
            return Ok(());
        }
        if survey.is_damaged || !survey.leads_to(stamp) {
            self.repairs.mirror_rewritten(&mirror, "is damaged");
            writing.owed = Some(OldFiles::SetAside);
        } else if mirror.tail_bytes() > mirror.base_bytes().max(COMPACT_FROM_BYTES)
            && files::has_room(mirror.folder(), mirror.bytes())
        {
            writing.owed = Some(OldFiles::Remove);
        }
        Ok(())
    }
}
