//! Whether the process lives, and whether each of its parts can do its work.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use tollgate_workflows::{Text, english};
use utoipa::ToSchema;

use super::AppState;

/// Says at once whether one part can do its work, and if not, why.
pub type Probe = Arc<dyn Fn() -> Result<(), Text> + Send + Sync>;

pub(crate) const OK: &str = "ok";

#[derive(Serialize, ToSchema)]
pub(crate) struct Readiness {
    pub(crate) ready: bool,
    /// For each part, `ok` or what is wrong with it.
    pub(crate) parts: BTreeMap<&'static str, String>,
}

impl AppState {
    pub(crate) fn readiness(&self) -> Readiness {
        let secrets = &self.options.policy.secrets;
        let verdict =
            |probe: &Probe| probe().err().map_or(OK.into(), |why| secrets.redact(&english(&why)));
        let parts: BTreeMap<_, _> =
            self.options.probes.iter().map(|(name, probe)| (*name, verdict(probe))).collect();
        Readiness { ready: parts.values().all(|verdict| verdict == OK), parts }
    }
}

/// The process is alive. This needs no token
#[utoipa::path(get, path = "/healthz", responses((status = 200, body = String)))]
pub(super) async fn alive() -> &'static str {
    "ok\n"
}

/// Whether the log and each outside service can be used
#[utoipa::path(get, path = "/readyz", responses(
    (status = 200, body = Readiness),
    (status = 503, body = Readiness),
))]
pub(super) async fn ready(State(app): State<Arc<AppState>>) -> (StatusCode, Json<Readiness>) {
    let readiness = app.readiness();
    let status = if readiness.ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(readiness))
}
