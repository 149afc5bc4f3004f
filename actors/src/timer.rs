//! Waking the workflows that nobody is speaking to: for their deadlines, for work that was pending at
//! start-up or found no room, when a service is back, after a restore, and to remove old ones. Each
//! pages through an index, and leaves half of the room to live input.

use std::sync::Arc;
use std::time::Duration;

use actix::Addr;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use tollgate_core::{Input, POLLING_GROUP, Readiness, outage_group};
use tollgate_events::WorkflowId;
use tollgate_events::log::LogError;

use crate::Service;
use crate::registry::{Registry, ask};
use crate::shared::Shared;
use crate::workflow_actor::Request;

const PAGE: usize = 64;
/// Sleep follows a steady clock and deadlines the wall clock, which can jump.
const MAX_SLEEP: Duration = Duration::from_secs(10);
/// The pause before going over what a pass left undone.
const REST: Duration = Duration::from_secs(1);

const FIRST_SWEEP_AFTER: Duration = Duration::from_mins(1);
const SWEEP_EVERY: Duration = Duration::from_hours(6);

#[derive(Clone)]
pub(crate) struct Timer {
    pub(crate) shared: Arc<Shared>,
    pub(crate) registry: Addr<Registry>,
}

impl Timer {
    pub(crate) async fn follow_deadlines(self) {
        let Shared { alarm, clock, .. } = &*self.shared;
        loop {
            alarm.clear();
            if let Err(error) = self.fire_due().await {
                tracing::error!("Deadlines cannot be read: {error}");
            }
            // A workflow that is set aside keeps its deadline, and gets its turn again here.
            alarm.no_later_than(clock.now() + MAX_SLEEP);
            loop {
                tokio::select! {
                    biased;
                    () = sleep(alarm.time().since(clock.now()).min(MAX_SLEEP)) => break,
                    () = alarm.moved() => {}
                }
            }
        }
    }

    pub(crate) async fn follow_backlog(self) {
        loop {
            if let Err(error) = self.start_pending().await {
                tracing::error!("Pending work cannot be read: {error}");
            }
            self.shared.backlog.notified().await;
            sleep(REST).await;
        }
    }

    /// From its first turn on, a workflow's actor keeps its polls going by itself.
    pub(crate) async fn start_polls(self) {
        loop {
            match self.shared.journal.log().members(POLLING_GROUP) {
                Ok(polling) => return self.wake(polling).await,
                Err(error) => tracing::error!("The workflows that poll cannot be read: {error}"),
            }
            sleep(MAX_SLEEP).await;
        }
    }

    /// For the work that waits for this service, or with `None` for that which no ping can help.
    pub(crate) async fn follow_outages(self, service: Option<Arc<Service>>) {
        let (name, started_at) =
            (service.as_ref().map_or("", |it| it.part()), self.shared.clock.now());
        loop {
            let changed = service.as_ref().map(|service| service.changed());
            if let Some(is_up) = service.as_ref().map_or(Some(false), |it| it.readiness()) {
                let readiness = Readiness { service: name.into(), is_up, started_at };
                match self.shared.journal.log().members(&outage_group(name)) {
                    Ok(waiting) => self.tell(waiting, Input::Recheck(readiness)).await,
                    Err(error) => tracing::error!("Failed work cannot be read: {error}"),
                }
            }
            match changed {
                Some(changed) => drop(timeout(MAX_SLEEP, changed).await),
                None => sleep(MAX_SLEEP).await,
            }
        }
    }

    /// Each workflow that waits for a person has a deadline, and its card may have lost its buttons.
    pub(crate) async fn wake_restored(&self) -> Result<(), LogError> {
        let waiting = self.shared.journal.log().deadlines(None, usize::MAX)?;
        self.wake(waiting.into_iter().map(|(_, id)| id).collect()).await;
        Ok(())
    }

    pub(crate) async fn follow_retention(self, retention: Duration) {
        sleep(retention.min(FIRST_SWEEP_AFTER)).await;
        loop {
            if let Err(error) = self.remove_old(retention).await {
                tracing::error!("Old workflows cannot be removed: {error}");
            }
            sleep(retention.clamp(REST, SWEEP_EVERY)).await;
        }
    }

    async fn remove_old(&self, retention: Duration) -> Result<(), LogError> {
        let (log, mut after) = (self.shared.journal.log(), None);
        let cutoff = self.shared.clock.now() - retention;
        // A claim, work or a deadline shows without a replay that a workflow is not over.
        let may_be_over = |id: &&WorkflowId| {
            let head = log.head(**id).ok().flatten();
            head.is_some_and(|(_, index_entries)| {
                index_entries.claims.is_empty()
                    && !index_entries.has_work
                    && index_entries.deadline.is_none()
            })
        };
        loop {
            let page: Vec<_> = log.workflows(after).take(PAGE).collect::<Result<_, _>>()?;
            let Some(last) = page.last() else { return Ok(()) };
            after = Some(*last);
            let remove = |id: &WorkflowId| {
                ask(&self.registry, *id, move |reply| Request::Remove { cutoff, reply })
            };
            join_all(page.iter().filter(may_be_over).map(remove)).await;
            tokio::task::yield_now().await;
        }
    }

    async fn fire_due(&self) -> Result<(), LogError> {
        let mut after = None;
        loop {
            let page = self.shared.journal.log().deadlines(after, PAGE)?;
            let now = self.shared.clock.now();
            let (due, later) = page.split_at(page.partition_point(|(at, _)| *at <= now));
            self.wake(due.iter().map(|(_, id)| *id).collect()).await;
            if let Some((next, _)) = later.first() {
                self.shared.alarm.no_later_than(*next);
            }
            if due.len() < PAGE {
                return Ok(());
            }
            after = due.last().copied();
        }
    }

    async fn start_pending(&self) -> Result<(), LogError> {
        let mut after = None;
        loop {
            let page = self.shared.journal.log().with_work(after, PAGE)?;
            let Some(last) = page.last() else { return Ok(()) };
            after = Some(*last);
            self.wake(page).await;
        }
    }

    async fn wake(&self, workflows: Vec<WorkflowId>) {
        self.tell(workflows, Input::Wake).await;
    }

    async fn tell(&self, workflows: Vec<WorkflowId>, input: Input) {
        let half = self.shared.tuning.max_working.div_ceil(2);
        for few in workflows.chunks(half.min(PAGE)) {
            self.shared.working.below(half).await;
            let request = |reply| Request::input(input.clone(), reply);
            join_all(few.iter().map(|id| ask(&self.registry, *id, request))).await;
        }
    }
}
