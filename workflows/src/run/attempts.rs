//! Work is derived from the state; its attempts and their outcomes are stored.

use tollgate_events::Digest;
use tollgate_events::run::{Choice, Class, Deciders, Fault, FaultKind, Question, Repair, RunEvent};

use super::Live;
use super::gates::{Gate, RETRY};
use super::kin::is_kin;
use super::outbox::{Content, is_edit, is_message};
use super::turn::Turn;
use super::work::LONG_PAUSE;
use crate::effect::{Effect, Failure, Job, Mode, Output, Spend};
use crate::markdown::{clip, literal};
use crate::{Act, ChildEnd, Cue, Owed, Policy, Report, Workflow};

/// How much of an unusable reply is shown to the model again. The attachment has all of it.
const MAX_REPAIR_CHARS: usize = 20_000;
const MAX_QUOTED_CHARS: usize = 1_000;

impl<W: Workflow> Live<W> {
    pub(super) fn owed(&self) -> Vec<Owed> {
        let mut owed = self.shared.outbox.owed();
        owed.extend(self.shared.kin.owed(self.shared.ending.is_some(), self.is_stopping()));
        if self.shared.ending.is_none() {
            let paused = self.shared.waits_for_money();
            // A pause starts nothing. It neither cuts a call off, nor answers a person's question.
            let is_held = |owed: &Owed| {
                let work = self.shared.work.get(&owed.key);
                paused
                    && owed.paid
                    && work.is_none_or(|it| it.attempt().is_none() && !it.is_stalled())
            };
            owed.extend(self.workflow.owed().into_iter().filter(|owed| !is_held(owed)));
        } else {
            let unsettled = self
                .shared
                .work
                .iter()
                .filter(|(key, work)| work.must_settle() && !is_message(key));
            owed.extend(unsettled.map(|(key, _)| Owed::findable(key)));
            owed.extend(self.workflow.leftover().filter(|_| self.shared.is_cancelled()));
        }
        owed
    }

    /// Once it has ended, only its messages and its clean-up are.
    pub(super) fn wants(&self, key: &str) -> bool {
        self.shared.ending.is_none()
            || is_message(key)
            || self.workflow.leftover().is_some_and(|left| left.key == key)
    }

    pub(super) fn doing(&self, key: &str) -> String {
        self.workflow.doing(key).unwrap_or_else(|| self.workflow.summary().step)
    }

    pub(super) fn job(&self, key: &str, policy: &Policy) -> Option<Job> {
        let shared = &self.shared;
        let work = shared.work.get(key)?;
        let mut effect = match shared.outbox.message(key) {
            Some(message) => Effect::Chat(self.chat_call(message, policy)?),
            None if is_kin(key) => self.kin_effect(key)?,
            None => self.workflow.effect(key, &shared.context(policy))?,
        };
        if let Effect::Model(call) = &mut effect {
            call.repair = work.repair.clone();
        }
        // A second copy of a message does less harm than a look-up after every rate limit.
        let may_exist = work.unsure || (work.tried && !is_message(key));
        let mode = match work.class {
            Class::Findable if may_exist && self.wants(key) => Mode::FindOrDo,
            Class::Findable if may_exist => Mode::FindOnly,
            Class::Findable if shared.restore.is_some() => Mode::FindFirst,
            Class::Repeatable if work.is_repeat => Mode::Repeat,
            Class::Findable | Class::Repeatable | Class::Once => Mode::Do,
        };
        let marker = format!("{}/{key}", shared.id);
        Some(Job {
            effect,
            class: work.class,
            mode,
            marker,
            since: shared.restore.map_or(work.since, |restore| restore.since.min(work.since)),
            caused_at: shared.caused_at,
            failures: work.failures,
            time_limit: self.workflow.time_limit(key),
        })
    }
}

