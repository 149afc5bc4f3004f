//! Listing, reading, creating and closing issues. Search is never used: it lags behind.

use async_trait::async_trait;
use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_events::forge::{IssueRef, NewIssue};
use tollgate_workflows::effect::{CreatedIssue, Failure, Fallible, TypedIssue};
use tollgate_workflows::text;

use super::client::{GitHub, owner_of};
use super::issue_or_pull::IssueOrPull;
use crate::forge::items::{dropped_labels, same, timestamp};
use crate::forge::{CLOCK_SLACK, ChangeCursor, Changes, IssuesApi, no_such};
use crate::network::unless;
use crate::search::IndexedIssue;

#[async_trait]
impl IssuesApi for GitHub {
    async fn changed_issues(&self, repo: &str, cursor: Option<String>) -> Fallible<Changes> {
        let position = ChangeCursor::at(cursor);
        let since = position.since.map(|since| since.to_string());
        let mut query = vec![("sort", "updated"), ("direction", "asc")];
        query.extend(since.as_deref().map(|since| ("since", since)));
        let (issues, more) = list(self, repo, &query, position.page).await?;
        let cursor = position.after(issues.iter().map(|issue| issue.updated_at), more);
        let indexed = |IssueOrPull { number, html_url, title, body, state, .. }| IndexedIssue {
            number,
            title,
            body: body.unwrap_or_default(),
            url: html_url,
            open: state == "open",
        };
        let issues =
            issues.into_iter().filter(|issue| issue.pull_request.is_none()).map(indexed).collect();
        Ok(Changes { issues, cursor, more })
    }

    async fn has_issue(&self, repo: &str, number: u64) -> Fallible<bool> {
        Ok(own_issue(self, repo, number).await?.is_some())
    }

    async fn create(&self, issue: &NewIssue, body: &str) -> Fallible<CreatedIssue> {
        let repo = &issue.repo.name;
        // Without knowing our own account we could not find the issue again.
        self.login().await?;
        let issue_type = usable_type(self, issue).await?;
        let mut fields = json!({ "title": issue.title, "body": body, "labels": issue.labels });
        if let Some(name) = &issue_type {
            fields["type"] = json!(name);
        }
        let call = self.call(repo, text!(forge_create_issue), "/issues");
        Ok(outcome(issue, issue_type, call.post(fields).json().await?))
    }

    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        since: Timestamp,
    ) -> Fallible<Option<CreatedIssue>> {
        let login = self.login().await?;
        let is_ours = |found: &IssueOrPull| {
            found.pull_request.is_none()
                && is_marked(&found.user, found.body.as_deref(), login, marker)
        };
        let is_older = |found: &IssueOrPull| timestamp(found.created_at) + CLOCK_SLACK < since;
        for page in 1.. {
            let query = [("sort", "created"), ("direction", "desc")];
            let (issues, more) = list(self, &issue.repo.name, &query, page).await?;
            let last_page = !more || issues.last().is_none_or(is_older);
            if let Some(found) = issues.into_iter().find(is_ours) {
                return Ok(Some(outcome(issue, usable_type(self, issue).await?, found)));
            }
            if last_page {
                break;
            }
        }
        Ok(None)
    }

    async fn typed_issue(&self, repo: &str, number: u64) -> Fallible<TypedIssue> {
        let problem = match issue_or_pull(self, repo, number).await? {
            None => return Err(no_such(repo, text!(issue_number, number))),
            Some(found) if found.pull_request.is_some() => text!(github_is_pull, number, repo),
            Some(found) if has_moved(self, repo, number, &found).await? => {
                text!(github_issue_moved, number, repo, url = found.html_url)
            }
            Some(found) => {
                let issue_type = found.issue_type["name"].as_str().map(String::from);
                return Ok(TypedIssue { issue: found.issue(), issue_type });
            }
        };
        Err(Failure::permanent(problem))
    }

    async fn close_issue(&self, repo: &str, number: u64) -> Fallible<()> {
        // Closing it again would replace the reason that a person gave.
        if self.issue(repo, number).await?.open {
            let call = self.call(repo, text!(forge_close_issue), format!("/issues/{number}"));
            call.patch(json!({ "state": "closed", "state_reason": "completed" })).send().await?;
        }
        Ok(())
    }
}

