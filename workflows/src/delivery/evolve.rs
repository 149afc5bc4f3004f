//! Folding the workflow's events into its state.

use std::collections::BTreeSet;

use tollgate_events::delivery::{AgentReport, DeliveryEvent as Event};
use tollgate_events::forge::{PullRef, PullStatus};

use super::plan::{self, FileList};
use super::state::{Acceptance, PlanDraft};
use super::{Authority, Delivery, Opener, Pull, Request, Stage};
use crate::effect::{BuildCommands, Concern, Plan};

/// What a round on an open pull request is for, when more issues have joined it.
const EXTENSION: &str =
    "The plan now covers further issues. Do the part of it that is not done yet.";

/// What a round is for that only messages have started.
pub(super) const MESSAGES: &str = "Do what the new messages ask for, or answer them.";

impl Delivery {
    pub(super) fn apply(&mut self, event: Event) {
        if let Some(pull) = &mut self.pull {
            pull.apply(&event);
        }
        self.source.apply(&event);
        self.naming.apply(&event);
        let is_published = matches!(event, Event::Pushed { .. } | Event::PullOpened { .. });
        let is_met = is_published && self.meets_the_issue();
        let is_taken_over = self.lost_pull().is_some();
        let round = &mut self.round;
        self.stage = match (event, std::mem::replace(&mut self.stage, Stage::Assessing)) {
            (Event::IssueRead { .. }, _) => {
                self.has_worktree = true;
                Stage::Preparing
            }
            (Event::RequestFound { request: id, run }, then) => {
                self.request = Some(Request { id, then, run });
                Stage::ReadingRequest
            }
            (Event::RequestRead { .. }, stage) => {
                self.request.as_ref().map_or(stage, |request| request.then.clone())
            }
            (Event::LostPullSought { restored_at }, _) => Stage::Seeking { restored_at },
            (Event::LostPullFound { found }, _) => {
                self.pull = found.map(Pull::from);
                Stage::Preparing
            }
            (Event::Prepared { worktree }, _) => {
                self.worktree = Some(worktree);
                Stage::Planning
            }
            (Event::DetectionOrdered {}, _) => Stage::Detecting,
            (Event::CommandsDetected { setup, checks }, _) => {
                self.detected = Some(BuildCommands { setup, checks });
                Stage::Planning
            }
            (Event::SetupOrdered {}, _) => Stage::SettingUp,
            (Event::SetupFailed { .. }, _) => Stage::SetupFailed,
            (Event::SetupEnded { passed }, _) => {
                self.is_setup_waived = !passed;
                Stage::Planning
            }
            (Event::SetupRestarted {}, _) => Stage::Restarting,
            (Event::WorktreeDropped {}, _) => {
                (self.worktree, self.detected) = (None, None);
                Stage::Preparing
            }
            (Event::PlanDrafted { plan, tests, refusal }, stage) => {
                let (plan, before) = (Plan { text: plan, tests }, self.draft.take());
                let is_same = plan == *before.as_ref().map_or(&self.plan, |it| &it.plan);
                let is_repeated =
                    is_same && before.as_ref().is_none_or(|it| it.corrections.is_some());
                let (returns, corrections, trial, answers) = before
                    .map(|it| (it.returns, it.corrections, it.trial, it.answers))
                    .unwrap_or_default();
                let (written_in, next) = match &stage {
                    Stage::Asking { back, .. } => (Stage::clone(back), stage),
                    _ => (stage, Stage::Validating),
                };
                self.draft = Some(PlanDraft {
                    files: FileList::read(&plan.text),
                    corrections,
                    plan,
                    refusal,
                    trial: trial.filter(|_| is_same),
                    written_in,
                    returns,
                    is_repeated,
                    overlaps: Vec::new(),
                    answers,
                });
                next
            }
            (Event::DraftExplained { answer }, stage) => {
                self.draft.iter_mut().for_each(|draft| draft.answers.push(answer.clone()));
                stage
            }
            (Event::TrialOrdered {}, _) => Stage::TryingTests,
            (Event::TestsTried { trial }, _) => {
                self.draft.iter_mut().for_each(|draft| draft.trial = Some(trial.clone()));
                Stage::Validating
            }
            (Event::PlanReturned { task }, stage) => self.draft.as_mut().map_or(stage, |draft| {
                draft.returns += 1;
                draft.corrections = Some(task);
                draft.written_in.clone()
            }),
            (Event::OverlapsSought {}, _) => Stage::ComparingRuns,
            (Event::RunsCompared { overlaps }, _) => {
                self.draft.iter_mut().for_each(|draft| draft.overlaps = overlaps.clone());
                Stage::ComparingPulls
            }
            (Event::Planned { plan }, _) => {
                let draft = self.draft.take();
                let (tests, trial) = draft.map(|it| (it.plan.tests, it.trial)).unwrap_or_default();
                self.acceptance = Acceptance {
                    files: FileList::read(&plan),
                    criteria: plan::as_listed(&plan),
                    trial,
                    earlier: self.acceptance.earlier.take(),
                    ..Acceptance::default()
                };
                self.plan = Plan { text: plan, tests };
                Stage::Confirming
            }
            (Event::CriteriaListed { criteria }, stage) => {
                (self.acceptance.criteria, self.acceptance.is_validated) = (criteria, true);
                stage
            }
            (Event::AdvanceApprovalLapsed {}, stage) => {
                self.turns.has_advance_lapsed = true;
                stage
            }
            (Event::FeedbackGiven { text, approves }, _) => {
                self.turns.has_advance_lapsed = false;
                Stage::Revising { feedback: text, approves }
            }
            (Event::PlanKept {}, _) => {
                self.draft = None;
                Stage::Confirming
            }
            (Event::PlanApproved { approval }, _) => {
                self.authority = Some(Authority::Person(approval));
                self.turns.heard_for_plan.get_or_insert(self.turns.heard);
                round.start_on_new_plan();
                Stage::Implementing
            }
            (Event::PlanAllowed { digest }, _) => {
                self.authority = Some(Authority::Policy(digest));
                self.turns.heard_for_plan.get_or_insert(self.turns.heard);
                round.start_on_new_plan();
                Stage::Implementing
            }
            (Event::MembersTaken {}, _) => {
                if let Some(pull) = &mut self.pull {
                    pull.rounds += 1;
                    (round.task, round.repairs, round.report.met) =
                        (Some(EXTENSION.into()), 0, None);
                }
                self.draft = None;
                Stage::Extending
            }
            (Event::GaveUp { problem }, _) => Stage::GivingUp { problem },

            (Event::TurnEnded { heard, session }, stage) => {
                (self.turns.heard, self.turns.session) = (heard, session);
                stage
            }
            (Event::QuestionAsked { options }, back) => {
                Stage::Asking { back: Box::new(back), options }
            }
            (Event::QuestionAnswered {}, Stage::Asking { back, .. }) => *back,
            (Event::MessagesTaken {}, Stage::Assessing) => {
                if round.results().is_some_and(|all| all.iter().any(|it| !it.passed)) {
                    round.note_failures();
                }
                round.repairs = 0;
                Stage::Repairing { task: MESSAGES.into() }
            }
            (Event::MessagesTaken {}, stage) => {
                self.draft.iter_mut().for_each(|draft| draft.corrections = None);
                match self.draft.as_ref().map_or(stage, |draft| draft.written_in.clone()) {
                    // That feedback has been dealt with.
                    Stage::Revising { approves, .. } => {
                        Stage::Revising { feedback: String::new(), approves }
                    }
                    stage => stage,
                }
            }

            (Event::Worked { change, report }, stage) => {
                let earlier = std::mem::take(&mut round.report);
                round.report = AgentReport {
                    description: report.description.or(earlier.description),
                    met: report.met.or(earlier.met),
                    ..report
                };
                (round.change, round.is_recheck) = (Some(change), false);
                round.observed.dispute = None;
                match stage {
                    Stage::Asking { .. } => stage,
                    // The sync counts the lost run's files among the agent's.
                    Stage::Implementing if is_taken_over => Stage::Syncing { task: None },
                    _ => Stage::Assessing,
                }
            }
            (Event::TestsRestored { paths }, stage) => {
                round.observed.restored.extend(paths);
                stage
            }
            (Event::TestDisputed { reason }, stage) => {
                round.observed.dispute = Some(reason);
                stage
            }
            (Event::Proved { proof }, stage) => {
                round.observed.proof = Some(proof);
                stage
            }
            (Event::FilesMoved { from }, stage) => {
                round.moved = from.into_iter().collect();
                stage
            }
            (Event::FilesLeftOut { paths }, stage) => {
                round.left_out = paths;
                stage
            }
            (Event::ChecksOrdered { commit }, _) => Stage::Checking { commit },
            (Event::Checked { commit, results }, _) => {
                if self.worktree.as_ref().is_some_and(|it| it.base_commit == commit) {
                    self.base_results = Some(results.clone());
                }
                if round.change.as_ref().is_some_and(|change| change.commit == commit) {
                    (round.checked, round.observed.proof) = (Some((commit, results)), None);
                }
                Stage::Assessing
            }
            (Event::RecheckOrdered {}, _) => {
                (round.checked, round.is_recheck, self.base_results) = (None, true, None);
                Stage::Assessing
            }
            (Event::RepairOrdered { task, fresh }, _) => {
                round.note_failures();
                // A person who asks for another go may have fixed what the checks need.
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
                self.worktree.iter_mut().for_each(|it| it.branch = branch.clone());
                self.acceptance.are_tests_pushed = true;
                round.forget_failures();
                match &mut self.pull {
                    Some(pull) => {
                        pull.move_to(round.commit());
                        pull.meets_the_issue = is_met;
                        Stage::Commenting
                    }
                    None => Stage::Opening,
                }
            }
            (Event::VerdictOrdered {}, stage) => {
                Stage::SettingStatus { is_first: matches!(stage, Stage::Opening) }
            }
            (Event::StatusSettled { is_set }, _) => {
                self.is_status_refused = !is_set;
                Stage::UpdatingReceipt
            }
            (Event::ReceiptSettled { is_updated }, _) => {
                // Only the forge knows whether it has found a line to turn into `Closes`.
                let updated = self.pull.iter_mut().filter(|_| is_updated);
                updated.for_each(|pull| pull.says_closes &= pull.meets_the_issue);
                Stage::Commenting
            }
            (Event::BranchMoved {}, _) => Stage::Syncing { task: None },
            (Event::CommitLost {}, _) => {
                (round.change, round.checked, round.repairs) = (None, None, 0);
                match round.task.clone() {
                    Some(task) => Stage::Repairing { task },
                    None => {
                        round.report = AgentReport::default();
                        Stage::Implementing
                    }
                }
            }
            (Event::Synced { change }, stage) => {
                // An agent's work is on the branch, which the host has not pushed in this run.
                let is_agents =
                    self.pull.as_ref().is_some_and(|it| matches!(it.opened_by, Opener::Agent));
                if is_agents || (is_taken_over && round.task.is_none()) {
                    self.pushed.extend(change.files.iter().map(|file| file.path.clone()));
                }
                round.change = Some(change);
                match stage {
                    Stage::Syncing { task: Some(task) } => Stage::Repairing { task },
                    _ => Stage::Assessing,
                }
            }
            (Event::PullClaimed { number }, _) => Stage::Verifying { number },
            (Event::PullNotFound {}, _) => Stage::Assessing,
            (Event::PullOpened { pull, by_agent }, stage) => {
                let opener = if by_agent { Opener::Agent } else { Opener::Host };
                self.pull = Some(Pull {
                    says_closes: is_met && !by_agent && self.source.number().is_some(),
                    meets_the_issue: is_met,
                    ..Pull::new(pull, round.commit(), opener)
                });
                if by_agent { Stage::Syncing { task: None } } else { stage }
            }
            (Event::ReviewRequestOrdered {}, _) => Stage::RequestingReview,
            (Event::RoundEnded { .. }, _) => Stage::Following,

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
                | Event::RestOrdered { .. }
                | Event::GroupStarted { .. }
                | Event::TaskGiven { .. }
                | Event::IssueTyped { .. }
                | Event::ConventionsRead { .. }
                | Event::TextsProposed { .. }
                | Event::MemberJoined { .. }
                | Event::MemberUpdated { .. }
                | Event::QuestionAnswered { .. }
                | Event::PullObserved { .. }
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
        }
    }

    fn apply(&mut self, event: &Event) {
        match event {
            Event::RoundEnded { at } => self.quiet_since = Some(*at),
            Event::PullObserved { status } => self.status = *status,
            Event::MessagesTaken {} => self.automatic_rounds = 0,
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
            Event::RoundsLost { restored_at } => self.lost_rounds = Some(*restored_at),
            Event::ConcernsLeft { ids } => self.seen.extend(ids.iter().cloned()),
            _ => {}
        }
    }

    /// For a moment after a push, a forge can still report on the commit before.
    fn move_to(&mut self, commit: Option<String>) {
        let replaced = std::mem::replace(&mut self.head, commit);
        if replaced != self.head {
            self.status.ci = None;
            self.seen.extend(replaced.as_deref().map(Concern::ci_id));
        }
    }
}