impl<W: Workflow> Turn<'_, W> {
    /// Returns whether there was any.
    pub(super) fn start_due_work(&mut self) -> bool {
        let before = self.live.shared.last_attempt;
        for Owed { key, class, .. } in self.live.owed() {
            let shared = &self.live.shared;
            let work = shared.work.get(&key);
            if work.is_none_or(|work| work.is_due(self.moment.now)) {
                let attempt = shared.last_attempt + 1;
                let is_first = work.is_none_or(|work| work.predates_restore);
                self.emit(RunEvent::AttemptStarted { key: key.clone(), attempt, class });
                if is_first {
                    self.ask_if_run_before_restore(&key, attempt, class);
                }
            }
        }
        self.live.shared.last_attempt > before
    }

    pub(super) fn drop_unwanted_work(&mut self) {
        let owed = self.live.owed();
        let started = self.live.shared.work.keys();
        let unwanted = started.filter(|key| owed.iter().all(|owed| owed.key != **key));
        for key in unwanted.cloned().collect::<Vec<_>>() {
            self.drop_work(key);
        }
    }

    pub(super) fn drop_work(&mut self, key: String) {
        // An agent's proxy outlives the attempt, and reports what a call that it cuts off has cost.
        if self.live.shared.work.get(&key).is_some_and(|work| !work.has_slot) {
            self.charge_unanswered_call(&key);
        }
        self.withdraw_failure_of(&key);
        self.emit(RunEvent::WorkDropped { key });
    }

    pub(super) fn withdraw_failure_of(&mut self, key: &str) {
        for gate in self.gates_where(|gate| gate.failed_key() == Some(key)) {
            self.emit(RunEvent::GateWithdrawn { gate: gate.name });
        }
    }

    pub(super) fn report(&mut self, mut report: Report) {
        if let Some(Spend { usage, prompt, reply }) = report.outcome.spend.take() {
            let digests = (Digest::of(&prompt), Digest::of(&reply));
            self.decision.attachments.extend([prompt, reply]);
            let (prompt, reply) = digests;
            let event = |key, usage| RunEvent::ModelCalled { key, usage, prompt, reply };
            self.record_call(report.key.clone(), usage, event);
        }
        for (name, text) in report.outcome.evidence.drain(..) {
            let (key, name, content) = (report.key.clone(), name.into(), Digest::of(&text));
            self.decision.attachments.push(text);
            self.emit(RunEvent::EvidenceKept { key, name, content });
        }
        let work = self.live.shared.work.get(&report.key);
        if work.and_then(|work| work.attempt()) != Some(report.attempt) {
            return;
        }
        let may_be_overtaken = is_edit(&report.key) && work.is_some_and(|work| work.unsure);
        // Commands that have run must not run again unasked, whatever has stopped them.
        if work.is_some_and(|work| work.class == Class::Once && work.has_slot) {
            report.recheck_with = None;
        }
        if report.outcome.result.is_ok() {
            self.end_outage(&report.key);
        }
        match &report.outcome.result {
            Ok(Output::Absent) if is_message(&report.key) => {
                self.emit(RunEvent::MessageLost { key: report.key })
            }
            Ok(_) if may_be_overtaken => self.emit(RunEvent::EditRepeated { key: report.key }),
            Ok(output) => self.take_output(&report, output),
            Err(failure) => self.take_failure(&report, failure),
        }
    }

    fn take_failure(&mut self, report: &Report, Failure { fault, is_cut_off, .. }: &Failure) {
        let key = &report.key;
        if *is_cut_off {
            self.charge_unanswered_call(key);
        }
        let Some(work) = self.live.shared.work.get(key) else { return };
        if work.is_spent() && matches!(fault.kind, FaultKind::Unknown | FaultKind::Interrupted) {
            self.end_outage(key);
            return self.ask_before_repeating(key, report.attempt, fault);
        }
        if let Some(service) = report.recheck_with.clone().filter(|_| work.outage.is_some()) {
            self.record_failure(report, fault.clone(), true);
            return self.emit(RunEvent::OutageMet { key: key.clone(), service });
        }
        if fault.kind != FaultKind::Interrupted {
            self.end_outage(key);
        }
        match self.resume(report, fault) {
            Ok(()) => self.fail(report, fault.clone(), report.give_up),
            Err(too_often) => {
                self.end_outage(key);
                self.fail(report, too_often, true)
            }
        }
    }

    pub(super) fn ask_before_repeating(&mut self, key: &str, attempt: u32, fault: &Fault) {
        let message = format!(
            "{} It may have taken effect, and must not run twice unasked. Find out, then retry or \
             cancel.",
            fault.message
        );
        self.emit(RunEvent::AttemptFailed {
            key: key.into(),
            attempt,
            fault: Fault { kind: fault.kind, message: message.clone() },
            retry_at: self.moment.now,
            stalled: true,
        });
        self.ask_about_failure(key, &message);
    }

    fn take_output(&mut self, report: &Report, output: &Output) {
        let (key, attempt) = (report.key.clone(), report.attempt);
        let acts = match output {
            Output::Posted { posted, found } if is_message(&key) => {
                let (key, posted, found) = (key.clone(), posted.clone(), *found);
                self.emit(RunEvent::MessagePosted { key, posted, found });
                Ok(Vec::new())
            }
            _ if is_message(&key) || is_kin(&key) => Ok(Vec::new()),
            _ => self.live.workflow.decide(Cue::Done { key: &key, output }, &self.context()),
        };
        let repaired = self.live.shared.work.get(&key).is_some_and(|work| work.repair.is_some());
        let message = match (acts, output) {
            (Ok(acts), _) => {
                self.emit(RunEvent::AttemptSucceeded { key, attempt });
                return self.act(acts);
            }
            (Err(problem), Output::Reply { text, .. }) if !repaired => {
                let reply = clip(text, MAX_REPAIR_CHARS);
                let repair = Repair { reply, problem: problem.to_string() };
                return self.emit(RunEvent::RepairAsked { key, attempt, repair });
            }
            (Err(problem), Output::Reply { truncated, .. }) => {
                let cure = match truncated {
                    true => "Raise `max_output_tokens` under [model] in the config, then retry.",
                    false => "Retry, or use a stronger model.",
                };
                format!("The model's reply was unusable twice. {problem} {cure}")
            }
            (Err(problem), _) => problem.to_string(),
        };
        self.fail(report, Fault { kind: FaultKind::Permanent, message }, true);
    }

    fn record_failure(&mut self, report: &Report, fault: Fault, stalled: bool) {
        let (key, attempt) = (report.key.clone(), report.attempt);
        let retry_at = self.moment.now + report.pause;
        self.emit(RunEvent::AttemptFailed { key, attempt, fault, retry_at, stalled });
    }

    fn fail(&mut self, report: &Report, fault: Fault, stalled: bool) {
        let key = &report.key;
        let is_news = self.live.shared.work.get(key).is_some_and(|work| !work.delayed)
            && !is_message(key)
            && self.live.wants(key);
        self.record_failure(report, fault.clone(), stalled);
        if stalled {
            self.escalate(report, &fault);
        } else if is_news && report.pause >= LONG_PAUSE {
            let retry_at = self.moment.now + report.pause;
            self.tell(
                format!("{} Tollgate goes on trying, next at {retry_at}.", literal(&fault.message)),
                None,
            );
        }
    }

    /// Work was given up: the workflow goes on without it, or a person is asked.
    fn escalate(&mut self, report: &Report, fault: &Fault) {
        let (shared, key) = (&self.live.shared, report.key.clone());
        let outlasts_outage = report.recheck_with.is_some()
            && report.outcome.result.as_ref().is_err_and(|failure| failure.outage.is_some())
            && shared.ending.is_none()
            && self.live.workflow.outlasts_outage(&key);
        let unsure = shared.work.get(&key).is_some_and(|work| work.must_settle());
        let cause = literal(&fault.message);
        if is_kin(&key) {
            if let Some(child) = shared.kin.unstarted(&key) {
                let end = ChildEnd {
                    problem: Some(fault.message.clone()),
                    is_refused: false,
                    result: Default::default(),
                };
                return self.child_ended(child, &end);
            }
        } else if let Some(message) = shared.outbox.message(&key) {
            if shared.dismissed || message.content.is_direct() {
                return self.emit(RunEvent::WorkDropped { key });
            }
        } else if !self.live.wants(&key) {
            if unsure {
                let step = literal(&self.live.doing(&key));
                let text = format!("Could not find out whether “{step}” took effect. {cause}");
                self.tell(text, None);
            }
            return self.emit(RunEvent::WorkDropped { key });
        } else if !outlasts_outage {
            let cue = Cue::Failed { key: &key, fault, is_unsure: unsure };
            let acts = self.live.workflow.decide(cue, &self.context());
            if let Some(acts) = acts.ok().filter(|acts| !acts.is_empty()) {
                if !acts.iter().any(|act| matches!(act, Act::RetryAt { .. })) {
                    self.emit(RunEvent::WorkDropped { key });
                }
                return self.act(acts);
            }
        }
        if let Some(service) = report.recheck_with.clone() {
            self.emit(RunEvent::OutageMet { key: key.clone(), service });
        }
        self.ask_about_failure(&key, &fault.message);
    }

    pub(super) fn ask_about_failure(&mut self, key: &str, problem: &str) {
        let title = match is_message(key) {
            true => format!("Could not post about: {}", self.live.workflow.summary().title),
            false => format!("Failed while {}", self.live.doing(key)),
        };
        let unsent =
            self.live.shared.outbox.message(key).and_then(|message| match &message.content {
                Content::Notice { text, .. } => {
                    Some(format!("The message: {}", clip(text, MAX_QUOTED_CHARS)))
                }
                _ => None,
            });
        let outage = self.live.shared.work.get(key).and_then(|work| work.outage.as_ref());
        let unasked =
            outage.map(|_| "Once that is over, `tollgate serve` goes on by itself.".into());
        let way_out = self.live.workflow.way_out(key);
        let question = Question {
            title,
            subject: literal(problem),
            remarks: unsent.into_iter().chain(unasked).collect(),
            changes: None,
            choices: [Choice::plain(RETRY, "Retry")].into_iter().chain(way_out).collect(),
            picks: Vec::new(),
            deciders: Deciders::default(),
        };
        self.ask(Gate::for_failure_of(key), question);
    }
}
