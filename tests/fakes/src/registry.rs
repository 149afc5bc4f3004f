//! A package registry that serves the files that it is given, and takes any upload from anybody.

use std::collections::{BTreeMap, BTreeSet};

use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::watch;

use crate::locked::Locked;
use crate::{Host, Proxy, Security};

/// The public registries, which all lead to the one fake.
const PUBLIC_NAMES: [&str; 13] = [
    "index.crates.io",
    "static.crates.io",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "pypi.org",
    "files.pythonhosted.org",
    "repo.maven.apache.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
    "repo.yarnpkg.com",
    "proxy.golang.org",
    "sum.golang.org",
    STORAGE,
];
/// Go's module proxy redirects there for a large archive.
const STORAGE: &str = "storage.googleapis.com";

const BUCKET: &str = "/proxy-golang-org-prod";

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
    /// The paths that are answered with a redirect to the storage host.
    large: BTreeSet<String>,
    requests: Vec<axum::http::Request<Bytes>>,
    origins_asked: Vec<String>,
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

    /// As Go's module proxy holds a large archive: behind a signed address on a storage host.
    pub fn hold_large(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.hold(&format!("{BUCKET}{path}"), content);
        self.state.lock().large.insert(path.into());
    }

    /// The paths for which Go's servers would have contacted the host that a module is named after.
    pub fn origins_asked(&self) -> Vec<String> {
        self.state.lock().origins_asked.clone()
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
        let path = request.uri().path().replace("%21", "!");
        let (file, is_large) = (self.files.get(&path).cloned(), self.large.contains(&path));
        let header_of = |name| request.headers().get(name).and_then(|it| it.to_str().ok());
        let fetches_what_it_lacks = match header_of("host").or(request.uri().host()) {
            Some("proxy.golang.org") => header_of("disable-module-fetch") != Some("true"),
            Some("sum.golang.org") => path.starts_with("/lookup/"),
            _ => false,
        };
        if fetches_what_it_lacks && file.is_none() && !is_large {
            self.origins_asked.push(path.clone());
        }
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
            None if is_large => {
                let signed = format!("https://{STORAGE}{BUCKET}{path}?Signature=1");
                (StatusCode::FOUND, [(header::LOCATION, signed)]).into_response()
            }
            None if is_read => StatusCode::NOT_FOUND.into_response(),
            None => (StatusCode::CREATED, "{}").into_response(),
        }
    }
}
