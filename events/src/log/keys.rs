//! The key layout: one tree, one letter per kind of entry, numbers big-endian so that they sort.

use crate::{Digest, Position, Seq, Timestamp, WorkflowId};

/// With larger values, sled moves pages to blob files, which it never syncs.
pub(super) const CHUNK_BYTES: usize = 4096;

/// sled's memory follows the number of keys.
pub(super) const RECORDS_PER_ENTRY: usize = 32;

pub(super) const FORMAT: &[u8] = b"mformat";
pub(super) const LAST_POSITION: &[u8] = b"mposition";
/// The [`Stamp`](super::stamp::Stamp) of the last commit.
pub(super) const STAMP: &[u8] = b"mstamp";
/// The number of the last commit that removed a record, until its text has left the files too.
pub(super) const LAST_REMOVAL: &[u8] = b"mremoval";
/// A key after all others.
pub(super) const END: &[u8] = &[0xff];
pub(super) const RECORDS: &[u8] = b"r";
pub(super) const ENTRIES: &[u8] = b"w";
pub(super) const CLAIMS: &[u8] = b"c";
pub(super) const ADDRESSES: &[u8] = b"a";
pub(super) const HAS_WORK: &[u8] = b"j";
pub(super) const DEADLINES: &[u8] = b"t";
/// The indexes that follow from the workflows' marks.
pub(super) const MARKS: [&[u8]; 4] = [CLAIMS, ADDRESSES, HAS_WORK, DEADLINES];

/// Followed by a chunk number.
pub(super) fn record(position: Position) -> Vec<u8> {
    [RECORDS, &position.0.to_be_bytes()[..]].concat()
}

/// Followed by a chunk number.
pub(super) fn attachment(digest: &Digest) -> Vec<u8> {
    [b"b", &digest.0[..]].concat()
}

pub(super) fn attachment_uses(digest: &Digest) -> Vec<u8> {
    [b"u", &digest.0[..]].concat()
}

pub(super) fn position_in(record: &[u8]) -> Option<Position> {
    Some(Position(u64::from_be_bytes(*record.get(1..)?.first_chunk()?)))
}

pub(super) fn chunk(of: &[u8], number: u32) -> Vec<u8> {
    [of, &number.to_be_bytes()].concat()
}

/// Of the [`Entry`](super::Entry) that has this record. The key ends in the entry's first one.
pub(super) fn entry(id: WorkflowId, seq: Seq) -> Vec<u8> {
    let first = seq.0 - place_in_entry(seq) as u32;
    [ENTRIES, &id.0.as_bytes()[..], &first.to_be_bytes()].concat()
}

pub(super) fn place_in_entry(seq: Seq) -> usize {
    seq.0.saturating_sub(1) as usize % RECORDS_PER_ENTRY
}

pub(super) fn entry_in(key: &[u8]) -> Option<(WorkflowId, Seq)> {
    let (id, seq) = key.get(1..)?.split_first_chunk()?;
    Some((WorkflowId(uuid::Uuid::from_bytes(*id)), Seq(u32::from_be_bytes(*seq.first_chunk()?))))
}

pub(super) fn delivery(key: &str) -> Vec<u8> {
    named(b"d", key)
}

/// The seats of one circle lie side by side.
pub(super) fn claim(name: &str) -> Vec<u8> {
    match name.split_once(super::SEAT) {
        Some((circle, seat)) => named(&self::circle(circle), seat),
        None => named(CLAIMS, name),
    }
}

pub(super) fn circle(name: &str) -> Vec<u8> {
    named(CLAIMS, &format!("{name}{}", super::SEAT))
}

pub(super) fn address(name: &str) -> Vec<u8> {
    named(ADDRESSES, name)
}

pub(super) fn account(name: &str) -> Vec<u8> {
    named(b"s", name)
}

pub(super) fn cursor(name: &str) -> Vec<u8> {
    named(b"k", name)
}

/// Followed by an item's id.
pub(super) fn queue(name: &str) -> Vec<u8> {
    named(b"q", name)
}

pub(super) fn has_work(id: WorkflowId) -> Vec<u8> {
    [HAS_WORK, id.0.as_bytes()].concat()
}

pub(super) fn deadline(at: Timestamp, id: WorkflowId) -> Vec<u8> {
    [DEADLINES, &at.0.to_be_bytes(), id.0.as_bytes()].concat()
}

/// The smallest key after `key`.
pub(super) fn after(key: Vec<u8>) -> Vec<u8> {
    [&key[..], &[0]].concat()
}

/// A key after every key that starts with `prefix`.
pub(super) fn end_of(prefix: &[u8]) -> Vec<u8> {
    [prefix, &[0xff; 32]].concat()
}

/// Names come from outside and can be long, and long keys make sled's index pages large.
fn named(prefix: &[u8], name: &str) -> Vec<u8> {
    [prefix, &Digest::of(name).0[..16]].concat()
}
