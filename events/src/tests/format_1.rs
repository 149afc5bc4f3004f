//! What format 1 has written stays readable as it is.

use super::folder::{A, B, Folder, append, prose};
use super::layout::{EXPORT, KEYS_1, entries, pairs_in};
use crate::log::{Batch, IndexEntries, Store};
use crate::record::to_bytes;
use crate::{Digest, FORMAT, Record, import};

#[test]
fn opening_raises_the_format_and_changes_nothing_else() {
    let mut expected = pairs_in(KEYS_1);
    expected.insert(b"mformat".into(), Some(to_bytes(&FORMAT)));
    let pairs = Folder::holding(pairs_in(KEYS_1)).pairs();
    assert_eq!(Batch::from_iter(pairs.into_iter().map(|(key, it)| (key, Some(it)))), expected);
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
        let in_format_1 = [&[0, 1], &record.encode()[2..]].concat();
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
