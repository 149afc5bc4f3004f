//! The read-only listener's routes.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

/// Says whether one part can do its work, and if not, why.
pub type Probe = Box<dyn Fn() -> Result<(), String> + Send + Sync>;

/// With a token, every route but `/healthz` needs it.
pub fn status_routes(probes: Vec<(&'static str, Probe)>, token: Option<SecretString>) -> Router {
    let probes = Arc::new(probes);
    let ready = async move || {
        let results: Vec<_> = probes.iter().map(|(name, probe)| (*name, probe())).collect();
        let ready = results.iter().all(|(_, result)| result.is_ok());
        let parts: Value = results
            .into_iter()
            .map(|(name, result)| (name, result.err().unwrap_or("ok".into())))
            .collect();
        let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        (status, Json(json!({ "ready": ready, "parts": parts })))
    };
    let guard = from_fn(move |request: Request, next: Next| {
        let sent = request
            .headers()
            .get(header::AUTHORIZATION)
            .and_then(|sent| sent.as_bytes().strip_prefix(b"Bearer "));
        let matches = |token: &SecretString| {
            sent.is_some_and(|sent| sent.ct_eq(token.expose_secret().as_bytes()).into())
        };
        let allowed = token.as_ref().is_none_or(matches);
        async move {
            if allowed { next.run(request).await } else { StatusCode::UNAUTHORIZED.into_response() }
        }
    });
    Router::new().route("/readyz", get(ready)).route_layer(guard).route("/healthz", get("ok\n"))
}
