//! GitHub's JSON, with enough of its fields for strictly typed clients.

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::state::{Issue, Repository, Site, State};
use super::{APP_ID, APP_SLUG, INSTALLATION_ID, TOKEN_LOGIN};

pub(super) fn time(second: i64) -> String {
    Timestamp::from_second(second).expect("a time near the present").to_string()
}

/// A stable id for something known by name.
fn id_of(name: &str) -> u32 {
    let digest = Sha256::digest(name);
    u32::from_be_bytes([0, digest[0], digest[1], digest[2]])
}

pub(super) fn account(site: &Site, login: &str, kind: &str) -> Value {
    let url = format!("{}/users/{login}", site.api());
    let mut account = json!({
        "login": login,
        "id": id_of(login),
        "node_id": format!("U_{}", id_of(login)),
        "avatar_url": format!("{}/{login}.png", site.web),
        "gravatar_id": "",
        "url": url,
        "html_url": format!("{}/{login}", site.web),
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

fn owner(state: &State, repo: &Repository) -> Value {
    let kind = if state.user_owners.contains(repo.owner()) { "User" } else { "Organization" };
    account(&state.site, repo.owner(), kind)
}

pub(super) fn app_permissions() -> Value {
    json!({"contents": "write", "issues": "write", "metadata": "read", "pull_requests": "write"})
}

pub(super) fn app(site: &Site) -> Value {
    json!({
        "id": APP_ID,
        "node_id": format!("A_{APP_ID}"),
        "slug": APP_SLUG,
        "name": "Tollgate",
        "owner": account(site, TOKEN_LOGIN, "User"),
        "external_url": site.web,
        "html_url": format!("{}/apps/{APP_SLUG}", site.web),
        "permissions": app_permissions(),
        "events": [],
    })
}

pub(super) fn installation(state: &State, repo: &Repository) -> Value {
    json!({
        "id": INSTALLATION_ID,
        "app_id": APP_ID,
        "app_slug": APP_SLUG,
        "account": owner(state, repo),
        "access_tokens_url":
            format!("{}/app/installations/{INSTALLATION_ID}/access_tokens", state.site.api()),
        "repository_selection": "selected",
        "permissions": app_permissions(),
        "events": [],
    })
}

pub(super) fn repository(state: &State, repo: &Repository) -> Value {
    let (name, push) = (&repo.full_name, repo.can_push);
    json!({
        "id": id_of(name),
        "node_id": format!("R_{}", id_of(name)),
        "name": name.rsplit('/').next(),
        "full_name": name,
        "owner": owner(state, repo),
        "private": true,
        "archived": false,
        "url": format!("{}/repos/{name}", state.site.api()),
        "html_url": format!("{}/{name}", state.site.web),
        "default_branch": repo.default_branch,
        "has_issues": repo.has_issues,
        "permissions": {"admin": false, "maintain": false, "push": push, "triage": push, "pull": true},
    })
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
        "assignees": [],
        "milestone": null,
        "locked": false,
        "comments": 0,
        "author_association": "MEMBER",
        "created_at": time(issue.created_at),
        "updated_at": time(issue.updated_at),
        "closed_at": issue.closed.then(|| time(issue.updated_at)),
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
