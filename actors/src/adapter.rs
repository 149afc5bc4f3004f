//! The actor that stands for one outside system.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, Context, Handler, Message};
use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::sync::oneshot;
use tollgate_events::run::{Class, Usage};
use tollgate_workflows::effect::{Failure, Job, Mode, Outcome, Output};
use tracing::{Instrument, Span};

use crate::reporter::Reporter;

/// Makes single attempts and classifies their errors. It never retries, and sets no time limit.
#[async_trait]
pub trait Adapter: Send + Sync + 'static {
    async fn perform(&self, job: &Job, meter: Arc<dyn Meter>) -> Outcome;

    /// What an earlier attempt at a findable job created, if anything.
    async fn find(&self, job: &Job) -> Result<Option<Output>, Failure>;

    /// Its name in `/readyz`, if it stands for a service that can be down.
    fn part(&self) -> Option<&'static str> {
        None
    }

    /// For a part: a call that is cheap, free and changes nothing. Only an outage counts as down.
    async fn ping(&self) -> Result<(), Failure> {
        Ok(())
    }
}

/// For an attempt that makes paid calls one after another. It can be used after the attempt has
/// been stopped, and a clean stop waits until that of a slow attempt has been dropped.
#[async_trait]
pub trait Meter: Send + Sync {
    /// To ask before each call. After a no, the attempt is stopped.
    async fn may_call(&self) -> bool;

    /// Returns once it is in the log.
    async fn spent(&self, usage: Usage);

    /// To call just before a paid call is sent. `estimate` is charged if no answer
    /// comes: after a time-out, a Cancel or a crash. After a failure, the call must not be sent.
    async fn sending(&self, _estimate: Usage) -> Result<(), Failure> {
        Ok(())
    }
}

/// An adapter, and the limits within which the dispatcher uses it.
pub struct Link {
    /// As in "GitHub did not answer".
    pub name: &'static str,
    pub adapter: Arc<dyn Adapter>,
    pub concurrency: usize,
    pub timeout: Duration,
}

pub(crate) struct AdapterActor(pub(crate) Arc<dyn Adapter>);

/// Dropping the receiver stops the attempt.
pub(crate) struct Attempt {
    pub(crate) job: Job,
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) span: Span,
    pub(crate) reply: oneshot::Sender<Outcome>,
}

impl Message for Attempt {
    type Result = ();
}

impl Actor for AdapterActor {
    type Context = Context<Self>;
}

impl Handler<Attempt> for AdapterActor {
    type Result = ();

    fn handle(
        &mut self,
        Attempt { job, reporter, span, mut reply }: Attempt,
        _: &mut Context<Self>,
    ) {
        let adapter = self.0.clone();
        let task = async move {
            let outcome = tokio::select! {
                biased;
                () = reply.closed() => return,
                outcome = AssertUnwindSafe(attempt(&*adapter, &job, reporter)).catch_unwind() => outcome,
            };
            let panicked =
                |_| Err(Failure::unknown("Tollgate hit a bug. Its log has more.")).into();
            let _ = reply.send(outcome.unwrap_or_else(panicked));
        };
        actix::spawn(task.instrument(span));
    }
}

async fn attempt(adapter: &dyn Adapter, job: &Job, reporter: Arc<Reporter>) -> Outcome {
    if !matches!(job.mode, Mode::Do | Mode::Repeat) {
        match adapter.find(job).await {
            Ok(None) if job.mode != Mode::FindOnly => {}
            found => return found.map(|found| found.unwrap_or(Output::Absent)).into(),
        }
    }
    if job.class == Class::Findable && !reporter.is_wanted() {
        return Ok(Output::Absent).into();
    }
    adapter.perform(job, reporter).await
}
