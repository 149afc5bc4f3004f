//! What becomes of an attempt that has failed: another attempt, the workflow's own rule, or a
//! question to a person.

use std::time::Duration;

use tollgate_events::run::{Choice, Deciders, FailureKind, Question, RunEvent, StoredFailure};
use tollgate_text::markdown::clip;
use tollgate_text::{Text, text};

use super::children::{child_to_start, is_about_children};
use super::gates::{Gate, RETRY};
use super::listening::is_about_a_statement;
use super::notifications::is_notification;
use super::outbox::{Content, is_message};
use super::turn::Turn;
use super::work::LONG_PAUSE;
use crate::effect::Failure;
use crate::{ChildEnd, Command, GivenUp, Report, Workflow};

/// How much of a message that could not be posted is shown with its failure.
const MAX_QUOTED_CHARS: usize = 1_000;

impl<W: Workflow> Turn<'_, W> {
    pub(super) fn take_failure(&mut self, report: &Report, failure: Failure) {
        let (key, attempt) = (&report.key, report.attempt);
        if failure.is_cut_off {
            self.charge_unanswered_call(key);
        }
        let Some(work) = self.work(key) else { return };
        let may_have_run = matches!(failure.kind, FailureKind::Unknown | FailureKind::Interrupted);
        if work.is_spent() && may_have_run {
            return self.ask_before_repeating(key, attempt, failure);
        }
        if let Some(service) = report.recheck_with.clone().filter(|_| work.outage.is_some()) {
            self.record_failure(key, attempt, &failure, report.pause, true);
            return self.emit(RunEvent::OutageMet { key: key.clone(), service });
        }
        if failure.kind != FailureKind::Interrupted {
            self.end_outage(key);
        }
        match self.resume(key, &failure) {
            Ok(()) => self.fail(report, failure, report.give_up),
            Err(too_often) => {
                self.end_outage(key);
                self.fail(report, too_often, true)
            }
        }
    }

    pub(super) fn ask_before_repeating(&mut self, key: &str, attempt: u32, mut failure: Failure) {
        self.end_outage(key);
        failure.message = failure.message.and(text!(run_may_have_run));
        self.record_failure(key, attempt, &failure, Duration::ZERO, true);
        self.ask_about_failure(key, &failure.message);
    }

    pub(super) fn record_failure(
        &mut self,
        key: &str,
        attempt: u32,
        failure: &Failure,
        pause: Duration,
        stalled: bool,
    ) {
        let failure = StoredFailure { kind: failure.kind, message: failure.message.clone() };
        let (key, retry_at) = (key.into(), self.env.now + pause);
        self.emit(RunEvent::AttemptFailed { key, attempt, failure, retry_at, stalled });
    }

    pub(super) fn fail(&mut self, report: &Report, failure: Failure, stalled: bool) {
        let (key, attempt) = (&report.key, report.attempt);
        if self.next_poll_retries(key, &failure) {
            self.record_failure(key, attempt, &failure, report.pause, true);
            return self.drop_work(key.clone());
        }
        let is_news = self.work(key).is_some_and(|work| !work.delayed)
            && !is_message(key)
            && !is_about_a_statement(key)
            && self.live.wants(key);
        self.record_failure(key, attempt, &failure, report.pause, stalled);
        if stalled {
            self.escalate(report, failure);
        } else if is_news && report.pause >= LONG_PAUSE {
            let next = text!(run_goes_on_trying, time = self.env.now + report.pause);
            self.tell(text!(run_delayed, cause = failure.message, next), None);
        }
    }

    /// Work was given up: the workflow goes on without it, or a person is asked.
    fn escalate(&mut self, report: &Report, failure: Failure) {
        let (shared, key) = (&self.live.shared, report.key.clone());
        let is_unsure = shared.work.get(&key).is_some_and(|work| work.must_settle());
        let cause = failure.message.clone();
        if is_about_children(&key) {
            if let Some(child) = child_to_start(&key) {
                let (problem, is_refused, result) = (Some(cause), false, Default::default());
                return self.child_ended(child, &ChildEnd { problem, is_refused, result });
            }
        } else if let Some(message) = shared.outbox.message(&key) {
            if shared.dismissed || message.content.is_direct() {
                return self.emit(RunEvent::WorkDropped { key });
            }
        } else if is_notification(&key) || is_about_a_statement(&key) {
            self.take_files(&key, Err(cause));
            return self.emit(RunEvent::WorkDropped { key });
        } else if !self.live.wants(&key) {
            if is_unsure {
                self.tell(text!(run_effect_unknown, step = self.live.doing(&key), cause), None);
            }
            return self.emit(RunEvent::WorkDropped { key });
        } else {
            let is_outage = report.recheck_with.is_some()
                && failure.outage.is_some()
                && shared.ending.is_none();
            let activity = self.live.activity(&key);
            let activity = activity.filter(|it| !(is_outage && it.traits.outlasts_outage));
            let rule = activity.and_then(|activity| activity.on_failure);
            let given_up = GivenUp { failure, is_unsure };
            if let Some(commands) = rule.and_then(|rule| rule(given_up, &self.context())) {
                if !commands.iter().any(|command| matches!(command, Command::RetryAt(..))) {
                    self.emit(RunEvent::WorkDropped { key });
                }
                return self.carry_out(commands);
            }
        }
        if let Some(service) = report.recheck_with.clone() {
            self.emit(RunEvent::OutageMet { key: key.clone(), service });
        }
        self.note_failure_for_the_model(&key, &cause);
        self.ask_about_failure(&key, &cause);
    }

    fn ask_about_failure(&mut self, key: &str, problem: &Text) {
        let (shared, language) = (&self.live.shared, self.context().language());
        let title = match is_message(key) {
            true => text!(run_could_not_post, title = self.live.workflow.summary().title),
            false => text!(run_failed_while, step = self.live.doing(key)),
        };
        let mut question = self.failure_question(title, problem);
        if let Some(Content::Notice { text, .. }) = shared.outbox.message(key).map(|it| &it.content)
        {
            let text = Text::Markdown(clip(&language.markdown(text), MAX_QUOTED_CHARS));
            question.remarks.push(text!(run_unposted_message, text));
        }
        if shared.work.get(key).is_some_and(|work| work.outage.is_some()) {
            question.remarks.push(text!(run_goes_on_after_outage));
        }
        let fallback = self.live.activity(key).and_then(|activity| activity.fallback);
        question.choices.extend(fallback.map(|(choice, _)| choice));
        self.ask(Gate::for_failure_of(key), question);
    }

    pub(super) fn failure_question(&self, title: Text, problem: &Text) -> Question {
        let subject = self.context().language().markdown(problem);
        let retry = Choice::plain(RETRY, text!(choice_retry));
        Question::new(title, subject, vec![retry], Deciders::default())
    }
}
