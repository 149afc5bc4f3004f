//! Reading the log.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::de::DeserializeOwned;

use super::{LogError, Marks, Store, keys};
use crate::record::from_bytes;
use crate::{CodecError, Digest, Position, Record, Seq, Timestamp, WorkflowId};

/// A cheap handle for reading. Records are read only up to the durable position.
#[derive(Clone)]
pub struct Log {
    pub(super) store: Arc<dyn Store>,
    pub(super) durable: Arc<AtomicU64>,
}

impl Log {
    /// The last record that is safely on disk.
    pub fn durable(&self) -> Position {
        Position(self.durable.load(Ordering::Acquire))
    }

    /// A workflow's records in order; none if there is no such workflow.
    pub fn history(&self, workflow: WorkflowId) -> Result<Vec<Record>, LogError> {
        let durable = self.durable();
        let (from, to) = (keys::entry(workflow, Seq(0)), keys::entry(workflow, Seq(u32::MAX)));
        let mut records = Vec::new();
        for (seq, (_, entry)) in (1..).map(Seq).zip(self.store.scan(&from, &to, usize::MAX)?) {
            let damaged = |cause| LogError::InWorkflow { workflow, seq, cause };
            let (position, _): (Position, Marks) = from_bytes(&entry).map_err(damaged)?;
            if position > durable {
                break;
            }
            let record =
                Record::decode(&self.chunked(&keys::record(position))?).map_err(damaged)?;
            if (record.workflow, record.seq) != (workflow, seq) {
                return Err(damaged(CodecError::Malformed("another is in its place".into())));
            }
            records.push(record);
        }
        Ok(records)
    }

    /// The record at a position up to [`Self::durable`].
    pub fn record(&self, position: Position) -> Result<Record, LogError> {
        Record::decode(&self.chunked(&keys::record(position))?)
            .map_err(|cause| LogError::AtPosition { position, cause })
    }

    pub fn attachment(&self, digest: &Digest) -> Result<String, LogError> {
        String::from_utf8(self.chunked(&keys::attachment(digest))?)
            .ok()
            .filter(|text| Digest::of(text) == *digest)
            .ok_or_else(|| LogError::Store(format!("attachment {digest:?} is damaged")))
    }

    pub fn holder(&self, claim: &str) -> Result<Option<WorkflowId>, LogError> {
        self.value(&keys::claim(claim))
    }

    pub fn addressee(&self, address: &str) -> Result<Option<WorkflowId>, LogError> {
        self.value(&keys::address(address))
    }

    /// The workflow that took this delivery, once that is on disk.
    pub fn recipient(&self, delivery: &str) -> Result<Option<WorkflowId>, LogError> {
        let taken: Option<(WorkflowId, Position)> = self.value(&keys::delivery(delivery))?;
        Ok(taken.filter(|(_, position)| *position <= self.durable()).map(|(id, _)| id))
    }

    /// A page of the workflows that have work, oldest first.
    pub fn with_work(
        &self,
        after: Option<WorkflowId>,
        limit: usize,
    ) -> Result<Vec<WorkflowId>, LogError> {
        self.page(keys::HAS_WORK, after.map(keys::has_work), limit)
    }

    /// A page of deadlines, soonest first.
    pub fn deadlines(
        &self,
        after: Option<(Timestamp, WorkflowId)>,
        limit: usize,
    ) -> Result<Vec<(Timestamp, WorkflowId)>, LogError> {
        self.page(keys::DEADLINES, after.map(|(at, id)| keys::deadline(at, id)), limit)
    }

    pub(super) fn value<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>, LogError> {
        Ok(self.store.get(key)?.map(|bytes| from_bytes(&bytes)).transpose()?)
    }

    fn page<T: DeserializeOwned>(
        &self,
        prefix: &[u8],
        after: Option<Vec<u8>>,
        limit: usize,
    ) -> Result<Vec<T>, LogError> {
        let from = after.map_or_else(|| prefix.to_vec(), keys::after);
        let pairs = self.store.scan(&from, &keys::end_of(prefix), limit)?;
        pairs.iter().map(|(_, value)| Ok(from_bytes(value)?)).collect()
    }

    fn chunked(&self, key: &[u8]) -> Result<Vec<u8>, LogError> {
        let chunks = self.store.scan(key, &keys::end_of(key), usize::MAX)?;
        Ok(chunks.into_iter().flat_map(|(_, chunk)| chunk).collect())
    }
}
