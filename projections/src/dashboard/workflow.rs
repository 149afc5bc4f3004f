//! One workflow, on three pages with the same head. Each has a list, and one of its items in full.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::{Html, Response};
use similar::ChangeTag;
use tollgate_events::run::Status;
use tollgate_events::{Digest, Seq, WorkflowId};
use tollgate_workflows::markdown::clip;

use super::difference::Difference;
use super::graph::Graph;
use super::pager::Pager;
use super::{Frame, answer, prose, render, words};
use crate::history::GateRevision;
use crate::status::{AppState, At, Detail, Path, Problem, Query};
use crate::{Call, History, Item, TimelineEntry, Wait, readable};

/// Of a prompt or a reply. The page links to the whole.
const MAX_SHOWN_CHARS: usize = 300_000;

type Id = Result<Path<WorkflowId>, Problem>;
type Asked = Result<Query<At>, Problem>;

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Timeline,
    Calls,
    Revisions,
}

struct Head<'a> {
    tab: Tab,
    detail: &'a Detail,
    graph: Graph<'a>,
}

#[derive(Template)]
#[template(path = "timeline.html")]
struct Timeline<'a> {
    frame: &'a Frame,
    item: &'a Item,
    head: Head<'a>,
    pager: Pager,
    entries: Vec<TimelineEntry>,
}

#[derive(Template)]
#[template(path = "calls.html")]
struct Calls<'a> {
    frame: &'a Frame,
    item: &'a Item,
    head: Head<'a>,
    pager: Pager,
    chosen: Option<&'a Call>,
    texts: Vec<Text>,
}

#[derive(Template)]
#[template(path = "revisions.html")]
struct Revisions<'a> {
    frame: &'a Frame,
    item: &'a Item,
    head: Head<'a>,
    pager: Pager,
    chosen: Option<&'a GateRevision>,
    difference: Option<Difference>,
}

/// For a workflow whose state cannot be made.
#[derive(Template)]
#[template(path = "trouble.html")]
struct Trouble<'a> {
    frame: &'a Frame,
    item: &'a Item,
    entries: Vec<TimelineEntry>,
}

struct Text {
    name: String,
    sha256: Digest,
    /// Or why it cannot be read.
    content: Result<String, String>,
    is_cut: bool,
}

pub(super) async fn timeline(State(app): State<Arc<AppState>>, id: Id, asked: Asked) -> Response {
    answer(app, move |app| page(app, id?.0, Tab::Timeline, asked?.0.at)).await
}

pub(super) async fn calls(State(app): State<Arc<AppState>>, id: Id, asked: Asked) -> Response {
    answer(app, move |app| page(app, id?.0, Tab::Calls, asked?.0.at)).await
}

pub(super) async fn revisions(State(app): State<Arc<AppState>>, id: Id, asked: Asked) -> Response {
    answer(app, move |app| page(app, id?.0, Tab::Revisions, asked?.0.at)).await
}

fn page(
    app: &AppState,
    id: WorkflowId,
    tab: Tab,
    at: Option<Seq>,
) -> Result<Html<String>, Problem> {
    let frame = &Frame::live(app, "workflows", Some(id));
    let history = match app.history(id) {
        Ok(history) => history,
        Err(problem) => return trouble(app, frame, id, None, problem),
    };
    let detail = &match app.detail(id, &history, at.filter(|_| tab == Tab::Timeline)) {
        Ok(detail) => detail,
        Err(problem) => return trouble(app, frame, id, Some(&history), problem),
    };
    let Detail { item, evidence, records, snapshot } = detail;
    let head = Head { tab, detail, graph: Graph::new(&snapshot.steps) };
    match tab {
        Tab::Timeline => {
            let pager = Pager::new("record", at, records.0 as usize)?;
            render(&Timeline { frame, item, head, entries: entries(&history, &pager), pager })
        }
        Tab::Calls => {
            let pager = Pager::new("call", at, evidence.calls.len())?;
            let chosen = pager.chosen(&evidence.calls);
            let attachments = chosen.iter().flat_map(|call| &call.attachments);
            let texts = attachments.map(|it| text(app, &it.name, it.sha256)).collect();
            render(&Calls { frame, item, head, pager, chosen, texts })
        }
        Tab::Revisions => {
            let pager = Pager::new("revision", at, evidence.gates.len())?;
            let chosen = pager.chosen(&evidence.gates);
            let difference = chosen.and_then(|new| {
                let old = evidence.gates.iter().take(pager.at - 1).rfind(|it| it.gate == new.gate);
                old.map(|old| Difference::between(&old.subject, &new.subject))
            });
            render(&Revisions { frame, item, head, pager, chosen, difference })
        }
    }
}

