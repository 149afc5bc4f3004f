//! Listing, reading, creating and closing issues. Search is never used: it lags behind.

use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_events::forge::{self, IssueRef, NewIssue};
use tollgate_workflows::effect::{Failure, Output};

use super::client::Client;
use super::issue_or_pull::IssueOrPull;
use crate::forge::items::{among, same, timestamp};
use crate::forge::{CLOCK_SLACK, ChangeCursor, Changes};
use crate::network::unless;
use crate::search::IndexedIssue;

pub(super) async fn changed(
    client: &Client,
    repo: &str,
    cursor: Option<String>,
) -> Result<Changes, Failure> {
    let position = ChangeCursor::at(cursor);
    let since = position.since.map(|since| since.to_string());
    let mut query = vec![("sort", "updated"), ("direction", "asc")];
    query.extend(since.as_deref().map(|since| ("since", since)));
    let (issues, more) = list(client, repo, &query, position.page).await?;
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

pub(super) async fn create(
    client: &Client,
    issue: &NewIssue,
    body: &str,
) -> Result<Output, Failure> {
    let repo = &issue.repo.name;
    // Without knowing our own account we could not find the issue again.
    client.login().await?;
    let issue_type = usable_type(client, issue).await?;
    let mut fields = json!({ "title": issue.title, "body": body, "labels": issue.labels });
    if let Some(name) = &issue_type {
        fields["type"] = json!(name);
    }
    let call = client.call(repo, "create the issue", format!("/repos/{repo}/issues"));
    Ok(outcome(issue, issue_type, call.post(fields).json().await?))
}

pub(super) async fn created(
    client: &Client,
    issue: &NewIssue,
    marker: &str,
    since: Timestamp,
) -> Result<Option<Output>, Failure> {
    let login = client.login().await?;
    let is_ours = |found: &IssueOrPull| {
        found.pull_request.is_none() && is_marked(&found.user, found.body.as_deref(), login, marker)
    };
    let is_older = |found: &IssueOrPull| timestamp(found.created_at) + CLOCK_SLACK < since;
    for page in 1.. {
        let query = [("sort", "created"), ("direction", "desc")];
        let (issues, more) = list(client, &issue.repo.name, &query, page).await?;
        let last_page = !more || issues.last().is_none_or(is_older);
        if let Some(found) = issues.into_iter().find(is_ours) {
            return Ok(Some(outcome(issue, usable_type(client, issue).await?, found)));
        }
        if last_page {
            break;
        }
    }
    Ok(None)
}

pub(super) async fn issue_or_pull(
    client: &Client,
    repo: &str,
    number: u64,
) -> Result<Option<IssueOrPull>, Failure> {
    let call = client.call(repo, "read the issue", format!("/repos/{repo}/issues/{number}"));
    unless(&[404, 410], call.json().await)
}

/// Gives `None` also for a pull request, and for an issue that was transferred.
pub(super) async fn own_issue(
    client: &Client,
    repo: &str,
    number: u64,
) -> Result<Option<IssueOrPull>, Failure> {
    match issue_or_pull(client, repo, number).await?.filter(|found| found.pull_request.is_none()) {
        Some(found) if !has_moved(client, repo, number, &found).await? => Ok(Some(found)),
        _ => Ok(None),
    }
}

/// GitHub redirects to an issue that was transferred, which may have got the same number there.
async fn has_moved(
    client: &Client,
    repo: &str,
    number: u64,
    found: &IssueOrPull,
) -> Result<bool, Failure> {
    let is_in = |name: &str| {
        let end = format!("/repos/{name}").to_lowercase();
        found.repository_url.as_ref().is_none_or(|url| url.to_lowercase().ends_with(&end))
    };
    if found.number != number || is_in(repo) {
        return Ok(found.number != number);
    }
    // It redirects as well if the whole repository was renamed.
    let about: Value =
        client.call(repo, "show the repository", format!("/repos/{repo}")).json().await?;
    Ok(!is_in(about["full_name"].as_str().unwrap_or(repo)))
}

pub(super) async fn read(
    client: &Client,
    repo: &str,
    number: u64,
) -> Result<forge::Issue, Failure> {
    let problem = match issue_or_pull(client, repo, number).await? {
        None => format!(
            "{repo} has no issue #{number}. Check the number, and that Tollgate's account can see it."
        ),
        Some(found) if found.pull_request.is_some() => {
            format!("#{number} in {repo} is a pull request. Name an issue.")
        }
        Some(found) if has_moved(client, repo, number, &found).await? => {
            format!("Issue #{number} has moved from {repo} to {}. Name it there.", found.html_url)
        }
        Some(found) => return Ok(found.issue()),
    };
    Err(Failure::permanent(problem))
}

pub(super) async fn close(client: &Client, repo: &str, number: u64) -> Result<(), Failure> {
    // Closing it again would replace the reason that a person gave.
    if read(client, repo, number).await?.open {
        let call = client.call(repo, "close the issue", format!("/repos/{repo}/issues/{number}"));
        call.patch(json!({ "state": "closed", "state_reason": "completed" })).send().await?;
    }
    Ok(())
}

/// Anybody can copy a marker, so it counts only in what `login` wrote.
pub(super) fn is_marked(user: &Value, body: Option<&str>, login: &str, marker: &str) -> bool {
    user["login"].as_str().is_some_and(|author| author.eq_ignore_ascii_case(login))
        && body.is_some_and(|body| body.contains(marker))
}

/// Lists the repository's issue types. There are none for a personal account, or if we may not ask.
pub(super) async fn types(client: &Client, repo: &str) -> Result<Vec<String>, Failure> {
    let list = async |path: String| {
        let call = client.call(repo, "list the issue types", path).optional();
        unless(&[403, 404], call.json::<Vec<Value>>().await)
    };
    // An older Enterprise Server has only the organisation's list, which needs a permission.
    let owner = repo.split('/').next().unwrap_or(repo);
    let types = match list(format!("/repos/{repo}/issue-types")).await? {
        None => list(format!("/orgs/{owner}/issue-types")).await?,
        types => types,
    };
    let enabled = types.into_iter().flatten().filter(|found| found["is_enabled"] != false);
    Ok(enabled.filter_map(|found| Some(found["name"].as_str()?.to_owned())).collect())
}

async fn usable_type(client: &Client, issue: &NewIssue) -> Result<Option<String>, Failure> {
    let Some(wanted) = &issue.issue_type else { return Ok(None) };
    Ok(types(client, &issue.repo.name).await?.into_iter().find(|name| same(name, wanted)))
}

async fn list(
    client: &Client,
    repo: &str,
    query: &[(&str, &str)],
    page: u32,
) -> Result<(Vec<IssueOrPull>, bool), Failure> {
    let call = client.call(repo, "list the issues", format!("/repos/{repo}/issues"));
    let (issues, has_next) =
        call.query(query).query(&[("state", "all")]).page::<IssueOrPull>(page).await?;
    let more = has_next && !issues.is_empty();
    Ok((issues, more))
}

/// Without write access, GitHub creates the issue and silently leaves out labels and type.
fn outcome(wanted: &NewIssue, issue_type: Option<String>, found: IssueOrPull) -> Output {
    let has = found.label_names();
    let labels =
        wanted.labels.iter().filter(|it| !among(&has, it)).map(|it| format!("the label {it}"));
    let issue_type =
        issue_type.filter(|_| found.issue_type.is_null()).map(|name| format!("the type {name}"));
    let dropped = labels.chain(issue_type).collect();
    Output::Created { issue: IssueRef { number: found.number, url: found.html_url }, dropped }
}
