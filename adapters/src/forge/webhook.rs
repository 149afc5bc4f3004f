//! A forge's webhook route. An event says only where to look: all else is read from the API.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use secrecy::SecretString;
use tollgate_actors::Rejection;

use crate::webhooks::{Bodies, Refused};

/// It has to check who sent the request before it parses anything.
pub(crate) type ReadWebhook = fn(&SecretString, &HeaderMap, &str) -> Result<WebhookEvent, Refused>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WebhookEvent {
    pub repo: String,
    /// Something has happened to these branches, or to their pull requests.
    pub branches: Vec<String>,
    /// An issue or a pull request has changed, which may trigger a pipeline.
    pub wakes_watchers: bool,
    pub issue_change: Option<IssueChange>,
}

/// Something that triage may care about has happened to an issue.
#[derive(Clone, Debug, PartialEq)]
pub struct IssueChange {
    pub number: u64,
    /// The id of the account that did it.
    pub by: Option<u64>,
    pub action: WebhookAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WebhookAction {
    Opened,
    Reopened,
    Closed,
    Commented,
    /// These labels were removed.
    Unlabelled(Vec<String>),
}

pub(crate) fn unauthorized(why: &str) -> Refused {
    tracing::warn!("Refused a delivery. {why}");
    (StatusCode::UNAUTHORIZED, why.into())
}

pub(crate) fn route<F>(
    path: &str,
    secret: SecretString,
    read: ReadWebhook,
    receive: impl Fn(WebhookEvent) -> F + Send + Sync + 'static,
) -> Router
where
    F: Future<Output = Result<(), Rejection>> + Send + 'static,
{
    let shared = Arc::new((secret, receive, Bodies::new()));
    let handler = async move |headers: HeaderMap, body: Body| {
        let (secret, receive, bodies) = &*shared;
        let event = read(secret, &headers, &bodies.read(body).await?)?;
        let unavailable = |why: Rejection| (StatusCode::SERVICE_UNAVAILABLE, why.to_string());
        receive(event).await.map(|()| StatusCode::OK).map_err(unavailable)
    };
    Router::new().route(path, post(handler))
}
