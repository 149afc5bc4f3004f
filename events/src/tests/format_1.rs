//! What format 1 has written stays readable as it is.

use super::folder::{A, B, Folder, append, prose};
use super::layout::{EXPORT, KEYS_1, entries, pairs_in};
use crate::log::{Batch, IndexEntries, LogError, Store};
use crate::record::to_bytes;
use crate::{CodecError, Digest, FORMAT, Record, import};

#[test]
fn opening_raises_the_format_notes_the_upgrade_and_changes_nothing_else() {
    let mut expected = pairs_in(KEYS_1);
    expected.insert(b"mformat".into(), Some(to_bytes(&FORMAT)));
    expected.insert(b"mupgrade".into(), Some(to_bytes(&1u16)));
    let pairs = Folder::holding(pairs_in(KEYS_1)).pairs();
    assert_eq!(Batch::from_iter(pairs.into_iter().map(|(key, it)| (key, Some(it)))), expected);
}

/// Entries that differ from the golden log's, for both of its workflows.
fn other_entries(history: &[Record]) -> Result<IndexEntries, LogError> {
    Ok(IndexEntries { claims: vec![history[0].workflow.to_string()], ..IndexEntries::default() })
}

#[test]
fn an_upgrade_derives_the_index_entries_again_even_after_a_restart() {
    let mut folder = Folder::holding(pairs_in(KEYS_1)).reopen();
    assert_eq!(folder.log.audit(other_entries).unwrap().problems.len(), 2);

    folder.writer.finish_upgrade(other_entries).unwrap();
    assert_eq!(folder.log.audit(other_entries).unwrap().problems, [""; 0]);
    assert_eq!(folder.log.holder(&A.to_string()).unwrap(), Some(A));
    assert_eq!(folder.log.holder("name").unwrap(), None);
    assert_eq!(folder.log.deadlines(None, 9).unwrap(), []);
}

#[test]
fn index_entries_are_derived_once_and_only_after_an_upgrade() {
    let mut upgraded = Folder::holding(pairs_in(KEYS_1));
    upgraded.writer.finish_upgrade(|_| Ok(IndexEntries::default())).unwrap();
    let mut new = Folder::new();
    new.store_all(&[append(A, 1)]);
    for mut folder in [upgraded.reopen(), new.reopen()] {
        let before = folder.pairs();
        folder.writer.finish_upgrade(other_entries).unwrap();
        assert_eq!(folder.pairs(), before);
    }
}

#[test]
fn an_upgrade_that_fails_halfway_is_done_again() {
    let mut folder = Folder::holding(pairs_in(KEYS_1));
    assert!(folder.writer.finish_upgrade(|_| Err(LogError::Store("it failed".into()))).is_err());
    let mut folder = folder.reopen();
    folder.writer.finish_upgrade(other_entries).unwrap();
    assert_eq!(folder.log.audit(other_entries).unwrap().problems, [""; 0]);
}

#[test]
fn an_upgrade_passes_over_a_workflow_that_cannot_be_replayed() {
    for panics in [false, true] {
        let mut folder = Folder::holding(pairs_in(KEYS_1));
        let replay = |history: &[Record]| match history[0].workflow == A {
            true if panics => panic!("a bug"),
            true => Err(CodecError::Checksum.into()),
            false => other_entries(history),
        };
        assert_eq!(folder.writer.finish_upgrade(replay).unwrap().len(), 1);
        assert_eq!(folder.log.holder("name").unwrap(), Some(A));
        assert_eq!(folder.log.holder(&B.to_string()).unwrap(), Some(B));
    }
}

#[test]
fn its_records_are_read_as_the_present_ones() {
    let present = entries(include_str!("records.golden")).filter_map(|it| it.strip_prefix("= "));
    let decode = |hex| Record::decode(&hex::decode(hex).unwrap()).unwrap();
    for (old, new) in entries(include_str!("records-1.golden")).zip(present) {
        assert!(old.starts_with("0001") && decode(old) == decode(new));
    }
}

#[test]
fn its_export_is_imported() {
    let records = entries(EXPORT).skip(1).map(String::from);
    let lines = [r#"{"tollgate_export":1}"#.into()].into_iter().chain(records).map(Ok);
    let imported =
        import::import(&mut Folder::new().writer, lines, |_| Ok(IndexEntries::default()));
    assert_eq!(imported.unwrap().workflows, 2);
}

#[test]
fn values_in_numbered_parts_are_read_and_removed() {
    for bytes in [4_096, 8_192, 10_000] {
        let text = prose(0, bytes);
        let record = append(B, 1).saying(&text).attaching(&text).record;
        let body = record.encode().split_off(6);
        let in_format_1 = [&[0, 1][..], &crc32fast::hash(&body).to_be_bytes(), &body].concat();
        let (digest, mut pairs) = (Digest::of(&text), pairs_in(KEYS_1));
        let keys = [[&b"r"[..], &2u64.to_be_bytes()].concat(), [&b"b"[..], &digest.0].concat()];
        for (key, value) in keys.iter().zip([&in_format_1[..], text.as_bytes()]) {
            for (number, part) in (0u32..).zip(value.chunks(4_096)) {
                pairs.insert([&key[..], &number.to_be_bytes()].concat(), Some(part.into()));
            }
        }
        pairs.insert([&b"u"[..], &digest.0].concat(), Some(vec![1]));

        let mut folder = Folder::holding(pairs);
        assert!(folder.log.history(B).unwrap() == [record]);
        folder.store_all(&[append(A, 3).attaching(&text)]);
        folder.remove(B);
        assert!(folder.log.attachment(&digest).unwrap() == text);
        folder.remove(A);
        for key in keys {
            assert_eq!(folder.store.scan(&key, &[&key[..], &[0xff]].concat(), 9).unwrap(), []);
        }
    }
}
