//! A workflow's state, and where it stands in the log.

use tollgate_core::{Decision, Instance, replay};
use tollgate_events::log::{Append, IndexEntries, LogError};
use tollgate_events::{Cause, Digest, Record, Seq, Timestamp, WorkflowId};

use crate::shared::Shared;

pub(super) struct State {
    pub(super) instance: Box<dyn Instance>,
    pub(super) index_entries: IndexEntries,
    pub(super) seq: Seq,
    pub(super) last_at: Timestamp,
}

impl State {
    /// Or else the empty state of the kind that is `starting`. It comes with the
    /// index entries that the log holds.
    pub(super) fn replay(
        shared: &Shared,
        workflow: WorkflowId,
        starting: Option<&str>,
    ) -> Result<Option<(Self, IndexEntries)>, LogError> {
        // A new id has no history to read. If it had, the writer would refuse the first record.
        let (history, stored) = match starting {
            Some(_) => Default::default(),
            None => shared.journal.log().indexed_history(workflow)?,
        };
        let instance = match starting {
            Some(kind) => (shared.catalog)(kind, workflow),
            None => replay(shared.catalog, &history)?,
        };
        let (seq, last_at) =
            history.last().map(|record| (record.seq, record.at)).unwrap_or_default();
        Ok(instance.map(|instance| {
            (Self { index_entries: instance.index_entries(), instance, seq, last_at }, stored)
        }))
    }

    /// The append for a decision that the instance has just made.
    pub(super) fn advance(
        &mut self,
        workflow: WorkflowId,
        at: Timestamp,
        cause: Cause,
        Decision { events, attachments }: Decision,
    ) -> Append {
        (self.seq, self.index_entries, self.last_at) =
            (self.seq.next(), self.instance.index_entries(), at);
        let record = Record {
            workflow,
            kind: self.instance.kind().into(),
            seq: self.seq,
            at,
            cause,
            events,
            attachments: attachments.iter().map(|text| Digest::of(text)).collect(),
        };
        Append { record, index_entries: self.index_entries.clone(), attachments }
    }
}
