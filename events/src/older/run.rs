//! Older versions of the events that every workflow shares.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::family::conversions;
use crate::run::{
    Choice, ChoiceKind, Deciders, FailureKind, Person, Pick, Question, RunEvent, Status,
    StoredFailure,
};
use crate::{Digest, Revision, Text, Timestamp, WorkflowId};

conversions! {
    impl RunEvent {
        "run.progressed" 1 { title: String, step: String, status: Status } =>
            Self::Progressed { title: title.into(), step: step.into(), status },
        "run.completed" 1 { outcome: String, link: Option<String> } =>
            Self::Completed { outcome: outcome.into(), link },
        "run.gate_opened" 1 {
            gate: String,
            revision: Revision,
            digest: Digest,
            question: Question1,
            expires_at: Timestamp,
        } => Self::GateOpened { gate, revision, digest, question: question.into(), expires_at },
        "run.attempt_failed" 1 {
            key: String,
            attempt: u32,
            fault: Failure1,
            retry_at: Timestamp,
            stalled: bool,
        } => {
            let failure = StoredFailure { kind: fault.kind, message: fault.message.into() };
            Self::AttemptFailed { key, attempt, failure, retry_at, stalled }
        },
        "run.child_ordered" 1 { key: String, child: WorkflowId, kind: String, brief: String } => {
            let params = if kind == "delivery" { delivery_params(&brief) } else { brief };
            Self::ChildOrdered { key, child, kind, params }
        },
        "run.notice_added" 1 { text: String, attention: Option<Person> } =>
            Self::NoticeAdded { text: Text::Markdown(text), attention },
    }
}

/// The three sources of a delivery used to be three fields.
fn delivery_params(old: &str) -> String {
    let old: Value = old.parse().unwrap_or_default();
    let source = match (&old["task"], &old["commission"]) {
        (Value::Null, Value::Null) => json!({ "issue": old["issue"] }),
        (Value::Null, it) => {
            json!({ "group": { "branch": it["branch"], "claim": it["claim"], "member": it["share"] } })
        }
        (task, _) => json!({ "task": task }),
    };
    json!({ "agent": old["agent"], "source": source }).to_string()
}

#[derive(Serialize, Deserialize)]
struct Failure1 {
    kind: FailureKind,
    message: String,
}

#[derive(Serialize, Deserialize)]
struct Question1 {
    title: String,
    subject: String,
    remarks: Vec<String>,
    changes: Option<String>,
    choices: Vec<Choice1>,
    picks: Vec<Pick>,
    deciders: Deciders,
}

#[derive(Serialize, Deserialize)]
struct Choice1 {
    id: String,
    label: String,
    kind: ChoiceKind,
}

impl From<Question1> for Question {
    fn from(old: Question1) -> Self {
        let choice = |Choice1 { id, label, kind }| Choice { id, label: label.into(), kind };
        Self {
            title: old.title.into(),
            subject: old.subject,
            remarks: old.remarks.into_iter().map(Text::Markdown).collect(),
            changes: old.changes.map(Text::Markdown),
            choices: old.choices.into_iter().map(choice).collect(),
            picks: old.picks,
            deciders: old.deciders,
        }
    }
}
