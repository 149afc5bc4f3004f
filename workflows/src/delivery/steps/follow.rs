//! Following an open pull request: what a poll finds, and whether that calls for a round.

use std::time::Duration;

use itertools::chain;
use tollgate_events::Timestamp;
use tollgate_events::forge::PullStatus;

use crate::delivery::pull_state::Pull;
use crate::delivery::state::{Phase, Stage};
use crate::delivery::steps::round_start::leave;
use crate::delivery::{Activity, Command, Commands, Delivery, Event, PullPolicy};
use crate::effect::{Concern, ConcernKind, FollowRules, PullState, ReadPull, State};
use crate::{Context, Text, record, text};

const MAX_POLL_PAUSE: Duration = Duration::from_mins(10);
const MAX_SETTLING_TIME: Duration = Duration::from_secs(30);

impl Delivery {
    pub(in crate::delivery) fn poll(&self) -> Activity<'_> {
        Activity::new(
            |context| self.pull_call(false, context),
            |state, context| Ok(self.on_poll(&state, context)),
        )
        .named(text!(step_following))
    }

    pub(super) fn pull_call(&self, wants_threads: bool, context: &Context) -> Option<ReadPull> {
        let (pull, settings) = (self.pull.as_ref()?, context.policy.of(&self.repo));
        let PullPolicy { ignore_checks, review_bots, .. } = settings.work.pulls.clone();
        Some(ReadPull {
            repo: self.repo.clone(),
            number: pull.at.number,
            seen: pull.seen.iter().cloned().collect(),
            rules: FollowRules {
                ignore_checks,
                review_bots,
                approvers: settings.forge_approvers(),
            },
            wants_threads,
        })
    }

    /// A tenth of the time for which the pull request has been quiet.
    pub(in crate::delivery) fn pause_between_polls(&self, context: &Context) -> Duration {
        let since = self.pull.as_ref().and_then(Pull::last_activity);
        let quiet = since.map_or(Duration::ZERO, |since| context.now.since(since));
        let pause = (quiet / 10).min(MAX_POLL_PAUSE).max(context.policy.delivery.poll_every);
        let heard_at = self.pull.as_ref().and_then(|pull| pull.review.heard_at);
        match heard_at.is_some_and(|at| context.now.since(at) < settling_time(context)) {
            true => pause.min(settling_time(context)),
            false => pause,
        }
    }

    /// In the middle of a round, remarks are only acknowledged. They are read again afterwards.
    fn on_poll(&self, state: &PullState, context: &Context) -> Commands {
        let Some(pull) = &self.pull else { return Vec::new() };
        if state.state != State::Open {
            return self.on_end(state, context);
        }
        let is_at_rest = matches!(self.stage, Stage::Following);
        let may_reconcile =
            is_at_rest || (self.lost_pull().is_some() && self.stage.phase() != Phase::Review);
        let observed = self.observe(state);
        if let Some(commands) = may_reconcile.then(|| self.reconcile(state, context)).flatten() {
            return chain!(observed, commands).collect();
        }
        let time = settling_time(context);
        let has_settled =
            |at: Option<Timestamp>| at.is_some_and(|at| context.now.since(at) >= time);
        if let Some(commit) = state.head.clone().filter(|it| pull.has_replaced(Some(it)))
            && is_at_rest
            && has_settled(pull.quiet_since)
        {
            return record(Event::HeadRestored { commit });
        }
        let concerns = self.new_concerns(state);
        let heard = self.hear(&concerns, context);
        let heard_at = if heard.is_some() { Some(context.now) } else { pull.review.heard_at };
        let next = match concerns.iter().filter_map(|it| Some(it.remark()?.at)).max() {
            _ if !is_at_rest => {
                let notices = concerns.iter().copied().filter(|it| it.kind == ConcernKind::Notice);
                leave(&Vec::from_iter(notices), Text::default())
            }
            None => self.start_follow_up(&concerns, &[], context),
            // The forge's clock can differ from ours, so either of them ends the wait.
            last if has_settled(last) || has_settled(heard_at) => record(Event::ThreadsSought {}),
            Some(_) => Vec::new(),
        };
        chain!(observed, heard, next).collect()
    }

    /// For a moment after a push, a forge can still report on the commit before.
    pub(super) fn new_concerns<'a>(&self, state: &'a PullState) -> Vec<&'a Concern> {
        let Some(pull) = &self.pull else { return Vec::new() };
        let is_current =
            |it: &&Concern| it.remark().is_some() || !pull.has_replaced(state.head.as_ref());
        let is_new = |it: &&Concern| it.ids.iter().any(|id| !pull.seen.contains(id));
        state.concerns.iter().filter(is_current).filter(is_new).collect()
    }

    pub(super) fn hear(&self, concerns: &[&Concern], context: &Context) -> Option<Command> {
        let (heard, remarks) =
            (&self.pull.as_ref()?.review.heard, concerns.iter().filter(|it| it.remark().is_some()));
        let ids = Vec::from_iter(
            remarks.flat_map(|it| &it.ids).filter(|id| !heard.contains(*id)).cloned(),
        );
        (!ids.is_empty()).then_some(Command::Record(Event::RemarksHeard { ids, at: context.now }))
    }

    pub(super) fn observe(&self, state: &PullState) -> Commands {
        let Some(pull) = &self.pull else { return Vec::new() };
        let is_retargeted = self.worktree.as_ref().is_some_and(|it| it.base != state.base);
        let mut commands = Vec::from_iter(
            is_retargeted.then(|| Command::Record(Event::Retargeted { base: state.base.clone() })),
        );
        let status = match pull.has_replaced(state.head.as_ref()) {
            true => PullStatus { review: state.status.review, ..pull.status },
            false => state.status,
        };
        if status != pull.status {
            commands
                .extend([Command::Record(Event::PullObserved { status }), Command::RefreshStatus]);
        }
        commands
    }
}

/// Remarks that come within this time of each other make one round.
fn settling_time(context: &Context) -> Duration {
    context.policy.delivery.poll_every.saturating_mul(3).min(MAX_SETTLING_TIME)
}
