//! After a restore, a pull request may be ahead of the log, or its whole run may be lost.
//!
//! A new run for the same issue takes such a pull request over, instead of opening a second one. It
//! follows it from the start, so it ends with it. It plans and works on that branch, and then the
//! whole change is checked and gets a receipt.

use itertools::chain;
use tollgate_events::Timestamp;
use tollgate_events::delivery::{DeliveryEvent as Event, LostPull};
use tollgate_events::forge::PullRef;

use crate::delivery::conventions::issue_branch;
use crate::delivery::pull_state::{Opener, Pull};
use crate::delivery::steps::round_start::leave;
use crate::delivery::{
    Activity, ChangeKind, Command, Commands, Delivery, Stage, branch_name, is_branch_variant,
};
use crate::effect::{List, Listed, PullState, Query, State};
use crate::{Context, RepoPolicy, record, text, times};

impl Delivery {
    pub(in crate::delivery) fn lost_pull(&self) -> Option<&LostPull> {
        if let Opener::LostRun(lost) = &self.pull.as_ref()?.opened_by { Some(lost) } else { None }
    }

    /// The pull requests of a forge that is not hosted go back in time with the log.
    pub(super) fn lost_pull_sought(&self, context: &Context) -> Option<Event> {
        let may_have_one = context.policy.forge_of(&self.repo).is_hosted;
        may_have_one.then_some(Event::LostPullSought { restored_at: context.log_restored_at? })
    }

    pub(in crate::delivery) fn seek_lost_pull(&self) -> Option<Activity<'_>> {
        let Stage::Seeking { restored_at } = self.stage else { return None };
        Some(Activity::new(
            |_| {
                let (state, labels) = (Some(State::Open), Vec::new());
                let query = Query { pulls: true, state, labels, since: None, limit: usize::MAX };
                Some(List { repo: self.repo.clone(), query })
            },
            move |open, context| {
                let policy = context.policy.of(&self.repo);
                let found =
                    open.into_iter().find_map(|it| self.as_lost_pull(it, restored_at, &policy));
                Ok(record(Event::LostPullFound { found }))
            },
        ))
    }

    fn as_lost_pull(
        &self,
        pull: Listed,
        restored_at: Timestamp,
        policy: &RepoPolicy,
    ) -> Option<LostPull> {
        times::parse(&pull.created_at)
            .filter(|opened_at| pull.ours && *opened_at <= restored_at)?;
        let (number, (title, _)) = (self.source.number()?, self.source.title_and_body()?);
        let says = |word| pull.body.lines().any(|line| line.trim() == self.references(word));
        let says_closes = (says("Closes") || says("Refs")).then(|| says("Closes"));
        // The issue's kind may have changed since, and the config may have gained its pattern.
        let names = ChangeKind::all().flat_map(|kind| {
            let name = |number| branch_name(policy, kind, Some(number), title);
            // Without the number, the same name could be that of an issue with the same title.
            let own = Some(name(number)).filter(|it| *it != name(0));
            own.into_iter().chain([issue_branch(kind, number)])
        });
        let names = Vec::from_iter(names);
        // A pattern's name can also follow from a title that has been edited since.
        let is_the_issues = |branch: &String| {
            names.iter().any(|name| is_branch_variant(branch, name))
                || (policy.work.branch.is_some() && says_closes.is_some())
        };
        Some(LostPull {
            at: PullRef { number: pull.number, url: pull.url },
            branch: pull.branch.filter(is_the_issues)?,
            base: pull.base?,
            head: pull.head,
            is_draft: pull.draft,
            says_closes,
            restored_at,
        })
    }

    /// Whether its first round adds to a pull request that says that it is ready for review.
    pub(super) fn adds_to_a_ready_pull(&self) -> bool {
        self.lost_pull().is_some_and(|lost| !lost.is_draft)
            && self.round.change.as_ref().is_some_and(|change| !change.unpushed.is_empty())
    }

    /// For a new commit in a round that was under way when the copy was made.
    pub(super) fn note_lost_rounds(&self, context: &Context) -> Option<Command> {
        let (pull, restored_at) = (self.pull.as_ref()?, context.restored_at?);
        let is_noted = [pull.reconciled, pull.lost_rounds].contains(&Some(restored_at));
        (!is_noted).then_some(Command::Record(Event::RoundsLost { restored_at }))
    }

    /// For the first poll after a restore. If the branch has moved since the copy was made, the lost
    /// rounds may have answered its reviews, so those start no round by themselves.
    pub(super) fn reconcile(&self, state: &PullState, context: &Context) -> Option<Commands> {
        let taken_over = self.lost_pull().map(|lost| lost.restored_at);
        let (pull, restored_at) = (self.pull.as_ref()?, context.restored_at.or(taken_over)?);
        if pull.reconciled == Some(restored_at) {
            return None;
        }
        let was_anothers = taken_over.is_some() && pull.reconciled.is_none();
        let has_moved = was_anothers || state.head.is_none() || state.head != pull.head;
        let concerns = self.new_concerns(state).into_iter();
        let left = Vec::from_iter(concerns.filter(|it| has_moved && it.remark().is_some()));
        let reconciled = record(Event::Reconciled { restored_at, has_moved });
        Some(chain!(reconciled, leave(&left, text!(round_perhaps_lost))).collect())
    }
}

impl From<LostPull> for Pull {
    /// Where its text is not known, people are warned as if it closed the issue.
    fn from(lost: LostPull) -> Self {
        Self {
            says_closes: lost.says_closes != Some(false),
            meets_the_issue: lost.says_closes == Some(true),
            ..Self::new(lost.at.clone(), lost.head.clone(), Opener::LostRun(lost))
        }
    }
}
