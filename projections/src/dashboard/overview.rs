//! What is stuck, on whom, and what it cost.

use std::collections::BTreeSet;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use super::chart::{self, Bar, Chart};
use super::{Frame, answer, render, repositories, words};
use crate::Role;
use crate::board::{Stats, Window};
use crate::status::{AppState, OK, Problem, Query, now};

const USUAL_DAYS: [u32; 4] = [1, 7, 30, 90];
/// Of a list on this page, before the rest is folded away.
const SHOWN: usize = 5;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    /// Each with what is wrong with it.
    unready: Vec<(&'static str, String)>,
    days: Option<u32>,
    repo: Option<String>,
    repos: BTreeSet<String>,
    chart: Chart,
    rankings: [(&'static str, Vec<Bar>); 3],
    stats: Stats,
}

pub(super) async fn page(
    State(app): State<Arc<AppState>>,
    query: Result<Query<Window>, Problem>,
) -> Response {
    answer(app, move |app| {
        let (Query(window), frame) = (query?, Frame::live(app, "overview", None));
        let (stats, days) = (app.stats(&window)?, window.days.map(u32::from));
        let spend = &stats.spend;
        render(&Overview {
            frame,
            unready: app.readiness().parts.into_iter().filter(|(_, it)| it != OK).collect(),
            days,
            repos: repositories(app, stats.workflows.by_repo.keys().chain(&window.repo)),
            repo: window.repo,
            chart: Chart::new(&spend.by_day, days.map(u64::from), now()),
            rankings: [
                ("By repository", chart::ranking(&spend.by_repo)),
                ("By step", chart::ranking(&spend.by_step)),
                ("By model", chart::ranking(&spend.by_model)),
            ],
            stats,
        })
    })
    .await
}

impl Overview {
    /// Each with its value, its label, and whether it is the chosen one.
    fn periods(&self) -> Vec<(u32, String, bool)> {
        let all = BTreeSet::from_iter(USUAL_DAYS.into_iter().chain(self.days));
        all.into_iter().map(|days| (days, period(Some(days)), self.days == Some(days))).collect()
    }

    fn period(&self) -> String {
        period(self.days)
    }

    fn count(&self, status: &str) -> String {
        words::number(self.stats.workflows.by_status.get(status).unwrap_or(&0))
    }

    fn list_of(&self, status: &str) -> String {
        list(("status", status), &self.repo)
    }

    fn queue(&self, on: &Role, people: &[String], repo: &Option<String>) -> String {
        let repo = repo.clone().or(self.repo.clone());
        match on {
            Role::Operator => list(("status", "failed"), &repo),
            _ if people.is_empty() => list(("status", "waiting"), &repo),
            _ => list(("waiting_on", &people.join(",")), &repo),
        }
    }
}

fn period(days: Option<u32>) -> String {
    match days {
        None => "All time".into(),
        Some(1) => "Today (UTC)".into(),
        Some(days) => format!("Last {days} days"),
    }
}

fn list(filter: (&str, &str), repo: &Option<String>) -> String {
    let pairs = Vec::from_iter([filter].into_iter().chain(repo.as_deref().map(|it| ("repo", it))));
    format!("/workflows?{}", serde_urlencoded::to_string(pairs).unwrap_or_default())
}
