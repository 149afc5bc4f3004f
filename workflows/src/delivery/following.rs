//! Following an open pull request until a person merges or closes it.

use std::time::Duration;

use tollgate_events::delivery::DeliveryEvent;
use tollgate_events::forge::{Concern, ForgeKind};
use tollgate_events::run::{Fault, FaultKind, Person, Place};

use super::{Acts, Delivery, PLAN_GATE, STUCK_GATE, Stage, named, record};
use crate::effect::{Fate, PullState};
use crate::markdown::{clip, fenced, literal, visible};
use crate::{Act, Context};

const MAX_POLL_PAUSE: Duration = Duration::from_mins(10);
const MAX_WAITING_REQUESTS: usize = 10;
/// The others wait for the next round.
const MAX_CONCERNS: usize = 10;
/// Of one request, review or CI report.
const MAX_DETAIL_CHARS: usize = 20_000;

impl Delivery {
    pub(super) fn rest(&self, context: &Context) -> Acts {
        let next_at = context.now + context.policy.delivery.poll_every;
        vec![
            Act::Record(DeliveryEvent::Rested { at: context.now }),
            Act::Record(DeliveryEvent::Polled { next_at }),
        ]
    }

    /// After a tenth of the time for which it has been quiet.
    pub(super) fn poll_later(&self, context: &Context) -> Act<DeliveryEvent> {
        let since = self.pull.as_ref().and_then(|pull| pull.quiet_since);
        let quiet = since.map_or(Duration::ZERO, |since| context.now.since(since));
        let pause = (quiet / 10).min(MAX_POLL_PAUSE).max(context.policy.delivery.poll_every);
        Act::Record(DeliveryEvent::Polled { next_at: context.now + pause })
    }

    pub(super) fn on_alarm(&self) -> Acts {
        let is_idle = self.open_pull().is_some_and(|pull| pull.next_poll.is_some());
        if is_idle { record(DeliveryEvent::PollDue {}) } else { Vec::new() }
    }

    pub(super) fn on_failed_poll(&self, fault: &Fault, context: &Context) -> Acts {
        Vec::from_iter((fault.kind != FaultKind::Permanent).then(|| self.poll_later(context)))
    }

    /// In the middle of a round only its end counts. Its concerns are read again afterwards.
    pub(super) fn on_poll(&self, state: &PullState, context: &Context) -> Acts {
        if state.fate != Fate::Open {
            return self.on_end(state);
        }
        let is_new = |concern: &&Concern| {
            self.pull.as_ref().is_some_and(|pull| !pull.seen.contains(&concern.id))
        };
        let concerns: Vec<_> =
            state.concerns.iter().filter(is_new).take(MAX_CONCERNS).cloned().collect();
        let mut acts = vec![self.poll_later(context)];
        if matches!(self.stage, Stage::Following) {
            let reconciled = self.reconcile(state, context);
            acts.extend(reconciled.unwrap_or_else(|| self.follow_up(&concerns, context)));
        } else if self.lost_pull.is_some() {
            acts.extend(self.reconcile(state, context).unwrap_or_default());
        }
        acts
    }

    /// For a new commit in a round that was under way when the copy was made.
    pub(super) fn note_lost_rounds(&self, context: &Context) -> Option<Act<DeliveryEvent>> {
        let (pull, restored_at) = (self.pull.as_ref()?, context.restored_at?);
        let is_noted = [pull.reconciled, pull.lost_rounds].contains(&Some(restored_at));
        (!is_noted).then_some(Act::Record(DeliveryEvent::RoundsLost { restored_at }))
    }

    /// For the first poll after a restore. If the branch has moved since the copy was made, the lost
    /// rounds may have answered its reviews, so those start no round unasked.
    fn reconcile(&self, state: &PullState, context: &Context) -> Option<Acts> {
        let taken_over = self.lost_pull.as_ref().map(|lost| lost.restored_at);
        let (pull, restored_at) = (self.pull.as_ref()?, context.restored_at.or(taken_over)?);
        if pull.reconciled == Some(restored_at) {
            return None;
        }
        let was_anothers = taken_over.is_some() && pull.reconciled.is_none();
        let has_moved = was_anothers || state.head.is_none() || state.head != pull.head;
        let about_the_head = state.head.as_deref().map(Concern::ci_id);
        let may_be_answered = |it: &&Concern| {
            has_moved && !pull.seen.contains(&it.id) && Some(&it.id) != about_the_head.as_ref()
        };
        let left = Vec::from_iter(state.concerns.iter().filter(may_be_answered));
        let mut acts = record(DeliveryEvent::Reconciled { restored_at, has_moved });
        if !left.is_empty() {
            let news = String::from_iter(left.iter().map(|it| format!("{}. ", literal(&it.title))));
            let ids = left.iter().map(|concern| concern.id.clone()).collect();
            acts.extend([
                Act::Record(DeliveryEvent::ConcernsLeft { ids }),
                Act::Tell(format!(
                    "{news}Tollgate was restored from a backup, and may have answered that already. \
                     So no round starts. If it is still open, ask for the change again."
                )),
            ]);
        }
        Some(acts)
    }

