//! Setting Tollgate's own commit status. GitLab keeps a status as a job in a pipeline, and works
//! out that pipeline's result anew.

use async_trait::async_trait;
use serde_json::{Value, json};
use tollgate_workflows::effect::{Failure, Fallible, PROOF_STATUS, SetStatus};
use tollgate_workflows::text;

use super::client::{GitLab, Project};
use super::pipelines;
use crate::forge::{StatusesApi, statuses};
use crate::network::{segment, unless};

/// This holds for the description and for the link.
const MAX_FIELD_CHARS: usize = 255;

#[async_trait]
impl StatusesApi for GitLab {
    /// GitLab refuses a transition only of a status that is pending or running. Ours has always
    /// ended, so a second one simply takes its place.
    async fn set_status(&self, status: &SetStatus) -> Fallible<()> {
        let project = self.project(&status.repo.name);
        let mut fields = json!({
            "name": PROOF_STATUS,
            "state": if status.passed { "success" } else { "failed" },
            "description": statuses::description(status, MAX_FIELD_CHARS),
            "ref": status.branch,
        });
        if let Some(link) = statuses::link(status).filter(|it| it.len() <= MAX_FIELD_CHARS) {
            fields["target_url"] = link.into();
        }
        if let Some(pipeline) = pipeline_to_join(project, status).await? {
            fields["pipeline_id"] = pipeline["id"].clone();
            fields["ref"] = pipeline["ref"].clone();
        }
        let path = format!("/statuses/{}", segment(&status.commit));
        match project.call(text!(forge_set_status), path).post(fields).send().await {
            // Another status of the same commit is being written.
            Err(refused) if refused.status == Some(409) => {
                Err(Failure::transient(refused.failure.message))
            }
            answer => Ok(answer.map(drop)?),
        }
    }
}

/// Finds the pipeline that the merge request shows. Given only the branch, GitLab would pass over
/// a merge request's own pipeline and make a second one, which can take its place there.
async fn pipeline_to_join(project: Project<'_>, status: &SetStatus) -> Fallible<Option<Value>> {
    let call = project.call(text!(gitlab_list_pipelines), "/pipelines");
    let listed = call.query(&[("sha", &status.commit)]).all::<Value>().await;
    let newest_first = unless(&[403], listed)?.unwrap_or_default();
    let of_request = newest_first.iter().find(|it| it["source"] == "merge_request_event");
    let found = of_request.or_else(|| newest_first.iter().find(|it| it["ref"] == *status.branch));
    let Some((pipeline, id)) = found.and_then(|it| Some((it, it["id"].as_u64()?))) else {
        return Ok(None);
    };
    // A pipeline that was skipped, or whose config is broken, would pass with our status alone.
    let has_run_nothing = match pipeline["status"].as_str() {
        _ if pipelines::is_external(pipeline) => false,
        Some("skipped") => true,
        Some("failed") => pipelines::jobs(project, id).await?.is_empty(),
        _ => false,
    };
    match has_run_nothing {
        true => Err(Failure::permanent(text!(gitlab_status_would_hide, id, repo = project.name))),
        false => Ok(Some(pipeline.clone())),
    }
}
