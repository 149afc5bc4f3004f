//! The key layout. There is one tree, with one letter for each kind of key. Numbers are big-endian,
//! so that they sort.

use super::chunks::ChunkId;
use crate::{Digest, Position, Seq, Timestamp, WorkflowId};

/// With larger values, sled moves pages to blob files, which it never syncs.
pub(super) const MAX_VALUE_BYTES: usize = 4096;

/// Positions share a key, since sled's memory grows with the number of keys.
pub(super) const RECORDS_PER_PAGE: usize = 32;

/// This much of an idempotency key reaches the time or the serial number in it.
const SORTED_NAME_BYTES: usize = 40;

pub(super) const FORMAT: &[u8] = b"mformat";
/// Holds the format that the log was raised from, until its index entries have been derived again.
pub(super) const UPGRADED_FROM: &[u8] = b"mupgrade";
pub(super) const LAST_POSITION: &[u8] = b"mposition";
/// Holds the [`Stamp`](super::stamp::Stamp) of the last commit.
pub(super) const STAMP: &[u8] = b"mstamp";
/// Holds the number of the last commit that removed a record, until its text has left the files.
pub(super) const LAST_REMOVAL: &[u8] = b"mremoval";
/// This comes after every key of the log. Only the write buffer's WAL lies beyond it.
pub(super) const END: &[u8] = &[0xff];
pub(super) const RECORDS: &[u8] = b"r";
pub(super) const ATTACHMENTS: &[u8] = b"b";
pub(super) const CHUNKS: &[u8] = b"x";
pub(super) const CHUNK_EXTRA_USES: &[u8] = b"n";
pub(super) const HISTORY_PAGES: &[u8] = b"w";
pub(super) const CLAIMS: &[u8] = b"c";
pub(super) const ADDRESSES: &[u8] = b"a";
pub(super) const HAS_WORK: &[u8] = b"j";
pub(super) const DEADLINES: &[u8] = b"t";
const IDEMPOTENCY_KEYS: &[u8] = b"d";
/// These indexes follow from the workflows' index entries.
pub(super) const DERIVED_INDEXES: [&[u8]; 4] = [CLAIMS, ADDRESSES, HAS_WORK, DEADLINES];

/// Whether the key changes so often that it goes through the write buffer.
pub(super) fn is_buffered(key: &[u8]) -> bool {
    [HISTORY_PAGES, HAS_WORK, DEADLINES].iter().any(|prefix| key.starts_with(prefix))
}

pub(super) fn wal_part(number: u32) -> Vec<u8> {
    part(END, number)
}

/// A [`part`] number follows this.
pub(super) fn record(position: Position) -> Vec<u8> {
    [RECORDS, &position.0.to_be_bytes()[..]].concat()
}

/// A [`part`] number follows this.
pub(super) fn attachment(digest: &Digest) -> Vec<u8> {
    [ATTACHMENTS, &digest.0[..]].concat()
}

pub(super) fn attachment_uses(digest: &Digest) -> Vec<u8> {
    [b"u", &digest.0[..]].concat()
}

pub(super) fn position_in(record: &[u8]) -> Option<Position> {
    Some(Position(u64::from_be_bytes(*record.get(1..)?.first_chunk()?)))
}

pub(super) fn part(of: &[u8], number: u32) -> Vec<u8> {
    [of, &number.to_be_bytes()].concat()
}

pub(super) fn chunk(ChunkId(position, number): ChunkId) -> Vec<u8> {
    [CHUNKS, &position.0.to_be_bytes(), &number.to_be_bytes()].concat()
}

pub(super) fn chunk_extra_uses(ChunkId(position, number): ChunkId) -> Vec<u8> {
    [CHUNK_EXTRA_USES, &position.0.to_be_bytes(), &number.to_be_bytes()].concat()
}

pub(super) fn chunk_by_hash(digest: &Digest) -> Vec<u8> {
    [b"h", &digest.0[..16]].concat()
}

/// Names the [`HistoryPage`](super::HistoryPage) that has this record, by the page's first record.
pub(super) fn history_page(id: WorkflowId, seq: Seq) -> Vec<u8> {
    let first = seq.0 - index_in_page(seq) as u32;
    [HISTORY_PAGES, &id.0.as_bytes()[..], &first.to_be_bytes()].concat()
}

pub(super) fn index_in_page(seq: Seq) -> usize {
    seq.0.saturating_sub(1) as usize % RECORDS_PER_PAGE
}

pub(super) fn start_of_page(key: &[u8]) -> Option<(WorkflowId, Seq)> {
    let (id, seq) = key.get(1..)?.split_first_chunk()?;
    Some((WorkflowId(uuid::Uuid::from_bytes(*id)), Seq(u32::from_be_bytes(*seq.first_chunk()?))))
}

/// Most senders' ids grow with time. With the name before its hash, new keys fall into the same few
/// pages, and sled need not read and rewrite an old page for each one.
pub(super) fn idempotency(name: &str) -> Vec<u8> {
    let start = name.as_bytes().get(..SORTED_NAME_BYTES).unwrap_or(name.as_bytes());
    named(&[IDEMPOTENCY_KEYS, start].concat(), name)
}

/// Gives the key that format 2 writes, and then the one that format 1 wrote.
pub(super) fn idempotency_in_any_format(name: &str) -> [Vec<u8>; 2] {
    [idempotency(name), named(IDEMPOTENCY_KEYS, name)]
}

/// The claims of a group's members share a prefix, so that they can be listed.
pub(super) fn claim(name: &str) -> Vec<u8> {
    match name.split_once(super::MEMBER_SEPARATOR) {
        Some((group, member)) => named(&claim_group(group), member),
        None => named(CLAIMS, name),
    }
}

pub(super) fn claim_group(name: &str) -> Vec<u8> {
    named(CLAIMS, &format!("{name}{}", super::MEMBER_SEPARATOR))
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

/// An item's id follows this.
pub(super) fn queue(name: &str) -> Vec<u8> {
    named(b"q", name)
}

pub(super) fn has_work(id: WorkflowId) -> Vec<u8> {
    [HAS_WORK, id.0.as_bytes()].concat()
}

pub(super) fn deadline(at: Timestamp, id: WorkflowId) -> Vec<u8> {
    [DEADLINES, &at.0.to_be_bytes(), id.0.as_bytes()].concat()
}

/// Returns the smallest key after `key`.
pub(super) fn after(key: Vec<u8>) -> Vec<u8> {
    [&key[..], &[0]].concat()
}

/// Returns a key after every key that starts with `prefix`.
pub(super) fn end_of(prefix: &[u8]) -> Vec<u8> {
    [prefix, &[0xff; 32]].concat()
}

/// Names come from outside and can be long, and long keys make sled's index pages large.
fn named(prefix: &[u8], name: &str) -> Vec<u8> {
    [prefix, &Digest::of(name).0[..16]].concat()
}
