//! What lists, graphs and figures show of a run.

use tollgate_events::delivery::DeliveryEvent;
use tollgate_events::forge::{CiState, ReviewState};
use tollgate_events::run::Milestone;

use super::evolve::MESSAGES;
use super::{Delivery, Stage, named, short_title};
use crate::card::PullView;
use crate::delivery::pull_state::Pull;
use crate::{Step, Summary, Text, text};

pub(super) fn summary(run: &Delivery) -> Summary {
    let step = match &run.stage {
        Stage::Reading | Stage::ReadingRequest | Stage::Seeking { .. } => text!(step_reading_issue),
        Stage::Preparing | Stage::Detecting | Stage::Restarting => text!(step_preparing),
        Stage::SettingUp | Stage::SetupFailed => text!(step_setting_up),
        Stage::Planning | Stage::Validating => text!(step_planning),
        Stage::ComparingRuns | Stage::ComparingPulls => text!(step_comparing_plan),
        Stage::TryingTests => text!(step_trying_tests),
        Stage::Asking { .. } => text!(step_question),
        Stage::Paused { .. } => text!(step_issue_changed),
        Stage::TakingBase { .. } => text!(step_taking_base),
        Stage::ReadingThreads => text!(step_reading_review),
        Stage::Confirming => text!(step_plan),
        Stage::Revising { .. } | Stage::Extending => text!(step_revising_plan),
        Stage::Implementing => text!(step_implementing),
        Stage::Repairing { task } if task == MESSAGES => text!(step_on_messages),
        Stage::Repairing { .. } => text!(step_repairing),
        Stage::Assessing | Stage::Checking { .. } => text!(step_checking),
        Stage::Stuck { .. } => text!(step_stuck),
        Stage::Pushing => text!(step_pushing),
        Stage::Syncing { .. } => text!(step_syncing),
        Stage::Opening | Stage::Verifying { .. } => text!(step_opening_pull),
        Stage::RequestingReview => text!(step_requesting_review),
        Stage::SettingStatus { .. } | Stage::UpdatingReceipt | Stage::Commenting => {
            text!(step_updating_pull)
        }
        Stage::Following => text!(step_review),
        Stage::ClosingIssue | Stage::LookingLast => text!(step_closing_issue),
        Stage::Removing { .. } | Stage::GivingUp { .. } if run.has_worktree => {
            text!(step_cleaning_up)
        }
        Stage::Removing { .. } | Stage::GivingUp { .. } => text!(step_done),
    };
    let title = run.source.title_and_body().map(|(title, _)| short_title(title));
    Summary {
        title: match (run.source.number(), title) {
            (Some(number), Some(title)) => text!(delivery_title, number, title),
            (Some(number), None) => text!(delivery_title_unread, number),
            (None, title) => text!(delivery_title_of_task, title = title.unwrap_or_default()),
        },
        step,
        waiting: matches!(run.stage, Stage::Following).then(|| {
            match run.open_pull().map(|it| it.status.review) {
                Some(ReviewState::Approved) => text!(waiting_for_merge),
                _ => text!(waiting_for_review),
            }
        }),
        details: run.open_pull().map(pull_line).into(),
        pull: run.open_pull().zip(run.worktree.as_ref()).map(|(pull, worktree)| PullView {
            url: pull.at.url.clone(),
            branch: worktree.branch.clone(),
            base: worktree.base.clone(),
        }),
        files: run.acceptance.files.paths().map(String::from).collect(),
        ..Summary::default()
    }
}

fn pull_line(pull: &Pull) -> Text {
    let ci = pull.status.ci.map(|ci| match ci {
        CiState::Running => text!(pull_ci_running),
        CiState::Passed => text!(pull_ci_passed),
        CiState::Failed => text!(pull_ci_failed),
    });
    let review = match pull.status.review {
        ReviewState::Awaited => text!(pull_review_awaited),
        ReviewState::Approved => text!(pull_review_approved),
        ReviewState::ChangesRequested => text!(pull_review_changes),
    };
    let conflict = pull.status.has_conflict.then(|| text!(pull_has_conflict));
    text!(labelled, label = named(&pull.at), text = Text::commas([ci, Some(review), conflict]))
}

pub(super) fn steps(run: &Delivery) -> Vec<Step> {
    // One for each phase, in the same order.
    let steps: [(_, &[_]); _] = [
        ("Worktree", &["issue", "request", "lost_pull", "prepare", "detect", "setup", "drop"]),
        ("Plan", &["plan", "revise", "trial", "other_runs", "other_pulls"]),
        ("Approval", &[]),
        ("Implement", &["base", "implement"]),
        ("Check and repair", &["checks", "repair"]),
        (
            "Pull request",
            &[
                "push",
                "sync",
                "commit_status",
                "receipt",
                "pull",
                "review_request",
                "verify",
                "comment",
            ],
        ),
        ("Review", &["poll", "threads", "acknowledge", "reply"]),
        ("Clean up", &["close", "remove"]),
    ];
    Step::chain(&steps, run.stage.phase() as usize)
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
