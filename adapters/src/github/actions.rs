//! Starting a workflow of Actions, and finding and reading its run.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Artifact, CiRun, Dispatch, Failure, Fallible, FindCiRun};
use tollgate_workflows::text;

use super::GitHub;
use super::ci::FAILED;
use super::service::is_invalid_for;
use crate::forge::RunsApi;
use crate::forge::items::timestamp;
use crate::forge::runs::{MAX_JOBS_NAMED, before_dispatch};
use crate::network::{Refused, segment, unless};

/// GitHub's times are in whole seconds, and by its own clock.
const SKEW: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Run {
    id: u64,
    html_url: String,
    status: Option<String>,
    conclusion: Option<String>,
    run_number: Option<u64>,
    head_sha: Option<String>,
    /// This can also be a tag's name.
    head_branch: Option<String>,
    created_at: jiff::Timestamp,
    #[serde(default)]
    actor: Value,
}

impl From<Run> for CiRun {
    fn from(run: Run) -> Self {
        Self {
            id: run.id,
            url: run.html_url,
            conclusion: run.conclusion.filter(|_| run.status.as_deref() == Some("completed")),
            number: run.run_number,
            commit: run.head_sha,
            ..Self::default()
        }
    }
}

#[async_trait]
impl RunsApi for GitHub {
    async fn dispatch(&self, repo: &str, dispatch: &Dispatch) -> Fallible<CiRun> {
        #[derive(Deserialize)]
        struct Started {
            workflow_run_id: u64,
            html_url: String,
        }
        let Dispatch { workflow, git_ref, inputs, .. } = dispatch;
        // This is read even if a `ref` is given, so that an outage shows before anything is started.
        let about: Value = self.about(repo).json().await.map_err(before_dispatch)?;
        let git_ref = git_ref.as_deref().or(about["default_branch"].as_str());
        let path = format!("/actions/workflows/{}/dispatches", segment(workflow));
        let fields = json!({ "ref": git_ref, "inputs": inputs, "return_run_details": true });
        let call = self.call(repo, text!(github_start_workflow, workflow), path).post(fields);
        let answer = call.send().await.map_err(|refused| explained(refused, repo, workflow))?;
        if answer.bytes.is_empty() {
            // The outcome counts as unknown, so that no `retry` in a template starts a second run
            // unasked.
            return Err(Failure::unknown(text!(github_too_old_to_follow, workflow, repo)));
        }
        let Started { workflow_run_id: id, html_url: url } = answer.json()?;
        Ok(CiRun { id, url, ..CiRun::default() })
    }

    async fn ci_run(&self, repo: &str, id: u64) -> Fallible<CiRun> {
        #[derive(Deserialize)]
        struct Job {
            name: String,
            conclusion: Option<String>,
        }
        let path = format!("/actions/runs/{id}");
        let run = self.call(repo, text!(github_read_run), &path).json::<Run>().await;
        // A run that has just been started may not show yet.
        let run = unless(&[404], run)?
            .map(CiRun::from)
            .ok_or_else(|| Failure::transient(text!(github_no_run, repo, id)))?;
        let mut jobs: Vec<Job> = Vec::new();
        if run.conclusion.as_ref().is_some_and(|it| it != "success") {
            let call = self.call(repo, text!(forge_list_jobs), format!("{path}/jobs"));
            jobs = call.listed_in("jobs").all().await?;
        }
        jobs.retain(|job| job.conclusion.as_deref().is_some_and(|it| FAILED.contains(&it)));
        let failed_jobs = jobs.into_iter().take(MAX_JOBS_NAMED).map(|job| job.name).collect();
        Ok(CiRun { failed_jobs, ..run })
    }

    async fn artifacts(&self, repo: &str, run: &CiRun) -> Fallible<Vec<Artifact>> {
        #[derive(Deserialize)]
        struct StoredArtifact {
            id: u64,
            name: String,
            expired: bool,
        }
        let path = format!("/actions/runs/{}/artifacts", run.id);
        let call = self.call(repo, text!(github_list_artifacts), path).optional();
        let all: Vec<StoredArtifact> = call.listed_in("artifacts").all().await?;
        // The link leads to the web page, because the API's address for an artifact needs a token.
        let url = |id| format!("{}/artifacts/{id}", run.url);
        let kept = all.into_iter().filter(|it| !it.expired);
        Ok(kept.map(|it| Artifact { name: it.name, url: url(it.id) }).collect())
    }

    async fn find_run(&self, call: &FindCiRun) -> Fallible<Option<CiRun>> {
        let FindCiRun { repo: Repo { name: repo, .. }, workflow, git_ref, since, known } = call;
        let login = self.login().await?;
        let short = ["refs/heads/", "refs/tags/"].iter().find_map(|it| git_ref.strip_prefix(it));
        let is_recent = |run: &Run| timestamp(run.created_at) + SKEW >= *since;
        let is_it = |run: &Run| {
            is_recent(run)
                && !known.contains(&run.id)
                && run.head_branch.as_deref() == short.or(Some(git_ref))
                && run.actor["login"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(login))
        };
        let path = format!("/actions/workflows/{}/runs", segment(workflow));
        let call = self.call(repo, text!(github_list_runs, workflow), path);
        let call = call.query(&[("event", "workflow_dispatch")]).listed_in("workflow_runs");
        // The newest come first, so a run that starts meanwhile can make another appear on two pages.
        let mut found = BTreeMap::new();
        for page in 1_u32.. {
            let (runs, has_next) = call.page::<Run>(page).await?;
            let has_more = has_next && runs.last().is_some_and(is_recent);
            found.extend(runs.into_iter().filter(is_it).map(|run| (run.id, run)));
            if !has_more {
                break;
            }
        }
        match found.len() {
            0 | 1 => Ok(found.into_values().next().map(CiRun::from)),
            count => {
                Err(Failure::permanent(text!(github_several_runs, count, workflow, git_ref, repo)))
            }
        }
    }
}

fn explained(refused: Refused, repo: &str, workflow: &str) -> Failure {
    Failure::permanent(match refused.status {
        Some(404) => text!(github_no_workflow, repo, workflow),
        Some(403) => text!(github_actions_forbidden, workflow, repo),
        _ if is_invalid_for(&refused, "return_run_details") => {
            text!(github_too_old_to_start, workflow)
        }
        _ if is_invalid_for(&refused, "") => {
            refused.failure.message.and(text!(github_check_dispatch))
        }
        _ => return refused.into(),
    })
}