async fn issue_or_pull(github: &GitHub, repo: &str, number: u64) -> Fallible<Option<IssueOrPull>> {
    let call = github.call(repo, text!(github_read_issue), format!("/issues/{number}"));
    unless(&[404, 410], call.json().await)
}

/// Gives `None` also for a pull request, and for an issue that was transferred.
pub(super) async fn own_issue(
    github: &GitHub,
    repo: &str,
    number: u64,
) -> Fallible<Option<IssueOrPull>> {
    match issue_or_pull(github, repo, number).await?.filter(|found| found.pull_request.is_none()) {
        Some(found) if !has_moved(github, repo, number, &found).await? => Ok(Some(found)),
        _ => Ok(None),
    }
}

/// GitHub redirects to an issue that was transferred, which may have got the same number there.
async fn has_moved(
    github: &GitHub,
    repo: &str,
    number: u64,
    found: &IssueOrPull,
) -> Fallible<bool> {
    let is_in = |name: &str| {
        let end = format!("/repos/{name}").to_lowercase();
        found.repository_url.as_ref().is_none_or(|url| url.to_lowercase().ends_with(&end))
    };
    if found.number != number || is_in(repo) {
        return Ok(found.number != number);
    }
    // It redirects as well if the whole repository was renamed.
    let about: Value = github.about(repo).json().await?;
    Ok(!is_in(about["full_name"].as_str().unwrap_or(repo)))
}

/// Anybody can copy a marker, so it counts only in what `login` wrote.
pub(super) fn is_marked(user: &Value, body: Option<&str>, login: &str, marker: &str) -> bool {
    user["login"].as_str().is_some_and(|author| author.eq_ignore_ascii_case(login))
        && body.is_some_and(|body| body.contains(marker))
}

/// Lists the repository's issue types. There are none for a personal account, or if we may not ask.
pub(super) async fn types(github: &GitHub, repo: &str) -> Fallible<Vec<String>> {
    let list = async |path: String| {
        let call = github.call_anywhere(repo, text!(github_list_types), path).optional();
        unless(&[403, 404], call.json::<Vec<Value>>().await)
    };
    // An older Enterprise Server has only the organisation's list, which needs a permission.
    let types = match list(format!("/repos/{repo}/issue-types")).await? {
        None => list(format!("/orgs/{}/issue-types", owner_of(repo))).await?,
        types => types,
    };
    let enabled = types.into_iter().flatten().filter(|found| found["is_enabled"] != false);
    Ok(enabled.filter_map(|found| Some(found["name"].as_str()?.to_owned())).collect())
}

async fn usable_type(github: &GitHub, issue: &NewIssue) -> Fallible<Option<String>> {
    let Some(wanted) = &issue.issue_type else { return Ok(None) };
    Ok(types(github, &issue.repo.name).await?.into_iter().find(|name| same(name, wanted)))
}

async fn list(
    github: &GitHub,
    repo: &str,
    query: &[(&str, &str)],
    page: u32,
) -> Fallible<(Vec<IssueOrPull>, bool)> {
    let call = github.call(repo, text!(forge_list_issues), "/issues");
    let (issues, has_next) =
        call.query(query).query(&[("state", "all")]).page::<IssueOrPull>(page).await?;
    let more = has_next && !issues.is_empty();
    Ok((issues, more))
}

/// Without write access, GitHub creates the issue and silently leaves out labels and type.
fn outcome(wanted: &NewIssue, issue_type: Option<String>, found: IssueOrPull) -> CreatedIssue {
    let mut dropped = dropped_labels(&wanted.labels, &found.label_names());
    let dropped_type = issue_type.filter(|_| found.issue_type.is_null());
    dropped.extend(dropped_type.map(|name| text!(forge_type, name)));
    CreatedIssue { issue: IssueRef { number: found.number, url: found.html_url }, dropped }
}
