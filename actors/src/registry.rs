//! Finds or starts the actor of a workflow, and lets go of those with nothing to do.

use std::collections::{BTreeMap, btree_map};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, Addr, AsyncContext, Context, Handler, Message};
use tokio::sync::oneshot;
use tollgate_events::WorkflowId;

use crate::Rejection;
use crate::dispatcher::Dispatcher;
use crate::shared::Shared;
use crate::workflow_actor::{Reply, Request, WorkflowActor};

const SWEEP_EVERY: Duration = Duration::from_secs(30);

pub(crate) struct Registry {
    shared: Arc<Shared>,
    dispatcher: Rc<Dispatcher>,
    live: BTreeMap<WorkflowId, LiveActor>,
    /// By the order in which they fell idle.
    idle: BTreeMap<u64, WorkflowId>,
    last_idle: u64,
    /// `last_idle` at the previous sweep.
    swept: u64,
}

struct LiveActor {
    actor: Addr<WorkflowActor>,
    sent: u64,
    idle: Option<u64>,
}

pub(crate) struct Deliver(WorkflowId, Request);

/// The actor has nothing to do after `seen` requests. An actor that stopped on its own would
/// lose any that were still on their way, so the registry compares the counts and decides.
pub(crate) struct Idle {
    pub(crate) workflow: WorkflowId,
    pub(crate) seen: u64,
}

impl Message for Deliver {
    type Result = ();
}

impl Message for Idle {
    type Result = ();
}

/// Sends a request to a workflow. It is handled even if the caller stops waiting.
pub(crate) async fn ask<T>(
    registry: &Addr<Registry>,
    workflow: WorkflowId,
    request: impl FnOnce(Reply<T>) -> Request,
) -> Result<T, Rejection> {
    let (reply, answer) = oneshot::channel();
    registry.do_send(Deliver(workflow, request(reply)));
    answer.await.unwrap_or(Err(Rejection::Stopped))
}

impl Registry {
    pub(crate) fn new(shared: Arc<Shared>, dispatcher: Dispatcher) -> Self {
        let (live, idle) = Default::default();
        Self { shared, dispatcher: Rc::new(dispatcher), live, idle, last_idle: 0, swept: 0 }
    }

    /// An actor stops when its last address is dropped.
    fn release_while(&mut self, test: impl Fn(&Self, u64) -> bool) {
        while self.idle.first_key_value().is_some_and(|(order, _)| test(self, *order))
            && let Some((_, workflow)) = self.idle.pop_first()
        {
            self.live.remove(&workflow);
        }
    }
}

impl Actor for Registry {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.run_interval(SWEEP_EVERY, |registry, _| {
            registry.release_while(|registry, order| order <= registry.swept);
            registry.swept = registry.last_idle;
        });
    }
}

impl Handler<Deliver> for Registry {
    type Result = ();

    fn handle(&mut self, Deliver(workflow, request): Deliver, context: &mut Context<Self>) {
        let entry = match self.live.entry(workflow) {
            btree_map::Entry::Occupied(entry) => entry.into_mut(),
            btree_map::Entry::Vacant(entry) => {
                let (shared, dispatcher) = (self.shared.clone(), self.dispatcher.clone());
                let actor =
                    WorkflowActor::start_for(workflow, shared, dispatcher, context.address());
                entry.insert(LiveActor { actor, sent: 0, idle: None })
            }
        };
        if let Some(order) = entry.idle.take() {
            self.idle.remove(&order);
        }
        entry.sent += 1;
        entry.actor.do_send(request);
    }
}

impl Handler<Idle> for Registry {
    type Result = ();

    fn handle(&mut self, Idle { workflow, seen }: Idle, _: &mut Context<Self>) {
        let Some(entry) = self.live.get_mut(&workflow) else { return };
        if entry.sent == seen && entry.idle.is_none() {
            self.last_idle += 1;
            entry.idle = Some(self.last_idle);
            self.idle.insert(self.last_idle, workflow);
            self.release_while(|registry, _| registry.idle.len() > registry.shared.tuning.max_idle);
        }
    }
}
