//! Running one attempt within its port's limits, and deciding what a failure calls for.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, Addr};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tollgate_events::log::Log;
use tollgate_events::run::FaultKind;
use tollgate_workflows::effect::{Effect, Failure, Job, Mode, Outage, Outcome, Port, Terms};
use tollgate_workflows::{Progress, Report};
use tracing::Span;

use crate::adapter::{AdapterActor, Attempt};
use crate::back_off::{BackOff, asked_by};
use crate::reporter::Reporter;
use crate::slots::{Slot, Slots};
use crate::{Link, Meter, Service, Tuning, kin};

/// A longer wait for a rate limit is reported, so that people hear of it.
const MAX_SILENT_REST: Duration = Duration::from_secs(30);

/// How often slow work says that it is still running.
const PULSE: Duration = Duration::from_mins(1);

pub(crate) struct Dispatcher {
    lines: BTreeMap<Port, Line>,
    missing: BTreeMap<Port, Failure>,
    log: Log,
    tuning: Tuning,
}

struct Line {
    name: &'static str,
    actor: Addr<AdapterActor>,
    service: Option<Arc<Service>>,
    room: Slots,
    timeout: Duration,
    /// By lane: when the service will take calls again.
    resting: RefCell<BTreeMap<&'static str, Instant>>,
}

impl Dispatcher {
    pub(crate) fn start(
        links: BTreeMap<Port, Link>,
        missing: BTreeMap<Port, Failure>,
        log: Log,
        tuning: Tuning,
    ) -> Self {
        let line = |link: Link| Line {
            name: link.name,
            service: Service::of(&link).map(Arc::new),
            actor: AdapterActor(link.adapter).start(),
            room: Slots::new(link.concurrency),
            timeout: link.timeout,
            resting: RefCell::default(),
        };
        Self {
            lines: links.into_iter().map(|(port, link)| (port, line(link))).collect(),
            missing,
            log,
            tuning,
        }
    }

    pub(crate) fn services(&self) -> Arc<[Arc<Service>]> {
        self.lines.values().filter_map(|line| line.service.clone()).collect()
    }

    /// A paid attempt keeps its slot, which is to be dropped once its cost is in the log.
    pub(crate) async fn run(&self, reporter: Reporter, job: Job) -> (Report, Slot) {
        let (key, attempt, reporter) = (reporter.key.clone(), reporter.attempt, Arc::new(reporter));
        let (terms, failures) = (job.effect.terms(), job.failures);
        // On the steady clock: a jump of the wall clock must not bring the look-up forward.
        if matches!(job.mode, Mode::FindOrDo | Mode::FindOnly | Mode::Repeat) {
            sleep(self.tuning.lookup_delay).await;
        }
        let has_own_limit = job.time_limit.is_some();
        let service = self.lines.get(&job.effect.service()).and_then(|line| line.service.as_ref());
        let (outcome, slot) = match &job.effect {
            Effect::Workflows(call) => {
                (kin::call(&reporter.registry, &self.log, call.clone()).await.into(), None)
            }
            _ => self.call(job, reporter).await.unwrap_or_else(|it| (Err(it).into(), None)),
        };
        let (mut report, slot) = (Report::new(key, attempt, outcome), slot.filter(|_| terms.paid));
        let Err(failure) = &mut report.outcome.result else { return (report, slot) };
        tracing::warn!(key = report.key, attempt, "{failure}");
        let hopeless = match failure.fault.kind {
            FaultKind::Permanent => !terms.insist,
            FaultKind::Unknown => has_own_limit,
            FaultKind::Transient | FaultKind::Interrupted => false,
        };
        report.give_up = hopeless || failures.saturating_add(1) >= terms.tries;
        // A person's Retry need not sit out a back-off.
        let back_off = BackOff::of_calls(&self.tuning).step(failures);
        report.pause =
            asked_by(failure).max(if report.give_up { Duration::ZERO } else { back_off });
        if failure.fault.kind != FaultKind::Permanent && service.is_some_and(|it| it.is_down()) {
            failure.outage.get_or_insert(Outage::Access);
        }
        report.recheck_with = may_pass(failure, terms, has_own_limit)
            .then(|| service.map_or("", |service| service.part()).into());
        (report, slot)
    }

