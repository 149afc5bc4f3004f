//! Judging the checks of a pull request's last commit: which failures a change to the code could
//! mend, and which are only to be mentioned.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use tollgate_events::Timestamp;
use tollgate_events::forge::CiState;
use tollgate_workflows::effect::{Concern, ConcernKind, Fallible, ReadPull};
use tollgate_workflows::markdown::{clip, visible};
use tollgate_workflows::{Text, text};

use super::concerns::{MAX_DETAIL_CHARS, in_title};
use super::following::FollowApi;
use super::items::{same, timestamp};
use super::logs;

/// So that one round gets the failures of all jobs, unless one of them takes much longer.
const WAIT_FOR_OTHER_JOBS: Duration = Duration::from_mins(10);
/// When more fail, they mostly fail alike. The others are only named.
const MAX_CHECKS_DESCRIBED: usize = 5;
const MAX_NAMES_CHARS: usize = 1_000;
const DESCRIBED_AT_ONCE: usize = 5;

pub(crate) struct Check {
    /// Each run of the check has another.
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) state: CheckState,
    pub(crate) ended: Option<Timestamp>,
    /// The forge's own answer.
    pub(crate) raw: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CheckState {
    Passed,
    Failed,
    Cancelled,
    /// A job that is queued or at work.
    Running,
    /// It waits for a person or for an outside service, which may take for ever.
    Pending,
    Skipped,
}

pub(crate) struct FailedCheck {
    pub(crate) report: String,
    pub(crate) log: String,
    pub(crate) trouble: Option<Trouble>,
}

/// Why a check is not green, if the change is not the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Trouble {
    Ignored,
    OnBaseToo,
    Runner,
    Quota,
    /// CI could not start, as with a mistake in its own files.
    NotStarted,
    Cancelled,
}

pub(super) async fn judge<F: FollowApi>(
    forge: &F,
    call: &ReadPull,
    pull: &F::Pull,
    head: &str,
) -> Fallible<(Option<CiState>, Vec<Concern>)> {
    let (repo, all) = (&*call.repo.name, forge.checks(&call.repo.name, pull).await?);
    let any = |state| all.iter().any(|it| it.state == state);
    let id = |check: &Check| format!("{}/{}", Concern::ci_id(head), check.id);
    // The base can be mended, so that excuse does not settle a failure for good.
    let id_with = |check: &Check, trouble| {
        id(check) + if trouble == Trouble::OnBaseToo { "/base" } else { "" }
    };
    let is_new =
        |id: String| !call.seen.contains(&id) && !call.seen.contains(&Concern::ci_id(head));
    let new = |state| all.iter().filter(move |it| it.state == state && is_new(id(it)));
    let is_ignored =
        |check: &Check| call.rules.ignore_checks.iter().any(|it| matches(it, &check.name));

    let (mut troubled, mut failed) = (Vec::new(), Vec::new());
    let now = timestamp(jiff::Timestamp::now());
    let is_fresh = |it: &Check| it.ended.is_some_and(|at| now.since(at) < WAIT_FOR_OTHER_JOBS);
    let is_busy = all.iter().any(|it| it.state == CheckState::Running && !is_ignored(it));
    if !(is_busy && new(CheckState::Failed).all(is_fresh)) {
        let (ignored, rest): (Vec<_>, Vec<_>) =
            new(CheckState::Failed).partition(|it| is_ignored(it));
        let on_base =
            if rest.is_empty() { Vec::new() } else { forge.base_checks(repo, pull).await? };
        // A base that is being checked again is not mended yet.
        let is_undecided = |check: &Check| {
            let runs = |it: &Check| same(&it.name, &check.name) && it.state == CheckState::Running;
            !is_new(id_with(check, Trouble::OnBaseToo)) && on_base.iter().any(runs)
        };
        let (old, rest): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|it| has_failed(&on_base, &it.name) || is_undecided(it));
        troubled.extend(ignored.into_iter().map(|it| (Trouble::Ignored, it)));
        troubled.extend(old.into_iter().map(|it| (Trouble::OnBaseToo, it)));
        let reports = Vec::from_iter(
            rest.iter()
                .enumerate()
                .map(|(place, it)| forge.describe(repo, it, place < MAX_CHECKS_DESCRIBED)),
        );
        let reports: Vec<_> = stream::iter(reports).buffered(DESCRIBED_AT_ONCE).collect().await;
        for (check, report) in rest.into_iter().zip(reports) {
            match report.trouble {
                Some(trouble) => troubled.push((trouble, check)),
                None => failed.push((check, report)),
            }
        }
    }
    // Beside a failure, the jobs that were cancelled because of it are no news.
    let has_failure = all.iter().any(|it| it.state == CheckState::Failed && !is_ignored(it));
    if !(has_failure
        || is_busy && new(CheckState::Cancelled).all(|it| it.ended.is_none() || is_fresh(it)))
    {
        troubled.extend(
            new(CheckState::Cancelled)
                .filter(|it| !is_ignored(it))
                .map(|it| (Trouble::Cancelled, it)),
        );
    }
    troubled.retain(|(trouble, check)| is_new(id_with(check, *trouble)));

    let mention = |(trouble, checks): (Trouble, Vec<&Check>)| Concern {
        ids: checks.iter().map(|it| id_with(it, trouble)).collect(),
        kind: ConcernKind::Notice,
        title: trouble.sentence(in_title(&names(checks))),
        details: String::new(),
    };
    let repair = (!failed.is_empty()).then(|| Concern {
        ids: failed.iter().map(|(it, _)| id(it)).collect(),
        kind: ConcernKind::FailedCi,
        title: text!(forge_ci_failed, checks = in_title(&names(failed.iter().map(|(it, _)| *it)))),
        details: details(&failed),
    });
    let mentions =
        BTreeMap::from_iter(troubled.into_iter().into_group_map()).into_iter().map(mention);
    let state = match () {
        () if any(CheckState::Failed) => Some(CiState::Failed),
        () if any(CheckState::Running) || any(CheckState::Pending) => Some(CiState::Running),
        () => (any(CheckState::Passed) && !any(CheckState::Cancelled)).then_some(CiState::Passed),
    };
    Ok((state, repair.into_iter().chain(mentions).collect()))
}

