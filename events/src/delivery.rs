//! The events of the `delivery` workflow: from an issue to a pull request that is merged or closed.

use serde::{Deserialize, Serialize};

use crate::conventions::Conventions;
use crate::family::family;
use crate::forge::{Issue, PullRef, PullStatus};
use crate::proof::{BrokenTests, Criterion, Proof, SomeTests, TestFile, Trial};
use crate::run::Approval;
use crate::spec::RequestKind;
use crate::worktree::{Change, CheckResult, WorktreeInfo};
use crate::{Digest, Text, Timestamp, WorkflowId};

family! {
    pub enum DeliveryEvent in "delivery." {
        "delivery.ordered" 1 => Ordered { issue: u64, agent: String },
        /// For what an earlier pull request has left of the issue.
        "delivery.rest_ordered" 1 => RestOrdered { issue: u64, agent: String, earlier: EarlierPart },
        /// Another workflow has started it, and nobody is watching. Further issues can join the
        /// group while it holds `claim`.
        "delivery.commissioned" 1 => GroupStarted {
            agent: String,
            branch: String,
            claim: String,
            #[serde(rename = "share")]
            member: Member,
        },
        /// Its parent has started it for a task that has no issue.
        "delivery.tasked" 1 => TaskGiven { agent: String, task: Task },
        "delivery.issue_read" 1 => IssueRead { issue: Issue },
        /// For what was asked of the pull request of the run `of`, which was merged without it.
        "delivery.late_change_ordered" 1 => LateChangeOrdered { agent: String, task: Task, of: WorkflowId },
        /// Since it was last read, it has been edited, closed or reopened.
        "delivery.issue_changed" 1 => IssueChanged { issue: Issue },
        /// The issue's comments, pictures and references with these ids are dealt with. The comments
        /// and pictures are in the discussion. `unread` says what the agent does not get.
        "delivery.material_read" 1 => MaterialRead { ids: Vec<String>, references: Vec<Issue>, unread: Vec<Text> },
        "delivery.visibility_read" 1 => VisibilityRead { is_public: bool },
        /// A person is asked whether the work goes on, although its issue has changed.
        "delivery.paused" 1 => Paused {},
        "delivery.resumed" 1 => Resumed {},
        /// The open pull request no longer says `Closes`, or people have been asked to see to that.
        "delivery.closes_withdrawn" 1 => ClosesWithdrawn {},
        /// The merge has closed the issue, which is read once more to see whether it had been edited.
        "delivery.last_look_ordered" 1 => LastLookOrdered {},
        /// The base is taken in as it is now, and then the present stage starts. Without `keeps_files`,
        /// files that are in no commit are no work.
        "delivery.base_sought" 1 => BaseSought { keeps_files: bool },
        /// The work now rests on this commit of the base.
        "delivery.base_taken" 1 => BaseTaken { commit: String, merge: Option<BaseMerge>, conflicts: Vec<String> },
        /// After the agent's turn, the conflict with the base is still open at these paths.
        "delivery.conflicts_left" 1 => ConflictsLeft { paths: Vec<String> },
        /// The round has only answered, so its merge of the base is not pushed.
        "delivery.merge_dropped" 1 => MergeDropped {},
        /// `request` has created the issue, and its discussion is read next. `run` is this delivery.
        "delivery.request_found" 1 => RequestFound { request: WorkflowId, run: WorkflowId },
        /// From now on the request hears how the delivery goes. `thread` is the link to this run's.
        "delivery.request_read" 1 => RequestRead { thread: Option<String> },
        /// The issue has a type on the forge, such as Bug.
        "delivery.issue_typed" 1 => IssueTyped { name: String },
        /// The log was restored at this time, and may have lost a run for the issue.
        "delivery.lost_pull_sought" 1 => LostPullSought { restored_at: Timestamp },
        /// The run takes over the pull request that it has found, if any.
        "delivery.lost_pull_found" 1 => LostPullFound { found: Option<LostPull> },
        "delivery.prepared" 1 => Prepared { #[serde(rename = "site")] worktree: WorktreeInfo },
        "delivery.conventions_read" 1 => ConventionsRead { conventions: Conventions },

        /// The config has no commands for the repository, so they are looked for in the base.
        "delivery.detection_ordered" 1 => DetectionOrdered {},
        "delivery.commands_detected" 1 => CommandsDetected { setup: Vec<String>, checks: Vec<String> },
        "delivery.setup_ordered" 1 => SetupOrdered {},
        "delivery.setup_failed" 1 => SetupFailed { command: String },
        /// Unless it has passed, a person has chosen to go on without it.
        "delivery.setup_ended" 1 => SetupEnded { passed: bool },
        /// The base may have been mended, so the set-up is tried again in a new worktree.
        "delivery.setup_restarted" 1 => SetupRestarted {},
        "delivery.worktree_dropped" 1 => WorktreeDropped {},

        /// The agent has written a plan, which no person has seen yet. `refusal` says why its tests
        /// cannot be taken.
        "delivery.plan_drafted" 1 => PlanDrafted { plan: String, tests: Vec<TestFile>, refusal: Option<Text> },
        "delivery.trial_ordered" 1 => TrialOrdered {},
        "delivery.tests_tried" 1 => TestsTried { trial: Trial },
        /// The draft goes back to the agent, which is told `task`.
        "delivery.plan_returned" 1 => PlanReturned { task: String },
        /// Other work on the draft's files is looked for.
        "delivery.overlaps_sought" 1 => OverlapsSought {},
        "delivery.runs_compared" 1 => RunsCompared { overlaps: Vec<Overlap> },
        /// The plan is put to whoever decides. Its tests are those of the last draft.
        "delivery.planned" 1 => Planned { plan: String },
        /// Without this event, the criteria are those that the plan lists.
        "delivery.criteria_listed" 1 => CriteriaListed { criteria: Vec<Criterion> },
        /// `approves`: the next revision is approved in advance.
        "delivery.feedback_given" 1 => FeedbackGiven { text: String, approves: bool },
        "delivery.plan_kept" 1 => PlanKept {},
        /// More has been said since the next revision was approved in advance, so a person has to see it.
        "delivery.advance_approval_lapsed" 1 => AdvanceApprovalLapsed {},
        /// What the agent has said beside its draft. The plan's card shows it.
        "delivery.draft_explained" 1 => DraftExplained { answer: String },
        "delivery.plan_approved" 1 => PlanApproved { approval: Approval },
        /// By the repository's policy, and by no person.
        "delivery.plan_allowed" 1 => PlanAllowed { digest: Digest },

        /// The agent has stopped to ask. The stage goes on once a person has answered.
        "delivery.question_asked" 1 => QuestionAsked { options: Vec<String> },
        "delivery.question_answered" 1 => QuestionAnswered {},
        /// The agent gets another turn, for the messages that wait.
        "delivery.messages_taken" 1 => MessagesTaken {},
        /// The agent has had the statements up to `heard`. `session` names its own session, if it has one.
        "delivery.turn_ended" 1 => TurnEnded { heard: u32, session: Option<String> },

        /// An agent has run, and the host has committed what it left.
        "delivery.worked" 1 => Worked { change: Change, #[serde(rename = "claims")] report: AgentReport },
        /// The agent had changed approved tests in these files, and the host has put them back.
        "delivery.tests_restored" 1 => TestsRestored { paths: Vec<String> },
        /// The agent holds an approved test to be wrong.
        "delivery.test_disputed" 1 => TestDisputed { reason: String },
        /// The agent's title for the pull request and its message for the commit, as far as they pass.
        "delivery.texts_proposed" 1 => TextsProposed { title: Option<String>, message: Option<String> },
        "delivery.checks_ordered" 1 => ChecksOrdered { commit: String },
        "delivery.checked" 1 => Checked { commit: String, results: Vec<CheckResult> },
        /// It belongs to the commit that was last checked.
        "delivery.proved" 1 => Proved { proof: Proof },
        /// The checks run again on the same commit, and no agent follows them.
        "delivery.recheck_ordered" 1 => RecheckOrdered {},
        /// `fresh` starts the count of rounds again.
        "delivery.repair_ordered" 1 => RepairOrdered { task: String, fresh: bool },
        "delivery.stuck" 1 => Stuck { task: String },
        /// The commit may be pushed. With no `risks`, its risk is low.
        "delivery.cleared" 2 => Cleared { risks: Vec<Risk> },
        "delivery.pushed" 1 => Pushed { branch: String },
        /// The pushed commit is to get its status, and an open pull request its new receipt.
        "delivery.verdict_ordered" 1 => VerdictOrdered {},
        "delivery.status_settled" 1 => StatusSettled { is_set: bool },
        "delivery.receipt_settled" 1 => ReceiptSettled { is_updated: bool },
        /// The branch on the forge has commits that the worktree lacks.
        "delivery.branch_moved" 1 => BranchMoved {},
        /// The commit that was not pushed yet cannot be used any more, so its round starts again.
        "delivery.commit_lost" 1 => CommitLost {},
        /// The agent has changed these files, and its commit lacks them.
        "delivery.files_left_out" 1 => FilesLeftOut { paths: Vec<String> },
        /// The old paths of the files that the branch moves. The change lists them beside the new ones.
        "delivery.files_moved" 1 => FilesMoved { from: Vec<String> },
        /// The pull request has been compared with the log that was restored at this time.
        "delivery.reconciled" 1 => Reconciled { restored_at: Timestamp, has_moved: bool },
        /// A round makes a new commit, and the time that this restore has lost may have had its comment.
        "delivery.rounds_lost" 1 => RoundsLost { restored_at: Timestamp },
        "delivery.synced" 1 => Synced { change: Change },
        /// The agent says that it has opened this pull request itself.
        "delivery.pull_claimed" 1 => PullClaimed { number: u64 },
        "delivery.pull_not_found" 1 => PullNotFound {},
        "delivery.pull_opened" 1 => PullOpened { pull: PullRef, by_agent: bool },
        /// The new pull request is to get its labels and reviewers.
        "delivery.review_request_ordered" 1 => ReviewRequestOrdered {},
        /// The round is over, and the pull request is waited on.
        "delivery.rested" 1 => RoundEnded { at: Timestamp },

        "delivery.pull_observed" 1 => PullObserved { status: PullStatus },
        /// Someone has given the pull request another base.
        "delivery.retargeted" 1 => Retargeted { base: String },
        /// Someone has put the branch back to this commit, which Tollgate had replaced.
        "delivery.head_restored" 1 => HeadRestored { commit: String },
        /// They are to be acknowledged now, and get a round once no more come.
        "delivery.remarks_heard" 1 => RemarksHeard { ids: Vec<String>, at: Timestamp },
        "delivery.remark_acknowledged" 1 => RemarkAcknowledged { id: String },
        /// The review's open threads are read, for a round that people have asked for.
        "delivery.threads_sought" 1 => ThreadsSought {},
        /// The round's agent gets these, numbered from 1. `is_asked`: a member has addressed Tollgate.
        "delivery.threads_given" 1 => ThreadsGiven { threads: Vec<GivenThread>, is_asked: bool },
        /// With its words for single threads, by their numbers, and its words for everyone.
        "delivery.agent_replied" 1 => AgentReplied { replies: Vec<(u32, String)>, answer: Option<String> },
        /// They are posted in order. The threads that were given are settled by them.
        "delivery.replies_ordered" 1 => RepliesOrdered { replies: Vec<PullReply> },
        "delivery.reply_settled" 1 => ReplySettled {},
        /// The pull request has been merged without what `task` asks for.
        "delivery.change_missed" 1 => ChangeMissed { task: String },
        /// Format 1 has this in place of a statement.
        "delivery.change_asked" 1 => ChangeAsked { by: String, text: String },
        /// A round starts for the reviews and CI runs with these ids, and for every change that was
        /// asked for.
        "delivery.follow_up_started" 2 => FollowUpStarted { concerns: Vec<String>, task: String },
        /// They came after the last round that needs no person.
        "delivery.concerns_left" 1 => ConcernsLeft { ids: Vec<String> },
        "delivery.pull_ended" 1 => PullEnded { merged: bool, close_issue: bool },
        "delivery.issue_settled" 1 => IssueSettled { closed: bool },
        /// `saved` is the path of the work that had not been pushed.
        "delivery.cleaned_up" 1 => CleanedUp { saved: Option<String> },

        "delivery.share_added" 1 => MemberJoined { #[serde(rename = "share")] member: Member },
        /// The plan is extended to every member that waits.
        "delivery.shares_taken" 1 => MembersTaken {},
        /// The member's workflow is told of it. After any update but `opened`, it has left the group.
        "delivery.word_ordered" 2 => MemberUpdated {
            #[serde(rename = "to")]
            member: WorkflowId,
            #[serde(rename = "word")]
            update: MemberUpdate,
        },
        "delivery.gave_up" 2 => GaveUp { problem: Text },
    }
}

/// An open pull request of Tollgate's for the issue, from before a restore.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LostPull {
    pub at: PullRef,
    pub branch: String,
    pub base: String,
    pub head: Option<String>,
    pub is_draft: bool,
    /// Its text has the keyword that closes the issue. `None` if it was too long to tell.
    pub says_closes: Option<bool>,
    pub restored_at: Timestamp,
}

/// A merge of the base into a branch that is on the forge. The merge is not pushed yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseMerge {
    /// The branch's last commit before it.
    pub onto: String,
    /// Git has needed no help with it.
    pub is_clean: bool,
}

/// A thread of a review, or the remarks on the pull request as a whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenThread {
    /// The forge's id. `None` for the remarks that are in no thread.
    pub id: Option<String>,
    /// The logins of those who wait for an answer there.
    pub askers: Vec<String>,
}

