//! GitLab's pipelines: what a failed one says, and starting and reading one.

use std::sync::LazyLock;

use async_trait::async_trait;
use futures_util::future::join_all;
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_events::forge::CiState;
use tollgate_workflows::effect::{CiRun, Concern, Dispatch, Failure, Fallible};
use tollgate_workflows::markdown::compile;
use tollgate_workflows::{Text, text};

use super::client::{GitLab, Project};
use crate::forge::RunsApi;
use crate::forge::concerns::{self, CiReport, FailedCheck, MAX_CHECKS_DESCRIBED, optional_detail};
use crate::forge::runs::{MAX_JOBS_NAMED, before_dispatch};
use crate::forge::statuses::is_proof;
use crate::json::text;
use crate::network::{segment, unless};
use crate::text;

pub(super) const USUAL_CONFIG: &str = ".gitlab-ci.yml";
/// `manual` is not among them, because a person can still let such a pipeline go on.
const ENDED: [&str; 4] = ["success", "failed", "canceled", "skipped"];
const LOG_TAIL_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    web_url: String,
    sha: String,
    status: String,
}

/// What a failed pipeline comes to without Tollgate's own status.
struct Verdict {
    status: &'static str,
    failed: Vec<Value>,
}

/// `shown` is the pipeline that the merge request `number` shows. A pipeline has failed only once
/// nothing in it runs, so one round of repair gets every failure.
pub(super) async fn read(
    project: Project<'_>,
    number: u64,
    shown: &Value,
    head: &str,
) -> Fallible<CiReport> {
    // A status can make a pipeline of its own, which some versions show in place of the real one.
    if is_external(shown) {
        let path = format!("/merge_requests/{number}/pipelines");
        let listed = project.call(text!(gitlab_list_pipelines), path).first::<Value>(1).await;
        let real = unless(&[403, 404], listed)?.into_iter().flatten().find(|it| !is_external(it));
        let real = report_on(project, &real.unwrap_or_default(), head).await?;
        if real.failure.is_some() {
            return Ok(real);
        }
        // Our own status alone makes this one pass.
        let external = report_on(project, shown, head).await?;
        return Ok(if external.state == Some(CiState::Passed) { real } else { external });
    }
    report_on(project, shown, head).await
}

/// Says whether it holds only statuses that were set through the API.
pub(super) fn is_external(pipeline: &Value) -> bool {
    pipeline["source"] == "external"
}

async fn report_on(project: Project<'_>, pipeline: &Value, head: &str) -> Fallible<CiReport> {
    let status = text(&pipeline["status"]);
    let Some(id) = pipeline["id"].as_u64() else { return Ok(CiReport::default()) };
    if !is_of(project, pipeline, head).await? {
        return Ok(CiReport::default());
    }
    if status != "failed" {
        return Ok(CiReport::of(state_of(status)));
    }
    let jobs = if is_external(pipeline) { Vec::new() } else { jobs(project, id).await? };
    let Verdict { status, failed: jobs } = verdict(project, id, head, jobs).await?;
    if status != "failed" {
        return Ok(CiReport::of(state_of(status)));
    }
    let checks = jobs.iter().enumerate();
    let failed =
        join_all(checks.map(|(n, job)| describe(project, job, n < MAX_CHECKS_DESCRIBED))).await;
    if failed.is_empty() {
        let report = lines(&[&pipeline["yaml_errors"], &pipeline["web_url"]]);
        let whole = FailedCheck { name: "the pipeline".into(), report, log: String::new() };
        let title = text!(gitlab_pipeline_failed);
        return Ok(CiReport::failed(Concern { title, ..concerns::ci(head, &[whole]) }));
    }
    Ok(CiReport::failed(concerns::ci(head, &failed)))
}

