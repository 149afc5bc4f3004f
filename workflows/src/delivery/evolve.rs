//! Folding the workflow's events into its state.

use std::collections::BTreeSet;

use tollgate_events::delivery::{Claims, DeliveryEvent as Event};
use tollgate_events::forge::{Concern, PullRef};

use super::{Authority, Delivery, Pull, Stage};
use crate::effect::Plan;

/// What a round on an open pull request is for, when more issues have joined it.
const EXTENSION: &str =
    "The plan now covers further issues. Do the part of it that is not done yet.";

impl Delivery {
    pub(super) fn apply(&mut self, event: Event) {
        if let Some(pull) = &mut self.pull {
            pull.apply(&event);
        }
        if let Some(shares) = &mut self.shares {
            shares.apply(&event);
        }
        if let Some(tasked) = &mut self.tasked {
            tasked.has_told |= matches!(event, Event::WordSent {});
        }
        let is_published = matches!(event, Event::Pushed { .. } | Event::PullOpened { .. });
        let is_met = is_published && self.meets_the_issue();
        let round = &mut self.round;
        self.stage = match (event, std::mem::replace(&mut self.stage, Stage::Weighing)) {
            (Event::IssueRead { issue }, _) => {
                (self.issue, self.has_worktree) = (Some(issue), true);
                Stage::Preparing
            }
            (Event::LostPullSought { restored_at }, _) => Stage::Seeking { restored_at },
            (Event::LostPullFound { found }, _) => {
                (self.pull, self.lost_pull) = (found.as_ref().map(Pull::from), found);
                Stage::Preparing
            }
            (Event::Prepared { site }, _) => {
                self.site = Some(site);
                Stage::Planning
            }
            (Event::Planned { plan }, _) => {
                self.plan = Plan(plan);
                Stage::Confirming
            }
            (Event::FeedbackGiven { text, approves }, _) => {
                Stage::Revising { feedback: text, approves }
            }
            (Event::PlanKept {}, _) => Stage::Confirming,
            (Event::PlanApproved { approval }, _) => {
                self.authority = Some(Authority::Person(approval));
                Stage::Implementing
            }
            (Event::PlanAllowed { digest }, _) => {
                self.authority = Some(Authority::Policy(digest));
                Stage::Implementing
            }
            (Event::SharesTaken {}, _) => {
                if let Some(pull) = &mut self.pull {
                    pull.rounds += 1;
                    (round.task, round.repairs, round.claims.met) =
                        (Some(EXTENSION.into()), 0, None);
                }
                Stage::Extending
            }
            (Event::GaveUp { problem }, _) => Stage::GivingUp { problem },

            (Event::Worked { change, claims }, _) => {
                let earlier = std::mem::take(&mut round.claims);
                round.claims = Claims {
                    description: claims.description.or(earlier.description),
                    met: claims.met.or(earlier.met),
                    ..claims
                };
                round.change = Some(change);
                Stage::Weighing
            }
            (Event::FilesLeftOut { paths }, stage) => {
                round.left_out = paths;
                stage
            }
            (Event::ChecksOrdered { commit }, _) => Stage::Checking { commit },
            (Event::Checked { commit, results }, _) => {
                if self.site.as_ref().is_some_and(|site| site.base_commit == commit) {
                    self.base_results = Some(results.clone());
                }
                if round.change.as_ref().is_some_and(|change| change.commit == commit) {
                    round.checked = Some((commit, results));
                }
                Stage::Weighing
            }
            (Event::RepairOrdered { task, fresh }, _) => {
                // A person who asks for another go may have mended what the checks need.
                if fresh {
                    (round.repairs, round.checked, self.base_results) = (0, None, None);
                }
                round.repairs += 1;
                Stage::Repairing { task }
            }
            (Event::Stuck { task }, _) => Stage::Stuck { task },
            (Event::Cleared { risks }, _) => {
                round.risks = risks;
                Stage::Pushing
            }
            (Event::Pushed { branch }, _) => {
                self.pushed.extend(round.change.iter().flat_map(|change| change.unpushed.clone()));
                self.site.iter_mut().for_each(|site| site.branch = branch.clone());
                let commit = round.change.as_ref().map(|change| change.commit.clone());
                match &mut self.pull {
                    Some(pull) => {
                        pull.move_to(commit);
                        pull.meets_the_issue = is_met;
                        Stage::Commenting
                    }
                    None => Stage::Opening,
                }
            }
            (Event::BranchMoved {}, _) => Stage::Syncing { task: None },
            (Event::CommitLost {}, _) => {
                (round.change, round.checked, round.repairs) = (None, None, 0);
                match round.task.clone() {
                    Some(task) => Stage::Repairing { task },
                    None => {
                        round.claims = Claims::default();
                        Stage::Implementing
                    }
                }
            }
            (Event::Synced { change }, stage) => {
                // An agent's work is on the branch, which the host has not pushed in this run.
                let is_inherited = self.lost_pull.is_some() && round.task.is_none();
                if is_inherited || self.pull.as_ref().is_some_and(|pull| pull.by_agent) {
                    self.pushed.extend(change.files.iter().map(|file| file.path.clone()));
                }
                round.change = Some(change);
                match stage {
                    Stage::Syncing { task: Some(task) } => Stage::Repairing { task },
                    _ => Stage::Weighing,
                }
            }
            (Event::PullClaimed { number }, _) => Stage::Verifying { number },
            (Event::PullNotFound {}, _) => Stage::Weighing,
            (Event::PullOpened { pull, by_agent }, stage) => {
                let head = round.change.as_ref().map(|change| change.commit.clone());
                self.pull = Some(Pull {
                    by_agent,
                    says_closes: is_met && !by_agent && self.tasked.is_none(),
                    meets_the_issue: is_met,
                    ..Pull::new(pull, head)
                });
                if by_agent { Stage::Syncing { task: None } } else { stage }
            }
            (Event::Rested { .. }, _) => Stage::Following,

            (Event::FollowUpStarted { task, .. }, _) => {
                (round.task, round.repairs) = (Some(task.clone()), 0);
                Stage::Syncing { task: Some(task) }
            }
            (Event::PullEnded { close_issue: true, .. }, _) => Stage::ClosingIssue,
            (Event::PullEnded { merged, .. }, _) => Stage::Removing { merged },
            (Event::IssueSettled { .. }, _) => Stage::Removing { merged: true },
            (Event::CleanedUp { .. }, stage) => {
                self.has_worktree = false;
                stage
            }
            (
                Event::Ordered { .. }
                | Event::Commissioned { .. }
                | Event::Tasked { .. }
                | Event::ShareAdded { .. }
                | Event::WordOrdered { .. }
                | Event::WordSent {}
                | Event::PollDue {}
                | Event::Polled { .. }
                | Event::ChangeAsked { .. }
                | Event::Reconciled { .. }
                | Event::RoundsLost { .. }
                | Event::ConcernsLeft { .. },
                unchanged,
            ) => unchanged,
        };
    }
}

