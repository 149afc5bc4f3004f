//! Relations as issue links. An issue cannot be another's child, so a sub-issue is a related one.

use async_trait::async_trait;
use serde_json::{Value, json};
use tollgate_events::forge::{IssueRef, Relation};
use tollgate_workflows::effect::{Failure, Fallible, Topic};
use tollgate_workflows::text;

use super::GitLab;
use crate::forge::RelationsApi;
use crate::network::{Refused, unless};

const RELATES: &str = "relates_to";
const BLOCKS: &str = "blocks";

#[async_trait]
impl RelationsApi for GitLab {
    async fn relate(&self, repo: &str, issue: &IssueRef, relation: &Relation) -> Fallible<()> {
        let (other, kind) = link_of(relation);
        let post = |kind: &str| {
            let fields =
                json!({ "target_project_id": repo, "target_issue_iid": other, "link_type": kind });
            self.project(repo).call(text!(forge_link_issues), path(issue)).post(fields).send()
        };
        let Err(refused) = post(kind).await else { return Ok(()) };
        if refused.status == Some(409) && self.is_related(repo, issue, relation).await? {
            return Ok(());
        }
        if kind != BLOCKS || !lacks_the_tier(&refused) {
            return Err(refused.into());
        }
        unless(&[409], post(RELATES).await)?;
        Err(Failure::permanent(text!(gitlab_needs_premium)))
    }

    async fn is_related(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Fallible<bool> {
        let project = self.project(repo);
        let (other, kind) = link_of(relation);
        let project_id = project.read(Topic::Issue(issue.number)).await?.project_id;
        // This list has no pages.
        let linked: Vec<Value> = project.call(text!(forge_list_links), path(issue)).json().await?;
        Ok(linked.iter().any(|it| {
            it["iid"] == other
                && it["project_id"] == project_id
                && (kind == RELATES || it["link_type"] == kind)
        }))
    }
}

/// The Community Edition does not know the type, and the Enterprise Edition has no licence for it.
fn lacks_the_tier(refused: &Refused) -> bool {
    let says = |words| refused.said.contains(words);
    (refused.status == Some(400) && says("link_type"))
        || (refused.status == Some(403) && says("license"))
}

fn link_of(relation: &Relation) -> (u64, &'static str) {
    match relation {
        Relation::SubIssueOf(parent) => (parent.number, RELATES),
        Relation::Blocks(blocked) => (blocked.number, BLOCKS),
    }
}

fn path(issue: &IssueRef) -> String {
    format!("/issues/{}/links", issue.number)
}
