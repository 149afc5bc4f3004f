//! A sandbox's only way out, for one attempt: `inference` for calls to the model, `public` for
//! downloads from the public registries, and `registry` for the hosts on the allow-list.
//! Everything that it is sent may be hostile.

mod call;
mod certificate;
mod counter;
mod gemini;
mod go;
mod history;
mod inference;
mod model_error;
mod public;
mod registry;
mod route;
mod vetting;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use http::{Method, Request, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, SetOnce};
use tokio_util::sync::CancellationToken;
use tollgate_workflows::effect::Failure;

pub(super) use history::History;
pub(super) use inference::Inference;
pub(super) use public::PublicRegistries;
pub use route::{Api, Key, Route};

use super::Host;
use crate::Network;
use crate::mutex::Mutex;

/// More wait their turn, so that a sandbox cannot use up Tollgate's file descriptors.
const MAX_CONNECTIONS: usize = 128;
const MAX_OWN_ANSWER_BYTES: usize = 1 << 20;

/// Dropping it ends every connection.
pub(super) struct Proxy(Arc<Shared>);

struct Shared {
    network: Network,
    hosts: Vec<Host>,
    public: Option<PublicRegistries>,
    inference: Option<Inference>,
    blocked: Mutex<BTreeSet<String>>,
    activity: Notify,
    /// Why the agent need not go on.
    halt: SetOnce<Failure>,
    closed: CancellationToken,
}

/// A place among the connections, which a tunnel keeps.
type ConnectionPermit = Arc<OwnedSemaphorePermit>;

impl Proxy {
    pub(super) fn new(
        network: Network,
        hosts: Vec<Host>,
        public: Option<PublicRegistries>,
        inference: Option<Inference>,
    ) -> Self {
        Self(Arc::new(Shared {
            network,
            hosts,
            public,
            inference,
            blocked: Mutex::default(),
            activity: Notify::new(),
            halt: SetOnce::new(),
            closed: CancellationToken::new(),
        }))
    }

    pub(super) fn serve(&self, mut listener: impl Listener) {
        let (shared, permits) = (self.0.clone(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        self.0.spawn(async move {
            while let Ok(permit) = permits.clone().acquire_owned().await {
                let (stream, _) = listener.accept().await;
                let (serving, permit) = (shared.clone(), Arc::new(permit));
                let service = service_fn(move |request: Request<_>| {
                    serving.clone().answer(request.map(Body::new), permit.clone())
                });
                let connection =
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service);
                shared.spawn(connection.with_upgrades());
            }
        });
    }

    /// Is notified whenever something passes.
    pub(super) fn activity(&self) -> &Notify {
        &self.0.activity
    }

    pub(super) async fn halted(&self) -> Failure {
        self.0.halt.wait().await.clone()
    }

    /// The hosts that were refused since this was last asked.
    pub(super) fn take_blocked(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.0.blocked.lock())
    }

    /// Makes a call of Tollgate's own, as if an agent had sent it, and reads the answer to its end.
    pub(super) async fn call(&self, path: &str, body: &serde_json::Value) {
        let Some(inference) = &self.0.inference else { return };
        let request = Request::post(path).header("x-api-key", &inference.token);
        let request = match inference.route.api {
            Api::Anthropic => request.header("anthropic-version", "2023-06-01"),
            Api::Openai | Api::Gemini => request,
        };
        // A model's name can make a path that is not one.
        let Ok(request) = request.body(body.to_string().into()) else { return };
        let answer = inference::answer(self.0.clone(), request).await;
        let _ = axum::body::to_bytes(answer.into_body(), MAX_OWN_ANSWER_BYTES).await;
        inference.settled().await;
    }

    pub(super) fn history(&self) -> History {
        self.0.inference.as_ref().map(|it| it.history.lock().clone()).unwrap_or_default()
    }

    /// Cuts off the calls under way, and waits until they are counted. Gives the reason for a halt.
    pub(super) async fn close(&self) -> Option<Failure> {
        self.0.closed.cancel();
        if let Some(inference) = &self.0.inference {
            inference.settled().await;
        }
        self.0.halt.get().cloned()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.0.closed.cancel();
    }
}

impl Shared {
    fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(work));
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<Body>,
        permit: ConnectionPermit,
    ) -> Result<Response, Infallible> {
        self.activity.notify_one();
        // Some programs send even what is meant for the proxy by way of the proxy.
        let is_for_model = request.method() != Method::CONNECT
            && request.uri().host().is_none_or(|host| {
                host == "127.0.0.1"
                    && self.inference.as_ref().is_some_and(|it| it.admits(request.headers()))
            });
        Ok(match is_for_model {
            true => inference::answer(self, request).await,
            false => registry::answer(&self, request, permit).await,
        })
    }
}

/// In a shape that both providers' clients show.
fn refuse(status: StatusCode, why: &str) -> Response {
    let error = serde_json::json!({
        "type": "error",
        "error": { "type": "invalid_request_error", "message": format!("Tollgate's proxy: {why}") },
    });
    (status, axum::Json(error)).into_response()
}
