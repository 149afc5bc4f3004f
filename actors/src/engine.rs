//! The handle through which everything outside speaks to workflows.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use actix::{Actor, Addr};
use futures_util::future::{join, join_all};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tollgate_core::card::{Form, View};
use tollgate_core::{Answer, CANCEL, CorePolicy, Input, Instance, Refusal, Start, Target};
use tollgate_events::log::{Cursor, Log, LogError};
use tollgate_events::run::{Person, Realm};
use tollgate_events::{Timestamp, WorkflowId};

use crate::dispatcher::Dispatcher;
use crate::registry::{Registry, ask};
use crate::shared::Shared;
use crate::slots::Slot;
use crate::timer::Timer;
use crate::workflow_actor::Request;
use crate::{Options, Rejection, Room, Scope, Service};

/// The time of the last restore of which the waiting workflows have been told.
const RESTORE_CURSOR: &str = "restore_told";
const LOOK_FOR_RESTORE_EVERY: Duration = Duration::from_secs(10);

/// `P` is the policy of the kinds of workflow that it runs.
pub struct Engine<P> {
    policy: Arc<P>,
    pub(crate) shared: Arc<Shared>,
    registry: Addr<Registry>,
    inputs: Arc<Semaphore>,
    services: Arc<[Arc<Service>]>,
}

/// The arrival is on disk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Receipt {
    pub workflow: WorkflowId,
    /// The same idempotency key had been taken before.
    pub repeated: bool,
}

impl<P> Clone for Engine<P> {
    fn clone(&self) -> Self {
        let Self { policy, shared, registry, inputs, services } = self;
        let (policy, shared, registry) = (policy.clone(), shared.clone(), registry.clone());
        Self { policy, shared, registry, inputs: inputs.clone(), services: services.clone() }
    }
}

impl<P: CorePolicy> Engine<P> {
    /// Starts the actors on the current `LocalSet`, where they live until it is dropped.
    pub fn start(options: Options<P>) -> Self {
        let Options { journal, catalog, policy, clock, adapters, scope, tuning } = options;
        let policy = Arc::new(policy);
        let dispatcher =
            Dispatcher::start(adapters, journal.log().clone(), policy.clone(), tuning.clone());
        let services = dispatcher.services();
        let inputs = Arc::new(Semaphore::new(tuning.max_inputs));
        let (restored_at, closing, working, unsettled, backlog, alarm, aside) = Default::default();
        let shared = Arc::new(Shared {
            opened_at: clock.now(),
            restored_at,
            journal,
            catalog,
            policy: policy.clone(),
            clock,
            scope,
            tuning,
            closing,
            working,
            unsettled,
            backlog,
            alarm,
            aside,
        });
        shared.read_restored_at();
        let registry = Registry::new(shared.clone(), dispatcher).start();
        let engine = Self { policy, shared, registry, inputs, services };
        if scope == Scope::Everything {
            engine.start_timers();
        }
        engine
    }

    fn start_timers(&self) {
        let timer = Timer { shared: self.shared.clone(), registry: self.registry.clone() };
        actix::spawn(timer.clone().follow_backlog());
        if let Some(retention) = self.shared.tuning.retention {
            actix::spawn(timer.clone().follow_retention(retention));
        }
        actix::spawn(timer.clone().start_polls());
        actix::spawn(timer.clone().follow_deadlines());
        for service in self.services.iter().cloned().map(Some).chain([None]) {
            actix::spawn(timer.clone().follow_outages(service));
        }
        actix::spawn(self.clone().follow_restores(timer));
    }

    async fn follow_restores(self, timer: Timer) {
        loop {
            // What fails has been logged, and is tried again.
            let _ = self.tell_of_restore(&timer).await;
            tokio::time::sleep(LOOK_FOR_RESTORE_EVERY).await;
            self.shared.read_restored_at();
        }
    }

    async fn tell_of_restore(&self, timer: &Timer) -> Result<(), Rejection> {
        let restored_at = self.shared.restored_at().map(|at| at.0.to_string());
        if self.cursor(RESTORE_CURSOR)? == restored_at {
            return Ok(());
        }
        timer.wake_restored().await.map_err(unreadable)?;
        self.set_cursor(RESTORE_CURSOR, restored_at).await
    }

