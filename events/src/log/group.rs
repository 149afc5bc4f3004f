//! The writes that are committed together. Every check that two workflows could race on is made here.

use std::sync::atomic::Ordering;

use super::chunks::{self, ChunkWriter};
use super::keys::{self, MAX_VALUE_BYTES};
use super::transaction::Transaction;
use super::{
    Append, Batch, Conflict, Cursor, HistoryPage, IndexEntries, Log, LogError, Reindex, Verdict,
};
use crate::record::{MAX_RECORD_BYTES, from_bytes, to_bytes};
use crate::{Digest, Position, Seq, Spent, WorkflowId};

/// This leaves room for a page's positions within one value.
const MAX_INDEX_ENTRIES_BYTES: usize = MAX_VALUE_BYTES - 10 * keys::RECORDS_PER_PAGE;

/// The log as it will be once the batch is committed.
pub(super) struct Group<'a> {
    log: &'a Log,
    transaction: Transaction<'a>,
    last: Position,
    changed_accounts: Vec<String>,
}

impl<'a> Group<'a> {
    pub(super) fn new(log: &'a Log) -> Self {
        let transaction = Transaction { store: &*log.store, batch: Batch::new() };
        Self { log, transaction, last: log.durable(), changed_accounts: Vec::new() }
    }

    pub(super) fn last(&self) -> Position {
        self.last
    }

    /// Stores the group with one sync, and only then shows it to readers.
    pub(super) fn commit(mut self) -> Result<(), LogError> {
        self.transaction.put(keys::LAST_POSITION.to_vec(), &self.last);
        self.log.store.commit(self.transaction.batch)?;
        self.log.accounts.invalidate(&self.changed_accounts);
        self.log.durable.store(self.last.0, Ordering::Release);
        Ok(())
    }

    pub(super) fn append(
        &mut self,
        position: Position,
        append: &Append,
    ) -> Result<Verdict, LogError> {
        let Append { record, index_entries, attachments } = append;
        let id = record.workflow;
        for key in
            record.cause.idempotency_key.iter().flat_map(|it| keys::idempotency_in_any_format(it))
        {
            if let Some((taker, _)) = self.transaction.get::<(WorkflowId, Position)>(&key)? {
                return Ok(Err(Conflict::DuplicateKey(taker)));
            }
        }
        let before = match record.seq {
            _ if position <= self.last => None,
            Seq(1) if record.is_tombstone() => Some(HistoryPage::default()),
            Seq(0) => None,
            Seq(1) => self.page(id, Seq(1))?.is_none().then(HistoryPage::default),
            Seq(later) => self.head(id, Seq(later - 1))?,
        };
        let Some((mut positions, before)) = before else { return Ok(Err(Conflict::Sequence)) };
        let bytes = record.encode();
        if bytes.len() > MAX_RECORD_BYTES {
            return Ok(Err(Conflict::TooLarge));
        }
        if record.is_tombstone() {
            self.remove(id)?;
        }
        positions.truncate(keys::index_in_page(record.seq));
        positions.push(position);
        if let Err(conflict) =
            self.write_index(id, record.seq, &positions, &before, index_entries)?
        {
            return Ok(Err(conflict));
        }

        self.last = position;
        for key in record.idempotency_keys() {
            self.transaction.put(keys::idempotency(key), &(id, position));
        }
        let mut values = vec![(keys::record(position), bytes)];
        for text in attachments {
            // An attachment is stored once, for as long as any record uses it.
            let digest = Digest::of(text);
            if self.transaction.fetch_add(keys::attachment_uses(&digest), 1)? == 0 {
                values.push((keys::attachment(&digest), text.clone().into()));
            }
        }
        let mut writer = ChunkWriter::new(&mut self.transaction, position);
        values.into_iter().try_for_each(|(key, value)| writer.write(&key, value)).map(Ok)
    }

