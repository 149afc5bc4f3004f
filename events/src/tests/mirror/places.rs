//! A mirror outside the data folder: moved, stale, another's, or out of reach.

use std::fs;

use super::*;

fn trouble(open: &Open) -> String {
    open.store.health().trouble.expect("the mirror is in trouble")
}

#[test]
fn a_mirror_outside_brings_back_a_data_folder_that_is_gone() {
    let data = Data::with_mirror_outside();
    let pairs = data.grow(0..3);
    assert!(!data.path("mirror").exists());
    fs::remove_dir_all(data.beside("data")).unwrap();
    let elsewhere = Open::at(&data.beside("new"), MirrorDir::At(&data.mirror())).unwrap();
    elsewhere.assert_repaired(&["it is missing"]);
    assert_eq!(elsewhere.close(), pairs);
}

#[test]
fn the_mirror_follows_the_config_and_leaves_nothing_behind() {
    let mut data = Data::new();
    data.grow(0..1);
    for (number, next) in (1..).zip([Some("one"), Some("two"), None]) {
        let earlier = data.mirror();
        data.mirror_dir = next.map(|name| data.beside(name));
        let mut open = data.open();
        open.add(number);
        open.assert_repaired(&[]);
        let pairs = open.close();
        assert!(files_under(&earlier).iter().all(|file| file.ends_with("owner")));
        data.assert_mirror_holds(&pairs);
    }
}

#[test]
fn the_earlier_mirror_repairs_a_log_that_is_damaged_as_the_config_changes() {
    let mut data = Data::new();
    let pairs = data.grow(0..3);
    spoil(&data.path("log/db"), 1, 1);
    data.mirror_dir = Some(data.beside("outside"));
    assert_eq!(data.open().close(), pairs);
    data.assert_mirror_holds(&pairs);
}

#[test]
fn a_command_without_the_config_uses_the_mirror_where_it_is() {
    let data = Data::with_mirror_outside();
    data.grow(0..1);
    let mut open = Open::at(&data.beside("data"), MirrorDir::WhereItWas).unwrap();
    open.add(1);
    let pairs = open.close();
    assert!(!data.path("mirror").exists());
    data.assert_mirror_holds(&pairs);
}

#[test]
fn a_data_folder_that_is_put_back_from_an_older_copy_catches_up_with_its_mirror() {
    let data = Data::with_mirror_outside();
    data.grow(0..2);
    copy(&data.beside("data"), &data.beside("older"));
    let pairs = data.grow(2..4);
    copy(&data.beside("older"), &data.beside("data"));

    let open = data.open();
    open.assert_repaired(&["as an older copy would"]);
    assert!(open.is_marked_restored());
    assert_eq!(open.close(), pairs);
}

#[test]
fn a_mirror_of_a_history_that_the_log_has_left_is_set_aside_and_never_mixed_in() {
    let data = Data::with_mirror_outside();
    data.grow(0..2);
    copy(&data.beside("data"), &data.beside("older"));
    data.grow(2..9);
    let newer = fs::read(data.mirror_file("tail")).unwrap();
    copy(&data.beside("older"), &data.beside("data"));
    fs::rename(data.mirror(), data.beside("away")).unwrap();
    fs::write(data.mirror(), "A file is in the folder's place.").unwrap();
    let pairs = data.grow(20..21);
    fs::remove_file(data.mirror())
        .and_then(|()| fs::rename(data.beside("away"), data.mirror()))
        .unwrap();

    let open = data.open();
    open.assert_repaired(&["records that the log does not have"]);
    assert!(open.is_marked_restored());
    assert_eq!(open.close(), pairs);
    assert!(has_file(&data.mirror().join("damaged"), &newer));
    data.assert_mirror_holds(&pairs);
}

#[test]
fn another_data_folder_neither_reads_nor_writes_the_mirror() {
    let data = Data::with_mirror_outside();
    let pairs = data.grow(0..2);
    copy(&data.beside("data"), &data.beside("copy"));
    let mut own = Open::at(&data.beside("own"), MirrorDir::InDataFolder).unwrap();
    own.add(7);
    own.close();
    let contents =
        || Vec::from_iter(files_under(&data.mirror()).iter().map(|it| fs::read(it).unwrap()));
    let before = contents();
    for (other, has_the_same) in [("new", false), ("copy", true), ("own", false)] {
        let mut open = Open::at(&data.beside(other), MirrorDir::At(&data.mirror())).unwrap();
        open.add(5);
        open.store.check().unwrap();
        assert!(trouble(&open).contains("holds the mirror of the data folder"));
        assert_eq!(open.has_whole(0), has_the_same);
        open.close();
    }
    // Its owner may only be out of reach for now.
    fs::rename(data.beside("data"), data.beside("moved")).unwrap();
    let own = Open::at(&data.beside("own"), MirrorDir::At(&data.mirror())).unwrap();
    assert!(trouble(&own).contains("holds the mirror of another log"));
    own.close();
    assert!(contents() == before);

    let moved = Open::at(&data.beside("moved"), MirrorDir::At(&data.mirror())).unwrap();
    moved.assert_repaired(&[]);
    assert_eq!(moved.close(), pairs);
}

#[test]
fn work_goes_on_without_a_mirror_that_is_out_of_reach_and_it_catches_up_when_it_is_back() {
    let data = Data::with_mirror_outside();
    data.grow(0..2);
    fs::rename(data.mirror(), data.beside("away")).unwrap();
    fs::write(data.mirror(), "A file is in the folder's place.").unwrap();
    let mut open = data.open();
    open.add(2);
    open.store.check().unwrap();
    assert!(trouble(&open).contains("cannot be written"));

    fs::remove_file(data.mirror())
        .and_then(|()| fs::rename(data.beside("away"), data.mirror()))
        .unwrap();
    open.store.check().unwrap();
    open.add(3);
    open.assert_repaired(&[]);
    data.assert_mirror_holds(&open.close());
}

#[test]
fn no_new_log_is_begun_while_the_mirror_of_a_missing_one_is_out_of_reach() {
    let data = Data::with_mirror_outside();
    data.grow(0..1);
    fs::remove_dir_all(data.path("log")).unwrap();
    fs::rename(data.mirror(), data.beside("away")).unwrap();
    fs::write(data.mirror(), "A file is in the folder's place.").unwrap();
    let refusal = data.try_open().err().unwrap().to_string();
    assert!(refusal.contains("it is missing, and its mirror cannot be used"), "{refusal}");
    assert!(!data.path("log").exists());
}
