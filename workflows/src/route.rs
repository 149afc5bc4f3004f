//! Which workflow an arrival from outside is for.

use serde::{Deserialize, Serialize};
use tollgate_events::WorkflowId;
use tollgate_events::run::Person;

use crate::{Answer, Caller, Input, Start, run, spec};

/// Something that a person did, in terms that name no chat service.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Arrival {
    Start(Start),
    Answer(Answer),
    Cancel {
        workflow: WorkflowId,
        by: Caller,
    },
    Retry {
        workflow: WorkflowId,
        by: Caller,
    },
    /// Cancel my open request in this channel.
    Drop {
        channel: String,
        by: Person,
    },
    Reply {
        channel: String,
        thread: String,
        by: Person,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    New,
    Workflow(WorkflowId),
    HolderOf(String),
    Addressee(String),
}

pub fn route(arrival: Arrival) -> (Target, Input) {
    match arrival {
        Arrival::Start(start) => (Target::New, Input::Start(start)),
        Arrival::Answer(answer) => {
            (Target::Workflow(answer.ticket.workflow), Input::Answer(answer))
        }
        Arrival::Cancel { workflow, by } => (Target::Workflow(workflow), Input::Cancel(by)),
        Arrival::Retry { workflow, by } => (Target::Workflow(workflow), Input::Retry(by)),
        Arrival::Drop { channel, by } => (
            Target::HolderOf(spec::open_request_claim(&channel, &by)),
            Input::Cancel(Caller { person: by, groups: Vec::new() }),
        ),
        Arrival::Reply { channel, thread, by } => {
            (Target::Addressee(run::thread_address(&channel, &thread)), Input::Replied(by))
        }
    }
}
