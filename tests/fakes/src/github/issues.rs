//! Listing, creating, labelling and closing issues.

use jiff::Timestamp;
use serde_json::Value;

use super::api::Outcome;
use super::auth::Caller;
use super::refusal::{error, malformed, unparsable, unprocessable};
use super::state::{Issue, Repository, State, now};
use super::{paging, relations, shapes};
use crate::wire::{Answer, Request};

pub(super) fn list(state: &State, repo: &Repository, request: &Request) -> Outcome {
    let wanted = choice(request, "state", &["open", "closed", "all"])?;
    let sort = choice(request, "sort", &["created", "updated", "comments"])?;
    let direction = choice(request, "direction", &["desc", "asc"])?;
    let since = request.param("since").map(|since| since.parse::<Timestamp>()).transpose();
    let since = since.map_err(|_| malformed("since", "since must be an ISO 8601 time"))?;
    let (creator, labels) = (request.param("creator"), request.param("labels").unwrap_or_default());

    let mut issues: Vec<_> = state
        .issues_of(&repo.full_name)
        .filter(|issue| repo.has_issues || issue.pull_request)
        .filter(|issue| wanted == "all" || issue.closed == (wanted == "closed"))
        .filter(|issue| since.is_none_or(|since| issue.updated_at >= since.as_second()))
        .filter(|issue| creator.as_ref().is_none_or(|creator| *creator == issue.author))
        .filter(|issue| {
            labels.split_terminator(',').all(|name| issue.labels.contains(&name.into()))
        })
        .collect();
    issues.sort_by_key(|issue| if sort == "updated" { issue.updated_at } else { issue.created_at });
    if direction == "desc" {
        issues.reverse();
    }
    Ok(page(state, request, &issues))
}

pub(super) fn page(state: &State, request: &Request, issues: &[&Issue]) -> Answer {
    paging::page(state, request, issues, |page| {
        page.iter().map(|issue| shapes::issue(state, issue)).collect()
    })
}

/// The first of `allowed` is the default.
pub(super) fn choice(request: &Request, name: &str, allowed: &[&str]) -> Result<String, Answer> {
    let given = request.param(name).unwrap_or_else(|| allowed[0].into());
    if !allowed.contains(&given.as_str()) {
        return Err(malformed(name, &format!("{name} must be one of {allowed:?}, not {given}")));
    }
    Ok(given)
}

pub(super) fn create(
    state: &mut State,
    repo: &Repository,
    caller: Caller,
    request: &Request,
) -> Outcome {
    let body = request.json_object().ok_or_else(unparsable)?;
    let mut issue = Issue {
        repo: repo.full_name.clone(),
        title: text(&body, "title", 256)?.trim().to_owned(),
        body: text(&body, "body", 65_536)?.to_owned(),
        author: caller.login().into(),
        created_at: now(),
        updated_at: now(),
        ..Issue::default()
    };
    if issue.title.is_empty() {
        return Err(malformed("title", "title can't be blank"));
    }
    let (labels, issue_type) = (labels(&body["labels"])?, text(&body, "type", 255)?);
    if repo.can_push {
        issue.labels = labels;
        issue.issue_type = known_type(state, repo, issue_type)?;
    }
    if !body["parent_issue_id"].is_null() {
        let parent = relations::named_by_id(state, repo, &body, "parent_issue_id")?;
        relations::check_room(state, &parent)?;
        issue.parent = Some(parent.number);
    }
    let issue = state.insert(issue);
    Ok(Answer::json(201, shapes::issue(state, &issue)))
}

pub(super) fn update(
    state: &mut State,
    repo: &Repository,
    issue: &Issue,
    caller: Caller,
    request: &Request,
) -> Outcome {
    let body = request.json_object().ok_or_else(unparsable)?;
    if !repo.can_push {
        return Err(error(403, "Must have admin rights to Repository."));
    }
    let closed = match body["state"].as_str() {
        Some(wanted @ ("open" | "closed")) => wanted == "closed",
        _ => return Err(malformed("state", "state must be open or closed")),
    };
    state.update_as(caller.login(), issue.id, |issue| issue.closed = closed);
    Ok(Answer::json(200, shapes::issue(state, &Issue { closed, ..issue.clone() })))
}

pub(super) fn add_labels(
    state: &mut State,
    issue: &Issue,
    caller: Caller,
    request: &Request,
) -> Outcome {
    let mut all = issue.labels.clone();
    let given = labels(&request.json_object().ok_or_else(unparsable)?["labels"])?;
    if given.is_empty() {
        return Err(malformed("labels", "labels must have at least one name"));
    }
    all.extend(given.into_iter().filter(|name| !issue.labels.contains(name)));
    set_labels(state, issue, caller, all)
}

pub(super) fn remove_label(
    state: &mut State,
    issue: &Issue,
    caller: Caller,
    name: &str,
) -> Outcome {
    let mut all = issue.labels.clone();
    all.retain(|label| !label.eq_ignore_ascii_case(name));
    if all == issue.labels {
        return Err(error(404, "Label does not exist"));
    }
    set_labels(state, issue, caller, all)
}

fn set_labels(state: &mut State, issue: &Issue, caller: Caller, labels: Vec<String>) -> Outcome {
    state.update_as(caller.login(), issue.id, |issue| issue.labels.clone_from(&labels));
    Ok(Answer::json(200, shapes::issue(state, &Issue { labels, ..issue.clone() })["labels"].take()))
}

pub(super) fn text<'a>(body: &'a Value, field: &str, limit: usize) -> Result<&'a str, Answer> {
    match &body[field] {
        Value::Null => Ok(""),
        Value::String(text) if text.chars().count() <= limit => Ok(text),
        Value::String(_) => {
            Err(malformed(field, &format!("{field} is too long (maximum is {limit} characters)")))
        }
        _ => Err(malformed(field, &format!("{field} is not a string"))),
    }
}

fn labels(given: &Value) -> Result<Vec<String>, Answer> {
    let name = |label: &Value| {
        let name = label.as_str().or(label["name"].as_str())?;
        (1..=50).contains(&name.chars().count()).then(|| name.to_owned())
    };
    let names = match given {
        Value::Null => Some(Vec::new()),
        _ => given.as_array().and_then(|labels| labels.iter().map(name).collect()),
    };
    names.ok_or_else(|| {
        malformed("labels", "labels must be an array of names of 1 to 50 characters")
    })
}

fn known_type(state: &State, repo: &Repository, name: &str) -> Result<Option<String>, Answer> {
    if name.is_empty() {
        return Ok(None);
    }
    let types = state.issue_types_of(repo.owner()).unwrap_or_default();
    let known = types.into_iter().find(|known| known.eq_ignore_ascii_case(name));
    known.map(Some).ok_or_else(|| unprocessable("type", &format!("{name} is not an issue type")))
}
