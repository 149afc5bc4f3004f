//! Deliveries by HTTP. Nothing is parsed before its signature has been checked.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody, to_bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use http_body_util::LengthLimitError;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use slack_morphism::signature_verifier::SlackEventSignatureVerifier;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::inbox::{Inbox, Kind, NotTaken};

/// The largest modal comes back twice in one payload, percent-encoded.
const MAX_BODY_BYTES: usize = 4 << 20;
/// serde_json stops by itself at 128, so deeper input never reaches the stack's end.
const MAX_JSON_DEPTH: usize = 64;
/// Bounds the memory that senders without the secret can take up.
const MAX_BODIES_AT_ONCE: usize = 128;
/// Lets a burst through, which needs its turns only for an instant each.
const TURN_TIMEOUT: Duration = Duration::from_millis(250);
/// By then Slack has given up on the answer.
const BODY_TIMEOUT: Duration = Duration::from_secs(3);

type Refused = (StatusCode, String);

pub(super) fn routes(inbox: Arc<Inbox>, signing_secret: &SecretString) -> Router {
    let verifier =
        SlackEventSignatureVerifier::new(&signing_secret.expose_secret().to_owned().into());
    let shared = Arc::new((inbox, verifier, Semaphore::new(MAX_BODIES_AT_ONCE)));
    let route = |kind| {
        let shared = shared.clone();
        post(async move |headers: HeaderMap, body: Body| {
            let (inbox, verifier, turns) = &*shared;
            let body = read(body, turns).await?;
            Ok::<_, Refused>(deliver(inbox, verifier, kind, &headers, &body).await)
        })
    };
    Router::new()
        .route("/slack/commands", route(Kind::Command))
        .route("/slack/interactions", route(Kind::Interaction))
        .route("/slack/events", route(Kind::Event))
}

async fn read(body: Body, turns: &Semaphore) -> Result<String, Refused> {
    let too_large = || {
        let why = format!("The body is over the limit of {MAX_BODY_BYTES} bytes.");
        (StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let _turn = timeout(TURN_TIMEOUT, turns.acquire()).await.map_err(|_| {
        let why = format!("{MAX_BODIES_AT_ONCE} requests are being read already. Try again.");
        (StatusCode::SERVICE_UNAVAILABLE, why)
    })?;
    let bytes = timeout(BODY_TIMEOUT, to_bytes(body, MAX_BODY_BYTES)).await.map_err(|_| {
        (StatusCode::REQUEST_TIMEOUT, format!("The body did not arrive within {BODY_TIMEOUT:?}."))
    })?;
    let bytes = bytes.map_err(|error| match error.source() {
        Some(cause) if cause.is::<LengthLimitError>() => too_large(),
        _ => (StatusCode::BAD_REQUEST, "The body broke off.".into()),
    })?;
    String::from_utf8(bytes.into())
        .map_err(|_| (StatusCode::BAD_REQUEST, "The body is not UTF-8.".into()))
}

async fn deliver(
    inbox: &Inbox,
    verifier: &SlackEventSignatureVerifier,
    kind: Kind,
    headers: &HeaderMap,
    body: &str,
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // The library's error holds the correct signature, so it goes nowhere.
    if verifier
        .verify(header("x-slack-signature"), body, header("x-slack-request-timestamp"))
        .is_err()
    {
        let why = "The signature is wrong or over five minutes old. Check SLACK_SIGNING_SECRET and the clock.";
        tracing::warn!("Refused a delivery. {why}");
        return (StatusCode::UNAUTHORIZED, why).into_response();
    }
    let Some(payload) = payload(kind, body).filter(|payload| depth(payload) <= MAX_JSON_DEPTH)
    else {
        let why = format!(
            "The body is not what Slack sends to this address, or is nested over {MAX_JSON_DEPTH} deep."
        );
        return (StatusCode::BAD_REQUEST, why).into_response();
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

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