/// What the board knows of it and its latest records, unless the request itself was at fault.
fn trouble(
    app: &AppState,
    frame: &Frame,
    id: WorkflowId,
    history: Option<&History>,
    problem: Problem,
) -> Result<Html<String>, Problem> {
    let item = app.board(|board, policy| board.item(id, policy))?;
    let Some(mut item) = item.filter(|_| problem.status >= 500) else { return Err(problem) };
    item.trouble.get_or_insert(problem.detail);
    let entries = match history {
        Some(history) => entries(history, &Pager::new("record", None, history.last().0 as usize)?),
        None => Vec::new(),
    };
    render(&Trouble { frame, item: &item, entries })
}

fn entries(history: &History, pager: &Pager) -> Vec<TimelineEntry> {
    let records = pager.numbers().rev().filter_map(|number| history.record(Seq(number as u32)));
    records.filter_map(|record| TimelineEntry::of(record).ok()).collect()
}

fn text(app: &AppState, name: &str, sha256: Digest) -> Text {
    let whole = app.options.follower.log().attachment(&sha256).map(|it| readable(&it));
    let is_cut = whole.as_ref().is_ok_and(|it| it.chars().nth(MAX_SHOWN_CHARS).is_some());
    let content = whole.map(|it| clip(&it, MAX_SHOWN_CHARS)).map_err(|it| Problem::from(it).detail);
    Text { name: name.into(), sha256, content, is_cut }
}

impl Head<'_> {
    /// Each with the end of its address, its name, its count, and whether it is this one.
    fn tabs(&self) -> [(&str, &str, usize, bool); 3] {
        let Detail { evidence, records, .. } = self.detail;
        [
            ("", "Timeline", records.0 as usize, self.tab == Tab::Timeline),
            ("/calls", "Calls", evidence.calls.len(), self.tab == Tab::Calls),
            ("/revisions", "Revisions", evidence.gates.len(), self.tab == Tab::Revisions),
        ]
    }

    /// What is asked, and its number among the revisions.
    fn question(&self, wait: &Wait) -> Option<(usize, &GateRevision)> {
        let mut gates = self.detail.evidence.gates.iter().enumerate();
        let (index, revision) = gates.rfind(|(_, it)| Some(&it.gate) == wait.gate.as_ref())?;
        Some((index + 1, revision))
    }

    fn has_failed(&self) -> bool {
        self.detail.item.status == Status::Failed
    }

    fn is_past(&self) -> bool {
        self.detail.snapshot.record.seq < self.detail.records
    }

    /// The number of the call whose outcome this record holds.
    fn call_in(&self, seq: &Seq) -> Option<usize> {
        self.detail.evidence.calls.iter().position(|it| it.seq == *seq).map(|index| index + 1)
    }

    fn revision_in(&self, seq: &Seq) -> Option<usize> {
        self.detail.evidence.gates.iter().position(|it| it.seq == *seq).map(|index| index + 1)
    }
}

impl Timeline<'_> {
    fn events(&self) -> String {
        words::json(&self.head.detail.snapshot.record.events.clone().into())
    }
}
