//! What all parts of the runtime see, from any thread.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use tollgate_core::{Catalog, CorePolicy};
use tollgate_events::log::Cursor;
use tollgate_events::run::Place;
use tollgate_events::{Timestamp, WorkflowId};

use crate::{Clock, Journal, Rejection, Scope, Tuning};

pub(crate) struct Shared {
    pub(crate) journal: Journal,
    pub(crate) catalog: Catalog,
    pub(crate) policy: Arc<dyn CorePolicy>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) scope: Scope,
    pub(crate) tuning: Tuning,
    pub(crate) opened_at: Timestamp,
    /// When the log was last restored from a backup, or 0.
    pub(crate) restored_at: AtomicU64,
    pub(crate) closing: AtomicBool,
    /// Workflows that are running effects.
    pub(crate) working: Gauge,
    /// What a clean stop waits for: attempts that cannot just be repeated, until their outcome is in
    /// the log, and slow ones, until their adapter has wound them up.
    pub(crate) unsettled: Gauge,
    /// Some workflow has work that was not started.
    pub(crate) backlog: Notify,
    pub(crate) alarm: Alarm,
    pub(crate) aside: Mutex<BTreeMap<WorkflowId, Rejection>>,
}

impl Shared {
    pub(crate) fn restored_at(&self) -> Option<Timestamp> {
        Some(self.restored_at.load(SeqCst)).filter(|at| *at > 0).map(Timestamp)
    }

    /// A repair of the log can turn out to be a restore at any time.
    pub(crate) fn read_restored_at(&self) {
        let stored = self.journal.log().cursor(Cursor::RESTORED_AT).ok().flatten();
        if let Some(at) = stored.and_then(|time| time.parse().ok()) {
            self.restored_at.store(at, SeqCst);
        }
    }

    pub(crate) fn set_aside(&self) -> MutexGuard<'_, BTreeMap<WorkflowId, Rejection>> {
        self.aside.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether this process runs the work of workflows from this place at all.
    pub(crate) fn runs(&self, place: Option<&Place>) -> bool {
        match self.scope {
            _ if self.closing.load(SeqCst) => false,
            Scope::Everything => true,
            Scope::Terminal => place == Some(&Place::Terminal),
            Scope::Nothing => false,
        }
    }
}

/// Counts the [`Held`] guards that exist.
#[derive(Default)]
pub(crate) struct Gauge(Arc<(AtomicUsize, Notify)>);

pub(crate) struct Held(Arc<(AtomicUsize, Notify)>);

impl Gauge {
    pub(crate) fn hold(&self) -> Held {
        self.0.0.fetch_add(1, SeqCst);
        Held(self.0.clone())
    }

    pub(crate) fn count(&self) -> usize {
        self.0.0.load(SeqCst)
    }

    pub(crate) async fn below(&self, limit: usize) {
        loop {
            let released = self.0.1.notified();
            if self.count() < limit {
                return;
            }
            released.await;
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let (count, released) = &*self.0;
        count.fetch_sub(1, SeqCst);
        released.notify_waiters();
    }
}

/// When the timer next looks at the deadlines.
#[derive(Default)]
pub(crate) struct Alarm {
    at: AtomicU64,
    moved: Notify,
}

impl Alarm {
    /// To call before reading the deadlines, so that one stored meanwhile is not missed.
    pub(crate) fn clear(&self) {
        self.at.store(u64::MAX, SeqCst);
    }

    pub(crate) fn no_later_than(&self, deadline: Timestamp) {
        if self.at.fetch_min(deadline.0, SeqCst) > deadline.0 {
            self.moved.notify_one();
        }
    }

    pub(crate) fn time(&self) -> Timestamp {
        Timestamp(self.at.load(SeqCst))
    }

    pub(crate) async fn moved(&self) {
        self.moved.notified().await;
    }
}
