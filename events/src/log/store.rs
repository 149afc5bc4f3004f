//! The ordered key-value store beneath the log.

use std::collections::BTreeMap;

use super::LogError;

/// The writes of one commit. `None` removes a key.
pub type Batch = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

pub(super) type Pair = (Vec<u8>, Vec<u8>);

pub trait Store: Send + Sync {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, LogError>;

    /// Returns at most `limit` pairs from `from` up to, but not including, `to`.
    fn scan(&self, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Pair>, LogError>;

    /// Applies all of the batch or none. Readers see it at once.
    fn apply(&self, batch: Batch) -> Result<(), LogError>;

    /// Returns once all that was applied would survive a power cut.
    fn sync(&self) -> Result<(), LogError>;

    fn commit(&self, batch: Batch) -> Result<(), LogError> {
        self.apply(batch).and_then(|()| self.sync())
    }

    /// Returns how much the next start would have to read.
    fn bytes_since_checkpoint(&self) -> u64 {
        0
    }

    /// Does now the reading that the next start would do. Readers wait meanwhile.
    fn checkpoint(&self) -> Result<(), LogError> {
        Ok(())
    }
}
