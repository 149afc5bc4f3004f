//! The limits and the signature check for the routes on the webhooks listener, which anybody on the
//! internet can reach.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, StatusCode};
use futures_util::StreamExt;
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sha2::Sha256;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

/// Slack's largest modal comes back twice in one payload, percent-encoded.
const MAX_BODY_BYTES: usize = 4 << 20;
/// serde_json stops by itself at 128, so deeper input never reaches the stack's end.
pub(crate) const MAX_JSON_DEPTH: usize = 64;
/// Bounds the memory that senders without the secret can take up.
const MAX_BODIES_AT_ONCE: usize = 128;
/// Up to this size a body needs no permit, so senders that stall cannot keep a usual request out.
const SMALL_BODY_BYTES: usize = 128 << 10;
/// Lets a burst through, which needs its permits only for an instant each.
const PERMIT_TIMEOUT: Duration = Duration::from_millis(250);
/// By then Slack has given up on the answer.
const BODY_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) type Refused = (StatusCode, String);

/// The permits for reading one sender's large bodies.
pub(crate) struct Bodies(Semaphore);

impl Bodies {
    pub(crate) fn new() -> Self {
        Self(Semaphore::new(MAX_BODIES_AT_ONCE))
    }

    pub(crate) async fn read(&self, body: Body) -> Result<String, Refused> {
        let too_large = || {
            let why = format!("The body is over the limit of {MAX_BODY_BYTES} bytes.");
            (StatusCode::PAYLOAD_TOO_LARGE, why)
        };
        if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let read = async {
            let (mut pieces, mut bytes, mut permit) = (body.into_data_stream(), Vec::new(), None);
            while let Some(piece) = pieces.next().await {
                let broke_off = |_| (StatusCode::BAD_REQUEST, "The body broke off.".into());
                bytes.extend_from_slice(&piece.map_err(broke_off)?);
                if bytes.len() > MAX_BODY_BYTES {
                    return Err(too_large());
                }
                if bytes.len() > SMALL_BODY_BYTES && permit.is_none() {
                    permit = Some(self.permit().await?);
                }
            }
            Ok(bytes)
        };
        let bytes = timeout(BODY_TIMEOUT, read).await.map_err(|_| {
            (
                StatusCode::REQUEST_TIMEOUT,
                format!("The body did not arrive within {BODY_TIMEOUT:?}."),
            )
        })??;
        String::from_utf8(bytes)
            .map_err(|_| (StatusCode::BAD_REQUEST, "The body is not UTF-8.".into()))
    }

    async fn permit(&self) -> Result<SemaphorePermit<'_>, Refused> {
        timeout(PERMIT_TIMEOUT, self.0.acquire()).await.ok().and_then(Result::ok).ok_or_else(|| {
            let why = format!("{MAX_BODIES_AT_ONCE} requests are being read already. Try again.");
            (StatusCode::SERVICE_UNAVAILABLE, why)
        })
    }
}

/// By `X-Hub-Signature-256`, in constant time.
pub(crate) fn is_signed(secret: &SecretString, headers: &HeaderMap, body: &str) -> bool {
    let verify = || {
        let signature = headers.get("x-hub-signature-256")?.to_str().ok()?;
        let given = hex::decode(signature.strip_prefix("sha256=")?).ok()?;
        let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes()).ok()?;
        mac.chain_update(body).verify_slice(&given).ok()
    };
    verify().is_some()
}

/// Refuses a payload that could not be parsed, or is nested too deep.
pub(crate) fn shallow(sender: &str, payload: Option<Value>) -> Result<Value, Refused> {
    payload.filter(is_shallow).ok_or_else(|| {
        let why = format!(
            "The body is not what {sender} sends to this address, or is nested over {MAX_JSON_DEPTH} deep."
        );
        (StatusCode::BAD_REQUEST, why)
    })
}

pub(crate) fn is_shallow(payload: &Value) -> bool {
    depth(payload) <= MAX_JSON_DEPTH
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
