//! A limit on how many attempts run at once, with a line in which each can learn its place.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use tollgate_workflows::Progress;

use crate::reporter::Reporter;

pub(crate) struct Slots {
    room: Semaphore,
    /// The numbers of those who wait and want to know their place.
    line: RefCell<BTreeSet<u64>>,
    last_number: Cell<u64>,
    moved: Notify,
}

struct InLine<'a>(&'a Slots, u64);

impl Slots {
    pub(crate) fn new(count: usize) -> Self {
        let (line, last_number, moved) = Default::default();
        Self { room: Semaphore::new(count), line, last_number, moved }
    }

    /// First come, first served.
    pub(crate) async fn take(&self, reporter: Option<&Reporter>) -> Option<SemaphorePermit<'_>> {
        let Some(reporter) = reporter else { return self.room.acquire().await.ok() };
        self.last_number.set(self.last_number.get() + 1);
        let me = InLine(self, self.last_number.get());
        self.line.borrow_mut().insert(me.1);
        tokio::select! {
            biased;
            slot = self.room.acquire() => slot.ok(),
            () = me.report_places(reporter) => None,
        }
    }
}

impl InLine<'_> {
    async fn report_places(&self, reporter: &Reporter) {
        let mut reported = 0;
        loop {
            let moved = self.0.moved.notified();
            let place = self.0.line.borrow().range(..=self.1).count() as u32;
            if std::mem::replace(&mut reported, place) != place {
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
