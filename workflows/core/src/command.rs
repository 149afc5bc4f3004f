//! What a workflow's rules can ask of [`Run`](crate::Run).

use serde::Serialize;
use serde_json::{Value, json};
use tollgate_events::discussion::Statement;
use tollgate_events::run::{Origin, Person, Question};
use tollgate_events::{Text, Timestamp};

use crate::Workflow;

/// They are carried out in order, within one turn.
pub type Commands<W> = Vec<Command<W>>;

pub enum Command<W: Workflow> {
    Record(W::Event),
    /// Sends a notice.
    Tell(Text),
    /// Sends a notice that calls for the requester's attention.
    TellRequester(Text),
    /// Puts news on the status card, and sends nothing. A terminal prints it.
    Show(Text),
    /// Edits the status card, whose [`details`](crate::Summary::details) have changed.
    RefreshStatus,
    /// Adds to the discussion.
    Say(Statement),
    /// A model has had the statements up to this number.
    Heard(u32),
    /// Tells people that the messages that wait are not delivered. An ending does so by itself.
    DropMessages,
    /// Opens the next revision of the gate.
    Ask(W::Gate, Question),
    /// The same, but if the last decision on that gate approved in advance, it stands for this
    /// revision.
    AskUnlessApproved(W::Gate, Question),
    /// The same as `Ask`, for a gate that has a lifetime of its own.
    AskUntil(W::Gate, Question, Timestamp),
    /// Opens the gate again as it was, in the same revision and on the same card.
    AskAgain(W::Gate),
    Withdraw(W::Gate),
    /// Asks a person about a failure that is not that of any pending work. Their Retry comes back as
    /// an answer at this gate. `doing` follows "Failed while".
    Fail {
        gate: W::Gate,
        doing: Text,
        problem: Text,
    },
    /// In answer to work that was given up: it is tried again from this time on.
    RetryAt(W::Work, Timestamp),
    /// Made by [`Self::spawn`] or [`Self::launch`].
    Start {
        key: String,
        kind: &'static str,
        origin: Option<Origin>,
        params: Value,
    },
    /// Cancels the child under this key, and hears no more of it.
    Dismiss(String),
    /// Ends as if this person had pressed Cancel.
    Cancel(Person),
    Complete {
        outcome: Text,
        link: Option<String>,
    },
}

impl<W: Workflow> Command<W> {
    /// Starts a child in the same place, for the same person and repository.
    pub fn spawn<Child: Workflow<Params: Serialize>>(key: String, params: Child::Params) -> Self {
        Self::Start { key, kind: Child::KIND, origin: None, params: json!(params) }
    }

    /// Starts a request of its own in the same thread, which outlives this one. Only its failure to
    /// start comes back, to [`Workflow::on_child_ended`].
    pub fn launch<Other: Workflow<Params: Serialize>>(
        key: String,
        origin: Origin,
        params: Other::Params,
    ) -> Self {
        Self::Start { key, kind: Other::KIND, origin: Some(origin), params: json!(params) }
    }
}

pub fn record<W: Workflow>(event: W::Event) -> Commands<W> {
    vec![Command::Record(event)]
}
