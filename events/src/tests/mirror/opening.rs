//! What opening makes of copies that a crash, damage or another program has left unequal.

use std::fs;

use super::*;
use crate::log::SledStore;
use crate::tests::layout::{KEYS_1, pairs_in};

const REBUILT: &str = "rebuilt with all that its mirror held";

#[test]
fn sound_copies_open_again_and_again_without_a_repair_or_a_new_file() {
    let data = Data::new();
    let pairs = data.grow(0..5);
    let files = files_under(&data.mirror());
    for _ in 0..3 {
        let open = data.open();
        open.store.check().unwrap();
        open.assert_repaired(&[]);
        assert!(!open.is_marked_restored());
        assert_eq!(open.close(), pairs);
    }
    assert_eq!(files_under(&data.mirror()), files);
    data.assert_mirror_holds(&pairs);
}

#[test]
fn a_kill_between_the_two_writes_is_no_damage() {
    let data = Data::new();
    let mut open = data.open();
    open.add(0);
    copy(&data.path("log"), &data.beside("before"));
    open.add_bulk(1, 1);
    let pairs = open.close();
    copy(&data.beside("before"), &data.path("log"));

    let open = data.open();
    open.assert_repaired(&[]);
    assert!(!open.is_marked_restored());
    assert_eq!(open.close(), pairs);
}

#[test]
fn a_torn_last_frame_is_no_damage_and_is_not_written_over() {
    let data = Data::new();
    let mut open = data.open();
    open.add(0);
    copy(&data.path("log"), &data.beside("before"));
    let pairs = open.pairs();
    open.add_bulk(1, 1);
    open.close();
    copy(&data.beside("before"), &data.path("log"));
    let tail = data.mirror_file("tail");
    let torn = edit(&tail, |bytes| bytes.truncate(bytes.len() - 100));

    let open = data.open();
    open.assert_repaired(&[]);
    assert_eq!(open.close(), pairs);
    let pairs = data.grow(1..3);
    assert_eq!(fs::read(tail).unwrap(), torn);
    data.assert_mirror_holds(&pairs);
}

#[test]
fn a_damaged_log_is_rebuilt_and_set_aside_exactly_as_it_was_found() {
    let damages: [fn(&Path) -> Vec<u8>; 4] = [
        |db| spoil(db, 2, 1),
        |db| spoil(db, 7, 1),
        |db| edit(db, |bytes| bytes.truncate(places_of(bytes, &marker(6))[0])),
        |db| edit(db, Vec::clear),
    ];
    for damage in damages {
        let data = Data::new();
        // The first workflows are before sled's snapshot, and the others after it.
        data.grow(0..4);
        let pairs = data.grow(4..8);
        let damaged = damage(&data.path("log/db"));

        let open = data.open();
        open.assert_repaired(&[REBUILT]);
        assert!(!open.is_marked_restored());
        assert_eq!(open.close(), pairs);
        assert!(has_file(&data.path("damaged"), &damaged));
        data.open().assert_repaired(&[]);
    }
}

#[test]
fn a_commit_that_a_crash_has_torn_across_two_segments_is_finished_from_the_mirror() {
    let data = Data::new();
    let mut open = data.open();
    open.add(0);
    let [witness, before] = ["log/reached", "log/db"].map(|it| fs::read(data.path(it)).unwrap());
    open.add_bulk(1, 600);
    let pairs = open.close();
    fs::write(data.path("log/reached"), witness).unwrap();
    edit(&data.path("log/db"), |bytes| {
        assert!(bytes.len() > 512 << 10);
        bytes[before.len()..512 << 10].fill(0);
    });

    let open = data.open();
    assert!(!open.has_lost() && !open.is_marked_restored());
    assert!(open.close() == pairs);
}

#[test]
fn a_mirror_that_a_power_cut_has_shortened_never_replaces_a_log_that_has_more() {
    let data = Data::new();
    let mut open = data.open();
    open.add(0);
    let unsynced = [data.path("log/reached"), data.mirror_file("tail")];
    let earlier = unsynced.clone().map(|path| fs::read(path).unwrap());
    (1..4).for_each(|number| open.add(number));
    let pairs = open.close();
    unsynced.iter().zip(earlier).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    // The damage is to a segment that holds nothing.
    edit(&data.path("log/db"), |bytes| {
        bytes.resize(512 << 10, 0);
        bytes.extend([7; 100]);
    });
    assert!(data.open().close() == pairs);
}

#[test]
fn damage_to_index_entries_that_are_still_buffered_is_repaired_at_opening() {
    let data = Data::new();
    let pairs = data.grow_large();
    spoil_text(&data.path("log/db"), &claim(7), 1);

    let open = data.open();
    open.assert_repaired(&[REBUILT]);
    assert!(open.close() == pairs);
}

