//! Gates: questions that wait for a person, and the approvals that come of them.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::Serialize;
use tollgate_events::run::{Approval, Choice, ChoiceKind, Deciders, Person, Question};
use tollgate_events::{Digest, Revision, Timestamp, WorkflowId};
use tollgate_text::{Language, text};

use super::budget::BUDGET_GATE;
use super::outbox::is_message;
use crate::{Context, Key, Ticket};

pub const CANCEL: &str = "cancel";
pub const REJECT: &str = "reject";
pub const RETRY: &str = "retry";
pub const REOPEN: &str = "reopen";

/// The name of a form's box that approves the next revision in advance. A decision that ticks it
/// has it as its pick, and so has the approval that comes of it.
pub const IN_ADVANCE: &str = "approve_once_revised";

/// Followed by the key of the work that failed.
const FAILURE_GATE: &str = "failure/";

/// The latest revision of each gate, by name.
#[derive(Debug, Default)]
pub(crate) struct Gates(pub(super) BTreeMap<String, Gate>);

#[derive(Clone, Debug)]
pub(super) struct Gate {
    pub(super) name: String,
    pub(super) revision: Revision,
    pub(super) digest: Digest,
    pub(super) question: Question,
    pub(super) state: GateState,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum GateState {
    Open { remind_at: Option<Timestamp>, expires_at: Timestamp, hinted: bool },
    Expired,
    Decided { choice: Choice, pick: Option<String>, by: Person },
    Withdrawn,
}

/// A value that a person or a named policy approved, exactly as it is. Only this file makes one.
#[derive(Clone, Debug)]
pub struct Approved<T>(T);

/// What a gate shows of a value. It must cover everything that approving would bring about, and
/// is a stored format in every language: waiting gates hold its digest.
pub trait Shown {
    fn shown(&self, language: Language) -> String;

    /// The config may name another language now than when the gate opened.
    fn has_digest(&self, digest: Digest) -> bool {
        Language::all().any(|language| Digest::of(&self.shown(language)) == digest)
    }
}

impl<T> Deref for Approved<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Approved<T> {
    /// The team has written the step into a pipeline, and has put a gate before it or has not.
    pub fn by_template(value: T) -> Self {
        Self(value)
    }

    /// An approver has approved the schedule, and this is what it runs at one of its times.
    pub fn by_schedule(value: T) -> Self {
        Self(value)
    }

    /// One of the things that the value holds.
    pub fn part<P: Clone>(&self, pick: impl Fn(&T) -> Option<&P>) -> Option<Approved<P>> {
        pick(&self.0).cloned().map(Approved)
    }

    /// The repository's triage policy has allowed the value with this digest.
    pub fn by_policy(value: T, allowed: Digest) -> Option<Self>
    where
        T: Shown,
    {
        value.has_digest(allowed).then_some(Self(value))
    }
}

impl<P> Context<'_, P> {
    /// `None` unless the gate's latest revision was approved and showed exactly this value.
    pub fn approved<T: Shown>(&self, gate: &impl Key, value: T) -> Option<Approved<T>> {
        value.has_digest(self.approval(gate)?.digest).then_some(Approved(value))
    }

    /// The approval of the gate's latest revision.
    pub fn approval(&self, gate: &impl Key) -> Option<Approval> {
        let Gate { revision, digest, state, .. } = self.gates.0.get(&gate.to_string())?;
        let GateState::Decided { choice, pick, by } = state else { return None };
        (choice.kind == ChoiceKind::Approves).then(|| Approval {
            by: by.name.clone(),
            revision: *revision,
            digest: *digest,
            in_advance: pick.as_deref() == Some(IN_ADVANCE),
        })
    }
}

impl Gates {
    /// The gates that still want an answer, open or expired.
    pub(super) fn standing(&self) -> impl Iterator<Item = &Gate> {
        self.0.values().filter(|gate| gate.stands())
    }

    pub(super) fn stands(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(Gate::stands)
    }

    pub(crate) fn wait_for_money(&self) -> bool {
        self.stands(BUDGET_GATE)
    }

    /// Who has made each approval that only an approver can make.
    pub(super) fn approvers(&self) -> impl Iterator<Item = &Person> {
        let gates = self.0.values().filter(|gate| gate.name != BUDGET_GATE);
        gates.filter_map(|gate| match &gate.state {
            GateState::Decided { choice, by, .. } if choice.kind == ChoiceKind::Approves => {
                gate.is_for_approvers(&choice.id).then_some(by)
            }
            _ => None,
        })
    }

    pub(super) fn any_expired(&self) -> bool {
        self.0.values().any(|gate| matches!(gate.state, GateState::Expired))
    }

    pub(super) fn deadlines(&self) -> impl Iterator<Item = Timestamp> {
        self.0.values().filter_map(|gate| match gate.state {
            GateState::Open { remind_at, expires_at, .. } => Some(remind_at.unwrap_or(expires_at)),
            _ => None,
        })
    }
}

impl Gate {
    pub(super) fn for_failure_of(key: &str) -> String {
        format!("{FAILURE_GATE}{key}")
    }

    pub(super) fn ticket(&self, workflow: WorkflowId) -> Ticket {
        let (gate, digest) = (self.name.clone(), Some(self.digest.short()));
        Ticket { workflow, gate, revision: self.revision, digest }
    }

    /// The key of the work whose failure this gate asks about.
    pub(super) fn failed_key(&self) -> Option<&str> {
        self.name.strip_prefix(FAILURE_GATE)
    }

    pub(super) fn is_failure(&self) -> bool {
        self.failed_key().is_some()
    }

    pub(super) fn is_about_a_message(&self) -> bool {
        self.failed_key().is_some_and(is_message)
    }

    /// Where only approvers may approve, the requester can still change or withdraw the request.
    pub(super) fn is_for_approvers(&self, choice: &str) -> bool {
        match self.question.deciders {
            Deciders::RequesterOrApprovers => false,
            Deciders::Approvers => self.approving_choice().is_some_and(|it| it.id == choice),
            Deciders::OnlyApprovers => choice != CANCEL,
        }
    }

    pub(super) fn approving_choice(&self) -> Option<&Choice> {
        self.question.choices.iter().find(|choice| choice.kind == ChoiceKind::Approves)
    }

    /// Who has approved the next revision in advance.
    pub(super) fn approver_in_advance(&self) -> Option<&Person> {
        let GateState::Decided { choice, pick, by } = &self.state else { return None };
        (choice.kind == ChoiceKind::NeedsForm && pick.as_deref() == Some(IN_ADVANCE)).then_some(by)
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self.state, GateState::Open { .. })
    }

    pub(super) fn stands(&self) -> bool {
        matches!(self.state, GateState::Open { .. } | GateState::Expired)
    }

    /// What can be chosen now.
    pub(super) fn choices(&self) -> Vec<Choice> {
        let offered = match self.state {
            GateState::Open { .. } => self.question.choices.clone(),
            GateState::Expired => vec![Choice::plain(REOPEN, text!(choice_reopen))],
            GateState::Decided { .. } | GateState::Withdrawn => return Vec::new(),
        };
        offered.into_iter().chain([Choice::plain(CANCEL, text!(choice_cancel))]).collect()
    }
}

impl GateState {
    pub(super) fn open(at: Timestamp, expires_at: Timestamp) -> Self {
        Self::Open { remind_at: Some(at + expires_at.since(at) / 2), expires_at, hinted: false }
    }
}
