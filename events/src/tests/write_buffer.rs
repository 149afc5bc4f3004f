//! The write buffer inside the sled store changes nothing that a reader can see.

use std::collections::BTreeMap;

use fastrand::Rng;
use proptest::prelude::*;
use tollgate_cases::cases;

use super::folder::{A, B, Folder, append};
use super::layout::{KEYS_1, pairs_in};
use crate::log::{Batch, LogError, SledStore, Store};

/// Returns the parts of the WAL that are in use.
fn wal(store: &SledStore) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut parts = store.scan(&[0xff], &[0xff, 0xff], usize::MAX).unwrap();
    parts.retain(|(_, part)| !part.is_empty());
    parts
}

#[test]
fn the_wal_is_written_as_the_golden_key_and_value() {
    let folder = Folder::new();
    folder.store.commit([(b"j1".into(), None), (b"w2".into(), Some(vec![7]))].into()).unwrap();
    assert_eq!(
        wal(&folder.store),
        [(b"\xff\0\0\0\0".into(), b"\x02j1\0\x02w2\x01\x01\x07".into())]
    );
}

#[test]
fn nothing_is_buffered_while_the_released_program_may_still_open_the_log() {
    let dir = tempfile::tempdir().unwrap();
    let store = SledStore::open(dir.path()).unwrap();
    store.commit(pairs_in(KEYS_1)).unwrap();
    store.commit([(b"j1".into(), Some(vec![1]))].into()).unwrap();
    assert_eq!(wal(&store), []);
}

#[test]
fn the_wal_stays_short_however_few_keys_change() {
    let folder = Folder::new();
    for round in 0..300u32 {
        folder.store.apply([(b"j1".into(), Some(round.to_be_bytes().into()))].into()).unwrap();
    }
    assert_eq!(wal(&folder.store).len(), 300 - 257);
}

#[test]
fn a_gap_in_the_wal_is_damage() {
    let mut folder = Folder::new();
    [A, B].into_iter().for_each(|id| folder.store_all(&[append(id, 1)]));
    folder.store.commit([(wal(&folder.store).remove(0).0, None)].into()).unwrap();
    let Folder { log, writer, store, dir } = folder;
    drop((log, writer, store));
    assert!(matches!(SledStore::open(dir.path()), Err(LogError::Damaged(_))));
}

/// The keys with `j`, `t` and `w` are buffered, and the others lie between them.
fn any_key(random: &mut Rng) -> Vec<u8> {
    vec![b"jkstw"[random.usize(..5)], random.u8(..3), random.u8(..)]
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn the_store_reads_as_a_map_does_through_flushes_checkpoints_and_reopenings(seed: u64) {
        let (mut random, mut folder) = (Rng::with_seed(seed), Folder::new());
        let mut model = BTreeMap::from_iter(folder.pairs());
        for _ in 0..40 {
            let mut batch = Batch::new();
            for _ in 0..random.usize(..250) {
                let bytes = if random.u8(..100) == 0 { 4_096 } else { random.usize(..20) };
                let value = (random.u8(..3) > 0).then(|| vec![random.u8(..); bytes]);
                batch.insert(any_key(&mut random), value);
            }
            folder.store.commit(batch.clone())?;
            for (key, value) in batch {
                prop_assert_eq!(&folder.store.get(&key)?, &value);
                match value {
                    Some(value) => model.insert(key, value),
                    None => model.remove(&key),
                };
            }
            match random.u8(..12) {
                0 => folder.store.checkpoint()?,
                1 | 2 => folder = folder.reopen(),
                _ => {}
            }
            for limit in [1, 7, 100, usize::MAX] {
                let mut ends = [any_key(&mut random), any_key(&mut random)];
                ends.sort();
                let [from, to] = ends;
                let found = folder.store.scan(&from, &to, limit)?;
                let expected = model.range(from..to).take(limit);
                prop_assert!(found.iter().map(|(key, value)| (key, value)).eq(expected));
            }
            prop_assert!(wal(&folder.store).iter().all(|(_, part)| part.len() <= 4_096));
        }
        prop_assert!(folder.reopen().pairs() == Vec::from_iter(model));
    }
}
