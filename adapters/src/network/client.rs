//! One exchange with one service. It is a single attempt: retries belong to the dispatcher.

use std::collections::VecDeque;
use std::time::Duration;

use axum::body::Bytes;
use http::header::{ACCEPT, IF_NONE_MATCH, LOCATION};
use http::{HeaderMap, Method, Request, StatusCode};
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use tollgate_workflows::effect::{Failure, Outage};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Text, text};
use url::Url;

use super::{Network, Refusal, Refused, Service};

/// A page of 100 issues of the largest size fits.
pub(super) const MAX_ANSWER_BYTES: usize = 64 << 20;
const MAX_REFUSAL_BYTES: usize = 64 << 10;
const MAX_REDIRECTS: usize = 5;

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) network: Network,
    pub(crate) service: &'static Service,
    /// Taken out of what the service says, in case it is quoted there.
    pub(super) secret: Option<SecretString>,
}

/// What a request is for. It travels through the libraries as the request's extension.
#[derive(Clone)]
pub(crate) struct Exchange {
    /// In English it completes "GitHub refused to …". In Korean it is a noun phrase.
    pub(crate) doing: Text,
    pub(crate) size: Size,
    /// Whose rate limit it counts against, if the service keeps several for us.
    pub(crate) account: String,
    /// Whether an unchanged answer may be left out.
    pub(crate) is_conditional: bool,
    /// Whatever its service allows otherwise.
    pub(crate) follows_redirects: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Size {
    /// A larger answer is an error.
    AtMost(usize),
    /// Of a larger answer only this many last bytes are kept.
    Tail(usize),
}

/// Of any status.
pub(crate) struct Answer {
    pub(crate) service: &'static Service,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) bytes: Vec<u8>,
    /// The service has said that it is the same as before.
    pub(crate) is_from_cache: bool,
}

impl Exchange {
    pub(crate) fn new(doing: Text) -> Self {
        let size = Size::AtMost(MAX_ANSWER_BYTES);
        Self { doing, size, account: String::new(), is_conditional: true, follows_redirects: false }
    }
}

impl Client {
    pub(crate) fn new(
        network: &Network,
        service: &'static Service,
        secret: Option<&SecretString>,
    ) -> Self {
        Self { network: network.clone(), service, secret: secret.cloned() }
    }

    /// The answer if it is a success.
    pub(crate) async fn call(
        &self,
        request: Request<Bytes>,
        exchange: &Exchange,
    ) -> Result<Answer, Refused> {
        self.accept(&exchange.doing, self.send(request, exchange).await?)
    }

    pub(crate) fn accept(&self, doing: &Text, answer: Answer) -> Result<Answer, Refused> {
        match answer.status.is_success() {
            true => Ok(answer),
            false => Err(self.refused(doing, &Refusal::of(&answer))),
        }
    }

    /// The answer, whatever its status.
    pub(crate) async fn send(
        &self,
        request: Request<Bytes>,
        exchange: &Exchange,
    ) -> Result<Answer, Failure> {
        let (head, body) = request.into_parts();
        let (method, mut headers, doing) = (head.method, head.headers, &exchange.doing);
        let url = Url::parse(&head.uri.to_string());
        let mut url = url.map_err(|error| self.unreached(doing, error.to_string()))?;
        for _ in 0..MAX_REDIRECTS {
            let answer = self.send_to(&method, &url, &headers, &body, exchange).await?;
            let may_follow = self.service.follows_redirects || exchange.follows_redirects;
            let Some(next) = answer.redirect(&method, &url).filter(|_| may_follow) else {
                return Ok(answer);
            };
            // A credential never goes to another origin.
            if next.origin() != url.origin() {
                headers.clear();
            }
            url = next;
        }
        Err(self.unreached(doing, text!(network_redirect_loop)))
    }

