//! Repeated text is stored once, and stays for exactly as long as a workflow uses it.

use std::collections::BTreeMap;

use fastrand::Rng;
use proptest::prelude::*;
use tollgate_cases::cases;
use uuid::Uuid;

use super::folder::{A, B, C, Folder, append, prose};
use crate::log::{Append, Batch, IndexEntries, LogError, Store};
use crate::{Digest, Position, Seq, WorkflowId, export, import};

fn stored_bytes(folder: &Folder) -> usize {
    folder.pairs().iter().map(|(key, value)| key.len() + value.len()).sum()
}

fn problems(folder: &Folder) -> Vec<String> {
    folder.log.audit(|_| Ok(IndexEntries::default())).unwrap().problems
}

#[track_caller]
fn assert_holds(folder: &Folder, appends: &[Append]) {
    let history = folder.log.history(appends[0].record.workflow).unwrap();
    assert!(history.iter().eq(appends.iter().map(|append| &append.record)));
    for text in appends.iter().flat_map(|append| &append.attachments) {
        assert!(folder.log.attachment(&Digest::of(text)).unwrap() == *text);
    }
}

#[test]
fn a_large_value_costs_little_in_each_further_record_and_attachment() {
    let (mut folder, value) = (Folder::new(), prose(0, 200_000));
    let call = |seq: u32| {
        let around = |name| format!("{} {value} {seq}", str::repeat(name, seq as usize));
        append(A, seq).saying(&around("arguments")).attaching(&around("prompt"))
    };
    let calls = Vec::from_iter((1..=10).map(call));
    folder.store_all(&calls[..5]);
    folder.store_all(&calls[5..]);
    assert_holds(&folder, &calls);
    assert!(stored_bytes(&folder) < value.len() + 20 * 8_000, "{}", stored_bytes(&folder));
}

#[test]
fn a_prompt_that_grows_costs_little_more_than_what_is_added() {
    let (mut folder, mut thread) = (Folder::new(), prose(0, 100_000));
    for seq in 1..=20 {
        thread += &prose(seq.into(), 300);
        folder.store_all(&[append(A, seq).attaching(&format!("[{thread}], tools"))]);
    }
    assert!(stored_bytes(&folder) < thread.len() + 20 * 4_000, "{}", stored_bytes(&folder));
}

#[test]
fn a_damaged_or_missing_chunk_is_named_in_each_workflow_and_spoils_no_later_one() {
    let text = prose(0, 100_000);
    let flip = |mut chunk: Vec<u8>| {
        *chunk.last_mut().unwrap() ^= 1;
        Some(chunk)
    };
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let damages: [Damage; 2] = [flip, |_| None];
    for (kind, damage) in [0, 0xff].into_iter().flat_map(|kind| damages.map(|it| (kind, it))) {
        let mut folder = Folder::new();
        folder.store_all(&[append(A, 1).saying(&text), append(B, 1).saying(&text)]);
        // B repeats all of A's text, so it uses the chunks in the middle of it too.
        let mut chunks = folder.pairs_under(b'x');
        chunks.retain(|(_, chunk)| chunk[0] == kind);
        let (key, chunk) = chunks.swap_remove(1);
        folder.store.commit(Batch::from([(key, damage(chunk))])).unwrap();

        let later = [append(C, 1).saying(&text)];
        folder.store_all(&later);
        let named = folder.log.records(Position(0)).unwrap().into_iter().map(|(_, it)| match it {
            Err(LogError::InWorkflow { workflow, seq: Seq(1), .. }) => Some(workflow),
            Err(error) => panic!("{error}"),
            Ok(_) => None,
        });
        assert_eq!(Vec::from_iter(named), [Some(A), Some(B), None]);
        assert_eq!(problems(&folder).len(), 2);
        folder.remove(A);
        folder.remove(B);
        assert_holds(&folder, &later);
    }
}

#[test]
fn a_damaged_chunk_of_an_attachment_is_named_and_costs_no_record() {
    let (mut folder, text) = (Folder::new(), prose(0, 10_000));
    folder.store_all(&[append(A, 1).attaching(&text)]);
    let (key, _) = folder.pairs_under(b'x').remove(1);
    for damage in [Some(b"\0other text".into()), None] {
        folder.store.commit(Batch::from([(key.clone(), damage)])).unwrap();
        assert!(matches!(folder.log.attachment(&Digest::of(&text)), Err(LogError::Attachment(_))));
        assert!(problems(&folder)[0].contains("is damaged") && folder.log.history(A).is_ok());
    }
}

#[test]
fn an_export_has_the_whole_text_and_an_import_shares_it_again() {
    let (mut folder, text, mut lines) = (Folder::new(), prose(0, 30_000), Vec::new());
    folder.store_all(&[append(A, 1).saying(&text), append(B, 1).attaching(&text)]);
    let send = |line: serde_json::Value| {
        lines.push(line.to_string());
        Ok::<_, LogError>(())
    };
    export::write(&folder.log, None, send).unwrap();
    assert_eq!(lines.iter().filter(|line| line.contains(&text)).count(), 2);

    let mut copy = Folder::new();
    import::import(&mut copy.writer, lines.into_iter().map(Ok), |_| Ok(IndexEntries::default()))
        .unwrap();
    assert!(copy.pairs() == folder.pairs());
}

/// Joins a few pieces: passages of one shared text, new text, and runs of one character.
fn collage(random: &mut Rng, shared: &str) -> String {
    let pieces = random.usize(..4);
    let piece = |_| match random.u8(..5) {
        0 => prose(random.u64(..), random.usize(..6_000)),
        1 => "결".repeat(random.usize(..30_000)),
        2 => shared.to_owned(),
        _ => shared[random.usize(..shared.len() / 2)..][..random.usize(..shared.len() / 2)].into(),
    };
    (0..pieces).map(piece).collect()
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    fn any_appends_and_removals_keep_what_is_used_and_leave_nothing_else(seed: u64) {
        let (mut random, shared) = (Rng::with_seed(seed), prose(seed, 60_000));
        let (mut folder, mut live) = (Folder::new(), BTreeMap::<WorkflowId, Vec<Append>>::new());
        let mut ids = (0..3).map(Uuid::from_u128).map(WorkflowId).collect::<Vec<_>>();
        for _ in 0..6 {
            // A group has at most one write for each workflow.
            let mut group = Vec::new();
            for id in &mut ids {
                if random.u8(..4) == 0 {
                    live.remove(id);
                    group.push(Append::tombstone(*id, Default::default(), Vec::new()));
                    *id = WorkflowId(Uuid::from_u128(random.u128(..)));
                } else {
                    let history = live.entry(*id).or_default();
                    let next = append(*id, history.len() as u32 + 1);
                    let next = next.saying(&collage(&mut random, &shared));
                    history.push(next.attaching(&collage(&mut random, &shared)));
                    group.extend(history.last().cloned());
                }
            }
            folder.store_all(&group);
            live.values().for_each(|appends| assert_holds(&folder, appends));
        }
        prop_assert!(folder.pairs().iter().all(|(_, value)| value.len() <= 4096));
        prop_assert!(problems(&folder).is_empty());
        live.into_keys().for_each(|id| folder.remove(id));
        prop_assert!(b"bhnux".iter().all(|letter| folder.pairs_under(*letter).is_empty()));
    }
}