#[test]
fn a_mirror_and_a_backup_of_format_1_give_the_whole_log() {
    let data = Data::new();
    let store = MirroredStore::open(&data.beside("data"), MirrorDir::InDataFolder).unwrap();
    store.commit(pairs_in(KEYS_1)).unwrap();
    let mut expected: Pairs =
        pairs_in(KEYS_1).into_iter().map(|(key, value)| (key, value.unwrap())).collect();
    expected.insert(b"mformat".into(), crate::record::to_bytes(&crate::FORMAT));
    expected.insert(b"mupgrade".into(), crate::record::to_bytes(&1u16));
    assert_eq!(data.restored_copy(&store).close(), expected);
    drop(store);
    wait_for_sled(&data.beside("data"));
    data.assert_mirror_holds(&expected);
}

#[test]
fn a_damaged_snapshot_is_only_a_lost_cache() {
    let data = Data::new();
    data.grow(0..3);
    let pairs = data.grow(3..6);
    let files = files_under(&data.path("log"));
    let snapshot = files.iter().find(|path| path.to_string_lossy().contains("snap.")).unwrap();
    edit(snapshot, |bytes| bytes[9] ^= 1);

    let open = data.open();
    open.assert_repaired(&["only a cache"]);
    assert_eq!(open.close(), pairs);
    assert!(!data.path("damaged").exists());
}

#[test]
fn a_missing_log_is_rebuilt_and_marked_as_restored() {
    let data = Data::new();
    let pairs = data.grow(0..3);
    fs::remove_dir_all(data.path("log")).unwrap();
    assert!(DataFolder::has_log(&data.beside("data"), MirrorDir::InDataFolder));

    let open = data.open();
    open.assert_repaired(&["it is missing"]);
    assert!(open.is_marked_restored(), "nothing shows that the mirror had the last commit");
    assert_eq!(open.close(), pairs);
}

#[test]
fn the_loss_of_both_copies_is_told() {
    let data = Data::new();
    data.grow(0..1);
    ["log", "mirror"].iter().for_each(|copy| fs::remove_dir_all(data.path(copy)).unwrap());
    let open = data.open();
    open.assert_repaired(&["both gone"]);
    assert!(open.has_lost() && open.is_marked_restored());
}

#[test]
fn a_damaged_short_or_missing_mirror_is_written_again() {
    type Damage = fn(&Data) -> Option<Vec<u8>>;
    let damages: [(Damage, &str); 6] = [
        (|data| Some(spoil(&data.mirror_file("tail"), 1, 1)), "is damaged"),
        (|data| Some(spoil(&data.mirror_file("tail"), 1, 0xff)), "is damaged"),
        (|data| Some(edit(&data.mirror_file("base"), |bytes| bytes[30] ^= 7)), "is damaged"),
        (|data| fs::remove_file(data.mirror_file("base")).ok().and(None), "is damaged"),
        (
            |data| Some(edit(&data.mirror_file("tail"), |it| it.truncate(900))),
            "ends before the log",
        ),
        (|data| fs::remove_dir_all(data.mirror()).ok().and(None), "is missing"),
    ];
    for (damage, told) in damages {
        let data = Data::new();
        let pairs = data.grow(0..3);
        let damaged = damage(&data);

        let open = data.open();
        open.assert_repaired(&[told]);
        assert!(!open.is_marked_restored());
        assert_eq!(open.close(), pairs);
        assert!(damaged.is_none_or(|it| has_file(&data.mirror().join("damaged"), &it)));
        data.open().assert_repaired(&[]);
        data.assert_mirror_holds(&pairs);
    }
}

#[test]
fn a_flipped_bit_in_each_copy_loses_nothing() {
    for (in_log, in_mirror) in [(1, 4), (4, 1), (3, 3)] {
        let data = Data::new();
        let pairs = data.grow(0..6);
        spoil(&data.path("log/db"), in_log, 1);
        edit(&data.mirror_file("tail"), |bytes| {
            let place = places_of(bytes, &marker(in_mirror))[0];
            bytes[place] ^= 1;
        });
        let open = data.open();
        open.assert_repaired(&[REBUILT, "is damaged"]);
        assert_eq!(open.close(), pairs);
        data.assert_mirror_holds(&pairs);
    }
}

#[test]
fn what_the_mirror_has_lost_is_taken_from_the_sound_part_of_a_damaged_log() {
    for (is_after_snapshot, kilobytes) in [(true, 1), (false, 1), (true, 700), (false, 700)] {
        let data = Data::new();
        let mut open = data.open();
        (0..60).for_each(|number| open.add(number));
        // With more after it, the damage is not in the last segment of sled's file.
        open.add_bulk(60, kilobytes);
        let pairs = open.close();
        if !is_after_snapshot {
            data.grow(0..0);
        }
        spoil(&data.path("log/db"), 50, 0xff);
        let damaged = spoil(&data.mirror_file("tail"), 5, 0xff);

        let open = data.open();
        assert!(open.has_lost() && open.is_marked_restored(), "it cannot know that it has all");
        assert!(open.close() == pairs, "{is_after_snapshot}, {kilobytes}");
        assert!(has_file(&data.mirror().join("damaged"), &damaged));
        data.assert_mirror_holds(&pairs);
    }
}

