//! The one writer, and the writes that it takes.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::group::Group;
use super::{Batch, IndexEntries, Log, LogError, Store, keys};
use crate::record::{MAX_RECORD_BYTES, from_bytes, to_bytes};
use crate::{Cause, CodecError, FORMAT, Position, Record, Seq, Source, Timestamp, WorkflowId};

/// One decision with everything that must be committed together with it.
#[derive(Clone, Debug)]
pub struct Append {
    pub record: Record,
    pub index_entries: IndexEntries,
    pub attachments: Vec<String>,
}

impl Append {
    /// Returns a record that takes the place of a workflow's whole history.
    pub fn tombstone(workflow: WorkflowId, at: Timestamp, idempotency_keys: Vec<String>) -> Self {
        let cause = Cause { source: Source::Removal(idempotency_keys), idempotency_key: None };
        let (kind, events, attachments) = Default::default();
        let record = Record { workflow, kind, seq: Seq(1), at, cause, events, attachments };
        Self { record, index_entries: IndexEntries::default(), attachments: Vec::new() }
    }
}

/// Other index entries for a workflow whose last record is `seq`. Index entries are derived, so this is no event.
#[derive(Clone, Debug)]
pub struct Reindex {
    pub workflow: WorkflowId,
    pub seq: Seq,
    pub index_entries: IndexEntries,
}

#[derive(Clone, Debug)]
pub struct Cursor {
    pub name: String,
    /// If set, it is the item with this id in the queue `name`. See [`Log::queue`].
    pub item: Option<WorkflowId>,
    pub value: Option<String>,
}

impl Cursor {
    /// Its value is the last time, in Unix milliseconds, at which the log was restored, imported
    /// or repaired with a loss. Things may have been created before then that the log does not know.
    pub const RESTORED_AT: &str = "restored_at";
    /// It has the value of [`Self::RESTORED_AT`] if that restore may have been a mere power cut.
    pub const SUSPECTED_AT: &str = "restore_suspected_at";

    pub fn restored_at(time: Timestamp) -> Self {
        Self { name: Self::RESTORED_AT.into(), item: None, value: Some(time.0.to_string()) }
    }

    pub fn suspected_at(time: Timestamp) -> Self {
        Self { name: Self::SUSPECTED_AT.into(), ..Self::restored_at(time) }
    }
}

/// Why a write was refused. Nothing of it is stored.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Conflict {
    #[error("workflow {0} has already taken this idempotency key")]
    DuplicateKey(WorkflowId),
    #[error("workflow {0} holds the claim")]
    Claimed(WorkflowId),
    #[error("the record does not follow its workflow's last one")]
    Sequence,
    #[error("the record is over the limit of {} MB", MAX_RECORD_BYTES >> 20)]
    TooLarge,
    #[error("nothing can be removed while the whole log is being read")]
    Pinned,
}

pub type Verdict = Result<(), Conflict>;

/// It checks each write against the log and the writes before it, and stores those that pass
/// with one sync. After an error nobody knows what is on disk: open the log again.
pub struct Writer {
    log: Log,
}

impl Writer {
    /// For a log that an earlier release may have written, call [`Self::finish_upgrade`] next.
    pub fn open(store: Arc<dyn Store>) -> Result<Self, LogError> {
        check_format(&*store)?;
        let log = Log::over(store, Position(0));
        let mut writes = Batch::from([(keys::FORMAT.to_vec(), Some(to_bytes(&FORMAT)))]);
        if let Some(older) = log.value::<u16>(keys::FORMAT)?.filter(|format| *format < FORMAT) {
            writes.insert(keys::UPGRADED_FROM.into(), Some(to_bytes(&older)));
        }
        // The format is raised before anything else is written, so an earlier release refuses the
        // log by name. This commit also syncs whatever a killed process had left unsynced.
        log.store.commit(writes)?;
        let last: Position = log.value(keys::LAST_POSITION)?.unwrap_or_default();
        log.durable.store(last.0, Ordering::Release);
        Ok(Self { log })
    }

    pub fn log(&self) -> Log {
        self.log.clone()
    }

    /// See [`Store::bytes_since_checkpoint`].
    pub fn bytes_since_checkpoint(&self) -> u64 {
        self.log.store.bytes_since_checkpoint()
    }

    pub fn checkpoint(&mut self) -> Result<(), LogError> {
        self.log.store.checkpoint()
    }

    pub fn commit(&mut self, appends: &[Append]) -> Result<Vec<Verdict>, LogError> {
        let removes = appends.iter().any(|append| append.record.is_tombstone());
        let pins = self.log.pins.clone();
        let unpinned = removes.then(|| pins.try_write().ok()).flatten();
        self.write(appends, |group, append| {
            match append.record.is_tombstone() && unpinned.is_none() {
                true => Ok(Err(Conflict::Pinned)),
                false => group.append(group.last().next(), append),
            }
        })
    }

    /// Commits each record at the position given, as an import has to.
    pub fn restore(&mut self, appends: &[(Position, Append)]) -> Result<Vec<Verdict>, LogError> {
        self.write(appends, |group, (position, append)| group.append(*position, append))
    }

    pub fn reindex(&mut self, reindexes: &[Reindex]) -> Result<Vec<Verdict>, LogError> {
        self.write(reindexes, |group, reindex| group.reindex(reindex))
    }

    /// Sets [cursors](Log::cursor). The value `None` removes one.
    pub fn set_cursors(&mut self, cursors: &[Cursor]) -> Result<Vec<Verdict>, LogError> {
        self.write(cursors, |group, cursor| Ok(group.set_cursor(cursor)))
    }

    fn write<T>(
        &mut self,
        writes: &[T],
        add: impl Fn(&mut Group, &T) -> Result<Verdict, LogError>,
    ) -> Result<Vec<Verdict>, LogError> {
        let mut group = Group::new(&self.log);
        let verdicts: Vec<_> =
            writes.iter().map(|write| add(&mut group, write)).collect::<Result<_, _>>()?;
        if verdicts.iter().any(Result::is_ok) {
            group.commit()?;
        }
        Ok(verdicts)
    }
}

/// Refuses a store that a newer Tollgate has written.
pub(super) fn check_format(store: &dyn Store) -> Result<(), LogError> {
    match store.get(keys::FORMAT)?.as_deref().map(from_bytes::<u16>).transpose()? {
        Some(newer) if newer > FORMAT => Err(CodecError::NewerFormat(newer).into()),
        Some(_) | None => Ok(()),
    }
}
