//! Running one attempt within its port's limits, and deciding what a failure calls for.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, Addr};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tollgate_core::effect::{
    Adapter, Attempt, ChatCall, Effect, Failure, Job, Meter, Mode, Outage, Outcome, Output, Port,
    RetryPolicy,
};
use tollgate_core::{CorePolicy, Progress, Report, Text, duration, text};
use tollgate_events::log::Log;
use tollgate_events::run::{Class, FailureKind};
use tracing::Span;

use crate::adapter::{AdapterActor, Perform, PortConfig};
use crate::back_off::{BackOff, asked_by};
use crate::edit_budget::EditBudget;
use crate::messenger::Messenger;
use crate::reporter::Reporter;
use crate::slots::{Slot, Slots};
use crate::{Adapters, Service, Tuning};

/// A longer wait for a rate limit is reported, so that people hear of it.
const MAX_SILENT_REST: Duration = Duration::from_secs(30);

/// How often slow work says that it is still running.
const PULSE: Duration = Duration::from_mins(1);

pub(crate) struct Dispatcher {
    adapters: Arc<Adapters>,
    lines: BTreeMap<Port, Line>,
    log: Log,
    policy: Arc<dyn CorePolicy>,
    tuning: Tuning,
    pub(crate) edits: EditBudget,
}

struct Line {
    name: Text,
    actor: Addr<AdapterActor>,
    service: Option<Arc<Service>>,
    room: Slots,
    timeout: Duration,
    /// By lane: when the service will take calls again.
    resting: RefCell<BTreeMap<&'static str, Instant>>,
}

impl Dispatcher {
    pub(crate) fn start(
        adapters: Adapters,
        log: Log,
        policy: Arc<dyn CorePolicy>,
        tuning: Tuning,
    ) -> Self {
        let adapters = Arc::new(adapters);
        let line = |config: PortConfig| Line {
            service: Service::of(&config).map(Arc::new),
            name: config.name,
            actor: AdapterActor(adapters.clone()).start(),
            room: Slots::new(config.concurrency),
            timeout: config.timeout,
            resting: RefCell::default(),
        };
        let lines = adapters.ports().map(|(port, config)| (port, line(config))).collect();
        Self { adapters, lines, log, policy, tuning, edits: EditBudget::default() }
    }

    pub(crate) fn services(&self) -> Arc<[Arc<Service>]> {
        self.lines.values().filter_map(|line| line.service.clone()).collect()
    }

    /// A paid attempt keeps its slot, which is to be dropped once its cost is in the log.
    pub(crate) async fn run(&self, reporter: Reporter, job: Job) -> (Report, Slot) {
        let (key, attempt, reporter) = (reporter.key.clone(), reporter.attempt, Arc::new(reporter));
        let (policy, failures, is_paid) = (job.effect.retry_policy(), job.failures, job.is_paid);
        // On the steady clock: a jump of the wall clock must not bring the look-up forward.
        if matches!(job.mode, Mode::FindOrDo | Mode::FindOnly | Mode::Repeat) {
            sleep(self.tuning.lookup_delay).await;
        }
        let has_own_limit = job.time_limit.is_some();
        let service = self.lines.get(&job.effect.service()).and_then(|line| line.service.as_ref());
        let (outcome, slot) = match job.effect {
            Effect::Workflows(ref call) => {
                let (registry, log, policy) =
                    (reporter.registry.clone(), self.log.clone(), self.policy.clone());
                let attempt = Attempt { job: job.clone(), meter: reporter };
                (Messenger { registry, log, policy }.perform(call, &attempt).await, None)
            }
            _ => self.call(job, reporter).await.unwrap_or_else(|it| (Err(it).into(), None)),
        };
        let (mut report, slot) = (Report::new(key, attempt, outcome), slot.filter(|_| is_paid));
        let Err(failure) = &mut report.outcome.result else { return (report, slot) };
        tracing::warn!(key = report.key, attempt, "{failure}");
        let hopeless = match failure.kind {
            FailureKind::Permanent => !policy.retry_permanent,
            FailureKind::Unknown => has_own_limit,
            FailureKind::Transient | FailureKind::Interrupted => false,
        };
        report.give_up = hopeless || failures.saturating_add(1) >= policy.tries;
        // A person's Retry need not sit out a back-off.
        let back_off = BackOff::of_calls(&self.tuning).step(failures);
        report.pause =
            asked_by(failure).max(if report.give_up { Duration::ZERO } else { back_off });
        if failure.kind != FailureKind::Permanent && service.is_some_and(|it| it.is_down()) {
            failure.outage.get_or_insert(Outage::Access);
        }
        report.recheck_with =
            may_pass(failure, policy.is_slow || has_own_limit || (is_paid && failure.is_cut_off))
                .then(|| service.map_or("", |service| service.part()).into());
        (report, slot)
    }

