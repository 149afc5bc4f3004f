//! Filling a new sled file.

use std::sync::Arc;

use super::stamped;
use crate::Position;
use crate::log::mirror::Step;
use crate::log::stamp::Stamp;
use crate::log::{Batch, Log, LogError, SledStore, Staging, Store, keys};

const BYTES_PER_COMMIT: usize = 2 << 20;

pub(super) struct Loader {
    sled: Arc<SledStore>,
    pending: Batch,
    pending_bytes: usize,
}

impl Loader {
    pub(super) fn new(staging: &Staging) -> Result<Self, LogError> {
        let sled = Arc::new(SledStore::open(&staging.log())?);
        Ok(Self { sled, pending: Batch::new(), pending_bytes: 0 })
    }

    pub(super) fn take(&mut self, step: Step) -> Result<(), LogError> {
        match step {
            Step::Frame(frame) => self.put(frame.writes),
            Step::Gap => Ok(()),
        }
    }

    pub(super) fn put(&mut self, writes: Batch) -> Result<(), LogError> {
        for (key, value) in writes.into_iter().filter(|(key, _)| key != keys::STAMP) {
            self.pending_bytes += key.len() + value.as_ref().map_or(0, Vec::len);
            self.pending.insert(key, value);
        }
        if self.pending_bytes >= BYTES_PER_COMMIT {
            self.flush()?;
        }
        Ok(())
    }

    /// Does now the reading that the file's first opening would do.
    pub(super) fn checkpoint(&mut self) -> Result<(), LogError> {
        self.flush()?;
        self.sled.checkpoint()
    }

    /// Returns a reader of what has been loaded so far.
    pub(super) fn log(&mut self, durable: Position) -> Result<Log, LogError> {
        self.flush()?;
        Ok(Log::over(self.sled.clone(), durable))
    }

    /// The file is closed once the result is dropped.
    pub(super) fn finish(self, stamp: Option<Stamp>) -> Result<Arc<SledStore>, LogError> {
        self.sled.commit(stamp.into_iter().fold(self.pending, stamped))?;
        Ok(self.sled)
    }

    fn flush(&mut self) -> Result<(), LogError> {
        self.pending_bytes = 0;
        self.sled.commit(std::mem::take(&mut self.pending))
    }
}
