//! What people are shown, for a chat adapter or the terminal to lay out. Cards and forms are in
//! their language already.

use serde::{Deserialize, Serialize};
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Choice, ChoiceKind, Person, Pick, Place, Status};
use tollgate_text::{Language, Text};

use crate::Ticket;
use crate::live::LiveProgress;

/// `title` and `footer` are plain text; `remarks`, `body` and `changes` are Markdown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// For the words that the chat adds around it.
    pub language: Language,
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
    /// The start of the SHA-256 of what an approval is for. It goes last, since few people need it.
    pub digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buttons {
    pub ticket: Ticket,
    pub choices: Vec<Button>,
    pub picks: Vec<Pick>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub id: String,
    pub label: String,
    pub kind: ChoiceKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Form {
    pub language: Language,
    pub title: String,
    pub submit: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub label: String,
    /// What belongs in it, or an example.
    pub hint: String,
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

impl Card {
    /// A message with nothing but this Markdown.
    pub fn of_markdown(body: String, language: Language) -> Self {
        Self { language, body, ..Self::default() }
    }
}

impl Button {
    pub(crate) fn new(Choice { id, label, kind }: Choice, language: Language) -> Self {
        Self { id, label: language.plain(&label), kind }
    }
}

impl Form {
    pub fn new(title: Text, submit: Text, language: Language) -> Self {
        let (title, submit) = (language.plain(&title), language.plain(&submit));
        Self { language, title, submit, fields: Vec::new() }
    }

    /// Adds a field that is empty and optional.
    pub fn field(mut self, name: &str, kind: FieldKind, label: Text, hint: Text) -> Self {
        let (label, hint) = (self.language.plain(&label), self.language.plain(&hint));
        let (value, required) = Default::default();
        self.fields.push(Field { name: name.into(), label, hint, value, required, kind });
        self
    }

    /// Changes the field that was added last.
    pub fn required(mut self, required: bool) -> Self {
        self.fields.last_mut().into_iter().for_each(|field| field.required = required);
        self
    }

    /// Fills in the field that was added last.
    pub fn value(mut self, value: Option<&String>) -> Self {
        if let Some((field, value)) = self.fields.last_mut().zip(value) {
            field.value = value.clone();
        }
        self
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
    pub language: Language,
    pub step: Text,
    /// It has been cancelled, and something of it may still be running.
    pub is_stopping: bool,
    /// An effect is running or will be tried again without anyone's help.
    pub busy: bool,
    /// Why that effect's last attempt failed.
    pub trouble: Option<Text>,
    /// A Retry would repeat a step that may have taken effect, and is not safe to repeat.
    pub may_have_run: bool,
    /// That effect's place in line, while it waits for a slot.
    pub place_in_line: Option<u32>,
    #[serde(default)]
    pub live: Option<LiveProgress>,
    /// Its time and its spend so far.
    #[serde(default)]
    pub meters: Vec<Text>,
    /// See [`Summary::details`](crate::Summary::details).
    #[serde(default)]
    pub details: Text,
    /// See [`Summary::redirect`](crate::Summary::redirect).
    #[serde(default)]
    pub redirect: Option<Text>,
    /// A message for Tollgate can reach its model.
    #[serde(default)]
    pub has_discussion: bool,
    /// For a terminal workflow, every notice so far.
    pub notices: Vec<Text>,
    /// The gates that wait for an answer.
    pub gates: Vec<Card>,
    /// For a workflow on an issue: the same, as anybody may see them.
    #[serde(skip)]
    pub public_gates: Vec<Card>,
    pub thread_link: Option<String>,
    pub outcome: Option<Text>,
    pub outcome_link: Option<String>,
    pub kind: String,
    pub title: Text,
    /// See [`Summary`](crate::Summary) for these three.
    pub template: Option<String>,
    pub sleeping: bool,
    pub signals: Vec<String>,
    pub pull: Option<PullView>,
    /// The files that it plans to change.
    #[serde(default)]
    pub files: Vec<String>,
    /// Those that have not ended.
    pub children: Vec<WorkflowId>,
    pub depth: u32,
    /// The parameters of what the button on its status card starts, once it has completed.
    #[serde(default)]
    pub follow_up: Option<serde_json::Value>,
    /// Null until it has ended.
    pub result: serde_json::Value,
}

/// The pull request that a workflow follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullView {
    /// A web address, or on the local forge a path.
    pub url: String,
    pub branch: String,
    pub base: String,
}

impl View {
    pub fn has_ended(&self) -> bool {
        matches!(self.status, Status::Completed | Status::Cancelled)
    }
}
