//! The token, its account, and what its scopes or fine-grained permissions allow.

use serde_json::{Value, json};

use super::api::{Outcome, error, ok};
use super::state::State;
use super::{GitLab, TOKEN_LOGIN, account_id, shapes};
use crate::wire::Answer;

/// The name of a bot is that of its token.
pub const TOKEN_NAME: &str = "Delivery bot";
/// The address that GitLab makes up for a bot.
pub const TOKEN_EMAIL: &str = "group_7_bot@noreply.gitlab.test";
const TOKEN_ID: u64 = 77;

impl GitLab {
    /// Makes the token a fine-grained one with these permissions, such as `Work Item: Read`.
    pub fn set_permissions(&self, permissions: &[&str]) {
        let mut state = self.state.lock();
        state.token["scopes"] = json!(["granular"]);
        state.permissions = Some(permissions.iter().map(|it| it.to_string()).collect());
    }

    /// As a person who keeps their address private does. Gives the address for their commits.
    pub fn use_private_commit_email(&self) -> String {
        let address =
            format!("{}-{TOKEN_LOGIN}@users.noreply.gitlab.test", account_id(TOKEN_LOGIN));
        self.state.lock().commit_email = Some(address.clone());
        address
    }
}

pub(super) fn account(state: &State) -> Outcome {
    let own = json!({
        "name": TOKEN_NAME,
        "bot": state.is_bot,
        "email": TOKEN_EMAIL,
        "public_email": null,
        "commit_email": state.commit_email.as_deref().unwrap_or(TOKEN_EMAIL),
    });
    let admin = if state.is_admin { json!({"is_admin": true}) } else { Value::Null };
    ok(shapes::with(shapes::with(shapes::user(TOKEN_LOGIN), own), admin))
}

/// Only when it is asked for by its id does a token show its permissions.
pub(super) fn describe(state: &State, id: &str) -> Outcome {
    let token = shapes::with(state.token.clone(), json!({"id": TOKEN_ID, "name": TOKEN_NAME}));
    match &state.permissions {
        _ if id == "self" => ok(token),
        _ if id != TOKEN_ID.to_string() => Err(error(401, "401 Unauthorized")),
        None => ok(token),
        Some(permissions) => {
            let name = |shown: &String| {
                let (resource, action) = shown.split_once(": ").expect("it is as GitLab shows it");
                format!("{action} {resource}").to_lowercase().replace(' ', "_")
            };
            let names = Vec::from_iter(permissions.iter().map(name));
            let scope = json!({"access": "all_memberships", "permissions": names, "project_id": null, "group_id": null});
            ok(shapes::with(token, json!({"granular_scopes": [scope]})))
        }
    }
}

pub(super) fn authorize(state: &State, method: &str, path: &[&str]) -> Result<(), Answer> {
    if state.permissions.is_some() {
        let needed = permission_for(method, path);
        if state.permits(needed) {
            return Ok(());
        }
        let boundary = if path.first() == Some(&"projects") { "project" } else { "user" };
        let why = format!(
            "Access denied: This operation requires a fine-grained personal access token with the following {boundary} permissions: [{needed}]."
        );
        let body = json!({"error": "insufficient_granular_scope", "error_description": why});
        return Err(Answer::json(403, body));
    }
    let has =
        |scope: &str| state.token["scopes"].as_array().is_some_and(|it| it.contains(&json!(scope)));
    if has("api")
        || (has("read_api") && method == "GET")
        || path == ["personal_access_tokens", "self"]
    {
        return Ok(());
    }
    let why = "The request requires higher privileges than provided by the access token.";
    let body = json!({"error": "insufficient_scope", "error_description": why, "scope": "api"});
    Err(Answer::json(403, body))
}

impl State {
    /// A token with scopes is not limited by permissions.
    pub(super) fn permits(&self, permission: &str) -> bool {
        self.permissions.as_ref().is_none_or(|all| all.iter().any(|it| it == permission))
    }
}

fn permission_for(method: &str, path: &[&str]) -> &'static str {
    let rest = match path {
        ["projects", _, rest @ ..] => rest,
        ["personal_access_tokens", ..] => return "Personal Access Token: Read",
        _ => return "User: Read",
    };
    match (method, rest) {
        ("POST", [.., "award_emoji"]) => "Work Item: Create",
        ("POST", ["merge_requests", _, "discussions", ..]) => "Merge Request: Create",
        (_, ["uploads", ..]) => "Markdown Upload: Read",
        ("GET", ["issues", ..] | ["merge_requests", _, "notes" | "resource_state_events"]) => {
            "Work Item: Read"
        }
        ("POST", ["issues", ..] | ["merge_requests", _, "notes"]) => "Work Item: Create",
        (_, ["issues", ..]) => "Work Item: Update",
        ("GET", ["merge_requests", ..]) => "Merge Request: Read",
        ("POST", ["merge_requests"]) => "Merge Request: Create",
        (_, ["merge_requests", ..]) => "Merge Request: Update",
        (_, ["members", ..]) => "Member: Read",
        (_, ["labels"]) => "Label: Read",
        (_, ["repository", "branches", ..]) => "Branch: Read",
        (_, ["repository", "commits", ..]) => "Commit: Read",
        (_, ["repository", ..]) => "Repository: Read",
        (_, ["protected_branches"]) => "Protected Branch: Read",
        (_, ["push_rule"]) => "Push Rule: Read",
        (_, ["statuses", _]) => "Commit Status: Create",
        (_, ["pipeline"]) => "Pipeline: Create",
        (_, ["pipelines", ..]) => "Pipeline: Read",
        (_, ["jobs", ..]) => "Job: Read",
        _ => "Project: Read",
    }
}
