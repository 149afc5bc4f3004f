//! What is kept in memory of one workflow. There can be millions.

use std::ops::Deref;

use serde::{Deserialize, Serialize};
use string_interner::DefaultStringInterner;
use tollgate_events::run::{ChoiceKind, Deciders, Origin, Person, Place, RunEvent, Status};
use tollgate_events::{Money, Position, Record, Timestamp, WorkflowId};
use tollgate_workflows::english;

use super::{Name, Role};

#[derive(Serialize, Deserialize)]
pub(super) struct Row {
    pub(super) id: WorkflowId,
    pub(super) kind: Name,
    pub(super) status: Status,
    pub(super) step: Name,
    pub(super) title: Name,
    /// The record that has the step and the title as texts, which would take too much room here.
    pub(super) progressed_in: Position,
    pub(super) repo: Option<Name>,
    pub(super) requester: Name,
    pub(super) requester_id: Name,
    pub(super) channel: Option<Name>,
    pub(super) link: Option<Name>,
    pub(super) started_at: Timestamp,
    pub(super) updated_at: Timestamp,
    /// When its status or step last changed.
    pub(super) since: Timestamp,
    pub(super) known_cost: Money,
    pub(super) estimated_cost: Money,
    /// They have neither a known cost nor an estimate.
    pub(super) unknown_calls: u32,
    pub(super) gates: Gates,
}

/// Those that want an answer. The usual one is in the row, so that counting follows no pointer.
#[derive(Default, Serialize, Deserialize)]
pub(super) enum Gates {
    #[default]
    None,
    One(Gate),
    Many(Box<[Gate]>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Gate {
    pub(super) name: Name,
    /// The id of the choice that approves.
    pub(super) approval: Option<Name>,
    pub(super) opened_at: Timestamp,
    pub(super) on: Role,
    pub(super) has_expired: bool,
}

impl Row {
    pub(super) fn new(record: &Record, origin: &Origin, names: &mut DefaultStringInterner) -> Self {
        let mut name = |text: &str| names.get_or_intern(text);
        Self {
            id: record.workflow,
            kind: name(&record.kind),
            status: Status::Running,
            step: name(""),
            title: name(""),
            progressed_in: Position(0),
            repo: origin.repo.as_ref().map(|repo| name(&repo.name)),
            requester: name(&origin.person.name),
            requester_id: name(&origin.person.id),
            channel: match &origin.place {
                Place::Chat { channel } => Some(name(channel)),
                Place::Terminal | Place::Issue { .. } => None,
            },
            link: None,
            started_at: record.at,
            updated_at: record.at,
            since: record.at,
            known_cost: Money(0),
            estimated_cost: Money(0),
            unknown_calls: 0,
            gates: Gates::None,
        }
    }

    pub(super) fn apply(
        &mut self,
        event: &RunEvent,
        position: Position,
        at: Timestamp,
        names: &mut DefaultStringInterner,
    ) {
        match event {
            RunEvent::Progressed { title, step, status } => {
                // The first turn after an upgrade can record the same step again.
                let now = (names.get_or_intern(english(step)), *status);
                if now != (self.step, self.status) {
                    self.since = at;
                }
                (self.step, self.status) = now;
                self.progressed_in = position;
                self.title = names.get_or_intern(english(title));
            }
            RunEvent::Completed { link, .. } => {
                self.link = link.as_ref().map(|link| names.get_or_intern(link));
            }
            RunEvent::ModelCalled { usage, .. } | RunEvent::Spent { usage, .. } => {
                self.known_cost = self.known_cost + usage.cost.unwrap_or_default();
                self.unknown_calls = self.unknown_calls.saturating_add(usage.cost.is_none().into());
            }
            RunEvent::CostEstimated { estimate, .. } => {
                self.estimated_cost = self.estimated_cost + estimate.cost;
                self.unknown_calls = self.unknown_calls.saturating_sub(1);
            }
            RunEvent::GateOpened { gate, question, .. }
            | RunEvent::GateAskedAgain { gate, question, .. } => {
                let name = names.get_or_intern(gate);
                let approval = question.choices.iter().find(|it| it.kind == ChoiceKind::Approves);
                let opened = Gate {
                    name,
                    approval: approval.map(|choice| names.get_or_intern(&choice.id)),
                    opened_at: at,
                    on: self.role(question.deciders, names),
                    has_expired: false,
                };
                let others = self.gates.iter().filter(|gate| gate.name != name);
                self.gates = others.copied().chain([opened]).collect();
            }
            RunEvent::GateExpired { gate } | RunEvent::GateReopened { gate, .. } => {
                let name = names.get(gate);
                let has_expired = matches!(event, RunEvent::GateExpired { .. });
                let moved = |it: &Gate| {
                    if Some(it.name) == name { Gate { has_expired, ..*it } } else { *it }
                };
                self.gates = self.gates.iter().map(moved).collect();
            }
            RunEvent::GateWithdrawn { gate } | RunEvent::GateDecided { gate, .. } => {
                let name = names.get(gate);
                self.gates =
                    self.gates.iter().filter(|it| Some(it.name) != name).copied().collect();
            }
            _ => {}
        }
    }

    pub(super) fn gate(&self, name: Name) -> Option<&Gate> {
        self.gates.iter().find(|gate| gate.name == name)
    }

    pub(super) fn has_expired(&self) -> bool {
        self.gates.iter().any(|gate| gate.has_expired)
    }

    pub(super) fn is_for_approvers(&self) -> bool {
        self.gates.iter().any(|gate| gate.on == Role::Approvers)
    }

    fn role(&self, deciders: Deciders, names: &DefaultStringInterner) -> Role {
        let has_requester = names.get(Person::system().id) != Some(self.requester_id);
        match (self.channel, has_requester) {
            (None, false) => Role::Terminal,
            (None, true) => Role::Requester,
            (Some(_), true) if deciders == Deciders::RequesterOrApprovers => Role::Requester,
            (Some(_), _) => Role::Approvers,
        }
    }
}

impl Deref for Gates {
    type Target = [Gate];

    fn deref(&self) -> &[Gate] {
        match self {
            Self::None => &[],
            Self::One(gate) => std::slice::from_ref(gate),
            Self::Many(gates) => gates,
        }
    }
}

impl FromIterator<Gate> for Gates {
    fn from_iter<T: IntoIterator<Item = Gate>>(gates: T) -> Self {
        let gates = Box::<[Gate]>::from_iter(gates);
        match *gates {
            [] => Self::None,
            [gate] => Self::One(gate),
            _ => Self::Many(gates),
        }
    }
}
