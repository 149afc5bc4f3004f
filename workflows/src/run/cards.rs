//! Cards are functions of the state.

use tollgate_events::run::{Choice, ChoiceKind, Class, Deciders, Place, Realm, Status};

use super::gates::{CANCEL, Gate, GateState, IN_ADVANCE};
use super::outbox::{Content, Message};
use super::work::WorkState;
use super::{Ending, Live, Shared};
use crate::card::{Buttons, Card, EXACT_PLACES, View};
use crate::effect::{ChatCall, Destination};
use crate::markdown::{link, literal};
use crate::{Policy, Summary, Ticket, Workflow};

impl<W: Workflow> Live<W> {
    pub(super) fn chat_call(&self, message: &Message, policy: &Policy) -> Option<ChatCall> {
        let shared = &self.shared;
        let Place::Chat { channel } = &shared.origin.place else { return None };
        let card = match &message.content {
            Content::Status => self.status_card(policy),
            Content::Gate(gate) => {
                let repo = shared.origin.repo.as_ref().filter(|_| shared.calls_approvers(gate));
                let approvers =
                    repo.map(|repo| policy.of(repo).approvers.clone()).unwrap_or_default();
                Card { approvers, ..shared.gate_card(gate) }
            }
            Content::Notice { text, attention } => {
                Card { body: text.clone(), mention: attention.clone(), ..Card::default() }
            }
        };
        if let Some(posted) = &message.posted {
            let last_resort = message.content.is_direct() && card.buttons.is_some();
            return Some(ChatCall::Edit { message: posted.clone(), card, last_resort });
        }
        let to = match shared.outbox.thread() {
            _ if message.content.is_direct() => {
                Destination::Direct(shared.origin.person.id.clone())
            }
            Some(root) => Destination::Thread(root.clone()),
            None => Destination::Channel(channel.clone()),
        };
        Some(ChatCall::Post { to, card })
    }

    pub(super) fn view(&self) -> View {
        let (shared, Summary { template, sleeping, signals, .. }) =
            (&self.shared, self.workflow.summary());
        let retrying =
            shared.work.values().find(|work| matches!(work.state, WorkState::Waiting { .. }));
        let (outcome, outcome_link) = match &shared.ending {
            Some(Ending::Completed { outcome, link }) => (Some(outcome.clone()), link.clone()),
            _ => (None, None),
        };
        View {
            id: shared.id,
            kind: W::KIND.into(),
            place_in_line: shared.place_in_line(),
            place: shared.origin.place.clone(),
            repo: shared.origin.repo.clone(),
            status: shared.status,
            step: shared.step.clone(),
            busy: self.marks().has_work || retrying.is_some(),
            trouble: retrying.and_then(|work| work.trouble.clone()),
            may_have_run: self.workflow.would_repeat_a_step()
                || shared.work.values().any(|work| {
                    work.class == Class::Once
                        && work.is_stalled()
                        && (work.unsure || work.outage.is_none())
                }),
            notices: shared.outbox.terminal_notices.clone(),
            gates: shared.gates.standing().map(|gate| shared.gate_card(gate)).collect(),
            thread_link: shared.outbox.thread().map(|root| root.link.clone()),
            outcome,
            outcome_link,
            title: shared.title.clone(),
            template,
            sleeping,
            signals,
            children: shared.kin.children(),
            depth: shared.kin.lineage.depth,
            result: shared.ending.as_ref().map(|_| self.workflow.result()).unwrap_or_default(),
        }
    }

    fn status_card(&self, policy: &Policy) -> Card {
        let shared = &self.shared;
        let choice = match shared.ending {
            None => W::LENGTHY.then(|| Choice::plain(CANCEL, "Cancel")),
            Some(Ending::Completed { .. }) => {
                self.workflow.sequel(shared.origin.clone(), policy).map(|(choice, _)| choice)
            }
            Some(Ending::Cancelled { .. }) => None,
        };
        let ticket = Ticket::of_status(shared.id);
        let mut footer = Vec::from_iter(shared.origin.repo.as_ref().map(|repo| repo.name.clone()));
        if W::LENGTHY {
            let minutes = shared.updated_at.since(shared.started_at).as_secs() / 60;
            footer.push(match minutes {
                0..60 => format!("{minutes} min"),
                _ => format!("{} h {} min", minutes / 60, minutes % 60),
            });
            footer.push(shared.context(policy).spent.to_string());
        }
        footer.push("Requested by".into());
        Card {
            title: Some(shared.title.clone()),
            body: shared.status_line(),
            footer: Some(footer.join(" · ")),
            mention: Some(shared.origin.person.clone()),
            buttons: choice.map(|choice| Buttons {
                ticket,
                choices: vec![choice],
                picks: Vec::new(),
            }),
            ..Card::default()
        }
    }
}

