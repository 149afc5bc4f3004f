//! The figures, for Prometheus. All are gauges: retention can lower any of them.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::health::{OK, Readiness};
use super::{AppState, Problem, now};
use crate::board::{Stats, Window};
use crate::{Fleet, Item};

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Sample<'a> = (Vec<(&'static str, &'a str)>, f64);

/// Metrics in the OpenMetrics text format
#[utoipa::path(get, path = "/metrics", responses(
    (status = 200, body = String, content_type = "application/openmetrics-text"),
    Problem,
))]
pub(super) async fn metrics(
    State(app): State<Arc<AppState>>,
) -> Result<impl IntoResponse, Problem> {
    let stats = app.blocking(|app| app.stats(&Window::default())).await?;
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = encode(&mut text, &registry(&stats, &app.readiness()));
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text))
}

fn registry(stats: &Stats, readiness: &Readiness) -> Registry {
    let mut registry = Registry::with_prefix("tollgate");
    let mut add = |name, help, samples: Vec<Sample>| {
        let family = Family::<Vec<(&str, String)>, Gauge<f64, AtomicU64>>::default();
        for (labels, value) in samples {
            let labels = labels.into_iter().map(|(name, text)| (name, text.to_owned())).collect();
            family.get_or_create(&labels).set(value);
        }
        registry.register(name, help, family);
    };
    let one = |value: f64| vec![(Vec::new(), value)];
    let age =
        |items: &[Item]| one(items.first().map_or(0.0, |it| now().since(it.since).as_secs_f64()));
    let (models, pulls) = (&stats.spend.by_model, &stats.pull_requests);

    let parts = readiness.parts.iter();
    let parts = parts.map(|(part, verdict)| (vec![("part", *part)], f64::from(verdict == OK)));
    add("ready", "Whether a part can do its work", parts.collect());
    add("log_position", "The number of the last record", one(stats.position.0 as f64));
    let statuses = stats.workflows.by_status.iter();
    let statuses = statuses.map(|(status, count)| (vec![("status", &**status)], *count as f64));
    add("workflows", "Workflows by status", statuses.collect());
    add("longest_wait_seconds", "The age of the oldest wait", age(&stats.longest_waiting));
    add("oldest_failure_seconds", "The age of the oldest failure", age(&stats.failures));

    let by_model = |value: fn(&crate::cost::Cost) -> f64| {
        models.iter().map(|(model, cost)| (vec![("model", &**model)], value(cost))).collect()
    };
    let priced = models.iter().filter(|(_, cost)| cost.calls > cost.unpriced_calls);
    let priced =
        priced.map(|(model, it)| (vec![("model", &**model)], it.known_micro_usd as f64 / 1e6));
    add("cost_usd", "The cost of the calls whose price is known", priced.collect());
    let estimated = by_model(|cost| cost.estimated_micro_usd as f64 / 1e6);
    add("estimated_cost_usd", "What the budget was charged for the other calls", estimated);
    add("model_calls", "Calls to a model", by_model(|cost| cost.calls as f64));
    add("unpriced_calls", "Calls of unknown price", by_model(|cost| cost.unpriced_calls as f64));
    add("input_tokens", "Tokens sent, cached or not", by_model(|cost| cost.input_tokens as f64));
    add("output_tokens", "Tokens received", by_model(|cost| cost.output_tokens as f64));

    let decisions = stats.gates.iter().flat_map(|gate| {
        gate.choices.iter().map(|(choice, count)| {
            (vec![("kind", &*gate.kind), ("gate", &gate.gate), ("choice", choice)], *count as f64)
        })
    });
    add("decisions", "Decisions at gates", decisions.collect());
    let outcomes = [("opened", pulls.opened), ("merged", pulls.merged), ("closed", pulls.closed)];
    let outcomes = outcomes.map(|(outcome, count)| (vec![("fate", outcome)], count as f64));
    add("pull_requests", "Pull requests by what has become of them", outcomes.into());
    add("repair_rounds", "Rounds of repair", one(pulls.repair_rounds as f64));

    if let Some(Fleet { workers, queues, dead_letters }) = &stats.fleet {
        let busy = workers.iter().filter(|worker| worker.job.is_some()).count();
        let states = [("busy", busy), ("idle", workers.len() - busy)];
        let states = states.map(|(state, count)| (vec![("state", state)], count as f64));
        add("workers", "Workers by whether they have a job", states.into());
        let jobs = queues.iter().flat_map(|queue| {
            [("waiting", queue.waiting), ("running", queue.running)].map(|(state, count)| {
                (vec![("label", &*queue.label), ("state", state)], count as f64)
            })
        });
        add("queue_jobs", "Jobs in the queue", jobs.collect());
        add("dead_letters", "Tasks that the intake has refused", one(*dead_letters as f64));
    }
    registry
}
