//! Reading the log.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::accounts::AccountCache;
use super::store::Pair;
use super::{HistoryPage, IndexEntries, LogError, Store, chunks, keys};
use crate::record::from_bytes;
use crate::{CodecError, Digest, Position, Record, Seq, Timestamp, WorkflowId};

const PAGE: usize = 256;

/// A record, or the damage in its place.
pub type Stored = (Position, Result<Record, LogError>);

/// A cheap handle for reading. Records are read only up to the durable position.
#[derive(Clone)]
pub struct Log {
    pub(super) store: Arc<dyn Store>,
    pub(super) durable: Arc<AtomicU64>,
    pub(super) pins: Arc<RwLock<()>>,
    pub(super) accounts: Arc<AccountCache>,
}

impl Log {
    pub(super) fn over(store: Arc<dyn Store>, durable: Position) -> Self {
        let (pins, accounts) = Default::default();
        Self { store, durable: Arc::new(durable.0.into()), pins, accounts }
    }

    /// Returns the position of the last record that is safely on disk.
    pub fn durable(&self) -> Position {
        Position(self.durable.load(Ordering::Acquire))
    }

    /// While this is held, no workflow is removed. Records never change otherwise.
    pub fn pin(&self) -> RwLockReadGuard<'_, ()> {
        self.pins.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns a workflow's records in order, or none if there is no such workflow.
    pub fn history(&self, workflow: WorkflowId) -> Result<Vec<Record>, LogError> {
        Ok(self.indexed_history(workflow)?.0)
    }

    /// Returns a workflow's records and its latest index entries. During a write, the index entries can be ahead.
    pub fn indexed_history(
        &self,
        workflow: WorkflowId,
    ) -> Result<(Vec<Record>, IndexEntries), LogError> {
        let (mut records, (positions, index_entries)) = (Vec::new(), self.index_of(workflow)?);
        for (seq, position) in (1..).map(Seq).zip(positions) {
            let damaged = |cause| LogError::InWorkflow { workflow, seq, cause };
            let record = self.decode(position)?.map_err(damaged)?;
            if (record.workflow, record.seq) != (workflow, seq) {
                return Err(damaged(CodecError::Malformed("another is in its place".into())));
            }
            records.push(record);
        }
        Ok((records, index_entries))
    }

    /// Returns those of a workflow's records that are not damaged.
    pub fn readable_history(&self, workflow: WorkflowId) -> Result<Vec<Record>, LogError> {
        let (positions, _) = self.index_of(workflow)?;
        Ok(positions.into_iter().filter_map(|position| self.record(position).ok()).collect())
    }

    /// Returns a workflow's last sequence number and index entries. It reads no record.
    pub fn head(&self, workflow: WorkflowId) -> Result<Option<(Seq, IndexEntries)>, LogError> {
        let (positions, index_entries) = self.index_of(workflow)?;
        Ok((!positions.is_empty()).then_some((Seq(positions.len() as u32), index_entries)))
    }

    /// Returns the record at a position up to [`Self::durable`].
    pub fn record(&self, position: Position) -> Result<Record, LogError> {
        self.decode(position)?.map_err(|cause| self.damage_at(position, cause))
    }

    /// Lists the positions that hold a record, from `after` up to and including `last`. Removing a
    /// workflow leaves gaps.
    pub fn positions(
        &self,
        after: Position,
        last: Position,
    ) -> impl Iterator<Item = Result<Position, LogError>> {
        let next = move |after: Position| {
            let (from, to) = (keys::record(after.next()), keys::record(last.max(after).next()));
            let found = self.store.scan(&from, &to, 1)?;
            Ok(found.first().and_then(|(key, _)| keys::position_in(key)))
        };
        std::iter::successors(next(after).transpose(), move |found| {
            next(*found.as_ref().ok()?).transpose()
        })
    }

