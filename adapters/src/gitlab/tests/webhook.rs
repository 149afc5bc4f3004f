//! Who may send a delivery, and what is taken from one.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use serde_json::{Value, json};
use sha2::Sha256;

use super::*;
use crate::forge::webhook::{IssueChange, WebhookAction, WebhookEvent};

const SECRET: &str = "a-dummy-secret";

fn read(secret: &str, headers: &[(&'static str, &str)], body: &str) -> Result<WebhookEvent, u16> {
    let headers = headers.iter().map(|(name, it)| (name.parse().unwrap(), it.parse().unwrap()));
    let read = super::super::webhook::read(&secret.into(), &HeaderMap::from_iter(headers), body);
    read.map_err(|(status, _)| status.as_u16())
}

fn received(payload: &Value) -> WebhookEvent {
    read(SECRET, &[("x-gitlab-token", SECRET)], &payload.to_string()).unwrap()
}

#[test]
fn the_token_is_checked_before_the_body_is_parsed() {
    assert_eq!(read(SECRET, &[], "{"), Err(401));
    for (token, status) in [("", 401), ("a-dummy", 401), ("a-dummy-secret-", 401), (SECRET, 400)] {
        assert_eq!(read(SECRET, &[("x-gitlab-token", token)], "{"), Err(status));
    }
}

#[test]
fn a_signature_covers_the_id_the_time_and_the_body() {
    let secret = format!("whsec_{}", BASE64_STANDARD.encode(SECRET));
    let mac = Hmac::<Sha256>::new_from_slice(SECRET.as_bytes()).unwrap().chain_update("a.1.{}");
    let signature = format!("v1,b2xk v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
    for (id, at, body) in [("a", "1", "{}"), ("b", "1", "{}"), ("a", "2", "{}"), ("a", "1", "{ }")]
    {
        let headers =
            [("webhook-id", id), ("webhook-timestamp", at), ("webhook-signature", &signature)];
        assert_eq!(read(&secret, &headers, body).is_ok(), (id, at, body) == ("a", "1", "{}"));
    }
}

#[tokio::test]
async fn only_the_kind_the_number_and_the_account_are_taken() {
    let it = gitlab().await;
    let repo = it.fake().gitlab().1;
    let (writer, by) = (repo.writer(), Some(fake::account_id(fake::WRITER)));
    for (delivery, action) in [
        (writer.open("Export", "", &["web"]), Some(WebhookAction::Opened)),
        (writer.comment(1, "Again"), Some(WebhookAction::Commented)),
        (writer.label(1, "ai::failed"), None),
        (
            writer.unlabel(1, "ai::failed"),
            Some(WebhookAction::Unlabelled(strings(&["ai::failed"]))),
        ),
        (writer.close(1), Some(WebhookAction::Closed)),
        (writer.reopen(1), Some(WebhookAction::Reopened)),
    ] {
        let WebhookEvent { repo, branches, issue_change, .. } = received(&delivery.payload);
        assert_eq!((&*repo, branches.len()), (it.name(), 0));
        assert_eq!(issue_change, action.map(|action| IssueChange { number: 1, by, action }));
    }
    for delivery in [writer.open_pull("Export", "", BRANCH), writer.request_changes(1, "No")] {
        let WebhookEvent { branches, issue_change, .. } = received(&delivery.payload);
        assert_eq!((branches, issue_change), (strings(&[BRANCH]), None));
    }
}

#[test]
fn of_the_other_kinds_only_a_failed_pipeline_is_news() {
    for (kind, about, branches) in [
        ("pipeline", json!({"status": "failed", "ref": "topic"}), &["topic"][..]),
        ("pipeline", json!({"status": "running", "ref": "topic"}), &[]),
        ("note", json!({"noteable_type": "Commit"}), &[]),
        ("note", json!({"noteable_type": "Issue", "system": true}), &[]),
        ("note", json!({"noteable_type": "Issue", "action": "update"}), &[]),
        ("push", Value::Null, &[]),
        ("emoji", json!([]), &[]),
    ] {
        let project = json!({"path_with_namespace": "a/b"});
        let payload = json!({"object_kind": kind, "project": project, "object_attributes": about, "issue": {"iid": 1}});
        let expected = WebhookEvent {
            repo: "a/b".into(),
            branches: strings(branches),
            wakes_watchers: kind == "note",
            ..WebhookEvent::default()
        };
        assert_eq!(received(&payload), expected);
    }
}

#[tokio::test]
async fn a_task_or_an_incident_is_no_news_but_a_teams_own_type_is() {
    let it = gitlab().await;
    let writer = it.fake().gitlab().1.writer();
    for kind in ["task", "incident"] {
        let opened = writer.open_other(kind, "Export");
        for delivery in [writer.comment(opened.number, "/triage"), opened] {
            let nothing = WebhookEvent { repo: it.name().into(), ..WebhookEvent::default() };
            assert_eq!(received(&delivery.payload), nothing, "{kind}");
        }
    }
    let mut bug = writer.open("Export", "", &[]).payload;
    (bug["object_kind"], bug["object_attributes"]["type"]) = (json!("work_item"), json!("Bug"));
    assert!(received(&bug).issue_change.is_some());
}
