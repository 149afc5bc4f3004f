//! The dashboard: pages made on the server from `templates`, which work without a script, and the
//! `assets` that they load. The content security policy allows no inline script or style.

mod assets;
mod chart;
mod difference;
mod graph;
mod list;
mod overview;
mod pager;
mod prose;
#[cfg(test)]
mod tests;
mod words;
mod workflow;

use std::collections::BTreeSet;
use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use tollgate_events::WorkflowId;
use tollgate_workflows::markdown::visible;

use crate::status::{AppState, Problem};

pub(crate) fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/", get(overview::page))
        .route("/workflows", get(list::page))
        .route("/workflows/{id}", get(workflow::timeline))
        .route("/workflows/{id}/calls", get(workflow::calls))
        .route("/workflows/{id}/revisions", get(workflow::revisions))
        .merge(assets::routes())
}

/// What the layout needs of every page.
#[derive(Default)]
struct Frame {
    section: &'static str,
    /// The events after which the page is out of date.
    stream: Option<String>,
}

impl Frame {
    /// To be made before the page's data is read, so that no record falls between the two.
    fn live(app: &AppState, section: &'static str, workflow: Option<WorkflowId>) -> Self {
        let after = app.options.follower.log().durable();
        let only = workflow.map(|id| format!("&workflow={id}")).unwrap_or_default();
        Self { section, stream: Some(format!("/api/v1/stream?after={after}{only}")) }
    }
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage {
    frame: Frame,
    problem: Problem,
}

/// Makes a page where it may block, and answers with that or with a page about what went wrong.
async fn answer(
    app: Arc<AppState>,
    make: impl FnOnce(&AppState) -> Result<Html<String>, Problem> + Send + 'static,
) -> Response {
    app.blocking(make).await.map(IntoResponse::into_response).unwrap_or_else(|problem| {
        let status = StatusCode::from_u16(problem.status).unwrap_or_default();
        (status, render(&ProblemPage { frame: Frame::default(), problem })).into_response()
    })
}

/// Characters that hide or reorder text are taken from the whole page, so no field is forgotten.
fn render(page: &impl Template) -> Result<Html<String>, Problem> {
    page.render().map(|html| Html(visible(&html))).map_err(|error| {
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, format!("The page cannot be made: {error}"))
    })
}

/// The choices of a form: the configured repositories, and these.
fn repositories<'a>(app: &'a AppState, more: impl Iterator<Item = &'a String>) -> BTreeSet<String> {
    app.options.policy.repos.iter().map(|it| &it.repo.name).chain(more).cloned().collect()
}
