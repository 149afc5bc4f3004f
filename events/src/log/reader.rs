//! Reading the log.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use serde::de::DeserializeOwned;

use super::{Entry, LogError, Marks, Store, keys};
use crate::record::from_bytes;
use crate::{CodecError, Digest, Position, Record, Seq, Spent, Timestamp, WorkflowId};

const PAGE: usize = 256;

/// A record, or the damage in its place.
pub type Stored = (Position, Result<Record, LogError>);

/// A cheap handle for reading. Records are read only up to the durable position.
#[derive(Clone)]
pub struct Log {
    pub(super) store: Arc<dyn Store>,
    pub(super) durable: Arc<AtomicU64>,
    pub(super) pins: Arc<RwLock<()>>,
}

impl Log {
    pub(super) fn over(store: Arc<dyn Store>, durable: Position) -> Self {
        Self { store, durable: Arc::new(durable.0.into()), pins: Arc::default() }
    }

    /// The last record that is safely on disk.
    pub fn durable(&self) -> Position {
        Position(self.durable.load(Ordering::Acquire))
    }

    /// While this is held, no workflow is removed. Records never change otherwise.
    pub fn pin(&self) -> RwLockReadGuard<'_, ()> {
        self.pins.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// A workflow's records in order; none if there is no such workflow.
    pub fn history(&self, workflow: WorkflowId) -> Result<Vec<Record>, LogError> {
        Ok(self.marked_history(workflow)?.0)
    }

    /// The same, with its latest marks. While it is being written to, those can be ahead.
    pub fn marked_history(&self, workflow: WorkflowId) -> Result<(Vec<Record>, Marks), LogError> {
        let (mut records, (positions, marks)) = (Vec::new(), self.entries(workflow)?);
        for (seq, position) in (1..).map(Seq).zip(positions) {
            let damaged = |cause| LogError::InWorkflow { workflow, seq, cause };
            let record =
                Record::decode(&self.chunked(&keys::record(position))?).map_err(damaged)?;
            if (record.workflow, record.seq) != (workflow, seq) {
                return Err(damaged(CodecError::Malformed("another is in its place".into())));
            }
            records.push(record);
        }
        Ok((records, marks))
    }

    /// Those of a workflow's records that are not damaged.
    pub fn readable_history(&self, workflow: WorkflowId) -> Result<Vec<Record>, LogError> {
        let (positions, _) = self.entries(workflow)?;
        Ok(positions.into_iter().filter_map(|position| self.record(position).ok()).collect())
    }

    /// A workflow's last sequence number and marks. It reads no record.
    pub fn head(&self, workflow: WorkflowId) -> Result<Option<(Seq, Marks)>, LogError> {
        let (positions, marks) = self.entries(workflow)?;
        Ok((!positions.is_empty()).then_some((Seq(positions.len() as u32), marks)))
    }

    /// The record at a position up to [`Self::durable`].
    pub fn record(&self, position: Position) -> Result<Record, LogError> {
        Record::decode(&self.chunked(&keys::record(position))?).map_err(|cause| {
            match self.owner(position) {
                Some((workflow, seq)) => LogError::InWorkflow { workflow, seq, cause },
                None => LogError::AtPosition { position, cause },
            }
        })
    }

    /// The positions that hold a record, from `after` up to and including `last`. Removing a
    /// workflow leaves gaps.
    pub fn positions(
        &self,
        after: Position,
        last: Position,
    ) -> impl Iterator<Item = Result<Position, LogError>> {
        let next = move |after: Position| {
            let found = self.store.scan(
                &keys::record(after.next()),
                &keys::record(last.max(after).next()),
                1,
            )?;
            Ok(found.first().and_then(|(key, _)| keys::position_in(key)))
        };
        std::iter::successors(next(after).transpose(), move |found| {
            next(*found.as_ref().ok()?).transpose()
        })
    }

    /// The durable records after a position, a page at a time, and none at the end. It needs
    /// no pin: a workflow that is removed meanwhile just stops short, and its tombstone follows.
    pub fn records(&self, after: Position) -> Result<Vec<Stored>, LogError> {
        let (last, mut records, mut position) = (self.durable(), Vec::new(), after.next());
        // Not by one scan: sled's cache counts a page only after some 64 visits to its shard, so
        // visiting each page just once would keep thousands of them in memory.
        while position <= last && records.len() < PAGE {
            let bytes = self.chunked(&keys::record(position))?;
            if bytes.is_empty() {
                let Some(next) = self.positions(position, last).next() else { break };
                position = next?;
                continue;
            }
            match Record::decode(&bytes).or_else(|_| self.record(position)) {
                Err(error @ LogError::Store(_)) => return Err(error),
                Err(_) if self.chunked(&keys::record(position))?.is_empty() => {}
                record => records.push((position, record)),
            }
            position = position.next();
        }
        Ok(records)
    }

    pub(crate) fn positions_of(&self, workflow: WorkflowId) -> Result<Vec<Position>, LogError> {
        Ok(self.entries(workflow)?.0)
    }

    /// The positions up to `last` that a workflow's index names, but that hold no record.
    pub(crate) fn lost(&self, last: Position) -> Result<Vec<Position>, LogError> {
        let mut lost = Vec::new();
        for pair in self.pairs(keys::ENTRIES) {
            let (positions, _) = from_bytes::<Entry>(&pair?.1).unwrap_or_default();
            for position in positions.into_iter().filter(|position| *position <= last) {
                if self.store.get(&keys::chunk(&keys::record(position), 0))?.is_none() {
                    lost.push(position);
                }
            }
        }
        Ok(lost)
    }

