//! Turns failed checks and reviews into concerns, short enough that none crowds another out of a
//! prompt.

use std::time::Duration;

use itertools::Itertools;
use tokio::time::timeout;
use tollgate_events::forge::{CiState, ReviewState};
use tollgate_workflows::effect::Concern;
use tollgate_workflows::markdown::{clip, one_line, visible};
use tollgate_workflows::{Text, text};

/// This is a little under what the workflow passes on to the agent.
pub(crate) const MAX_DETAIL_CHARS: usize = 19_000;
const MAX_TITLE_NAMES_CHARS: usize = 200;
/// When more fail, they mostly fail alike. The others are only named.
pub(crate) const MAX_CHECKS_DESCRIBED: usize = 5;
const MAX_NAMES_CHARS: usize = 1_000;
/// A download that outlasted the poll would hide the failure at every poll.
const DETAIL_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct FailedCheck {
    pub(crate) name: String,
    pub(crate) report: String,
    /// If it is too long, its end is kept, because the error is usually there.
    pub(crate) log: String,
}

/// How CI stands on a commit.
#[derive(Default)]
pub(crate) struct CiReport {
    pub(crate) state: Option<CiState>,
    pub(crate) failure: Option<Concern>,
}

impl CiReport {
    pub(crate) fn of(state: Option<CiState>) -> Self {
        Self { state, failure: None }
    }

    pub(crate) fn failed(concern: Concern) -> Self {
        Self { state: Some(CiState::Failed), failure: Some(concern) }
    }
}

/// A request for changes outweighs an approval.
pub(crate) fn review_state(has_request: bool, has_approval: bool) -> ReviewState {
    match (has_request, has_approval) {
        (true, _) => ReviewState::ChangesRequested,
        (false, true) => ReviewState::Approved,
        (false, false) => ReviewState::Awaited,
    }
}

/// A detail such as a log only helps, so whatever goes wrong with its download leaves it empty.
pub(crate) async fn optional_detail(download: impl Future<Output = Option<String>>) -> String {
    timeout(DETAIL_TIMEOUT, download).await.ok().flatten().unwrap_or_default()
}

pub(crate) fn ci(commit: &str, failed: &[FailedCheck]) -> Concern {
    let names =
        |checks: &[FailedCheck]| checks.iter().map(|it| &it.name).sorted().dedup().join(", ");
    let (described, others) = failed.split_at(failed.len().min(MAX_CHECKS_DESCRIBED));
    let share = (MAX_DETAIL_CHARS - MAX_NAMES_CHARS) / described.len().max(1);
    let mut parts: Vec<_> = described.iter().map(|check| describe(check, share)).collect();
    if !others.is_empty() {
        parts.push(clip(&format!("Also failed: {}", names(others)), MAX_NAMES_CHARS));
    }
    Concern {
        id: Concern::ci_id(commit),
        title: text!(forge_ci_failed, checks = in_title(&names(failed))),
        details: parts.join("\n\n"),
    }
}

fn describe(FailedCheck { name, report, log }: &FailedCheck, max_chars: usize) -> String {
    let (report, log) = (visible(&format!("## {name}\n{}", report.trim())), visible(log.trim()));
    if log.is_empty() {
        return clip(report.trim_end(), max_chars);
    }
    let start = format!("{}\nThe end of its log:\n", clip(report.trim_end(), max_chars / 2));
    let excess = (start.chars().count() + log.chars().count()).saturating_sub(max_chars);
    start.chars().chain(log.chars().skip(excess)).collect()
}

pub(crate) fn review_id(review: impl std::fmt::Display) -> String {
    format!("review/{review}")
}

pub(crate) fn review(id: String, who: &str, text: &str) -> Concern {
    titled_review(id, text!(forge_changes_requested, name = in_title(who)), text)
}

pub(crate) fn titled_review(id: String, mut title: Text, text: &str) -> Concern {
    let text = visible(text.trim());
    if text.chars().nth(MAX_DETAIL_CHARS).is_some() {
        title = title.and(text!(forge_review_cut, limit = MAX_DETAIL_CHARS));
    }
    Concern { id, title, details: clip(&text, MAX_DETAIL_CHARS) }
}

fn in_title(names: &str) -> String {
    clip(&one_line(names), MAX_TITLE_NAMES_CHARS)
}
