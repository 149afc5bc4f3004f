//! Check runs, commit statuses, and the logs of Actions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::api::Outcome;
use super::auth::Caller;
use super::issues::{choice, text};
use super::paging;
use super::pull_state::{CheckRun, CommitStatus, Remark, Status};
use super::refusal::{error, malformed, not_found, unparsable};
use super::shapes::{self, fill, time};
use super::state::{Repository, State, now};
use crate::wire::{Answer, Request};

pub(super) fn check_runs(
    state: &State,
    repo: &Repository,
    name: &str,
    request: &Request,
) -> Outcome {
    let commit = repo.git.commit(name);
    let commit = commit.ok_or_else(|| error(404, &format!("No commit found for SHA: {name}")))?;
    let of_commit = |run: &&CheckRun| run.repo == repo.full_name && run.commit == commit;
    let mut runs: Vec<_> = state.check_runs.iter().filter(of_commit).collect();
    if choice(request, "filter", &["latest", "all"])? == "latest" {
        runs = latest(runs, |run| (run.check.name.clone(), run.suite()));
    }
    Ok(paging::page(state, request, &runs, |page| {
        let page: Value = page.iter().map(|run| check_run(state, run)).collect();
        json!({"total_count": runs.len(), "check_runs": page})
    }))
}

fn latest<T, K: Ord>(all: Vec<&T>, name: impl Fn(&T) -> K) -> Vec<&T> {
    all.into_iter().map(|it| (name(it), it)).collect::<BTreeMap<_, _>>().into_values().collect()
}

fn check_run(state: &State, run @ CheckRun { id, repo, commit, check }: &CheckRun) -> Value {
    let url = format!("{}/repos/{repo}/check-runs/{id}", state.site.api());
    let mut app = shapes::app(&state.site);
    app["slug"] = json!(if check.log.is_some() { "github-actions" } else { "other-ci" });
    let done = check.is_completed();
    json!({
        "id": id,
        "node_id": format!("CR_{id}"),
        "name": check.name,
        "head_sha": commit,
        "status": if done { "completed" } else { &check.state },
        "conclusion": done.then_some(&check.state),
        "url": url,
        "html_url": format!("{}/{repo}/runs/{id}", state.site.web),
        "details_url": null,
        "external_id": null,
        "started_at": time(check.changed_at),
        "completed_at": done.then(|| time(check.changed_at)),
        "check_suite": {"id": run.suite()},
        "app": app,
        "pull_requests": [],
        "output": {
            "title": null,
            "summary": check.summary,
            "text": null,
            "annotations_count": check.annotations.len(),
            "annotations_url": format!("{url}/annotations"),
        },
    })
}

pub(super) fn annotations(
    state: &State,
    repo: &Repository,
    id: &str,
    request: &Request,
) -> Outcome {
    let annotation = |Remark { path, line, text }: &Remark| {
        let mut shape = json!({"path": path, "message": text, "annotation_level": "failure"});
        fill(&mut shape, "start_line end_line", *line);
        fill(&mut shape, "start_column end_column title raw_details", Value::Null);
        fill(&mut shape, "blob_href", &*state.site.web);
        shape
    };
    let annotations = &run_of(state, repo, id)?.check.annotations;
    Ok(paging::page(state, request, annotations, |page| page.iter().map(annotation).collect()))
}

pub(super) fn status(state: &State, repo: &Repository, name: &str, request: &Request) -> Outcome {
    let commit = repo.git.commit(name).ok_or_else(not_found)?;
    let statuses = latest_statuses(state, &repo.full_name, &commit);
    let any = |states: &[&str]| statuses.iter().any(|it| states.contains(&&*it.said.state));
    // With no statuses at all, the whole is pending too.
    let whole = match (any(&["failure", "error"]), statuses.is_empty() || any(&["pending"])) {
        (true, _) => "failure",
        (_, true) => "pending",
        _ => "success",
    };
    let url = format!("{}/repos/{}/commits/{commit}", state.site.api(), repo.full_name);
    Ok(paging::page(state, request, &statuses, |page| {
        json!({
            "state": whole,
            "sha": commit,
            "total_count": statuses.len(),
            "statuses": page.iter().map(|it| status_shape(state, it)).collect::<Value>(),
            "repository": shapes::repository(state, repo),
            "commit_url": url,
            "url": format!("{url}/status"),
        })
    }))
}

