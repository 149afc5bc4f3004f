//! Routing, and the checks that come before every endpoint.

use super::auth::{self, Caller};
use super::refusal::{error, not_found};
use super::state::{Removal, Repository, State};
use super::{
    INSTALLATION_ID, actions, ci, comments, contents, events, issues, protection, pulls, relations,
    reviews, shapes,
};
use crate::wire::{Answer, Request};

pub(super) type Outcome = Result<Answer, Answer>;

pub(super) fn serve(state: &mut State, request: &Request) -> Outcome {
    if let Some(answer) = comments::attachment(state, request) {
        return answer;
    }
    if request.header("user-agent").is_empty() {
        let page = "Request forbidden by administrative rules: a User-Agent header is required.";
        return Err(Answer::text(403, page).violation("no User-Agent"));
    }
    if !["", "2022-11-28", "2026-03-10"].contains(&request.header("x-github-api-version")) {
        return Err(error(400, "Unsupported API version").violation("unknown API version"));
    }
    let path = request.decoded_path();
    let path = match path == format!("{}/graphql", state.site.prefix.trim_end_matches("/v3")) {
        true => "/graphql",
        false => path
            .strip_prefix(state.site.prefix)
            .filter(|it| *it != "/graphql")
            .ok_or_else(no_endpoint)?,
    };
    let segments: Vec<_> = path.split('/').skip(1).collect();
    let caller = auth::identify(state, request)?;
    let is_for_apps = matches!(
        segments[..],
        ["app", ..] | ["repos", _, _, "installation"] | ["repositories", _, "installation"]
    );
    if is_for_apps != (caller == Caller::App) {
        let why = "App endpoints take a JWT, and only they do";
        return Err(error(401, "Bad credentials").violation(why));
    }

    // What the App asks by itself is counted apart, and is too little to matter.
    if caller == Caller::App {
        return route(state, caller, request, &segments);
    }
    state.meter.admit()?;
    let answer = route(state, caller, request, &segments).unwrap_or_else(|refusal| refusal);
    let answer = state.meter.charge(request, answer);
    Ok(match state.token_ends.filter(|_| caller == Caller::Person) {
        Some(end) => {
            answer.header("github-authentication-token-expiration", end.strftime("%F %T UTC"))
        }
        None => answer,
    })
}

fn route(state: &mut State, caller: Caller, request: &Request, segments: &[&str]) -> Outcome {
    let ok = |body| Ok(Answer::json(200, body));
    match (request.method.as_str(), segments) {
        ("GET", ["user"]) if caller == Caller::Installation => {
            Err(error(403, "Resource not accessible by integration"))
        }
        ("GET", ["user"]) => ok(shapes::profile(&state.site, caller.login())),
        ("GET", ["users", login]) => ok(shapes::profile(&state.site, login)),
        ("GET", ["app", "installations"]) => {
            let first = state.repos.values().find(|repo| repo.app_installed);
            ok(first.map(|repo| shapes::installation(state, repo)).into_iter().collect())
        }
        ("POST", ["graphql"]) => reviews::graphql(state, request),
        ("GET", ["app"]) => ok(shapes::app(&state.site)),
        ("POST", ["app", "installations", id, "access_tokens"]) => match id.parse() {
            Ok(INSTALLATION_ID) => Ok(auth::issue_token(state, request)),
            _ => Err(not_found()),
        },
        ("GET", ["orgs", org, "issue-types"]) => {
            if caller == Caller::Installation {
                auth::need(state, caller, "issue_types", "read")?;
            }
            let names = state.issue_types_of(org).ok_or_else(not_found)?;
            ok(names.iter().map(|name| shapes::issue_type(name)).collect())
        }
        (_, ["repositories", id, rest @ ..]) => {
            let mut repos = state.repos.values();
            let repo = repos.find(|repo| shapes::id_of(&repo.full_name).to_string() == *id);
            let name = repo.ok_or_else(not_found)?.full_name.clone();
            let by_name = Vec::from_iter(
                ["repos"].into_iter().chain(name.split('/')).chain(rest.iter().copied()),
            );
            route(state, caller, request, &by_name)
        }
        (_, ["repos", owner, name, rest @ ..]) => {
            if let Some(moved) = redirect(state, request, &format!("{owner}/{name}")) {
                return Ok(moved);
            }
            let repo = state.repo(&format!("{owner}/{name}"));
            let visible = repo.filter(|repo| repo.app_installed || caller == Caller::Person);
            let repo = visible.cloned().ok_or_else(not_found)?;
            let answer = serve_repo(state, &repo, caller, request, rest)?;
            Ok(match state.scopes.as_ref().filter(|_| caller == Caller::Person) {
                Some(scopes) => answer.header("x-oauth-scopes", scopes),
                None => answer,
            })
        }
        _ => Err(no_endpoint()),
    }
}

