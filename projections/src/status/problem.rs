//! Errors as RFC 9457 has them, and reading a request so that a mistake in it becomes one.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tollgate_events::log::LogError;
use tollgate_workflows::markdown::clip;
use utoipa::openapi::{Content, RefOr, ResponseBuilder};
use utoipa::{IntoResponses, PartialSchema, ToSchema};

const CONTENT_TYPE: &str = "application/problem+json";
const MAX_QUERY_BYTES: usize = 2_000;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    pub(crate) title: &'static str,
    pub(crate) status: u16,
    /// What is wrong, and what to do.
    pub(crate) detail: String,
}

/// The query string. A parameter without a value counts as not given, as forms send them.
pub(crate) struct Query<T>(pub(crate) T);

/// The parameters in the path.
pub(crate) struct Path<T>(pub(crate) T);

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self { title, status: status.as_u16(), detail: clip(&detail.into(), 1_000) }
    }

    pub(crate) fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }
}

impl From<LogError> for Problem {
    fn from(error: LogError) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("{error}. Run `tollgate verify`."))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        (status, [(header::CONTENT_TYPE, CONTENT_TYPE)], Json(self)).into_response()
    }
}

impl IntoResponses for Problem {
    fn responses() -> BTreeMap<String, RefOr<utoipa::openapi::Response>> {
        let content = Content::new(Some(Self::schema()));
        let response =
            ResponseBuilder::new().description("An error").content(CONTENT_TYPE, content);
        BTreeMap::from([("default".into(), response.into())])
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = parts.uri.query().unwrap_or_default();
        if query.len() > MAX_QUERY_BYTES {
            let detail = format!("The query is over the limit of {MAX_QUERY_BYTES} bytes.");
            return Err(Problem::new(StatusCode::URI_TOO_LONG, detail));
        }
        let has_value = |pair: &&str| pair.split_once('=').is_some_and(|(_, it)| !it.is_empty());
        let given = query.split('&').filter(has_value).join("&");
        let pairs =
            serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(given.as_bytes()));
        serde_path_to_error::deserialize(pairs)
            .map(Self)
            .map_err(|error| Problem::bad_request(format!("The query cannot be used. {error}.")))
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(values)) => Ok(Self(values)),
            Err(refusal) => Err(Problem::bad_request(format!(
                "{}. Give an id in full, as the list of workflows has it.",
                refusal.body_text()
            ))),
        }
    }
}
