//! What people are shown, for a chat adapter or the terminal to lay out.

use serde::{Deserialize, Serialize};
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Choice, Person, Pick, Place, Status};

use crate::Ticket;

/// `title` and `footer` are plain text; `remarks`, `body` and `changes` are Markdown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub title: Option<String>,
    pub remarks: Vec<String>,
    pub body: String,
    pub changes: Option<String>,
    pub footer: Option<String>,
    /// Named at the end of the footer. Only this person and the approvers are ever pinged.
    pub mention: Option<Person>,
    /// The ids of the people and groups who alone can decide.
    pub approvers: Vec<String>,
    pub buttons: Option<Buttons>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buttons {
    pub ticket: Ticket,
    pub choices: Vec<Choice>,
    pub picks: Vec<Pick>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Form {
    pub title: String,
    pub submit: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub value: String,
    pub required: bool,
    pub kind: FieldKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FieldKind {
    Line,
    Text,
    /// A box, whose value is [`TICKED`] or empty.
    Tick,
}

pub const TICKED: &str = "yes";

impl Field {
    pub(crate) fn empty(name: &str, label: &str, kind: FieldKind, required: bool) -> Self {
        Self { name: name.into(), label: label.into(), value: String::new(), required, kind }
    }
}

/// Each of the first places in a line is reported. Further back, a job reports only when it has come
/// half of the way, so that a long line does not cost a record and an edit for each job at each move.
pub const EXACT_PLACES: u32 = 3;

/// A workflow as it stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub id: WorkflowId,
    pub place: Place,
    pub repo: Option<Repo>,
    pub status: Status,
    pub step: String,
    /// An effect is running or will be tried again without anyone's help.
    pub busy: bool,
    /// Why that effect's last attempt failed.
    pub trouble: Option<String>,
    /// A Retry would repeat a step that may have taken effect, and is not safe to repeat.
    pub may_have_run: bool,
    /// That effect's place in line, while it waits for a slot.
    pub place_in_line: Option<u32>,
    /// For a terminal workflow, every notice so far, as Markdown.
    pub notices: Vec<String>,
    /// The gates that wait for an answer.
    pub gates: Vec<Card>,
    pub thread_link: Option<String>,
    pub outcome: Option<String>,
    pub outcome_link: Option<String>,
    pub kind: String,
    pub title: String,
    /// See [`Summary`](crate::Summary) for these three.
    pub template: Option<String>,
    pub sleeping: bool,
    pub signals: Vec<String>,
    /// Those that have not ended.
    pub children: Vec<WorkflowId>,
    pub depth: u32,
    /// Null until it has ended.
    pub result: serde_json::Value,
}

impl View {
    pub fn has_ended(&self) -> bool {
        matches!(self.status, Status::Completed | Status::Cancelled)
    }
}