impl Pull {
    pub(super) fn new(at: PullRef, head: Option<String>) -> Self {
        Self {
            at,
            by_agent: false,
            says_closes: false,
            meets_the_issue: false,
            next_poll: None,
            quiet_since: None,
            seen: BTreeSet::new(),
            head,
            asked: Vec::new(),
            rounds: 0,
            unasked_rounds: 0,
            reconciled: None,
            lost_rounds: None,
        }
    }

    fn apply(&mut self, event: &Event) {
        match event {
            Event::Rested { at } => self.quiet_since = Some(*at),
            Event::PollDue {} => self.next_poll = None,
            Event::Polled { next_at } => self.next_poll = Some(*next_at),
            Event::ChangeAsked { by, text } => self.asked.push((by.clone(), text.clone())),
            Event::FollowUpStarted { concerns, .. } => {
                self.seen.extend(concerns.iter().map(|concern| concern.id.clone()));
                self.rounds += 1;
                self.unasked_rounds =
                    if self.asked.is_empty() { self.unasked_rounds + 1 } else { 0 };
                self.asked.clear();
            }
            Event::Reconciled { restored_at, has_moved } => {
                self.reconciled = Some(*restored_at);
                self.lost_rounds = has_moved.then_some(*restored_at).or(self.lost_rounds);
            }
            Event::RoundsLost { restored_at } => self.lost_rounds = Some(*restored_at),
            Event::ConcernsLeft { ids } => self.seen.extend(ids.iter().cloned()),
            _ => {}
        }
    }

    /// For a moment after a push, a forge can still report on the commit before.
    fn move_to(&mut self, commit: Option<String>) {
        let replaced = std::mem::replace(&mut self.head, commit);
        if replaced != self.head {
            self.seen.extend(replaced.as_deref().map(Concern::ci_id));
        }
    }
}
