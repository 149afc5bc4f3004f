//! Which workflow an arrival from outside is for.

use serde::{Deserialize, Serialize};
use tollgate_events::WorkflowId;
use tollgate_events::conversation::Mention;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Person, Posted};

use crate::{Answer, Caller, ChatMessage, Input, Start, Target, conversation, delivery, spec};

/// Something that happened outside, in terms that name no service.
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
    /// For the workflow whose thread it was written in, or that a terminal names.
    Message {
        workflow: WorkflowId,
        message: ChatMessage,
    },
    /// For the thread's conversation. If it has none, [`conversation::open`] starts one.
    Mention {
        thread: Posted,
        mention: Mention,
    },
    /// Something happened on a forge to this branch or its pull request.
    News {
        repo: Repo,
        branch: String,
    },
    Signal {
        workflow: WorkflowId,
        by: Person,
        name: String,
        value: serde_json::Value,
    },
    /// Look for news on the forge now.
    Refresh(WorkflowId),
}

impl From<Arrival> for (Target, Input) {
    fn from(arrival: Arrival) -> Self {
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
            Arrival::Message { workflow, message } => {
                (Target::Workflow(workflow), Input::Wrote(message))
            }
            Arrival::Mention { thread, mention } => {
                (Target::HolderOf(conversation::claim(&thread)), conversation::signal(mention))
            }
            Arrival::News { repo, branch } => {
                (Target::Addressee(delivery::branch_address(&repo, &branch)), Input::Nudge)
            }
            Arrival::Signal { workflow, by, name, value } => {
                (Target::Workflow(workflow), Input::Signal { by, name, value })
            }
            Arrival::Refresh(workflow) => (Target::Workflow(workflow), Input::Nudge),
        }
    }
}
