//! The store beneath the real writer.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use tokio::time::Instant;
use tollgate_actors::{Disk, Room};
use tollgate_events::log::{Batch, LogError, Store};

use crate::world::{Process, World};

impl Store for Process {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, LogError> {
        Ok(self.world().stored.get(key).cloned())
    }

    fn scan(
        &self,
        from: &[u8],
        to: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>, LogError> {
        let world = self.world();
        let pairs = world.stored.range(from.to_vec()..to.to_vec()).take(limit);
        Ok(pairs.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn apply(&self, batch: Batch) -> Result<(), LogError> {
        let mut world = self.reach().ok_or_else(failed)?;
        if world.crashes("crash before an append", 0.006) {
            return Err(failed());
        }
        for (key, value) in batch {
            let before = put(&mut world.stored, key.clone(), value);
            world.undo.entry(key).or_insert(before);
        }
        Ok(())
    }

    fn sync(&self) -> Result<(), LogError> {
        let mut world = self.reach().ok_or_else(failed)?;
        if world.crashes("power cut before the sync", 0.003)
            || world.fault("failed append that did not land", 0.002)
        {
            world.lose_unsynced();
            return Err(failed());
        }
        world.undo.clear();
        if world.crashes("crash after an append", 0.008)
            || world.fault("failed append that landed", 0.002)
        {
            return Err(failed());
        }
        Ok(())
    }
}

impl World {
    pub(crate) fn lose_unsynced(&mut self) {
        for (key, before) in std::mem::take(&mut self.undo) {
            put(&mut self.stored, key, before);
        }
    }
}

fn put(
    stored: &mut BTreeMap<Vec<u8>, Vec<u8>>,
    key: Vec<u8>,
    value: Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    match value {
        Some(value) => stored.insert(key, value),
        None => stored.remove(&key),
    }
}

fn failed() -> LogError {
    LogError::Store("the simulated disk failed".into())
}

impl Disk for Process {
    fn room(&self) -> Room {
        match self.world().full_until.saturating_duration_since(Instant::now()).as_secs() {
            0 => Room::Plenty,
            1..10 => Room::None,
            _ => Room::Low,
        }
    }

    fn make_room_for_cancel(&self) -> bool {
        self.world().count("cancel on a full disk");
        true
    }
}

/// Runs the writer late each time that it is woken, as its own thread would. So appends pile up
/// into groups, and a crash can come while they wait.
pub(crate) async fn lagging<T>(process: &Process, writer: impl Future<Output = T>) -> T {
    let mut writer = pin!(writer);
    loop {
        let mut polled = false;
        let until_woken = poll_fn(|context| match std::mem::replace(&mut polled, true) {
            true => Poll::Ready(None),
            false => writer.as_mut().poll(context).map(Some),
        });
        if let Some(end) = until_woken.await {
            return end;
        }
        process.pause(40).await;
    }
}
