//! Calls to the model: vetted, allowed by the budget, given the key, and counted.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::response::Response;
use http::{HeaderMap, Method, Request, StatusCode, header};
use serde_json::Value;
use subtle::ConstantTimeEq;
use tokio::sync::{Semaphore, oneshot};
use tollgate_workflows::effect::{Failure, Fallible, Meter};
use tollgate_workflows::text;

use super::call::Call;
use super::counter::TokenCounter;
use super::{Api, History, Route, Shared, gemini, refuse, vetting};
use crate::json::text;
use crate::model::Prices;
use crate::mutex::Mutex;
use crate::{Network, Secrets};

/// As much as Anthropic takes.
const MAX_REQUEST_BYTES: usize = 32 << 20;
/// The budget is asked before a call and told after it, so this many can pass the cap.
const MAX_CALLS: u32 = 4;

/// Others, such as those that pick an account or trim the answer, are not the agent's to set.
const REQUEST_HEADERS: [&str; 11] = [
    "accept",
    "user-agent",
    "anthropic-version",
    "anthropic-beta",
    "x-app",
    "openai-beta",
    "originator",
    "session-id",
    "thread-id",
    "x-codex-beta-features",
    "x-openai-internal-codex-responses-lite",
];

pub(in crate::sandbox) struct Inference {
    pub(super) route: Route,
    /// What the agent has for a key. Without a sandbox, any user of the machine can reach the proxy.
    pub(in crate::sandbox) token: String,
    pub(super) prices: Prices,
    pub(super) secrets: Secrets,
    pub(super) meter: Arc<dyn Meter>,
    calls: Arc<Semaphore>,
    pub(super) history: Mutex<History>,
}

pub(super) async fn answer(shared: Arc<Shared>, request: Request<Body>) -> Response {
    let Some(inference) = &shared.inference else {
        return refuse(StatusCode::FORBIDDEN, "There is no route to a model from here.");
    };
    let call = match inference.prepare(&shared.network, request).await {
        Ok(call) => call,
        Err((status, why)) => return refuse(status, &why),
    };
    if shared.halt.initialized() || !inference.meter.may_call().await {
        let _ = shared.halt.set(Failure::permanent(text!(sandbox_over_budget)));
        return refuse(StatusCode::PAYMENT_REQUIRED, "The run has been stopped.");
    }
    let estimate = call.counter.as_ref().map(|counter| counter.if_unanswered(&inference.prices));
    if let Some(estimate) = estimate
        && let Err(failure) = inference.meter.sending(estimate).await
    {
        return refuse(StatusCode::SERVICE_UNAVAILABLE, &failure.to_string());
    }
    // In a task of its own, it is counted even if the agent hangs up.
    let (respond, response) = oneshot::channel();
    tokio::spawn(call.make(shared.clone(), respond));
    response.await.unwrap_or_else(|_| refuse(StatusCode::BAD_GATEWAY, "The call was cut off."))
}

impl Inference {
    pub(in crate::sandbox) fn new(
        route: Route,
        prices: Prices,
        secrets: Secrets,
        meter: Arc<dyn Meter>,
    ) -> Fallible<Self> {
        let (mut random, source) = ([0; 16], rustls::crypto::aws_lc_rs::default_provider());
        let filled = source.secure_random.fill(&mut random);
        filled.map_err(|_| Failure::permanent(text!(sandbox_no_random)))?;
        let token = format!("tollgate-{:032x}", u128::from_le_bytes(random));
        let calls = Arc::new(Semaphore::new(MAX_CALLS as usize));
        Ok(Self { route, token, prices, secrets, meter, calls, history: Mutex::default() })
    }

    /// The agent is stopped at an error that it would otherwise wait out.
    pub(in crate::sandbox) fn for_probe(self) -> Self {
        self.history.lock().is_probe = true;
        self
    }

    pub(super) fn admits(&self, headers: &HeaderMap) -> bool {
        let given = ["x-api-key", "x-goog-api-key", "authorization"]
            .iter()
            .filter_map(|name| headers.get(*name));
        given.map(|value| value.as_bytes()).any(|value| {
            value.strip_prefix(b"Bearer ").unwrap_or(value).ct_eq(self.token.as_bytes()).into()
        })
    }

    /// Waits until no call is under way.
    pub(super) async fn settled(&self) {
        let _ = self.calls.acquire_many(MAX_CALLS).await;
    }

    async fn prepare(
        &self,
        network: &Network,
        request: Request<Body>,
    ) -> Result<Call, (StatusCode, String)> {
        let (head, body) = request.into_parts();
        if !self.admits(&head.headers) {
            return Err((StatusCode::UNAUTHORIZED, "Use the key in your environment.".into()));
        }
        let gemini = gemini::method(head.uri.path()).filter(|_| self.route.api == Api::Gemini);
        let (path, is_paid) = match (head.method == Method::POST, self.route.api, head.uri.path()) {
            (true, Api::Anthropic, path @ "/v1/messages") => (path, true),
            (true, Api::Anthropic, path @ "/v1/messages/count_tokens") => (path, false),
            (true, Api::Openai, "/v1/responses") => ("/responses", true),
            (true, Api::Openai, "/v1/chat/completions") => ("/chat/completions", true),
            (true, _, path) if let Some(method) = &gemini => (path, method.is_paid),
            _ => return Err((StatusCode::NOT_FOUND, "Only inference calls are passed on.".into())),
        };
        let permit = self.calls.clone().acquire_owned().await;
        let permit = permit.map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))?;
        let body = to_bytes(body, MAX_REQUEST_BYTES).await;
        let body =
            body.map_err(|_| (StatusCode::PAYLOAD_TOO_LARGE, "The limit is 32 MB.".into()))?;
        let mut body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let vetted =
            gemini.as_ref().map_or_else(|| vetting::vet(&body), |it| gemini::vet(it.model, &body));
        vetted.map_err(|why| (StatusCode::BAD_REQUEST, why))?;
        if path == "/chat/completions" && body["stream"] == true {
            body["stream_options"] = serde_json::json!({ "include_usage": true });
        }
        // What was vetted is sent, and not the bytes, which another parser may read otherwise.
        let (model, body) =
            (gemini.as_ref().map_or(text(&body["model"]), |it| it.model), body.to_string());
        let counter = is_paid
            .then(|| TokenCounter::new(self.route.api, &self.secrets.redact(model), body.len()));

        let query = match (&gemini, head.uri.query()) {
            (Some(method), _) if method.is_stream => "?alt=sse",
            (None, Some("beta=true")) => "?beta=true",
            _ => "",
        };
        let request = network.http().post(self.route.url(path) + query);
        let request = request.headers(only(&REQUEST_HEADERS, &head.headers));
        let request = request.headers(self.route.headers.clone());
        let request = request.header(header::CONTENT_TYPE, "application/json").body(body);
        Ok(Call { request: self.route.authorize(request), counter, permit })
    }
}

pub(super) fn only(names: &[&str], headers: &HeaderMap) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| names.contains(&name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}
