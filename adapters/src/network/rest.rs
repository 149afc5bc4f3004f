//! Building single calls to a service that speaks JSON, and reading its lists page by page.

use async_trait::async_trait;
use axum::body::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Request, Uri};
use secrecy::{ExposeSecret, SecretString};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::{Text, text};

use super::client::MAX_ANSWER_BYTES;
use super::{Answer, Client, Exchange, Network, Refused, Service, Size};

/// The most that any of the services puts on a page.
pub(crate) const PAGE_ITEMS: usize = 100;
/// So that a server that always names a next page is not asked for ever.
const MAX_PAGES: u32 = 1_000;

/// What signs a call, and sends it through a [`Client`].
#[async_trait]
pub(crate) trait Transport: Sync {
    fn service(&self) -> &'static Service;

    /// `request` is `call` with no credential, and with its path in place of an address.
    async fn carry(&self, call: &Call<'_>, request: Request<Bytes>) -> Result<Answer, Refused>;
}

/// A service at one address, with one token.
pub(crate) struct Rest {
    client: Client,
    base_url: String,
    auth: HeaderValue,
}

/// One call, before it is made.
#[derive(Clone)]
pub(crate) struct Call<'a> {
    transport: &'a dyn Transport,
    pub(crate) exchange: Exchange,
    /// The repository on whose behalf it is made, where that picks the credential.
    pub(crate) repo: Option<&'a str>,
    /// It may be refused at every poll, which says nothing of the credential.
    pub(crate) is_optional: bool,
    path: String,
    method: Method,
    headers: HeaderMap,
    body: Option<Value>,
    page_items: usize,
    /// The field of a page that holds its items, unless the page is a list.
    list_field: Option<&'static str>,
}

impl Rest {
    pub(crate) fn new(
        network: &Network,
        service: &'static Service,
        base_url: &str,
        token: &SecretString,
    ) -> Result<Self, Failure> {
        let (client, base_url) =
            (Client::new(network, service, Some(token)), base_url.trim_end_matches('/').into());
        Ok(Self { client, base_url, auth: service.credential(token)? })
    }

    pub(crate) fn call(&self, doing: Text, path: impl Into<String>) -> Call<'_> {
        Call::new(self, doing, path).header(ACCEPT.as_str(), "application/json")
    }
}

#[async_trait]
impl Transport for Rest {
    fn service(&self) -> &'static Service {
        self.client.service
    }

    async fn carry(&self, call: &Call<'_>, request: Request<Bytes>) -> Result<Answer, Refused> {
        let mut request = self.service().at(&self.base_url, request)?;
        request.headers_mut().insert(self.service().auth.0, self.auth.clone());
        self.client.call(request, &call.exchange).await
    }
}

impl Service {
    /// The value of the header that carries this token.
    pub(crate) fn credential(&self, token: &SecretString) -> Result<HeaderValue, Failure> {
        let value = HeaderValue::from_str(&format!("{}{}", self.auth.1, token.expose_secret()));
        let mut value = value.map_err(|_| {
            Failure::permanent(text!(network_bad_token, variable = self.token_variable))
        })?;
        value.set_sensitive(true);
        Ok(value)
    }

    /// Puts the service's address before the request's path.
    pub(crate) fn at<B>(
        &self,
        base_url: &str,
        mut request: Request<B>,
    ) -> Result<Request<B>, Failure> {
        let address = format!("{base_url}{}", request.uri()).parse::<Uri>();
        *request.uri_mut() = address.map_err(|error| {
            let (setting, detail) = ((self.address_key)(), error.to_string());
            Failure::permanent(text!(network_bad_address, setting, detail))
        })?;
        Ok(request)
    }
}

impl<'a> Call<'a> {
    /// A GET, unless it is changed. `doing` is as in [`Exchange`], and `path` starts with a slash.
    pub(crate) fn new(transport: &'a dyn Transport, doing: Text, path: impl Into<String>) -> Self {
        Self {
            transport,
            exchange: Exchange::new(doing),
            repo: None,
            is_optional: false,
            path: path.into(),
            method: Method::GET,
            headers: HeaderMap::new(),
            body: None,
            page_items: PAGE_ITEMS,
            list_field: None,
        }
    }

