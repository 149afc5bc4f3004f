//! What a workflow can be told.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tollgate_events::run::{FailureKind, Lineage, Origin, Person, Posted, Usage};
use tollgate_events::{Revision, Source, Text, Timestamp, WorkflowId};
use tollgate_text::markdown::visible;
use tollgate_text::text;

use crate::card::TICKED;
use crate::effect::{Failure, Outcome};
use crate::live::LiveProgress;
use crate::{Refusal, Workflow};

/// For a request, and for one round of feedback.
pub const MAX_TEXT_CHARS: usize = 50_000;

#[derive(Clone, Debug)]
pub enum Input {
    Start(Start),
    Answer(Answer),
    Cancel(Caller),
    /// Tries everything again that has failed.
    Retry(Caller),
    /// Someone has written in the workflow's thread, or at a terminal.
    Wrote(ChatMessage),
    Signal {
        by: Person,
        name: String,
        value: Value,
    },
    /// From another workflow: the receiver's [`Workflow::Message`] as JSON.
    Message(Value),
    ChildEnded {
        child: WorkflowId,
        end: ChildEnd,
    },
    Report(Report),
    /// The outcome of a poll, which has no attempt in the log.
    Polled(Report),
    Progress {
        key: String,
        attempt: u32,
        progress: Progress,
    },
    /// The forge has news. It says only "look now".
    Nudge,
    /// Fire the deadlines that have passed, and start the work that is ready.
    Wake,
    /// Work that an outage has stopped may be tried again.
    Recheck(Readiness),
    /// The status card may catch up with what an agent is doing.
    Refresh,
    /// Tollgate is shutting down cleanly.
    Closing,
}

/// Which workflow an input is for.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    New,
    Workflow(WorkflowId),
    HolderOf(String),
    Addressee(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub kind: String,
    pub origin: Origin,
    /// The approver groups that the person is in.
    pub groups: Vec<String>,
    /// The kind's [`Workflow::Params`].
    pub params: Value,
    pub lineage: Lineage,
    /// Where it writes, if not in a thread of its own.
    pub thread: Option<Posted>,
    /// The earliest time at which its cause can have happened, unless that is now. If a backup was
    /// restored since, a lost workflow may have done its work already.
    pub occurred_at: Option<Timestamp>,
    /// The same where it is a guess, which is a reason to look before creating, but not to ask a person.
    pub caused_at: Option<Timestamp>,
}

/// What is known of a service that is not known to be down.
#[derive(Clone, Debug)]
pub struct Readiness {
    /// As in [`Report::recheck_with`].
    pub service: String,
    /// Otherwise only an attempt can tell.
    pub is_up: bool,
    /// When this process started, perhaps with a new credential.
    pub started_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct ChildEnd {
    /// Why it has not completed, if it has not.
    pub problem: Option<Text>,
    /// A person has cancelled it, or rejected at its gate.
    pub is_refused: bool,
    /// Its [`Workflow::result`](crate::Workflow::result).
    pub result: Value,
}

/// A person, with the approver groups that they are in right now.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caller {
    pub person: Person,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChatMessage {
    pub by: Caller,
    pub to: Addressee,
    /// Without Tollgate's name.
    pub text: String,
    /// Its id, if it is in the workflow's thread.
    pub id: Option<String>,
    /// It has files or attachments, which are read later.
    pub has_files: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Addressee {
    Tollgate,
    /// It names nobody.
    Anyone,
    /// It opens with another person's name.
    Another,
}

/// Names one revision of one gate. Its text form travels in buttons, so it is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub workflow: WorkflowId,
    pub gate: String,
    pub revision: Revision,
    /// The start of the digest of what the card shows. After a restore, a card from the lost time
    /// can have the same revision as the gate, and other content.
    pub digest: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub by: Caller,
    pub ticket: Ticket,
    pub choice: String,
    pub pick: Option<String>,
    /// The choice's form, by field name.
    pub values: BTreeMap<String, String>,
}

/// How an attempt went, and what the dispatcher makes of a failure.
#[derive(Clone, Debug)]
pub struct Report {
    pub key: String,
    pub attempt: u32,
    pub outcome: Outcome,
    /// The least time before another attempt.
    pub pause: Duration,
    /// No further attempt is made unasked.
    pub give_up: bool,
    /// If the failure may pass by itself: the service whose readiness tells when, which is empty if
    /// none does.
    pub recheck_with: Option<String>,
}

/// From an attempt that is under way.
#[derive(Clone, Debug)]
pub enum Progress {
    Queued {
        place: u32,
    },
    Running,
    /// It is about to make a paid call, and is stopped if the budget is used up.
    Calling,
    /// It sends a paid call, which costs about this if no answer comes.
    Sending(Usage),
    Spent(Usage),
    /// What its agent is doing. This changes no event.
    Live(LiveProgress),
}

impl ChatMessage {
    /// For Tollgate, from outside the thread.
    pub fn direct(by: Caller, text: String) -> Self {
        Self { by, to: Addressee::Tollgate, text, id: None, has_files: false }
    }
}

impl Start {
    pub fn new(kind: &str, origin: Origin, params: Value) -> Self {
        let (groups, lineage, thread, occurred_at, caused_at) = Default::default();
        Self { kind: kind.into(), origin, groups, params, lineage, thread, occurred_at, caused_at }
    }
}

impl Answer {
    /// What was typed into a field of the form, if anything.
    pub fn text(&self, field: &str) -> Result<Option<String>, Refusal> {
        let text = visible(self.values.get(field).map_or("", |text| text.trim()));
        if text.chars().nth(MAX_TEXT_CHARS).is_some() {
            let problem = text!(over_character_limit, limit = MAX_TEXT_CHARS);
            return Err(Refusal::in_field(field, problem));
        }
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    pub fn is_ticked(&self, field: &str) -> bool {
        self.values.get(field).is_some_and(|value| value == TICKED)
    }
}

impl Report {
    /// On an attempt that was stopped before its outcome was known.
    pub fn interrupted(key: String, attempt: u32) -> Self {
        let failure = Failure::new(FailureKind::Interrupted, text!(run_interrupted));
        Self::new(key, attempt, Err(failure.cut_off()).into())
    }

