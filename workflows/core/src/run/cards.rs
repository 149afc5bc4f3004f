//! Cards are functions of the state.

use itertools::Itertools;
use tollgate_events::run::{ChoiceKind, Class, Deciders, Place, Realm};
use tollgate_text::{Language, Text, text};

use super::gates::{Gate, GateState, IN_ADVANCE};
use super::outbox::{Content, Message};
use super::work::WorkState;
use super::{Ending, Live, Shared};
use crate::card::{Button, Buttons, Card, View};
use crate::effect::{
    Destination, EditCard, EditIssueCard, Effect, IssueCard, PostCard, PostIssueCard,
};
use crate::run::audience::Audience;
use crate::{CorePolicy, Summary, Workflow};

impl<W: Workflow> Live<W> {
    fn card(&self, content: &Content, audience: Audience, policy: &W::Policy) -> Card {
        let (shared, language) = (&self.shared, self.shared.language(policy));
        match content {
            Content::Status => self.status_card(audience, policy),
            Content::Gate(gate) => {
                let repo = shared.origin.repo.as_ref().filter(|_| shared.calls_approvers(gate));
                let approvers = repo.map(|repo| policy.approvers_in(repo, &shared.origin.place));
                let card = shared.gate_card(&audience.gate(gate, shared.id, language), language);
                Card { approvers: approvers.unwrap_or_default(), ..card }
            }
            Content::Notice { text, attention } => Card {
                mention: attention.clone(),
                ..Card::of_markdown(language.markdown(&audience.text(text.clone())), language)
            },
        }
    }

    pub(super) fn chat_call(&self, message: &Message, policy: &W::Policy) -> Option<Effect> {
        let (shared, card) = (&self.shared, self.card(&message.content, Audience::Team, policy));
        let channel = match shared.origin.place {
            Place::Chat { ref channel } => channel,
            Place::Terminal => return None,
            Place::Issue { number } => {
                let public = self.card(&message.content, Audience::Public, policy);
                let (repo, card) =
                    (shared.origin.repo.clone()?, IssueCard { private: card, public });
                return Some(match message.posted.clone() {
                    Some(message) => EditIssueCard { repo, number, message, card }.into(),
                    None => PostIssueCard { repo, number, card }.into(),
                });
            }
        };
        if let Some(posted) = &message.posted {
            let last_resort = message.content.is_direct() && card.buttons.is_some();
            return Some(EditCard { message: posted.clone(), card, last_resort }.into());
        }
        let to = match shared.outbox.thread() {
            _ if message.content.is_direct() => {
                Destination::Direct(shared.origin.person.id.clone())
            }
            Some(root) => Destination::Thread(root.clone()),
            None => Destination::Channel(channel.clone()),
        };
        Some(PostCard { to, card }.into())
    }

    pub(super) fn view(&self, policy: &dyn CorePolicy) -> View {
        let (shared, language) = (&self.shared, self.shared.language(policy));
        let Summary { template, sleeping, signals, pull, files, details, redirect, .. } =
            self.workflow.summary();
        let retrying =
            shared.work.values().find(|work| matches!(work.state, WorkState::Waiting { .. }));
        let (outcome, outcome_link) = match &shared.ending {
            Some(Ending::Completed { outcome, link }) => (Some(outcome.clone()), link.clone()),
            _ => (None, None),
        };
        let start = || {
            self.workflow.follow_up(shared.id, shared.origin.clone(), super::policy_of::<W>(policy))
        };
        let follow_up = outcome.as_ref().and_then(|_| start()).map(|(_, start)| start.params);
        View {
            id: shared.id,
            kind: W::KIND.into(),
            place_in_line: shared.place_in_line(),
            place: shared.origin.place.clone(),
            repo: shared.origin.repo.clone(),
            status: shared.status,
            language,
            step: shared.step.clone(),
            is_stopping: self.is_stopping(),
            busy: self.index_entries().has_work || retrying.is_some(),
            trouble: retrying.and_then(|work| work.trouble.clone()),
            may_have_run: self.workflow.would_repeat_a_step()
                || shared.work.values().any(|work| {
                    work.class == Class::Once
                        && work.is_stalled()
                        && (work.unsure || work.outage.is_none())
                }),
            live: shared.live().cloned(),
            meters: self.meters(),
            details,
            redirect,
            has_discussion: W::HAS_DISCUSSION,
            notices: shared.outbox.terminal_notices.clone(),
            gates: shared.gates.standing().map(|gate| shared.gate_card(gate, language)).collect(),
            public_gates: match shared.origin.place {
                Place::Issue { .. } => shared
                    .gates
                    .standing()
                    .map(|gate| {
                        shared
                            .gate_card(&Audience::Public.gate(gate, shared.id, language), language)
                    })
                    .collect(),
                Place::Chat { .. } | Place::Terminal => Vec::new(),
            },
            thread_link: shared.outbox.thread().map(|root| root.link.clone()),
            outcome,
            outcome_link,
            title: shared.title.clone(),
            template,
            sleeping,
            signals,
            pull,
            files,
            follow_up,
            children: shared.children.started(),
            depth: shared.children.lineage.depth,
            result: shared.ending.as_ref().map(|_| self.workflow.result()).unwrap_or_default(),
        }
    }
}

