//! The batch API of Git LFS, with its basic transfers.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::time::Duration;

use axum::body::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{Text, text};
use url::Url;

use super::server::no_content;
use super::{Objects, Pointer};
use crate::forge::blocking;
use crate::network::{Answer, Client, Exchange, Refusal, Service, causes};
use crate::workspace::files::{if_there, io_failure};
use crate::{Network, Secrets};

const MEDIA_TYPE: HeaderValue = HeaderValue::from_static("application/vnd.git-lfs+json");
/// GitHub takes no more in one request.
const BATCH_OBJECTS: usize = 100;
const PARALLEL_DOWNLOADS: usize = 8;
const MAX_REDIRECTS: usize = 5;
const MAX_SILENCE: Duration = Duration::from_mins(2);

static SERVICE: Service = Service {
    name: || "Git LFS".into(),
    address_key: || Text::code("clone_url"),
    remedies: |status| matches!(status, 401 | 403 | 404).then(|| text!(lfs_remedy_access)),
    timeout: Some(Duration::from_mins(20)),
    follows_redirects: true,
    ..Service::USUAL
};

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Operation {
    Download,
    Upload,
}

/// An address, with the headers that go to it.
#[derive(Deserialize)]
pub(super) struct Action {
    href: String,
    header: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Reply {
    objects: Vec<Offer>,
}

/// What the server says of one object.
#[derive(Deserialize)]
struct Offer {
    oid: String,
    actions: Option<BTreeMap<String, Action>>,
    error: Option<Value>,
}

pub(super) struct Batch {
    client: Client,
    repo: String,
    endpoint: Url,
    headers: HeaderMap,
    hidden: Secrets,
}

impl Action {
    pub(super) fn at(href: String, authorization: Option<String>) -> Self {
        Self { href, header: authorization.map(|it| [(AUTHORIZATION.to_string(), it)].into()) }
    }

    fn parts(&self) -> Option<(Url, HeaderMap)> {
        let mut headers = HeaderMap::new();
        for (name, value) in self.header.iter().flatten() {
            let mut value = HeaderValue::from_str(value).ok()?;
            value.set_sensitive(true);
            headers.insert(HeaderName::from_bytes(name.as_bytes()).ok()?, value);
        }
        // GitLab offers chunks, and takes a stated length as well.
        headers.remove(TRANSFER_ENCODING);
        Some((Url::parse(&self.href).ok()?, headers))
    }
}

impl Offer {
    fn action(&self, name: &str) -> Option<&Action> {
        self.actions.as_ref()?.get(name)
    }
}

impl Batch {
    pub(super) fn new(
        network: &Network,
        repo: &str,
        endpoint: Action,
        hidden: Secrets,
    ) -> Fallible<Self> {
        let (endpoint, headers) = endpoint.parts().ok_or_else(bad_action)?;
        let client = Client::new(network, &SERVICE, None);
        Ok(Self { client, repo: repo.into(), endpoint, headers, hidden })
    }

    /// Gives the reason for each object that the server has refused or has sent damaged.
    pub(super) async fn download(
        &self,
        wanted: &BTreeSet<Pointer>,
        into: &Objects,
    ) -> Fallible<BTreeMap<Pointer, Text>> {
        let doing = text!(lfs_doing_download, repo = &self.repo);
        let mut lacking = BTreeMap::new();
        for some in Vec::from_iter(wanted).chunks(BATCH_OBJECTS) {
            let offers = self.ask(Operation::Download, some, None, &doing).await?;
            let mut downloads = Vec::new();
            for pointer in some {
                let offer = offers.get(pointer.oid.as_str());
                match offer.and_then(|offer| offer.action("download")) {
                    Some(action) => downloads.push(self.fetch(pointer, action, into, &doing)),
                    None => drop(lacking.insert((*pointer).clone(), self.why_not(offer))),
                }
            }
            let done = stream::iter(downloads).buffer_unordered(PARALLEL_DOWNLOADS);
            lacking.extend(done.try_collect::<Vec<_>>().await?.into_iter().flatten());
        }
        Ok(lacking)
    }

    pub(super) async fn upload(
        &self,
        wanted: &BTreeSet<Pointer>,
        from: &Objects,
        branch: &str,
    ) -> Fallible<()> {
        let doing = text!(lfs_doing_upload, repo = &self.repo);
        for some in Vec::from_iter(wanted).chunks(BATCH_OBJECTS) {
            let offers = self.ask(Operation::Upload, some, Some(branch), &doing).await?;
            for pointer in some {
                let offer = offers.get(pointer.oid.as_str());
                let Some(offer) = offer.filter(|offer| offer.error.is_none()) else {
                    let refused = text!(lfs_upload_refused, repo = &self.repo);
                    return Err(Failure::permanent(refused.and(self.why_not(offer))));
                };
                // The server asks for nothing that it has already.
                let Some(upload) = offer.action("upload") else { continue };
                let (url, mut headers) = self.follow(upload)?;
                headers
                    .entry(CONTENT_TYPE)
                    .or_insert(HeaderValue::from_static("application/octet-stream"));
                self.send(Method::PUT, &url, headers, read(from, pointer).await?, &doing).await?;
                if let Some(verify) = offer.action("verify") {
                    let (url, headers) = self.follow(verify)?;
                    self.post(&url, headers, json!(pointer), &doing).await?;
                }
            }
        }
        Ok(())
    }

