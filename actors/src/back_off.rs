//! How long to pause after failures in a row.

use std::time::Duration;

use tollgate_core::effect::Failure;

use crate::Tuning;

/// A service that asks for more is tried again after this.
const MAX_RETRY_AFTER: Duration = Duration::from_hours(1);

/// The dispatcher paces effects with it. A task that is no effect keeps one of its own.
pub struct BackOff {
    first: Duration,
    factor: u32,
    longest: Duration,
    failures: u32,
}

impl BackOff {
    pub fn of_calls(tuning: &Tuning) -> Self {
        Self { first: tuning.retry_delay, factor: 3, longest: Duration::from_mins(5), failures: 0 }
    }

    pub fn of_polls(every: Duration) -> Self {
        Self { first: every, factor: 2, longest: every.max(Duration::from_mins(15)), failures: 0 }
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }

    /// The pause before the next try.
    pub fn after(&mut self, failure: &Failure) -> Duration {
        let pause = self.step(self.failures).max(asked_by(failure));
        self.failures = self.failures.saturating_add(1);
        pause
    }

    pub(crate) fn step(&self, earlier_failures: u32) -> Duration {
        self.first.saturating_mul(self.factor.saturating_pow(earlier_failures)).min(self.longest)
    }
}

pub(crate) fn asked_by(failure: &Failure) -> Duration {
    failure.retry_after.unwrap_or_default().min(MAX_RETRY_AFTER)
}