impl Shared {
    fn status_line(&self) -> String {
        let step = literal(&self.step);
        match (&self.ending, self.status) {
            (Some(_), Status::Running) => "Stopping…".into(),
            (Some(Ending::Completed { outcome, link: Some(url) }), _) => link(outcome, url),
            (Some(Ending::Completed { outcome, .. }), _) => literal(outcome),
            (Some(Ending::Cancelled { by }), _) => format!("Cancelled by {}.", literal(&by.name)),
            (None, Status::Failed) if self.gates.standing().any(Gate::is_about_a_message) => {
                "A message could not be posted. The requester has been sent the cause.".into()
            }
            (None, Status::Failed | Status::Waiting) if self.outbox.house().is_some() => {
                let state = if self.status == Status::Failed { "Failed:" } else { "Waiting:" };
                format!("{state} {step}.")
            }
            (None, Status::Failed) => format!("Failed: {step}. See the thread."),
            (None, Status::Waiting) if self.gates.standing().next().is_none() => {
                format!("Waiting: {step}.")
            }
            (None, Status::Waiting) => format!("Waiting in the thread: {step}."),
            (None, _) => match self.place_in_line() {
                Some(place @ ..=EXACT_PLACES) => format!("Number {place} in line for {step}."),
                Some(place) => format!("At most number {place} in line for {step}."),
                None => format!("Working: {step}…"),
            },
        }
    }

    fn place_in_line(&self) -> Option<u32> {
        self.work.values().find_map(|work| work.place_in_line)
    }

    fn has_requester(&self) -> bool {
        self.origin.person.realm != Realm::System
    }

    /// As far as the log shows it.
    fn requester_may_retry(&self, gate: &Gate) -> bool {
        let is_approver = (self.starters != Deciders::default()
            && self.kin.lineage.ancestors.is_empty())
            || self.gates.approvers().any(|by| *by == self.origin.person);
        self.has_requester() && (is_approver || !self.only_approvers_retry(gate))
    }

    fn calls_approvers(&self, gate: &Gate) -> bool {
        let is_failure =
            gate.failed_key().is_some() && matches!(gate.state, GateState::Open { .. });
        let is_in_chat = matches!(self.origin.place, Place::Chat { .. });
        gate.waits_for_approvers() || (is_failure && is_in_chat && !self.requester_may_retry(gate))
    }

    fn gate_card(&self, gate: &Gate) -> Card {
        let question = &gate.question;
        let approvable = gate.approving_choice().is_some();
        let (state, mention) = match &gate.state {
            GateState::Open { .. } if self.calls_approvers(gate) => {
                ("Waiting for an approver".into(), None)
            }
            GateState::Open { .. } if gate.failed_key().is_some() && self.has_requester() => {
                ("Waiting for".into(), Some(self.origin.person.clone()))
            }
            GateState::Open { .. } => ("Waiting for a decision".into(), None),
            GateState::Expired => ("Expired".into(), None),
            GateState::Withdrawn => ("No longer needed".into(), None),
            GateState::Decided { choice, pick, by }
                if choice.kind == ChoiceKind::Approves && pick.as_deref() == Some(IN_ADVANCE) =>
            {
                ("Approved in advance by".into(), Some(by.clone()))
            }
            GateState::Decided { choice, pick, by } => {
                let picked =
                    question.picks.iter().find(|offered| Some(&offered.value) == pick.as_ref());
                let picked = picked.map(|pick| format!(" ({})", pick.label)).unwrap_or_default();
                (format!("{}{picked}: chosen by", choice.label), Some(by.clone()))
            }
        };
        let footer = match approvable {
            true => {
                format!("Revision {} · sha256 {} · {state}", gate.revision, gate.digest.short())
            }
            false => state,
        };
        let open = matches!(gate.state, GateState::Open { .. });
        let buttons = gate.stands().then(|| Buttons {
            ticket: Ticket {
                workflow: self.id,
                gate: gate.name.clone(),
                revision: gate.revision,
                digest: Some(gate.digest.short()),
            },
            choices: gate.choices(),
            picks: if open { question.picks.clone() } else { Vec::new() },
        });
        Card {
            title: Some(question.title.clone()),
            remarks: question.remarks.clone(),
            body: question.subject.clone(),
            changes: question.changes.clone(),
            footer: Some(footer),
            mention,
            approvers: Vec::new(),
            buttons,
        }
    }
}
