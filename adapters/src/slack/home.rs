//! The App Home tab as a view: what waits on a person, and what they have asked for.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tollgate_events::run::Status;
use tollgate_events::{Money, WorkflowId};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::{CostTotal, Language, Text, text};

use super::card::{label, plain};
use super::{Commands, rich_text};

const MAX_TITLE_CHARS: usize = 150;

/// Gives a person's agenda, from their id and those of their groups, or says why not. It may block.
pub type Agendas = Arc<dyn Fn(&str, &[String]) -> Result<Agenda, String> + Send + Sync>;

pub struct Agenda {
    /// The most pressing first.
    pub waiting: Vec<AgendaItem>,
    /// Newest first.
    pub recent: Vec<AgendaItem>,
}

pub struct AgendaItem {
    pub workflow: WorkflowId,
    pub title: Text,
    pub repo: Option<String>,
    /// The requester's name.
    pub requester: String,
    pub status: Status,
    pub step: Text,
    /// How long it has waited, or how long ago it was asked for.
    pub age: Duration,
    /// Of the calls whose price is known.
    pub cost: CostTotal,
    /// What it ended with.
    pub outcome_link: Option<String>,
    /// Looked up here, and only for the items that are shown.
    pub thread_link: Option<String>,
}

impl Agenda {
    /// An item takes two blocks, and a view holds a hundred.
    const MAX_WAITING: usize = 25;
    pub const MAX_RECENT: usize = 10;

    pub(super) fn shown(&mut self) -> impl Iterator<Item = &mut AgendaItem> {
        let waiting = self.waiting.iter_mut().take(Self::MAX_WAITING);
        waiting.chain(self.recent.iter_mut().take(Self::MAX_RECENT))
    }
}

pub(super) fn view(
    agenda: &Agenda,
    caveat: Option<Text>,
    commands: &Commands,
    language: Language,
) -> Value {
    let header = |text| json!({ "type": "header", "text": label(language, &text, 150) });
    let note = |text| note(&language.plain(&text));
    let paragraph = |text| rich_text::of(&language.markdown(&text));
    let is_complete = caveat.is_none();

    let mut blocks = vec![header(text!(slack_home_waiting))];
    blocks.extend(caveat.map(note));
    let shown = agenda.waiting.iter().take(Agenda::MAX_WAITING);
    blocks.extend(shown.flat_map(|item| waiting(item, language)));
    if agenda.waiting.is_empty() && is_complete {
        blocks.push(paragraph(text!(slack_home_nothing_waits)));
    } else if agenda.waiting.len() > Agenda::MAX_WAITING {
        blocks.push(note(text!(slack_home_more_waiting)));
    }

    blocks.extend([json!({ "type": "divider" }), header(text!(slack_home_recent))]);
    let shown = agenda.recent.iter().take(Agenda::MAX_RECENT);
    blocks.extend(shown.flat_map(|item| recent(item, language)));
    if agenda.recent.is_empty() {
        blocks.push(paragraph(how_to_start(commands)));
    } else if agenda.recent.len() > Agenda::MAX_RECENT {
        blocks.push(note(text!(slack_home_more_recent, count = Agenda::MAX_RECENT)));
    }
    json!({ "type": "home", "blocks": blocks })
}

/// A view with nothing but this text.
pub(super) fn notice(text: &Text, language: Language) -> Value {
    json!({ "type": "home", "blocks": [rich_text::of(&language.markdown(text))] })
}

fn how_to_start(commands: &Commands) -> Text {
    let [feat, fix, refactor] = [&commands.feat, &commands.fix, &commands.refactor].map(Text::code);
    let deliver = Text::code(format!("{} 123", commands.deliver));
    text!(slack_home_how_to_start, feat, fix, refactor, deliver)
}

fn waiting(item: &AgendaItem, language: Language) -> [Value; 2] {
    let waited = text!(slack_home_waited, time = roughly(item.age));
    let asked_by = text!(slack_home_asked_by, name = &item.requester);
    [rich_text::of(&title(item, language)), details(item, [waited, asked_by], language)]
}

fn recent(item: &AgendaItem, language: Language) -> [Value; 2] {
    let mut heading = title(item, language);
    if let Some(url) = &item.outcome_link {
        heading += &format!(" · {}", language.markdown(&Text::link(text!(slack_home_result), url)));
    }
    let asked = text!(slack_home_asked_ago, time = roughly(item.age));
    [rich_text::of(&heading), details(item, [asked, cost(item.cost)], language)]
}

fn cost(CostTotal { known, estimated, has_unknown }: CostTotal) -> Text {
    let mut amount = Text::from((known + estimated).to_string());
    if estimated > Money(0) {
        amount = text!(slack_home_cost_estimate, amount);
    }
    match (has_unknown, known + estimated) {
        (false, _) => amount,
        (true, Money(0)) => text!(slack_home_cost_unknown),
        (true, _) => text!(slack_home_cost_partly_unknown, amount),
    }
}

/// As Markdown.
fn title(item: &AgendaItem, language: Language) -> String {
    let title = match language.plain(&item.title).trim() {
        "" => text!(slack_home_untitled),
        title => clip(title, MAX_TITLE_CHARS).into(),
    };
    language.markdown(&match &item.thread_link {
        Some(url) => Text::link(title, url),
        None => title,
    })
}

fn details(item: &AgendaItem, facts: [Text; 2], language: Language) -> Value {
    let step = &item.step;
    let state = match item.status {
        Status::Running => text!(slack_home_is_running, step),
        Status::Waiting => text!(slack_home_is_waiting, step),
        Status::Failed => text!(slack_home_has_failed, step),
        Status::Completed => text!(slack_home_is_completed),
        Status::Cancelled => text!(slack_home_is_cancelled),
    };
    let all = [state].into_iter().chain(facts).map(|fact| language.plain(&fact));
    note(&Vec::from_iter(all.chain(item.repo.clone())).join(" · "))
}

fn roughly(span: Duration) -> Text {
    match span.as_secs() / 60 {
        0 => text!(slack_home_under_a_minute),
        minutes @ ..120 => text!(unit_minutes, count = minutes),
        minutes @ ..2_880 => text!(unit_hours, count = minutes / 60),
        minutes => text!(unit_days, count = minutes / 1_440),
    }
}

fn note(text: &str) -> Value {
    json!({ "type": "context", "elements": [plain(text, 400)] })
}