    /// Gives the offers by their objects' ids.
    async fn ask(
        &self,
        operation: Operation,
        objects: &[&Pointer],
        branch: Option<&str>,
        doing: &Text,
    ) -> Fallible<BTreeMap<String, Offer>> {
        let operation = <&str>::from(operation);
        let mut body = json!({"operation": operation, "transfers": ["basic"], "objects": objects});
        if let Some(branch) = branch {
            body["ref"] = json!({"name": format!("refs/heads/{branch}")});
        }
        let mut url = self.endpoint.clone();
        url.set_path(&format!("{}/objects/batch", self.endpoint.path().trim_end_matches('/')));
        let reply: Reply = self.post(&url, self.headers.clone(), body, doing).await?.json()?;
        Ok(reply.objects.into_iter().map(|offer| (offer.oid.clone(), offer)).collect())
    }

    /// Our own credential goes along only to the API's origin, and only if the server gave no other.
    fn follow(&self, action: &Action) -> Fallible<(Url, HeaderMap)> {
        let parts = action.parts().filter(|(url, _)| self.is_as_safe(url));
        let (url, mut headers) = parts.ok_or_else(bad_action)?;
        if let Some(own) = self.headers.get(AUTHORIZATION)
            && url.origin() == self.endpoint.origin()
        {
            headers.entry(AUTHORIZATION).or_insert(own.clone());
        }
        Ok((url, headers))
    }

    fn is_as_safe(&self, url: &Url) -> bool {
        ["https", self.endpoint.scheme()].contains(&url.scheme())
    }

    async fn post(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        body: Value,
        doing: &Text,
    ) -> Fallible<Answer> {
        headers.insert(ACCEPT, MEDIA_TYPE);
        headers.insert(CONTENT_TYPE, MEDIA_TYPE);
        self.send(Method::POST, url, headers, body.to_string().into(), doing).await
    }

    async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Bytes,
        doing: &Text,
    ) -> Fallible<Answer> {
        let request = Request::builder().method(method).uri(url.as_str()).body(body);
        let mut request = request.map_err(|_| bad_action())?;
        *request.headers_mut() = headers;
        let answer = self.client.call(request, &Exchange::new(doing.clone())).await;
        crate::workspace::redact(&self.hidden, answer.map_err(|refused| refused.failure))
    }

    /// An object goes straight to the disk, since it may be larger than the memory. Gives the
    /// reason if it does not arrive.
    async fn fetch(
        &self,
        pointer: &Pointer,
        action: &Action,
        into: &Objects,
        doing: &Text,
    ) -> Fallible<Option<(Pointer, Text)>> {
        let mut response = self.get(action, doing).await?;
        if !response.status().is_success() {
            let refusal =
                Refusal::new(response.status().as_u16(), response.headers().clone(), Value::Null);
            let refused = self.client.refused(doing, &refusal);
            return match refused.status {
                Some(_) => Ok(Some((pointer.clone(), refused.failure.message))),
                None => Err(refused.failure),
            };
        }
        let on_disk = io_failure(into.folder());
        let (mut file, mut size) = (into.begin().map_err(&on_disk)?, 0);
        while size <= pointer.size
            && let Some(chunk) = self.in_time(response.chunk(), doing).await?
        {
            size += chunk.len() as u64;
            file.write_all(&chunk).map_err(&on_disk)?;
        }
        let (into, expected) = (into.clone(), pointer.clone());
        let is_sound = blocking(move || into.keep(&expected, file).map_err(on_disk)).await?;
        Ok((!is_sound).then(|| (pointer.clone(), text!(lfs_damaged))))
    }

    /// No header follows a redirect to another origin.
    async fn get(&self, action: &Action, doing: &Text) -> Fallible<reqwest::Response> {
        let (mut url, mut headers) = self.follow(action)?;
        for _ in 0..MAX_REDIRECTS {
            let request = self.client.network.http().get(url.clone()).headers(headers.clone());
            let response = self.in_time(request.send(), doing).await?;
            let location =
                response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let next = location.and_then(|it| url.join(it.to_str().ok()?).ok());
            let Some(next) = next.filter(|next| self.is_as_safe(next)) else { return Ok(response) };
            if next.origin() != url.origin() {
                headers.clear();
            }
            url = next;
        }
        Err(self.client.unreached(doing, text!(network_redirect_loop)))
    }

    /// The error has no address in it, since a signed one is a credential.
    async fn in_time<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
        doing: &Text,
    ) -> Fallible<T> {
        match timeout(MAX_SILENCE, step).await {
            Ok(done) => done.map_err(|error| {
                let cause = causes(&error.without_url()).last().map(ToString::to_string);
                self.client.unreached(doing, cause.unwrap_or_default())
            }),
            Err(elapsed) => Err(self.client.unreached(doing, elapsed.to_string())),
        }
    }

    fn why_not(&self, offer: Option<&Offer>) -> Text {
        match offer.and_then(|offer| offer.error.as_ref()?["message"].as_str()) {
            Some(said) => text!(
                lfs_server_says,
                said = clip(&self.hidden.redact(said), 200).trim_end_matches('.')
            ),
            None => text!(lfs_not_on_remote),
        }
    }
}

fn bad_action() -> Failure {
    Failure::permanent(text!(lfs_bad_action))
}

async fn read(from: &Objects, pointer: &Pointer) -> Fallible<Bytes> {
    let (path, pointer) = (from.path(pointer), pointer.clone());
    blocking(move || {
        let content = if_there(std::fs::read(&path)).map_err(io_failure(&path))?;
        let content = content.filter(|it| Pointer::of(it.as_slice()).is_ok_and(|it| it == pointer));
        content.map(Bytes::from).ok_or_else(|| no_content(&pointer))
    })
    .await
}