    /// Returns the next page of durable records after a position, which is empty at the end. It needs
    /// no pin: a workflow that is removed meanwhile just stops short, and its tombstone follows.
    pub fn records(&self, after: Position) -> Result<Vec<Stored>, LogError> {
        let (last, mut records, mut position) = (self.durable(), Vec::new(), after.next());
        // Each record is read on its own. sled's cache counts a page only after some 64 visits to its
        // shard, so a scan, which visits each page once, would keep thousands of them in memory.
        while position <= last && records.len() < PAGE {
            match self.decode(position)? {
                Ok(record) => records.push((position, Ok(record))),
                Err(cause) if self.has_record(position)? => {
                    records.push((position, Err(self.damage_at(position, cause))));
                }
                Err(_) => {
                    let Some(next) = self.positions(position, last).next() else { break };
                    position = next?;
                    continue;
                }
            }
            position = position.next();
        }
        Ok(records)
    }

    pub(crate) fn positions_of(&self, workflow: WorkflowId) -> Result<Vec<Position>, LogError> {
        Ok(self.index_of(workflow)?.0)
    }

    /// Returns the positions up to `last` that a workflow's index names, but that hold no record.
    pub(crate) fn lost(&self, last: Position) -> Result<Vec<Position>, LogError> {
        let mut lost = Vec::new();
        for pair in self.pairs(keys::HISTORY_PAGES) {
            let (positions, _) = from_bytes::<HistoryPage>(&pair?.1).unwrap_or_default();
            for position in positions.into_iter().filter(|position| *position <= last) {
                if !self.has_record(position)? {
                    lost.push(position);
                }
            }
        }
        Ok(lost)
    }

    /// Lists the ids of all workflows from `after` on, in order.
    pub fn workflows(
        &self,
        after: Option<WorkflowId>,
    ) -> impl Iterator<Item = Result<WorkflowId, LogError>> {
        let next = |after: Option<WorkflowId>| {
            let from = after.map_or(keys::HISTORY_PAGES.to_vec(), |id| {
                keys::after(keys::history_page(id, Seq(u32::MAX)))
            });
            let found = self.store.scan(&from, &keys::end_of(keys::HISTORY_PAGES), 1)?;
            Ok(found.first().and_then(|(key, _)| keys::start_of_page(key)).map(|(id, _)| id))
        };
        std::iter::successors(next(after).transpose(), move |found| {
            next(Some(*found.as_ref().ok()?)).transpose()
        })
    }

    pub fn attachment(&self, digest: &Digest) -> Result<String, LogError> {
        let bytes = self.assemble(&keys::attachment(digest))?.ok();
        bytes
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .filter(|text| Digest::of(text) == *digest)
            .ok_or(LogError::Attachment(*digest))
    }

    pub fn holder(&self, claim: &str) -> Result<Option<WorkflowId>, LogError> {
        self.value(&keys::claim(claim))
    }

    /// Returns the workflows that hold a [claim](super::group_claim) in the group, oldest first.
    pub fn members(&self, group: &str) -> Result<Vec<WorkflowId>, LogError> {
        let prefix = keys::claim_group(group);
        let members = self.pairs(&prefix).map(|pair| Ok(from_bytes(&pair?.1)?));
        let mut members = members.collect::<Result<Vec<_>, LogError>>()?;
        members.sort();
        Ok(members)
    }

    pub fn addressee(&self, address: &str) -> Result<Option<WorkflowId>, LogError> {
        self.value(&keys::address(address))
    }

    /// Returns how far a source of triggers has been read. Unlike an index, a cursor is never
    /// rebuilt: without one, the source starts from now.
    pub fn cursor(&self, name: &str) -> Result<Option<String>, LogError> {
        self.value(&keys::cursor(name))
    }

    /// Returns what a source of triggers has acknowledged and not yet dealt with, oldest first.
    pub fn queue(&self, name: &str) -> Result<Vec<(WorkflowId, String)>, LogError> {
        let item = |pair: Result<Pair, LogError>| {
            let (key, value) = pair?;
            let id = uuid::Uuid::from_bytes(key.last_chunk().copied().unwrap_or_default());
            Ok((WorkflowId(id), from_bytes(&value)?))
        };
        self.pairs(&keys::queue(name)).map(item).collect()
    }

