//! What issues and merge requests have in common: lists, labels and states.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::{Outcome, Visit, malformed, ok, text};
use super::state::{Issue, Key, Role, now};
use super::{TOKEN_LOGIN, account_id, commands, shapes};
use crate::wire::Answer;

const MAX_TITLE_CHARS: usize = 255;
pub(super) const MAX_TEXT_CHARS: usize = 1_000_000;

pub(super) fn list(visit: &Visit, merges: bool) -> Outcome {
    let mut known = vec!["state", "order_by", "sort", "updated_after", "labels", "author_id"];
    let mut states = vec!["all", "opened", "closed"];
    if merges {
        known.push("source_branch");
        states.push("merged");
    } else {
        known.push("issue_type");
        visit.choice("issue_type", &["issue", "incident", "test_case", "task"])?;
    }
    let (state, param) = (visit.choice("state", &states)?, |name| visit.request.param(name));
    let since = param("updated_after").map(|it| it.parse::<Timestamp>()).transpose();
    let since = since.map_err(|_| malformed("updated_after is invalid"))?;
    let labels = param("labels").unwrap_or_default();
    let fits = |it: &&Issue| {
        it.source.is_some() == merges
            && ["all", it.state()].contains(&state)
            && since.is_none_or(|since| it.updated_at >= since.as_millisecond())
            && names(&labels).all(|name| it.labels.iter().any(|has| has == name))
            && param("author_id").is_none_or(|id| id == account_id(&it.author).to_string())
            && param("issue_type").is_none_or(|name| name == it.issue_type())
            && param("source_branch")
                .is_none_or(|name| it.source.iter().any(|it| it.branch == name))
    };
    let mut found = Vec::from_iter(visit.project.items.iter().filter(fits));
    if visit.choice("order_by", &["created_at", "updated_at"])? == "updated_at" {
        found.sort_by_key(|it| it.updated_at);
    }
    if visit.choice("sort", &["desc", "asc"])? == "desc" {
        found.reverse();
    }
    visit.page(&known, found.into_iter().map(|it| shapes::item(visit.project, it)).collect())
}

/// Those in use. Unlike the filter of a list, the search ignores case.
pub(super) fn labels(visit: &Visit) -> Outcome {
    let part = visit.request.param("search").unwrap_or_default().to_lowercase();
    let all = BTreeSet::from_iter(visit.project.items.iter().flat_map(|item| &item.labels));
    let found = all.into_iter().filter(|name| name.to_lowercase().contains(&part));
    visit.page(&["search"], found.map(|name| json!({ "name": name })).collect())
}

pub(super) fn create(visit: &mut Visit) -> Outcome {
    let fields = visit.fields(&["title"], &["description", "labels"])?;
    add(visit, &fields, Issue::default())
}

/// Stores a new issue or merge request, and runs the quick actions of its description.
pub(super) fn add(visit: &mut Visit, fields: &Value, item: Issue) -> Outcome {
    let title = within(fields, "title", MAX_TITLE_CHARS)?.trim().into();
    let (body, commands) = commands::extract(within(fields, "description", MAX_TEXT_CHARS)?);
    let key = visit.project.insert(Issue { title, body, author: TOKEN_LOGIN.into(), ..item });
    set_labels(visit, key, &label_list(&fields["labels"]), true);
    commands::run(visit, key, commands);
    Ok(Answer::json(201, shown(visit, key)))
}

pub(super) fn update(visit: &mut Visit, key: Key) -> Outcome {
    let fields = visit.fields(
        &[],
        &["add_labels", "remove_labels", "state_event", "reviewer_ids", "description"],
    )?;
    if item(visit, key).author != TOKEN_LOGIN {
        visit.need(if matches!(key, Key::Issue(_)) { Role::Reporter } else { Role::Developer })?;
    }
    match fields["state_event"].as_str() {
        None => {}
        Some(event @ ("close" | "reopen")) => {
            item(visit, key).set_closed(TOKEN_LOGIN, event == "close")
        }
        Some(_) => return Err(malformed("state_event does not have a valid value")),
    }
    set_labels(visit, key, &label_list(&fields["add_labels"]), true);
    set_labels(visit, key, &label_list(&fields["remove_labels"]), false);
    if let Some(ids) = fields["reviewer_ids"].as_array() {
        // Whoever cannot read the project is dropped, and without Premium all but the first.
        let members = || visit.project.roles.iter().filter(|(_, role)| **role != Role::None);
        let login = |id: &Value| Some(members().find(|(it, _)| *id == account_id(it))?.0.clone());
        let most = if visit.is_premium { ids.len() } else { 1 };
        let reviewers = ids.iter().filter_map(login).take(most).collect();
        item(visit, key).reviewers = reviewers;
    }
    if !fields["description"].is_null() {
        let (body, commands) = commands::extract(within(&fields, "description", MAX_TEXT_CHARS)?);
        let edited = item(visit, key);
        (edited.body, edited.updated_at) = (body, now());
        commands::run(visit, key, commands);
    }
    ok(shown(visit, key))
}

/// GitLab takes a list, or names with commas between them.
fn label_list(given: &Value) -> String {
    match given.as_array() {
        Some(names) => Vec::from_iter(names.iter().map(text)).join(","),
        None => text(given).into(),
    }
}

/// A Guest's are dropped in silence.
pub(super) fn set_labels(visit: &mut Visit, key: Key, list: &str, on: bool) {
    let (may, is_premium) = (visit.need(Role::Reporter).is_ok(), visit.is_premium);
    for name in names(list).filter(|_| may) {
        item(visit, key).set_label(TOKEN_LOGIN, name, on, is_premium);
    }
}

pub(super) fn item<'a>(visit: &'a mut Visit, key: Key) -> &'a mut Issue {
    visit.project.item(key).expect("the route has found it")
}

fn shown(visit: &mut Visit, key: Key) -> Value {
    let item = item(visit, key).clone();
    shapes::item(visit.project, &item)
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty())
}

pub(super) fn within<'a>(
    fields: &'a Value,
    name: &str,
    max_chars: usize,
) -> Result<&'a str, Answer> {
    match text(&fields[name]) {
        text if text.chars().count() <= max_chars => Ok(text),
        _ => Err(malformed(&format!("{name} is too long (maximum is {max_chars} characters)"))),
    }
}
