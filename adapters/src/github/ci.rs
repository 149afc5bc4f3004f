//! What CI says of a commit, through check runs and through the older commit statuses.

use std::cmp::Reverse;
use std::sync::LazyLock;

use itertools::{Itertools, chain};
use regex::Regex;
use serde_json::Value;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::markdown::compile;
use tollgate_workflows::text;

use super::GitHub;
use crate::forge::ci::{Check, CheckState, FailedCheck, Trouble};
use crate::forge::concerns::optional_detail;
use crate::forge::items::timestamp;
use crate::forge::logs::MAX_LOG_BYTES;
use crate::forge::statuses::is_proof;
use crate::network::{Refused, segment, unless};
use crate::{json, text};

/// `action_required` is no failure, because it asks for a person and not for a change.
pub(super) const FAILED: [&str; 3] = ["failure", "timed_out", "startup_failure"];
/// What Actions says of a job that has failed for a cause of its own, in lower case.
const TROUBLES: [(&str, Trouble); 6] = [
    ("job was not started because", Trouble::Quota),
    ("locked due to a billing issue", Trouble::Quota),
    ("lost communication with the server", Trouble::Runner),
    ("runner has received a shutdown signal", Trouble::Runner),
    ("job was not acquired by runner", Trouble::Runner),
    ("while awaiting a runner", Trouble::Runner),
];

/// The latest run of each check on a commit or a branch.
pub(super) async fn checks(github: &GitHub, repo: &str, at: &str) -> Fallible<Vec<Check>> {
    // What we may not read counts as absent, and `doctor` warns of it.
    let readable =
        |listed| unless(&[403, 404], listed).map(Option::<Vec<Value>>::unwrap_or_default);
    let runs = latest(github, repo, readable(check_runs(github, repo, at).await)?).await?;
    let time = |value: &Value| value.as_str()?.parse().ok().map(timestamp);
    let of_run = |raw: Value| Check {
        id: raw["id"].to_string(),
        name: json::text(&raw["name"]).into(),
        state: match (json::text(&raw["status"]), json::text(&raw["conclusion"])) {
            ("waiting", _) | ("completed", "action_required") => CheckState::Pending,
            ("completed", "success") => CheckState::Passed,
            ("completed", "cancelled") => CheckState::Cancelled,
            ("completed", conclusion) if FAILED.contains(&conclusion) => CheckState::Failed,
            ("completed", _) => CheckState::Skipped,
            _ => CheckState::Running,
        },
        ended: time(&raw["completed_at"]),
        raw,
    };
    let of_status = |raw: Value| Check {
        id: format!("status-{}", raw["id"]),
        name: json::text(&raw["context"]).into(),
        state: match json::text(&raw["state"]) {
            "success" => CheckState::Passed,
            "pending" => CheckState::Pending,
            _ => CheckState::Failed,
        },
        ended: time(&raw["updated_at"]),
        raw,
    };
    let statuses = readable(statuses(github, repo, at).await)?;
    Ok(runs.into_iter().map(of_run).chain(statuses.into_iter().map(of_status)).collect())
}

/// GitHub leaves out an earlier run only within one suite, and a workflow gets a new suite each time
/// that it starts. Two workflows can also have jobs of the same name, and then each counts.
async fn latest(github: &GitHub, repo: &str, mut runs: Vec<Value>) -> Fallible<Vec<Value>> {
    let name = |run: &Value| (run["app"]["id"].as_u64(), json::text(&run["name"]).to_owned());
    runs.sort_by_key(|run| Reverse(run["id"].as_u64()));
    let has_passed = |run: &Value| run["conclusion"] == "success";
    let may_hide_a_result = runs
        .iter()
        .into_group_map_by(|run| name(run))
        .values()
        .any(|same| same.len() > 1 && !same.iter().all(|it| has_passed(it)));
    let mut started = Vec::<Value>::new();
    if let Some(run) = runs.first().filter(|_| may_hide_a_result) {
        let call = github.call(repo, text!(github_list_checks), "/actions/runs").optional();
        let call =
            call.query(&[("head_sha", json::text(&run["head_sha"]))]).listed_in("workflow_runs");
        started = unless(&[403, 404], call.all().await)?.unwrap_or_default();
    }
    let workflow = |run: &Value| {
        let its = started.iter().find(|it| it["check_suite_id"] == run["check_suite"]["id"])?;
        its["workflow_id"].as_u64()
    };
    Ok(runs.into_iter().unique_by(|run| (name(run), workflow(run))).sorted_by_key(name).collect())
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

/// `run` is a check run or a status.
pub(super) async fn describe(
    github: &GitHub,
    repo: &str,
    run: &Value,
    wants_log: bool,
) -> FailedCheck {
    let (id, output) = (run["id"].as_u64().filter(|_| run["context"].is_null()), &run["output"]);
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
        let id = id.filter(|_| wants_log && run["app"]["slug"] == "github-actions")?;
        let call = github.call(repo, text!(forge_send_log), format!("/actions/jobs/{id}/logs"));
        let answer = call.optional().tail(MAX_LOG_BYTES).send().await.ok()?;
        Some(up_to_the_error(&text::decode_lossy(&answer.bytes)))
    };
    let (annotations, log) = tokio::join!(optional_detail(annotations), optional_detail(log));
    let report = lines([
        if run["conclusion"] == "timed_out" { "It timed out." } else { "" },
        json::text(&run["description"]),
        json::text(&run["target_url"]),
        json::text(&run["html_url"]),
        json::text(&output["title"]),
        json::text(&output["summary"]),
        &annotations,
        json::text(&output["text"]),
    ]);
    let errors = log.lines().filter(|line| line.starts_with("##[error]"));
    let said = chain!([&*report], errors).join("\n").to_lowercase();
    // A failing test can quote such words too.
    let of_actions = || said.lines().filter(|it| it.contains("runner") || it.contains("the job "));
    let trouble = TROUBLES.into_iter().find(|(words, _)| of_actions().any(|it| it.contains(words)));
    let trouble = trouble.map(|(_, it)| it);
    let has_not_started = run["conclusion"] == "startup_failure";
    FailedCheck { trouble: trouble.or(has_not_started.then_some(Trouble::NotStarted)), report, log }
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