    pub(super) fn reindex(
        &mut self,
        Reindex { workflow, seq, index_entries }: &Reindex,
    ) -> Result<Verdict, LogError> {
        match self.head(*workflow, *seq)? {
            Some((positions, before)) => {
                self.write_index(*workflow, *seq, &positions, &before, index_entries)
            }
            None => Ok(Err(Conflict::Sequence)),
        }
    }

    pub(super) fn set_cursor(&mut self, Cursor { name, item, value }: &Cursor) -> Verdict {
        let bytes = value.as_ref().map(to_bytes);
        if bytes.as_ref().is_some_and(|bytes| bytes.len() > MAX_VALUE_BYTES) {
            return Err(Conflict::TooLarge);
        }
        let queued = item.map(|id| [&keys::queue(name)[..], id.0.as_bytes()].concat());
        self.transaction.batch.insert(queued.unwrap_or_else(|| keys::cursor(name)), bytes);
        Ok(())
    }

    fn page(&self, id: WorkflowId, seq: Seq) -> Result<Option<Vec<u8>>, LogError> {
        self.transaction.bytes(&keys::history_page(id, seq))
    }

    /// Returns the workflow's last page, if that can be read and ends with the record `seq`.
    fn head(&self, id: WorkflowId, seq: Seq) -> Result<Option<HistoryPage>, LogError> {
        let length = keys::index_in_page(seq) + 1;
        if seq == Seq(0)
            || (length == keys::RECORDS_PER_PAGE && self.page(id, seq.next())?.is_some())
        {
            return Ok(None);
        }
        let page = self.page(id, seq)?.and_then(|bytes| from_bytes::<HistoryPage>(&bytes).ok());
        Ok(page.filter(|(positions, _)| positions.len() == length))
    }

    /// Writes a record's history page, and moves the indexes from the index entries before to those after.
    fn write_index(
        &mut self,
        id: WorkflowId,
        seq: Seq,
        positions: &[Position],
        before: &IndexEntries,
        after: &IndexEntries,
    ) -> Result<Verdict, LogError> {
        for claim in after.claims.iter().filter(|claim| !before.claims.contains(claim)) {
            if let Some(holder) = self.transaction.get(&keys::claim(claim))? {
                return Ok(Err(Conflict::Claimed(holder)));
            }
        }
        if to_bytes(after).len() > MAX_INDEX_ENTRIES_BYTES {
            return Ok(Err(Conflict::TooLarge));
        }
        self.transaction.put(keys::history_page(id, seq), &(positions, after));
        for (account, spent) in &after.charges {
            let more = spent.since(before.charges.get(account).copied().unwrap_or_default());
            if more != Spent::default() {
                let key = keys::account(account);
                let total = self.transaction.get::<Spent>(&key)?.unwrap_or_default() + more;
                self.transaction.put(key, &total);
                self.changed_accounts.push(account.clone());
            }
        }
        if before != after {
            let (mut stale, batch) = (before.batch(id), &mut self.transaction.batch);
            let current = after.batch(id).into_iter();
            batch.extend(current.filter(|(key, _)| stale.remove(key).is_none()));
            batch.extend(stale.into_keys().map(|key| (key, None)));
        }
        Ok(Ok(()))
    }

    /// Removes all that the store holds of a workflow, except for its idempotency keys.
    fn remove(&mut self, id: WorkflowId) -> Result<(), LogError> {
        let (transaction, (positions, index_entries)) =
            (&mut self.transaction, self.log.index_of(id)?);
        transaction.batch.extend(index_entries.batch(id).into_keys().map(|key| (key, None)));
        for (seq, position) in (1..).map(Seq).zip(positions) {
            // The attachments of a damaged record are not known, and so stay.
            for digest in self.log.record(position).iter().flat_map(|record| &record.attachments) {
                if transaction.fetch_add(keys::attachment_uses(digest), -1)? <= 1 {
                    chunks::remove(transaction, &keys::attachment(digest))?;
                }
            }
            chunks::remove(transaction, &keys::record(position))?;
            transaction.batch.insert(keys::history_page(id, seq), None);
        }
        Ok(())
    }
}
