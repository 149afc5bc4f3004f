//! The jobs of a merge request's pipeline as checks, with those of its child pipelines.

use std::sync::LazyLock;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::markdown::compile;
use tollgate_workflows::text;

use super::client::Project;
use super::pipelines::{is_external, jobs};
use super::resources::Issuable;
use crate::forge::ci::{Check, CheckState, FailedCheck, Trouble};
use crate::forge::concerns::optional_detail;
use crate::forge::items::timestamp;
use crate::forge::logs::MAX_LOG_BYTES;
use crate::forge::statuses::is_proof;
use crate::json::text;
use crate::network::{segment, unless};
use crate::text;

/// GitLab nests child pipelines two deep.
const MAX_DEPTH: usize = 2;
/// The base's latest pipelines may still run.
const BASE_PIPELINES: usize = 3;

pub(super) async fn of_merge_request(
    project: Project<'_>,
    pull: &Issuable,
) -> Fallible<Vec<Check>> {
    let (shown, head) = (&pull.head_pipeline, pull.sha.as_deref().unwrap_or_default());
    let mut pipelines = vec![shown.clone()];
    // A status can make a pipeline of its own, which some versions show in place of the real one.
    if is_external(shown) {
        let listed = project
            .call(text!(gitlab_list_pipelines), format!("/merge_requests/{}/pipelines", pull.iid));
        let all = unless(&[403, 404], listed.first::<Value>(1).await)?.into_iter().flatten();
        pipelines.extend(all.filter(|it| !is_external(it)).take(1));
    }
    let mut checks = Vec::new();
    for pipeline in pipelines.iter().filter(|it| !it.is_null()) {
        if is_of(project, pipeline, head).await? {
            checks.extend(of_pipeline(project, pipeline).await?);
        }
    }
    Ok(checks)
}

/// Those of its last pipeline that has come to a result.
pub(super) async fn of_branch(project: Project<'_>, branch: &str) -> Fallible<Vec<Check>> {
    let call = project.call(text!(gitlab_list_pipelines), "/pipelines").query(&[("ref", branch)]);
    let listed = unless(&[403, 404], call.first::<Value>(1).await)?.into_iter().flatten();
    let mut checks = Vec::new();
    for pipeline in
        listed.filter(|it| it["source"] == "push" || is_external(it)).take(BASE_PIPELINES)
    {
        if pipeline["status"] == "success" && !is_external(&pipeline) {
            break;
        }
        checks.extend(of_pipeline(project, &pipeline).await?);
    }
    Ok(checks)
}

/// Its own status cannot tell a failure: a job that runs, or waits for a person, outranks that.
async fn of_pipeline(project: Project<'_>, pipeline: &Value) -> Fallible<Vec<Check>> {
    let (id, status) = (pipeline["id"].as_u64().unwrap_or_default(), text(&pipeline["status"]));
    let whole = || Check {
        id: format!("pipeline-{id}"),
        name: "pipeline".into(),
        ..check(pipeline.clone())
    };
    if ["success", "skipped"].contains(&status) {
        // Our own status alone makes an external one pass.
        return Ok(Vec::from_iter((!is_external(pipeline)).then(whole)));
    }
    let mut all = if is_external(pipeline) {
        Vec::new()
    } else {
        with_children(project, pipeline, MAX_DEPTH).await?
    };
    let mut is_explained = all.iter().any(|it| it.state == CheckState::Failed);
    if !is_explained && (status == "failed" || is_external(pipeline)) {
        let statuses = super::pipelines::statuses(project, id, text(&pipeline["sha"]))
            .await?
            .into_iter()
            .map(check);
        let outside =
            Vec::from_iter(statuses.filter(|it| all.iter().all(|job| job.name != it.name)));
        is_explained = outside.iter().any(|it| it.state == CheckState::Failed);
        let at_rest = |it: Check| {
            if it.state == CheckState::Running {
                Check { state: CheckState::Pending, ..it }
            } else {
                it
            }
        };
        all.extend(outside.into_iter().filter(|it| !is_proof(&it.name)).map(at_rest));
    }
    if !is_explained && (status == "failed" || (all.is_empty() && !is_external(pipeline))) {
        all.push(whole());
    } else if !is_explained && status != "canceled" {
        all.push(Check { state: CheckState::Pending, ..whole() });
    }
    Ok(all)
}

