//! Work that has failed because a service was down, or refused our credential.
//!
//! A person is asked as for any failure, but nobody has to answer: the runtime says when the service
//! is ready, and the work gets one more attempt. The question stands until an attempt gets through,
//! so a long outage costs one card.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;
use tollgate_events::Timestamp;
use tollgate_events::log::group_claim;
use tollgate_events::run::RunEvent;

use super::Shared;
use super::gates::Gate;
use super::turn::Turn;
use super::work::WorkState;
use crate::{Readiness, Workflow};

/// A service can look ready and still fail the same call, so the pause doubles each time.
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_mins(15);

#[derive(Debug, Serialize)]
pub(super) struct Outage {
    pub(super) service: String,
    pub(super) last_met: Timestamp,
    pub(super) times_met: u32,
}

/// Its members have work that waits for this service.
pub fn outage_group(service: &str) -> String {
    format!("outage/{service}")
}

impl Outage {
    fn may_be_over(&self, readiness: &Readiness, now: Timestamp) -> bool {
        let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.times_met));
        self.service == readiness.service
            && ((readiness.is_up && self.times_met == 1)
                || readiness.started_at > self.last_met
                || now >= self.last_met + pause.min(LONGEST_PAUSE))
    }
}

impl Shared {
    pub(super) fn outage_claims(&self) -> BTreeSet<String> {
        let stalled = self.work.values().filter(|work| work.is_stalled());
        let outages = stalled.filter_map(|work| work.outage.as_ref());
        outages.map(|outage| group_claim(&outage_group(&outage.service), self.id)).collect()
    }
}

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn recheck(&mut self, readiness: &Readiness) {
        let now = self.env.now;
        let due = self.live.shared.work.iter().filter_map(|(key, work)| {
            let WorkState::Stalled { until } = work.state else { return None };
            let is_due = work.outage.as_ref()?.may_be_over(readiness, now);
            is_due.then(|| RunEvent::RetryOrdered { key: key.clone(), at: until })
        });
        let due = Vec::from_iter(due);
        if self.may_retry_automatically() {
            due.into_iter().for_each(|event| self.emit(event));
        }
    }

    /// An attempt has got through to the service.
    pub(super) fn end_outage(&mut self, key: &str) {
        if self.work(key).is_some_and(|work| work.outage.is_some()) {
            self.withdraw(&Gate::for_failure_of(key));
        }
    }
}