impl Shared {
    pub(super) fn has_requester(&self) -> bool {
        self.origin.person.realm != Realm::System
    }

    /// As far as the log shows it.
    fn requester_may_retry(&self, gate: &Gate) -> bool {
        let is_approver = (self.starters != Deciders::default()
            && self.children.lineage.ancestors.is_empty())
            || self.gates.approvers().any(|by| *by == self.origin.person);
        self.has_requester() && (is_approver || !self.only_approvers_retry(gate))
    }

    fn calls_approvers(&self, gate: &Gate) -> bool {
        let GateState::Open { .. } = gate.state else { return false };
        let is_in_chat = self.origin.place != Place::Terminal;
        gate.question.choices.iter().any(|choice| gate.is_for_approvers(&choice.id))
            || (gate.is_failure() && is_in_chat && !self.requester_may_retry(gate))
    }

    fn gate_card(&self, gate: &Gate, language: Language) -> Card {
        let question = &gate.question;
        let (state, mention) = match &gate.state {
            _ if self.calls_approvers(gate) => (text!(gate_for_approver), None),
            GateState::Open { .. } if gate.is_failure() && self.has_requester() => {
                (text!(gate_for_person), Some(self.origin.person.clone()))
            }
            GateState::Open { .. } => (text!(gate_open), None),
            GateState::Expired => (text!(gate_expired), None),
            GateState::Withdrawn => (text!(gate_withdrawn), None),
            GateState::Decided { choice, pick, by } => {
                let picked = question.picks.iter().find(|it| Some(&it.value) == pick.as_ref());
                let is_in_advance =
                    choice.kind == ChoiceKind::Approves && pick.as_deref() == Some(IN_ADVANCE);
                let state = match picked {
                    _ if is_in_advance => text!(gate_approved_in_advance),
                    Some(pick) => text!(gate_picked, choice = &choice.label, pick = &pick.label),
                    None => text!(gate_chosen, choice = &choice.label),
                };
                (state, Some(by.clone()))
            }
        };
        let approvable = gate.approving_choice().is_some();
        let revision = approvable.then(|| text!(gate_revision, revision = gate.revision));
        let open = matches!(gate.state, GateState::Open { .. });
        Card {
            language,
            title: Some(language.plain(&question.title)),
            remarks: question.remarks.iter().map(|remark| language.markdown(remark)).collect(),
            body: question.subject.clone(),
            changes: question.changes.as_ref().map(|changes| language.markdown(changes)),
            footer: Some(join_footer(revision.into_iter().chain([state]), language)),
            mention,
            approvers: Vec::new(),
            buttons: gate.stands().then(|| Buttons {
                ticket: gate.ticket(self.id),
                choices: gate.choices().into_iter().map(|it| Button::new(it, language)).collect(),
                picks: if open { question.picks.clone() } else { Vec::new() },
            }),
            digest: approvable.then(|| gate.digest.short()),
        }
    }
}

pub(super) fn join_footer(parts: impl IntoIterator<Item = Text>, language: Language) -> String {
    parts.into_iter().map(|part| language.plain(&part)).join(" · ")
}
