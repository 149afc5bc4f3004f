//! What lists, graphs and figures show of a run.

use super::*;
use crate::step_of;

pub(super) fn summary(run: &Delivery) -> Summary {
    let step = match &run.stage {
        Stage::Reading | Stage::Seeking { .. } => "reading the issue",
        Stage::Preparing => "preparing the worktree",
        Stage::Planning => "planning",
        Stage::Confirming => "plan",
        Stage::Revising { .. } | Stage::Extending => "revising the plan",
        Stage::Implementing => "implementing",
        Stage::Repairing { .. } => "repairing",
        Stage::Weighing | Stage::Checking { .. } => "running the checks",
        Stage::Stuck { .. } => "repair",
        Stage::Pushing => "pushing",
        Stage::Syncing { .. } => "fetching the branch",
        Stage::Opening | Stage::Verifying { .. } => "opening the pull request",
        Stage::Commenting => "updating the pull request",
        Stage::Following => "review",
        Stage::ClosingIssue => "closing the issue",
        Stage::Removing { .. } | Stage::GivingUp { .. } if run.has_worktree => "cleaning up",
        Stage::Removing { .. } | Stage::GivingUp { .. } => "done",
    };
    let name = run.issue.as_ref().map(|issue| format!(": {}", order::short_title(issue)));
    let number = run.tasked.is_none().then(|| format!(" #{}", run.number));
    Summary {
        title: format!("Deliver{}{}", number.unwrap_or_default(), name.unwrap_or_default()),
        step: step.into(),
        waiting: matches!(run.stage, Stage::Following),
        ..Summary::default()
    }
}

pub(super) fn steps(run: &Delivery) -> Vec<Step> {
    let current = match run.stage {
        Stage::Reading | Stage::Seeking { .. } | Stage::Preparing => 0,
        Stage::Planning | Stage::Revising { .. } | Stage::Extending => 1,
        Stage::Confirming => 2,
        Stage::Implementing => 3,
        Stage::Weighing
        | Stage::Checking { .. }
        | Stage::Repairing { .. }
        | Stage::Stuck { .. } => 4,
        Stage::Pushing
        | Stage::Syncing { .. }
        | Stage::Opening
        | Stage::Verifying { .. }
        | Stage::Commenting => 5,
        Stage::Following => 6,
        Stage::ClosingIssue | Stage::Removing { .. } | Stage::GivingUp { .. } => 7,
    };
    let steps: [(_, &[_]); _] = [
        ("Worktree", &[ISSUE, SEEK, PREPARE]),
        ("Plan", &[PLAN, REVISE]),
        ("Approval", &[]),
        ("Implement", &[IMPLEMENT]),
        ("Check and repair", &[CHECKS, REPAIR]),
        ("Pull request", &[PUSH, SYNC, OPEN, VERIFY, step_of(COMMENT)]),
        ("Review", &[POLL]),
        ("Clean up", &[CLOSE, REMOVE]),
    ];
    Step::chain(&steps, current)
}

pub(super) fn milestone(event: &DeliveryEvent) -> Option<Milestone> {
    Some(match event {
        DeliveryEvent::IssueRead { issue } => Milestone::Issue(issue.at.clone()),
        DeliveryEvent::RepairOrdered { .. } | DeliveryEvent::FollowUpStarted { .. } => {
            Milestone::RepairRound
        }
        DeliveryEvent::PullOpened { pull, .. } => Milestone::PullOpened(pull.clone()),
        DeliveryEvent::LostPullFound { found } => Milestone::PullOpened(found.as_ref()?.at.clone()),
        DeliveryEvent::PullEnded { merged: true, .. } => Milestone::PullMerged,
        DeliveryEvent::PullEnded { merged: false, .. } => Milestone::PullClosed,
        _ => return None,
    })
}
