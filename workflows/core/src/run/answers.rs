//! What people decide: who may, on which revision, and what then happens.

use tollgate_events::run::{ChoiceKind, Deciders, Person, Place, Realm, RunEvent};
use tollgate_text::{Text, text};

use super::Shared;
use super::budget::{BUDGET_GATE, GO_ON};
use super::gates::{CANCEL, Gate, GateState, IN_ADVANCE, REOPEN, RETRY};
use super::turn::Turn;
use crate::{Answer, Caller, Commands, CorePolicy, Entitled, Key, Refusal, Workflow};

impl Shared {
    /// The gate that an answer is for, if the answer is to be taken.
    pub(super) fn admit(&self, answer: &Answer, policy: &dyn CorePolicy) -> Result<&Gate, Refusal> {
        let gate = self.gates.0.get(&answer.ticket.gate).ok_or(Refusal::Withdrawn)?;
        if answer.ticket.revision != gate.revision {
            return Err(Refusal::Superseded { current: gate.revision });
        }
        if answer.ticket.digest.as_ref().is_some_and(|shown| *shown != gate.digest.short()) {
            return Err(Refusal::Withdrawn);
        }
        match &gate.state {
            GateState::Decided { choice, by, .. } => {
                let (by, choice) = (by.name.clone(), choice.label.clone());
                return Err(Refusal::AlreadyDecided { by, choice });
            }
            GateState::Withdrawn if self.ending.is_some() => {
                return Err(Refusal::Ended(self.current_status()));
            }
            GateState::Withdrawn => return Err(Refusal::Withdrawn),
            GateState::Open { .. } | GateState::Expired => {}
        }
        let choices: Vec<_> = gate.choices().into_iter().map(|choice| choice.id).collect();
        let reserved = gate.is_for_approvers(&answer.choice)
            || answer.is_ticked(IN_ADVANCE)
            || (answer.choice != CANCEL && self.only_approvers_retry(gate));
        let deciders = if reserved { Deciders::Approvers } else { Deciders::default() };
        self.entitle(&answer.by, deciders, policy)?;
        match gate.state {
            _ if choices.contains(&answer.choice) => Ok(gate),
            GateState::Expired => Err(Refusal::Expired),
            _ => Err(Refusal::NoSuchChoice { choice: answer.choice.clone(), choices }),
        }
    }

    /// Checked against today's config, so that taking someone off the list takes effect at once.
    pub(super) fn entitle(
        &self,
        by: &Caller,
        deciders: Deciders,
        policy: &dyn CorePolicy,
    ) -> Result<(), Refusal> {
        let refuse = |who| Err(Refusal::NotEntitled(who));
        match (&self.origin.place, by.person.realm) {
            (_, Realm::System) => return refuse(Entitled::AnyPerson),
            (Place::Terminal, Realm::Terminal) => return Ok(()),
            (Place::Terminal, Realm::Chat | Realm::Forge) => return refuse(Entitled::Terminal),
            (Place::Chat { .. }, Realm::Terminal | Realm::Forge) => {
                return refuse(Entitled::PeopleInThread);
            }
            (Place::Issue { .. }, Realm::Terminal | Realm::Chat) => {
                return refuse(Entitled::PeopleOnIssue);
            }
            (Place::Chat { .. }, Realm::Chat) | (Place::Issue { .. }, Realm::Forge) => {}
        }
        let repo = self.origin.repo.as_ref();
        let approver = repo.is_some_and(|repo| policy.is_approver(repo, &by.person, &by.groups));
        match deciders {
            _ if approver => Ok(()),
            Deciders::RequesterOrApprovers if by.person.id == self.origin.person.id => Ok(()),
            Deciders::RequesterOrApprovers => refuse(Entitled::RequesterOrApprover),
            Deciders::Approvers | Deciders::OnlyApprovers => refuse(Entitled::Approver),
        }
    }

    /// Work that took an approver, to start the workflow or at one of its gates, takes one for each
    /// further attempt. A message does not.
    pub(super) fn only_approvers_retry(&self, gate: &Gate) -> bool {
        gate.is_failure()
            && !gate.is_about_a_message()
            && (self.starters != Deciders::default() || self.gates.approvers().next().is_some())
    }

