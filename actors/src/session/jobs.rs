//! Keeps the tasks of one workflow in step with the attempts that its log shows as running.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use actix::{Addr, WeakAddr};
use tokio::task::AbortHandle;
use tollgate_events::WorkflowId;
use tollgate_events::run::Class;
use tollgate_workflows::effect::{Effect, Failure, Job, WorkflowsCall};
use tollgate_workflows::{Instance, Report};
use tracing::Instrument;

use crate::dispatcher::Dispatcher;
use crate::registry::Registry;
use crate::reporter::Reporter;
use crate::shared::{Held, Shared};
use crate::workflow_actor::{Request, WorkflowActor};

pub(crate) struct Jobs {
    workflow: WorkflowId,
    registry: Addr<Registry>,
    dispatcher: Rc<Dispatcher>,
    actor: WeakAddr<WorkflowActor>,
    /// By attempt number, until the outcome has been taken.
    tasks: BTreeMap<u32, Task>,
    /// Attempts that were started by an earlier process, or whose outcome was lost.
    orphans: BTreeMap<u32, String>,
    working: Option<Held>,
}

struct Task {
    handle: AbortHandle,
    is_wanted: Arc<AtomicBool>,
    _unsettled: Option<Held>,
}

impl Drop for Task {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

impl Jobs {
    pub(crate) fn new(
        workflow: WorkflowId,
        dispatcher: Rc<Dispatcher>,
        actor: WeakAddr<WorkflowActor>,
        registry: Addr<Registry>,
    ) -> Self {
        let (tasks, orphans, working) = Default::default();
        Self { workflow, registry, dispatcher, actor, tasks, orphans, working }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// After a replay: whatever runs there and not here is an orphan, and must not be started as
    /// if it were new.
    pub(super) fn adopt(&mut self, instance: &dyn Instance) {
        let running = instance.running().into_iter();
        let orphans = running.filter(|(attempt, _)| !self.tasks.contains_key(attempt));
        self.orphans = orphans.map(|(attempt, key)| (attempt, key.to_owned())).collect();
    }

    pub(super) fn next_orphan(&mut self) -> Option<Report> {
        let (attempt, key) = self.orphans.pop_first()?;
        Some(Report::interrupted(key, attempt))
    }

    pub(super) fn forget(&mut self, attempt: u32) {
        self.tasks.remove(&attempt);
        self.working.take_if(|_| self.tasks.is_empty());
    }

    /// After an append: stops what is no longer running, and starts what is new.
    pub(super) fn follow(&mut self, instance: &dyn Instance, shared: &Shared) {
        let running = instance.running();
        self.tasks.retain(|attempt, _| running.contains_key(attempt));
        for (attempt, key) in running {
            if let Some(task) = self.tasks.get(&attempt) {
                task.is_wanted.store(instance.wants(key), SeqCst);
            } else if !self.orphans.contains_key(&attempt) {
                let task = self.spawn(instance, shared, key.to_owned(), attempt);
                self.tasks.insert(attempt, task);
            }
        }
        match self.tasks.is_empty() {
            true => self.working = None,
            false => drop(self.working.get_or_insert_with(|| shared.working.hold())),
        }
    }

    fn spawn(&self, instance: &dyn Instance, shared: &Shared, key: String, attempt: u32) -> Task {
        let job =
            instance.job(&key, &shared.policy).map(|job| job.in_case_of_rollback(shared.opened_at));
        // A child is cancelled with its parent, also on a full disk. Without room it waits for some.
        if let Some(Effect::Workflows(WorkflowsCall::Send(to, input))) =
            job.as_ref().map(|it| &it.effect)
            && input.is_cancel()
        {
            let _ = shared.journal.admit_cancel(*to);
        }
        let hold_if =
            |is: fn(&Job) -> bool| job.as_ref().is_some_and(is).then(|| shared.unsettled.hold());
        let _unsettled = hold_if(|job| job.class != Class::Repeatable);
        let _slow = hold_if(|job| job.effect.terms().slow);
        let (dispatcher, actor) = (self.dispatcher.clone(), self.actor.clone());
        let (registry, workflow) = (self.registry.clone(), self.workflow);
        let is_wanted = Arc::new(AtomicBool::new(instance.wants(&key)));
        let reporter =
            Reporter { registry, workflow, key, attempt, is_wanted: is_wanted.clone(), _slow };
        let run = async move {
            let (report, slot) = match job {
                Some(job) => dispatcher.run(reporter, job).await,
                None => {
                    let failure = Failure::permanent("Tollgate cannot tell what to do here.");
                    let report = Report::new(reporter.key, attempt, Err(failure).into());
                    (Report { give_up: true, ..report }, None)
                }
            };
            if let Some(actor) = actor.upgrade() {
                actor.do_send(Request::Report(report, slot));
            }
        };
        let handle = actix::spawn(run.in_current_span()).abort_handle();
        Task { handle, is_wanted, _unsettled }
    }
}