    /// What can change while an attempt waits in line is looked at only once it has its slot.
    async fn call(&self, job: Job, reporter: Arc<Reporter>) -> Result<(Outcome, Slot), Failure> {
        let terms = job.effect.terms();
        let line = self.lines.get(&terms.port).ok_or_else(|| self.not_set_up(terms.port))?;
        let slot = line.admit(terms, &reporter).await?;
        if terms.paid && !reporter.may_call().await {
            return Err(Failure::new(FaultKind::Transient, "The budget did not allow its start."));
        }
        if let Some(precondition) = job.effect.precondition() {
            let read = Job { effect: precondition.read.clone(), time_limit: None, ..job.clone() };
            let read = Box::pin(self.call(read, reporter.clone())).await?.0.result;
            if let Some(instead) = precondition.unmet(&read.map_err(Failure::before_it_began)?) {
                return Ok((instead.into(), None));
            }
        }
        // What the log shows as waiting in line counts as not begun.
        if terms.slow {
            reporter.begin(Progress::Running).await?;
        }
        Ok((line.attempt(job, terms, reporter).await, slot))
    }

    fn not_set_up(&self, port: Port) -> Failure {
        let fallback = "A service that this work needs is not set up. Run `tollgate doctor`, mend what it names, restart Tollgate, then retry.";
        self.missing.get(&port).cloned().unwrap_or_else(|| Failure::permanent(fallback))
    }
}

/// Whether it is worth further attempts that nobody has asked for. Work that has run out of time
/// would use that time, and perhaps money, again.
fn may_pass(failure: &Failure, terms: Terms, has_own_limit: bool) -> bool {
    let is_costly = terms.slow || has_own_limit || (terms.paid && failure.is_cut_off);
    match failure.fault.kind {
        _ if failure.outage.is_some() || failure.is_forbidden => true,
        FaultKind::Transient => true,
        FaultKind::Unknown => !is_costly,
        FaultKind::Permanent | FaultKind::Interrupted => false,
    }
}

impl Line {
    /// Waits for a slot, and for a short rate limit to pass.
    async fn admit(&self, terms: Terms, reporter: &Reporter) -> Result<Slot, Failure> {
        loop {
            let slot = self.room.take(terms.slow.then_some(reporter)).await;
            let until = self.resting.borrow().get(terms.lane).copied();
            match until.filter(|until| *until > Instant::now()) {
                Some(until) if until > Instant::now() + MAX_SILENT_REST => {
                    let message = format!("{} has reached its rate limit.", self.name);
                    return Err(Failure::rate_limited(message, Some(until - Instant::now())));
                }
                Some(until) => {
                    drop(slot);
                    sleep_until(until).await;
                }
                None => return Ok(slot),
            }
        }
    }

    async fn attempt(&self, job: Job, terms: Terms, reporter: Arc<Reporter>) -> Outcome {
        let own_limit = job.time_limit.filter(|_| !terms.slow);
        let limit = own_limit.unwrap_or(self.timeout.saturating_mul(terms.patience));
        let (reply, outcome) = oneshot::channel();
        self.actor.do_send(Attempt {
            job,
            reporter: reporter.clone(),
            span: Span::current(),
            reply,
        });
        let outcome = tokio::select! {
            biased;
            outcome = timeout(limit, outcome) => outcome.ok().and_then(Result::ok),
            () = pulse(&reporter), if terms.slow => None,
        };
        match (&self.service, &outcome) {
            (Some(service), Some(outcome)) => service.note(outcome.result.as_ref().err()),
            (Some(service), None) => service.doubt(),
            (None, _) => {}
        }
        let Some(outcome) = outcome else {
            let message = format!("{} did not answer within {} s.", self.name, limit.as_secs_f32());
            return Err(Failure::unknown(message).cut_off()).into();
        };
        if let Err(failure @ Failure { retry_after: Some(_), .. }) = &outcome.result {
            let until = Instant::now() + asked_by(failure);
            self.resting.borrow_mut().insert(terms.lane, until);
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
