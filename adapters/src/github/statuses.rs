//! Setting Tollgate's own commit status.

use async_trait::async_trait;
use serde_json::json;
use tollgate_workflows::effect::{Failure, Fallible, PROOF_STATUS, SetStatus};
use tollgate_workflows::text;

use super::GitHub;
use crate::forge::{StatusesApi, statuses};
use crate::network::segment;

const MAX_DESCRIPTION_CHARS: usize = 140;

#[async_trait]
impl StatusesApi for GitHub {
    /// GitHub keeps every status, and only the latest of each context counts.
    async fn set_status(&self, status: &SetStatus) -> Fallible<()> {
        let (repo, path) = (&status.repo.name, format!("/statuses/{}", segment(&status.commit)));
        let fields = json!({
            "context": PROOF_STATUS,
            "state": if status.passed { "success" } else { "failure" },
            "description": statuses::description(status, MAX_DESCRIPTION_CHARS),
            "target_url": statuses::link(status),
        });
        match self.call(repo, text!(forge_set_status), path).post(fields).send().await {
            // The usual advice would give the permission's key, which the settings do not show.
            Err(refused) if refused.said.contains("not accessible by") => {
                Err(Failure { message: text!(github_statuses_forbidden, repo), ..refused.failure })
            }
            answer => Ok(answer.map(drop)?),
        }
    }
}
