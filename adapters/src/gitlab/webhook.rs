//! Reads GitLab's webhooks. A payload says only where to look, and nothing else in it is believed.

use std::collections::BTreeSet;

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::forge::webhook::{IssueChange, WebhookAction, WebhookEvent, unauthorized};
use crate::json::text;
use crate::webhooks::{Refused, shallow};

/// A payload has only a type's name, and a team's own types, which are issues, can have any name.
/// So only GitLab's other types are passed over here. Reading the item tells the rest.
const OTHER_WORK_ITEMS: [&str; 8] =
    ["Epic", "Incident", "Key Result", "Objective", "Requirement", "Task", "Test Case", "Ticket"];

/// Nothing is parsed before the sender has been checked.
pub(super) fn read(
    secret: &SecretString,
    headers: &HeaderMap,
    body: &str,
) -> Result<WebhookEvent, Refused> {
    let secret = secret.expose_secret();
    if !has_token(secret, headers) && is_signed(secret, headers, body).is_none() {
        let why = "The token or signature is missing or wrong. Check GITLAB_WEBHOOK_SECRET.";
        return Err(unauthorized(why));
    }
    let payload = shallow("GitLab", serde_json::from_str(body).ok())?;
    let Some(repo) = payload["project"]["path_with_namespace"].as_str() else {
        return Ok(WebhookEvent::default());
    };
    // A confidential issue or comment has another event's name, but the same kind.
    let kind = text(&payload["object_kind"]);
    let item = if kind == "note" { &payload["issue"] } else { &payload["object_attributes"] };
    if OTHER_WORK_ITEMS.contains(&text(&item["type"])) {
        return Ok(WebhookEvent { repo: repo.into(), ..WebhookEvent::default() });
    }
    Ok(WebhookEvent {
        repo: repo.into(),
        branches: Vec::from_iter(branch(kind, &payload).map(String::from)),
        wakes_watchers: matches!(kind, "issue" | "work_item" | "merge_request" | "note"),
        issue_change: issue_change(kind, &payload),
    })
}

/// Compares digests, so that the time it takes does not reveal the secret's length either.
fn has_token(secret: &str, headers: &HeaderMap) -> bool {
    headers.get("x-gitlab-token").is_some_and(|given| {
        Sha256::digest(given.as_bytes()).as_slice().ct_eq(Sha256::digest(secret).as_slice()).into()
    })
}

/// Checks a signature made with a signing token. Its age is not checked, because a repeated webhook
/// does no harm.
fn is_signed(secret: &str, headers: &HeaderMap, body: &str) -> Option<()> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?;
    let start = format!("{}.{}.", header("webhook-id")?, header("webhook-timestamp")?);
    let mac = Hmac::<Sha256>::new_from_slice(&key).ok().filter(|_| !key.is_empty())?;
    let mac = mac.chain_update(start).chain_update(body);
    header("webhook-signature")?.split(' ').find_map(|signature| {
        mac.clone().verify_slice(&BASE64_STANDARD.decode(signature.strip_prefix("v1,")?).ok()?).ok()
    })
}

fn branch<'a>(kind: &str, payload: &'a Value) -> Option<&'a str> {
    let (about, of_request) = (&payload["object_attributes"], &payload["merge_request"]);
    match kind {
        "merge_request" => about["source_branch"].as_str(),
        "note" => of_request["source_branch"].as_str(),
        // A pipeline reports each of its states, but a poll would find nothing new after the
        // others.
        "pipeline" if about["status"] == "failed" => {
            of_request["source_branch"].as_str().or(about["ref"].as_str())
        }
        _ => None,
    }
}

fn issue_change(kind: &str, payload: &Value) -> Option<IssueChange> {
    let about = &payload["object_attributes"];
    let (issue, action) = match (kind, text(&about["action"])) {
        ("issue" | "work_item", "open") => (about, WebhookAction::Opened),
        ("issue" | "work_item", "reopen") => (about, WebhookAction::Reopened),
        ("issue" | "work_item", "close") => (about, WebhookAction::Closed),
        ("issue" | "work_item", "update") => (about, taken_off(&payload["changes"]["labels"])?),
        // Older versions name no action, and send nothing for an edit.
        ("note", "create" | "") if about["noteable_type"] == "Issue" && about["system"] != true => {
            (&payload["issue"], WebhookAction::Commented)
        }
        _ => return None,
    };
    Some(IssueChange { number: issue["iid"].as_u64()?, by: payload["user"]["id"].as_u64(), action })
}

fn taken_off(change: &Value) -> Option<WebhookAction> {
    let titles = |when: &str| {
        let labels = change[when].as_array().into_iter().flatten();
        BTreeSet::from_iter(labels.filter_map(|label| label["title"].as_str()))
    };
    let (before, now) = (titles("previous"), titles("current"));
    let gone = Vec::from_iter(before.difference(&now).map(|title| title.to_string()));
    (!gone.is_empty()).then_some(WebhookAction::Unlabelled(gone))
}