#[test]
fn what_both_copies_have_lost_costs_only_its_own_workflow_and_is_told() {
    let data = Data::new();
    data.grow(0..6);
    spoil(&data.path("log/db"), 3, 0xff);
    spoil(&data.mirror_file("tail"), 3, 0xff);

    let mut open = data.open();
    open.assert_repaired(&["records may be lost"]);
    assert!(open.is_marked_restored());
    assert_eq!(Vec::from_iter((0..6).filter(|number| !open.has_whole(*number))), [3]);
    open.add(6);
    assert_eq!(open.writer.log().durable().0, 14);
}

/// As a version of Tollgate does that knows no mirror.
fn write_to_sled_alone(data: &Data, write: impl FnOnce(&mut Writer)) {
    write(&mut Writer::open(Arc::new(SledStore::open(&data.path("log")).unwrap())).unwrap());
    wait_for_sled(&data.beside("data"));
}

#[test]
fn a_log_that_was_written_without_its_mirror_gets_one_without_a_word() {
    let writes: [fn(&mut Writer); 2] = [
        |writer| drop(writer.commit(&[append(id(9), 1)]).unwrap()),
        |writer| drop(writer.set_cursors(&[Cursor::restored_at(Timestamp(u64::MAX))]).unwrap()),
    ];
    for has_had_one in [false, true] {
        for (write, is_cursor) in writes.into_iter().zip([false, true]) {
            let data = Data::new();
            if has_had_one {
                data.grow(0..2);
            }
            write_to_sled_alone(&data, write);

            let open = data.open();
            open.store.check().unwrap();
            open.assert_repaired(&[]);
            assert_eq!(open.is_marked_restored(), is_cursor);
            assert_eq!(open.writer.log().history(id(9)).unwrap().is_empty(), is_cursor);
            data.assert_mirror_holds(&open.close());
        }
    }
}

#[test]
fn a_damaged_log_without_a_mirror_is_left_untouched_until_a_person_accepts_the_loss() {
    let data = Data::new();
    data.grow(0..6);
    fs::remove_dir_all(data.mirror()).unwrap();
    let damaged = spoil(&data.path("log/db"), 4, 1);
    for _ in 0..2 {
        let refusal = data.try_open().err().unwrap().to_string();
        assert!(
            refusal.contains("tollgate restore") && refusal.contains("log/reached"),
            "{refusal}"
        );
        assert!(fs::read(data.path("log/db")).unwrap() == damaged);
    }

    fs::remove_file(data.path("log/reached")).unwrap();
    let open = data.open();
    assert!(open.has_lost() && open.is_marked_restored());
    assert!((0..4).all(|number| open.has_whole(number)));
    assert!(has_file(&data.path("damaged"), &damaged));
}

#[test]
fn only_the_last_three_damaged_copies_are_kept_and_none_for_over_a_month() {
    let data = Data::new();
    data.grow(0..2);
    let (old, foreign) = (data.path("damaged/1000000000000-log"), data.path("damaged/mine"));
    [&old, &foreign].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    let open = data.open();
    open.store.check().unwrap();
    open.close();
    assert!(!old.exists());
    let mut damaged = Vec::new();
    for _ in 0..5 {
        damaged.push(spoil(&data.path("log/db"), 1, 1));
        data.grow(0..0);
    }
    assert_eq!(fs::read_dir(data.path("damaged")).unwrap().count(), 4);
    assert!(foreign.exists() && has_file(&data.path("damaged"), &damaged[4]));
}

#[test]
fn a_replacement_that_a_crash_cut_off_is_finished_or_dropped() {
    let data = Data::new();
    let pairs = data.grow(0..2);
    copy(&data.path("log"), &data.path(".tollgate-staging-x/log"));
    copy(&data.path("log"), &data.path(".tollgate-ready/log"));
    edit(&data.path("log/db"), Vec::clear);

    let open = data.open();
    open.assert_repaired(&[]);
    assert_eq!(open.close(), pairs);
    assert!(!data.path(".tollgate-staging-x").exists() && !data.path(".tollgate-ready").exists());
}

#[test]
fn a_second_opening_is_locked_out_and_changes_nothing() {
    let data = Data::new();
    let open = data.open();
    assert!(matches!(data.try_open(), Err(LogError::Locked)));
    open.close();
    let _alone = SledStore::open(&data.path("log")).unwrap();
    assert!(matches!(data.try_open(), Err(LogError::Locked)));
}
