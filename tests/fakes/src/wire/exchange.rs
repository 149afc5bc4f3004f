//! A request, its answer, and the record of the two.

use std::io::Write;

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::response::Response;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

#[derive(Clone)]
pub(crate) struct Request {
    /// The public origin of the host that was called, for the links in its answers.
    pub(crate) origin: String,
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) query: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Request {
    /// Empty when the header is absent.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// What follows `scheme` in the Authorization header.
    pub(crate) fn credential(&self, scheme: &str) -> Option<&str> {
        let (given, credential) = self.header("authorization").split_once(' ')?;
        given.eq_ignore_ascii_case(scheme).then_some(credential)
    }

    fn accepts_gzip(&self) -> bool {
        let mut codings = self.header("accept-encoding").split(',');
        codings.any(|it| it.split(';').next().is_some_and(|name| name.trim() == "gzip"))
    }

    pub(crate) fn params(&self) -> Vec<(String, String)> {
        serde_urlencoded::from_str(&self.query).unwrap_or_default()
    }

    pub(crate) fn param(&self, name: &str) -> Option<String> {
        self.params().into_iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub(crate) fn json_object(&self) -> Option<Value> {
        serde_json::from_slice(&self.body).ok().filter(Value::is_object)
    }

    pub(crate) fn decoded_path(&self) -> String {
        percent_decoded(&self.path.replace('+', "%2B"))
    }

    /// Each is decoded by itself, so one can hold a slash.
    pub(crate) fn segments(&self) -> Vec<String> {
        let decoded = |segment: &str| percent_decoded(&segment.replace('+', "%2B"));
        self.path.split('/').skip(1).map(decoded).collect()
    }

    /// The query and the body as a person would read them, for faults that match on content.
    pub(crate) fn content(&self) -> String {
        let body = String::from_utf8_lossy(&self.body);
        let is_form = self.header("content-type").starts_with("application/x-www-form-urlencoded");
        let body = if is_form { percent_decoded(&body) } else { body.into_owned() };
        format!("{}\n{body}", percent_decoded(&self.query))
    }
}

fn percent_decoded(text: &str) -> String {
    let form = format!("text={}", text.replace('&', "%26"));
    let pairs: Vec<(String, String)> = serde_urlencoded::from_str(&form).unwrap_or_default();
    pairs.into_iter().map(|(_, value)| value).collect()
}

/// An HTTP answer, whether the fake's own or an injected one.
#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// Sent in place of `body`.
    bytes: Option<Bytes>,
    pub(crate) violation: Option<String>,
}

impl Answer {
    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), bytes: None, violation: None }
    }

    pub(crate) fn bytes(content_type: &str, bytes: Vec<u8>) -> Self {
        Self { bytes: Some(bytes.into()), ..Self::text(200, "") }
            .header("content-type", content_type)
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, body.to_string())
            .header("content-type", "application/json; charset=utf-8")
    }

    /// What a proxy in front of the service says: a page, not the service's JSON.
    pub fn gateway_error(status: u16) -> Self {
        Self::text(status, format!("<html><body><h1>{status}</h1></body></html>"))
            .header("content-type", "text/html")
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    /// Marks the answer as the result of a malformed request.
    pub(crate) fn violation(mut self, why: impl Into<String>) -> Self {
        self.violation = Some(why.into());
        self
    }

    /// Text is compressed if the request allows it.
    pub(super) fn into_response(self, request: &Request) -> Response {
        let mut response = Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        let body = match self.bytes {
            Some(bytes) => Body::from(bytes),
            None if request.accepts_gzip() && !self.body.is_empty() => {
                response = response.header("content-encoding", "gzip");
                Body::from(gzip(&self.body).expect("writing to memory succeeds"))
            }
            None => Body::from(self.body),
        };
        response.body(body).expect("an answer has a valid status and headers")
    }
}

fn gzip(text: &str) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}

/// One call that a fake received.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: String,
    /// `None` while the call is held before acting, or if its client went away meanwhile.
    pub answer: Option<Answer>,
}

impl Call {
    /// A header of the request.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The request's body as JSON; null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}
