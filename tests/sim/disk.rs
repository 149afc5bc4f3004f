//! The store beneath the real writer.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use tokio::time::Instant;
use tollgate_actors::{Disk, Room};
use tollgate_events::log::{Batch, LogError, Store};

use crate::world::Life;

impl Store for Life {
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

    fn commit(&self, batch: Batch) -> Result<(), LogError> {
        let failed = Err(LogError::Store("the simulated disk failed".into()));
        let Some(mut world) = self.reach() else { return failed };
        if world.crashes("crash before an append", 0.008)
            || world.fault("failed append that did not land", 0.002)
        {
            return failed;
        }
        for (key, value) in batch {
            match value {
                Some(value) => world.stored.insert(key, value),
                None => world.stored.remove(&key),
            };
        }
        if world.crashes("crash after an append", 0.008)
            || world.fault("failed append that landed", 0.002)
        {
            return failed;
        }
        Ok(())
    }
}

impl Disk for Life {
    fn room(&self) -> Room {
        match self.world().full_until.saturating_duration_since(Instant::now()).as_secs() {
            0 => Room::Plenty,
            1..10 => Room::None,
            _ => Room::Low,
        }
    }
}

/// Runs the writer late each time that it is woken, as its own thread would. So appends pile up
/// into groups, and a crash can come while they wait.
pub(crate) async fn lagging<T>(life: &Life, writer: impl Future<Output = T>) -> T {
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
        life.pause(40).await;
    }
}