    /// What can change while an attempt waits in line is looked at only once it has its slot.
    async fn call(&self, job: Job, reporter: Arc<Reporter>) -> Result<(Outcome, Slot), Failure> {
        let (policy, line) = (job.effect.retry_policy(), self.line_of(&job)?);
        let slot = line.admit(policy, &reporter).await?;
        if job.is_paid && !reporter.may_call().await {
            return Err(Failure::transient(text!(runtime_over_budget)));
        }
        if let Some(precondition) = job.precondition() {
            let read = Job {
                effect: precondition.read,
                is_paid: false,
                time_limit: None,
                look_again: None,
                mode: Mode::Do,
                class: Class::Repeatable,
                ..job.clone()
            };
            let read = self.read_within_a_slot(read, reporter.clone()).await;
            if let Some(instead) = (precondition.unmet)(read.map_err(Failure::before_it_began)?) {
                return Ok((instead.into(), None));
            }
        }
        if let Effect::Chat(ChatCall::EditCard(_)) = job.effect {
            self.edits.count_edit();
        }
        // What the log shows as waiting in line counts as not begun.
        if policy.is_slow {
            reporter.begin(Progress::Running).await?;
        }
        Ok((line.attempt(job, policy, reporter).await, slot))
    }

    /// It takes no slot of its own, or attempts that hold all slots could wait for each other for ever.
    async fn read_within_a_slot(
        &self,
        read: Job,
        reporter: Arc<Reporter>,
    ) -> Result<Output, Failure> {
        let (policy, line) = (read.effect.retry_policy(), self.line_of(&read)?);
        while let Some(until) = line.rests_until(policy)? {
            sleep_until(until).await;
        }
        line.attempt(read, policy, reporter).await.result
    }

    fn line_of(&self, job: &Job) -> Result<&Line, Failure> {
        let port = job.effect.port();
        self.lines.get(&port).ok_or_else(|| self.adapters.not_set_up(port))
    }
}

/// Whether it is worth further attempts that nobody has asked for. Work that has run out of time
/// would use that time, and perhaps money, again.
fn may_pass(failure: &Failure, is_costly: bool) -> bool {
    match failure.kind {
        _ if failure.outage.is_some() || failure.is_forbidden => true,
        FailureKind::Transient => true,
        FailureKind::Unknown => !is_costly,
        FailureKind::Permanent | FailureKind::Interrupted => false,
    }
}

impl Line {
    /// Waits for a slot, and for a short rate limit to pass.
    async fn admit(&self, policy: RetryPolicy, reporter: &Reporter) -> Result<Slot, Failure> {
        loop {
            let slot = self.room.take(policy.is_slow.then_some(reporter)).await;
            let Some(until) = self.rests_until(policy)? else { return Ok(slot) };
            drop(slot);
            sleep_until(until).await;
        }
    }

    /// The end of a short rate limit. A long one is a failure.
    fn rests_until(&self, policy: RetryPolicy) -> Result<Option<Instant>, Failure> {
        match self.resting.borrow().get(policy.lane).copied().filter(|it| *it > Instant::now()) {
            Some(until) if until > Instant::now() + MAX_SILENT_REST => {
                let message = text!(runtime_rate_limit, service = &self.name);
                Err(Failure::rate_limited(message, Some(until - Instant::now())))
            }
            until => Ok(until),
        }
    }

    async fn attempt(&self, job: Job, policy: RetryPolicy, reporter: Arc<Reporter>) -> Outcome {
        let own_limit = job.time_limit.filter(|_| !policy.is_slow);
        let limit = own_limit.unwrap_or(self.timeout.saturating_mul(policy.timeout_factor));
        let (reply, outcome) = oneshot::channel();
        self.actor.do_send(Perform {
            job,
            reporter: reporter.clone(),
            span: Span::current(),
            reply,
        });
        let outcome = tokio::select! {
            biased;
            outcome = timeout(limit, outcome) => outcome.ok().and_then(Result::ok),
            () = pulse(&reporter), if policy.is_slow => None,
        };
        match (&self.service, &outcome) {
            (Some(service), Some(outcome)) => service.note(outcome.result.as_ref().err()),
            (Some(service), None) => service.doubt(),
            (None, _) => {}
        }
        let Some(outcome) = outcome else {
            let message = text!(runtime_no_answer, service = &self.name, time = duration(limit));
            return Err(Failure::unknown(message).cut_off()).into();
        };
        if let Err(failure @ Failure { retry_after: Some(_), .. }) = &outcome.result {
            let until = Instant::now() + asked_by(failure);
            self.resting.borrow_mut().insert(policy.lane, until);
        }
        outcome
    }
}

async fn pulse(reporter: &Reporter) {
    loop {
        sleep(PULSE).await;
        reporter.send(Progress::Running).await;
    }
}
