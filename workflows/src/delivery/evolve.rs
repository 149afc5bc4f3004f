//! Folding the workflow's events into its state.

use tollgate_events::delivery::{AgentReport, DeliveryEvent as Event};

use super::plan::{self, FileList};
use super::state::{Acceptance, PlanDraft};
use super::{Authority, Delivery, Request, Stage};
use crate::delivery::pull_state::{Opener, Pull};
use crate::delivery::round::Cause;
use crate::effect::{BuildCommands, Plan};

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
        self.learn_of_the_issue(&event);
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
            (Event::Paused {}, back) => Stage::Paused { back: Box::new(back) },
            (Event::Resumed {}, Stage::Paused { back }) => *back,
            (Event::BaseSought { keeps_files }, stage) => {
                let then =
                    if let Stage::Checking { .. } = stage { Stage::Assessing } else { stage };
                Stage::TakingBase { then: Box::new(then), keeps_files }
            }
            (Event::BaseTaken { commit, merge, conflicts }, stage) => {
                if let Some(worktree) = self.worktree.as_mut().filter(|it| it.base_commit != commit)
                {
                    (worktree.base_commit, self.base_results) = (commit, None);
                    // The tests that the base has removed are not a repair's doing.
                    round.forget_failures();
                }
                (round.merge, round.conflicts) = (merge, conflicts);
                stage
            }
            (Event::ConflictsLeft { paths }, stage) => {
                round.conflicts = paths;
                stage
            }
            (Event::MergeDropped {}, stage) => {
                if let Some((change, merge)) = round.change.as_mut().zip(round.merge.take()) {
                    change.commit = merge.onto;
                }
                stage
            }
            (Event::Retargeted { base }, stage) => {
                self.worktree.iter_mut().for_each(|it| it.base.clone_from(&base));
                stage
            }
            (Event::ThreadsSought {}, _) => Stage::ReadingThreads,
            (Event::ChangeMissed { task }, stage) => {
                self.missed = Some(task);
                stage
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
                (round.repairs, round.cause) = (0, Cause::People);
                Stage::Repairing { task: MESSAGES.into() }
            }
            (Event::MessagesTaken {}, stage) => {
                round.cause = Cause::People;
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
                round.merge = None;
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
                for pull in updated {
                    pull.says_closes &= pull.meets_the_issue;
                    if pull.descriptions.last() != Some(&round.report.description) {
                        pull.descriptions.push(round.report.description.clone());
                    }
                }
                Stage::Commenting
            }
            (Event::BranchMoved {}, _) => Stage::Syncing { task: None },
            (Event::CommitLost {}, _) => {
                (round.change, round.checked, round.repairs) = (None, None, 0);
                (round.merge, round.conflicts) = Default::default();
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
                    // Git has merged what the forge could not, so no agent is needed.
                    Stage::Syncing { .. }
                        if round.cause == Cause::Conflict && round.conflicts.is_empty() =>
                    {
                        Stage::Assessing
                    }
                    Stage::Syncing { task: Some(task) } => Stage::Repairing { task },
                    Stage::TakingBase { then, .. } => *then,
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
                    descriptions: vec![round.report.description.clone()],
                    ..Pull::new(pull, round.commit(), opener)
                });
                if by_agent { Stage::Syncing { task: None } } else { stage }
            }
            (Event::ReviewRequestOrdered {}, _) => Stage::RequestingReview,
            (Event::RoundEnded { .. }, _) => Stage::Following,

            (Event::FollowUpStarted { concerns, task }, _) => {
                (round.cause, round.heard_before) = (Cause::of(&concerns), self.turns.heard);
                (round.task, round.repairs) = (Some(task.clone()), 0);
                Stage::Syncing { task: Some(task) }
            }
            (Event::PullEnded { close_issue: true, .. }, _) => Stage::ClosingIssue,
            (Event::PullEnded { merged, .. }, _) => Stage::Removing { merged },
            (Event::LastLookOrdered {}, _) => Stage::LookingLast,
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
                | Event::LateChangeOrdered { .. }
                | Event::IssueTyped { .. }
                | Event::IssueChanged { .. }
                | Event::MaterialRead { .. }
                | Event::VisibilityRead { .. }
                | Event::Resumed { .. }
                | Event::ClosesWithdrawn { .. }
                | Event::HeadRestored { .. }
                | Event::RemarksHeard { .. }
                | Event::RemarkAcknowledged { .. }
                | Event::ThreadsGiven { .. }
                | Event::AgentReplied { .. }
                | Event::RepliesOrdered { .. }
                | Event::ReplySettled { .. }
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
