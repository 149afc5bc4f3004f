//! GitHub's JSON, with every field that its OpenAPI description requires.

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::state::{Issue, Repository, Site, State};
use super::{APP_ID, APP_SLUG, INSTALLATION_ID, TOKEN_LOGIN};

/// When accounts, Apps and repositories came to be.
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

pub(super) fn time(second: i64) -> String {
    Timestamp::from_second(second).expect("a time near the present").to_string()
}

/// A stable id for something known by name.
pub(super) fn id_of(name: &str) -> u32 {
    let digest = Sha256::digest(name);
    u32::from_be_bytes([0, digest[0], digest[1], digest[2]])
}

/// Gives each of these fields, which no client of ours reads, the same value.
pub(super) fn fill(shape: &mut Value, fields: &str, value: impl Into<Value>) {
    let value = value.into();
    fields.split_whitespace().for_each(|field| shape[field] = value.clone());
}

pub(super) fn account(site: &Site, login: &str, kind: &str) -> Value {
    let escaped = login.replace("[bot]", "%5Bbot%5D");
    let url = format!("{}/users/{escaped}", site.api());
    let mut account = json!({
        "login": login,
        "id": id_of(login),
        "node_id": format!("U_{}", id_of(login)),
        "avatar_url": format!("{}/{escaped}.png", site.web),
        "gravatar_id": "",
        "url": url,
        "html_url": format!("{}/{escaped}", site.web),
        "organizations_url": format!("{url}/orgs"),
        "type": if login.ends_with("[bot]") { "Bot" } else { kind },
        "site_admin": false,
    });
    for list in
        "followers following gists starred subscriptions repos events received_events".split(' ')
    {
        account[format!("{list}_url")] = json!(format!("{url}/{list}"));
    }
    account
}

/// An account on its own page.
pub(super) fn profile(site: &Site, login: &str) -> Value {
    let mut profile = account(site, login, "User");
    fill(&mut profile, "name company blog location email hireable bio", Value::Null);
    fill(&mut profile, "public_repos public_gists followers following", 0);
    fill(&mut profile, "created_at updated_at", LONG_AGO);
    profile
}

pub(super) fn owner(state: &State, repo: &Repository) -> Value {
    account(&state.site, repo.owner(), "Organization")
}

pub(super) fn app(site: &Site) -> Value {
    json!({
        "id": APP_ID,
        "node_id": format!("A_{APP_ID}"),
        "slug": APP_SLUG,
        "name": "Tollgate",
        "description": null,
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
        "owner": account(site, TOKEN_LOGIN, "User"),
        "external_url": site.web,
        "html_url": format!("{}/apps/{APP_SLUG}", site.web),
        "permissions": site.permissions,
        "events": [],
    })
}

pub(super) fn installation(state: &State, repo: &Repository) -> Value {
    let owner = owner(state, repo);
    json!({
        "id": INSTALLATION_ID,
        "app_id": APP_ID,
        "app_slug": APP_SLUG,
        "account": owner,
        "target_id": owner["id"],
        "target_type": owner["type"],
        "html_url": format!("{}/settings/installations/{INSTALLATION_ID}", state.site.web),
        "repositories_url": format!("{}/installation/repositories", state.site.api()),
        "single_file_name": null,
        "suspended_at": null,
        "suspended_by": null,
        "created_at": LONG_AGO,
        "updated_at": LONG_AGO,
        "access_tokens_url":
            format!("{}/app/installations/{INSTALLATION_ID}/access_tokens", state.site.api()),
        "repository_selection": "selected",
        "permissions": state.site.permissions,
        "events": [],
    })
}

