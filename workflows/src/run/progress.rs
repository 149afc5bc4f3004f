//! What a slow attempt reports while it runs, and what becomes of one that is cut off.

use tollgate_events::run::{Fault, FaultKind, RunEvent};

use super::turn::Turn;
use crate::markdown::literal;
use crate::{Progress, Report, Workflow};

/// An attempt that takes the process down with it must not do so for ever.
const MAX_RESUMPTIONS: u32 = 3;

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn progress(&mut self, key: String, attempt: u32, progress: Progress) {
        let is_current =
            self.live.shared.work.get(&key).and_then(|work| work.attempt()) == Some(attempt);
        match progress {
            Progress::Spent(usage) => {
                if is_current {
                    self.end_outage(&key);
                }
                self.record_call(key, usage, |key, usage| RunEvent::Spent { key, usage })
            }
            _ if !is_current => {}
            Progress::Queued { place } => self.emit(RunEvent::AttemptQueued { key, place }),
            Progress::Running => {
                // It has had its slot for a minute, which is longer than a refusal takes.
                if self.live.shared.work.get(&key).is_some_and(|work| work.has_slot) {
                    self.end_outage(&key);
                }
                self.emit(RunEvent::AttemptRunning { key })
            }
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
            let fault =
                Fault { kind: FaultKind::Interrupted, message: "Tollgate was shut down.".into() };
            let at = self.moment.now;
            self.emit(RunEvent::AttemptFailed {
                key: key.clone(),
                attempt,
                fault,
                retry_at: at,
                stalled: false,
            });
            self.emit(RunEvent::RetryOrdered { key, at });
        }
    }

    /// Says that slow work goes on after a crash, or returns why it does not.
    pub(super) fn resume(&mut self, report: &Report, fault: &Fault) -> Result<(), Fault> {
        let work = self.live.shared.work.get(&report.key);
        let Some(work) = work.filter(|work| work.has_slot && fault.kind == FaultKind::Interrupted)
        else {
            return Ok(());
        };
        if work.resumptions >= MAX_RESUMPTIONS {
            let message = format!(
                "Tollgate died {} times in a row during this step. If nobody killed it, check that its machine has enough memory, then retry.",
                work.resumptions + 1
            );
            return Err(Fault { kind: FaultKind::Permanent, message });
        }
        self.tell_of_the_stop(&report.key);
        Ok(())
    }

    fn tell_of_the_stop(&mut self, key: &str) {
        let step = literal(&self.live.doing(key));
        self.tell(
            format!("Tollgate was stopped while {step}. It goes on from the work that it has."),
            None,
        );
    }
}