    /// The operator may cancel and retry any workflow: neither passes a gate.
    fn entitle_to_manage(
        &self,
        by: &Caller,
        deciders: Deciders,
        policy: &dyn CorePolicy,
    ) -> Result<(), Refusal> {
        match by.person.realm {
            Realm::Terminal | Realm::System => Ok(()),
            Realm::Chat | Realm::Forge => self.entitle(by, deciders, policy),
        }
    }
}

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn answer(&mut self, answer: Answer) -> Result<(), Refusal> {
        if answer.ticket.is_of_status() && answer.choice == CANCEL {
            return self.cancel_for(&answer.by);
        }
        let gate = self.live.shared.admit(&answer, self.policy)?.clone();
        let by = answer.by.person.clone();
        match answer.choice.as_str() {
            REOPEN => self.reopen(),
            CANCEL => {
                self.close(gate, CANCEL, None, &by);
                self.cancel(&by);
            }
            RETRY if gate.is_failure() => self.retry(gate, &answer.by),
            GO_ON if gate.name == BUDGET_GATE => {
                self.close(gate, GO_ON, None, &by);
                self.emit(RunEvent::BudgetRaised { allowance: self.policy.budget().request });
            }
            _ => {
                let typed = self.typed_in_form(&gate, &answer);
                self.decide(gate, answer, typed)?;
            }
        }
        Ok(())
    }

    /// For one of the workflow's own choices. `said` adds the person's words to the discussion.
    pub(super) fn decide(
        &mut self,
        gate: Gate,
        mut answer: Answer,
        said: Option<RunEvent>,
    ) -> Result<(), Refusal> {
        answer.pick = checked_pick(&gate, &answer)?;
        let commands = self.commands_for_answer(&gate, &answer)?;
        said.into_iter().for_each(|event| self.emit(event));
        self.close(gate, &answer.choice, answer.pick.clone(), &answer.by.person);
        self.carry_out(commands);
        Ok(())
    }

    pub(super) fn cancel_for(&mut self, by: &Caller) -> Result<(), Refusal> {
        let shared = &self.live.shared;
        shared.entitle_to_manage(by, Deciders::default(), self.policy)?;
        if shared.ending.is_some() && shared.gates.standing().next().is_none() {
            return Err(Refusal::Ended(shared.current_status()));
        }
        self.cancel(&by.person);
        Ok(())
    }

    pub(super) fn retry_for(&mut self, by: &Caller) -> Result<(), Refusal> {
        let (shared, failures) = (&self.live.shared, self.gates_where(Gate::is_failure));
        let reserved = failures.iter().any(|gate| shared.only_approvers_retry(gate));
        let deciders = if reserved { Deciders::Approvers } else { Deciders::default() };
        shared.entitle_to_manage(by, deciders, self.policy)?;
        if failures.is_empty() {
            return Err(Refusal::NothingToRetry);
        }
        for gate in failures {
            self.retry(gate, by);
        }
        Ok(())
    }

    fn commands_for_answer(&self, gate: &Gate, answer: &Answer) -> Result<Commands<W>, Refusal> {
        let context = &self.context();
        let Some(key) = gate.failed_key() else {
            let gate = W::Gate::parse(&gate.name).ok_or(Refusal::Withdrawn)?;
            return self.live.workflow.on_answer(gate, answer, context);
        };
        let fallback = self.live.activity(key).and_then(|activity| activity.fallback);
        fallback.map(|(_, rule)| rule((), context)).ok_or(Refusal::Withdrawn)
    }

    pub(super) fn retry(&mut self, gate: Gate, by: &Caller) {
        let key = gate.failed_key().unwrap_or_default().to_owned();
        let ticket = gate.ticket(self.live.shared.id);
        self.close(gate, RETRY, None, &by.person);
        if self.live.shared.work.contains_key(&key) {
            self.follow(|workflow, _| Some(workflow.on_retry(W::Work::parse(&key)?)));
        } else {
            let (pick, values) = Default::default();
            let answer = Answer { by: by.clone(), ticket, choice: RETRY.into(), pick, values };
            self.follow(|workflow, it| workflow.on_answer(W::Gate::parse(&key)?, &answer, it).ok());
        }
    }

    /// A completed workflow stays completed: only the messages that it could not send are given up.
    /// A create that has been sent is left to end, so that people hear what exists.
    pub(super) fn cancel(&mut self, by: &Person) {
        if self.live.shared.ending.is_none() {
            self.emit(RunEvent::Cancelled { by: by.clone() });
            self.carry_out(self.live.workflow.on_cancel(by, &self.context()));
        }
        for gate in self.gates_where(|_| true) {
            self.close(gate, CANCEL, None, by);
        }
    }

    /// All at once, since the workflow takes its claims back only when none is expired.
    fn reopen(&mut self) {
        let expires_at = self.env.now + W::gate_lifetime(self.policy);
        for gate in self.gates_where(|gate| matches!(gate.state, GateState::Expired)) {
            self.emit(RunEvent::GateReopened { gate: gate.name, expires_at });
        }
    }

    pub(super) fn close(&mut self, gate: Gate, choice: &str, pick: Option<String>, by: &Person) {
        let Gate { name: gate, revision, digest, .. } = gate;
        let (choice, by) = (choice.to_owned(), by.clone());
        self.emit(RunEvent::GateDecided { gate, revision, digest, choice, pick, by });
    }
}

/// One of the picks on offer if the choice needs one, and otherwise none that the sender chose.
fn checked_pick(gate: &Gate, answer: &Answer) -> Result<Option<String>, Refusal> {
    let question = &gate.question;
    let chosen = question.choices.iter().find(|choice| choice.id == answer.choice);
    match chosen.map(|choice| choice.kind) {
        Some(ChoiceKind::NeedsPick) => {}
        Some(ChoiceKind::NeedsForm) if answer.is_ticked(IN_ADVANCE) => {
            return Ok(Some(IN_ADVANCE.into()));
        }
        _ => return Ok(None),
    }
    let offered: Vec<_> = question.picks.iter().map(|pick| pick.value.as_str()).collect();
    match answer.pick.as_deref().or(offered.first().copied()) {
        Some(pick) if offered.contains(&pick) => Ok(Some(pick.to_owned())),
        _ => Err(text!(refused_pick, all = Text::commas(offered)).into()),
    }
}
