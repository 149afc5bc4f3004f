//! Damage, checks, backups and removals while the log is open.

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use super::*;
use crate::log::{Batch, SledStore};

/// Changes the file in place, since the store has it open.
fn spoil_beneath(path: &Path, text: &str) {
    let file = File::options().write(true).open(path).unwrap();
    let places = places_of(&fs::read(path).unwrap(), text);
    assert!(!places.is_empty());
    places.into_iter().for_each(|place| file.write_all_at(b"??", place as u64).unwrap());
}

/// A log that is too large to be checked in full at opening, with damage to workflow 7 that an
/// opening does not meet. The folder `spoiled` has a copy.
///
/// sled's layout differs from run to run, and now and then the opening does find the damage. Such a
/// log is made again.
fn large_with_old_damage() -> (Data, Pairs) {
    let attempt = |_| {
        let data = Data::new();
        let pairs = data.grow_large();
        spoil(&data.path("log/db"), 7, 1);
        copy(&data.beside("data"), &data.beside("spoiled"));
        let is_unnoticed = data.open().repairs().is_empty();
        wait_for_sled(&data.beside("data"));
        copy(&data.beside("spoiled"), &data.beside("data"));
        is_unnoticed.then_some((data, pairs))
    };
    (0..5).find_map(attempt).expect("each opening has read the old part of the log")
}

#[test]
fn old_damage_in_a_large_log_is_repaired_by_whoever_meets_it() {
    let (data, pairs) = large_with_old_damage();
    let meetings: [fn(&mut Open); 3] = [
        |open| assert!(open.has_whole(7)),
        |open| open.store.check().unwrap(),
        |open| {
            // This is the key of the workflow's first record, which is written back as it was.
            let key = [&b"r"[..], &15u64.to_be_bytes(), &[0; 4]].concat();
            let record = append(id(7), 1).saying(&marker(7)).record.encode();
            open.store.commit(Batch::from([(key, Some(record))])).unwrap();
        },
    ];
    for meet in meetings {
        copy(&data.beside("spoiled"), &data.beside("data"));
        let mut open = data.open();
        open.assert_repaired(&[]);
        meet(&mut open);
        open.assert_repaired(&["rebuilt"]);
        assert!(open.pairs() == pairs && !open.is_marked_restored());
        open.add(40);
    }
}

#[test]
fn damage_to_both_copies_while_serving_ends_the_store_and_the_next_opening_saves_the_rest() {
    let (data, pairs) = large_with_old_damage();
    spoil(&data.mirror().join("00000001.tail"), 30, 0xff);
    let mut open = data.open();
    let error = open.writer.log().history(id(7)).unwrap_err();
    assert!(matches!(error, LogError::Store(_)) && open.store.failure().is_some(), "{error}");
    assert!(open.writer.commit(&[append(id(50), 1)]).is_err());
    drop(open);

    let open = data.open();
    assert!(open.has_lost() && open.is_marked_restored());
    assert!(open.close() == pairs);
}

#[test]
fn a_check_finds_damage_that_no_read_would_meet() {
    type Damage = fn(&Data);
    let damages: [(Damage, &str); 4] = [
        (|data| spoil_beneath(&data.path("log/db"), &marker(1)), "rebuilt"),
        (|data| spoil_beneath(&data.mirror_file("tail"), &marker(1)), "is damaged"),
        (|data| drop(edit(&data.mirror_file("tail"), |it| it.truncate(50))), "cut short"),
        (|data| fs::remove_dir_all(data.mirror()).unwrap(), "has been removed"),
    ];
    for (damage, told) in damages {
        let data = Data::new();
        let mut open = data.open();
        (0..3).for_each(|number| open.add(number));
        damage(&data);
        open.add(3);
        open.store.check().unwrap();
        open.add(4);
        open.store.check().unwrap();
        open.assert_repaired(&[told]);
        assert!((0..5).all(|number| open.has_whole(number)));
        data.assert_mirror_holds(&open.close());
    }
}

