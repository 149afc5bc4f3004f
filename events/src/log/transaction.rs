//! A batch that is being built, with reads that see it on top of the store.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Batch, LogError, Store};
use crate::record::{from_bytes, to_bytes};

pub(super) struct Transaction<'a> {
    pub(super) store: &'a dyn Store,
    pub(super) batch: Batch,
}

impl Transaction<'_> {
    pub(super) fn bytes(&self, key: &[u8]) -> Result<Option<Vec<u8>>, LogError> {
        self.batch.get(key).map_or_else(|| self.store.get(key), |pending| Ok(pending.clone()))
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>, LogError> {
        Ok(self.bytes(key)?.as_deref().map(from_bytes).transpose()?)
    }

    pub(super) fn put(&mut self, key: Vec<u8>, value: &impl Serialize) {
        self.batch.insert(key, Some(to_bytes(value)));
    }

    /// Changes a counter and returns what it was before. A counter at zero has no key.
    pub(super) fn fetch_add(&mut self, key: Vec<u8>, change: i64) -> Result<u64, LogError> {
        let before = self.get::<u64>(&key)?.unwrap_or(0);
        let after = before.saturating_add_signed(change);
        if after != before {
            self.batch.insert(key, (after > 0).then(|| to_bytes(&after)));
        }
        Ok(before)
    }
}