    pub(crate) fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.path.push(if self.path.contains('?') { '&' } else { '?' });
        self.path += &serde_urlencoded::to_string(pairs).unwrap_or_default();
        self
    }

    /// `name` is in lower case.
    pub(crate) fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }

    pub(crate) fn post(self, body: Value) -> Self {
        self.with(Method::POST, body)
    }

    pub(crate) fn patch(self, body: Value) -> Self {
        self.with(Method::PATCH, body)
    }

    pub(crate) fn delete(self) -> Self {
        Self { method: Method::DELETE, ..self }
    }

    pub(crate) fn with(self, method: Method, body: Value) -> Self {
        Self { method, body: Some(body), ..self }.header(CONTENT_TYPE.as_str(), "application/json")
    }

    /// Of a larger answer only this many last bytes are kept.
    pub(crate) fn tail(mut self, bytes: usize) -> Self {
        self.exchange.size = Size::Tail(bytes);
        self
    }

    pub(crate) fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(crate) fn per_page(self, page_items: usize) -> Self {
        Self { page_items, ..self }
    }

    pub(crate) fn listed_in(self, field: &'static str) -> Self {
        Self { list_field: Some(field), ..self }
    }

    /// The items of one page, counted from 1, and whether another follows. GitLab leaves out what
    /// we may not see after it has cut the pages, so an empty one need not be the last.
    pub(crate) async fn page<T: DeserializeOwned>(
        &self,
        number: u32,
    ) -> Result<(Vec<T>, bool), Refused> {
        let (answer, has_next) = self.read_page(number).await?;
        Ok((self.items_of(&answer)?, has_next))
    }

    /// The items of every page.
    pub(crate) async fn all<T: DeserializeOwned>(self) -> Result<Vec<T>, Refused> {
        self.first(usize::MAX).await
    }

    /// The items of as many pages as it takes to have `count` of them.
    pub(crate) async fn first<T: DeserializeOwned>(self, count: usize) -> Result<Vec<T>, Refused> {
        let (mut all, mut bytes) = (Vec::new(), 0);
        for number in 1.. {
            let (answer, has_next) = self.read_page(number).await?;
            all.extend(self.items_of::<T>(&answer)?);
            bytes += answer.bytes.len();
            if !has_next || all.len() >= count {
                break;
            }
            if bytes > MAX_ANSWER_BYTES {
                let service = (self.transport.service().name)();
                let problem =
                    text!(network_list_too_large, service, mebibytes = MAX_ANSWER_BYTES >> 20);
                return Err(Failure::permanent(problem).into());
            }
        }
        Ok(all)
    }

    /// It is not generic, so it is compiled once and not for each type of item.
    async fn read_page(&self, number: u32) -> Result<(Answer, bool), Refused> {
        let answer = self.send_for_page(number).await?;
        let has_items = |page: &Answer| self.items_of::<IgnoredAny>(page).map(|it| !it.is_empty());
        // The tag of the last page stays the same when a page is added behind it, unless its body
        // has the total, and an answer of 304 need not say that there is one now. A short page
        // proves nothing, since a service may leave out items after it has cut the pages.
        let may_have_grown = answer.is_from_cache
            && self.list_field.is_none()
            && answer.header("x-next-page").is_none()
            && has_items(&answer)?;
        let has_next = has_next_page(&answer)
            || (may_have_grown && has_items(&self.send_for_page(number + 1).await?)?);
        Ok((answer, has_next))
    }

    async fn send_for_page(&self, number: u32) -> Result<Answer, Refused> {
        within_page_limit(self.transport.service(), number)?;
        let (size, page) = (self.page_items.to_string(), number.to_string());
        self.clone().query(&[("per_page", &size), ("page", &page)]).send().await
    }

    fn items_of<T: DeserializeOwned>(&self, answer: &Answer) -> Result<Vec<T>, Failure> {
        let Some(field) = self.list_field else { return answer.json() };
        let items = answer.json::<Value>()?.get_mut(field).map(Value::take);
        serde_json::from_value(items.unwrap_or_default()).map_err(|error| answer.unreadable(&error))
    }

    pub(crate) async fn json<T: DeserializeOwned>(self) -> Result<T, Refused> {
        Ok(self.send().await?.json()?)
    }

    pub(crate) async fn send(self) -> Result<Answer, Refused> {
        self.transport.carry(&self, self.request()?).await
    }

    pub(crate) fn request(&self) -> Result<Request<Bytes>, Failure> {
        let impossible = |cause: Text| {
            let (service, doing) = ((self.transport.service().name)(), &self.exchange.doing);
            Failure::permanent(text!(network_cannot_ask, service, doing, cause))
        };
        // Such a segment would be resolved, and the call would go to another address.
        let route = self.path.split('?').next().unwrap_or_default();
        if route.split('/').any(|it| it == ".." || it == ".") {
            return Err(impossible(text!(network_dot_segment)));
        }
        let body = self.body.as_ref().map(Value::to_string).unwrap_or_default();
        let request = Request::builder().method(&self.method).uri(&self.path).body(body.into());
        let mut request = request.map_err(|error| impossible(error.to_string().into()))?;
        *request.headers_mut() = self.headers.clone();
        Ok(request)
    }
}

fn has_next_page(answer: &Answer) -> bool {
    answer.header("x-next-page").is_some_and(|next| !next.is_empty())
        || answer.header("link").is_some_and(|links| links.contains("rel=\"next\""))
}

/// For a list that is paged in a way of its own. Pages are counted from 1.
pub(crate) fn within_page_limit(service: &Service, number: u32) -> Result<(), Failure> {
    let problem = || text!(network_list_too_long, service = (service.name)(), pages = MAX_PAGES);
    if number > MAX_PAGES { Err(Failure::permanent(problem())) } else { Ok(()) }
}

/// A name as one segment of a path.
pub(crate) fn segment(name: &str) -> String {
    url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}
