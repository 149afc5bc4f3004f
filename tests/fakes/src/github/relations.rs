//! Sub-issues and dependencies. Both name the other issue by its id, never by its number.
//! Unlike GitHub, this fake relates issues only within one repository.

use std::iter::successors;

use serde_json::Value;

use super::api::Outcome;
use super::refusal::{error, malformed, not_found, unparsable, unprocessable};
use super::state::{Issue, Repository, State};
use super::{issues, shapes};
use crate::wire::{Answer, Request};

const MAX_SUB_ISSUES: usize = 100;
const MAX_LEVELS: usize = 8;

pub(super) fn parent(state: &State, issue: &Issue) -> Outcome {
    let parent = lineage(state, issue).nth(1).ok_or_else(not_found)?;
    Ok(Answer::json(200, shapes::issue(state, parent)))
}

pub(super) fn sub_issues(state: &State, parent: &Issue, request: &Request) -> Outcome {
    Ok(issues::page(state, request, &children(state, parent)))
}

pub(super) fn blockers(state: &State, blocked: &Issue, request: &Request) -> Outcome {
    let issues = state.issues_of(&blocked.repo);
    let blockers: Vec<_> =
        issues.filter(|other| blocked.blocked_by.contains(&other.number)).collect();
    Ok(issues::page(state, request, &blockers))
}

pub(super) fn add_sub_issue(
    state: &mut State,
    repo: &Repository,
    parent: &Issue,
    request: &Request,
) -> Outcome {
    let body = request.json_object().ok_or_else(unparsable)?;
    let child = named_by_id(state, repo, &body, "sub_issue_id")?;
    if lineage(state, parent).any(|above| above.id == child.id) {
        return Err(malformed("sub_issue_id", "An issue may not be its own ancestor"));
    }
    if child.parent.is_some_and(|old| old == parent.number || body["replace_parent"] != true) {
        let why =
            "Issue may not contain duplicate sub-issues and Sub issue may only have one parent";
        return Err(unprocessable("sub_issue_id", why));
    }
    check_room(state, parent)?;
    state.update(child.id, |child| child.parent = Some(parent.number));
    Ok(Answer::json(201, shapes::issue(state, parent)))
}

pub(super) fn add_blocker(
    state: &mut State,
    repo: &Repository,
    blocked: &Issue,
    request: &Request,
) -> Outcome {
    let body = request.json_object().ok_or_else(unparsable)?;
    let blocker = named_by_id(state, repo, &body, "issue_id")?;
    if blocked.pull_request
        || blocker.id == blocked.id
        || blocker.blocked_by.contains(&blocked.number)
    {
        return Err(malformed("issue_id", "This issue cannot be blocked by that one"));
    }
    if blocked.blocked_by.contains(&blocker.number) {
        return Err(unprocessable("issue_id", "Target issue has already been taken"));
    }
    state.update(blocked.id, |blocked| blocked.blocked_by.push(blocker.number));
    Ok(Answer::json(201, shapes::issue(state, blocked)))
}

/// The issue whose id is in `field`, if the caller may relate it to another.
pub(super) fn named_by_id(
    state: &State,
    repo: &Repository,
    body: &Value,
    field: &str,
) -> Result<Issue, Answer> {
    let id = body[field].as_u64();
    let id = id.ok_or_else(|| malformed(field, &format!("{field} must be an integer")))?;
    let mut issues = state.issues_of(&repo.full_name);
    let issue = issues.find(|issue| issue.id == id && !issue.pull_request).ok_or_else(|| {
        not_found().violation(format!("{field} {id} is not the id of an issue; is it a number?"))
    })?;
    if !repo.can_push {
        return Err(error(403, "You do not have permission to relate issues here"));
    }
    Ok(issue.clone())
}

pub(super) fn check_room(state: &State, parent: &Issue) -> Result<(), Answer> {
    if parent.pull_request {
        return Err(malformed("parent", "A pull request cannot have sub-issues"));
    }
    if children(state, parent).len() >= MAX_SUB_ISSUES
        || lineage(state, parent).count() >= MAX_LEVELS
    {
        return Err(unprocessable("parent", "Parent cannot have more sub-issues"));
    }
    Ok(())
}

fn children<'a>(state: &'a State, parent: &'a Issue) -> Vec<&'a Issue> {
    state.issues_of(&parent.repo).filter(|issue| issue.parent == Some(parent.number)).collect()
}

/// The issue, its parent, and so on upwards.
fn lineage<'a>(state: &'a State, issue: &'a Issue) -> impl Iterator<Item = &'a Issue> {
    successors(Some(issue), |below| {
        state.issues_of(&below.repo).find(|above| Some(above.number) == below.parent)
    })
}
