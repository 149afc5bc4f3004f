//! How a running attempt speaks to its workflow.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use actix::Addr;
use async_trait::async_trait;
use tollgate_core::effect::{Failure, Meter};
use tollgate_core::live::LiveProgress;
use tollgate_core::{Input, Progress, Steering, text};
use tollgate_events::WorkflowId;
use tollgate_events::run::Usage;

use crate::registry::{Registry, ask};
use crate::shared::Held;
use crate::workflow_actor::Request;

/// It goes through the registry, since spend can come after the workflow's actor has stopped.
pub(crate) struct Reporter {
    pub(crate) registry: Addr<Registry>,
    pub(crate) workflow: WorkflowId,
    pub(crate) key: String,
    pub(crate) attempt: u32,
    /// See [`Instance::wants`](tollgate_core::Instance::wants).
    pub(crate) is_wanted: Arc<AtomicBool>,
    /// An adapter keeps its meter until a stopped attempt has saved its work.
    pub(crate) _slow: Option<Held>,
}

impl Reporter {
    pub(crate) fn is_wanted(&self) -> bool {
        self.is_wanted.load(SeqCst)
    }

    /// For work that must not begin unless the log shows that.
    pub(crate) async fn begin(&self, progress: Progress) -> Result<(), Failure> {
        let unrecorded = || Failure::transient(text!(runtime_start_unrecorded));
        self.send(progress).await.then_some(()).ok_or_else(unrecorded)
    }

    /// Returns whether the workflow has taken it.
    pub(crate) async fn send(&self, progress: Progress) -> bool {
        let input = Input::Progress { key: self.key.clone(), attempt: self.attempt, progress };
        ask(&self.registry, self.workflow, |reply| Request::input(input, reply)).await.is_ok()
    }
}

#[async_trait]
impl Meter for Reporter {
    async fn may_call(&self) -> bool {
        let attempt = self.attempt;
        let still_runs = |reply| {
            Request::read(reply, move |instance| Ok(instance.running().contains_key(&attempt)))
        };
        self.send(Progress::Calling).await
            && ask(&self.registry, self.workflow, still_runs).await == Ok(true)
    }

    async fn spent(&self, usage: Usage) {
        self.send(Progress::Spent(usage)).await;
    }

    async fn sending(&self, estimate: Usage) -> Result<(), Failure> {
        self.begin(Progress::Sending(estimate)).await
    }

    async fn show(&self, progress: LiveProgress) {
        self.send(Progress::Live(progress)).await;
    }

    async fn steering(&self, after: u32) -> Option<Steering> {
        let read = |reply| Request::read(reply, move |instance| Ok(instance.steering(after)));
        ask(&self.registry, self.workflow, read).await.ok()?
    }
}
