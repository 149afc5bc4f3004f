//! Slack, GitHub and a model at their cheapest, and the deliveries that Slack would send.
//! The strict fakes keep and search everything, which would be what a benchmark measured.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use axum::http::{StatusCode, Uri};
use axum::{Json, Router};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use tokio::net::TcpListener;

pub(crate) const SECRET: &str = "dummy";

#[derive(Default)]
pub(crate) struct Outside {
    messages: AtomicU64,
    /// The ticket of each draft that was posted.
    pub(crate) drafts: Mutex<Vec<String>>,
    pub(crate) issues: AtomicU64,
    pub(crate) completions: AtomicUsize,
}

impl Outside {
    /// Also returns its address.
    pub(crate) async fn start() -> (Arc<Self>, String) {
        let (outside, listener) =
            (Arc::new(Self::default()), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (served, address) =
            (outside.clone(), format!("http://{}", listener.local_addr().unwrap()));
        let routes = Router::new()
            .fallback(async move |uri: Uri, body: String| served.answer(uri.path(), &body).await);
        tokio::spawn(axum::serve(listener, routes).into_future());
        (outside, address)
    }

    async fn answer(&self, path: &str, body: &str) -> (StatusCode, Json<Value>) {
        let answer = match path.rsplit('/').next().unwrap() {
            "completions" if body.contains(r#""stalled""#) => std::future::pending().await,
            "completions" => {
                self.completions.fetch_add(1, SeqCst);
                let message = json!({ "role": "assistant", "content": r#"{"n":1}"# });
                json!({
                    "id": "1", "object": "chat.completion", "created": 0, "model": "quick",
                    "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }],
                    "usage": { "prompt_tokens": 50, "completion_tokens": 5, "total_tokens": 55 },
                })
            }
            "auth.test" => {
                json!({ "ok": true, "user_id": "UBOT", "team": "Bench", "team_id": "T0", "url": "https://chat.invalid/" })
            }
            "users.info" => json!({ "ok": true, "user": { "team_id": "T0" } }),
            "chat.postMessage" => {
                if let Some((_, rest)) = body.split_once(r#""value":""#) {
                    self.drafts.lock().unwrap().push(rest.split('"').next().unwrap().into());
                }
                json!({ "ok": true, "ts": format!("1.{:06}", self.messages.fetch_add(1, SeqCst)) })
            }
            _ if path.starts_with("/slack") => json!({ "ok": true }),
            "user" => json!({ "login": "bench" }),
            "issues" if body.is_empty() => json!([]),
            "issues" => {
                let (number, at) = (self.issues.fetch_add(1, SeqCst) + 1, "2026-01-01T00:00:00Z");
                json!({ "number": number, "html_url": "", "title": "", "state": "open", "created_at": at, "updated_at": at })
            }
            _ => return (StatusCode::NOT_FOUND, Json(json!({}))),
        };
        (StatusCode::OK, Json(answer))
    }
}

#[derive(Clone)]
pub(crate) struct Slack {
    http: reqwest::Client,
    url: String,
}

impl Slack {
    pub(crate) fn to(webhooks: &str) -> Self {
        Self {
            http: reqwest::Client::builder().no_proxy().build().unwrap(),
            url: format!("{webhooks}/slack/interactions"),
        }
    }

    /// Person number `n` submits a request.
    pub(crate) async fn request(&self, n: usize) {
        let fields = [
            ("name", format!("Export report {n}")),
            ("background", "Finance needs it. ".repeat(8)),
            ("features", "A button. ".repeat(15)),
        ];
        let view = json!({
            "id": format!("V{n}"),
            "private_metadata": r#"{"request":{"kind":"feat","channel":"C1","repo":"acme/shop"}}"#,
            "blocks": fields.iter().map(|(name, _)| json!({ "type": "input", "block_id": name })).collect::<Value>(),
            "state": { "values": fields.iter().map(|(name, text)| (*name, json!({ "value": { "value": text } }))).collect::<Value>() },
        });
        self.deliver(
            json!({ "type": "view_submission", "user": { "id": format!("U{n}") }, "view": view }),
        )
        .await;
    }

    pub(crate) async fn accept(&self, ticket: &str) {
        let action = json!({ "type": "button", "action_id": "accept", "value": ticket });
        self.deliver(json!({ "type": "block_actions", "user": { "id": "UAPPROVER" }, "trigger_id": ticket, "actions": [action] })).await;
    }

    /// Anything but a bare acknowledgement means that it was not taken.
    async fn deliver(&self, payload: Value) {
        let body = serde_urlencoded::to_string([("payload", payload.to_string())]).unwrap();
        let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
        let mac = Hmac::<Sha256>::new_from_slice(SECRET.as_bytes())
            .unwrap()
            .chain_update(format!("v0:{now}:{body}"));
        let signature = format!("v0={}", hex::encode(mac.finalize().into_bytes()));
        let request = self
            .http
            .post(&self.url)
            .header("x-slack-request-timestamp", now)
            .header("x-slack-signature", signature);
        let answer = request.body(body).send().await.unwrap();
        assert_eq!((answer.status().as_u16(), answer.text().await.unwrap()), (200, String::new()));
    }
}
