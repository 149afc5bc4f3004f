//! The read-only listener: the API, health and metrics, and the dashboard's pages.

mod api;
mod fleet;
mod guard;
mod health;
mod metrics;
mod problem;
mod stream;

use std::sync::Arc;
use std::time::SystemTime;

use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::{Json, Router};
use secrecy::SecretString;
use tokio::sync::Semaphore;
use tollgate_events::Timestamp;
use tollgate_workflows::Policy;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(crate) use api::{At, Detail};
pub use fleet::{Backlog, Fleet, FleetProbe, Worker, WorkerJob};
pub(crate) use health::OK;
pub use health::Probe;
pub(crate) use problem::{Path, Problem, Query};

use crate::{Board, Follower, dashboard};

const MAX_STREAMS: usize = 256;
/// Each of these holds a thread, and the log's writer needs a core.
const MAX_READERS: usize = 4;

pub struct StatusOptions {
    pub follower: Arc<Follower>,
    pub policy: Policy,
    pub probes: Vec<(&'static str, Probe)>,
    /// `None` without a queue.
    pub fleet: Option<FleetProbe>,
    /// With one, every route but `/healthz` needs it.
    pub token: Option<SecretString>,
    /// The names by which it may be reached, besides `localhost` and addresses.
    pub hosts: Vec<String>,
}

pub(crate) struct AppState {
    pub(crate) options: StatusOptions,
    readers: Semaphore,
    streams: Arc<Semaphore>,
}

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Tollgate",
        description = "What Tollgate's workflows are doing, have done and have cost. Times are milliseconds since the Unix epoch.",
        license(name = "MIT", identifier = "MIT")
    ),
    security((), ("token" = []))
)]
struct Document;

pub fn status_routes(options: StatusOptions) -> Router {
    let (readers, streams) = (Semaphore::new(MAX_READERS), Arc::new(Semaphore::new(MAX_STREAMS)));
    let app = Arc::new(AppState { options, readers, streams });
    let (routes, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(api::workflows))
        .routes(routes!(api::workflow))
        .routes(routes!(api::events))
        .routes(routes!(api::attachment))
        .routes(routes!(api::stats))
        .routes(routes!(stream::stream))
        .routes(routes!(health::alive))
        .routes(routes!(health::ready))
        .routes(routes!(metrics::metrics))
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    routes
        .route("/api/v1/openapi.json", get(Json(document)))
        .merge(dashboard::routes())
        .fallback(async || {
            Problem::not_found("There is no such route. /api/v1/openapi.json lists them.")
        })
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

impl AppState {
    /// For whatever reads the log or the board, since both block.
    pub(crate) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (app, _turn) = (self.clone(), self.readers.acquire().await);
        let bug = |_| {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "Tollgate hit a bug. Its log has more.")
        };
        tokio::task::spawn_blocking(move || read(&app)).await.map_err(bug)?
    }

    pub(crate) fn board<T>(&self, read: impl FnOnce(&Board, &Policy) -> T) -> Result<T, Problem> {
        Ok(self.options.follower.read(|board| read(board, &self.options.policy))?)
    }
}

pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}
