//! The ordered key-value store beneath the log.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use super::LogError;

/// Values to put, or with `None` to remove.
pub type Batch = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

type Pair = (Vec<u8>, Vec<u8>);

pub trait Store: Send + Sync {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, LogError>;

    /// At most `limit` pairs from `from` up to, but not including, `to`.
    fn scan(&self, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Pair>, LogError>;

    /// Applies all of the batch or none, and returns once it would survive a power cut. Readers
    /// may see it before then.
    fn commit(&self, batch: Batch) -> Result<(), LogError>;
}

pub struct SledStore {
    db: sled::Db,
    /// sled's `flush` only starts the write-back, so each commit also syncs its file.
    file: File,
}

impl SledStore {
    const CACHE_BYTES: u64 = 8 << 20;

    pub fn open(folder: &Path) -> Result<Self, LogError> {
        let config = sled::Config::new().path(folder).cache_capacity(Self::CACHE_BYTES);
        let db = config.open().map_err(|error| {
            // sled has no error type for this.
            let locked = error.to_string().contains("could not acquire lock");
            if locked { LogError::Locked } else { failed(error) }
        })?;
        let file = File::open(folder.join("db")).map_err(failed)?;
        // A new file is durable only once the folders that name it are.
        for folder in folder.ancestors().take(2).filter(|folder| folder.is_dir()) {
            File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)?;
        }
        Ok(Self { db, file })
    }
}

impl Store for SledStore {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, LogError> {
        Ok(self.db.get(key).map_err(failed)?.map(|value| value.to_vec()))
    }

    fn scan(&self, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Pair>, LogError> {
        let pairs = self.db.range(from..to).take(limit);
        pairs.map(|pair| pair.map(|(k, v)| (k.to_vec(), v.to_vec())).map_err(failed)).collect()
    }

    fn commit(&self, batch: Batch) -> Result<(), LogError> {
        let mut writes = sled::Batch::default();
        for (key, value) in batch {
            match value {
                Some(value) => writes.insert(key, value),
                None => writes.remove(key),
            }
        }
        self.db.apply_batch(writes).map_err(failed)?;
        self.db.flush().map_err(failed)?;
        self.file.sync_data().map_err(failed)
    }
}

fn failed(error: impl ToString) -> LogError {
    LogError::Store(error.to_string())
}
