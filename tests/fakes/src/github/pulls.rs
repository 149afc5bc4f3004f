//! Opening, editing, listing and reading pull requests. There is no route that merges.

use serde_json::json;

use super::api::Outcome;
use super::auth::Caller;
use super::issues::{choice, text};
use super::pull_state::PullRecord;
use super::refusal::{custom, error, malformed, not_found, unparsable, unprocessable};
use super::shapes::fill;
use super::state::{Issue, Repository, State, now};
use super::{paging, pull_shapes};
use crate::wire::{Answer, Request};

pub(super) fn list(state: &mut State, repo: &Repository, request: &Request) -> Outcome {
    let wanted = choice(request, "state", &["open", "closed", "all"])?;
    // Without an owner, GitHub ignores the filter.
    let head = request.param("head").filter(|head| head.contains(':'));
    let mut pulls = state.pulls_of(&repo.full_name);
    pulls.retain(|(issue, pull)| {
        let is_from = |(owner, branch): (&str, &str)| {
            owner.eq_ignore_ascii_case(pull.fork.as_deref().unwrap_or(repo.owner()))
                && branch == pull.branch
        };
        (wanted == "all" || issue.closed == (wanted == "closed"))
            && head.as_deref().and_then(|head| head.split_once(':')).is_none_or(is_from)
    });
    if choice(request, "sort", &["created", "updated"])? == "updated" {
        pulls.sort_by_key(|(issue, _)| issue.updated_at);
    }
    // Unless it is told, GitHub sorts by anything but creation upwards.
    let directions = if request.param("sort").is_some_and(|it| it != "created") {
        ["asc", "desc"]
    } else {
        ["desc", "asc"]
    };
    if choice(request, "direction", &directions)? == "desc" {
        pulls.reverse();
    }
    let tips = repo.git.tips();
    Ok(paging::page(state, request, &pulls, |page| {
        page.iter()
            .map(|(issue, pull)| pull_shapes::listed(state, repo, issue, pull, &tips))
            .collect()
    }))
}

/// After the base or the head has moved, the first read only sets off the test merge.
pub(super) fn read(
    state: &mut State,
    repo: &Repository,
    issue: &Issue,
    pull: &PullRecord,
) -> Outcome {
    let mut shape = pull_shapes::whole(state, repo, issue, pull);
    let sides = [shape["base"]["sha"].as_str().unwrap_or_default().to_owned(), pull.head.clone()];
    match &pull.test_merge {
        _ if issue.closed => {}
        Some((tried, works)) if *tried == sides => {
            shape["mergeable"] = json!(works);
            shape["mergeable_state"] = json!(if *works { "clean" } else { "dirty" });
        }
        _ => {
            let works = !repo.git.conflict(&sides[0], &sides[1]);
            state
                .pulls
                .insert(issue.id, PullRecord { test_merge: Some((sides, works)), ..pull.clone() });
        }
    }
    Ok(Answer::json(200, shape))
}

fn get(state: &State, repo: &Repository, issue: &Issue, pull: &PullRecord) -> Outcome {
    Ok(Answer::json(200, pull_shapes::whole(state, repo, issue, pull)))
}

pub(super) fn files(
    state: &State,
    repo: &Repository,
    pull: &PullRecord,
    request: &Request,
) -> Outcome {
    let renames = repo.git.renames(&pull.base, &pull.head);
    let file = |(path, patch): &(String, String)| {
        let count = |sign| patch.lines().filter(|line| line.starts_with(sign)).count();
        let (added, removed) = (count('+'), count('-'));
        let mut file =
            json!({"filename": path, "status": "modified", "sha": pull.head, "patch": patch});
        (file["additions"], file["deletions"]) = (json!(added), json!(removed));
        file["changes"] = json!(added + removed);
        fill(&mut file, "blob_url raw_url contents_url", &*state.site.web);
        if let Some(old) = renames.get(path) {
            (file["status"], file["previous_filename"]) = (json!("renamed"), json!(old));
        }
        file
    };
    let patches = repo.git.patches(&pull.base, &pull.head).unwrap_or_default();
    Ok(paging::page(state, request, &patches, |page| page.iter().map(file).collect()))
}