    async fn send_to(
        &self,
        method: &Method,
        url: &Url,
        headers: &HeaderMap,
        body: &Bytes,
        exchange: &Exchange,
    ) -> Result<Answer, Failure> {
        let (shared, doing) = (&self.network.0, &exchange.doing);
        let mut request = self.network.http().request(method.clone(), url.clone());
        request = request.headers(headers.clone());
        if method != Method::GET {
            request = request.header("content-length", body.len()).body(body.clone());
        }
        let is_whole = matches!(exchange.size, Size::AtMost(_));
        let key =
            (method == Method::GET && is_whole).then(|| format!("{url} {:?}", headers.get(ACCEPT)));
        let kept =
            key.as_ref().filter(|_| exchange.is_conditional).and_then(|key| shared.cache.get(key));
        let (tag, kept_body) = kept.as_ref().and_then(|kept| kept.validator(headers)).unzip();
        if let Some(tag) = tag {
            request = request.header(IF_NONE_MATCH, tag);
        }

        let limit = format!("{} {}", url.origin().ascii_serialization(), exchange.account);
        let permit = shared.limits.permit(&limit).await;
        let permit = permit.map_err(|wait| {
            let message = text!(network_rate_limit_used_up, service = self.name(), doing);
            Failure::rate_limited(message, Some(wait))
        })?;
        let exchanged = async {
            let mut response = request.send().await?;
            permit.note(response.headers());
            let is_success = response.status().is_success();
            let size = if is_success { exchange.size } else { Size::Tail(MAX_REFUSAL_BYTES) };
            Ok((read_body(&mut response, size).await?, response))
        };
        let time_limit = self.service.timeout.unwrap_or(Duration::MAX);
        let exchanged = timeout(time_limit, exchanged).await.map_err(|_| {
            let (service, seconds) = (self.name(), time_limit.as_secs());
            Failure::unknown(text!(network_timed_out, service, doing, seconds)).cut_off()
        })?;
        let (bytes, response) = exchanged.map_err(|error: reqwest::Error| {
            let is_cut_off = !error.is_connect();
            let cause = self.network.explain(url.as_str(), &error.without_url());
            Failure { is_cut_off, ..self.unreached(doing, cause) }
        })?;
        let bytes = bytes.ok_or_else(|| self.too_large(exchange, method).cut_off())?;
        let (service, status, answered) = (self.service, response.status(), response.headers());
        let mut answer =
            Answer { service, status, headers: answered.clone(), bytes, is_from_cache: false };

        match (status, kept.zip(kept_body), key) {
            (StatusCode::NOT_MODIFIED, Some((kept, body)), _) => {
                (answer.status, answer.bytes, answer.is_from_cache) = (StatusCode::OK, body, true);
                kept.complete(&mut answer.headers);
            }
            (StatusCode::OK, _, Some(key)) => shared.cache.keep(key, headers, &answer),
            _ => {}
        }
        Ok(answer)
    }

    pub(super) fn name(&self) -> Text {
        (self.service.name)()
    }

    pub(crate) fn unreached(&self, doing: &Text, cause: impl Into<Text>) -> Failure {
        let message = text!(network_unreached, service = self.name(), doing, cause = cause.into());
        Failure::unknown(message).because_of(Outage::Access)
    }

    /// Reading it again would bring the same, but a write may have been carried out.
    fn too_large(&self, Exchange { doing, size, .. }: &Exchange, method: &Method) -> Failure {
        let (Size::AtMost(bytes) | Size::Tail(bytes)) = size;
        let remedy = self.service.if_too_large.map(|remedy| remedy());
        let is_permanent = method == Method::GET || remedy.is_some();
        let message =
            text!(network_too_large, service = self.name(), doing, mebibytes = bytes >> 20, remedy);
        if is_permanent { Failure::permanent(message) } else { Failure::unknown(message) }
    }
}

impl Answer {
    /// Where it points to, if that may be followed. A write never becomes a read.
    pub(crate) fn redirect(&self, method: &Method, from: &Url) -> Option<Url> {
        let next = from.join(self.header(LOCATION.as_str())?).ok()?;
        let may_follow = match (self.status.as_u16(), method == Method::GET) {
            (301..=303 | 307 | 308, true) => ["https", from.scheme()].contains(&next.scheme()),
            (307 | 308, false) => next.origin() == from.origin(),
            _ => false,
        };
        may_follow.then_some(next)
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_slice(&self.bytes).map_err(|error| self.unreadable(&error))
    }

    pub(super) fn unreadable(&self, error: &serde_json::Error) -> Failure {
        let (service, setting) = ((self.service.name)(), (self.service.address_key)());
        let detail = clip(&error.to_string(), 300);
        Failure::unknown(text!(network_unreadable, service, detail, setting))
    }
}

/// `None` if it is too large, and then the rest is not read. The size is that after decompression.
pub(crate) async fn read_body(
    response: &mut reqwest::Response,
    size: Size,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut bytes = VecDeque::<u8>::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend(&chunk[..]);
        match size {
            Size::AtMost(limit) if bytes.len() > limit => return Ok(None),
            Size::AtMost(_) => {}
            Size::Tail(kept) => drop(bytes.drain(..bytes.len().saturating_sub(kept))),
        }
    }
    Ok(Some(bytes.into()))
}
