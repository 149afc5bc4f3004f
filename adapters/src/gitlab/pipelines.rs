//! GitLab's pipelines: their jobs, and starting and reading one.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_workflows::effect::{CiRun, Dispatch, Failure, Fallible};
use tollgate_workflows::{Text, text};

use super::client::{GitLab, Project};
use crate::forge::RunsApi;
use crate::forge::runs::{MAX_JOBS_NAMED, before_dispatch};
use crate::forge::statuses::is_proof;
use crate::json::text;
use crate::network::{segment, unless};

pub(super) const USUAL_CONFIG: &str = ".gitlab-ci.yml";
/// `manual` is not among them, because a person can still let such a pipeline go on.
const ENDED: [&str; 4] = ["success", "failed", "canceled", "skipped"];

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

/// Says whether it holds only statuses that were set through the API.
pub(super) fn is_external(pipeline: &Value) -> bool {
    pipeline["source"] == "external"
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
        checks = statuses(project, pipeline, commit).await?;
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

/// An outside CI's results are in a pipeline too, but are not its jobs. Older versions do not say
/// which pipeline a status is in.
pub(super) async fn statuses(
    project: Project<'_>,
    pipeline: u64,
    commit: &str,
) -> Fallible<Vec<Value>> {
    let path = format!("/repository/commits/{}/statuses", segment(commit));
    let mut all = readable(project, text!(forge_list_statuses), path).await?;
    all.retain(|it| it["pipeline_id"].as_u64().is_none_or(|id| id == pipeline));
    Ok(all)
}

/// This includes the jobs that start other pipelines.
pub(super) async fn jobs(project: Project<'_>, pipeline: u64) -> Fallible<Vec<Value>> {
    let list = |kind| project.call(text!(forge_list_jobs), format!("/pipelines/{pipeline}/{kind}"));
    let mut jobs: Vec<Value> = unless(&[403, 404], list("jobs").all().await)?.unwrap_or_default();
    // Newer versions have another name for them.
    for kind in ["bridges", "trigger_jobs"] {
        if let Some(found) = unless(&[403, 404], list(kind).all::<Value>().await)? {
            jobs.extend(found);
            break;
        }
    }
    jobs.sort_by_key(|job| job["id"].as_u64());
    Ok(jobs)
}

/// What we may not read counts as absent.
async fn readable(project: Project<'_>, doing: Text, path: String) -> Fallible<Vec<Value>> {
    Ok(unless(&[403, 404], project.call(doing, path).all().await)?.unwrap_or_default())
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