/// A job that has started a child pipeline gives way to the jobs that have failed there. Another
/// project's pipeline is not read, since its logs may be for other eyes.
fn with_children<'a>(
    project: Project<'a>,
    pipeline: &'a Value,
    depth: usize,
) -> BoxFuture<'a, Fallible<Vec<Check>>> {
    async move {
        let mut all = Vec::new();
        for job in jobs(project, pipeline["id"].as_u64().unwrap_or_default()).await? {
            let child = &job["downstream_pipeline"];
            let is_ours =
                child["project_id"].is_null() || child["project_id"] == pipeline["project_id"];
            let mut inner = Vec::new();
            if depth > 0
                && !child.is_null()
                && is_ours
                && child["status"] != "success"
                && job["allow_failure"] != true
            {
                inner = with_children(project, child, depth - 1).await?;
            }
            match inner.iter().any(|it| it.state == CheckState::Failed) {
                true => all.extend(inner),
                false => all.push(check(job)),
            }
        }
        Ok(all)
    }
    .boxed()
}

/// Of a job, a commit status or a pipeline.
fn check(raw: Value) -> Check {
    let state = match text(&raw["status"]) {
        "success" => CheckState::Passed,
        "failed" | "canceled" | "manual" if raw["allow_failure"] == true => CheckState::Skipped,
        "failed" => CheckState::Failed,
        "canceled" => CheckState::Cancelled,
        "skipped" => CheckState::Skipped,
        // A job that is `created` may be behind one that waits for a person.
        "manual" | "scheduled" | "created" => CheckState::Pending,
        _ => CheckState::Running,
    };
    let ended = raw["finished_at"].as_str().and_then(|it| it.parse().ok()).map(timestamp);
    Check { id: raw["id"].to_string(), name: text(&raw["name"]).into(), state, ended, raw }
}

/// After a push, a merge request shows its old pipeline until there is a new one. One for merged
/// results runs on a test merge of the head.
async fn is_of(project: Project<'_>, pipeline: &Value, head: &str) -> Fallible<bool> {
    let commit = text(&pipeline["sha"]);
    if commit == head || !text(&pipeline["ref"]).starts_with("refs/merge-requests/") {
        return Ok(commit == head);
    }
    let call =
        project.call(text!(gitlab_read_commit), format!("/repository/commits/{}", segment(commit)));
    let merge: Option<Value> = unless(&[404], call.json().await)?;
    Ok(merge.is_some_and(|merge| merge["parent_ids"][1] == head))
}

pub(super) async fn describe(project: Project<'_>, job: &Value, wants_log: bool) -> FailedCheck {
    let trouble = match text(&job["failure_reason"]) {
        // It is a whole pipeline, which has failed without any job's failing.
        _ if job.get("source").is_some() && job.get("stage").is_none() => Some(Trouble::NotStarted),
        "" | "script_failure" | "unknown_failure" | "job_execution_timeout" => None,
        reason if reason.contains("quota") => Some(Trouble::Quota),
        reason if reason.contains("downstream") || reason.contains("bridge") => {
            Some(Trouble::NotStarted)
        }
        _ => Some(Trouble::Runner),
    };
    let log = async {
        let has_log = job.get("stage").is_some() && job.get("downstream_pipeline").is_none();
        let id = job["id"].as_u64().filter(|_| wants_log && has_log && trouble.is_none())?;
        let call = project.call(text!(forge_send_log), format!("/jobs/{id}/trace"));
        Some(plain(&text::decode_lossy(&call.tail(MAX_LOG_BYTES).send().await.ok()?.bytes)))
    };
    let report = lines(&[
        &job["failure_reason"],
        &job["description"],
        &job["web_url"],
        &job["target_url"],
        &job["downstream_pipeline"]["web_url"],
    ]);
    FailedCheck { report, log: optional_detail(log).await, trouble }
}

/// Removes time stamps, the marks of sections, and colours.
fn plain(log: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let timestamp = r"^[0-9-]{10}T[0-9:.]+Z [0-9a-f]{2}[OE][ +]";
        compile(&format!(
            r"(?m){timestamp}|section_(?:start|end):[0-9]+:\S+\r|\x1b\[[0-9;]*[A-Za-z]|\r"
        ))
    });
    NOISE.replace_all(log, "").into()
}

fn lines(parts: &[&Value]) -> String {
    parts.iter().filter_map(|part| part.as_str()).join("\n")
}
