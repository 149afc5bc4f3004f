//! One input's turn: its own events, then whatever follows from them. Each event is applied as it
//! is made, so every check that can refuse comes before the first.

use tollgate_events::run::{
    Deciders, Lineage, Person, Place, Posted, Question, Realm, RunEvent, Status,
};
use tollgate_events::{Digest, Family, Revision, Spent, Timestamp, WorkflowId};

use super::gates::{Gate, GateState, IN_ADVANCE};
use super::{Decision, Live, Moment, STOPPING, Shared};
use crate::markdown::literal;
use crate::{Act, Caller, Context, Cue, Input, Refusal, Start, Workflow};

pub(super) struct Turn<'a, W> {
    pub(super) live: &'a mut Live<W>,
    pub(super) moment: &'a Moment<'a>,
    pub(super) decision: Decision,
    /// By this workflow, before the turn.
    pub(super) spent_before: Spent,
    /// It had let go of its claims before the turn, and no person asks to have them back.
    may_lose_claims: bool,
}

pub(super) fn first<W: Workflow>(
    id: WorkflowId,
    Start { origin, groups, brief, lineage, thread, occurred_at, caused_at, .. }: Start,
    moment: &Moment,
) -> Result<(Live<W>, Decision), Refusal> {
    let brief = serde_json::from_value(brief).map_err(|e| Refusal::invalid(e.to_string()))?;
    let mut shared = Shared::new(id, origin.clone(), W::STARTERS, moment.now);
    shared.kin.lineage = lineage.clone();
    let is_here = |root: &Posted| origin.place == Place::Chat { channel: root.channel.clone() };
    let housed =
        thread.filter(is_here).map(|thread| RunEvent::Housed { thread, has_status: W::HAS_STATUS });
    housed.iter().for_each(|event| shared.evolve(event.clone(), moment.now));
    let event = W::start(brief, &shared.context(moment.policy))?;
    // A child has its parent's authority.
    if origin.person.realm != Realm::System && lineage.ancestors.is_empty() {
        shared.entitle(
            &Caller { person: origin.person.clone(), groups },
            W::STARTERS,
            moment.policy,
        )?;
    }
    let events = vec![RunEvent::Started { origin }.encode(), event.encode()];
    let mut live = Live::from_first(id, &mut events.iter(), moment.now)
        .map_err(|error| Refusal::invalid(error.to_string()))?;
    let decision = Decision { events, attachments: Vec::new() };
    let (spent_before, may_lose_claims) = Default::default();
    let mut turn = Turn { live: &mut live, moment, decision, spent_before, may_lose_claims };
    housed.into_iter().for_each(|event| turn.emit(event));
    if lineage != Lineage::default() {
        turn.emit(RunEvent::Descended { lineage });
    }
    turn.note_cause(occurred_at, caused_at);
    let spent = turn.request_total();
    if spent != Spent::default() {
        turn.emit(RunEvent::SpentBefore { spent });
    }
    let decision = turn.finish();
    Ok((live, decision))
}

