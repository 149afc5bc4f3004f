//! Stands between the product and a peer, to see the peer's answers or to lose one.

use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::net::TcpListener;

#[derive(Clone)]
pub(crate) struct Relay {
    pub(crate) origin: String,
    peer: String,
    amend: fn(Bytes) -> Bytes,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    exchanges: Vec<Exchange>,
    /// The end of a path, and a part of a body.
    to_lose: Vec<(&'static str, &'static str)>,
}

#[derive(Clone)]
pub(crate) struct Exchange {
    pub(crate) path: String,
    pub(crate) answer: Value,
    pub(crate) lost: bool,
}

impl Relay {
    pub(crate) async fn to(peer: &str) -> Self {
        Self::amending(peer, |body| body).await
    }

    /// Passes each request's body through `amend`.
    pub(crate) async fn amending(peer: &str, amend: fn(Bytes) -> Bytes) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let relay = Self { origin, peer: peer.into(), amend, state: Arc::default() };
        let served = relay.clone();
        let app = axum::Router::new().fallback(async move |request| served.pass(request).await);
        tokio::spawn(axum::serve(listener, app).into_future());
        relay
    }

    /// The peer acts on the next such call, but the product gets a 502.
    pub(crate) fn lose_answer(&self, path_end: &'static str, containing: &'static str) {
        self.state.lock().unwrap().to_lose.push((path_end, containing));
    }

    pub(crate) fn exchanges(&self) -> Vec<Exchange> {
        self.state.lock().unwrap().exchanges.clone()
    }

    pub(crate) fn answers(&self, path_end: &str) -> Vec<Value> {
        let wanted = self.exchanges().into_iter().filter(|seen| seen.path.ends_with(path_end));
        wanted.map(|seen| seen.answer).collect()
    }

    async fn pass(&self, request: Request) -> Response {
        let (mut head, body) = request.into_parts();
        let body = (self.amend)(to_bytes(body, usize::MAX).await.unwrap());
        head.headers.remove(header::CONTENT_LENGTH);
        let call = client().request(head.method, format!("{}{}", self.peer, head.uri));
        let answer = call.headers(head.headers).body(body.clone()).send().await.unwrap();
        let (status, mut headers) = (answer.status(), answer.headers().clone());
        headers.remove(header::TRANSFER_ENCODING);
        let answer = answer.bytes().await.unwrap();

        let (path, sent) = (head.uri.path(), String::from_utf8_lossy(&body));
        let mut state = self.state.lock().unwrap();
        let rule =
            state.to_lose.iter().position(|(end, part)| path.ends_with(end) && sent.contains(part));
        let lost = rule.map(|rule| state.to_lose.remove(rule)).is_some();
        let json = serde_json::from_slice(&answer).unwrap_or_default();
        state.exchanges.push(Exchange { path: path.into(), answer: json, lost });
        if lost {
            return StatusCode::BAD_GATEWAY.into_response();
        }
        (status, headers, Body::from(answer)).into_response()
    }
}

/// Plain HTTP on loopback needs no certificates, and loading them is slow.
pub(crate) fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}
