//! One input's turn: its own events, then whatever follows from them. Each event is applied as it
//! is made, so every check that can refuse comes before the first.

use tollgate_events::run::{Lineage, Person, Place, Posted, Question, Realm, RunEvent, Status};
use tollgate_events::{Digest, Family, Revision, Spent, Timestamp, WorkflowId};
use tollgate_text::{Text, text};

use super::gates::{Gate, GateState, IN_ADVANCE};
use super::work::Work;
use super::{Decision, Live, Shared, TurnContext, policy_of};
use crate::{Caller, Command, Commands, Context, Input, Refusal, Start, Workflow};

pub(super) struct Turn<'a, W: Workflow> {
    pub(super) live: &'a mut Live<W>,
    pub(super) env: &'a TurnContext<'a>,
    pub(super) policy: &'a W::Policy,
    pub(super) decision: Decision,
    /// What this workflow had spent before the turn.
    pub(super) spent_before: Spent,
    /// It had let go of its claims before the turn, and no person asks to have them back.
    may_lose_claims: bool,
    pub(super) is_chat_busy: bool,
}

pub(super) fn first<W: Workflow>(
    id: WorkflowId,
    Start { origin, groups, params, lineage, thread, occurred_at, caused_at, .. }: Start,
    env: &TurnContext,
) -> Result<(Live<W>, Decision), Refusal> {
    let params = serde_json::from_value(params).map_err(malformed)?;
    let mut shared = Shared::new(id, origin.clone(), W::STARTERS, env.now);
    shared.children.lineage = lineage.clone();
    let is_here = |root: &Posted| origin.place == Place::Chat { channel: root.channel.clone() };
    let joined = thread
        .filter(is_here)
        .map(|thread| RunEvent::ThreadJoined { thread, has_status: W::HAS_STATUS_CARD });
    joined.iter().for_each(|event| shared.evolve(event.clone(), env.now));
    let event = W::start(params, &shared.context(policy_of::<W>(env.policy)))?;
    // A child has its parent's authority.
    if origin.person.realm != Realm::System && lineage.ancestors.is_empty() {
        let by = Caller { person: origin.person.clone(), groups };
        shared.entitle(&by, W::STARTERS, env.policy)?;
    }
    let events = vec![RunEvent::Started { origin }.encode(), event.encode()];
    let mut live = Live::from_first(id, &mut events.iter(), env.now).map_err(malformed)?;
    let mut turn = Turn::new(&mut live, env);
    turn.decision.events = events;
    joined.into_iter().for_each(|event| turn.emit(event));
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
    env: &TurnContext,
) -> Result<Decision, Refusal> {
    let mut turn = Turn::new(live, env);
    turn.may_lose_claims &= !matches!(input, Input::Answer(_) | Input::Retry(_));
    match input {
        Input::Start(_) => return Err(Refusal::invalid(text!(run_already_started))),
        Input::Answer(answer) => turn.answer(answer)?,
        Input::Cancel(by) => turn.cancel_for(&by)?,
        Input::Retry(by) => turn.retry_for(&by)?,
        Input::Wrote(message) => turn.wrote(message)?,
        Input::Refresh => turn.refresh_status(),
        Input::Progress { key, attempt, progress } => turn.progress(key, attempt, progress),
        Input::Signal { by, name, value } => {
            turn.receive(|workflow, context| workflow.on_signal(&by, &name, value, context))?
        }
        Input::Message(message) => turn.receive(|workflow, context| {
            workflow.on_message(serde_json::from_value(message).map_err(malformed)?, context)
        })?,
        Input::Polled(report) => turn.polled(report),
        Input::ChildEnded { child, end } => turn.child_ended(child, &end),
        Input::Nudge => turn.sound_alarm(),
        Input::Report(report) => turn.report(report),
        Input::Wake => turn.fire_deadlines(),
        Input::Recheck(readiness) => turn.recheck(&readiness),
        Input::Closing => turn.put_off_slow_work(),
    }
    Ok(turn.finish())
}

fn malformed(error: impl ToString) -> Refusal {
    Refusal::invalid(error.to_string().into())
}

