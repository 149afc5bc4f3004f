//! Sub-issues and dependencies. Both name the new issue by its id, which is not its number.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use tollgate_events::forge::{IssueRef, Relation};
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::text;

use super::GitHub;
use crate::forge::RelationsApi;

#[derive(Deserialize)]
struct Identified {
    id: u64,
}

#[async_trait]
impl RelationsApi for GitHub {
    async fn relate(&self, repo: &str, issue: &IssueRef, relation: &Relation) -> Fallible<()> {
        let (id, (path, field)) = (id_of(self, repo, issue).await?, list_of(relation));
        self.call(repo, text!(forge_link_issues), path).post(json!({ field: id })).send().await?;
        Ok(())
    }

    async fn is_related(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Fallible<bool> {
        let (id, (path, _)) = (id_of(self, repo, issue).await?, list_of(relation));
        let linked: Vec<Identified> = self.call(repo, text!(forge_list_links), path).all().await?;
        Ok(linked.iter().any(|linked| linked.id == id))
    }
}

async fn id_of(github: &GitHub, repo: &str, issue: &IssueRef) -> Fallible<u64> {
    let call = github.call(repo, text!(github_read_issue), format!("/issues/{}", issue.number));
    Ok(call.json::<Identified>().await?.id)
}

/// Gives the existing issue's list that the new issue joins, and the field that takes its id.
fn list_of(relation: &Relation) -> (String, &'static str) {
    let (existing, list, field) = match relation {
        Relation::SubIssueOf(parent) => (parent, "sub_issues", "sub_issue_id"),
        Relation::Blocks(blocked) => (blocked, "dependencies/blocked_by", "issue_id"),
    };
    (format!("/issues/{}/{list}", existing.number), field)
}
