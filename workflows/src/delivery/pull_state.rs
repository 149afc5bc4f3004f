//! What a run knows of its pull request.

use std::collections::BTreeSet;

use serde::Serialize;
use tollgate_events::Timestamp;
use tollgate_events::delivery::LostPull;
use tollgate_events::forge::{PullRef, PullStatus};

use super::Event;
use super::review::Review;
use crate::effect::Concern;

#[derive(Debug, Serialize)]
pub(super) struct Pull {
    pub(super) at: PullRef,
    pub(super) opened_by: Opener,
    /// Its text has the keyword that closes the issue.
    pub(super) says_closes: bool,
    /// As of the last push.
    pub(super) meets_the_issue: bool,
    /// When the last round ended.
    pub(super) quiet_since: Option<Timestamp>,
    /// The concerns that have been dealt with, or are about a commit that has been replaced.
    pub(super) seen: BTreeSet<String>,
    /// The commit that was last pushed.
    pub(super) head: Option<String>,
    #[serde(skip)]
    pub(super) status: PullStatus,
    /// The requests of format 1 that wait for a round: who, and what.
    pub(super) asked: Vec<(String, String)>,
    pub(super) rounds: u32,
    /// Follow-ups since a person last asked for one in the thread.
    pub(super) automatic_rounds: u32,
    /// The last restore after which it was compared with the log.
    pub(super) reconciled: Option<Timestamp>,
    /// The last restore that may have lost rounds, whose comments have the numbers that come next.
    pub(super) lost_rounds: Option<Timestamp>,
    #[serde(skip)]
    pub(super) review: Review,
    /// Each description of the agent's that has been published, the latest last.
    #[serde(skip)]
    pub(super) descriptions: Vec<Option<String>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Opener {
    Host,
    Agent,
    /// This run has taken it over from one that a restore has lost.
    LostRun(LostPull),
}

impl Pull {
    pub(super) fn new(at: PullRef, head: Option<String>, opened_by: Opener) -> Self {
        Self {
            at,
            opened_by,
            says_closes: false,
            meets_the_issue: false,
            quiet_since: None,
            seen: BTreeSet::new(),
            head,
            status: PullStatus::default(),
            asked: Vec::new(),
            rounds: 0,
            automatic_rounds: 0,
            reconciled: None,
            lost_rounds: None,
            review: Review::default(),
            descriptions: Vec::new(),
        }
    }

    pub(super) fn last_activity(&self) -> Option<Timestamp> {
        self.quiet_since.max(self.review.heard_at)
    }

    /// Whether a later push of Tollgate's has taken this commit's place.
    pub(super) fn has_replaced(&self, commit: Option<&String>) -> bool {
        commit != self.head.as_ref()
            && commit.is_some_and(|it| self.seen.contains(&Concern::ci_id(it)))
    }

    pub(super) fn apply(&mut self, event: &Event) {
        self.review.apply(event);
        match event {
            Event::RoundEnded { at } => self.quiet_since = Some(*at),
            Event::PullObserved { status } => {
                self.status = *status;
                // The same commit can come into conflict again.
                self.seen
                    .retain(|id| status.has_conflict || !id.starts_with(&Concern::conflict_id("")));
            }
            Event::MessagesTaken {} | Event::ThreadsGiven { is_asked: true, .. } => {
                self.automatic_rounds = 0
            }
            Event::ChangeAsked { by, text } => self.asked.push((by.clone(), text.clone())),
            Event::FollowUpStarted { concerns, .. } => {
                self.seen.extend(concerns.iter().cloned());
                self.rounds += 1;
                self.automatic_rounds =
                    if self.asked.is_empty() { self.automatic_rounds + 1 } else { 0 };
                self.asked.clear();
            }
            Event::Reconciled { restored_at, has_moved } => {
                self.reconciled = Some(*restored_at);
                self.lost_rounds = has_moved.then_some(*restored_at).or(self.lost_rounds);
            }
            Event::ClosesWithdrawn {} => (self.says_closes, self.meets_the_issue) = (false, false),
            Event::HeadRestored { commit } => _ = self.seen.remove(&Concern::ci_id(commit)),
            Event::RoundsLost { restored_at } => self.lost_rounds = Some(*restored_at),
            Event::ConcernsLeft { ids } => self.seen.extend(ids.iter().cloned()),
            _ => {}
        }
    }

    /// For a moment after a push, a forge can still report on the commit before.
    pub(super) fn move_to(&mut self, commit: Option<String>) {
        let replaced = std::mem::replace(&mut self.head, commit);
        if replaced != self.head {
            (self.status.ci, self.status.has_conflict) = (None, false);
            self.seen.extend(replaced.as_deref().map(Concern::ci_id));
        }
    }
}