pub(super) fn repository(state: &State, repo: &Repository) -> Value {
    let (name, push, admin) = (&repo.full_name, repo.can_push, repo.role(TOKEN_LOGIN) == "admin");
    let url = format!("{}/repos/{name}", state.site.api());
    let html_url = format!("{}/{name}", state.site.web);
    let mut shape = json!({
        "id": id_of(name),
        "node_id": format!("R_{}", id_of(name)),
        "name": name.rsplit('/').next(),
        "full_name": name,
        "owner": owner(state, repo),
        "private": !repo.is_public,
        "archived": false,
        "url": url,
        "html_url": html_url,
        "default_branch": repo.default_branch,
        "has_issues": repo.has_issues,
        "permissions": {"admin": admin, "maintain": admin, "push": push, "triage": push, "pull": true},
    });
    let links = "archive assignees blobs branches collaborators comments commits compare contents \
        contributors deployments downloads events forks git_commits git_refs git_tags hooks \
        issue_comment issue_events issues keys labels languages merges milestones notifications \
        pulls releases stargazers statuses subscribers subscription tags teams trees";
    for link in links.split(' ') {
        shape[format!("{link}_url")] = json!(format!("{url}/{link}"));
    }
    let counts = "forks forks_count network_count open_issues open_issues_count size \
        stargazers_count subscribers_count watchers watchers_count";
    fill(&mut shape, counts, 0);
    fill(&mut shape, "clone_url git_url ssh_url svn_url", format!("{html_url}.git"));
    fill(&mut shape, "created_at pushed_at updated_at", LONG_AGO);
    fill(&mut shape, "description homepage language license mirror_url", Value::Null);
    fill(
        &mut shape,
        "disabled fork has_discussions has_downloads has_pages has_projects has_wiki",
        false,
    );
    shape
}

/// A file or folder, without its content.
pub(super) fn entry(site: &Site, repo: &Repository, path: &str, kind: &str) -> Value {
    let text = repo.files.get(path).map_or("", String::as_str);
    let sha = hex::encode(&Sha256::digest(text)[..20]);
    let (name, branch) = (&repo.full_name, &repo.default_branch);
    let escaped =
        path.replace('%', "%25").replace(' ', "%20").replace('#', "%23").replace('?', "%3F");
    let url = format!("{}/repos/{name}/contents/{escaped}?ref={branch}", site.api());
    let git_url = format!("{}/repos/{name}/git/blobs/{sha}", site.api());
    let html_url = format!("{}/{name}/blob/{branch}/{escaped}", site.web);
    json!({
        "type": kind,
        "name": path.rsplit('/').next(),
        "path": path,
        "sha": sha,
        "size": text.len(),
        "url": url,
        "git_url": git_url,
        "html_url": html_url,
        "download_url": null,
        "_links": {"self": url, "git": git_url, "html": html_url},
    })
}

pub(super) fn issue_type(name: &str) -> Value {
    let id = id_of(name);
    json!({"id": id, "node_id": format!("IT_{id}"), "name": name, "description": null, "is_enabled": true})
}

pub(super) fn issue(state: &State, issue: &Issue) -> Value {
    let repo_url = format!("{}/repos/{}", state.site.api(), issue.repo);
    let url = format!("{repo_url}/issues/{}", issue.number);
    let label = |name: &String| {
        json!({
            "id": id_of(name),
            "node_id": format!("LA_{}", id_of(name)),
            "url": format!("{repo_url}/labels/{name}"),
            "name": name,
            "description": null,
            "color": "ededed",
            "default": false,
        })
    };
    let mut shape = json!({
        "id": issue.id,
        "node_id": format!("I_{}", issue.id),
        "number": issue.number,
        "url": url,
        "repository_url": repo_url,
        "labels_url": format!("{url}/labels{{/name}}"),
        "comments_url": format!("{url}/comments"),
        "events_url": format!("{url}/events"),
        "html_url": issue.html_url,
        "state": if issue.closed { "closed" } else { "open" },
        "state_reason": issue.closed.then_some("completed"),
        "title": issue.title,
        "body": (!issue.body.is_empty()).then_some(&issue.body),
        "user": account(&state.site, &issue.author, "User"),
        "labels": issue.labels.iter().map(label).collect::<Value>(),
        "type": issue.issue_type.as_deref().map(issue_type),
        "parent_issue_url": issue.parent.map(|parent| format!("{repo_url}/issues/{parent}")),
        "assignee": null,
        "assignees": issue.assignees.iter().map(|login| account(&state.site, login, "User")).collect::<Value>(),
        "milestone": null,
        "locked": false,
        "comments": issue.comments.len(),
        "author_association": if issue.by_outsider { "NONE" } else { "MEMBER" },
        "created_at": time(issue.created_at),
        "updated_at": time(issue.updated_at),
        "closed_at": issue.closed.then(|| time(issue.closed_at.unwrap_or(issue.created_at))),
    });
    if issue.pull_request {
        shape["pull_request"] = json!({
            "url": format!("{repo_url}/pulls/{}", issue.number),
            "html_url": issue.html_url,
            "diff_url": format!("{}.diff", issue.html_url),
            "patch_url": format!("{}.patch", issue.html_url),
        });
    }
    shape
}
