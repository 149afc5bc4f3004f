//! The events that every workflow shares: gates, attempts, messages, spend and its ending.

use serde::{Deserialize, Serialize};

use crate::discussion::Statement;
use crate::family::family;
use crate::forge::{IssueRef, PullRef, Repo};
use crate::{Digest, Money, Revision, Spent, Text, Timestamp, WorkflowId};

family! {
    pub enum RunEvent in "run." {
        "run.started" 1 => Started { origin: Origin },
        /// What a list shows of the workflow changed.
        "run.progressed" 2 => Progressed { title: Text, step: Text, status: Status },
        "run.completed" 2 => Completed { outcome: Text, link: Option<String> },
        "run.cancelled" 1 => Cancelled { by: Person },
        "run.reached" 1 => Reached { milestone: Milestone },
        /// The log was restored from a backup `at` this time. From `since` on, the workflow may have
        /// done things that the log does not show.
        "run.restored" 1 => Restored { at: Timestamp, since: Timestamp },
        /// What it was started for may have happened as early as this.
        "run.caused" 1 => Caused { at: Timestamp },
        /// Another workflow took its claims while one of its gates was expired. It ends without them.
        "run.claims_lost" 1 => ClaimsLost { to: WorkflowId },

        /// It was started by another workflow, or for something that one did.
        "run.descended" 1 => Descended { lineage: Lineage },
        /// `params` is JSON.
        "run.child_ordered" 2 => ChildOrdered {
            key: String,
            child: WorkflowId,
            kind: String,
            #[serde(rename = "brief")]
            params: String,
        },
        /// A request of its own, which shares only the thread and reports nothing back.
        "run.launched" 1 => Launched {
            key: String,
            child: WorkflowId,
            kind: String,
            origin: Origin,
            #[serde(rename = "brief")]
            params: String,
        },
        /// It is no longer wanted, and is to be cancelled.
        "run.child_dismissed" 1 => ChildDismissed { child: WorkflowId },
        "run.child_ended" 1 => ChildEnded { child: WorkflowId },

        "run.gate_opened" 2 => GateOpened {
            gate: String,
            revision: Revision,
            digest: Digest,
            question: Question,
            expires_at: Timestamp,
        },
        "run.gate_reminded" 1 => GateReminded { gate: String },
        /// Someone has written to Tollgate, and was pointed to the buttons.
        "run.gate_hinted" 1 => GateHinted { gate: String },
        "run.gate_expired" 1 => GateExpired { gate: String },
        "run.gate_reopened" 1 => GateReopened { gate: String, expires_at: Timestamp },
        /// The revision that was last decided is asked about again, on the card that it has.
        "run.gate_asked_again" 1 => GateAskedAgain {
            gate: String,
            revision: Revision,
            digest: Digest,
            question: Question,
            expires_at: Timestamp,
        },
        "run.gate_decided" 1 => GateDecided {
            gate: String,
            revision: Revision,
            digest: Digest,
            choice: String,
            pick: Option<String>,
            by: Person,
        },
        /// The question no longer stands.
        "run.gate_withdrawn" 1 => GateWithdrawn { gate: String },

        /// Attempts are numbered through the whole workflow.
        "run.attempt_started" 1 => AttemptStarted { key: String, attempt: u32, class: Class },
        /// It waits for a slot, at this place in line, from 1.
        "run.attempt_queued" 1 => AttemptQueued { key: String, place: u32 },
        /// It has its slot. This is repeated every minute.
        "run.attempt_running" 1 => AttemptRunning { key: String },
        "run.attempt_succeeded" 1 => AttemptSucceeded { key: String, attempt: u32 },
        /// The next attempt comes no earlier than `retry_at`; if `stalled`, only on a Retry.
        "run.attempt_failed" 2 => AttemptFailed {
            key: String,
            attempt: u32,
            #[serde(rename = "fault")]
            failure: StoredFailure,
            retry_at: Timestamp,
            stalled: bool,
        },
        /// Work that was given up, or put off at a shutdown, gets a fresh set of tries, from this time on.
        "run.retry_ordered" 1 => RetryOrdered { key: String, at: Timestamp },
        /// The work has failed for a reason that may pass. It is tried again without a person once
        /// `service` is ready, or from time to time if that is empty.
        "run.outage_met" 1 => OutageMet { key: String, service: String },
        /// The edit has worked, but an earlier one may still land after it, so it is made once more.
        "run.edit_repeated" 1 => EditRepeated { key: String },
        /// A model's reply was unusable; the next attempt shows it the problem.
        "run.repair_asked" 1 => RepairAsked { key: String, attempt: u32, repair: Repair },
        /// The work is no longer wanted, or was given up.
        "run.work_dropped" 1 => WorkDropped { key: String },
        /// A paid call is being sent. If no answer comes, it is charged as this.
        "run.call_sent" 1 => CallSent { key: String, usage: Usage, estimate: Option<Estimate> },
        "run.model_called" 1 => ModelCalled { key: String, usage: Usage, prompt: Digest, reply: Digest },
        /// An agent has called its model.
        "run.spent" 1 => Spent { key: String, usage: Usage },
        /// The call in the event before this one has no known cost, so the budget is charged this.
        "run.cost_estimated" 1 => CostEstimated { key: String, model: String, estimate: Estimate },
        /// What other workflows of the same request had spent when this one started.
        "run.spent_before" 1 => SpentBefore { spent: Spent },
        /// A person lets it spend this much more, whatever the caps say.
        "run.budget_raised" 1 => BudgetRaised { allowance: Spent },
        /// When the daily cap that has paused it starts afresh. `None` if only a person can help.
        "run.budget_resets" 1 => BudgetResets { at: Option<Timestamp> },
        "run.evidence_kept" 1 => EvidenceKept { key: String, name: String, content: Digest },

        /// It writes in a thread that exists already, and not in one of its own.
        "run.housed" 1 => ThreadJoined { thread: Posted, has_status: bool },
        "run.notice_added" 2 => NoticeAdded { text: Text, attention: Option<Person> },
        /// `found`: an earlier attempt had posted it, with whatever the card showed then.
        "run.message_posted" 1 => MessagePosted { key: String, posted: Posted, found: bool },
        /// Someone deleted the message. A gate that still stands gets another.
        "run.message_lost" 1 => MessageLost { key: String },
        /// News that is worth no message. The status card shows it until there is further news.
        "run.news_shown" 1 => NewsShown { text: Text },
        /// The status card is behind, although the step is the same.
        "run.status_refreshed" 1 => StatusRefreshed {},

        /// With `has_files`, the statement is not whole until they are read.
        "run.said" 1 => Said { statement: Statement, has_files: bool },
        /// What the files of the statement with this number add to it.
        "run.files_read" 1 => FilesRead { number: u32, text: String, pictures: Vec<Digest> },
        /// A model has had the statements up to this number.
        "run.heard" 1 => Heard { through: u32 },
        /// People are told that no model gets the messages that wait.
        "run.not_delivered" 1 => NotDelivered {},
    }
}

