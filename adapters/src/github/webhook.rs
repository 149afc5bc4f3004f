//! Reads GitHub's webhooks. A payload says only where to look, and nothing else in it is believed.

use std::collections::BTreeMap;

use axum::http::HeaderMap;
use secrecy::SecretString;
use serde_json::Value;

use crate::forge::webhook::{IssueChange, WebhookAction, WebhookEvent, unauthorized};
use crate::json;
use crate::webhooks::{Refused, is_signed, shallow};

/// GitHub names at most this many branches in a status event.
const MAX_BRANCHES: usize = 10;

/// Nothing is parsed before the signature has been checked.
pub(super) fn read(
    secret: &SecretString,
    headers: &HeaderMap,
    body: &str,
) -> Result<WebhookEvent, Refused> {
    if !is_signed(secret, headers, body) {
        let why = "The signature is missing or wrong. Check GITHUB_WEBHOOK_SECRET.";
        return Err(unauthorized(why));
    }
    let payload = shallow("GitHub", payload(body))?;
    let Some(repo) = payload["repository"]["full_name"].as_str() else {
        return Ok(WebhookEvent::default());
    };
    let event = headers.get("x-github-event").and_then(|it| it.to_str().ok()).unwrap_or_default();
    let branches = branches(event, &payload).into_iter().filter_map(Value::as_str);
    Ok(WebhookEvent {
        repo: repo.into(),
        branches: branches.take(MAX_BRANCHES).map(String::from).collect(),
        wakes_watchers: matches!(event, "pull_request" | "issues" | "issue_comment"),
        issue_change: issue_change(event, &payload),
    })
}

/// A repository's webhook sends a form unless it is set to JSON.
fn payload(body: &str) -> Option<Value> {
    if !body.starts_with("payload=") {
        return serde_json::from_str(body).ok();
    }
    let form: BTreeMap<String, String> = serde_urlencoded::from_str(body).ok()?;
    serde_json::from_str(form.get("payload")?).ok()
}

fn branches<'a>(event: &str, payload: &'a Value) -> Vec<&'a Value> {
    // Every job reports that it starts, but a poll would find nothing new then.
    let only_starts = payload["state"] == "pending"
        || matches!(payload["action"].as_str(), Some("created" | "requested" | "in_progress"));
    match event {
        "pull_request" | "pull_request_review" | "pull_request_review_comment" => {
            vec![&payload["pull_request"]["head"]["ref"]]
        }
        _ if only_starts => Vec::new(),
        "check_suite" | "workflow_run" => vec![&payload[event]["head_branch"]],
        "check_run" => vec![&payload[event]["check_suite"]["head_branch"]],
        "status" => json::items(&payload["branches"]).iter().map(|it| &it["name"]).collect(),
        _ => Vec::new(),
    }
}

fn issue_change(event: &str, payload: &Value) -> Option<IssueChange> {
    let action = match (event, payload["action"].as_str()?) {
        ("issues", "opened") => WebhookAction::Opened,
        ("issues", "reopened") => WebhookAction::Reopened,
        ("issues", "closed") => WebhookAction::Closed,
        ("issues", "unlabeled") => WebhookAction::Unlabelled(Vec::from_iter(
            payload["label"]["name"].as_str().map(String::from),
        )),
        ("issue_comment", "created") => WebhookAction::Commented,
        _ => return None,
    };
    let issue = Some(&payload["issue"]).filter(|issue| issue["pull_request"].is_null())?;
    let (number, by) = (issue["number"].as_u64()?, payload["sender"]["id"].as_u64());
    Some(IssueChange { number, by, action })
}