/// A renamed repository is found by its id. Only a read is redirected for good.
fn redirect(state: &State, request: &Request, name: &str) -> Option<Answer> {
    let repo = state.repos.values().find(|repo| repo.former_name.as_deref() == Some(name))?;
    let by_id = format!("/repositories/{}", shapes::id_of(&repo.full_name));
    let path = request.path.replacen(&format!("/repos/{name}"), &by_id, 1);
    let status = if request.method == "GET" { 301 } else { 307 };
    let location = format!("{}{path}?{}", request.origin, request.query);
    Some(error(status, "Moved Permanently").header("location", location.trim_end_matches('?')))
}

fn serve_repo(
    state: &mut State,
    repo: &Repository,
    caller: Caller,
    request: &Request,
    segments: &[&str],
) -> Outcome {
    let level = if request.method == "GET" { "read" } else { "write" };
    let permission = match segments {
        ["pulls", ..] => Some("pull_requests"),
        ["check-runs", ..] | ["commits", .., "check-runs"] => Some("checks"),
        ["commits", .., "status"] | ["statuses", ..] => Some("statuses"),
        ["actions", ..] => Some("actions"),
        ["collaborators", ..] => Some("metadata"),
        _ => None,
    };
    permission.map_or(Ok(()), |name| auth::need(state, caller, name, level))?;
    match (request.method.as_str(), segments) {
        ("GET", ["pulls"]) => pulls::list(state, repo, request),
        ("POST", ["pulls"]) => pulls::create(state, repo, caller, request),
        ("POST", ["pulls", number, "requested_reviewers"]) => pulls::request_reviewers(
            state,
            repo,
            number.parse().map_err(|_| no_endpoint())?,
            request,
        ),
        ("PATCH", ["pulls", number]) => {
            pulls::update(state, repo, number.parse().map_err(|_| no_endpoint())?, request)
        }
        ("POST", ["pulls", number, "comments", id, "replies"]) => {
            reviews::reply(state, repo, caller, [number, id], request)
        }
        ("POST", [kind @ ("pulls" | "issues"), "comments", id, "reactions"]) => {
            comments::react(state, *kind == "pulls", id, request)
        }
        ("GET", ["issues", "comments", id]) => comments::get(state, id, request),
        ("PATCH", ["issues", "comments", id]) => comments::edit(state, caller, id, request),
        ("POST", ["statuses", commit]) => ci::add_status(state, repo, caller, commit, request),
        ("GET", ["pulls", number, rest @ ..]) => {
            let number = number.parse().map_err(|_| no_endpoint())?;
            let (issue, pull) = state.pull(&repo.full_name, number).ok_or_else(not_found)?;
            match rest {
                [] => pulls::read(state, repo, &issue, &pull),
                ["reviews", id] => reviews::get(state, &issue, &pull, id),
                ["files"] => pulls::files(state, repo, &pull, request),
                ["reviews"] => reviews::list(state, &issue, &pull, request),
                ["comments"] => reviews::remarks(state, &issue, &pull, request),
                _ => Err(no_endpoint()),
            }
        }
        ("GET", ["collaborators", login, "permission"]) => reviews::permission(state, repo, login),
        ("GET", ["commits", name @ .., "check-runs"]) => {
            ci::check_runs(state, repo, &name.join("/"), request)
        }
        ("GET", ["commits", name @ .., "status"]) => {
            ci::status(state, repo, &name.join("/"), request)
        }
        ("GET", ["check-runs", id, "annotations"]) => ci::annotations(state, repo, id, request),
        ("GET", ["actions", "jobs", id, "logs"]) => ci::log(state, repo, id),
        ("GET", ["actions", "runs"]) => ci::workflow_runs(state, request),
        ("GET", ["actions", "runs", id]) => actions::run(state, repo, id),
        ("GET", ["actions", "runs", id, "jobs"]) => actions::jobs(state, repo, id, request),
        ("POST", ["actions", "workflows", name, "dispatches"]) => {
            actions::dispatch(state, repo, caller, name, request)
        }
        ("GET", ["actions", "workflows", name, "runs"]) => {
            actions::runs(state, repo, name, request)
        }
        ("GET", ["actions", "runs", id, "artifacts"]) => {
            actions::artifacts(state, repo, id, request)
        }
        ("GET", ["actions", "artifacts", id, "zip"]) => actions::download(state, repo, id),
        ("GET", []) => Ok(Answer::json(200, shapes::repository(state, repo))),
        ("GET", ["issue-types"]) => {
            let names = state.issue_types_of(repo.owner()).ok_or_else(not_found)?;
            Ok(Answer::json(200, names.iter().map(|name| shapes::issue_type(name)).collect()))
        }
        ("GET", ["installation"]) => Ok(Answer::json(200, shapes::installation(state, repo))),
        ("GET", ["branches", name @ .., "protection"]) => {
            protection::classic(state, repo, caller, &name.join("/"))
        }
        ("GET", ["branches", name @ ..]) => protection::branch(state, repo, &name.join("/")),
        ("GET", ["rules", "branches", name @ ..]) => {
            protection::rules(state, repo, &name.join("/"), request)
        }
        ("GET", ["rulesets", id]) => protection::ruleset(repo, id),
        ("GET", ["readme"]) => contents::readme(&state.site, repo, request),
        ("GET", ["contents", path @ ..]) => {
            contents::get(&state.site, repo, request, &path.join("/"))
        }
        ("GET", ["issues"]) => issues::list(state, repo, request),
        ("POST", ["issues"]) if !repo.has_issues => Err(no_issues()),
        ("POST", ["issues"]) => issues::create(state, repo, caller, request),
        (method, ["issues", number, rest @ ..]) => {
            let number: u64 = number.parse().map_err(|_| no_endpoint())?;
            match state.removal_of(&repo.full_name, number) {
                Some(Removal::Deleted) => return Err(error(410, "This issue was deleted")),
                Some(Removal::Transferred { repo, number }) => {
                    let location = format!("{}/repos/{repo}/issues/{number}", state.site.api());
                    return Err(error(301, "Moved Permanently").header("location", location));
                }
                None => {}
            }
            let issue = state.issues_of(&repo.full_name).find(|issue| issue.number == number);
            if !repo.has_issues && !issue.is_some_and(|issue| issue.pull_request) {
                return Err(no_issues());
            }
            let issue = issue.cloned().ok_or_else(not_found)?;
            match (method, rest) {
                ("GET", []) => Ok(comments::in_full(state, request, shapes::issue(state, &issue))),
                ("PATCH", []) => issues::update(state, repo, &issue, caller, request),
                ("GET", ["comments"]) => comments::list(state, &issue, request),
                ("POST", ["comments"]) => {
                    let name = if issue.pull_request { "pull_requests" } else { "issues" };
                    auth::need(state, caller, name, level)?;
                    comments::add(state, &issue, caller, request)
                }
                ("POST", ["labels"]) => issues::add_labels(state, &issue, caller, request),
                // A slash in the name has to be escaped.
                ("DELETE", ["labels", name @ ..])
                    if request.path.rsplit('/').nth(1) == Some("labels") =>
                {
                    issues::remove_label(state, &issue, caller, &name.join("/"))
                }
                ("GET", ["events"]) => events::list(state, &issue, request),
                ("GET", ["parent"]) => relations::parent(state, &issue),
                ("GET", ["sub_issues"]) => relations::sub_issues(state, &issue, request),
                ("POST", ["sub_issues"]) => relations::add_sub_issue(state, repo, &issue, request),
                ("GET", ["dependencies", "blocked_by"]) => {
                    relations::blockers(state, &issue, request)
                }
                ("POST", ["dependencies", "blocked_by"]) => {
                    relations::add_blocker(state, repo, &issue, request)
                }
                _ => Err(no_endpoint()),
            }
        }
        _ => Err(no_endpoint()),
    }
}

fn no_issues() -> Answer {
    error(410, "Issues are disabled for this repo")
}

fn no_endpoint() -> Answer {
    not_found().violation("no such endpoint")
}