/// Who started a workflow, where, and about which repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub person: Person,
    pub place: Place,
    pub repo: Option<Repo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub realm: Realm,
    pub id: String,
    pub name: String,
}

impl Person {
    /// Tollgate itself, when a trigger or another workflow acts.
    pub fn system() -> Self {
        Self { realm: Realm::System, id: "tollgate".into(), name: "Tollgate".into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// How many triggers in a row, each fired by a workflow, have led to it.
    pub depth: u32,
    /// From the root to its parent.
    pub ancestors: Vec<WorkflowId>,
}

/// Who vouches for a person's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Realm {
    Chat,
    /// The operating system: whoever owns the data folder.
    Terminal,
    /// The config. It starts and cancels workflows, and decides no gate.
    System,
    /// The id is that of an account on the repository's forge, and the name is its login.
    Forge,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Chat {
        channel: String,
    },
    Terminal,
    /// The comments of this issue, in the workflow's repository.
    Issue {
        number: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Running,
    Waiting,
    Completed,
    Failed,
    Cancelled,
}

impl Status {
    /// In the order of their numbers.
    pub const ALL: [Self; 5] =
        [Self::Running, Self::Waiting, Self::Completed, Self::Failed, Self::Cancelled];
}

/// What projections count and link to, whatever the kind of workflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Milestone {
    /// It has created this issue, or works on it.
    Issue(IssueRef),
    RepairRound,
    PullOpened(PullRef),
    PullMerged,
    PullClosed,
}

/// What a gate shows. Its subject is stored as finished text, so that no later template, release or
/// language can change what was approved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub title: Text,
    /// The Markdown that is being decided on. The gate's digest is its SHA-256.
    pub subject: String,
    /// These help to decide, but are no part of what is approved.
    pub remarks: Vec<Text>,
    /// How the subject differs from the revision before.
    pub changes: Option<Text>,
    pub choices: Vec<Choice>,
    /// What a choice that needs a pick can apply to. The first is the default.
    pub picks: Vec<Pick>,
    pub deciders: Deciders,
}

