//! What readers find after appends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::folder::{A, B, C, Folder, append};
use crate::log::{Batch, LogError, SledStore, Store, Writer, group_claim};
use crate::{Money, Position, Spent, Timestamp};

#[test]
fn a_history_holds_one_workflows_records_in_order() {
    let mut folder = Folder::new();
    // Past 255, where little-endian keys would fall out of order.
    let appends: Vec<_> = (1..=300).flat_map(|seq| [append(B, seq), append(A, seq)]).collect();
    folder.store_all(&appends);
    let expected: Vec<_> = (1..=300).map(|seq| append(A, seq).record).collect();
    assert_eq!(folder.log.history(A).unwrap(), expected);
    assert_eq!(folder.log.history(C).unwrap(), []);
}

#[test]
fn workflows_with_work_are_paged_oldest_first() {
    let mut folder = Folder::new();
    folder.store_all(&[C, A, B].map(|id| append(id, 1).with_work().due_at(1)));
    assert_eq!(folder.log.with_work(None, 2).unwrap(), [A, B]);
    assert_eq!(folder.log.with_work(Some(B), 2).unwrap(), [C]);
    assert_eq!(folder.log.with_work(Some(C), 2).unwrap(), []);
}

#[test]
fn paging_goes_on_from_a_workflow_whose_work_has_since_ended() {
    let mut folder = Folder::new();
    folder.store_all(&[A, B, C].map(|id| append(id, 1).with_work()));
    folder.store_all(&[append(B, 2)]);
    assert_eq!(folder.log.with_work(Some(B), 9).unwrap(), [C]);
    assert_eq!(folder.log.with_work(None, 9).unwrap(), [A, C]);
}

#[test]
fn deadlines_are_paged_soonest_first_and_a_tie_loses_nobody() {
    let mut folder = Folder::new();
    let due = [(Timestamp(256), A), (Timestamp(256), B), (Timestamp(u64::MAX), C)];
    folder.store_all(&[2, 1, 0].map(|n| append(due[n].1, 1).due_at(due[n].0.0)));
    assert_eq!(folder.log.deadlines(None, 1).unwrap(), due[..1]);
    assert_eq!(folder.log.deadlines(Some(due[0]), 9).unwrap(), due[1..]);
    assert_eq!(folder.log.deadlines(Some(due[2]), 9).unwrap(), []);
}

#[test]
fn a_workflow_has_only_its_latest_deadline() {
    let mut folder = Folder::new();
    folder.store_all(&[append(A, 1).due_at(1), append(B, 1).due_at(255)]);
    folder.store_all(&[append(A, 2).due_at(2), append(A, 3).due_at(256)]);
    assert_eq!(folder.log.deadlines(None, 9).unwrap(), [(Timestamp(255), B), (Timestamp(256), A)]);
}

#[test]
fn index_entries_are_taken_back_but_an_idempotency_key_stays_taken() {
    let mut folder = Folder::new();
    folder.store_all(&[append(A, 1).in_every_index("name")]);
    assert_eq!(folder.log.addressee("name").unwrap(), Some(A));

    folder.store_all(&[append(A, 2)]);
    let log = &folder.log;
    assert_eq!((log.holder("name").unwrap(), log.addressee("name").unwrap()), (None, None));
    assert_eq!(log.with_work(None, 9).unwrap(), []);
    assert_eq!(log.deadlines(None, 9).unwrap(), []);
    assert_eq!(log.recipient("name").unwrap(), Some(A));
}

#[test]
fn a_group_lists_its_members_oldest_first() {
    let mut folder = Folder::new();
    let member = |id, seq, group| append(id, seq).claiming(&group_claim(group, id));
    folder.store_all(&[member(C, 1, "x"), member(A, 1, "x"), member(B, 1, "x/1").claiming("x")]);
    assert_eq!(folder.log.members("x").unwrap(), [A, C]);
    assert_eq!(folder.log.holder("x").unwrap(), Some(B));

    folder.store_all(&[member(A, 2, "x/1"), append(C, 2)]);
    let folder = folder.reopen();
    assert_eq!(folder.log.members("x").unwrap(), []);
    assert_eq!(folder.log.members("x/1").unwrap(), [A, B]);
}

#[test]
fn long_idempotency_keys_that_start_alike_are_told_apart() {
    let (mut folder, key) = (Folder::new(), |end| format!("{}{end}", "결".repeat(50)));
    folder.store_all(&[append(A, 1).delivered_as(&key(1)), append(B, 1).delivered_as(&key(2))]);
    let takers = [1, 2, 3].map(|end| folder.log.recipient(&key(end)).unwrap());
    assert_eq!(takers, [Some(A), Some(B), None]);
}

#[test]
fn an_account_that_has_been_read_shows_each_later_charge() {
    let mut folder = Folder::new();
    for (count, workflow) in (0..).zip([A, B, C]) {
        let total = Spent { money: Money(7 * count), tokens: 9 * count };
        assert_eq!(folder.log.spent("day").unwrap(), total);
        let mut charged = append(workflow, 1);
        charged.index_entries.charges.insert("day".into(), Spent { money: Money(7), tokens: 9 });
        folder.store_all(&[charged]);
    }
}

/// Shows a batch to readers and then fails to sync it.
struct FailingSync {
    sled: SledStore,
    failing: AtomicBool,
}

impl Store for FailingSync {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, LogError> {
        self.sled.get(key)
    }

    fn scan(&self, from: &[u8], to: &[u8], n: usize) -> Result<Vec<(Vec<u8>, Vec<u8>)>, LogError> {
        self.sled.scan(from, to, n)
    }

    fn apply(&self, batch: Batch) -> Result<(), LogError> {
        self.sled.apply(batch)
    }

    fn sync(&self) -> Result<(), LogError> {
        match self.failing.load(Ordering::Relaxed) {
            true => Err(LogError::Store("the sync failed".into())),
            false => Ok(()),
        }
    }
}

#[test]
fn readers_see_no_record_or_idempotency_key_before_it_is_synced() {
    let dir = tempfile::tempdir().unwrap();
    let sled = SledStore::open(dir.path()).unwrap();
    let store = Arc::new(FailingSync { sled, failing: AtomicBool::new(false) });
    let mut writer = Writer::open(store.clone()).unwrap();
    writer.commit(&[append(A, 1)]).unwrap();

    store.failing.store(true, Ordering::Relaxed);
    assert!(writer.commit(&[append(A, 2).delivered_as("Ev1")]).is_err());
    let log = writer.log();
    assert_eq!(log.durable(), Position(1));
    assert_eq!(log.history(A).unwrap(), [append(A, 1).record]);
    assert_eq!(log.recipient("Ev1").unwrap(), None);
}
