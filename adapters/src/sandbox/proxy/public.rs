//! The public package registries, from which a sandbox may only read.
//!
//! Anybody can open an account there, so a tunnel would let an agent publish the code with a token
//! that an issue hands it. The proxy therefore ends TLS itself, with its own `certificate`, and
//! sends a new request that holds only what a download needs.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Method, Request, StatusCode, Version, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio_rustls::TlsAcceptor;
use tollgate_workflows::english;

use super::certificate::Certificate;
use super::go::{self, Download};
use super::inference::only;
use super::{ConnectionPermit, Shared, refuse};

/// Those of Cargo, npm, Yarn, pip, Maven, Gradle and Go.
pub(super) const HOSTS: [&str; 13] = [
    "index.crates.io",
    "static.crates.io",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    // Corepack gets Yarn itself there.
    "repo.yarnpkg.com",
    "pypi.org",
    "files.pythonhosted.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
    go::MODULES,
    go::CHECKSUMS,
];

/// npm, pnpm and Yarn ask for advisories by posting a list of packages. Nothing is published by that.
const AUDIT_HOSTS: [&str; 2] = ["registry.npmjs.org", "registry.yarnpkg.com"];
const AUDIT_PATHS: [&str; 3] = [
    "/-/npm/v1/security/advisories/bulk",
    "/-/npm/v1/security/audits",
    "/-/npm/v1/security/audits/quick",
];
const MAX_AUDIT_BYTES: usize = 8 << 20;
const AUDIT_HEADERS: [&str; 2] = ["content-type", "content-encoding"];

const REQUEST_HEADERS: [&str; 8] = [
    "accept",
    "accept-encoding",
    "cache-control",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "range",
    "user-agent",
];
/// These are about one connection, and not about the answer.
const CONNECTION_HEADERS: [&str; 4] = ["connection", "keep-alive", "transfer-encoding", "alt-svc"];
/// A shorter one could be found in the operator's files by chance.
const MIN_TOKEN_BYTES: usize = 8;

pub(in crate::sandbox) struct PublicRegistries {
    /// The values and files that the operator lets into the sandbox.
    granted: Vec<String>,
}

impl PublicRegistries {
    pub(in crate::sandbox) fn new(granted: Vec<String>) -> Self {
        Self { granted }
    }

    /// The authority that the sandbox's programs have to trust, as DER.
    pub(in crate::sandbox) fn authority(&self) -> &[u8] {
        &Certificate::get().authority
    }

    /// A team's private packages can be on a public registry. An agent cannot make its own token
    /// one of those that the operator has let in.
    fn is_granted(&self, authorization: &HeaderValue) -> bool {
        let is_known = |token: &str| {
            token.len() >= MIN_TOKEN_BYTES && self.granted.iter().any(|text| text.contains(token))
        };
        let words = authorization.to_str().unwrap_or_default();
        let token = words.split_once(' ').map_or(words, |(_scheme, token)| token);
        let login = BASE64_STANDARD.decode(token).ok().and_then(|it| String::from_utf8(it).ok());
        is_known(token)
            || login.is_some_and(|it| it.split_once(':').is_some_and(|it| is_known(it.1)))
    }
}

/// Takes a CONNECT to one of [`HOSTS`].
pub(super) fn open(
    shared: &Arc<Shared>,
    host: &'static str,
    request: Request<Body>,
    permit: ConnectionPermit,
) -> Response {
    let (acceptor, serving) = (TlsAcceptor::from(Certificate::get().tls.clone()), shared.clone());
    shared.spawn(async move {
        let _permit = permit;
        let inside = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
        let inside = TokioIo::new(acceptor.accept(inside).await.ok()?);
        let service = service_fn(move |request: Request<_>| {
            let shared = serving.clone();
            async move { Ok::<_, Infallible>(read(&shared, host, request.map(Body::new)).await) }
        });
        http1::Builder::new().serve_connection(inside, service).await.ok()
    });
    StatusCode::OK.into_response()
}

/// The request goes to the host of the CONNECT, whatever it names itself. A redirect goes back to
/// the client, whose next request is judged like any other.
async fn read(shared: &Shared, host: &str, request: Request<Body>) -> Response {
    shared.activity.notify_one();
    let (head, body) = request.into_parts();
    let path = head.uri.path_and_query().map_or("", |it| it.as_str());
    let is_read = [Method::GET, Method::HEAD].contains(&head.method) && path.starts_with('/');
    let is_audit =
        head.method == Method::POST && AUDIT_HOSTS.contains(&host) && AUDIT_PATHS.contains(&path);
    if !is_read && !is_audit {
        let why = format!(
            "Only downloads from {host} are passed on. To allow more, add it to the sandbox's `hosts`."
        );
        return refuse(StatusCode::FORBIDDEN, &why);
    }
    let mut headers = only(&REQUEST_HEADERS, &head.headers);
    // The network layer would ask for gzip, and lose the length that a client may rely on.
    headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
    let is_granted =
        |it: &&HeaderValue| shared.public.as_ref().is_some_and(|all| all.is_granted(it));
    if let Some(granted) = head.headers.get(header::AUTHORIZATION).filter(is_granted) {
        headers.insert(header::AUTHORIZATION, granted.clone());
    }
    if [go::MODULES, go::CHECKSUMS].contains(&host) {
        let Some(download) = Download::of(host, path) else {
            return refuse(StatusCode::NOT_FOUND, "Only downloads of Go modules are passed on.");
        };
        let answer = download.send(&shared.network, head.method, path, headers).await;
        return pass_back(shared, host, answer, head.version);
    }
    let mut onward = shared.network.http().request(head.method, format!("https://{host}{path}"));
    if is_audit {
        let Ok(list) = to_bytes(body, MAX_AUDIT_BYTES).await else {
            return refuse(StatusCode::PAYLOAD_TOO_LARGE, "The limit for an audit is 8 MB.");
        };
        onward = onward.headers(only(&AUDIT_HEADERS, &head.headers)).body(list);
    }
    pass_back(shared, host, onward.headers(headers).send().await, head.version)
}

fn pass_back(
    shared: &Shared,
    host: &str,
    answer: reqwest::Result<reqwest::Response>,
    version: Version,
) -> Response {
    match answer {
        Ok(answer) => {
            let mut answer = http::Response::from(answer).map(Body::new);
            CONNECTION_HEADERS.iter().for_each(|name| drop(answer.headers_mut().remove(*name)));
            *answer.version_mut() = version;
            answer
        }
        Err(error) => {
            let why = english(&shared.network.explain_request(error));
            refuse(StatusCode::BAD_GATEWAY, &format!("{host} cannot be reached: {why}."))
        }
    }
}
