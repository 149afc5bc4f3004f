//! Work is derived from the state; its attempts and their outcomes are stored.

use tollgate_events::run::{Class, Repair, RunEvent};
use tollgate_events::{Digest, Text};
use tollgate_text::markdown::clip;
use tollgate_text::text;

use super::Live;
use super::children::is_about_children;
use super::gates::Gate;
use super::listening::is_about_a_statement;
use super::notifications::is_notification;
use super::outbox::{is_edit, is_message};
use super::turn::Turn;
use super::work::Work;
use crate::effect::{
    Edited, Effect, Failure, ForgeNews, Job, Mode, ModelCall, NotDone, Output, PaidCall,
    PostedCard, Reply, ThreadMessage,
};
use crate::{Activity, Command, Commands, Key, Refusal, Report, Workflow};

/// How much of an unusable reply is shown to the model again. The attachment has all of it.
const MAX_REPAIR_CHARS: usize = 20_000;

impl<W: Workflow> Live<W> {
    /// The keys of all work that is to run: the workflow's, and that of [`Run`](super::Run) itself.
    pub(super) fn pending(&self) -> Vec<String> {
        let shared = &self.shared;
        let mut keys = shared.outbox.pending();
        let notification = shared.notifications.pending();
        let may_report = !self.is_stopping() && notification.is_none();
        keys.extend(shared.children.pending(shared.ending.is_some(), may_report));
        if shared.ending.is_none() {
            keys.extend(shared.listening.pending());
            // A model also waits for the files of a message.
            let paused = shared.gates.wait_for_money() || !shared.discussion().unread.is_empty();
            // A pause starts nothing. It neither cuts a call off, nor answers a person's question.
            let is_idle = |work: &Work| work.attempt().is_none() && !work.is_stalled();
            let is_held = |key: &String| {
                paused && shared.work.get(key).is_none_or(is_idle) && self.is_paid(key)
            };
            let own = self.workflow.pending().into_iter().map(|work| work.to_string());
            keys.extend(own.filter(|key| !is_held(key)));
            keys.extend(self.polls().map(|(key, _)| key).filter(|it| shared.work.contains_key(it)));
        } else {
            let unsettled =
                shared.work.iter().filter(|(key, work)| work.must_settle() && !is_message(key));
            keys.extend(unsettled.map(|(key, _)| key.clone()));
            keys.extend(self.cleanup().filter(|_| shared.is_cancelled()));
        }
        keys.extend(notification);
        keys
    }

    fn cleanup(&self) -> Option<String> {
        self.workflow.cleanup().map(|work| work.to_string())
    }

    /// `None` for the work of [`Run`](super::Run) itself.
    pub(super) fn activity(&self, key: &str) -> Option<Activity<'_, W::Policy, Commands<W>>> {
        let is_own = is_message(key)
            || is_about_children(key)
            || is_notification(key)
            || is_about_a_statement(key);
        self.workflow.activity(W::Work::parse(key).filter(|_| !is_own)?)
    }

    pub(super) fn is_paid(&self, key: &str) -> bool {
        self.activity(key).is_some_and(|activity| activity.traits.is_paid)
    }

    pub(super) fn class_of(&self, key: &str) -> Class {
        match self.activity(key) {
            Some(activity) => activity.traits.class,
            None if is_message(key) && !is_edit(key) => Class::Findable,
            None => Class::Repeatable,
        }
    }

    /// Once it has ended, only its messages and its clean-up are wanted.
    pub(super) fn wants(&self, key: &str) -> bool {
        self.shared.ending.is_none() || is_message(key) || self.cleanup().as_deref() == Some(key)
    }

    /// What follows "Failed while".
    pub(super) fn doing(&self, key: &str) -> Text {
        self.activity(key).and_then(|activity| activity.traits.name).unwrap_or_else(|| {
            let summary = self.workflow.summary();
            summary.doing.unwrap_or(summary.step)
        })
    }

    pub(super) fn job(&self, key: &str, policy: &W::Policy) -> Option<Job> {
        let shared = &self.shared;
        let (mut effect, is_paid, time_limit, look) = match self.activity(key) {
            Some(Activity { traits, call, look_again, .. }) => {
                let effect = call((), &shared.context(policy))?;
                // A step's limit is for its own work, which starts once it has its dependencies.
                let limit = traits.time_limit.map(|it| it.saturating_add(effect.longest_setup()));
                (effect, traits.is_paid, limit, look_again)
            }
            None => (self.own_effect(key, policy)?, false, None, None),
        };
        let (marker, caused_at) = (format!("{}/{key}", shared.id), shared.caused_at);
        let (class, mode, since, failures) = match shared.work.get(key) {
            Some(work) => {
                if let Effect::Model(ModelCall::AskModel(call)) = &mut effect {
                    call.repair = work.repair.clone();
                }
                let since = shared.restore.map_or(work.since, |it| it.since.min(work.since));
                (work.class, self.mode_of(key, work), since, work.failures)
            }
            None if self.poll(key).is_some() => (Class::Repeatable, Mode::Do, caused_at, 0),
            None => return None,
        };
        // What may exist already has to be found, whatever has happened since.
        let may_exist =
            class == Class::Findable && shared.work.get(key).is_some_and(|it| it.unsure);
        let look_again = look.filter(|_| !may_exist).map(|look| look((), &shared.context(policy)));
        Some(Job {
            effect,
            class,
            is_paid,
            mode,
            marker,
            since,
            caused_at,
            failures,
            time_limit,
            look_again,
        })
    }

    fn mode_of(&self, key: &str, work: &Work) -> Mode {
        // A second copy of a message does less harm than a look-up after every rate limit.
        let may_exist = work.unsure || (work.tried && !is_message(key));
        match work.class {
            Class::Findable if may_exist && self.wants(key) => Mode::FindOrDo,
            Class::Findable if may_exist => Mode::FindOnly,
            Class::Findable if self.shared.restore.is_some() => Mode::FindFirst,
            Class::Repeatable if work.is_repeat => Mode::Repeat,
            Class::Findable | Class::Repeatable | Class::Once => Mode::Do,
        }
    }

    fn own_effect(&self, key: &str, policy: &W::Policy) -> Option<Effect> {
        let shared = &self.shared;
        match shared.outbox.message(key) {
            Some(message) => self.chat_call(message, policy),
            None if is_notification(key) => {
                shared.notifications.call(&shared.children.lineage).map(Into::into)
            }
            None if is_about_children(key) => self.call_to_relative(key).map(Into::into),
            None => shared.listening.call(key, shared.outbox.thread()?, &shared.origin),
        }
    }
}