/// For a pipeline that has not failed.
fn state_of(status: &str) -> Option<CiState> {
    match status {
        "success" => Some(CiState::Passed),
        _ => (!ENDED.contains(&status)).then_some(CiState::Running),
    }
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

/// `checks` are the jobs of a pipeline whose status is `failed`.
async fn verdict(
    project: Project<'_>,
    pipeline: u64,
    commit: &str,
    mut checks: Vec<Value>,
) -> Fallible<Verdict> {
    let ended_as =
        |job: &Value, status: &str| job["status"] == status && job["allow_failure"] != true;
    if !checks.iter().any(|job| ended_as(job, "failed")) {
        // An outside CI's results are in a pipeline too, but are not its jobs. Older versions do
        // not say which pipeline a status is in.
        let path = format!("/repository/commits/{}/statuses", segment(commit));
        checks = readable(project, text!(forge_list_statuses), path).await?;
        checks.retain(|it| it["pipeline_id"].as_u64().is_none_or(|id| id == pipeline));
    }
    let is_canceled = checks.iter().any(|it| ended_as(it, "canceled"));
    checks.retain(|it| ended_as(it, "failed"));
    let (ours, failed): (Vec<_>, Vec<_>) =
        checks.into_iter().partition(|it| is_proof(text(&it["name"])));
    let status = match (failed.is_empty() && !ours.is_empty(), is_canceled) {
        (false, _) => "failed",
        (true, true) => "canceled",
        (true, false) => "success",
    };
    Ok(Verdict { status, failed })
}

/// This includes the jobs that start other pipelines.
pub(super) async fn jobs(project: Project<'_>, pipeline: u64) -> Fallible<Vec<Value>> {
    let mut jobs = Vec::new();
    for kind in ["jobs", "bridges"] {
        let path = format!("/pipelines/{pipeline}/{kind}");
        jobs.extend(readable(project, text!(forge_list_jobs), path).await?);
    }
    jobs.sort_by_key(|job| job["id"].as_u64());
    Ok(jobs)
}

/// What we may not read counts as absent.
async fn readable(project: Project<'_>, doing: Text, path: String) -> Fallible<Vec<Value>> {
    Ok(unless(&[403, 404], project.call(doing, path).all().await)?.unwrap_or_default())
}

async fn describe(project: Project<'_>, job: &Value, in_full: bool) -> FailedCheck {
    let log = async {
        let has_log = job.get("stage").is_some() && job.get("downstream_pipeline").is_none();
        let id = job["id"].as_u64().filter(|_| in_full && has_log)?;
        let call = project.call(text!(forge_send_log), format!("/jobs/{id}/trace"));
        Some(plain(&text::decode_lossy(&call.tail(LOG_TAIL_BYTES).send().await.ok()?.bytes)))
    };
    let report = lines(&[
        &job["failure_reason"],
        &job["description"],
        &job["web_url"],
        &job["target_url"],
        &job["downstream_pipeline"]["web_url"],
    ]);
    FailedCheck { name: text(&job["name"]).into(), report, log: optional_detail(log).await }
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

#[async_trait]
impl RunsApi for GitLab {
    /// A project has one pipeline, whose rules can choose jobs by the variable `TOLLGATE_WORKFLOW`.
    async fn dispatch(&self, repo: &str, dispatch: &Dispatch) -> Fallible<CiRun> {
        let project = self.project(repo);
        let Dispatch { workflow, git_ref, inputs, .. } = dispatch;
        // This is read even if a `ref` is given, so that an outage shows before anything is started.
        let about = project.about().await.map_err(before_dispatch)?;
        let inputs = inputs.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let named = (workflow != USUAL_CONFIG).then_some(("TOLLGATE_WORKFLOW", workflow.as_str()));
        // GitLab would put a secret variable's value in place of its name.
        let variable =
            |(key, value): (&str, &str)| json!({ "key": key, "value": value.replace('$', "$$") });
        let fields = json!({
            "ref": git_ref.as_deref().or(about["default_branch"].as_str()),
            "variables": Vec::from_iter(inputs.chain(named).map(variable)),
        });
        match project.call(text!(gitlab_start_pipeline), "/pipeline").post(fields).json().await {
            Ok(Pipeline { id, web_url: url, .. }) => Ok(CiRun { id, url, ..CiRun::default() }),
            Err(refused) if refused.status == Some(400) => {
                Err(Failure::permanent(refused.failure.message.and(text!(gitlab_check_pipeline))))
            }
            Err(refused) => Err(refused.into()),
        }
    }

    async fn ci_run(&self, repo: &str, id: u64) -> Fallible<CiRun> {
        let project = self.project(repo);
        let read =
            project.call(text!(gitlab_read_pipeline), format!("/pipelines/{id}")).json().await;
        // A run that has just been started may not show yet.
        let Pipeline { web_url: url, sha, status, .. } = unless(&[404], read)?
            .ok_or_else(|| Failure::transient(text!(gitlab_no_pipeline, repo, id)))?;
        let (status, failed) = match status.as_str() {
            "failed" => {
                let found = verdict(project, id, &sha, jobs(project, id).await?).await?;
                (found.status, found.failed)
            }
            other => (other, Vec::new()),
        };
        let names = failed.iter().take(MAX_JOBS_NAMED).map(|job| text(&job["name"]).into());
        let conclusion = ENDED.contains(&status).then(|| status.to_owned());
        Ok(CiRun { id, url, conclusion, failed_jobs: names.collect(), ..CiRun::default() })
    }
}
