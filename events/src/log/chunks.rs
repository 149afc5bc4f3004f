//! Records and attachments of any size, with the text that they repeat stored once.
//!
//! A small value is stored as it is. A large one is cut into chunks at places that depend on its
//! content, so equal text gives equal chunks whatever comes before it. The value's own key then
//! holds a list of chunk ids. A long list is cut into chunks in the same way, so a value that
//! differs a little from an earlier one costs only a few chunks, however large it is.
//!
//! Chunks are stored in the order of their creation, and not by hash. Reading a value therefore
//! visits few of sled's pages, which keeps sled's cache small.

use std::collections::BTreeMap;

use fastcdc::v2020::FastCDC;
use serde::{Deserialize, Serialize};

use super::keys::{self, MAX_VALUE_BYTES};
use super::transaction::Transaction;
use super::{Batch, Log, LogError, Store};
use crate::record::{from_bytes, to_bytes};
use crate::{CodecError, Digest, Position};

/// The first byte of a chunk that holds a piece of a value.
const DATA: u8 = 0;
/// The first byte of a list, which a CRC-32 and the ids follow. No record and no UTF-8 text starts
/// with this byte, so a list cannot be taken for a small value.
const LIST: u8 = 0xff;

// These sizes are no part of the format. Changing them only stops new text from matching old text.
const MIN_CHUNK_BYTES: usize = 512;
const AVERAGE_CHUNK_BYTES: usize = 2_048;
/// This leaves room for the first byte, and is even, as FastCDC requires.
const MAX_CHUNK_BYTES: usize = MAX_VALUE_BYTES - 2;
const AVERAGE_LIST_IDS: usize = 16;
const MAX_LIST_IDS: usize = 64;

/// The position of the record that brought the chunk, and the chunk's number within that record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct ChunkId(pub(super) Position, pub(super) u32);

/// A chunk that is about to be put in a list.
struct Child {
    id: ChunkId,
    digest: Digest,
    is_new: bool,
}

/// Stores one record and its attachments.
pub(super) struct ChunkWriter<'a, 'b> {
    transaction: &'a mut Transaction<'b>,
    next_id: ChunkId,
}

impl<'a, 'b> ChunkWriter<'a, 'b> {
    pub(super) fn new(transaction: &'a mut Transaction<'b>, record: Position) -> Self {
        Self { transaction, next_id: ChunkId(record, 0) }
    }

    pub(super) fn write(&mut self, key: &[u8], value: Vec<u8>) -> Result<(), LogError> {
        let stored = if value.len() > MAX_VALUE_BYTES { self.split(&value)? } else { value };
        self.transaction.batch.insert(keys::part(key, 0), Some(stored).filter(|it| !it.is_empty()));
        Ok(())
    }

    /// Stores the chunks of a value, and returns the list that stands for it.
    fn split(&mut self, value: &[u8]) -> Result<Vec<u8>, LogError> {
        let mut level = FastCDC::new(value, MIN_CHUNK_BYTES, AVERAGE_CHUNK_BYTES, MAX_CHUNK_BYTES)
            .map(|cut| self.intern([&[DATA], &value[cut.offset..][..cut.length]].concat(), &[]))
            .collect::<Result<Vec<_>, _>>()?;
        while level.len() > AVERAGE_LIST_IDS {
            level = groups(&level)
                .map(|children| self.intern(encode_list(children), children))
                .collect::<Result<_, _>>()?;
        }
        self.add_uses(&level)?;
        Ok(encode_list(&level))
    }

    /// Finds a chunk, or else stores it. The hash is only a hint and the bytes are compared, so a
    /// new record never comes to depend on a chunk that is damaged or lost.
    fn intern(&mut self, chunk: Vec<u8>, children: &[Child]) -> Result<Child, LogError> {
        let digest = Digest::of_bytes(&chunk);
        let hint = self.transaction.bytes(&keys::chunk_by_hash(&digest))?;
        if let Some(id) = hint.and_then(|id| from_bytes(&id).ok())
            && self.transaction.bytes(&keys::chunk(id))?.as_ref() == Some(&chunk)
        {
            return Ok(Child { id, digest, is_new: false });
        }
        let id = self.next_id;
        self.next_id.1 += 1;
        self.transaction.put(keys::chunk_by_hash(&digest), &id);
        self.transaction.batch.insert(keys::chunk(id), Some(chunk));
        self.add_uses(children)?;
        Ok(Child { id, digest, is_new: true })
    }

    /// Only the uses after a chunk's first are counted, so most chunks need no counter.
    fn add_uses(&mut self, children: &[Child]) -> Result<(), LogError> {
        for child in children.iter().filter(|child| !child.is_new) {
            self.transaction.fetch_add(keys::chunk_extra_uses(child.id), 1)?;
        }
        Ok(())
    }
}

