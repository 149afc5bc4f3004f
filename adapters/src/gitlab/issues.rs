//! Listing, reading, creating and closing issues.

use async_trait::async_trait;
use http::Method;
use serde_json::json;
use tollgate_events::Timestamp;
use tollgate_events::forge::{Issue, IssueRef, NewIssue};
use tollgate_workflows::effect::{CreatedIssue, Failure, Fallible, Topic, TypedIssue};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::GitLab;
use super::quick_actions::defused;
use super::resources::{Issuable, MAX_TITLE_CHARS, path_of};
use crate::forge::items::{dropped_labels, timestamp};
use crate::forge::{CLOCK_SLACK, ChangeCursor, Changes, ForgeApi, IssuesApi};
use crate::search::IndexedIssue;

#[async_trait]
impl IssuesApi for GitLab {
    async fn changed_issues(&self, repo: &str, cursor: Option<String>) -> Fallible<Changes> {
        let position = ChangeCursor::at(cursor);
        let mut call = self.project(repo).call(text!(forge_list_issues), "/issues");
        call = call.query(&[("order_by", "updated_at"), ("sort", "asc")]);
        if let Some(since) = position.since {
            call = call.query(&[("updated_after", &since.to_string())]);
        }
        let (issuables, more) = call.page::<Issuable>(position.page).await?;
        let cursor = position.after(issuables.iter().map(|issuable| issuable.updated_at), more);
        Ok(Changes { issues: issuables.into_iter().map(indexed).collect(), cursor, more })
    }

    async fn has_issue(&self, repo: &str, number: u64) -> Fallible<bool> {
        let found = self.project(repo).find(Topic::Issue(number)).await?;
        Ok(found.is_some_and(|issuable| issuable.moved_to_id.is_none()))
    }

    async fn create(&self, issue: &NewIssue, body: &str) -> Fallible<CreatedIssue> {
        // Without knowing our own account we could not find the issue again.
        self.own_id().await?;
        // GitLab would make two labels of one with a comma.
        let labels = issue.labels.iter().map(String::as_str).filter(|label| !label.contains(','));
        let fields = json!({
            "title": clip(&issue.title, MAX_TITLE_CHARS),
            "description": defused(body),
            "labels": Vec::from_iter(labels).join(","),
        });
        let call = self.project(&issue.repo.name).call(text!(forge_create_issue), "/issues");
        Ok(outcome(issue, call.post(fields).json().await?))
    }

    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        since: Timestamp,
    ) -> Fallible<Option<CreatedIssue>> {
        let own_id = self.own_id().await?;
        let author = own_id.to_string();
        let query = [("author_id", author.as_str()), ("order_by", "created_at"), ("sort", "desc")];
        let call =
            self.project(&issue.repo.name).call(text!(forge_list_issues), "/issues").query(&query);
        for number in 1.. {
            let (issuables, has_next) = call.page::<Issuable>(number).await?;
            let is_older =
                issuables.last().is_some_and(|it| timestamp(it.created_at) + CLOCK_SLACK < since);
            if let Some(found) = issuables.into_iter().find(|it| it.is_marked(own_id, marker)) {
                return Ok(Some(outcome(issue, found)));
            }
            if !has_next || is_older {
                break;
            }
        }
        Ok(None)
    }

    async fn typed_issue(&self, repo: &str, number: u64) -> Fallible<TypedIssue> {
        let issuable = self.project(repo).read(Topic::Issue(number)).await?;
        if issuable.moved_to_id.is_some() {
            return Err(Failure::permanent(text!(gitlab_issue_moved, number, repo)));
        }
        let issue_type = issuable.issue_type.clone().filter(|_| issuable.is_other_work_item());
        Ok(TypedIssue { issue: issuable.into_issue(), issue_type })
    }

    async fn close_issue(&self, repo: &str, number: u64) -> Fallible<()> {
        if self.issue(repo, number).await?.open {
            let call =
                self.project(repo).call(text!(forge_close_issue), path_of(Topic::Issue(number)));
            call.with(Method::PUT, json!({ "state_event": "close" })).send().await?;
        }
        Ok(())
    }
}

/// Similar issues are shown to whoever makes a request, so a confidential one has no text. Nor
/// has a task or an incident, which is still listed, since it may have been an issue until now, nor
/// the closed copy that an issue leaves behind when it moves to another project.
fn indexed(issuable: Issuable) -> IndexedIssue {
    let is_hidden =
        issuable.confidential || issuable.moved_to_id.is_some() || issuable.is_other_work_item();
    let Issue { at: IssueRef { number, url }, title, body, open, .. } = issuable.into_issue();
    let (title, body) = if is_hidden { Default::default() } else { (title, body) };
    IndexedIssue { number, title, body, url, open }
}

/// For a Guest, GitLab creates the issue and silently leaves out the labels. It has no types such
/// as Feature and Bug, so none is missed.
fn outcome(wanted: &NewIssue, found: Issuable) -> CreatedIssue {
    let dropped = dropped_labels(&wanted.labels, &found.labels);
    CreatedIssue { issue: IssueRef { number: found.iid, url: found.web_url }, dropped }
}
