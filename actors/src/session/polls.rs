//! Keeps a workflow's polls going. When each is due is kept only here, so a poll that finds nothing
//! writes nothing, and a new process reads at once whatever is overdue.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::sleep;
use tollgate_core::effect::Job;
use tollgate_core::{Input, Refusal, Report, ScheduledPoll};

use super::Session;
use super::runner::{Runner, Spawned};
use crate::Rejection;
use crate::workflow_actor::Request;

#[derive(Default)]
pub(super) struct Polls {
    /// By a number that each wait gets anew, so that a late message from an earlier one is ignored.
    all: BTreeMap<u64, Poll>,
    last_number: u64,
}

struct Poll {
    scheduled: ScheduledPoll,
    /// How many reads in a row have failed.
    failures: u32,
    /// It is being read, or is about to be.
    is_due: bool,
    /// News has come while it was being read, which that read may have missed.
    is_nudged: bool,
    task: Spawned,
}

impl Polls {
    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(super) fn any_due(&self) -> bool {
        self.all.values().any(|poll| poll.is_due)
    }

    fn wait(&mut self, scheduled: ScheduledPoll, failures: u32, delay: Duration, runner: &Runner) {
        self.last_number += 1;
        let number = self.last_number;
        let task = runner.spawn(async move {
            sleep(delay).await;
            Request::PollDue(number)
        });
        let (is_due, is_nudged) = (delay.is_zero(), false);
        self.all.insert(number, Poll { scheduled, failures, is_due, is_nudged, task });
    }

    /// Reads each of them now, or right after the read that is under way.
    pub(super) fn nudge(&mut self, runner: &Runner) {
        for (number, poll) in std::mem::take(&mut self.all) {
            match poll.is_due {
                true => drop(self.all.insert(number, Poll { is_nudged: true, ..poll })),
                false => self.wait(poll.scheduled, poll.failures, Duration::ZERO, runner),
            }
        }
    }
}

impl Session {
    /// After a turn: stops the polls that are no longer wanted, and starts the new ones.
    pub(super) fn follow_polls(&mut self) {
        let (Some(state), now) = (&self.state, self.shared.clock.now()) else { return };
        let mut wanted = match self.shared.runs(state.instance.place()) {
            true => state.instance.polls(now, &*self.shared.policy),
            false => Vec::new(),
        };
        self.polls.all.retain(|_, Poll { scheduled, .. }| {
            let place = wanted
                .iter()
                .position(|it| (&it.key, it.since) == (&scheduled.key, scheduled.since));
            place.map(|place| *scheduled = wanted.swap_remove(place)).is_some()
        });
        for scheduled in wanted {
            let delay = scheduled.pause.saturating_sub(now.since(scheduled.since));
            self.polls.wait(scheduled, 0, delay, &self.runner);
        }
    }

    pub(super) async fn read_poll(&mut self, number: u64) {
        if let Err(rejection) = self.take(None, None).await {
            return self.wait_again(number, Some(Duration::ZERO), Some(rejection));
        }
        self.follow_polls();
        let Some((poll, state)) = self.polls.all.get_mut(&number).zip(self.state.as_ref()) else {
            return;
        };
        let (key, failures) = (poll.scheduled.key.clone(), poll.failures);
        let job = state.instance.job(&key, &*self.shared.policy).map(|job| Job { failures, ..job });
        let reporter = self.runner.reporter(key, 0, true);
        poll.task =
            self.runner.run(job, reporter, move |report, _| Request::Polled(number, report));
        (poll.is_due, poll.is_nudged) = (true, false);
    }

    pub(super) async fn take_poll(&mut self, number: u64, report: Report) {
        if self.polls.all.contains_key(&number) {
            let back_off = report.outcome.result.is_err().then_some(report.pause);
            let taken = self.take(Some(Input::Polled(report)), None).await;
            self.wait_again(number, back_off, taken.err());
        }
    }

    /// `back_off` is set after a failure.
    fn wait_again(
        &mut self,
        number: u64,
        back_off: Option<Duration>,
        rejection: Option<Rejection>,
    ) {
        let Some(Poll { scheduled, failures, is_nudged, .. }) = self.polls.all.remove(&number)
        else {
            return;
        };
        if let Some(Rejection::SetAside { .. } | Rejection::Refused(Refusal::Ended(_))) = rejection
        {
            return;
        }
        let pause = if is_nudged { Duration::ZERO } else { scheduled.pause };
        let failures = back_off.map_or(0, |_| failures.saturating_add(1));
        self.polls.wait(scheduled, failures, pause.max(back_off.unwrap_or_default()), &self.runner);
    }
}