pub(super) fn create(
    state: &mut State,
    repo: &Repository,
    caller: Caller,
    request: &Request,
) -> Outcome {
    let fields = request.json_object().ok_or_else(unparsable)?;
    let (title, body) = (text(&fields, "title", 256)?.trim(), text(&fields, "body", 65_536)?);
    let (branch, base) = (text(&fields, "head", 255)?, text(&fields, "base", 255)?);
    let branch = branch.strip_prefix(&format!("{}:", repo.owner())).unwrap_or(branch);
    let draft = fields["draft"] == true;
    if title.is_empty() {
        return Err(malformed("title", "title can't be blank"));
    }
    if !repo.can_push {
        return Err(custom("PullRequest", "must be a collaborator"));
    }
    let head = repo.git.tip(branch).ok_or_else(|| unprocessable("head", "head is invalid"))?;
    let base_tip = repo.git.tip(base).ok_or_else(|| unprocessable("base", "base is invalid"))?;
    if draft && !repo.has_drafts {
        return Err(error(422, "Draft pull requests are not supported in this repository."));
    }
    let is_twin = |(issue, pull): &(Issue, PullRecord)| {
        !issue.closed && pull.fork.is_none() && pull.branch == branch && pull.base == base
    };
    if state.pulls_of(&repo.full_name).iter().any(is_twin) {
        let why = format!("A pull request already exists for {}:{branch}.", repo.owner());
        return Err(custom("PullRequest", &why));
    }
    if repo.git.contains(&base_tip, &head) {
        return Err(custom("PullRequest", &format!("No commits between {base} and {branch}")));
    }
    let issue = state.insert(Issue {
        repo: repo.full_name.clone(),
        title: title.into(),
        body: body.into(),
        author: caller.login().into(),
        pull_request: true,
        created_at: now(),
        updated_at: now(),
        ..Issue::default()
    });
    let (branch, base) = (branch.into(), base.into());
    let pull = PullRecord { branch, base, head, draft, ..PullRecord::default() };
    state.pulls.insert(issue.id, pull.clone());
    Ok(Answer::json(201, pull_shapes::whole(state, repo, &issue, &pull)))
}

/// Only the body can be changed, so that a call which closes one or moves its base is noticed.
pub(super) fn update(
    state: &mut State,
    repo: &Repository,
    number: u64,
    request: &Request,
) -> Outcome {
    let fields = request.json_object().ok_or_else(unparsable)?;
    let (mut issue, pull) = state.pull(&repo.full_name, number).ok_or_else(not_found)?;
    if fields.as_object().is_none_or(|all| !all.keys().eq(["body"])) {
        return Err(malformed("body", "only the body of a pull request may be changed"));
    }
    issue.body = text(&fields, "body", 65_536)?.into();
    state.update(issue.id, |stored| stored.body.clone_from(&issue.body));
    get(state, repo, &issue, &pull)
}

/// One name without access refuses them all. A login that GitHub does not know is passed over.
pub(super) fn request_reviewers(
    state: &mut State,
    repo: &Repository,
    number: u64,
    request: &Request,
) -> Outcome {
    let fields = request.json_object().ok_or_else(unparsable)?;
    let (issue, mut pull) = state.pull(&repo.full_name, number).ok_or_else(not_found)?;
    let names =
        |key: &str| fields[key].as_array().into_iter().flatten().filter_map(|it| it.as_str());
    if names("reviewers").chain(names("team_reviewers")).any(|name| name.contains(['@', '/'])) {
        return Err(malformed("reviewers", "a name is neither a login nor a slug"));
    }
    if names("reviewers").any(|login| login == issue.author) {
        return Err(error(422, "Review cannot be requested from pull request author."));
    }
    let people = names("reviewers").filter(|it| repo.access.contains_key(*it)).map(String::from);
    let teams = names("team_reviewers").map(|slug| format!("{}/{slug}", repo.owner()));
    for name in people.chain(teams) {
        if repo.role(&name) == "none" {
            return Err(error(422, "Reviews may only be requested from collaborators."));
        }
        if !pull.reviewers.contains(&name) {
            pull.reviewers.push(name);
        }
    }
    state.pulls.insert(issue.id, pull.clone());
    Ok(Answer::json(201, pull_shapes::listed(state, repo, &issue, &pull, &repo.git.tips())))
}
