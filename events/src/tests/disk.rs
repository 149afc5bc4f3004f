//! The sled folder: what survives in it, and when it is refused.

use std::fs;

use super::folder::{A, B, Folder, append};
use crate::log::{Batch, Conflict, LogError, SledStore, Store, Writer};
use crate::record::to_bytes;
use crate::{CodecError, Digest, FORMAT, Position, Seq};

/// 200 KB in which no two chunks are alike.
fn bulky(seed: u32) -> String {
    (0..20_000).map(|n| format!("{seed:03}{n:06} ")).collect()
}

fn blob_files(folder: &Folder) -> usize {
    fs::read_dir(folder.dir.path().join("blobs")).unwrap().count()
}

fn overwrite_last(folder: &Folder, letter: u8, value: &[u8]) {
    let (key, _) = folder.pairs().into_iter().rfind(|(key, _)| key[0] == letter).unwrap();
    folder.store.commit(Batch::from([(key, Some(value.into()))])).unwrap();
}

#[test]
fn reopening_keeps_records_attachments_indexes_and_the_position() {
    let mut folder = Folder::new();
    let first = append(A, 1).in_every_index("name");
    folder.store_all(std::slice::from_ref(&first));
    let before = folder.pairs();

    let mut folder = folder.reopen();
    assert_eq!(folder.pairs(), before);
    assert_eq!(folder.log.history(A).unwrap(), [first.record]);
    let next = [append(B, 1).claiming("name"), append(B, 1).delivered_as("name"), append(A, 2)];
    let verdicts = [Err(Conflict::Claimed(A)), Err(Conflict::DuplicateKey(A)), Ok(())];
    assert_eq!(folder.commit(&next), verdicts);
    assert_eq!(folder.log.durable(), Position(2));
}

#[test]
fn an_attachment_is_stored_once() {
    let (mut folder, text) = (Folder::new(), bulky(0));
    folder.store_all(&[append(A, 1).attaching(&text), append(B, 1).attaching(&text)]);
    folder.store_all(&[append(A, 2).attaching(&text)]);
    let chunks = folder.pairs_under(b'x');
    let data = chunks.iter().filter_map(|(_, chunk)| chunk.strip_prefix(&[0]));
    assert_eq!(data.map(<[u8]>::len).sum::<usize>(), text.len());
    assert_eq!(folder.pairs_under(b'b').len(), 1);
}

#[test]
fn an_attachment_reads_back_wherever_the_chunks_cut_it() {
    let mut folder = Folder::new();
    let texts = [String::new(), "x".repeat(4096), "x".repeat(4097), "결".repeat(3000)];
    for (seq, text) in (1..).zip(texts) {
        folder.store_all(&[append(A, seq).attaching(&text)]);
        assert_eq!(folder.log.attachment(&Digest::of(&text)).unwrap(), text);
    }
}

#[test]
fn bulky_records_and_attachments_make_sled_write_no_blob_file() {
    let mut folder = Folder::new();
    let bulky_append = |seq| append(A, seq).saying(&bulky(seq)).attaching(&bulky(100 + seq));
    for seq in 1..=8 {
        folder.store_all(&[bulky_append(seq)]);
        assert_eq!(blob_files(&folder), 0);
    }
    folder.store_all(&(9..=12).map(bulky_append).collect::<Vec<_>>());
    assert_eq!(blob_files(&folder), 0);

    let folder = folder.reopen();
    assert!(folder.log.record(Position(12)).unwrap() == bulky_append(12).record);
    assert!(folder.log.attachment(&Digest::of(&bulky(112))).unwrap() == bulky(112));

    // Stored whole, the same value does make one.
    folder.store.commit(Batch::from([(b"z".into(), Some(bulky(0).into()))])).unwrap();
    assert_ne!(blob_files(&folder), 0);
}

#[test]
fn a_second_open_is_locked_out() {
    let folder = Folder::new();
    assert!(matches!(SledStore::open(folder.dir.path()), Err(LogError::Locked)));
}

#[test]
fn a_folder_of_a_newer_format_is_refused_and_left_as_it_is() {
    let folder = Folder::new();
    folder.store.commit(Batch::from([(b"mformat".into(), Some(to_bytes(&(FORMAT + 1))))])).unwrap();
    let before = folder.pairs();
    let refused = Writer::open(folder.store.clone());
    assert!(
        matches!(refused, Err(LogError::Format(CodecError::NewerFormat(n))) if n == FORMAT + 1)
    );
    assert_eq!(folder.pairs(), before);
}

#[test]
fn a_damaged_record_is_named_and_spoils_only_its_own_workflow() {
    let mut folder = Folder::new();
    folder.store_all(&[append(B, 1), append(A, 1), append(A, 2)]);
    overwrite_last(&folder, b'r', b"\0\x01 damaged");
    assert!(matches!(
        folder.log.history(A),
        Err(LogError::InWorkflow { workflow: A, seq: Seq(2), cause: CodecError::Checksum })
    ));
    let by_position = folder.log.record(Position(3));
    assert!(matches!(by_position, Err(LogError::InWorkflow { workflow: A, seq: Seq(2), .. })));
    assert_eq!(folder.log.history(B).unwrap(), [append(B, 1).record]);
}

#[test]
fn a_sound_record_in_anothers_place_is_refused() {
    let mut folder = Folder::new();
    folder.store_all(&[append(A, 1)]);
    overwrite_last(&folder, b'r', &append(B, 1).record.encode());
    assert!(matches!(folder.log.history(A), Err(LogError::InWorkflow { workflow: A, .. })));
}

#[test]
fn a_damaged_or_missing_attachment_is_an_error() {
    let mut folder = Folder::new();
    folder.store_all(&[append(A, 1).attaching("prompt")]);
    overwrite_last(&folder, b'b', b"another prompt");
    for text in ["prompt", "never stored"] {
        let error = folder.log.attachment(&Digest::of(text)).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{error}");
    }
}

#[test]
fn a_snapshot_that_a_crash_left_half_written_is_passed_over() {
    let mut folder = Folder::new();
    folder.store_all(&[append(A, 1)]);
    fs::write(folder.dir.path().join("snap.7FFFFFFFFFFFFFFF.generating"), "half").unwrap();
    assert_eq!(folder.reopen().log.history(A).unwrap(), [append(A, 1).record]);
}

#[test]
fn a_checkpoint_keeps_everything_and_the_lock() {
    let mut folder = Folder::new();
    folder.store_all(&[append(A, 1).attaching(&bulky(0))]);
    let before = folder.pairs();
    assert!(folder.store.bytes_since_checkpoint() > 200_000);
    folder.store.checkpoint().unwrap();
    assert_eq!((folder.store.bytes_since_checkpoint(), folder.pairs()), (0, before));
    assert!(matches!(SledStore::open(folder.dir.path()), Err(LogError::Locked)));
    folder.store_all(&[append(A, 2)]);
    assert_eq!(folder.reopen().log.history(A).unwrap().len(), 2);
}
