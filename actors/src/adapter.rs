//! The adapters of the ports, and the actor that stands for each.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, Context, Handler, Message};
use futures_util::FutureExt;
use tokio::sync::oneshot;
use tollgate_core::effect::{
    Adapter, Attempt, ChatCall, DesignsCall, Effect, Failure, ForgeCall, Health, Job, Mode,
    ModelCall, NotDone, Outcome, Output, PagesCall, Port, SandboxCall, TrackerCall, WorkspaceCall,
};
use tollgate_core::{Text, text};
use tollgate_events::forge::ForgeKind;
use tollgate_events::run::Class;
use tracing::{Instrument, Span};

use crate::reporter::Reporter;

/// An adapter, and the limits within which the dispatcher uses it. `C` is the enum of its calls.
pub struct AdapterConfig<C> {
    /// The service's name, for messages such as "… did not answer".
    pub name: Text,
    pub adapter: Arc<dyn Adapter<C>>,
    pub concurrency: usize,
    pub timeout: Duration,
}

#[derive(Default)]
pub struct Adapters {
    pub chat: Option<AdapterConfig<ChatCall>>,
    pub forges: BTreeMap<ForgeKind, AdapterConfig<ForgeCall>>,
    pub model: Option<AdapterConfig<ModelCall>>,
    pub workspace: Option<AdapterConfig<WorkspaceCall>>,
    pub sandbox: Option<AdapterConfig<SandboxCall>>,
    pub tracker: Option<AdapterConfig<TrackerCall>>,
    pub pages: Option<AdapterConfig<PagesCall>>,
    pub designs: Option<AdapterConfig<DesignsCall>>,
    /// Work for a port that has no adapter fails with this.
    pub missing: BTreeMap<Port, Failure>,
}

/// An [`AdapterConfig`] without the type of its calls.
pub(crate) struct PortConfig {
    pub(crate) name: Text,
    pub(crate) health: Arc<dyn Health>,
    pub(crate) concurrency: usize,
    pub(crate) timeout: Duration,
}

impl Adapters {
    pub(crate) fn ports(&self) -> impl Iterator<Item = (Port, PortConfig)> {
        fn of<C: 'static>(
            port: Port,
            config: Option<&AdapterConfig<C>>,
        ) -> Option<(Port, PortConfig)> {
            let AdapterConfig { ref name, concurrency, timeout, ref adapter } = *config?;
            let (name, health) = (name.clone(), adapter.clone());
            Some((port, PortConfig { name, health, concurrency, timeout }))
        }
        let forges = self.forges.iter().map(|(kind, it)| of(Port::Forge(*kind), Some(it)));
        let others = [
            of(Port::Chat, self.chat.as_ref()),
            of(Port::Model, self.model.as_ref()),
            of(Port::Workspace, self.workspace.as_ref()),
            of(Port::Sandbox, self.sandbox.as_ref()),
            of(Port::Tracker, self.tracker.as_ref()),
            of(Port::Pages, self.pages.as_ref()),
            of(Port::Designs, self.designs.as_ref()),
        ];
        others.into_iter().chain(forges).flatten()
    }

    pub(crate) fn not_set_up(&self, port: Port) -> Failure {
        self.missing.get(&port).cloned().unwrap_or(Failure::permanent(text!(runtime_not_set_up)))
    }

    async fn attempt(&self, job: Job, reporter: Arc<Reporter>) -> Outcome {
        let it = (&Attempt { job, meter: reporter.clone() }, &*reporter);
        let outcome = match &it.0.job.effect {
            Effect::Chat(call) => attempt(self.chat.as_ref(), call, it).await,
            Effect::Forge(call) => attempt(self.forges.get(&call.repo().forge), call, it).await,
            Effect::Model(call) => attempt(self.model.as_ref(), call, it).await,
            Effect::Workspace(call) => attempt(self.workspace.as_ref(), call, it).await,
            Effect::Sandbox(call) => attempt(self.sandbox.as_ref(), call, it).await,
            Effect::Tracker(call) => attempt(self.tracker.as_ref(), call, it).await,
            Effect::Pages(call) => attempt(self.pages.as_ref(), call, it).await,
            Effect::Designs(call) => attempt(self.designs.as_ref(), call, it).await,
            Effect::Workflows(_) => None,
        };
        outcome.unwrap_or_else(|| Err(self.not_set_up(it.0.job.effect.port())).into())
    }
}

/// `None` if the port has no adapter.
async fn attempt<C: 'static>(
    config: Option<&AdapterConfig<C>>,
    call: &C,
    (attempt, reporter): (&Attempt, &Reporter),
) -> Option<Outcome> {
    let (adapter, job) = (&config?.adapter, &attempt.job);
    if !matches!(job.mode, Mode::Do | Mode::Repeat) {
        match adapter.find(call, attempt).await {
            Ok(None) if job.mode != Mode::FindOnly => {}
            found => return Some(found.map(|found| found.unwrap_or(Output::new(NotDone))).into()),
        }
    }
    if job.class == Class::Findable && !reporter.is_wanted() {
        return Some(Ok(Output::new(NotDone)).into());
    }
    Some(adapter.perform(call, attempt).await)
}

pub(crate) struct AdapterActor(pub(crate) Arc<Adapters>);

/// Dropping the receiver stops the attempt.
pub(crate) struct Perform {
    pub(crate) job: Job,
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) span: Span,
    pub(crate) reply: oneshot::Sender<Outcome>,
}

impl Message for Perform {
    type Result = ();
}

impl Actor for AdapterActor {
    type Context = Context<Self>;
}

impl Handler<Perform> for AdapterActor {
    type Result = ();

    fn handle(
        &mut self,
        Perform { job, reporter, span, mut reply }: Perform,
        _: &mut Context<Self>,
    ) {
        let adapters = self.0.clone();
        let task = async move {
            let outcome = tokio::select! {
                biased;
                () = reply.closed() => return,
                outcome = AssertUnwindSafe(adapters.attempt(job, reporter)).catch_unwind() => outcome,
            };
            let panicked = |_| Err(Failure::unknown(text!(runtime_bug))).into();
            let _ = reply.send(outcome.unwrap_or_else(panicked));
        };
        actix::spawn(task.instrument(span));
    }
}