impl Question {
    /// Starts with no remarks, changes or picks.
    pub fn new(title: Text, subject: String, choices: Vec<Choice>, deciders: Deciders) -> Self {
        let (remarks, changes, picks) = Default::default();
        Self { title, subject, remarks, changes, choices, picks, deciders }
    }
}

/// A person's approval of one revision of a gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub by: String,
    pub revision: Revision,
    pub digest: Digest,
    /// It was given with the feedback that led to this revision, and so without seeing it.
    pub in_advance: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub id: String,
    pub label: Text,
    pub kind: ChoiceKind,
}

impl Choice {
    pub fn new(id: &str, label: Text, kind: ChoiceKind) -> Self {
        Self { id: id.into(), label, kind }
    }

    pub fn plain(id: &str, label: Text) -> Self {
        Self::new(id, label, ChoiceKind::Plain)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChoiceKind {
    Plain,
    /// Approves the subject.
    Approves,
    /// Applies to one of the question's picks.
    NeedsPick,
    /// Comes with a filled-in form.
    NeedsForm,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub value: String,
    pub label: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deciders {
    #[default]
    RequesterOrApprovers,
    /// They alone approve, and the requester can make the other choices too.
    Approvers,
    /// They alone make any choice but Cancel.
    OnlyApprovers,
}

/// What to do about an effect whose outcome is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Do it again.
    Repeatable,
    /// Look for its marker, and do it only if that is absent.
    Findable,
    /// Ask a person.
    Once,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredFailure {
    pub kind: FailureKind,
    /// What failed, on what, and what to do about it.
    pub message: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// It did not happen, and may work later.
    Transient,
    /// It may have happened.
    Unknown,
    /// It did not happen, and will not until a person acts.
    Permanent,
    /// It was stopped while it ran, so it may have happened.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    pub reply: String,
    pub problem: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub model: String,
    /// Includes the cached ones.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// `None` when the price or the token count is unknown.
    pub cost: Option<Money>,
    /// What is charged in place of an unknown cost. It is stored as [`RunEvent::CostEstimated`].
    #[serde(skip)]
    pub estimate: Option<Estimate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub cost: Money,
    pub reason: EstimateReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EstimateReason {
    /// The model has no known price, so the tokens are charged at a cautious rate.
    NoPrice,
    /// The answer was whole but had no token counts, so they are worked out from the length.
    NoUsage,
    /// The answer ended before its token counts came.
    CutOff,
}

impl Usage {
    /// Cached tokens are nearly free, and an agent's are most of its input.
    pub fn spent(&self) -> Spent {
        let fresh = self.input_tokens.saturating_sub(self.cached_tokens);
        match self.cost {
            Some(money) => Spent { money, tokens: 0 },
            None => Spent { money: Money(0), tokens: fresh.saturating_add(self.output_tokens) },
        }
    }
}

/// Where a chat message ended up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posted {
    pub channel: String,
    pub id: String,
    pub link: String,
}