    /// The ids of all workflows from `after` on, in order.
    pub fn workflows(
        &self,
        after: Option<WorkflowId>,
    ) -> impl Iterator<Item = Result<WorkflowId, LogError>> {
        let next = |after: Option<WorkflowId>| {
            let from = after
                .map_or(keys::ENTRIES.to_vec(), |id| keys::after(keys::entry(id, Seq(u32::MAX))));
            let found = self.store.scan(&from, &keys::end_of(keys::ENTRIES), 1)?;
            Ok(found.first().and_then(|(key, _)| keys::entry_in(key)).map(|(id, _)| id))
        };
        std::iter::successors(next(after).transpose(), move |found| {
            next(Some(*found.as_ref().ok()?)).transpose()
        })
    }

    pub fn attachment(&self, digest: &Digest) -> Result<String, LogError> {
        String::from_utf8(self.chunked(&keys::attachment(digest))?)
            .ok()
            .filter(|text| Digest::of(text) == *digest)
            .ok_or(LogError::Attachment(*digest))
    }

    pub fn holder(&self, claim: &str) -> Result<Option<WorkflowId>, LogError> {
        self.value(&keys::claim(claim))
    }

    /// The workflows that hold a [seat](super::seat_in) in it, oldest first.
    pub fn members(&self, circle: &str) -> Result<Vec<WorkflowId>, LogError> {
        let seats = keys::circle(circle);
        let members = self.pairs(&seats).map(|pair| Ok(from_bytes(&pair?.1)?));
        let mut members = members.collect::<Result<Vec<_>, LogError>>()?;
        members.sort();
        Ok(members)
    }

    pub fn addressee(&self, address: &str) -> Result<Option<WorkflowId>, LogError> {
        self.value(&keys::address(address))
    }

    /// What all workflows together have spent from an account.
    pub fn spent(&self, account: &str) -> Result<Spent, LogError> {
        Ok(self.value(&keys::account(account))?.unwrap_or_default())
    }

    /// How far a source of triggers has been read. Unlike an index, it is never rebuilt: without
    /// one, the source starts from now.
    pub fn cursor(&self, name: &str) -> Result<Option<String>, LogError> {
        self.value(&keys::cursor(name))
    }

    /// What a source of triggers has acknowledged and not yet dealt with, by id, oldest first.
    pub fn queue(&self, name: &str) -> Result<Vec<(WorkflowId, String)>, LogError> {
        let item = |pair: Result<(Vec<u8>, Vec<u8>), LogError>| {
            let (key, value) = pair?;
            let id = uuid::Uuid::from_bytes(key.last_chunk().copied().unwrap_or_default());
            Ok((WorkflowId(id), from_bytes(&value)?))
        };
        self.pairs(&keys::queue(name)).map(item).collect()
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

    /// The position of each durable record of a workflow, and its latest marks.
    pub(super) fn entries(&self, workflow: WorkflowId) -> Result<Entry, LogError> {
        let durable = self.durable();
        let (from, to) = (keys::entry(workflow, Seq(1)), keys::entry(workflow, Seq(u32::MAX)));
        let (mut positions, mut latest) = Entry::default();
        for (_, entry) in self.store.scan(&from, &to, usize::MAX)? {
            let seq = Seq(positions.len() as u32).next();
            let (more, marks): Entry = from_bytes(&entry)
                .map_err(|cause| LogError::InWorkflow { workflow, seq, cause })?;
            positions.extend(more.into_iter().filter(|position| *position <= durable));
            latest = marks;
        }
        Ok((positions, latest))
    }

    /// Every pair whose key starts with `prefix`, read a page at a time.
    pub(super) fn pairs(
        &self,
        prefix: &[u8],
    ) -> impl Iterator<Item = Result<(Vec<u8>, Vec<u8>), LogError>> {
        let end = keys::end_of(prefix);
        let first = self.store.scan(prefix, &end, PAGE);
        let pages = std::iter::successors(Some(first), move |page| {
            let (last, _) = page.as_ref().ok()?.last()?;
            Some(self.store.scan(&keys::after(last.clone()), &end, PAGE))
        });
        pages.flat_map(|page| {
            page.map_or_else(|error| vec![Err(error)], |page| page.into_iter().map(Ok).collect())
        })
    }

    pub(super) fn value<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>, LogError> {
        Ok(self.store.get(key)?.map(|bytes| from_bytes(&bytes)).transpose()?)
    }

    /// Goes through every entry, so it is only for naming a damaged record.
    fn owner(&self, position: Position) -> Option<(WorkflowId, Seq)> {
        self.pairs(keys::ENTRIES).flatten().find_map(|(key, entry)| {
            let place =
                from_bytes::<Entry>(&entry).ok()?.0.iter().position(|at| *at == position)?;
            keys::entry_in(&key).map(|(workflow, first)| (workflow, Seq(first.0 + place as u32)))
        })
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

    /// Nearly every value is one chunk, and a `get` is much cheaper than a scan.
    fn chunked(&self, key: &[u8]) -> Result<Vec<u8>, LogError> {
        let mut bytes = Vec::new();
        for number in 0.. {
            let Some(chunk) = self.store.get(&keys::chunk(key, number))? else { break };
            bytes.extend_from_slice(&chunk);
            if chunk.len() < keys::CHUNK_BYTES {
                break;
            }
        }
        Ok(bytes)
    }
}
