//! The keys and values of a whole log, and its export.

use std::sync::Arc;

use super::folder::{A, B, Folder, append};
use crate::log::{Batch, Conflict, LogError, SledStore, Writer};
use crate::{Digest, Position, Timestamp, export};

const KEYS: &str = include_str!("keys.golden");
pub(super) const KEYS_1: &str = include_str!("keys-1.golden");
const CHUNKS: &str = include_str!("chunks.golden");
pub(super) const EXPORT: &str = include_str!("export.golden");

pub(super) fn entries(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.starts_with('#'))
}

pub(super) fn pairs_in(file: &str) -> Batch {
    let pair = |line: &str| {
        let [letter, key, "=", value] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("bad: {line}")
        };
        ([letter.into(), hex::decode(key).unwrap()].concat(), Some(hex::decode(value).unwrap()))
    };
    entries(file).map(pair).collect()
}

#[track_caller]
fn assert_golden(written: &[String], file: &str) {
    let same = entries(file).eq(written.iter().map(String::as_str));
    assert!(same, "The stored format broke. It is now:\n{}\n", written.join("\n"));
}

fn sample() -> Folder {
    let mut folder = Folder::new();
    folder.store_all(&[append(A, 1), append(B, 1), append(A, 2).in_every_index("name")]);
    folder
}

#[test]
fn a_log_is_written_as_the_golden_keys_and_values() {
    let line = |(key, value): (Vec<u8>, Vec<u8>)| {
        format!("{} {} = {}", char::from(key[0]), hex::encode(&key[1..]), hex::encode(value))
    };
    assert_golden(&sample().pairs().into_iter().map(line).collect::<Vec<_>>(), KEYS);
}

#[test]
fn a_folder_of_the_golden_keys_of_any_format_is_read_and_can_be_continued() {
    for file in [KEYS_1, KEYS] {
        let mut folder = Folder::holding(pairs_in(file));
        let log = folder.log.clone();

        let history = [append(A, 1).record, append(A, 2).in_every_index("name").record];
        assert_eq!(log.history(A).unwrap(), history);
        assert_eq!(log.deadlines(None, 9).unwrap(), [(Timestamp(5_000), A)]);
        assert_eq!(log.holder("name").unwrap(), Some(A));
        assert_eq!(log.recipient("name").unwrap(), Some(A));

        let verdicts = folder.commit(&[append(B, 2).delivered_as("name"), append(A, 3)]);
        assert_eq!(verdicts, [Err(Conflict::DuplicateKey(A)), Ok(())]);
        assert_eq!((log.durable(), log.holder("name").unwrap()), (Position(4), None));
    }
}

/// The chunker may cut anywhere, so only what is read from chunks is pinned, and not what is written.
#[test]
fn an_attachment_is_read_from_the_golden_chunks() {
    let mut pairs = pairs_in(KEYS);
    pairs.extend(pairs_in(CHUNKS));
    let mut folder = Folder::holding(pairs);
    assert_eq!(folder.log.attachment(&Digest::of("name")).unwrap(), "name");
    folder.remove(A);
    assert_eq!(folder.pairs_under(b'x').len(), 1, "the chunk with another use stays");
    assert_eq!((folder.pairs_under(b'h'), folder.pairs_under(b'n')), Default::default());
}

#[test]
fn a_log_is_exported_as_the_golden_lines() {
    let folder = sample();
    let mut lines = Vec::new();
    let send = |line| {
        lines.push(line);
        Ok::<_, LogError>(())
    };
    assert!(export::write(&folder.log, None, send).unwrap().is_empty());
    // Parsed, since the order of an object's keys is no part of the format.
    let golden = entries(EXPORT).map(|line| line.parse::<serde_json::Value>().unwrap());
    assert_eq!(lines, golden.collect::<Vec<_>>());
}

#[test]
fn a_long_history_is_continued_only_at_its_end_by_any_later_writer() {
    let dir = tempfile::tempdir().unwrap();
    let store = Arc::new(SledStore::open(dir.path()).unwrap());
    for seq in 1..=70 {
        let mut writer = Writer::open(store.clone()).unwrap();
        let verdicts = writer.commit(&[append(A, seq - 1), append(A, seq + 1), append(A, seq)]);
        let taken = verdicts.unwrap().iter().map(Result::is_ok).collect::<Vec<_>>();
        assert_eq!(taken, [false, false, true], "at {seq}");
        assert_eq!(writer.log().history(A).unwrap().len(), seq as usize);
        assert_eq!(writer.log().workflows(None).count(), 1);
    }
}
