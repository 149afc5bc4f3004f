//! The append-only log and its indexes. It has any number of readers and one [`Writer`]. Beneath them
//! is a [`Store`]. The service's is the [`MirroredStore`], which keeps sled and its mirror in step.

mod accounts;
mod audit;
mod chunks;
mod data_folder;
mod derive;
mod files;
mod group;
mod keys;
pub(crate) mod mirror;
mod mirrored;
mod reader;
mod set_aside;
mod sled_file;
mod sled_store;
pub(crate) mod stamp;
mod store;
mod transaction;
mod watermark;
mod write_buffer;
mod writer;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use audit::Audit;
pub use data_folder::{DataFolder, Staging};
pub use mirror::MirrorDir;
pub use mirrored::{Health, Maintenance, MirroredStore, Repair, Restoration};
pub use reader::{Log, Stored};
pub use sled_store::SledStore;
pub use store::{Batch, Store};
pub use writer::{Append, Conflict, Cursor, Reindex, Verdict, Writer};

use crate::record::to_bytes;
use crate::{CodecError, Digest, Position, Record, Seq, Spent, Timestamp, WorkflowId};

/// The positions of some consecutive records of a workflow, and its index entries after the last of them.
type HistoryPage = (Vec<Position>, IndexEntries);

/// What the indexes say about a workflow. It is stored with the positions of its records, so the
/// writer knows what to take back without trusting today's code to derive yesterday's index entries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndexEntries {
    /// Names that only one workflow may hold at a time.
    pub claims: Vec<String>,
    /// Names by which an arrival finds the workflow.
    pub addresses: Vec<String>,
    /// An effect is running or ready. Waiting on a person or a deadline is not work.
    pub has_work: bool,
    pub deadline: Option<Timestamp>,
    /// All that it has spent from each account. An account only grows: leaving one out here, or
    /// removing the workflow, gives nothing back.
    pub charges: BTreeMap<String, Spent>,
}

impl IndexEntries {
    fn batch(&self, id: WorkflowId) -> Batch {
        let claims = self.claims.iter().map(|claim| keys::claim(claim));
        let addresses = self.addresses.iter().map(|address| keys::address(address));
        let naming_it = claims.chain(addresses).chain(self.has_work.then(|| keys::has_work(id)));
        let deadline = self.deadline.map(|at| (keys::deadline(at, id), Some(to_bytes(&(at, id)))));
        naming_it.map(|key| (key, Some(to_bytes(&id)))).chain(deadline).collect()
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum LogError {
    #[error("another Tollgate process has the log open")]
    Locked,
    #[error("the log cannot be read or written: {0}")]
    Store(String),
    /// Only a [`SledStore`] gives this. A [`MirroredStore`] repairs the file, or says what to do.
    #[error("the log's file is damaged: {0}")]
    Damaged(String),
    #[error("the log cannot be used: {0}")]
    Format(#[from] CodecError),
    #[error("record {seq} of workflow {workflow} cannot be used: {cause}")]
    InWorkflow { workflow: WorkflowId, seq: Seq, cause: CodecError },
    #[error("the record at position {position} cannot be used: {cause}")]
    AtPosition { position: Position, cause: CodecError },
    #[error("attachment {0:?} is damaged")]
    Attachment(Digest),
}

impl LogError {
    fn store(cause: impl ToString) -> Self {
        Self::Store(cause.to_string())
    }

    pub fn in_record(record: &Record, cause: CodecError) -> Self {
        Self::InWorkflow { workflow: record.workflow, seq: record.seq, cause }
    }
}

/// No other claim has this character in its name.
const MEMBER_SEPARATOR: char = '\0';

/// Returns the claim that makes a workflow one of a group's [`Log::members`].
pub fn group_claim(group: &str, member: WorkflowId) -> String {
    format!("{group}{MEMBER_SEPARATOR}{member}")
}
