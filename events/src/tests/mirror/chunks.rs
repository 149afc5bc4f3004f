//! Chunks that several workflows share, through repairs, erasure and backups.

use super::*;
use crate::tests::folder::prose;

fn shared() -> String {
    prose(0, 60_000)
}

fn own(number: u32) -> String {
    prose(number.into(), 10_000)
}

fn sharing(number: u32) -> Append {
    append(id(number), 1).saying(&[own(number), shared()].concat())
}

/// Workflows 1 to 3 each have text of their own, and text that they share.
fn grown() -> (Data, Pairs) {
    let data = Data::new();
    let mut open = data.open();
    for number in 1..=3 {
        assert_eq!(open.writer.commit(&[sharing(number)]).unwrap(), [Ok(())]);
    }
    let pairs = open.close();
    (data, pairs)
}

impl Open {
    fn has_sharing(&self, number: u32) -> bool {
        self.writer.log().history(id(number)).is_ok_and(|it| it == [sharing(number).record])
    }
}

#[test]
fn a_damaged_shared_chunk_is_repaired_from_the_mirror() {
    let (data, pairs) = grown();
    spoil_text(&data.path("log/db"), &shared()[30_000..][..16], 0xff);
    let open = data.open();
    open.assert_repaired(&["rebuilt"]);
    assert!((1..=3).all(|number| open.has_sharing(number)) && open.close() == pairs);
}

#[test]
fn erasure_takes_shared_text_from_every_file_only_with_its_last_user() {
    let (data, _) = grown();
    let mut open = data.open();
    for number in 1..=3 {
        assert!(open.has_sharing(number));
        assert_eq!(data.files_with(&shared()[30_000..][..16]), 2);
        assert_eq!(data.files_with(&own(number)[5_000..][..16]), 2);
        open.remove(number);
        open.store.erase_removed(&|| Ok(())).unwrap();
        assert_eq!(data.files_with(&own(number)[5_000..][..16]), 0);
    }
    assert_eq!(data.files_with(&shared()[30_000..][..16]), 0);
}

#[test]
fn a_backup_keeps_the_text_shared() {
    let (data, pairs) = grown();
    let restored = data.restored_copy(&data.open().store);
    assert!((1..=3).all(|number| restored.has_sharing(number)) && restored.close() == pairs);
}

#[test]
fn a_salvage_counts_the_uses_of_each_chunk_again() {
    let (data, pairs) = grown();
    let open = data.open();
    let counters = pairs.keys().filter(|key| key[0] == b'n').map(|key| (key.clone(), None));
    let unused = ([&b"x"[..], &[9; 12]].concat(), Some(b"\0unused".into()));
    open.store.commit(counters.chain([unused]).collect()).unwrap();
    assert!(open.close() != pairs);
    // With neither a mirror nor this file, all that the log holds is salvaged.
    fs::remove_dir_all(data.mirror()).unwrap();
    fs::remove_file(data.path("log/reached")).unwrap();

    let open = data.open();
    assert!(open.has_lost() && open.close() == pairs);
}
