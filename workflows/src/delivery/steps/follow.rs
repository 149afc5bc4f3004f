//! Following an open pull request: CI, reviews and approvers' requests each start another round.

use std::time::Duration;

use itertools::{Itertools, chain};
use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::forge::PullStatus;
use tollgate_events::run::Place;

use super::checks::for_agent;
use super::turn::reason_for_round;
use crate::delivery::evolve::MESSAGES;
use crate::delivery::{Activity, Command, Commands, Delivery, Phase, Source};
use crate::effect::{Concern, PullState, ReadPull, State};
use crate::markdown::clip;
use crate::{Context, Text, text};

const MAX_POLL_PAUSE: Duration = Duration::from_mins(10);
/// The others wait for the next round.
const MAX_CONCERNS: usize = 10;
/// The limit on one request, review or CI report.
const MAX_DETAIL_CHARS: usize = 20_000;

impl Delivery {
    pub(in crate::delivery) fn poll(&self) -> Activity<'_> {
        Activity::new(
            |_| {
                let pull = self.pull.as_ref()?;
                let seen = pull.seen.iter().cloned().collect();
                Some(ReadPull { repo: self.repo.clone(), number: pull.at.number, seen })
            },
            |state, context| {
                Ok(chain!(self.observe(&state), self.on_poll(&state, context)).collect())
            },
        )
        .named(text!(step_following))
    }

    /// A tenth of the time for which the pull request has been quiet.
    pub(in crate::delivery) fn pause_between_polls(&self, context: &Context) -> Duration {
        let since = self.pull.as_ref().and_then(|pull| pull.quiet_since);
        let quiet = since.map_or(Duration::ZERO, |since| context.now.since(since));
        (quiet / 10).min(MAX_POLL_PAUSE).max(context.policy.delivery.poll_every)
    }

    /// The forge does not look at the CI of a commit whose failure is known.
    fn observe(&self, state: &PullState) -> Commands {
        let Some(pull) = self.pull.as_ref().filter(|_| state.state == State::Open) else {
            return Vec::new();
        };
        let is_known =
            state.head.as_deref().is_some_and(|it| pull.seen.contains(&Concern::ci_id(it)));
        let status = PullStatus {
            ci: if is_known { pull.status.ci } else { state.status.ci },
            ..state.status
        };
        match status == pull.status {
            true => Vec::new(),
            false => vec![Command::Record(Event::PullObserved { status }), Command::RefreshStatus],
        }
    }

    /// In the middle of a round only its end counts. Its concerns are read again afterwards.
    fn on_poll(&self, state: &PullState, context: &Context) -> Commands {
        let is_new =
            |it: &&Concern| self.pull.as_ref().is_some_and(|pull| !pull.seen.contains(&it.id));
        let concerns =
            Vec::from_iter(state.concerns.iter().filter(is_new).take(MAX_CONCERNS).cloned());
        match self.stage.phase() {
            _ if state.state != State::Open => self.on_end(state, context),
            Phase::Review => self
                .reconcile(state, context)
                .unwrap_or_else(|| self.start_follow_up(&concerns, context)),
            Phase::Worktree
            | Phase::Plan
            | Phase::Approval
            | Phase::Implement
            | Phase::Check
            | Phase::Publish
            | Phase::CleanUp => {
                self.lost_pull().and_then(|_| self.reconcile(state, context)).unwrap_or_default()
            }
        }
    }

    /// Starts a round on these concerns and on what approvers have asked for, if there is any.
    pub(in crate::delivery) fn start_follow_up(
        &self,
        concerns: &[Concern],
        context: &Context,
    ) -> Commands {
        let Some(pull) = &self.pull else { return Vec::new() };
        let writers =
            context.discussion.waiting().filter_map(|it| Some(&it.person()?.name)).unique();
        let written = Text::sentences(writers.map(|name| text!(request_by, name)));
        let is_asked = !pull.asked.is_empty() || !written.is_empty();
        if !is_asked && concerns.is_empty() {
            return Vec::new();
        }
        let asked = pull.asked.iter().map(|(name, text)| (text!(request_by, name), text));
        let all =
            Vec::from_iter(concerns.iter().map(|it| (it.title.clone(), &it.details)).chain(asked));
        let news = Text::sentences(all.iter().map(|(title, _)| title)).and(&written);
        let ids = concerns.iter().map(|concern| concern.id.clone()).collect();
        let limit = context.policy.delivery.follow_up_rounds;
        if !is_asked && pull.automatic_rounds >= limit {
            let remedy = match (&context.origin.place, &self.source) {
                (Place::Terminal, _) => text!(rounds_remedy_config),
                (Place::Chat { .. }, Source::Task(_)) => text!(rounds_remedy_amend),
                (Place::Chat { .. }, Source::Issue { .. } | Source::Group(_)) => {
                    text!(rounds_remedy_reply)
                }
            };
            let notice = Text::sentences([news, text!(rounds_used_up, limit), remedy]);
            return vec![Command::Record(Event::ConcernsLeft { ids }), Command::Tell(notice)];
        }
        let told = all
            .into_iter()
            .flat_map(|(title, it)| [title, Text::Block(clip(it, MAX_DETAIL_CHARS))]);
        let task = for_agent(&Text::paragraphs(told));
        let reason = (!task.is_empty()).then(|| reason_for_round(&task));
        let task = if task.is_empty() { MESSAGES.into() } else { task };
        let started = Event::FollowUpStarted { concerns: ids, task };
        let events = chain!([started], (!written.is_empty()).then_some(Event::MessagesTaken {}));
        let shown = Command::Show(news.and(text!(round_starts)));
        chain!(reason, events.map(Command::Record), [shown]).collect()
    }
}