    pub(super) fn on_reply(&self, by: &Person, text: &str) -> Acts {
        let text = visible(text.trim());
        let works = matches!(
            self.stage,
            Stage::Planning
                | Stage::Revising { .. }
                | Stage::Implementing
                | Stage::Repairing { .. }
        );
        if works && self.pull.is_none() && !text.is_empty() {
            let notice = "The agent does not see messages while it works. Give feedback on its plan, \
                          or ask again once the pull request is open.";
            return vec![Act::Tell(notice.into())];
        }
        let Some(pull) = self
            .open_pull()
            .filter(|_| !text.is_empty() && !matches!(self.stage, Stage::Stuck { .. }))
        else {
            return Vec::new();
        };
        let refusal = if text.chars().nth(MAX_DETAIL_CHARS).is_some() {
            format!(
                "That is over the limit of {MAX_DETAIL_CHARS} characters, so it is not taken up."
            )
        } else if pull.asked.len() >= MAX_WAITING_REQUESTS {
            format!(
                "{MAX_WAITING_REQUESTS} requests are waiting already. Ask again after this round."
            )
        } else {
            let mut acts = record(DeliveryEvent::ChangeAsked { by: by.name.clone(), text });
            if !matches!(self.stage, Stage::Following) {
                acts.push(Act::Tell("That is taken up after this round.".into()));
            }
            return acts;
        };
        vec![Act::Tell(refusal)]
    }

    /// Starts a round on these concerns and on what approvers have asked for, if there is any.
    pub(super) fn follow_up(&self, concerns: &[Concern], context: &Context) -> Acts {
        let Some(pull) =
            self.pull.as_ref().filter(|pull| !pull.asked.is_empty() || !concerns.is_empty())
        else {
            return Vec::new();
        };
        let asked = pull.asked.iter().map(|(by, text)| (format!("{by} asks for a change"), text));
        let all: Vec<_> =
            concerns.iter().map(|it| (it.title.clone(), &it.details)).chain(asked).collect();
        let titles: Vec<_> = all.iter().map(|(title, _)| format!("{}.", literal(title))).collect();
        let (news, limit) = (titles.join(" "), context.policy.delivery.follow_up_rounds);
        if pull.asked.is_empty() && pull.unasked_rounds >= limit {
            let ids = concerns.iter().map(|concern| concern.id.clone()).collect();
            let cure = match (&context.origin.place, &self.tasked) {
                (Place::Terminal, _) => "For more, raise `follow_up_rounds` under \\[delivery].",
                (_, None) => "An approver can ask for another in this thread.",
                (_, Some(_)) => {
                    "An approver can ask for another in this thread, with `@tollgate amend` and \
                     what to change."
                }
            };
            let notice = format!(
                "{news} The limit of rounds that start unasked ({limit}) is reached. {cure}"
            );
            return vec![Act::Record(DeliveryEvent::ConcernsLeft { ids }), Act::Tell(notice)];
        }
        let told = titles.iter().zip(&all).map(|(title, (_, details))| {
            format!("{title}\n\n{}", fenced("", &clip(details, MAX_DETAIL_CHARS)))
        });
        let task = told.collect::<Vec<_>>().join("\n\n");
        // The task has what is needed of their details.
        let bare = |concern: &Concern| Concern { details: String::new(), ..concern.clone() };
        vec![
            Act::Record(DeliveryEvent::FollowUpStarted {
                concerns: concerns.iter().map(bare).collect(),
                task,
            }),
            Act::Tell(format!("{news} A round of repair starts on the same branch.")),
        ]
    }

    fn on_end(&self, state: &PullState) -> Acts {
        let merged = state.fate == Fate::Merged;
        let forge_closes_it = self.repo.forge != ForgeKind::Local
            && self.site.as_ref().is_some_and(|site| state.base == site.default_branch)
            && self.pull.as_ref().is_some_and(|pull| pull.says_closes);
        let is_met = self.pull.as_ref().is_some_and(|pull| pull.meets_the_issue);
        let mut notice = format!("{} was {}.", named(&state.pull), ending(merged));
        // The workflow behind a share settles its issue.
        let is_left_open =
            merged && !forge_closes_it && self.shares.is_none() && self.tasked.is_none();
        if is_left_open && !is_met {
            notice += &format!(
                " Issue #{} stays open, since not all of it is reported as met.",
                self.number
            );
        }
        let close_issue = is_left_open && is_met;
        let ended = Act::Record(DeliveryEvent::PullEnded { merged, close_issue });
        let withdrawn = [STUCK_GATE, PLAN_GATE].map(|gate| Act::Withdraw(gate.into()));
        let acts = withdrawn.into_iter().chain(self.tell_of_the_end(merged, is_met));
        acts.chain([ended, Act::Tell(notice)]).collect()
    }

    pub(super) fn on_removed(&self, saved: Option<&str>) -> Acts {
        let mut acts = record(DeliveryEvent::CleanedUp { saved: saved.map(str::to_owned) });
        acts.extend(saved.map(|path| {
            Act::Tell(format!("Work that was not pushed is saved in {}.", literal(path)))
        }));
        if let (Stage::Removing { merged }, Some(pull)) = (&self.stage, &self.pull) {
            acts.push(Act::Complete {
                outcome: format!("Pull request #{} was {}", pull.at.number, ending(*merged)),
                link: Some(pull.at.url.clone()),
            });
        } else if let Stage::GivingUp { problem } = &self.stage {
            acts.push(Act::Complete { outcome: format!("Gave up. {problem}"), link: None });
        }
        acts
    }
}

fn ending(merged: bool) -> &'static str {
    if merged { "merged" } else { "closed without merging" }
}