    /// After a failure, the next attempt comes at once.
    pub fn new(key: String, attempt: u32, outcome: Outcome) -> Self {
        Self { key, attempt, outcome, pause: Duration::ZERO, give_up: false, recheck_with: None }
    }
}

impl Input {
    pub fn message<Receiver: Workflow>(message: Receiver::Message) -> Box<Self> {
        Box::new(Self::Message(serde_json::json!(message)))
    }

    /// Whether it asks to cancel the workflow.
    pub fn is_cancel(&self) -> bool {
        match self {
            Self::Answer(answer) => answer.choice == crate::CANCEL,
            other => matches!(other, Self::Cancel(_)),
        }
    }

    pub fn source(&self) -> Source {
        match self {
            Self::Start(start) => Source::Person(start.origin.person.clone()),
            Self::Answer(Answer { by, .. })
            | Self::Cancel(by)
            | Self::Retry(by)
            | Self::Wrote(ChatMessage { by, .. }) => Source::Person(by.person.clone()),
            Self::Report(Report { key, .. })
            | Self::Polled(Report { key, .. })
            | Self::Progress { key, .. } => Source::Effect(key.clone()),
            Self::Signal { by, .. } => Source::Person(by.clone()),
            Self::Message(_) => Source::Person(Person::system()),
            Self::ChildEnded { child, .. } => Source::Effect(format!("workflow {child}")),
            Self::Wake | Self::Nudge | Self::Recheck(_) | Self::Refresh | Self::Closing => {
                Source::Clock
            }
        }
    }
}

impl Ticket {
    /// For the buttons of a status card, which belong to no gate.
    pub(crate) fn of_status(workflow: WorkflowId) -> Self {
        Self { workflow, gate: "status".into(), revision: Revision(0), digest: None }
    }

    pub fn is_of_status(&self) -> bool {
        self.revision == Revision(0)
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digest = self.digest.as_ref().map(|it| format!(":{it}")).unwrap_or_default();
        write!(f, "{} {}{digest} {}", self.workflow, self.revision, self.gate)
    }
}

impl FromStr for Ticket {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let mut parts = text.splitn(3, ' ');
        let mut read = || {
            let workflow = parts.next()?.parse().ok()?;
            let mut version = parts.next()?.splitn(2, ':');
            let revision = Revision(version.next()?.parse().ok()?);
            let digest = version.next().map(String::from);
            Some(Self { workflow, revision, digest, gate: parts.next()?.to_owned() })
        };
        read().ok_or(Refusal::NoSuchWorkflow)
    }
}
