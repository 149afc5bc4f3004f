//! After a restore from an older copy, the log does not show all that a workflow has done.
//!
//! So such a workflow looks for each thing before it creates it, asks a person before each step that
//! must not run twice, and shows its cards again.

use std::time::Duration;

use tollgate_events::Timestamp;
use tollgate_events::run::{Class, RunEvent};
use tollgate_text::text;

use super::turn::Turn;
use crate::Workflow;
use crate::effect::Failure;

/// A workflow that starts by itself may not know when its cause happened.
const USUAL_AGE: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug)]
pub(super) struct Restore {
    pub(super) at: Timestamp,
    pub(super) since: Timestamp,
}

impl<W: Workflow> Turn<'_, W> {
    /// For its first turn. A workflow that the restore has lost may have had the same cause.
    pub(super) fn note_cause(&mut self, occurred_at: Option<Timestamp>, guess: Option<Timestamp>) {
        let usual = self.live.workflow.is_unattended().then(|| self.env.now - USUAL_AGE);
        let since = occurred_at.or(usual);
        if let Some(at) = since.or(guess).filter(|at| *at < self.env.now) {
            self.emit(RunEvent::Caused { at });
        }
        if let Some(since) = since
            && let Some(at) = self.env.restored_at.filter(|at| since < *at)
        {
            self.emit(RunEvent::Restored { at, since });
        }
    }

    pub(super) fn note_restore(&mut self) {
        let shared = &self.live.shared;
        let known = shared.restore.map_or(shared.started_at, |restore| restore.at);
        if let Some(at) = self.env.restored_at.filter(|at| known < *at)
            && (shared.ending.is_none() || !self.live.pending().is_empty())
        {
            let since = shared.restore.map_or(shared.caused_at, |restore| restore.since);
            self.emit(RunEvent::Restored { at, since });
        }
    }

    /// In place of the first attempt since the restore, which has just been started.
    pub(super) fn ask_if_run_before_restore(&mut self, key: &str, attempt: u32, class: Class) {
        if class == Class::Once && self.live.shared.restore.is_some() {
            let failure = Failure::unknown(text!(run_older_than_restore));
            self.ask_before_repeating(key, attempt, failure);
        }
    }
}
