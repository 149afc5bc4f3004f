//! Holds back from sled's tree the index entries that nearly every record changes.
//!
//! An insert costs sled about the same however small it is, and most of these entries are replaced
//! or removed within moments. So a batch gets all of them as one entry of a write-ahead log (WAL),
//! which is in the same tree and is as atomic and durable as the rest of the batch. Their latest
//! values are kept in memory, and from time to time one batch moves those to their own keys and
//! empties the WAL. Nothing above the [`SledStore`](super::SledStore) sees any of this.

use serde_bytes::Bytes;

use super::keys::{self, MAX_VALUE_BYTES};
use super::store::Pair;
use super::{Batch, LogError};
use crate::FORMAT;
use crate::record::{encode_into, from_bytes};

/// These two bound the memory, the pause of a flush, and what an opening has to read.
const MAX_KEYS: usize = 1_024;
const MAX_WAL_PARTS: usize = 256;
/// A program that reads only an earlier format knows nothing of the WAL.
const FIRST_FORMAT_WITH_WAL: u16 = 2;

type Write<'a> = (&'a Bytes, Option<&'a Bytes>);

#[derive(Default)]
pub(super) struct WriteBuffer {
    /// The writes that the WAL holds. They are newer than what their keys hold in the tree.
    pending: Batch,
    wal_parts: u32,
    is_enabled: bool,
}

impl WriteBuffer {
    /// Reads the WAL, given the value of the format key. After an error, the buffer has the writes
    /// that came before the damage.
    pub(super) fn recover(
        &mut self,
        format: Option<&[u8]>,
        mut wal: impl Iterator<Item = Result<Pair, LogError>>,
    ) -> Result<(), LogError> {
        self.is_enabled = has_wal(format);
        if !self.is_enabled {
            return Ok(());
        }
        let damaged = || LogError::Damaged("its latest index entries cannot be read".into());
        let mut bytes = Vec::new();
        let read = wal.try_for_each(|part| {
            let (key, value) = part?;
            if value.is_empty() {
                return Ok(());
            }
            (key == keys::wal_part(self.wal_parts)).then_some(()).ok_or_else(damaged)?;
            self.wal_parts += 1;
            bytes.extend(value);
            Ok(())
        });
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let ((key, value), used): (Write, _) =
                bincode::serde::borrow_decode_from_slice(rest, bincode::config::standard())
                    .map_err(|_| damaged())?;
            self.pending.insert(key.to_vec(), value.map(|value| value.to_vec()));
            rest = &rest[used..];
        }
        read
    }

    pub(super) fn pending(&self) -> &Batch {
        &self.pending
    }

    /// Takes a batch, and returns the one that sled has to apply in its place.
    pub(super) fn absorb(&mut self, batch: Batch) -> sled::Batch {
        if let Some(format) = batch.get(keys::FORMAT) {
            self.is_enabled = has_wal(format.as_deref());
        }
        let (mut writes, mut appended) = (sled::Batch::default(), Vec::new());
        for (key, value) in batch {
            if keys::is_buffered(&key) {
                let write: Write = (Bytes::new(&key), value.as_deref().map(Bytes::new));
                encode_into(&mut appended, &write);
                self.pending.insert(key, value);
            } else {
                add(&mut writes, key, value);
            }
        }
        let parts = appended.chunks(MAX_VALUE_BYTES);
        let has_room = self.pending.len() <= MAX_KEYS
            && self.wal_parts as usize + parts.len() <= MAX_WAL_PARTS;
        if self.is_enabled && has_room {
            for part in parts {
                writes.insert(keys::wal_part(self.wal_parts), part);
                self.wal_parts += 1;
            }
        } else {
            for (key, value) in std::mem::take(&mut self.pending) {
                add(&mut writes, key, value);
            }
            // The keys stay, since sled would otherwise merge their pages and split them again.
            for number in 0..std::mem::take(&mut self.wal_parts) {
                writes.insert(keys::wal_part(number), &[][..]);
            }
        }
        writes
    }

    /// Copies the writes that a scan with these arguments has to lay over the tree.
    pub(super) fn range(&self, from: &[u8], to: &[u8], limit: usize) -> Batch {
        let mut values = 0;
        let writes = self.pending.range(from.to_vec()..).take_while(|(key, value)| {
            values += usize::from(value.is_some());
            key.as_slice() < to && values <= limit
        });
        writes.map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

/// A newer format may lay its WAL out differently. It is refused by name, and not taken for damage.
fn has_wal(format: Option<&[u8]>) -> bool {
    let format = format.and_then(|bytes| from_bytes(bytes).ok());
    format.is_some_and(|format: u16| (FIRST_FORMAT_WITH_WAL..=FORMAT).contains(&format))
}

fn add(writes: &mut sled::Batch, key: Vec<u8>, value: Option<Vec<u8>>) {
    match value {
        Some(value) => writes.insert(key, value),
        None => writes.remove(key),
    }
}
