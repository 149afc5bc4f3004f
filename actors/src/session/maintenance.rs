//! The writes that are no decisions: repairing a workflow's index entries, and removing it.

use tollgate_events::log::{Append, IndexEntries, Reindex};
use tollgate_events::{Record, Seq, Timestamp};

use super::Session;
use crate::Rejection;
use crate::journal::Write;

impl Session {
    /// A conflict leaves the old index entries, and the workflow's next append meets it again.
    pub(super) async fn reindex(
        &self,
        seq: Seq,
        index_entries: IndexEntries,
    ) -> Result<(), Rejection> {
        let reindex = Reindex { workflow: self.workflow, seq, index_entries };
        self.shared.journal.write(Write::Reindex(reindex)).await.map(drop)
    }

    /// Removes the workflow if it has ended, has no pending work, and was last heard of before `cutoff`.
    pub(super) async fn remove_if_over(&mut self, cutoff: Timestamp) -> Result<(), Rejection> {
        self.take(None, None).await?;
        let is_over =
            self.view().is_some_and(|it| it.has_ended() && !it.busy && it.gates.is_empty());
        if !is_over || self.loaded()?.last_at >= cutoff {
            return Ok(());
        }
        let Ok(history) = self.shared.journal.log().history(self.workflow) else { return Ok(()) };
        let idempotency_keys = history.iter().flat_map(Record::idempotency_keys).cloned().collect();
        let tombstone = Append::tombstone(self.workflow, self.shared.clock.now(), idempotency_keys);
        self.state = None;
        if self.shared.journal.write(Write::Append(Box::new(tombstone))).await?.is_ok() {
            tracing::info!("Removed, since it ended long enough ago");
        }
        Ok(())
    }
}
