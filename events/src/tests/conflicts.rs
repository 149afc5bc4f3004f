//! What the writer refuses.

use super::folder::{A, B, C, Folder, append};
use crate::Position;
use crate::log::{Append, Conflict};
use crate::record::MAX_RECORD_BYTES;

/// `late` is refused, and leaves no trace, both after `earlier` and in one group with it.
#[track_caller]
fn assert_refused(earlier: &[Append], late: Append, conflict: Conflict) {
    let mut apart = Folder::new();
    apart.store_all(earlier);
    let without_it = apart.pairs();
    assert_eq!(apart.commit(std::slice::from_ref(&late)), [Err(conflict.clone())]);
    assert_eq!(apart.pairs(), without_it);

    let mut together = Folder::new();
    let verdicts = together.commit(&[earlier, &[late]].concat());
    assert_eq!(verdicts, [vec![Ok(()); earlier.len()], vec![Err(conflict)]].concat());
    assert_eq!(together.pairs(), without_it);
}

#[test]
fn a_record_must_be_its_workflows_next() {
    for (workflow, seq) in [(A, 0), (A, 1), (A, 2), (A, 4), (B, 0), (B, 2)] {
        let late = append(workflow, seq).in_every_index("late");
        assert_refused(&[append(A, 1), append(A, 2)], late, Conflict::Sequence);
    }
}

#[test]
fn an_idempotency_key_is_taken_once_and_the_conflict_names_the_taker() {
    for late in [append(A, 2), append(B, 1)] {
        let late = late.in_every_index("late").delivered_as("Ev1");
        assert_refused(&[append(A, 1).delivered_as("Ev1")], late, Conflict::DuplicateKey(A));
    }
}

#[test]
fn a_duplicate_is_called_that_even_if_its_sequence_and_claim_conflict_too() {
    let first = || append(A, 1).in_every_index("name");
    assert_refused(&[first()], first(), Conflict::DuplicateKey(A));
}

#[test]
fn a_claim_has_one_holder_and_the_conflict_names_it() {
    let late = append(B, 1).in_every_index("late").claiming("desk");
    assert_refused(&[append(A, 1).claiming("desk")], late, Conflict::Claimed(A));
}

#[test]
fn a_holder_keeps_its_claim_from_record_to_record() {
    let held = [append(A, 1).claiming("desk"), append(A, 2).claiming("desk")];
    assert_refused(&held, append(B, 1).claiming("desk"), Conflict::Claimed(A));
}

#[test]
fn a_released_claim_goes_to_the_next_taker_and_cannot_be_taken_back() {
    let passed_on = [append(A, 1).claiming("desk"), append(A, 2), append(B, 1).claiming("desk")];
    assert_refused(&passed_on, append(A, 3).claiming("desk"), Conflict::Claimed(B));
}

#[test]
fn a_claim_on_disk_can_be_released_and_retaken_in_one_group() {
    let mut folder = Folder::new();
    folder.store_all(&[append(A, 1).claiming("desk")]);
    folder.store_all(&[append(A, 2), append(B, 1).claiming("desk"), append(A, 3)]);
    assert_eq!(folder.log.holder("desk").unwrap(), Some(B));

    folder.store_all(&[append(B, 2)]);
    assert_eq!(folder.log.holder("desk").unwrap(), None);
    folder.store_all(&[append(A, 4).claiming("desk")]);
    assert_eq!(folder.log.holder("desk").unwrap(), Some(A));
}

#[test]
fn a_refused_append_uses_up_neither_a_position_nor_its_idempotency_key() {
    let mut folder = Folder::new();
    let after = append(C, 1).delivered_as("Ev1");
    let refused = append(B, 1).delivered_as("Ev1").claiming("desk");
    let verdicts = folder.commit(&[append(A, 1).claiming("desk"), refused, after.clone()]);
    assert_eq!(verdicts, [Ok(()), Err(Conflict::Claimed(A)), Ok(())]);
    assert_eq!(folder.log.durable(), Position(2));
    assert_eq!(folder.log.record(Position(2)).unwrap(), after.record);
    assert_eq!(folder.log.recipient("Ev1").unwrap(), Some(C));
}

#[test]
fn a_record_or_index_entries_over_the_limit_are_refused() {
    let record = append(A, 1).saying(&"x".repeat(MAX_RECORD_BYTES));
    let index_entries = append(A, 1).claiming(&"x".repeat(5_000));
    let mut folder = Folder::new();
    assert_eq!(folder.commit(&[record, index_entries]), vec![Err(Conflict::TooLarge); 2]);
    assert_eq!(folder.pairs(), Folder::new().pairs());
}
