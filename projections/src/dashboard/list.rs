//! The workflows that fit a filter, a page at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use tollgate_events::WorkflowId;
use tollgate_events::run::Status;

use super::{Frame, answer, render, repositories, words};
use crate::Filter;
use crate::board::Page;
use crate::status::{AppState, Problem, Query};

#[derive(Template)]
#[template(path = "list.html")]
struct List {
    frame: Frame,
    filter: Filter,
    repos: BTreeSet<String>,
    page: Page,
}

pub(super) async fn page(
    State(app): State<Arc<AppState>>,
    query: Result<Query<Filter>, Problem>,
) -> Response {
    answer(app, move |app| {
        let (Query(filter), frame) = (query?, Frame::live(app, "workflows", None));
        let page = app.page(&filter)?;
        let seen = page.items.iter().flat_map(|item| &item.repo);
        render(&List { frame, repos: repositories(app, seen.chain(&filter.repo)), filter, page })
    })
    .await
}

impl List {
    /// Each with whether it is the chosen one.
    fn statuses(&self) -> [(Status, bool); 5] {
        Status::ALL.map(|status| (status, self.filter.status == Some(status)))
    }

    fn kinds(&self) -> BTreeSet<&String> {
        self.page.items.iter().map(|item| &item.kind).collect()
    }

    fn is_filtered(&self) -> bool {
        let Filter { status, kind, repo, person, waiting_on, q, .. } = &self.filter;
        status.is_some() || [kind, repo, person, waiting_on, q].iter().any(|it| it.is_some())
    }

    fn newest(&self) -> Option<String> {
        self.filter.cursor.map(|_| self.address(None))
    }

    fn older(&self) -> Option<String> {
        self.page.next.map(|next| self.address(Some(next)))
    }

    fn address(&self, cursor: Option<WorkflowId>) -> String {
        let query = serde_urlencoded::to_string(Filter { cursor, ..self.filter.clone() });
        format!("/workflows?{}", query.unwrap_or_default())
    }
}
