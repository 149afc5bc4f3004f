//! Running one job beside the workflow's actor, and bringing its report back.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use actix::{Addr, WeakAddr};
use tokio::task::AbortHandle;
use tollgate_core::effect::{Failure, Job};
use tollgate_core::{Report, text};
use tollgate_events::WorkflowId;
use tracing::Instrument;

use crate::dispatcher::Dispatcher;
use crate::registry::Registry;
use crate::reporter::Reporter;
use crate::slots::Slot;
use crate::workflow_actor::{Request, WorkflowActor};

#[derive(Clone)]
pub(crate) struct Runner {
    pub(crate) workflow: WorkflowId,
    pub(crate) registry: Addr<Registry>,
    pub(crate) dispatcher: Rc<Dispatcher>,
    pub(crate) actor: WeakAddr<WorkflowActor>,
}

/// Dropping it stops the task.
pub(super) struct Spawned(AbortHandle);

impl Drop for Spawned {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Runner {
    pub(super) fn reporter(&self, key: String, attempt: u32, is_wanted: bool) -> Reporter {
        let (registry, is_wanted) = (self.registry.clone(), Arc::new(AtomicBool::new(is_wanted)));
        Reporter { registry, workflow: self.workflow, key, attempt, is_wanted, _slow: None }
    }

    /// Sends the actor the request that `task` ends with.
    pub(super) fn spawn(&self, task: impl Future<Output = Request> + 'static) -> Spawned {
        let actor = self.actor.clone();
        let task = async move {
            let request = task.await;
            if let Some(actor) = actor.upgrade() {
                actor.do_send(request);
            }
        };
        Spawned(actix::spawn(task.in_current_span()).abort_handle())
    }

    pub(super) fn run(
        &self,
        job: Option<Job>,
        reporter: Reporter,
        request: impl FnOnce(Report, Slot) -> Request + 'static,
    ) -> Spawned {
        let dispatcher = self.dispatcher.clone();
        self.spawn(async move {
            let Some(job) = job else {
                let failure = Failure::permanent(text!(runtime_no_job));
                let report = Report::new(reporter.key, reporter.attempt, Err(failure).into());
                return request(Report { give_up: true, ..report }, None);
            };
            let (report, slot) = dispatcher.run(reporter, job).await;
            request(report, slot)
        })
    }
}
