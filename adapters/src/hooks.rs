//! The routes under `/hooks/`, which start a pipeline and signal its runs. Nothing is parsed before
//! its signature has been checked, and nothing is acknowledged before it is on disk.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tollgate_actors::{Engine, Receipt, Rejection};
use tollgate_events::WorkflowId;
use tollgate_events::run::Person;
use tollgate_workflows::markdown::clip;
use tollgate_workflows::pipeline::Firing;
use tollgate_workflows::{Arrival, Policy, Refusal, english};

use crate::webhooks::{Bodies, MAX_JSON_DEPTH, Refused, is_shallow, is_signed};

const IDEMPOTENCY_KEY: &str = "idempotency-key";

struct Hooks {
    engine: Engine<Policy>,
    secrets: BTreeMap<String, SecretString>,
    bodies: Bodies,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Signal {
    run: WorkflowId,
    signal: String,
    #[serde(default)]
    value: Value,
}

/// `secrets` are by pipeline.
pub fn hook_routes(engine: Engine<Policy>, secrets: BTreeMap<String, SecretString>) -> Router {
    Router::new()
        .route("/hooks/{pipeline}", post(start))
        .route("/hooks/{pipeline}/signal", post(signal))
        .with_state(Arc::new(Hooks { engine, secrets, bodies: Bodies::new() }))
}

async fn start(
    State(hooks): State<Arc<Hooks>>,
    Path(pipeline): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, Refused> {
    let (body, policy) = (hooks.signed(&pipeline, &headers, body).await?, hooks.engine.policy());
    let hook = policy.pipelines.hook(&pipeline).ok_or_else(unauthorized)?;
    let id = header(&headers, IDEMPOTENCY_KEY).or_else(|| header(&headers, "x-github-delivery"));
    let firing = hook.firing(payload(&body)?, id.as_deref(), SystemTime::now().into(), policy);
    match firing.map_err(|problem| (StatusCode::UNPROCESSABLE_ENTITY, english(&problem)))? {
        Some(Firing { mut start, idempotency_key }) => {
            // What may have been only a power cut must not hold up new work for days.
            start.occurred_at = start.caused_at.filter(|_| hooks.engine.is_surely_restored());
            hooks.submit(&pipeline, Arrival::Start(start), &idempotency_key).await
        }
        None => Ok(Json(json!({ "started": false }))),
    }
}

/// Also for a disabled pipeline, whose runs a person can start.
async fn signal(
    State(hooks): State<Arc<Hooks>>,
    Path(pipeline): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, Refused> {
    let body = hooks.signed(&pipeline, &headers, body).await?;
    let Signal { run, signal, value } =
        serde_json::from_value(payload(&body)?).map_err(|error| {
            let (form, error) = (r#"{"run": ID, "signal": NAME, "value": ANY}"#, error.to_string());
            (StatusCode::BAD_REQUEST, format!("The body has to be {form}: {}.", clip(&error, 200)))
        })?;
    let id = Sha256::digest(header(&headers, IDEMPOTENCY_KEY).unwrap_or(body));
    let arrival = Arrival::Signal { workflow: run, by: Person::system(), name: signal, value };
    hooks.submit(&pipeline, arrival, &format!("signal/{run}/{}", hex::encode(id))).await
}

impl Hooks {
    async fn signed(
        &self,
        pipeline: &str,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<String, Refused> {
        let (body, secret) = (self.bodies.read(body).await?, self.secrets.get(pipeline));
        // Checked even without a secret, so that the time taken does not tell which names exist.
        let fits = is_signed(secret.unwrap_or(&SecretString::default()), headers, &body);
        if fits && secret.is_some() { Ok(body) } else { Err(unauthorized()) }
    }

    async fn submit(
        &self,
        pipeline: &str,
        arrival: Arrival,
        idempotency_key: &str,
    ) -> Result<Json<Value>, Refused> {
        let submitted = self.engine.submit_and_view(arrival, idempotency_key, pipeline).await;
        let (Receipt { workflow, repeated }, view) = submitted.map_err(refused)?;
        let run = match view {
            Some(run) => run,
            None => self.engine.view(workflow).await.map_err(|rejection| {
                let why = format!(
                    "Run {workflow} has taken this, but cannot be shown. Sending it again does no harm."
                );
                tracing::warn!("{why} {rejection}");
                (StatusCode::SERVICE_UNAVAILABLE, why)
            })?,
        };
        // A key that another pipeline's run has taken must not show that run.
        if run.template.as_deref() != Some(pipeline) {
            return Err(refused(Refusal::NoSuchWorkflow.into()));
        }
        Ok(Json(json!({
            "id": run.id,
            "repeated": repeated,
            "status": run.status,
            "step": english(&run.step),
            "signals": run.signals,
            "result": run.result,
        })))
    }
}

fn header(headers: &HeaderMap, name: &str) -> Option<String> {
    let value = headers.get(name).filter(|value| !value.is_empty())?;
    Some(value.as_bytes().escape_ascii().to_string())
}

fn payload(body: &str) -> Result<Value, Refused> {
    let why = match serde_json::from_str(if body.trim().is_empty() { "{}" } else { body }) {
        Ok(payload) if is_shallow(&payload) => return Ok(payload),
        Ok(_) => format!("The body is nested over {MAX_JSON_DEPTH} deep."),
        Err(error) => format!("The body has to be JSON: {error}."),
    };
    Err((StatusCode::BAD_REQUEST, why))
}

fn unauthorized() -> Refused {
    let why = "X-Hub-Signature-256 is missing or wrong, or no enabled pipeline of that name has a webhook. \
               Check the secret, and run `tollgate doctor`.";
    tracing::warn!("Refused a webhook request. {why}");
    (StatusCode::UNAUTHORIZED, why.into())
}

fn refused(rejection: Rejection) -> Refused {
    let status = match &rejection {
        Rejection::Refused(Refusal::NoSuchWorkflow) => {
            return (StatusCode::NOT_FOUND, "This pipeline has no such run.".into());
        }
        Rejection::Refused(Refusal::Ended(_)) | Rejection::Claimed(_) => StatusCode::CONFLICT,
        Rejection::Refused(_) => StatusCode::UNPROCESSABLE_ENTITY,
        Rejection::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Rejection::Busy | Rejection::DiskFull | Rejection::Stopped | Rejection::SetAside { .. } => {
            StatusCode::SERVICE_UNAVAILABLE
        }
    };
    (status, rejection.to_string())
}
