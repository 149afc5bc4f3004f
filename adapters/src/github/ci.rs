//! What CI says of a commit, through check runs and through the older commit statuses.

use std::sync::LazyLock;

use futures_util::future::join_all;
use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use tollgate_events::forge::CiState;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::markdown::compile;
use tollgate_workflows::text;

use super::GitHub;
use crate::forge::concerns::{self, CiReport, FailedCheck, MAX_CHECKS_DESCRIBED, optional_detail};
use crate::forge::statuses::is_proof;
use crate::network::{Refused, segment, unless};
use crate::{json, text};

/// `action_required` is no failure, because it asks for a person and not for a change.
pub(super) const FAILED: [&str; 3] = ["failure", "timed_out", "startup_failure"];
/// A run that is `waiting` needs a person's approval, which may never come.
const AT_REST: [&str; 2] = ["completed", "waiting"];
/// This leaves room for the output of the steps that run after the failed one.
const LOG_TAIL_BYTES: usize = 1 << 20;

/// It has not failed while anything still runs, so that one round of repair gets every failure.
pub(super) async fn read(github: &GitHub, repo: &str, commit: &str) -> Fallible<CiReport> {
    // What we may not read counts as absent, and `doctor` warns of it.
    let readable =
        |listed| unless(&[403, 404], listed).map(Option::<Vec<Value>>::unwrap_or_default);
    let runs = readable(check_runs(github, repo, commit).await)?;
    if runs.iter().any(|run| !AT_REST.contains(&json::text(&run["status"]))) {
        return Ok(CiReport::of(Some(CiState::Running)));
    }
    let statuses = readable(statuses(github, repo, commit).await)?;
    if statuses.iter().any(|status| status["state"] == "pending") {
        return Ok(CiReport::of(Some(CiState::Running)));
    }
    let is_held =
        |run: &Value| run["status"] == "waiting" || run["conclusion"] == "action_required";
    let has_passed = runs.iter().any(|run| run["conclusion"] == "success") || !statuses.is_empty();
    let otherwise =
        match (runs.iter().any(is_held), runs.iter().any(|run| run["conclusion"] == "cancelled")) {
            (true, _) => Some(CiState::Running),
            (false, is_cancelled) => (has_passed && !is_cancelled).then_some(CiState::Passed),
        };
    let runs = runs.iter().filter(|run| FAILED.contains(&json::text(&run["conclusion"])));
    let runs = runs.enumerate().map(|(n, run)| of_run(github, repo, run, n < MAX_CHECKS_DESCRIBED));
    let mut failed = join_all(runs).await;
    let is_failed = |status: &&Value| matches!(json::text(&status["state"]), "failure" | "error");
    failed.extend(statuses.iter().filter(is_failed).map(|status| FailedCheck {
        name: json::text(&status["context"]).into(),
        report: lines([&status["description"], &status["target_url"]].map(json::text)),
        log: String::new(),
    }));
    Ok(match failed.is_empty() {
        true => CiReport::of(otherwise),
        false => CiReport::failed(concerns::ci(commit, &failed)),
    })
}

/// `at` is a commit or a branch.
pub(super) async fn check_runs(
    github: &GitHub,
    repo: &str,
    at: &str,
) -> Result<Vec<Value>, Refused> {
    let path = format!("/commits/{}/check-runs", segment(at));
    let call = github.call(repo, text!(github_list_checks), path).optional();
    call.listed_in("check_runs").all().await
}

/// Tollgate's own status is left out.
pub(super) async fn statuses(github: &GitHub, repo: &str, at: &str) -> Result<Vec<Value>, Refused> {
    let path = format!("/commits/{}/status", segment(at));
    let call = github.call(repo, text!(forge_list_statuses), path).optional();
    let mut all: Vec<Value> = call.listed_in("statuses").all().await?;
    all.retain(|status| !is_proof(json::text(&status["context"])));
    Ok(all)
}

async fn of_run(github: &GitHub, repo: &str, run: &Value, in_full: bool) -> FailedCheck {
    let (id, output) = (run["id"].as_u64().filter(|_| in_full), &run["output"]);
    let annotations = async {
        let id = id.filter(|_| output["annotations_count"] != 0)?;
        let path = format!("/check-runs/{id}/annotations");
        let call = github.call(repo, text!(github_list_annotations), path).optional();
        let (mut all, _) = call.page::<Value>(1).await.ok()?;
        all.sort_by_key(|it| it["annotation_level"] != "failure");
        let mut lines = all.iter().map(|it| {
            let (path, message) = (json::text(&it["path"]), json::text(&it["message"]));
            format!("{path}:{}: {message}", it["start_line"])
        });
        Some(lines.join("\n"))
    };
    // A job of Actions has the id of its check run.
    let log = async {
        let id = id.filter(|_| run["app"]["slug"] == "github-actions")?;
        let call = github.call(repo, text!(forge_send_log), format!("/actions/jobs/{id}/logs"));
        let answer = call.optional().tail(LOG_TAIL_BYTES).send().await.ok()?;
        Some(up_to_the_error(&text::decode_lossy(&answer.bytes)))
    };
    let (annotations, log) = tokio::join!(optional_detail(annotations), optional_detail(log));
    let report = lines([
        if run["conclusion"] == "timed_out" { "It timed out." } else { "" },
        json::text(&run["html_url"]),
        json::text(&output["title"]),
        json::text(&output["summary"]),
        &annotations,
        json::text(&output["text"]),
    ]);
    FailedCheck { name: json::text(&run["name"]).into(), report, log }
}

/// Removes time stamps, colours, and the clean-up that follows the last error.
fn up_to_the_error(log: &str) -> String {
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?m)^[0-9-]{10}T[0-9:.]+Z ?|\x1b\[[0-9;]*[A-Za-z]"));
    let log = NOISE.replace_all(log, "");
    let mut lines: Vec<_> = log.lines().collect();
    if let Some(last) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last + 1);
    }
    lines.join("\n")
}

fn lines<const N: usize>(parts: [&str; N]) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).join("\n")
}