impl<'a, W: Workflow> Turn<'a, W> {
    fn new(live: &'a mut Live<W>, env: &'a TurnContext<'a>) -> Self {
        let (policy, decision) = (policy_of::<W>(env.policy), Decision::default());
        let (spent_before, may_lose_claims) = (live.shared.spend.spent, live.has_released_claims());
        let is_chat_busy = env.is_chat_busy;
        Self { live, env, policy, decision, spent_before, may_lose_claims, is_chat_busy }
    }

    pub(super) fn work(&self, key: &str) -> Option<&Work> {
        self.live.shared.work.get(key)
    }

    pub(super) fn emit(&mut self, event: RunEvent) {
        self.decision.events.push(event.encode());
        self.live.shared.evolve(event, self.env.now);
    }

    pub(super) fn context(&self) -> Context<'_, W::Policy> {
        let TurnContext { now, restored_at: log_restored_at, addressee, .. } = *self.env;
        Context { now, log_restored_at, addressee, ..self.live.shared.context(self.policy) }
    }

    pub(super) fn carry_out(&mut self, commands: Commands<W>) {
        for command in commands {
            let open = self.live.shared.ending.is_none();
            match command {
                Command::Record(event) => {
                    self.decision.events.push(event.encode());
                    if let Some(milestone) = W::milestone(&event) {
                        self.emit(RunEvent::Reached { milestone });
                    }
                    self.live.evolve_workflow(event);
                }
                Command::Tell(text) => self.tell(text, None),
                Command::TellRequester(text) => {
                    self.tell(text, Some(self.live.shared.origin.person.clone()))
                }
                Command::Show(text) => self.emit(RunEvent::NewsShown { text }),
                Command::RefreshStatus => self.emit(RunEvent::StatusRefreshed {}),
                Command::Say(statement) => {
                    self.emit(RunEvent::Said { statement, has_files: false })
                }
                Command::Heard(through) => self.heard(through),
                Command::DropMessages => self.report_undelivered(),
                _ if !open => {}
                Command::Ask(gate, question) => self.ask(gate.to_string(), question),
                Command::AskUnlessApproved(gate, question) => {
                    self.ask_unless_approved(&gate.to_string(), question)
                }
                Command::AskUntil(gate, question, until) => {
                    self.ask_until(gate.to_string(), question, Some(until))
                }
                Command::AskAgain(gate) => self.ask_again(&gate.to_string()),
                Command::Withdraw(gate) => self.withdraw(&gate.to_string()),
                Command::Fail { gate, doing, problem } => {
                    let title = text!(run_failed_while, step = doing);
                    let question = self.failure_question(title, &problem);
                    self.ask(Gate::for_failure_of(&gate.to_string()), question)
                }
                Command::RetryAt(work, at) => {
                    self.emit(RunEvent::RetryOrdered { key: work.to_string(), at })
                }
                Command::Start { key, kind, origin, params } => {
                    self.spawn(key, kind, origin, &params)
                }
                Command::Dismiss(key) => self.dismiss(&key),
                Command::Cancel(by) => self.cancel(&by),
                Command::Complete { outcome, link } => {
                    self.emit(RunEvent::Completed { outcome, link })
                }
            }
        }
    }

    pub(super) fn tell(&mut self, text: Text, attention: Option<Person>) {
        self.emit(RunEvent::NoticeAdded { text, attention });
    }

    pub(super) fn ask(&mut self, gate: String, question: Question) {
        self.ask_until(gate, question, None);
    }

    fn ask_until(&mut self, gate: String, question: Question, until: Option<Timestamp>) {
        let last = self.live.shared.gates.0.get(&gate);
        let revision = last.map_or(Revision(0), |last| last.revision).next();
        self.withdraw(&gate);
        let digest = Digest::of(&question.subject);
        let expires_at = until.unwrap_or(self.env.now + W::gate_lifetime(self.policy));
        self.emit(RunEvent::GateOpened { gate, revision, digest, question, expires_at });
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

    fn ask_again(&mut self, name: &str) {
        let last = self.live.shared.gates.0.get(name).filter(|it| !it.stands()).cloned();
        if let Some(Gate { name: gate, revision, digest, question, .. }) = last {
            let expires_at = self.env.now + W::gate_lifetime(self.policy);
            self.emit(RunEvent::GateAskedAgain { gate, revision, digest, question, expires_at });
        }
    }

    /// It does nothing unless the gate stands.
    pub(super) fn withdraw(&mut self, gate: &str) {
        if self.live.shared.gates.stands(gate) {
            self.emit(RunEvent::GateWithdrawn { gate: gate.into() });
        }
    }

    /// Copies of the standing gates that pass a test, to go through while emitting.
    pub(super) fn gates_where(&self, test: impl Fn(&Gate) -> bool) -> Vec<Gate> {
        self.live.shared.gates.standing().filter(|gate| test(gate)).cloned().collect()
    }

    fn fire_deadlines(&mut self) {
        let now = self.env.now;
        if self.live.alarm().is_some_and(|at| at <= now) {
            self.sound_alarm();
        }
        let requester = self.live.shared.origin.person.clone();
        let in_chat = self.live.shared.origin.place != Place::Terminal;
        for gate in self.gates_where(|_| true) {
            let GateState::Open { remind_at, expires_at, .. } = gate.state else { continue };
            let in_thread = in_chat && !gate.is_about_a_message();
            let title = gate.question.title;
            let notice = if expires_at <= now {
                self.emit(RunEvent::GateExpired { gate: gate.name });
                text!(gate_has_expired, title)
            } else if remind_at.is_some_and(|at| at <= now) {
                self.emit(RunEvent::GateReminded { gate: gate.name });
                text!(gate_reminder, title, time = expires_at)
            } else {
                continue;
            };
            if in_thread {
                self.tell(notice, Some(requester.clone()));
            }
        }
    }

    /// Runs a rule that cannot refuse, and that need not run once the workflow has ended.
    pub(super) fn follow(
        &mut self,
        rule: impl FnOnce(&W, &Context<W::Policy>) -> Option<Commands<W>>,
    ) {
        if self.live.shared.ending.is_none() {
            self.carry_out(rule(&self.live.workflow, &self.context()).unwrap_or_default());
        }
    }

    fn sound_alarm(&mut self) {
        self.follow(|workflow, context| Some(workflow.on_alarm(context)));
    }

    /// Runs the rule for something whose sender has to know whether it was taken.
    fn receive(
        &mut self,
        rule: impl FnOnce(&W, &Context<W::Policy>) -> Result<Commands<W>, Refusal>,
    ) -> Result<(), Refusal> {
        if !self.live.takes_messages() {
            return Err(Refusal::Ended(self.live.shared.current_status()));
        }
        self.carry_out(rule(&self.live.workflow, &self.context())?);
        Ok(())
    }

    fn finish(mut self) -> Decision {
        while self.live.shared.ending.is_none() {
            let commands = self.live.workflow.proceed(&self.context());
            if commands.is_empty() {
                break;
            }
            self.carry_out(commands);
        }
        if self.live.shared.ending.is_some() {
            self.report_undelivered();
        }
        self.note_restore();
        self.check_budget();
        self.drop_unwanted_work();
        if self.may_lose_claims {
            self.yield_claims();
        }
        self.note_progress();
        // A step that is put to a person instead changes the status, and brings a card to post.
        while self.env.may_start && self.start_due_work() && self.live.shared.restore.is_some() {
            self.note_progress();
        }
        self.decision
    }

    fn note_progress(&mut self) {
        let shared = &self.live.shared;
        let (mut summary, mut status) = (self.live.workflow.summary(), shared.current_status());
        if self.live.is_stopping() {
            (summary.step, status) = (text!(step_stopping), Status::Running);
        } else if shared.gates.wait_for_money() {
            summary.step = text!(step_paused);
        } else if status == Status::Running && summary.waiting.is_some() {
            status = Status::Waiting;
        }
        if shared.gates.any_expired() {
            summary.step = text!(step_expired, step = summary.step);
        }
        if (&summary.title, &summary.step, status) != (&shared.title, &shared.step, shared.status) {
            self.emit(RunEvent::Progressed { title: summary.title, step: summary.step, status });
        }
    }
}
