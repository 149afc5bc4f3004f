//! Reads that are repeated while a workflow waits for something outside.
//!
//! The runtime makes them without the log, so that a poll that finds nothing costs no record. A poll
//! that fails for good becomes ordinary work, with attempts and a Retry, until it succeeds again.

use std::time::Duration;

use tollgate_events::Timestamp;
use tollgate_events::run::{Class, RunEvent};

use super::Live;
use super::turn::Turn;
use crate::effect::Failure;
use crate::{Context, Poll, Report, Workflow};

/// Its members are the workflows that poll, so that a new process finds them without a replay.
pub const POLLING_GROUP: &str = "polling";

#[derive(Clone, Debug, PartialEq)]
pub struct ScheduledPoll {
    pub key: String,
    /// See [`Poll::since`].
    pub since: Timestamp,
    pub pause: Duration,
}

impl<W: Workflow> Live<W> {
    pub(super) fn polls(&self) -> impl Iterator<Item = (String, Poll<W::Work>)> + use<W> {
        let polls = if self.shared.ending.is_none() { self.workflow.polls() } else { Vec::new() };
        polls.into_iter().map(|poll| (poll.work.to_string(), poll))
    }

    pub(super) fn poll(&self, key: &str) -> Option<Poll<W::Work>> {
        self.polls().find_map(|(its_key, poll)| (its_key == key).then_some(poll))
    }

    pub(super) fn scheduled_polls(&self, context: &Context<W::Policy>) -> Vec<ScheduledPoll> {
        let unlogged = self.polls().filter(|(key, _)| !self.shared.work.contains_key(key));
        let schedule = |(key, poll): (_, Poll<_>)| ScheduledPoll {
            key,
            since: poll.since,
            pause: self.workflow.poll_pause(context),
        };
        unlogged.map(schedule).collect()
    }
}

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn polled(&mut self, mut report: Report) {
        let key = report.key.clone();
        if self.work(&key).is_some() || self.live.poll(&key).is_none() {
            return;
        }
        let failure = match report.outcome.result {
            Ok(output) => match self.commands_for(&key, output) {
                Ok(commands) => return self.carry_out(commands),
                Err(refusal) => Failure::permanent(refusal.text()),
            },
            Err(failure) if self.next_poll_retries(&key, &failure) => return,
            Err(failure) => failure,
        };
        let attempt = self.live.shared.last_attempt + 1;
        self.emit(RunEvent::AttemptStarted { key, attempt, class: Class::Repeatable });
        report.outcome.result = Err(failure);
        self.report(Report { attempt, give_up: true, ..report });
    }

    pub(super) fn next_poll_retries(&self, key: &str, failure: &Failure) -> bool {
        let is_in_time = |poll: Poll<_>| poll.until.is_none_or(|until| self.env.now <= until);
        !failure.is_permanent() && self.live.poll(key).is_some_and(is_in_time)
    }
}
