//! A package registry that serves the files that it is given, and takes any upload from anybody.

use std::collections::BTreeMap;

use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::watch;

use crate::locked::Locked;
use crate::{Host, Proxy, Security};

/// The public registries, which all lead to the one fake.
const PUBLIC_NAMES: [&str; 9] = [
    "index.crates.io",
    "static.crates.io",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "pypi.org",
    "files.pythonhosted.org",
    "repo.maven.apache.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
];

pub(crate) fn public_names() -> impl Iterator<Item = &'static str> {
    PUBLIC_NAMES.into_iter()
}

/// It stops when dropped.
pub struct Registry {
    host: Host,
    state: Locked<State>,
    _stop: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    /// By path.
    files: BTreeMap<String, Bytes>,
    requests: Vec<axum::http::Request<Bytes>>,
}

impl Registry {
    pub async fn start(security: Security) -> Self {
        let (state, (_stop, stop)) = (Locked::<State>::default(), watch::channel(()));
        let shared = state.clone();
        let answer = async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await.expect("a whole request");
            shared.lock().answer(Request::from_parts(head, body))
        };
        let host = Host::start(security, stop, |_| axum::Router::new().fallback(answer)).await;
        Self { host, state, _stop }
    }

    pub fn port(&self) -> u16 {
        self.host.port()
    }

    /// From now on, it is every public registry for whoever uses this proxy.
    pub fn publish(&self, proxy: &Proxy) {
        public_names().for_each(|name| proxy.map(&format!("{name}:443"), self.port()));
    }

    pub fn hold(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.state.lock().files.insert(path.into(), content.into().into());
    }

    pub fn requests(&self) -> Vec<axum::http::Request<Bytes>> {
        self.state.lock().requests.clone()
    }

    /// The path of each request.
    pub fn asked(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.uri().path().into()).collect()
    }
}

impl State {
    fn answer(&mut self, request: axum::http::Request<Bytes>) -> Response {
        let is_read = [Method::GET, Method::HEAD].contains(request.method());
        let file = self.files.get(request.uri().path()).cloned();
        self.requests.push(request);
        match file {
            Some(file) => {
                let kind = match file.first() {
                    Some(b'{') => "application/json",
                    _ if file.starts_with(b"<a ") => "text/html",
                    _ => "application/octet-stream",
                };
                ([(header::CONTENT_TYPE, kind)], file).into_response()
            }
            None if is_read => StatusCode::NOT_FOUND.into_response(),
            None => (StatusCode::CREATED, "{}").into_response(),
        }
    }
}
