//! The one writer. Every check that two workflows could race on is made here.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Batch, Log, LogError, Marks, Store, keys};
use crate::record::{MAX_RECORD_BYTES, from_bytes, to_bytes};
use crate::{CodecError, Digest, FORMAT, Position, Record, Seq, WorkflowId};

/// With larger values, sled moves pages to blob files, which it never syncs.
const CHUNK_BYTES: usize = 4096;

/// One decision with everything that must land together with it.
#[derive(Clone, Debug)]
pub struct Append {
    pub record: Record,
    pub marks: Marks,
    pub attachments: Vec<String>,
}

/// Why an append was refused. Nothing of it is stored.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Conflict {
    #[error("workflow {0} has already taken this delivery")]
    Delivered(WorkflowId),
    #[error("workflow {0} holds the claim")]
    Claimed(WorkflowId),
    #[error("the record does not follow its workflow's last one")]
    Sequence,
    #[error("the record is over the limit of {} MB", MAX_RECORD_BYTES >> 20)]
    TooLarge,
}

pub struct Writer {
    log: Log,
}

impl Writer {
    pub fn open(store: Arc<dyn Store>) -> Result<Self, LogError> {
        let log = Log { store, durable: Arc::new(AtomicU64::new(0)) };
        if let Some(newer) = log.value::<u16>(keys::FORMAT)?.filter(|format| *format > FORMAT) {
            return Err(CodecError::NewerFormat(newer).into());
        }
        // This also syncs whatever a killed process had written but not yet synced.
        log.store.commit(Batch::from([(keys::FORMAT.to_vec(), Some(to_bytes(&FORMAT)))]))?;
        let last: Position = log.value(keys::LAST_POSITION)?.unwrap_or_default();
        log.durable.store(last.0, Ordering::Release);
        Ok(Self { log })
    }

    pub fn log(&self) -> Log {
        self.log.clone()
    }

    /// Checks each append against the log and the ones before it, then writes those that pass
    /// with one sync. After an error nobody knows what is on disk: open the log again.
    pub fn commit(&mut self, appends: &[Append]) -> Result<Vec<Result<(), Conflict>>, LogError> {
        let mut group = Group { log: &self.log, batch: Batch::new(), last: self.log.durable() };
        let verdicts = appends.iter().map(|append| group.add(append)).collect::<Result<_, _>>()?;
        let last = group.last;
        if last > self.log.durable() {
            group.put(keys::LAST_POSITION.to_vec(), &last);
            self.log.store.commit(group.batch)?;
            self.log.durable.store(last.0, Ordering::Release);
        }
        Ok(verdicts)
    }
}

/// The log as it will be once the batch lands.
struct Group<'a> {
    log: &'a Log,
    batch: Batch,
    last: Position,
}

impl Group<'_> {
    fn add(&mut self, append: &Append) -> Result<Result<(), Conflict>, LogError> {
        let Append { record, marks, attachments } = append;
        let id = record.workflow;
        let delivery = record.cause.delivery.as_deref().map(keys::delivery);
        if let Some(key) = &delivery
            && let Some((taker, _)) = self.get::<(WorkflowId, Position)>(key)?
        {
            return Ok(Err(Conflict::Delivered(taker)));
        }
        let Some(before) = self.marks_before(id, record.seq)? else {
            return Ok(Err(Conflict::Sequence));
        };
        for claim in marks.claims.iter().filter(|claim| !before.claims.contains(claim)) {
            if let Some(holder) = self.get(&keys::claim(claim))? {
                return Ok(Err(Conflict::Claimed(holder)));
            }
        }
        let bytes = record.encode();
        let position = self.last.next();
        let entry = to_bytes(&(position, marks));
        if bytes.len() > MAX_RECORD_BYTES || entry.len() > CHUNK_BYTES {
            return Ok(Err(Conflict::TooLarge));
        }

        self.last = position;
        self.put_chunked(&keys::record(position), &bytes);
        self.batch.insert(keys::entry(id, record.seq), Some(entry));
        if let Some(key) = delivery {
            self.put(key, &(id, position));
        }
        for text in attachments {
            let key = keys::attachment(&Digest::of(text));
            if self.log.store.get(&keys::chunk(&key, 0))?.is_none() {
                self.put_chunked(&key, text.as_bytes());
            }
        }
        self.move_marks(id, &before, marks);
        Ok(Ok(()))
    }

    /// `None` unless `seq` is the workflow's next.
    fn marks_before(&self, id: WorkflowId, seq: Seq) -> Result<Option<Marks>, LogError> {
        let marks_at = |seq| {
            let entry = self.get::<(Position, Marks)>(&keys::entry(id, seq))?;
            Ok::<_, LogError>(entry.map(|(_, marks)| marks))
        };
        match seq.0 {
            _ if marks_at(seq)?.is_some() => Ok(None),
            0 => Ok(None),
            1 => Ok(Some(Marks::default())),
            later => marks_at(Seq(later - 1)),
        }
    }

    fn move_marks(&mut self, id: WorkflowId, before: &Marks, after: &Marks) {
        let (old, new) = (index_entries(id, before), index_entries(id, after));
        for key in old.keys().filter(|key| !new.contains_key(*key)) {
            self.batch.insert(key.clone(), None);
        }
        self.batch.extend(new.into_iter().filter(|(key, _)| !old.contains_key(key)));
    }

    fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>, LogError> {
        match self.batch.get(key) {
            Some(pending) => Ok(pending.as_deref().map(from_bytes).transpose()?),
            None => self.log.value(key),
        }
    }

    fn put(&mut self, key: Vec<u8>, value: &impl Serialize) {
        self.batch.insert(key, Some(to_bytes(value)));
    }

    fn put_chunked(&mut self, key: &[u8], bytes: &[u8]) {
        for (number, chunk) in (0..).zip(bytes.chunks(CHUNK_BYTES)) {
            self.batch.insert(keys::chunk(key, number), Some(chunk.to_vec()));
        }
    }
}

fn index_entries(id: WorkflowId, marks: &Marks) -> Batch {
    let claims = marks.claims.iter().map(|claim| keys::claim(claim));
    let addresses = marks.addresses.iter().map(|address| keys::address(address));
    let naming_it = claims.chain(addresses).chain(marks.has_work.then(|| keys::has_work(id)));
    let deadline = marks.deadline.map(|at| (keys::deadline(at, id), Some(to_bytes(&(at, id)))));
    naming_it.map(|key| (key, Some(to_bytes(&id)))).chain(deadline).collect()
}
