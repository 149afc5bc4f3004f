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
        for parent in [self.data.path(), self.location.folder()] {
            // What cannot be removed now is tried again at the next check.
            let _ = set_aside::remove_old(parent);
        }
        self.compare_and_repair()
    }

    /// The old files of the mirror are given up only after sled has been compared with them.
    pub(super) fn compare_and_repair(&self) -> Result<(), LogError> {
        let _exclusive = locked(&self.maintenance);
        self.compare()?;
        self.rewrite_if_needed()
    }

    pub(super) fn compare(&self) -> Result<(), LogError> {
        let mut state = locked(&self.state);
        let Some(mirror) = state.mirror() else { return Ok(()) };
        if state.tail.take_if(|tail| !tail.is_in_place()).is_some() {
            self.repairs.mirror_rewritten(&mirror, "has been removed or cut short");
            state.rewrite = Some(OldFiles::SetAside);
            return Ok(());
        }
        let snapshot = self.snapshot(&mut state);
        drop(state);
        let stamp = snapshot.stamp;
        let in_sled = Fingerprint::of_snapshot(snapshot)?;
        let (in_mirror, summary) = Fingerprint::of_mirror(&mirror, stamp.number)?;

        let mut state = locked(&self.state);
        // Every frame has passed its checksums. sled can lose a write without noticing.
        if summary.leads_to(stamp) && in_mirror != in_sled {
            self.repair(&state, "it differed from its mirror")?;
        }
        if state.rewrite.is_some() {
            return Ok(());
        }
        if summary.is_damaged || !summary.leads_to(stamp) {
            self.repairs.mirror_rewritten(&mirror, "is damaged");
            state.rewrite = Some(OldFiles::SetAside);
        } else if mirror.tail_bytes() > mirror.base_bytes().max(COMPACT_FROM_BYTES)
            && files::has_room(mirror.folder(), mirror.bytes())
        {
            state.rewrite = Some(OldFiles::Remove);
        }
        Ok(())
    }
}
