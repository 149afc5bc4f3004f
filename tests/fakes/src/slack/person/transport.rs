//! Carrying a delivery to the product: in a Socket Mode envelope, or as a signed POST.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::Sha256;
use tokio::time::{Instant, timeout};

use super::{Delivery, Kind};
use crate::slack::workspace::Trigger;
use crate::slack::{SIGNING_SECRET, Slack};
use crate::wire::loopback_client;

const ACK_WITHIN: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(crate) struct Endpoint {
    base_url: String,
    client: reqwest::Client,
}

/// How an HTTP delivery is signed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signing {
    Valid,
    WrongSecret,
    Unsigned,
    /// With the right secret, but ten minutes ago.
    Stale,
}

impl Slack {
    /// From now on, delivers by HTTP to the product's webhook listener (`http://127.0.0.1:PORT`).
    pub fn use_http(&self, base_url: &str) {
        let base_url = base_url.trim_end_matches('/').to_owned();
        *self.endpoint.lock() = Some(Endpoint { base_url, client: loopback_client() });
    }

    /// The ack's payload, or why there was no ack. Over sockets it first waits for a connection.
    pub async fn try_deliver(&self, delivery: &Delivery) -> Result<Value, String> {
        let is_http = self.endpoint.lock().is_some();
        let ack = if is_http {
            match self.post(delivery, Signing::Valid).await? {
                (200, body) if body.is_empty() => Value::Null,
                (200, body) => serde_json::from_str(&body).unwrap_or(Value::String(body)),
                (201..300, _) if delivery.kind == Kind::Event => Value::Null,
                (status, body) => return Err(format!("the product answered {status}: {body}")),
            }
        } else {
            self.sockets.wait_serving().await;
            self.begin(delivery);
            let acked = timeout(ACK_WITHIN, self.sockets.send(envelope(delivery)).await).await;
            acked.ok().and_then(Result::ok).ok_or(format!("no ack within {ACK_WITHIN:?}"))?
        };
        self.apply_ack(delivery, &ack);
        Ok(ack)
    }

    /// Posts over HTTP with this signing, and returns the status whatever it is.
    pub async fn deliver_signed(&self, delivery: &Delivery, signing: Signing) -> u16 {
        self.post(delivery, signing).await.unwrap_or_else(|why| panic!("{why}")).0
    }

    /// Starts the trigger's three seconds, the first time that it is sent.
    fn begin(&self, delivery: &Delivery) {
        let mut workspace = self.workspace.lock();
        let id = delivery.payload["trigger_id"].as_str();
        if let Some(id) = id.filter(|id| !workspace.triggers.contains_key(*id)) {
            let trigger =
                Trigger { user: delivery.user.clone(), sent: Instant::now(), used: false };
            workspace.triggers.insert(id.into(), trigger);
            if delivery.kind != Kind::Submission {
                workspace.modals.remove(&delivery.user);
            }
        }
    }

    async fn post(&self, delivery: &Delivery, signing: Signing) -> Result<(u16, String), String> {
        let endpoint = self.endpoint.lock().clone().ok_or("call use_http first")?;
        let (path, content_type, body) = http_body(delivery).map_err(|error| error.to_string())?;
        let mut request = endpoint
            .client
            .post(format!("{}/slack/{path}", endpoint.base_url))
            .timeout(ACK_WITHIN)
            .header("user-agent", "Slackbot 1.0")
            .header("content-type", content_type);
        if signing != Signing::Unsigned {
            let age_secs = if signing == Signing::Stale { 600 } else { 0 };
            let timestamp = Timestamp::now().as_second() - age_secs;
            let secret = if signing == Signing::WrongSecret { "another" } else { SIGNING_SECRET };
            request = request
                .header("x-slack-request-timestamp", timestamp)
                .header("x-slack-signature", signature(secret, timestamp, &body));
        }
        if delivery.retries > 0 {
            request = request
                .header("x-slack-retry-num", delivery.retries)
                .header("x-slack-retry-reason", "http_timeout");
        }
        self.begin(delivery);
        let no_ack = |error| format!("no ack within {ACK_WITHIN:?}: {error:?}");
        let answer = request.body(body).send().await.map_err(no_ack)?;
        Ok((answer.status().as_u16(), answer.text().await.map_err(no_ack)?))
    }
}

fn envelope(delivery: &Delivery) -> Value {
    let kind = match delivery.kind {
        Kind::Command => "slash_commands",
        Kind::Action | Kind::Submission => "interactive",
        Kind::Event => "events_api",
    };
    let mut envelope = json!({
        "type": kind,
        "payload": delivery.payload,
        "accepts_response_payload": matches!(delivery.kind, Kind::Command | Kind::Submission),
    });
    if delivery.kind == Kind::Event || delivery.retries > 0 {
        envelope["retry_attempt"] = json!(delivery.retries);
        envelope["retry_reason"] = json!(if delivery.retries > 0 { "timeout" } else { "" });
    }
    envelope
}

/// The last segment of the path, the content type and the body.
fn http_body(delivery: &Delivery) -> Result<(&str, &str, String), serde_urlencoded::ser::Error> {
    let (form, payload) = ("application/x-www-form-urlencoded", &delivery.payload);
    Ok(match delivery.kind {
        Kind::Command => ("commands", form, serde_urlencoded::to_string(payload)?),
        Kind::Action | Kind::Submission => {
            ("interactions", form, serde_urlencoded::to_string([("payload", payload.to_string())])?)
        }
        Kind::Event => ("events", "application/json", payload.to_string()),
    })
}

fn signature(secret: &str, timestamp: i64, body: &str) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes any key");
    mac.update(format!("v0:{timestamp}:{body}").as_bytes());
    format!("v0={}", hex::encode(mac.finalize().into_bytes()))
}