/// What Tollgate writes on its pull request in answer to reviewers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullReply {
    /// As in [`GivenThread`].
    pub thread: Option<String>,
    pub text: Text,
}

/// A merged pull request that has met only a part of its issue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierPart {
    pub pull: u64,
    pub plan: String,
    /// Each is delivered, ticked or not planned.
    pub criteria: Vec<Criterion>,
}

/// Other work that changes some of a plan's files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overlap {
    /// A run or a pull request, with its link.
    pub work: Text,
    pub paths: SomePaths,
}

/// What stands in for an issue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub kind: RequestKind,
    pub title: String,
    pub text: String,
    /// Further material, each with its name.
    pub context: Vec<(String, String)>,
}

/// One of the issues that a group fix is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// The workflow that wants it fixed.
    pub run: WorkflowId,
    /// Tells that workflow's tries apart, and comes back with every update to it.
    pub turn: u32,
    pub issue: Issue,
    /// What is known of it already, for the agent.
    pub findings: String,
    /// Otherwise the repository's policy allows any plan.
    pub needs_gate: bool,
}

/// What has become of a member's issue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemberUpdate {
    /// It is in this pull request. `unmet` says what is not reported as met.
    Opened {
        pull: PullRef,
        unmet: Option<Text>,
    },
    Ended {
        merged: bool,
        is_whole: bool,
    },
    Failed {
        step: Text,
        problem: Text,
    },
    /// Nothing of it was published, and it can be tried anew.
    Dropped,
    /// A person has stopped the run, or the one that had started it.
    Cancelled,
    /// The agent cannot go on without an answer, and nobody is watching.
    Asked {
        question: String,
    },
}