pub(super) fn take<W: Workflow>(
    live: &mut Live<W>,
    input: Input,
    moment: &Moment,
) -> Result<Decision, Refusal> {
    let spent_before = live.shared.purse.spent;
    let may_lose_claims = live.has_let_go() && !matches!(input, Input::Answer(_) | Input::Retry(_));
    let mut turn =
        Turn { live, moment, decision: Decision::default(), spent_before, may_lose_claims };
    match input {
        Input::Start(_) => return Err(Refusal::invalid("That workflow has already started.")),
        Input::Answer(answer) => turn.answer(answer)?,
        Input::Cancel(by) => turn.cancel_for(&by)?,
        Input::Retry(by) => turn.retry_for(&by)?,
        Input::Replied { by, text } => turn.replied(&by, &text),
        Input::Progress { key, attempt, progress } => turn.progress(key, attempt, progress),
        Input::Signal { by, name, value } => turn.signal(&by, &name, &value)?,
        Input::ChildEnded { child, end } => turn.child_ended(child, &end),
        Input::Nudge => turn.cue(Cue::Alarm),
        Input::Report(report) => turn.report(report),
        Input::Wake => turn.fire_deadlines(),
        Input::Recheck(readiness) => turn.recheck(&readiness),
        Input::Closing => turn.put_off_slow_work(),
    }
    Ok(turn.finish())
}

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn emit(&mut self, event: RunEvent) {
        self.decision.events.push(event.encode());
        self.live.shared.evolve(event, self.moment.now);
    }

    pub(super) fn context(&self) -> Context<'_> {
        let Moment { now, policy, restored_at: log_restored_at, .. } = *self.moment;
        Context { now, log_restored_at, ..self.live.shared.context(policy) }
    }

    pub(super) fn act(&mut self, acts: Vec<Act<W::Event>>) {
        for act in acts {
            let open = self.live.shared.ending.is_none();
            match act {
                Act::Record(event) => {
                    self.decision.events.push(event.encode());
                    if let Some(milestone) = W::milestone(&event) {
                        self.emit(RunEvent::Reached { milestone });
                    }
                    self.live.workflow.evolve(event);
                }
                Act::Tell(text) => self.tell(text, None),
                _ if !open => {}
                Act::Ask(gate, question) => self.ask(gate.into(), question),
                Act::AskUnlessApproved(gate, question) => self.ask_unless_approved(gate, question),
                Act::AskAgain(gate) => {
                    let last = self.live.shared.gates.0.get(gate).filter(|last| !last.stands());
                    if let Some(Gate { name, revision, question, .. }) = last.cloned() {
                        self.open(name, revision, question, None);
                    }
                }
                Act::Withdraw(name) => {
                    for gate in self.gates_where(|gate| gate.name == name) {
                        self.emit(RunEvent::GateWithdrawn { gate: gate.name });
                    }
                }
                Act::AskUntil(gate, question, until) => self.ask_until(gate, question, Some(until)),
                Act::Fail { key, problem } => self.ask_about_failure(&key, &problem),
                Act::RetryAt { key, at } => self.emit(RunEvent::RetryOrdered { key, at }),
                Act::Spawn { key, kind, brief } => self.spawn(key, kind, None, &brief),
                Act::Launch { key, kind, origin, brief } => {
                    self.spawn(key, kind, Some(origin), &brief)
                }
                Act::Dismiss(key) => self.dismiss(&key),
                Act::Cancel(by) => self.cancel(&by),
                Act::Complete { outcome, link } => self.emit(RunEvent::Completed { outcome, link }),
            }
        }
    }

    pub(super) fn tell(&mut self, text: String, attention: Option<Person>) {
        self.emit(RunEvent::NoticeAdded { text, attention });
    }

    pub(super) fn ask(&mut self, gate: String, question: Question) {
        self.ask_until(gate, question, None);
    }

    fn ask_until(&mut self, gate: String, question: Question, until: Option<Timestamp>) {
        let last = self.live.shared.gates.0.get(&gate);
        let revision = last.map_or(Revision(0), |last| last.revision).next();
        if last.is_some_and(Gate::stands) {
            self.emit(RunEvent::GateWithdrawn { gate: gate.clone() });
        }
        self.open(gate, revision, question, until);
    }

    fn ask_unless_approved(&mut self, name: &str, question: Question) {
        let by = self.live.shared.gates.0.get(name).and_then(Gate::approver_in_advance).cloned();
        self.ask(name.into(), question);
        if let (Some(by), Some(gate)) = (by, self.live.shared.gates.0.get(name).cloned())
            && let Some(choice) = gate.approving_choice().cloned()
        {
            self.close(gate, &choice.id, Some(IN_ADVANCE.into()), &by);
        }
    }

    fn open(
        &mut self,
        gate: String,
        revision: Revision,
        question: Question,
        until: Option<Timestamp>,
    ) {
        let digest = Digest::of(&question.subject);
        let expires_at = until.unwrap_or(self.moment.now + W::gate_lifetime(self.moment.policy));
        self.emit(RunEvent::GateOpened { gate, revision, digest, question, expires_at });
    }

    /// Copies of the standing gates that pass a test, to go through while emitting.
    pub(super) fn gates_where(&self, test: impl Fn(&Gate) -> bool) -> Vec<Gate> {
        self.live.shared.gates.standing().filter(|gate| test(gate)).cloned().collect()
    }

    fn fire_deadlines(&mut self) {
        let now = self.moment.now;
        if self.live.alarm().is_some_and(|at| at <= now) {
            self.cue(Cue::Alarm);
        }
        let requester = self.live.shared.origin.person.clone();
        let in_chat = self.live.shared.origin.place != Place::Terminal;
        for gate in self.gates_where(|_| true) {
            let GateState::Open { remind_at, expires_at, .. } = gate.state else { continue };
            let in_thread = in_chat && !gate.is_about_a_message();
            let title = literal(&gate.question.title);
            let notice = if expires_at <= now {
                self.emit(RunEvent::GateExpired { gate: gate.name });
                format!("“{title}” has expired. You can reopen it, or start another request.")
            } else if remind_at.is_some_and(|at| at <= now) {
                self.emit(RunEvent::GateReminded { gate: gate.name });
                format!("Reminder: “{title}” is waiting for a decision until {expires_at}.")
            } else {
                continue;
            };
            if in_thread {
                self.tell(notice, Some(requester.clone()));
            }
        }
    }

    /// For what it cannot refuse, and need not hear once it has ended.
    pub(super) fn cue(&mut self, cue: Cue) {
        if self.live.shared.ending.is_none() {
            self.act(self.live.workflow.decide(cue, &self.context()).unwrap_or_default());
        }
    }

    fn signal(
        &mut self,
        by: &Person,
        name: &str,
        value: &serde_json::Value,
    ) -> Result<(), Refusal> {
        if self.live.shared.ending.is_some() {
            return Err(Refusal::Ended(self.live.shared.current_status()));
        }
        let acts =
            self.live.workflow.decide(Cue::Signalled { by, name, value }, &self.context())?;
        if acts.is_empty() {
            return Err(Refusal::invalid("This workflow takes no signals."));
        }
        self.act(acts);
        Ok(())
    }

    fn replied(&mut self, by: &Caller, text: &str) {
        let shared = &self.live.shared;
        let is_heard = shared.ending.is_none()
            && shared.entitle(by, Deciders::Approvers, self.moment.policy).is_ok();
        let cue = Cue::Replied { by: &by.person, text };
        match is_heard.then(|| self.live.workflow.decide(cue, &self.context())) {
            Some(Ok(acts)) if !acts.is_empty() => self.act(acts),
            _ => self.hint(),
        }
    }

    fn hint(&mut self) {
        let unhinted = self.gates_where(|gate| {
            gate.failed_key().is_none()
                && matches!(gate.state, GateState::Open { hinted: false, .. })
        });
        if let Some(gate) = unhinted.into_iter().next() {
            self.emit(RunEvent::GateHinted { gate: gate.name });
            self.tell(
                "A reply does not decide anything. Use the buttons on the card.".into(),
                None,
            );
        }
    }

    fn finish(mut self) -> Decision {
        while self.live.shared.ending.is_none() {
            let acts = self.live.workflow.proceed(&self.context());
            if acts.is_empty() {
                break;
            }
            self.act(acts);
        }
        self.note_restore();
        self.mind_budget();
        self.drop_unwanted_work();
        if self.may_lose_claims {
            self.yield_claims();
        }
        self.note_progress();
        // A step that is put to a person instead changes the status, and brings a card to post.
        while self.moment.may_start && self.start_due_work() && self.live.shared.restore.is_some() {
            self.note_progress();
        }
        self.decision
    }

    fn note_progress(&mut self) {
        let shared = &self.live.shared;
        let (mut summary, mut status) = (self.live.workflow.summary(), shared.current_status());
        if self.live.is_stopping() {
            (summary.step, status) = (STOPPING.into(), Status::Running);
        } else if shared.waits_for_money() {
            summary.step = "paused at the budget".into();
        } else if status == Status::Running && summary.waiting {
            status = Status::Waiting;
        }
        if shared.gates.any_expired() {
            summary.step += " (expired)";
        }
        if (&summary.title, &summary.step, status) != (&shared.title, &shared.step, shared.status) {
            self.emit(RunEvent::Progressed { title: summary.title, step: summary.step, status });
        }
    }
}
