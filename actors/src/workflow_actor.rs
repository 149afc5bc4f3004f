//! One actor for each workflow in use. It takes one request at a time, to its end.

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, Handler, Message, WrapFuture};
use tokio::sync::oneshot;
use tollgate_core::card::View;
use tollgate_core::{Input, Instance, Refusal, Report};
use tollgate_events::{Timestamp, WorkflowId};
use tracing::{Instrument, Span};

use crate::dispatcher::Dispatcher;
use crate::registry::{Idle, Registry};
use crate::session::{Runner, Session};
use crate::shared::Shared;
use crate::slots::Slot;
use crate::{Receipt, Rejection};

pub(crate) type Reply<T> = oneshot::Sender<Result<T, Rejection>>;

pub(crate) type Reader = Box<dyn FnOnce(Result<&dyn Instance, Rejection>) + Send>;

pub(crate) enum Request {
    Input {
        input: Input,
        idempotency_key: Option<String>,
        /// Its place among the inputs that may wait.
        room: Slot,
        reply: Reply<Taken>,
    },
    /// An input that a run of another template refuses. The reply has the view after it.
    InputAndView {
        input: Input,
        idempotency_key: String,
        template: String,
        _room: Slot,
        reply: Reply<(Taken, Option<View>)>,
    },
    Read(Reader),
    /// Wakes the workflow, and answers once it waits for a person or has ended.
    Settled(Reply<View>),
    /// Removes the workflow if it was over by `cutoff`.
    Remove {
        cutoff: Timestamp,
        reply: Reply<()>,
    },
    /// From the workflow's own attempt. Everything else comes through the registry.
    Report(Report, Slot),
    /// It is its status card's turn to catch up.
    RefreshDue,
    /// These two come from its own polls. The number tells a poll from one that was replaced.
    PollDue(u64),
    Polled(u64, Report),
}

pub(crate) enum Taken {
    Now,
    /// This workflow had already taken the same idempotency key.
    Before(WorkflowId),
}

impl Taken {
    pub(crate) fn receipt(self, sent_to: WorkflowId) -> Receipt {
        match self {
            Self::Now => Receipt { workflow: sent_to, repeated: false },
            Self::Before(workflow) => Receipt { workflow, repeated: true },
        }
    }
}

impl Request {
    pub(crate) fn read<T: Send + 'static>(
        reply: Reply<T>,
        read: impl FnOnce(&dyn Instance) -> Result<T, Refusal> + Send + 'static,
    ) -> Self {
        Self::Read(Box::new(move |instance| {
            drop(reply.send(instance.and_then(|it| Ok(read(it)?))))
        }))
    }

    /// For an input from within Tollgate.
    pub(crate) fn input(input: Input, reply: Reply<Taken>) -> Self {
        Self::Input { input, idempotency_key: None, room: None, reply }
    }
}

impl Message for Request {
    type Result = ();
}

pub(crate) struct WorkflowActor {
    workflow: WorkflowId,
    span: Span,
    /// Lent to the request in hand.
    session: Option<Box<Session>>,
    registry: Addr<Registry>,
    seen: u64,
}

impl WorkflowActor {
    pub(crate) fn start_for(
        workflow: WorkflowId,
        shared: Arc<Shared>,
        dispatcher: Rc<Dispatcher>,
        registry: Addr<Registry>,
    ) -> Addr<Self> {
        Self::create(|context| {
            let actor = context.address().downgrade();
            let runner = Runner { workflow, registry: registry.clone(), dispatcher, actor };
            let session = Session::new(shared, runner);
            let span = tracing::info_span!(parent: None, "workflow", id = %workflow);
            Self { workflow, span, session: Some(Box::new(session)), registry, seen: 0 }
        })
    }
}

impl Actor for WorkflowActor {
    type Context = Context<Self>;
}

impl Handler<Request> for WorkflowActor {
    type Result = ();

    fn handle(&mut self, request: Request, context: &mut Context<Self>) {
        let Some(mut session) = self.session.take() else { return };
        self.seen += u64::from(!matches!(
            request,
            Request::Report(..) | Request::RefreshDue | Request::PollDue(_) | Request::Polled(..)
        ));
        // The future is large, and actix would copy it several times.
        let turn = Box::pin(async move {
            session.serve(request).await;
            session
        });
        let turn = turn.instrument(self.span.clone());
        // `wait` holds back the mailbox until the turn is over.
        context.wait(turn.into_actor(self).map(|session, actor, _| {
            if session.is_idle() {
                actor.registry.do_send(Idle { workflow: actor.workflow, seen: actor.seen });
            }
            actor.session = Some(session);
        }));
    }
}
