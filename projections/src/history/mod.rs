//! One workflow's history in detail. Everything here is derived from its records on request.

mod evidence;
mod readable;
mod snapshot;
mod timeline;

use tollgate_events::log::{Log, LogError};
use tollgate_events::run::RunEvent;
use tollgate_events::{Digest, Family, Record, Seq, WorkflowId};
use tollgate_workflows::{Instance, catalog, replay};

pub use evidence::Call;
pub(crate) use evidence::{Evidence, GateRevision};
pub use readable::readable;
pub(crate) use snapshot::Node;
pub use snapshot::{Change, Snapshot};
pub use timeline::TimelineEntry;

/// A workflow's records, of which there is at least one.
pub struct History(Vec<Record>);

impl History {
    /// `None` if there are no records, or the workflow has been removed.
    pub fn new(records: Vec<Record>) -> Option<Self> {
        records.first().is_some_and(|first| !first.is_tombstone()).then_some(Self(records))
    }

    pub fn read(log: &Log, workflow: WorkflowId) -> Result<Option<Self>, LogError> {
        log.history(workflow).map(Self::new)
    }

    pub fn last(&self) -> Seq {
        Seq(self.0.len() as u32)
    }

    pub fn record(&self, seq: Seq) -> Option<&Record> {
        self.0.get((seq.0 as usize).checked_sub(1)?)
    }

    pub(crate) fn has_attachment(&self, digest: &Digest) -> bool {
        self.0.iter().any(|record| record.attachments.contains(digest))
    }

    /// The records after this one.
    pub fn timeline(&self, after: Seq) -> impl Iterator<Item = Result<TimelineEntry, LogError>> {
        self.0.iter().skip(after.0 as usize).map(TimelineEntry::of)
    }

    /// The workflow as today's code makes it of the records up to this one. `None` if there is no
    /// such record.
    pub fn replay(&self, up_to: Seq) -> Result<Option<Box<dyn Instance>>, LogError> {
        replay(catalog, self.0.get(..up_to.0 as usize).unwrap_or_default())
    }

    /// The shared events up to a record, each with its record.
    fn shared(&self, up_to: Seq) -> Result<Vec<(&Record, RunEvent)>, LogError> {
        let mut shared = Vec::new();
        for record in self.0.iter().take(up_to.0 as usize) {
            for stored in &record.events {
                let event =
                    RunEvent::decode(stored).map_err(|it| LogError::in_record(record, it))?;
                shared.extend(event.map(|event| (record, event)));
            }
        }
        Ok(shared)
    }
}
