//! A log in a temporary folder, and appends to put in it.

use std::sync::Arc;

use tempfile::TempDir;
use uuid::Uuid;

use crate::log::{Append, Batch, Conflict, IndexEntries, Log, SledStore, Store, Writer};
use crate::record::to_bytes;
use crate::run::Person;
use crate::{Cause, Digest, Record, Seq, Source, StoredEvent, Timestamp, WorkflowId};

pub(super) const A: WorkflowId = WorkflowId(Uuid::from_u128(0xa));
pub(super) const B: WorkflowId = WorkflowId(Uuid::from_u128(0xb));
pub(super) const C: WorkflowId = WorkflowId(Uuid::from_u128(u128::MAX));

pub(super) struct Folder {
    pub(super) log: Log,
    pub(super) writer: Writer,
    pub(super) store: Arc<SledStore>,
    pub(super) dir: TempDir,
}

impl Folder {
    pub(super) fn new() -> Self {
        Self::open(TempDir::new().unwrap())
    }

    /// Opens a log that already holds these pairs.
    pub(super) fn holding(pairs: Batch) -> Self {
        let dir = TempDir::new().unwrap();
        SledStore::open(dir.path()).unwrap().commit(pairs).unwrap();
        Self::open(dir)
    }

    fn open(dir: TempDir) -> Self {
        let store = Arc::new(SledStore::open(dir.path()).unwrap());
        let writer = Writer::open(store.clone()).unwrap();
        Self { log: writer.log(), writer, store, dir }
    }

    pub(super) fn reopen(self) -> Self {
        let Self { log, writer, store, dir } = self;
        drop((log, writer, store));
        Self::open(dir)
    }

    /// Commits the appends as one group.
    pub(super) fn commit(&mut self, appends: &[Append]) -> Vec<Result<(), Conflict>> {
        self.writer.commit(appends).unwrap()
    }

    #[track_caller]
    pub(super) fn store_all(&mut self, appends: &[Append]) {
        assert_eq!(self.commit(appends), vec![Ok(()); appends.len()]);
    }

    pub(super) fn pairs(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.store.scan(&[], &[0xff], usize::MAX).unwrap()
    }

    /// Returns the pairs whose keys start with this letter.
    pub(super) fn pairs_under(&self, letter: u8) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.store.scan(&[letter], &[letter + 1], usize::MAX).unwrap()
    }

    #[track_caller]
    pub(super) fn remove(&mut self, workflow: WorkflowId) {
        self.store_all(&[Append::tombstone(workflow, Timestamp(1), Vec::new())]);
    }
}

/// Returns text that depends only on the seed, and that repeats no passage.
pub(super) fn prose(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..bytes).map(|_| random.alphanumeric()).collect()
}

pub(super) fn append(workflow: WorkflowId, seq: u32) -> Append {
    let record = Record {
        workflow,
        kind: "spec".into(),
        seq: Seq(seq),
        at: Timestamp(1_700_000_000_000),
        cause: Cause { source: Source::Clock, idempotency_key: None },
        events: Vec::new(),
        attachments: Vec::new(),
    };
    Append { record, index_entries: IndexEntries::default(), attachments: Vec::new() }
        .saying("Hello")
}

impl Append {
    /// Version 1 of the notice, which the golden logs of every format hold.
    pub(super) fn saying(mut self, text: &str) -> Self {
        let payload = to_bytes(&(text, None::<Person>));
        self.record.events =
            vec![StoredEvent { name: "run.notice_added".into(), version: 1, payload }];
        self
    }

    pub(super) fn delivered_as(mut self, key: &str) -> Self {
        self.record.cause.idempotency_key = Some(key.into());
        self
    }

    pub(super) fn attaching(mut self, text: &str) -> Self {
        self.record.attachments.push(Digest::of(text));
        self.attachments.push(text.into());
        self
    }

    pub(super) fn claiming(mut self, name: &str) -> Self {
        self.index_entries.claims.push(name.into());
        self
    }

    pub(super) fn addressed_as(mut self, name: &str) -> Self {
        self.index_entries.addresses.push(name.into());
        self
    }

    pub(super) fn with_work(mut self) -> Self {
        self.index_entries.has_work = true;
        self
    }

    pub(super) fn due_at(mut self, ms: u64) -> Self {
        self.index_entries.deadline = Some(Timestamp(ms));
        self
    }

    /// With an entry in every index, each under this name.
    pub(super) fn in_every_index(mut self, name: &str) -> Self {
        self.index_entries
            .charges
            .insert(name.into(), crate::Spent { money: crate::Money(7), tokens: 9 });
        let named = self.delivered_as(name).attaching(name).claiming(name).addressed_as(name);
        named.with_work().due_at(5_000)
    }
}
