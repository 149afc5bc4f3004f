//! A proxy on loopback, a server behind it, and a meter.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use axum::body::to_bytes;
use axum::extract::Request;
use axum::response::Response;
use tokio::net::TcpListener;
use tollgate_events::run::Usage;
use tollgate_workflows::effect::Meter;

use crate::sandbox::proxy::Proxy;

pub(super) struct Server {
    /// With its port.
    pub(super) host: String,
    seen: Arc<Mutex<Vec<http::Request<String>>>>,
}

impl Server {
    pub(super) async fn answering(
        answer: impl Fn() -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server =
            Self { host: listener.local_addr().unwrap().to_string(), seen: Arc::default() };
        let seen = server.seen.clone();
        let app = axum::Router::new().fallback(async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
            seen.lock().unwrap().push(Request::from_parts(head, body));
            answer()
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        server
    }

    pub(super) fn seen(&self) -> Vec<http::Request<String>> {
        self.seen.lock().unwrap().clone()
    }
}

/// Gives its address.
pub(super) async fn listen(proxy: &Proxy) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    proxy.serve(listener);
    address
}

pub(super) fn client() -> reqwest::ClientBuilder {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    client.redirect(reqwest::redirect::Policy::none())
}

#[derive(Default)]
pub(super) struct Account {
    pub(super) is_empty: AtomicBool,
    pub(super) spent: Mutex<Vec<Usage>>,
}

#[async_trait]
impl Meter for Account {
    async fn may_call(&self) -> bool {
        !self.is_empty.load(Ordering::Relaxed)
    }

    async fn spent(&self, usage: Usage) {
        self.spent.lock().unwrap().push(usage);
    }
}
