//! Keeps the tasks of one workflow in step with the attempts that its log shows as running.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tollgate_core::effect::{Effect, Job, SendInput, WorkflowsCall};
use tollgate_core::{Instance, Report};
use tollgate_events::run::Class;

use super::runner::{Runner, Spawned};
use crate::reporter::Reporter;
use crate::shared::{Held, Shared};
use crate::workflow_actor::Request;

#[derive(Default)]
pub(super) struct Jobs {
    /// By attempt number, until the outcome has been taken.
    tasks: BTreeMap<u32, Task>,
    /// Attempts that were started by an earlier process, or whose outcome was lost.
    orphans: BTreeMap<u32, String>,
    working: Option<Held>,
}

struct Task {
    _spawned: Spawned,
    is_wanted: Arc<AtomicBool>,
    _unsettled: Option<Held>,
}

impl Jobs {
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
    pub(super) fn follow(&mut self, instance: &dyn Instance, runner: &Runner, shared: &Shared) {
        let running = instance.running();
        self.tasks.retain(|attempt, _| running.contains_key(attempt));
        for (attempt, key) in running {
            if let Some(task) = self.tasks.get(&attempt) {
                task.is_wanted.store(instance.wants(key), SeqCst);
            } else if !self.orphans.contains_key(&attempt) {
                let task = Task::start(instance, key, attempt, runner, shared);
                self.tasks.insert(attempt, task);
            }
        }
        match self.tasks.is_empty() {
            true => self.working = None,
            false => drop(self.working.get_or_insert_with(|| shared.working.hold())),
        }
    }
}

impl Task {
    fn start(
        instance: &dyn Instance,
        key: &str,
        attempt: u32,
        runner: &Runner,
        shared: &Shared,
    ) -> Self {
        let job =
            instance.job(key, &*shared.policy).map(|job| job.in_case_of_rollback(shared.opened_at));
        // A child is cancelled with its parent, also on a full disk. Without room it waits for some.
        if let Some(Effect::Workflows(WorkflowsCall::SendInput(SendInput { to, input }))) =
            job.as_ref().map(|it| &it.effect)
            && input.is_cancel()
        {
            let _ = shared.journal.admit_cancel(*to);
        }
        let hold_if =
            |is: fn(&Job) -> bool| job.as_ref().is_some_and(is).then(|| shared.unsettled.hold());
        let _unsettled = hold_if(|job| job.class != Class::Repeatable);
        let _slow = hold_if(|job| job.effect.retry_policy().is_slow);
        let reporter =
            Reporter { _slow, ..runner.reporter(key.into(), attempt, instance.wants(key)) };
        let is_wanted = reporter.is_wanted.clone();
        Self { _spawned: runner.run(job, reporter, Request::Report), is_wanted, _unsettled }
    }
}
