//! Injected faults: which calls they catch, what they do to them, and the test's handle on one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tokio::sync::watch;

use super::{Answer, Request, route};
use crate::{eventually, locked::Locked};

#[derive(Clone)]
pub(super) enum Effect {
    Answer(Answer),
    ActThenAnswer(Answer),
    ActThenHold,
    HoldThenAct,
    ActLate(Duration),
}

struct Filter {
    route: String,
    containing: String,
    skip: usize,
    times: usize,
}

/// The faults of one fake. The earliest that matches a call catches it.
#[derive(Clone, Default)]
pub(super) struct Faults(Locked<Vec<(Filter, Effect, Fault)>>);

impl Faults {
    pub(super) fn on(&self, route: &str) -> FaultBuilder {
        let filter = Filter { route: route.into(), containing: String::new(), skip: 0, times: 1 };
        FaultBuilder { faults: self.clone(), filter }
    }

    pub(super) fn catch(&self, request: &Request) -> Option<(Effect, Fault)> {
        for (filter, effect, fault) in self.0.lock().iter_mut() {
            let applies = filter.times > 0
                && !*fault.released.borrow()
                && route::matches(&filter.route, &request.method, &request.path)
                && request.content().contains(&filter.containing);
            if applies && filter.skip > 0 {
                filter.skip -= 1;
            } else if applies {
                filter.times -= 1;
                return Some((effect.clone(), fault.clone()));
            }
        }
        None
    }

    pub(super) fn clear(&self) {
        for (_, _, fault) in self.0.lock().drain(..) {
            fault.release();
        }
    }
}

/// Picks calls, by default only the next one. Nothing happens until an effect is chosen.
#[must_use = "choose an effect: answer, act_then_answer, act_then_hold, hold_then_act or act_late"]
pub struct FaultBuilder {
    faults: Faults,
    filter: Filter,
}

impl FaultBuilder {
    /// Only calls whose body or query holds `text`.
    pub fn containing(mut self, text: &str) -> Self {
        self.filter.containing = text.to_owned();
        self
    }

    /// Lets this many matching calls through first.
    pub fn skip(mut self, calls: usize) -> Self {
        self.filter.skip = calls;
        self
    }

    pub fn times(mut self, calls: usize) -> Self {
        self.filter.times = calls;
        self
    }

    /// Every matching call, until the fault is released.
    pub fn always(self) -> Self {
        self.times(usize::MAX)
    }

    /// Answers without acting.
    pub fn answer(self, answer: Answer) -> Fault {
        self.inject(Effect::Answer(answer))
    }

    /// Acts, and then gives this answer instead of the true one.
    pub fn act_then_answer(self, answer: Answer) -> Fault {
        self.inject(Effect::ActThenAnswer(answer))
    }

    /// Acts, and holds the answer until the fault is released or the client goes away.
    pub fn act_then_hold(self) -> Fault {
        self.inject(Effect::ActThenHold)
    }

    /// Acts only once released. If the client has gone away by then, it never acts.
    pub fn hold_then_act(self) -> Fault {
        self.inject(Effect::HoldThenAct)
    }

    /// Acts after this time, even if the client has gone away by then, as a real server does.
    pub fn act_late(self, delay: Duration) -> Fault {
        self.inject(Effect::ActLate(delay))
    }

    fn inject(self, effect: Effect) -> Fault {
        let fault = Fault {
            route: self.filter.route.clone(),
            hits: Arc::default(),
            released: watch::Sender::new(false),
        };
        self.faults.0.lock().push((self.filter, effect, fault.clone()));
        fault
    }
}

/// A handle on an injected fault. Dropping it leaves the fault in place.
#[derive(Clone)]
pub struct Fault {
    route: String,
    hits: Arc<AtomicUsize>,
    released: watch::Sender<bool>,
}

impl Fault {
    pub fn hits(&self) -> usize {
        self.hits.load(SeqCst)
    }

    /// Waits until a call has been caught and, if the fault acts first, acted on.
    pub async fn arrived(&self) {
        let what = format!("a call to {}", self.route);
        eventually(&what, || (self.hits() > 0).then_some(())).await;
    }

    /// Ends the fault: held calls go on, and no more are caught.
    pub fn release(&self) {
        self.released.send_replace(true);
    }

    pub(super) fn count_hit(&self) {
        self.hits.fetch_add(1, SeqCst);
    }

    pub(super) async fn until_released(&self) {
        // `self` holds a sender, so the channel cannot close.
        let _ = self.released.subscribe().wait_for(|released| *released).await;
    }
}
