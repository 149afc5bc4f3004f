//! A limit on how many attempts run at once, with a line in which each can learn its place.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tollgate_core::Progress;
use tollgate_core::card::EXACT_PLACES;

use crate::reporter::Reporter;

/// Dropping it lets the next one in.
pub(crate) type Slot = Option<OwnedSemaphorePermit>;

pub(crate) struct Slots {
    room: Arc<Semaphore>,
    /// The numbers of those who wait and want to know their place.
    line: RefCell<BTreeSet<u64>>,
    last_number: Cell<u64>,
    moved: Notify,
}

struct InLine<'a>(&'a Slots, u64);

impl Slots {
    pub(crate) fn new(count: usize) -> Self {
        let (line, last_number, moved) = Default::default();
        Self { room: Arc::new(Semaphore::new(count)), line, last_number, moved }
    }

    /// First come, first served.
    pub(crate) async fn take(&self, reporter: Option<&Reporter>) -> Slot {
        let slot = self.room.clone().acquire_owned();
        let Some(reporter) = reporter else { return slot.await.ok() };
        self.last_number.set(self.last_number.get() + 1);
        let me = InLine(self, self.last_number.get());
        self.line.borrow_mut().insert(me.1);
        tokio::select! {
            biased;
            slot = slot => slot.ok(),
            () = me.report_places(reporter) => None,
        }
    }
}

impl InLine<'_> {
    async fn report_places(&self, reporter: &Reporter) {
        let mut reported = u32::MAX;
        loop {
            let moved = self.0.moved.notified();
            let place = self.0.line.borrow().range(..=self.1).count() as u32;
            if place < reported && place <= EXACT_PLACES.max(reported / 2) {
                reported = place;
                reporter.send(Progress::Queued { place }).await;
            }
            moved.await;
        }
    }
}

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        self.0.line.borrow_mut().remove(&self.1);
        self.0.moved.notify_waiters();
    }
}
