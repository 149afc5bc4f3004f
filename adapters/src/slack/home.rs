//! The App Home tab as a view: what waits on a person, and what they have asked for.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tollgate_events::run::Status;
use tollgate_events::{Money, WorkflowId};
use tollgate_workflows::CostTotal;
use tollgate_workflows::markdown::{clip, link, literal};

use super::card::plain;
use super::{Commands, rich_text};

const MAX_TITLE_CHARS: usize = 150;

/// Gives a person's agenda, from their id and those of their groups, or says why not. It may block.
pub type Agendas = Arc<dyn Fn(&str, &[String]) -> Result<Agenda, String> + Send + Sync>;

pub struct Agenda {
    /// The most pressing first.
    pub waiting: Vec<Entry>,
    /// Newest first.
    pub recent: Vec<Entry>,
}

pub struct Entry {
    pub workflow: WorkflowId,
    pub title: String,
    pub repo: Option<String>,
    pub requester: String,
    pub status: Status,
    pub step: String,
    /// How long it has waited, or how long ago it was asked for.
    pub age: Duration,
    /// Of the calls whose price is known.
    pub cost: CostTotal,
    /// What it ended with.
    pub outcome_link: Option<String>,
    /// Looked up here, and only for the entries that are shown.
    pub thread_link: Option<String>,
}

impl Agenda {
    /// An entry takes two blocks, and a view holds a hundred.
    const MAX_WAITING: usize = 25;
    pub const MAX_RECENT: usize = 10;

    pub(super) fn shown(&mut self) -> impl Iterator<Item = &mut Entry> {
        let waiting = self.waiting.iter_mut().take(Self::MAX_WAITING);
        waiting.chain(self.recent.iter_mut().take(Self::MAX_RECENT))
    }
}

pub(super) fn view(agenda: &Agenda, caveat: Option<&str>, commands: &Commands) -> Value {
    let mut blocks = vec![header("Waiting on you")];
    blocks.extend(caveat.map(note));
    blocks.extend(agenda.waiting.iter().take(Agenda::MAX_WAITING).flat_map(waiting));
    if agenda.waiting.is_empty() && caveat.is_none() {
        blocks.push(rich_text::of("Nothing waits on you."));
    } else if agenda.waiting.len() > Agenda::MAX_WAITING {
        blocks.push(note("More are waiting. They appear here as you deal with these."));
    }
    blocks.extend([json!({ "type": "divider" }), header("Your recent requests")]);
    blocks.extend(agenda.recent.iter().take(Agenda::MAX_RECENT).flat_map(recent));
    if agenda.recent.is_empty() {
        blocks.push(rich_text::of(&how_to_start(commands)));
    } else if agenda.recent.len() > Agenda::MAX_RECENT {
        blocks
            .push(note(&format!("These are your latest {}. There are more.", Agenda::MAX_RECENT)));
    }
    json!({ "type": "home", "blocks": blocks })
}

/// In place of an earlier view, which would pass for the present.
pub(super) fn unavailable() -> Value {
    notice("Your requests cannot be listed right now. Tollgate's log says why.")
}

/// A view with nothing but this Markdown.
pub(super) fn notice(markdown: &str) -> Value {
    json!({ "type": "home", "blocks": [rich_text::of(markdown)] })
}

fn how_to_start(Commands { feat, fix, refactor, deliver, .. }: &Commands) -> String {
    format!(
        "You have made no request yet. In a channel that Tollgate is in, type:\n\n\
         - `{feat}` to ask for a feature\n- `{fix}` to report a bug\n\
         - `{refactor}` to propose a refactor\n- `{deliver} 123` to have issue 123 implemented"
    )
}

fn waiting(entry: &Entry) -> [Value; 2] {
    let facts = [format!("for {}", roughly(entry.age)), format!("asked by {}", entry.requester)];
    [rich_text::of(&title(entry)), details(entry, facts)]
}

fn recent(entry: &Entry) -> [Value; 2] {
    let cost = match entry.cost {
        CostTotal { known: Money(0), estimated: Money(0), has_unknown: true } => {
            "cost unknown".into()
        }
        cost => cost.to_string(),
    };
    let outcome = entry.outcome_link.as_ref().map(|url| format!(" · {}", link("Result", url)));
    let heading = title(entry) + &outcome.unwrap_or_default();
    [rich_text::of(&heading), details(entry, [format!("asked {} ago", roughly(entry.age)), cost])]
}

fn title(entry: &Entry) -> String {
    let title = Some(entry.title.trim()).filter(|title| !title.is_empty()).unwrap_or("Untitled");
    let title = clip(title, MAX_TITLE_CHARS);
    entry.thread_link.as_ref().map_or_else(|| literal(&title), |url| link(&title, url))
}

fn details(entry: &Entry, facts: [String; 2]) -> Value {
    let state = match entry.status {
        Status::Running => format!("Running: {}", entry.step),
        Status::Waiting => format!("Waiting: {}", entry.step),
        Status::Failed => format!("Failed: {}", entry.step),
        Status::Completed => "Completed".into(),
        Status::Cancelled => "Cancelled".into(),
    };
    let all: Vec<_> = [state].into_iter().chain(facts).chain(entry.repo.clone()).collect();
    note(&all.join(" · "))
}

fn roughly(span: Duration) -> String {
    match span.as_secs() / 60 {
        0 => "under a minute".into(),
        minutes @ ..120 => format!("{minutes} min"),
        minutes @ ..2_880 => format!("{} hours", minutes / 60),
        minutes => format!("{} days", minutes / 1_440),
    }
}

fn header(text: &str) -> Value {
    json!({ "type": "header", "text": plain(text, 150) })
}

fn note(text: &str) -> Value {
    json!({ "type": "context", "elements": [plain(text, 400)] })
}
