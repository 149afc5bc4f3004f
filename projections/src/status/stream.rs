//! Server-sent events. Each reader has its own place in the log and takes the next page only when
//! it has been sent the last, so a slow one holds up nothing and costs no memory.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tollgate_events::log::Stored;
use tollgate_events::{Position, WorkflowId};
use utoipa::{IntoParams, ToSchema};

use super::api::no_workflow;
use super::problem::Query;
use super::{AppState, Problem};
use crate::TimelineEntry;

const PACE: Duration = Duration::from_millis(100);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Start {
    /// The position to go on after: 0 for all. `Last-Event-ID` overrides it. With neither, only
    /// new records are sent.
    #[param(value_type = Option<u64>)]
    after: Option<Position>,
    /// Only this workflow's records.
    #[param(value_type = Option<String>)]
    workflow: Option<WorkflowId>,
}

/// The data of an event, whose id is the position.
#[derive(Serialize, ToSchema)]
pub(super) struct Streamed {
    #[schema(value_type = u64)]
    position: Position,
    #[schema(value_type = String)]
    workflow: WorkflowId,
    /// Empty for the removal of a workflow.
    kind: String,
    #[serde(flatten)]
    entry: TimelineEntry,
}

/// Every record, once it is on disk
#[utoipa::path(get, path = "/api/v1/stream", params(Start), responses(
    (status = 200, body = Streamed, content_type = "text/event-stream"),
    Problem,
))]
pub(super) async fn stream(
    State(app): State<Arc<AppState>>,
    Query(Start { after, workflow }): Query<Start>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let durable = app.options.follower.log().durable();
    let resumed = headers.get("last-event-id").map(|id| {
        let position = id.to_str().ok().and_then(|id| id.parse().ok()).map(Position);
        position.ok_or_else(|| Problem::bad_request("Last-Event-ID must be a position."))
    });
    let after = resumed.transpose()?.or(after).unwrap_or(durable);
    if after > durable {
        return Err(Problem::bad_request(format!("The log ends at {durable}, before {after}.")));
    }
    if let Some(id) = workflow {
        let head = app.blocking(move |app| Ok(app.options.follower.log().head(id)?)).await?;
        head.ok_or_else(|| no_workflow(id))?;
    }
    let permit = app.streams.clone().try_acquire_owned().map_err(|_| {
        Problem::new(StatusCode::TOO_MANY_REQUESTS, "Too many streams are open. Close some.")
    })?;
    let pages = stream::unfold((after, permit), move |(after, permit)| {
        let app = app.clone();
        async move {
            while app.options.follower.log().durable() <= after {
                tokio::time::sleep(PACE).await;
            }
            let read = move |app: &AppState| {
                let log = app.options.follower.log();
                let (durable, page) = (log.durable(), log.records(after)?);
                let last = page.last().map_or(durable, |(position, _)| *position);
                Ok((last, Vec::from_iter(page.into_iter().filter_map(|it| event(it, workflow)))))
            };
            let (last, events) = app.blocking(read).await.ok()?;
            Some((stream::iter(events), (last, permit)))
        }
    });
    // An id without data is no event, but a reader that is cut off goes on from it.
    let opening = stream::iter([Ok(Event::default().id(after.to_string()))]);
    Ok(Sse::new(opening.chain(pages.flatten())).keep_alive(KeepAlive::default()))
}

/// A damaged record is left out: the list of workflows reports it.
fn event(
    (position, record): Stored,
    only: Option<WorkflowId>,
) -> Option<Result<Event, axum::Error>> {
    let record = record.ok().filter(|record| only.is_none_or(|id| id == record.workflow))?;
    let entry = TimelineEntry::of(&record).ok()?;
    let data = Streamed { position, workflow: record.workflow, kind: record.kind, entry };
    Some(Event::default().id(position.to_string()).json_data(data))
}
