//! Payloads by HTTP. Nothing is parsed before its signature has been checked.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use slack_morphism::signature_verifier::SlackEventSignatureVerifier;

use super::inbox::{Inbox, Kind, NotTaken};
use crate::webhooks::{Bodies, Refused, shallow};

pub(super) fn routes(inbox: Arc<Inbox>, signing_secret: &SecretString) -> Router {
    let verifier =
        SlackEventSignatureVerifier::new(&signing_secret.expose_secret().to_owned().into());
    let shared = Arc::new((inbox, verifier, Bodies::new()));
    let route = |kind| {
        let shared = shared.clone();
        post(async move |headers: HeaderMap, body: Body| {
            let (inbox, verifier, bodies) = &*shared;
            let body = bodies.read(body).await?;
            Ok::<_, Refused>(receive(inbox, verifier, kind, &headers, &body).await)
        })
    };
    Router::new()
        .route("/slack/commands", route(Kind::Command))
        .route("/slack/interactions", route(Kind::Interaction))
        .route("/slack/events", route(Kind::Event))
}

async fn receive(
    inbox: &Arc<Inbox>,
    verifier: &SlackEventSignatureVerifier,
    kind: Kind,
    headers: &HeaderMap,
    body: &str,
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (signature, timestamp) = (header("x-slack-signature"), header("x-slack-request-timestamp"));
    // The library's error holds the correct signature, so it goes nowhere.
    if verifier.verify(signature, body, timestamp).is_err() {
        let why = "The signature is wrong or over five minutes old. Check SLACK_SIGNING_SECRET and the clock.";
        tracing::warn!("Refused a request to Slack's routes. {why}");
        return (StatusCode::UNAUTHORIZED, why).into_response();
    }
    let payload = match shallow("Slack", payload(kind, body)) {
        Ok(payload) => payload,
        Err(refused) => return refused.into_response(),
    };
    if payload["type"] == "url_verification" {
        return Json(json!({ "challenge": payload["challenge"] })).into_response();
    }
    match inbox.take(kind, &payload).await {
        Ok(Some(ack)) => Json(ack).into_response(),
        Ok(None) => StatusCode::OK.into_response(),
        Err(NotTaken) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}

fn payload(kind: Kind, body: &str) -> Option<Value> {
    let form = || serde_urlencoded::from_str::<BTreeMap<String, String>>(body).ok();
    match kind {
        Kind::Command => Some(json!(form()?)),
        Kind::Interaction => serde_json::from_str(form()?.get("payload")?).ok(),
        Kind::Event => serde_json::from_str(body).ok(),
    }
}