/// Returns no bytes if nothing has this key, and [`LogError::Format`] if a chunk is missing or a
/// list is damaged. Damage to the bytes themselves is left to the caller's checksum.
pub(super) fn read(store: &dyn Store, key: &[u8]) -> Result<Vec<u8>, LogError> {
    let stored = read_parts(store, key)?;
    if stored.first() != Some(&LIST) {
        return Ok(stored);
    }
    let (mut value, mut unread) = (Vec::new(), decode_list(&stored)?);
    unread.reverse();
    while let Some(id) = unread.pop() {
        let missing = || CodecError::Malformed("one of its chunks is missing".into());
        let chunk = store.get(&keys::chunk(id))?.ok_or_else(missing)?;
        if let Some(data) = chunk.strip_prefix(&[DATA]) {
            value.extend_from_slice(data);
            continue;
        }
        // A list is stored after its children. Insisting on that rules out an endless loop.
        let children = decode_list(&chunk)?;
        if children.iter().any(|child| *child >= id) {
            return Err(CodecError::Malformed("its chunks are out of order".into()).into());
        }
        unread.extend(children.into_iter().rev());
    }
    Ok(value)
}

/// Removes a value, and each of its chunks that nothing else uses. The chunks of a damaged list
/// are not known, and so stay.
pub(super) fn remove(transaction: &mut Transaction, key: &[u8]) -> Result<(), LogError> {
    let stored = transaction.bytes(&keys::part(key, 0))?.unwrap_or_default();
    let mut released = decode_list(&stored).unwrap_or_default();
    let parts = transaction.store.scan(key, &keys::end_of(key), usize::MAX)?;
    transaction.batch.insert(keys::part(key, 0), None);
    transaction.batch.extend(parts.into_iter().map(|(key, _)| (key, None)));
    while let Some(id) = released.pop() {
        if transaction.fetch_add(keys::chunk_extra_uses(id), -1)? == 0
            && let Some(chunk) = transaction.bytes(&keys::chunk(id))?
        {
            let hint = keys::chunk_by_hash(&Digest::of_bytes(&chunk));
            transaction.batch.extend([(keys::chunk(id), None), (hint, None)]);
            released.extend(decode_list(&chunk).unwrap_or_default());
        }
    }
    Ok(())
}

/// Returns the writes that correct every chunk's count of uses, and remove the chunks that have
/// none. After commits have been lost, a count that is too low would let retention remove a chunk
/// that another workflow needs.
pub(super) fn recount(log: &Log) -> Result<Batch, LogError> {
    let mut writes = Batch::new();
    for pair in log.pairs(keys::CHUNKS).chain(log.pairs(keys::CHUNK_EXTRA_USES)) {
        writes.insert(pair?.0, None);
    }
    let mut uses = BTreeMap::<ChunkId, u64>::new();
    for pair in log.pairs(keys::RECORDS).chain(log.pairs(keys::ATTACHMENTS)) {
        let mut used = decode_list(&pair?.1).unwrap_or_default();
        while let Some(id) = used.pop() {
            let earlier = uses.entry(id).or_default();
            if *earlier == 0 {
                writes.remove(&keys::chunk(id));
                let chunk = log.store.get(&keys::chunk(id))?.unwrap_or_default();
                used.extend(decode_list(&chunk).unwrap_or_default());
            } else {
                writes.insert(keys::chunk_extra_uses(id), Some(to_bytes(earlier)));
            }
            *earlier += 1;
        }
    }
    Ok(writes)
}

/// Format 1 cut a large value into numbered parts. Format 2 writes only part 0.
fn read_parts(store: &dyn Store, key: &[u8]) -> Result<Vec<u8>, LogError> {
    let mut bytes = store.get(&keys::part(key, 0))?.unwrap_or_default();
    for number in 1.. {
        if bytes.len() != number as usize * MAX_VALUE_BYTES {
            break;
        }
        bytes.extend(store.get(&keys::part(key, number))?.unwrap_or_default());
    }
    Ok(bytes)
}

/// Ends each group at a chunk that its hash picks, so that equal runs of chunks give equal groups.
/// No group ends at its first chunk, so each level is shorter than the one before.
fn groups(mut rest: &[Child]) -> impl Iterator<Item = &[Child]> {
    let is_boundary = |child: &Child| usize::from(child.digest.0[0]) % AVERAGE_LIST_IDS == 0;
    std::iter::from_fn(move || {
        let boundary = rest.iter().take(MAX_LIST_IDS).skip(1).position(is_boundary);
        let length = boundary.map_or(rest.len().min(MAX_LIST_IDS), |skipped| skipped + 2);
        rest.split_off(..length).filter(|group| !group.is_empty())
    })
}

fn encode_list(children: &[Child]) -> Vec<u8> {
    let ids = to_bytes(&Vec::from_iter(children.iter().map(|child| child.id)));
    [&[LIST], &crc32fast::hash(&ids).to_be_bytes()[..], &ids].concat()
}

fn decode_list(bytes: &[u8]) -> Result<Vec<ChunkId>, CodecError> {
    match bytes.strip_prefix(&[LIST]).and_then(<[u8]>::split_first_chunk) {
        Some((checksum, ids)) if crc32fast::hash(ids).to_be_bytes() == *checksum => from_bytes(ids),
        Some(_) | None => Err(CodecError::Checksum),
    }
}