#[test]
fn a_write_that_sled_has_lost_without_noticing_is_found_by_comparing() {
    let data = Data::new();
    let pairs = data.grow(0..3);
    let witness = fs::read(data.path("log/reached")).unwrap();
    let queued = pairs.keys().find(|key| key[0] == b'q').unwrap().clone();
    SledStore::open(&data.path("log")).unwrap().commit([(queued, None)].into()).unwrap();
    wait_for_sled(&data.beside("data"));
    fs::write(data.path("log/reached"), witness).unwrap();

    let open = data.open();
    open.assert_repaired(&["differed from its mirror"]);
    assert_eq!(open.close(), pairs);
}

#[test]
fn long_tails_are_folded_into_a_base() {
    let data = Data::new();
    let mut open = data.open();
    for round in 0..18u8 {
        let chunk = |key: u8| (vec![b'z', key], Some(vec![round; 4_000]));
        open.store.commit((0..250).map(chunk).collect()).unwrap();
    }
    open.add(0);
    open.store.check().unwrap();
    open.assert_repaired(&[]);
    let bytes: u64 =
        files_under(&data.mirror()).iter().map(|it| it.metadata().unwrap().len()).sum();
    assert!(bytes < 2 << 20, "{bytes}");
    data.assert_mirror_holds(&open.close());
}

#[test]
fn checks_and_erasures_beside_the_writer_find_nothing_and_lose_nothing() {
    let data = Data::new();
    let (mut open, is_done) = (data.open(), AtomicBool::new(false));
    (0..60).for_each(|number| open.add(number));
    let store = open.store.clone();
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..4 {
                store.check().and_then(|()| store.erase_removed(&|| Ok(()))).unwrap();
            }
            is_done.store(true, SeqCst);
        });
        for number in (60..1_000).take_while(|_| !is_done.load(SeqCst)) {
            open.add(number);
            open.remove(number - 60);
        }
    });
    drop(store);
    open.assert_repaired(&[]);
    let audit = open.writer.log().audit(|history| {
        let last = &history[history.len() - 1];
        let number = last.workflow.0.as_u128() as u32;
        Ok(if last.is_tombstone() { Default::default() } else { last_append(number).index_entries })
    });
    assert_eq!(audit.map(|it| (it.workflows, it.problems)).unwrap(), (60, Vec::new()));
    data.assert_mirror_holds(&open.close());
}

#[test]
fn a_backup_is_of_one_moment_whatever_is_written_meanwhile() {
    let data = Data::new();
    let mut open = data.open();
    (0..60).for_each(|number| open.add(number));
    let (pairs, store, mut parts) = (open.pairs(), open.store.clone(), Vec::new());
    let sent = store.back_up(|part| {
        open.remove(parts.len() as u32);
        open.add(100 + parts.len() as u32);
        parts.push(part);
        Ok::<_, LogError>(())
    });
    assert!(sent.unwrap().0 == 120 && parts.len() > 3);

    let restore = |parts: &[Vec<u8>]| data.restore_beside(parts);
    assert!(restore(&parts[1..]).is_err() && restore(&parts[..parts.len() - 1]).is_err());
    assert!(files_under(&data.beside("restored")).is_empty());
    restore(&parts).unwrap();
    assert!(Open::at(&data.beside("restored"), MirrorDir::InDataFolder).unwrap().close() == pairs);
}

#[test]
fn removed_text_leaves_every_file_also_if_a_restart_comes_between() {
    let data = Data::with_mirror_outside();
    data.grow(0..3);
    spoil(&data.path("log/db"), 2, 1);
    data.grow(0..0);
    spoil(&data.mirror_file("tail"), 2, 1);
    let mut open = data.open();
    open.remove(1);
    let pairs = open.close();
    let holders = |number| data.files_with(&marker(number));
    assert_eq!(holders(1), 4, "both copies and both damaged ones have it");

    let (open, calls) = (data.open(), Cell::new(0));
    for _ in 0..2 {
        open.store
            .erase_removed(&|| {
                calls.set(calls.get() + 1);
                Ok(())
            })
            .unwrap();
    }
    assert_eq!((holders(1), holders(0), calls.get()), (0, 2, 1));
    assert_eq!(data.files_with(&claim(1)), 0);
    open.assert_repaired(&[]);
    assert_eq!(open.close(), pairs);
    data.assert_mirror_holds(&pairs);
}
