//! What a slow attempt reports while it runs, and what becomes of one that is cut off.

use std::time::Duration;

use tollgate_events::run::{FailureKind, RunEvent};
use tollgate_text::text;

use super::turn::Turn;
use super::work::Work;
use crate::effect::Failure;
use crate::{Progress, Workflow};

/// An attempt that takes the process down with it must not do so for ever.
const MAX_RESUMPTIONS: u32 = 3;

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn progress(&mut self, key: String, attempt: u32, progress: Progress) {
        let is_current = self.work(&key).and_then(|work| work.attempt()) == Some(attempt);
        match progress {
            Progress::Spent(usage) => {
                if is_current {
                    self.end_outage(&key);
                    self.show_live(&key, None);
                }
                self.record_call(key, usage, |key, usage| RunEvent::Spent { key, usage })
            }
            _ if !is_current => {}
            Progress::Queued { place } => self.emit(RunEvent::AttemptQueued { key, place }),
            Progress::Running => {
                // It has had its slot for a minute, which is longer than a refusal takes.
                if self.work(&key).is_some_and(|work| work.has_slot) {
                    self.end_outage(&key);
                }
                self.emit(RunEvent::AttemptRunning { key })
            }
            Progress::Live(live) => self.show_live(&key, Some(live)),
            Progress::Calling => self.stop_at_cap(key, attempt),
            Progress::Sending(mut usage) => {
                let estimate = usage.estimate.take();
                self.emit(RunEvent::CallSent { key, usage, estimate })
            }
        }
    }

    /// A clean stop is no crash, so the work goes on later with a fresh set of tries. What waits in
    /// line is stopped too, or it would take the slot that comes free. What must not run twice is
    /// left to end, if it can.
    pub(super) fn put_off_slow_work(&mut self) {
        let slow = self.live.shared.work.iter().filter_map(|(key, work)| {
            let is_slow = work.has_slot || work.place_in_line.is_some();
            let attempt = work.attempt().filter(|_| is_slow && !work.is_spent())?;
            Some((key.clone(), attempt, work.has_slot))
        });
        for (key, attempt, had_slot) in Vec::from_iter(slow) {
            if had_slot {
                self.tell_of_the_stop(&key);
            }
            let failure = Failure::new(FailureKind::Interrupted, text!(run_shut_down));
            self.record_failure(&key, attempt, &failure, Duration::ZERO, false);
            self.emit(RunEvent::RetryOrdered { key, at: self.env.now });
        }
    }

    /// Says that slow work goes on after a crash, or returns why it does not.
    pub(super) fn resume(&mut self, key: &str, failure: &Failure) -> Result<(), Failure> {
        let was_stopped = |work: &&Work| work.has_slot && failure.kind == FailureKind::Interrupted;
        let Some(work) = self.work(key).filter(was_stopped) else { return Ok(()) };
        if work.resumptions >= MAX_RESUMPTIONS {
            let count = work.resumptions + 1;
            return Err(Failure::permanent(text!(run_died_too_often, count)));
        }
        self.tell_of_the_stop(key);
        Ok(())
    }

    fn tell_of_the_stop(&mut self, key: &str) {
        self.tell(text!(run_was_stopped, step = self.live.doing(key)), None);
    }
}