/// By its most recent run that has come to a result.
fn has_failed(checks: &[Check], name: &str) -> bool {
    let has_result = |it: &&Check| matches!(it.state, CheckState::Passed | CheckState::Failed);
    checks
        .iter()
        .filter(has_result)
        .find(|it| same(&it.name, name))
        .is_some_and(|it| it.state == CheckState::Failed)
}

fn matches(pattern: &str, name: &str) -> bool {
    let pattern = pattern.split('*').map(regex::escape).join(".*");
    Regex::new(&format!("(?i)^{pattern}$")).is_ok_and(|it| it.is_match(name))
}

fn names<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    checks.into_iter().map(|it| &it.name).sorted().dedup().join(", ")
}

fn details(failed: &[(&Check, FailedCheck)]) -> String {
    let (described, others) = failed.split_at(failed.len().min(MAX_CHECKS_DESCRIBED));
    let share = (MAX_DETAIL_CHARS - MAX_NAMES_CHARS) / described.len().max(1) - 2;
    let describe = |(check, FailedCheck { report, log, .. }): &(&Check, FailedCheck)| {
        let report = visible(&format!("## {}\n{}", check.name, report.trim()));
        if log.trim().is_empty() {
            return clip(report.trim_end(), share);
        }
        let start = format!("{}\nFrom its log:\n", clip(report.trim_end(), share / 3));
        let room = share.saturating_sub(start.chars().count());
        start + &logs::excerpt(&visible(log), room)
    };
    let also = (!others.is_empty())
        .then(|| format!("Also failed: {}", names(others.iter().map(|(it, _)| *it))));
    described.iter().map(describe).chain(also.map(|it| clip(&it, MAX_NAMES_CHARS))).join("\n\n")
}

impl Trouble {
    fn sentence(self, checks: String) -> Text {
        match self {
            Self::Ignored => text!(forge_ci_ignored, checks),
            Self::OnBaseToo => text!(forge_ci_on_base, checks),
            Self::Runner => text!(forge_ci_runner, checks),
            Self::Quota => text!(forge_ci_quota, checks),
            Self::NotStarted => text!(forge_ci_not_started, checks),
            Self::Cancelled => text!(forge_ci_cancelled, checks),
        }
    }
}