impl<W: Workflow> Turn<'_, W> {
    /// Returns whether there was any.
    pub(super) fn start_due_work(&mut self) -> bool {
        let before = self.live.shared.last_attempt;
        for key in self.live.pending() {
            let shared = &self.live.shared;
            let work = shared.work.get(&key);
            let is_put_off = self.is_chat_busy && shared.may_wait(&key);
            if work.is_none_or(|work| work.is_due(self.env.now)) && !is_put_off {
                let (attempt, class) = (shared.last_attempt + 1, self.live.class_of(&key));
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
        let pending = self.live.pending();
        let started = self.live.shared.work.keys();
        let unwanted = started.filter(|key| !pending.contains(key));
        for key in unwanted.cloned().collect::<Vec<_>>() {
            self.drop_work(key);
        }
    }

    pub(super) fn drop_work(&mut self, key: String) {
        // An agent's proxy outlives the attempt, and reports what a call that it cuts off has cost.
        if self.work(&key).is_some_and(|work| !work.has_slot) {
            self.charge_unanswered_call(&key);
        }
        self.withdraw(&Gate::for_failure_of(&key));
        self.emit(RunEvent::WorkDropped { key });
    }

    pub(super) fn report(&mut self, mut report: Report) {
        if let Some(PaidCall { usage, prompt, reply }) = report.outcome.paid_call.take() {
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
        let work = self.work(&report.key);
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
        match std::mem::replace(&mut report.outcome.result, Ok(Output::new(()))) {
            Ok(output) if output.get() == Some(&Edited::Gone) => {
                self.emit(RunEvent::MessageLost { key: report.key })
            }
            Ok(_) if may_be_overtaken => self.emit(RunEvent::EditRepeated { key: report.key }),
            Ok(output) => self.take_output(&report, output),
            Err(failure) => self.take_failure(&report, failure),
        }
    }

    /// What the workflow makes of the output of its work.
    pub(super) fn commands_for(&self, key: &str, output: Output) -> Result<Commands<W>, Refusal> {
        match self.live.activity(key) {
            None => Ok(Vec::new()),
            Some(activity) if output.get::<NotDone>().is_some() => {
                Ok(Vec::from_iter(activity.traits.if_not_done.map(Command::Tell)))
            }
            Some(Activity { on_news: Some(rule), .. }) if output.get::<ForgeNews>().is_some() => {
                rule(output.into_value(), &self.context())
            }
            Some(activity) => (activity.on_output)(output, &self.context()),
        }
    }

    fn take_output(&mut self, report: &Report, output: Output) {
        let (key, attempt) = (report.key.clone(), report.attempt);
        if is_message(&key)
            && let Some(PostedCard { posted, found }) = output.get().cloned()
        {
            self.emit(RunEvent::MessagePosted { key: key.clone(), posted, found });
        }
        if let Some(message) = output.get::<Option<ThreadMessage>>() {
            self.take_files(&key, Ok(message.as_ref()));
        }
        let reply =
            output.get::<Reply>().map(|it| (clip(&it.text, MAX_REPAIR_CHARS), it.truncated));
        let repaired = self.work(&key).is_some_and(|work| work.repair.is_some());
        let message = match (self.commands_for(&key, output), reply) {
            (Ok(commands), _) => {
                self.emit(RunEvent::AttemptSucceeded { key, attempt });
                return self.carry_out(commands);
            }
            (Err(refusal), Some((reply, _))) if !repaired => {
                let repair = Repair { reply, problem: refusal.to_string() };
                return self.emit(RunEvent::RepairAsked { key, attempt, repair });
            }
            (Err(refusal), Some((_, true))) => {
                text!(run_reply_cut_off_twice, problem = refusal.text())
            }
            (Err(refusal), Some(_)) => text!(run_reply_unusable_twice, problem = refusal.text()),
            (Err(refusal), None) => refusal.text(),
        };
        self.fail(report, Failure::permanent(message), true);
    }
}