    /// Returns the workflow that took the input with this idempotency key, once that is on disk.
    pub fn recipient(&self, idempotency_key: &str) -> Result<Option<WorkflowId>, LogError> {
        for key in keys::idempotency_in_any_format(idempotency_key) {
            if let Some((workflow, position)) = self.value::<(WorkflowId, Position)>(&key)? {
                return Ok((position <= self.durable()).then_some(workflow));
            }
        }
        Ok(None)
    }

    /// Returns a page of the workflows that have work, oldest first.
    pub fn with_work(
        &self,
        after: Option<WorkflowId>,
        limit: usize,
    ) -> Result<Vec<WorkflowId>, LogError> {
        self.page(keys::HAS_WORK, after.map(keys::has_work), limit)
    }

    /// Returns a page of deadlines, soonest first.
    pub fn deadlines(
        &self,
        after: Option<(Timestamp, WorkflowId)>,
        limit: usize,
    ) -> Result<Vec<(Timestamp, WorkflowId)>, LogError> {
        self.page(keys::DEADLINES, after.map(|(at, id)| keys::deadline(at, id)), limit)
    }

    /// Returns the position of each durable record of a workflow, and its latest index entries.
    pub(super) fn index_of(&self, workflow: WorkflowId) -> Result<HistoryPage, LogError> {
        let durable = self.durable();
        let (from, to) =
            (keys::history_page(workflow, Seq(1)), keys::history_page(workflow, Seq(u32::MAX)));
        let (mut positions, mut latest) = HistoryPage::default();
        for (_, page) in self.store.scan(&from, &to, usize::MAX)? {
            let seq = Seq(positions.len() as u32).next();
            let (more, index_entries): HistoryPage =
                from_bytes(&page).map_err(|cause| LogError::InWorkflow { workflow, seq, cause })?;
            positions.extend(more.into_iter().filter(|position| *position <= durable));
            latest = index_entries;
        }
        Ok((positions, latest))
    }

    /// Lists every pair whose key starts with `prefix`, and reads them a page at a time.
    pub(super) fn pairs(&self, prefix: &[u8]) -> impl Iterator<Item = Result<Pair, LogError>> {
        let end = keys::end_of(prefix);
        let first = self.store.scan(prefix, &end, PAGE);
        let pages = std::iter::successors(Some(first), move |page| {
            let (last, _) = page.as_ref().ok()?.last()?;
            Some(self.store.scan(&keys::after(last.clone()), &end, PAGE))
        });
        pages.flatten_ok()
    }

    pub(super) fn value<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>, LogError> {
        Ok(self.store.get(key)?.map(|bytes| from_bytes(&bytes)).transpose()?)
    }

    /// Names a damaged record by its workflow, if it can. This goes through every history page.
    fn damage_at(&self, position: Position, cause: CodecError) -> LogError {
        let owner = self.pairs(keys::HISTORY_PAGES).flatten().find_map(|(key, page)| {
            let (positions, _) = from_bytes::<HistoryPage>(&page).ok()?;
            let index = positions.iter().position(|at| *at == position)?;
            keys::start_of_page(&key).map(|(id, first)| (id, Seq(first.0 + index as u32)))
        });
        match owner {
            Some((workflow, seq)) => LogError::InWorkflow { workflow, seq, cause },
            None => LogError::AtPosition { position, cause },
        }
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

    fn has_record(&self, position: Position) -> Result<bool, LogError> {
        Ok(self.store.get(&keys::part(&keys::record(position), 0))?.is_some())
    }

    fn decode(&self, position: Position) -> Result<Result<Record, CodecError>, LogError> {
        Ok(self.assemble(&keys::record(position))?.and_then(|bytes| Record::decode(&bytes)))
    }

    /// The outer error is the store's. The inner one is damage to this value alone.
    fn assemble(&self, key: &[u8]) -> Result<Result<Vec<u8>, CodecError>, LogError> {
        match chunks::read(&*self.store, key) {
            Err(LogError::Format(cause)) => Ok(Err(cause)),
            bytes => bytes.map(Ok),
        }
    }
}
