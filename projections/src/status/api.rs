//! The routes under `/api/v1` that answer once.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use tollgate_events::{Digest, Seq, WorkflowId};
use utoipa::{IntoParams, ToSchema};

use super::problem::{Path, Query};
use super::{AppState, Problem, now};
use crate::board::{Page, Stats, Window};
use crate::history::Evidence;
use crate::{Filter, History, Item, Snapshot, TimelineEntry};

const MAX_LIMIT: usize = 500;

#[derive(Serialize, ToSchema)]
pub(crate) struct Detail {
    #[serde(flatten)]
    pub(crate) item: Item,
    #[serde(flatten)]
    pub(crate) evidence: Evidence,
    /// The number of its last record.
    #[schema(value_type = u32)]
    pub(crate) records: Seq,
    /// After the record that `at` names, or else after the last.
    pub(crate) snapshot: Snapshot,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct At {
    /// The record after which the snapshot is taken.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub(crate) at: Option<Seq>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// The `next` of the page before, which is the number of its last record.
    #[param(value_type = Option<String>)]
    cursor: Option<Seq>,
    /// 100 unless given.
    #[param(minimum = 1, maximum = 500)]
    limit: Option<usize>,
}

/// Oldest first.
#[derive(Serialize, ToSchema)]
#[schema(as = Entries)]
pub(super) struct TimelinePage {
    items: Vec<TimelineEntry>,
    next: Option<String>,
}

/// What the API and the dashboard both ask.
impl AppState {
    pub(crate) fn page(&self, filter: &Filter) -> Result<Page, Problem> {
        check_limit(filter.limit)?;
        self.board(|board, policy| board.page(filter, policy))
    }

    pub(crate) fn stats(&self, window: &Window) -> Result<Stats, Problem> {
        let stats = self.board(|board, policy| board.stats(window, now(), policy))?;
        Ok(Stats { fleet: self.options.fleet.as_ref().and_then(|probe| probe()), ..stats })
    }

    pub(crate) fn history(&self, id: WorkflowId) -> Result<History, Problem> {
        History::read(self.options.follower.log(), id)?.ok_or_else(|| no_workflow(id))
    }

    pub(crate) fn detail(
        &self,
        id: WorkflowId,
        history: &History,
        at: Option<Seq>,
    ) -> Result<Detail, Problem> {
        let item = self.board(|board, policy| board.item(id, policy))?;
        let (records, at) = (history.last(), at.unwrap_or(history.last()));
        let no_record =
            || Problem::not_found(format!("There is no record {at}. They go from 1 to {records}."));
        Ok(Detail {
            item: item.ok_or_else(|| no_workflow(id))?,
            evidence: history.evidence()?,
            records,
            snapshot: history.snapshot(at)?.ok_or_else(no_record)?,
        })
    }
}

pub(super) fn no_workflow(id: WorkflowId) -> Problem {
    Problem::not_found(format!("There is no workflow {id}, or it has been removed."))
}

fn check_limit(limit: Option<usize>) -> Result<(), Problem> {
    match limit {
        None | Some(1..=MAX_LIMIT) => Ok(()),
        Some(_) => Err(Problem::bad_request(format!("`limit` must be from 1 to {MAX_LIMIT}."))),
    }
}

/// The workflows, newest first
#[utoipa::path(get, path = "/api/v1/workflows", params(Filter), responses(
    (status = 200, body = Page),
    Problem,
))]
pub(super) async fn workflows(
    State(app): State<Arc<AppState>>,
    Query(filter): Query<Filter>,
) -> Result<Json<Page>, Problem> {
    app.blocking(move |app| app.page(&filter)).await.map(Json)
}

/// One workflow: its steps, state, gates, calls and links
#[utoipa::path(get, path = "/api/v1/workflows/{id}", params(("id" = String, Path), At), responses(
    (status = 200, body = Detail),
    Problem,
))]
pub(super) async fn workflow(
    State(app): State<Arc<AppState>>,
    Path(id): Path<WorkflowId>,
    Query(At { at }): Query<At>,
) -> Result<Json<Detail>, Problem> {
    app.blocking(move |app| app.detail(id, &app.history(id)?, at)).await.map(Json)
}

/// A workflow's records, each with its events
#[utoipa::path(
    get,
    path = "/api/v1/workflows/{id}/events",
    params(("id" = String, Path), Paging),
    responses((status = 200, body = TimelinePage), Problem)
)]
pub(super) async fn events(
    State(app): State<Arc<AppState>>,
    Path(id): Path<WorkflowId>,
    Query(Paging { cursor, limit }): Query<Paging>,
) -> Result<Json<TimelinePage>, Problem> {
    check_limit(limit)?;
    let read = move |app: &AppState| {
        let history = app.history(id)?;
        if cursor.is_some_and(|cursor| cursor > history.last()) {
            let detail = format!("The cursor is past record {}, the last.", history.last());
            return Err(Problem::bad_request(detail));
        }
        let entries = history.timeline(cursor.unwrap_or_default()).take(limit.unwrap_or(100));
        let items: Vec<_> = entries.collect::<Result<_, _>>()?;
        let next = items.last().filter(|last| last.seq < history.last());
        Ok(TimelinePage { next: next.map(|last| last.seq.to_string()), items })
    };
    app.blocking(read).await.map(Json)
}

/// A prompt, a reply or an output that one of a workflow's calls names
#[utoipa::path(
    get,
    path = "/api/v1/workflows/{id}/attachments/{sha256}",
    params(("id" = String, Path), ("sha256" = String, Path)),
    responses((status = 200, body = String), Problem)
)]
pub(super) async fn attachment(
    State(app): State<Arc<AppState>>,
    Path((id, digest)): Path<(WorkflowId, String)>,
) -> Result<String, Problem> {
    let digest: Digest = serde_json::from_value(digest.into())
        .map_err(|_| Problem::bad_request("A SHA-256 is 64 hexadecimal digits."))?;
    app.blocking(move |app| match app.history(id)?.has_attachment(&digest) {
        true => Ok(app.options.follower.log().attachment(&digest)?),
        false => Err(Problem::not_found("This workflow has no such attachment.")),
    })
    .await
}

/// What waits on whom, what has failed, what it cost, and where people step in
#[utoipa::path(get, path = "/api/v1/stats", params(Window), responses(
    (status = 200, body = Stats),
    Problem,
))]
pub(super) async fn stats(
    State(app): State<Arc<AppState>>,
    Query(window): Query<Window>,
) -> Result<Json<Stats>, Problem> {
    app.blocking(move |app| app.stats(&window)).await.map(Json)
}