/// The latest of each context.
pub(super) fn latest_statuses<'a>(state: &'a State, repo: &str, commit: &str) -> Vec<&'a Status> {
    let of_commit = |it: &&Status| it.repo == repo && it.commit == commit;
    latest(state.statuses.iter().filter(of_commit).collect(), |it| it.said.name.clone())
}

fn status_shape(state: &State, Status { id, repo, commit, said, at }: &Status) -> Value {
    json!({
        "id": id,
        "node_id": format!("SC_{id}"),
        "url": format!("{}/repos/{repo}/statuses/{commit}", state.site.api()),
        "context": said.name,
        "state": said.state,
        "description": said.description,
        "target_url": said.url,
        "avatar_url": null,
        "created_at": time(*at),
        "updated_at": time(*at),
    })
}

pub(super) fn add_status(
    state: &mut State,
    repo: &Repository,
    caller: Caller,
    commit: &str,
    request: &Request,
) -> Outcome {
    let fields = request.json_object().ok_or_else(unparsable)?;
    if !repo.can_push {
        return Err(not_found());
    }
    if repo.git.commit(commit).is_none_or(|found| found != commit) {
        return Err(error(422, &format!("No commit found for SHA: {commit}")));
    }
    let said = CommitStatus::new(
        text(&fields, "context", 255)?,
        text(&fields, "state", 255)?,
        text(&fields, "description", 140)?,
        fields["target_url"].as_str(),
    );
    if !["error", "failure", "pending", "success"].contains(&&*said.state) {
        return Err(malformed("state", "state is not included in the list"));
    }
    if said.description.chars().any(|c| c.len_utf8() == 4) {
        return Err(malformed("description", "description doesn't accept 4-byte Unicode"));
    }
    if said.has_bad_url() {
        return Err(malformed("target_url", "target_url must use http(s) scheme"));
    }
    let status = Status {
        id: state.new_id(),
        repo: repo.full_name.clone(),
        commit: commit.into(),
        said,
        at: now(),
    };
    let mut shape = status_shape(state, &status);
    shape["creator"] = shapes::account(&state.site, caller.login(), "User");
    state.statuses.push(status);
    Ok(Answer::json(201, shape))
}

/// Only jobs are kept, so a run has just what leads from a job's suite to its workflow.
pub(super) fn workflow_runs(state: &State, request: &Request) -> Outcome {
    let of_commit = |run: &&CheckRun| request.param("head_sha").is_some_and(|it| it == run.commit);
    let started = |run: &CheckRun| {
        let workflow = shapes::id_of(run.check.workflow.as_ref()?);
        Some(json!({"check_suite_id": run.suite(), "workflow_id": workflow}))
    };
    let runs = Vec::from_iter(state.check_runs.iter().filter(of_commit).filter_map(started));
    Ok(paging::page(
        state,
        request,
        &runs,
        |page| json!({"total_count": runs.len(), "workflow_runs": page}),
    ))
}

pub(super) fn log(state: &State, repo: &Repository, id: &str) -> Outcome {
    run_of(state, repo, id)?.check.log.as_ref().ok_or_else(not_found)?;
    Ok(Answer::text(302, "").header("location", format!("{}/logs/{id}", state.site.storage)))
}

pub(super) fn stored_log(state: &mut State, request: &Request) -> Outcome {
    if !request.header("authorization").is_empty() {
        return Err(Answer::text(403, "").violation("the token was sent to another host"));
    }
    if request.path.starts_with("/artifacts/") {
        let empty_archive = [&b"PK\x05\x06"[..], &[0; 18]].concat();
        return Ok(Answer::bytes("application/zip", empty_archive));
    }
    let run = state.check_runs.iter().find(|run| request.path == format!("/logs/{}", run.id));
    let log = run.and_then(|run| run.check.log.as_ref()).ok_or_else(|| Answer::text(404, ""))?;
    let after = ["##[error]Process completed with exit code 1.", "Post job cleanup."];
    let lines =
        ["##[group]Run the step", "##[endgroup]"].into_iter().chain(log.lines()).chain(after);
    let stamped: String =
        lines.map(|line| format!("2020-01-01T00:00:00.0000000Z {line}\n")).collect();
    Ok(Answer::text(200, format!("\u{feff}{stamped}")))
}

fn run_of<'a>(state: &'a State, repo: &Repository, id: &str) -> Result<&'a CheckRun, Answer> {
    let is_it = |run: &&CheckRun| run.repo == repo.full_name && run.id.to_string() == id;
    state.check_runs.iter().find(is_it).ok_or_else(not_found)
}