/// What an agent says of its own work. None of it decides anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentReport {
    /// For the pull request.
    pub description: Option<String>,
    pub met: Option<Criteria>,
    pub test_failure: Option<String>,
}

/// Some of a plan's acceptance criteria.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criteria {
    /// Also where the plan lists none.
    All,
    /// From 1.
    Numbered(Vec<u32>),
}

/// A reason why a commit needs a closer look than usual.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    TooManyFiles {
        count: u64,
        limit: u64,
    },
    TooManyLines {
        count: u64,
        limit: u64,
    },
    BinaryFiles(SomePaths),
    SensitivePaths(SomePaths),
    UnplannedFiles(SomePaths),
    CheckConfigChanged(SomePaths),
    FilesLeftOut(SomePaths),
    NoChecks,
    /// The plan does not list every changed file that configures the checks.
    ChecksNotRun,
    AgentReportsFailure {
        reason: String,
    },
    CheckFails {
        command: String,
        on_base_too: bool,
    },
    /// The files hold the new tests of a fix or a feature.
    NewTestsPassOnBase(SomePaths),
    /// The approved plan does not announce it.
    OldTestsBroken(BrokenTests),
    /// By the plan's names for them. They no longer fail without the change, or do not pass with it.
    ApprovedTestsUnmet(SomePaths),
    /// The files are named where the tests are not known.
    RemovedInRepair {
        tests: SomeTests,
        files: Vec<String>,
    },
    TestDisputed {
        reason: String,
    },
    /// The approved plan does not announce it.
    OldTestsNotRun(SomeTests),
}

/// The first few of a list of paths, and how many more there are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SomePaths {
    pub named: Vec<String>,
    pub more: u64,
}