    pub fn log(&self) -> &Log {
        self.shared.journal.log()
    }

    pub fn policy(&self) -> &P {
        &self.policy
    }

    pub fn now(&self) -> Timestamp {
        self.shared.clock.now()
    }

    pub fn holder(&self, claim: &str) -> Result<Option<WorkflowId>, Rejection> {
        self.log().holder(claim).map_err(unreadable)
    }

    /// The outside services that can be down.
    pub fn services(&self) -> &[Arc<Service>] {
        &self.services
    }

    /// Whether the log has had a restore, and the last one is more than a suspicion.
    pub fn is_surely_restored(&self) -> bool {
        let suspected_at = || self.cursor(Cursor::SUSPECTED_AT).ok().flatten();
        self.shared.restored_at().is_some_and(|at| suspected_at() != Some(at.0.to_string()))
    }

    pub fn has_writer(&self) -> bool {
        self.shared.journal.has_writer()
    }

    /// The workflows that this process has set aside, each with the reason.
    pub fn set_aside(&self) -> Vec<(WorkflowId, Rejection)> {
        self.shared.set_aside().clone().into_iter().collect()
    }

    /// Whether the disk has room for a new workflow, or else for an input to one that exists.
    pub fn check_room(&self, for_new_workflow: bool) -> Result<(), Rejection> {
        match self.shared.journal.room() {
            Room::Plenty => Ok(()),
            Room::Low if !for_new_workflow => Ok(()),
            Room::Low | Room::None => Err(Rejection::DiskFull),
        }
    }

    /// `idempotency_key` is the sender's own id for the arrival: one with the same id is taken only once.
    pub async fn submit(
        &self,
        arrival: impl Into<(Target, Input)>,
        idempotency_key: Option<String>,
    ) -> Result<Receipt, Rejection> {
        let ((target, input), key) = (arrival.into(), idempotency_key.clone());
        let delivered = async {
            let (workflow, room) = self.admit(target, &input, key.as_deref())?;
            let request = |reply| Request::Input { input, idempotency_key, room, reply };
            Ok(ask(&self.registry, workflow, request).await?.receipt(workflow))
        };
        delivered.await.or_else(|rejection| self.earlier_receipt(key.as_deref()).ok_or(rejection))
    }

    /// Like [`submit`](Self::submit), for a sender that may speak only to runs of `template`. The
    /// view after the input comes back in the same trip to the actor, unless it is a repeat.
    pub async fn submit_and_view(
        &self,
        arrival: impl Into<(Target, Input)>,
        key: &str,
        template: &str,
    ) -> Result<(Receipt, Option<View>), Rejection> {
        let (target, input) = arrival.into();
        let delivered = async {
            let (workflow, _room) = self.admit(target, &input, Some(key))?;
            let (idempotency_key, template) = (key.into(), template.into());
            let request =
                |reply| Request::InputAndView { input, idempotency_key, template, _room, reply };
            let (taken, view) = ask(&self.registry, workflow, request).await?;
            Ok((taken.receipt(workflow), view))
        };
        delivered.await.or_else(|rejection| match rejection {
            Rejection::Refused(Refusal::NoSuchWorkflow) => Err(rejection),
            _ => Ok((self.earlier_receipt(Some(key)).ok_or(rejection)?, None)),
        })
    }

    /// The writer notices a second copy that would be taken. Reading the log is for one that is
    /// refused, since every read waits for the batch that is being written.
    fn earlier_receipt(&self, idempotency_key: Option<&str>) -> Option<Receipt> {
        let workflow = self.log().recipient(idempotency_key?).ok()??;
        Some(Receipt { workflow, repeated: true })
    }

