//! The parts of a delivery's state.

use serde::Serialize;
use tollgate_events::delivery::{EarlierPart, Overlap};
use tollgate_events::proof::{Criterion, Trial};
use tollgate_events::run::Approval;
use tollgate_events::{Digest, Text, Timestamp, WorkflowId};

use super::plan::FileList;
use crate::effect::Plan;

/// A plan on its way from the agent to the gate.
#[derive(Debug)]
pub(super) struct PlanDraft {
    pub(super) plan: Plan,
    /// Why its tests cannot be taken.
    pub(super) refusal: Option<Text>,
    pub(super) trial: Option<Trial>,
    /// The stage to which it goes back.
    pub(super) written_in: Stage,
    pub(super) files: FileList,
    /// How often it has gone back.
    pub(super) returns: usize,
    /// What the agent was told the last time.
    pub(super) corrections: Option<String>,
    /// It is the same as the one before, so another try would not help.
    pub(super) is_repeated: bool,
    pub(super) overlaps: Vec<Overlap>,
    /// What the agent has said beside it.
    pub(super) answers: Vec<String>,
}

/// What the agent has had of the discussion.
#[derive(Debug, Default)]
pub(super) struct Turns {
    /// The number of the last statement that has reached it.
    pub(super) heard: u32,
    /// The same, when a plan was first approved. Later messages may be no part of the plan.
    pub(super) heard_for_plan: Option<u32>,
    pub(super) session: Option<String>,
    /// A message has come since an approver approved the next revision in advance.
    pub(super) has_advance_lapsed: bool,
}

/// The request that has created the issue.
#[derive(Debug)]
pub(super) struct Request {
    pub(super) id: WorkflowId,
    /// The stage that follows the reading of its discussion.
    pub(super) then: Stage,
    /// The delivery's own id.
    pub(super) run: WorkflowId,
}

/// What the latest revision of the plan promises.
#[derive(Debug, Default)]
pub(super) struct Acceptance {
    pub(super) files: FileList,
    pub(super) criteria: Vec<Criterion>,
    /// The host has compared the plan with the issue. If not, the criteria are the plan's own.
    pub(super) is_validated: bool,
    pub(super) trial: Option<Trial>,
    pub(super) are_tests_pushed: bool,
    pub(super) earlier: Option<EarlierPart>,
}

/// What allows the plan to be implemented.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Authority {
    Person(Approval),
    Policy(Digest),
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    Reading,
    ReadingRequest,
    /// It looks for a pull request whose run this restore may have lost.
    Seeking {
        restored_at: Timestamp,
    },
    Preparing,
    Detecting,
    SettingUp,
    SetupFailed,
    /// The worktree is removed, so that the next one starts from the base as it is now.
    Restarting,
    Planning,
    /// A turn never ends here: code decides what becomes of the draft.
    Validating,
    TryingTests,
    ComparingRuns,
    ComparingPulls,
    Confirming,
    Revising {
        feedback: String,
        approves: bool,
    },
    /// The agent has asked something, and goes on in the stage `back`.
    Asking {
        back: Box<Stage>,
        options: Vec<String>,
    },
    /// The issue has changed, and a person decides whether the stage `back` starts all the same.
    Paused {
        back: Box<Stage>,
    },
    TakingBase {
        then: Box<Stage>,
        keeps_files: bool,
    },
    /// The plan is to cover further issues.
    Extending,
    Implementing,
    Repairing {
        task: String,
    },
    /// A turn never ends here: code decides what becomes of the commit.
    Assessing,
    Checking {
        commit: String,
    },
    Stuck {
        task: String,
    },
    Pushing,
    /// With a task, the agent works next.
    Syncing {
        task: Option<String>,
    },
    /// In the first round, this follows the opening of the pull request.
    SettingStatus {
        is_first: bool,
    },
    UpdatingReceipt,
    Opening,
    RequestingReview,
    Verifying {
        number: u64,
    },
    Commenting,
    Following,
    ReadingThreads,
    ClosingIssue,
    LookingLast,
    Removing {
        merged: bool,
    },
    GivingUp {
        problem: Text,
    },
}

/// A group of stages, in the order in which a run first reaches them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Worktree,
    Plan,
    Approval,
    Implement,
    Check,
    Publish,
    Review,
    CleanUp,
}

impl Stage {
    pub(super) fn phase(&self) -> Phase {
        match self {
            Self::Asking { back, .. }
            | Self::Paused { back }
            | Self::TakingBase { then: back, .. } => back.phase(),
            Self::Reading
            | Self::ReadingRequest
            | Self::Seeking { .. }
            | Self::Preparing
            | Self::Detecting
            | Self::SettingUp
            | Self::SetupFailed
            | Self::Restarting => Phase::Worktree,
            Self::Planning
            | Self::Revising { .. }
            | Self::Extending
            | Self::Validating
            | Self::TryingTests
            | Self::ComparingRuns
            | Self::ComparingPulls => Phase::Plan,
            Self::Confirming => Phase::Approval,
            Self::Implementing => Phase::Implement,
            Self::Assessing
            | Self::Checking { .. }
            | Self::Repairing { .. }
            | Self::Stuck { .. } => Phase::Check,
            Self::Pushing
            | Self::Syncing { .. }
            | Self::SettingStatus { .. }
            | Self::UpdatingReceipt
            | Self::Opening
            | Self::RequestingReview
            | Self::Verifying { .. }
            | Self::Commenting => Phase::Publish,
            Self::Following | Self::ReadingThreads => Phase::Review,
            Self::ClosingIssue
            | Self::LookingLast
            | Self::Removing { .. }
            | Self::GivingUp { .. } => Phase::CleanUp,
        }
    }
}
