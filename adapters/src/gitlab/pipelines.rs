//! GitLab's pipelines: what a failed one says, and starting and reading one.

use std::sync::LazyLock;

use async_trait::async_trait;
use futures_util::future::join_all;
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_workflows::effect::{CiRun, Concern, Dispatch, Failure, Fallible};
use tollgate_workflows::markdown::compile;
use tollgate_workflows::{Text, text};

use super::client::{GitLab, Project};
use crate::forge::RunsApi;
use crate::forge::concerns::{self, FailedCheck, MAX_CHECKS_DESCRIBED, optional_detail};
use crate::forge::runs::{MAX_JOBS_NAMED, before_dispatch};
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
    status: String,
}

/// A pipeline has failed only once nothing in it runs, so one round of repair gets every failure.
pub(super) async fn failure(
    project: Project<'_>,
    pipeline: &Value,
    head: &str,
) -> Fallible<Option<Concern>> {
    let Some(id) = pipeline["id"].as_u64().filter(|_| pipeline["status"] == "failed") else {
        return Ok(None);
    };
    if !is_of(project, pipeline, head).await? {
        return Ok(None);
    }
    let mut jobs = failed_jobs(project, id).await?;
    if jobs.is_empty() {
        // An outside CI's results are in a pipeline too, but are not its jobs.
        let path = format!("/repository/commits/{}/statuses", segment(head));
        jobs = failed_among(project, text!(forge_list_statuses), path).await?;
    }
    let checks = jobs.iter().enumerate();
    let failed =
        join_all(checks.map(|(n, job)| describe(project, job, n < MAX_CHECKS_DESCRIBED))).await;
    if failed.is_empty() {
        let report = lines(&[&pipeline["yaml_errors"], &pipeline["web_url"]]);
        let whole = FailedCheck { name: "the pipeline".into(), report, log: String::new() };
        let title = text!(gitlab_pipeline_failed);
        return Ok(Some(Concern { title, ..concerns::ci(head, &[whole]) }));
    }
    Ok(Some(concerns::ci(head, &failed)))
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

/// This includes the jobs that start other pipelines.
async fn failed_jobs(project: Project<'_>, pipeline: u64) -> Fallible<Vec<Value>> {
    let mut failed = Vec::new();
    for kind in ["jobs", "bridges"] {
        let path = format!("/pipelines/{pipeline}/{kind}");
        failed.extend(failed_among(project, text!(forge_list_jobs), path).await?);
    }
    failed.sort_by_key(|job| job["id"].as_u64());
    Ok(failed)
}

/// What we may not read counts as absent.
async fn failed_among(project: Project<'_>, doing: Text, path: String) -> Fallible<Vec<Value>> {
    let listed = unless(&[403, 404], project.call(doing, path).all::<Value>().await)?;
    let counts = |job: &Value| job["status"] == "failed" && job["allow_failure"] != true;
    Ok(listed.into_iter().flatten().filter(counts).collect())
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
        let Pipeline { web_url: url, status, .. } = unless(&[404], read)?
            .ok_or_else(|| Failure::transient(text!(gitlab_no_pipeline, repo, id)))?;
        let jobs = if status == "failed" { failed_jobs(project, id).await? } else { Vec::new() };
        let names = jobs.iter().take(MAX_JOBS_NAMED).map(|job| text(&job["name"]).into());
        let conclusion = Some(status).filter(|status| ENDED.contains(&status.as_str()));
        Ok(CiRun { id, url, conclusion, failed_jobs: names.collect(), ..CiRun::default() })
    }
}
