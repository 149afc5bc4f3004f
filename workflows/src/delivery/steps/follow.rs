//! Following an open pull request: CI, reviews and approvers' requests each start another round.

use std::time::Duration;

use tollgate_events::delivery::DeliveryEvent as Event;
use tollgate_events::run::{Person, Place};

use super::checks::for_agent;
use crate::delivery::{Activity, Command, Commands, Delivery, Phase, Source, Stage};
use crate::effect::{Concern, PullState, ReadPull, State};
use crate::markdown::{clip, visible};
use crate::{Context, Text, text};

const MAX_POLL_PAUSE: Duration = Duration::from_mins(10);
const MAX_WAITING_REQUESTS: usize = 10;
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
            |state, context| Ok(self.on_poll(&state, context)),
        )
        .named(text!(step_following))
    }

    /// A tenth of the time for which the pull request has been quiet.
    pub(in crate::delivery) fn pause_between_polls(&self, context: &Context) -> Duration {
        let since = self.pull.as_ref().and_then(|pull| pull.quiet_since);
        let quiet = since.map_or(Duration::ZERO, |since| context.now.since(since));
        (quiet / 10).min(MAX_POLL_PAUSE).max(context.policy.delivery.poll_every)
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

    /// An approver has written in the thread.
    pub(in crate::delivery) fn on_change_request(&self, by: &Person, text: &str) -> Commands {
        let text = visible(text.trim());
        let works = matches!(
            self.stage,
            Stage::Planning
                | Stage::TryingTests
                | Stage::Revising { .. }
                | Stage::Implementing
                | Stage::Repairing { .. }
        );
        let refusal = match self.open_pull() {
            _ if text.is_empty() || matches!(self.stage, Stage::Stuck { .. }) => return Vec::new(),
            None if works => text!(request_not_seen),
            None => return Vec::new(),
            Some(_) if text.chars().nth(MAX_DETAIL_CHARS).is_some() => {
                text!(request_too_long, limit = MAX_DETAIL_CHARS)
            }
            Some(pull) if pull.asked.len() >= MAX_WAITING_REQUESTS => {
                text!(requests_waiting, count = MAX_WAITING_REQUESTS)
            }
            Some(_) => {
                let asked = Command::Record(Event::ChangeAsked { by: by.name.clone(), text });
                let later =
                    (!matches!(self.stage, Stage::Following)).then(|| text!(request_queued));
                return [asked].into_iter().chain(later.map(Command::Tell)).collect();
            }
        };
        vec![Command::Tell(refusal)]
    }

    /// Starts a round on these concerns and on what approvers have asked for, if there is any.
    pub(in crate::delivery) fn start_follow_up(
        &self,
        concerns: &[Concern],
        context: &Context,
    ) -> Commands {
        let Some(pull) = &self.pull else { return Vec::new() };
        if pull.asked.is_empty() && concerns.is_empty() {
            return Vec::new();
        }
        let asked = pull.asked.iter().map(|(name, text)| (text!(request_by, name), text));
        let all =
            Vec::from_iter(concerns.iter().map(|it| (it.title.clone(), &it.details)).chain(asked));
        let news = Text::sentences(all.iter().map(|(title, _)| title));
        let ids = concerns.iter().map(|concern| concern.id.clone()).collect();
        let limit = context.policy.delivery.follow_up_rounds;
        if pull.asked.is_empty() && pull.automatic_rounds >= limit {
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
        vec![
            Command::Record(Event::FollowUpStarted { concerns: ids, task }),
            Command::Tell(news.and(text!(round_starts))),
        ]
    }
}