    /// Finds the workflow that an input is for, and its place among the inputs that may wait.
    fn admit(
        &self,
        target: Target,
        input: &Input,
        idempotency_key: Option<&str>,
    ) -> Result<(WorkflowId, Slot), Rejection> {
        let room = self.inputs.clone().try_acquire_owned().map_err(|_| Rejection::Busy)?;
        if !input.is_cancel() {
            self.check_room(target == Target::New)?;
        }
        let workflow = match target {
            Target::New => Some(self.new_id(input, idempotency_key)),
            Target::Workflow(workflow) => Some(workflow),
            Target::HolderOf(claim) => self.holder(&claim)?,
            Target::Addressee(address) => self.log().addressee(&address).map_err(unreadable)?,
        };
        let workflow = workflow.ok_or(Refusal::NoSuchWorkflow)?;
        if input.is_cancel() {
            self.shared.journal.admit_cancel(workflow)?;
        }
        Ok((workflow, Some(room)))
    }

    /// What starts by itself can start again after a restore, under the same key.
    fn new_id(&self, input: &Input, idempotency_key: Option<&str>) -> WorkflowId {
        let id = self.shared.clock.new_id();
        let is_automatic =
            matches!(input, Input::Start(it) if it.origin.person.realm == Realm::System);
        idempotency_key.filter(|_| is_automatic).map_or(id, |key| id.for_key(key))
    }

    /// Reads a workflow's state between two of its turns.
    pub async fn read<T: Send + 'static>(
        &self,
        workflow: WorkflowId,
        read: impl FnOnce(&dyn Instance) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Rejection> {
        // The actor may be waiting for room to write, and would not answer.
        if !self.shared.journal.has_admitted_cancel(workflow) {
            self.check_room(false)?;
        }
        let room = self.inputs.clone().try_acquire_owned().map_err(|_| Rejection::Busy)?;
        let read = move |instance: &dyn Instance| {
            let _room = room;
            read(instance)
        };
        ask(&self.registry, workflow, |reply| Request::read(reply, read)).await
    }

    pub async fn view(&self, workflow: WorkflowId) -> Result<View, Rejection> {
        let policy = self.policy.clone();
        self.read(workflow, move |instance| instance.view(&*policy).ok_or(Refusal::NoSuchWorkflow))
            .await
    }

    /// The form that an answer has to come with, if any, or why the answer would be refused.
    pub async fn form(&self, answer: Answer) -> Result<Option<Form>, Rejection> {
        // A Cancel has none, and has to get through where nothing can be read.
        if answer.choice == CANCEL {
            return Ok(None);
        }
        let shared = self.shared.clone();
        let workflow = answer.ticket.workflow;
        self.read(workflow, move |instance| instance.form(&answer, &*shared.policy)).await
    }

    /// What the button on a finished workflow's status card starts, for this person.
    pub async fn follow_up(&self, workflow: WorkflowId, by: Person) -> Result<Start, Rejection> {
        let shared = self.shared.clone();
        self.read(workflow, move |instance| {
            instance.follow_up(by, &*shared.policy).ok_or(Refusal::Withdrawn)
        })
        .await
    }

    /// Runs a workflow until it waits for a person or has ended, for at most `time_limit`.
    pub async fn settle(
        &self,
        workflow: WorkflowId,
        time_limit: Duration,
    ) -> Result<View, Rejection> {
        match timeout(time_limit, ask(&self.registry, workflow, Request::Settled)).await {
            Ok(settled) => settled,
            Err(_) => self.view(workflow).await,
        }
    }

    /// Starts no more work, puts off what is slow, and gives what cannot just be repeated some time
    /// to end. Stopping without this is safe too: it costs a look-up or a question after the
    /// restart, and slow work counts it as a crash.
    pub async fn close(&self, grace: Duration) {
        self.shared.closing.store(true, SeqCst);
        let closed = join(self.tell_of_closing(), self.shared.unsettled.below(1));
        let _ = timeout(grace, closed).await;
    }

    async fn tell_of_closing(&self) {
        let mut after = None;
        while self.shared.working.count() > 0 && self.check_room(false).is_ok() {
            let page = self.log().with_work(after, self.shared.tuning.max_working);
            let page = page.unwrap_or_default();
            let Some(last) = page.last() else { return };
            after = Some(*last);
            let closing = |reply| Request::input(Input::Closing, reply);
            join_all(page.iter().map(|workflow| ask(&self.registry, *workflow, closing))).await;
        }
    }
}

/// Logs why the log cannot be read.
pub fn unreadable(error: LogError) -> Rejection {
    tracing::error!("{error}");
    Rejection::Stopped
}
