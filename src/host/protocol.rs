//! What crosses the socket: one line of JSON from the command, then lines from the host.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tollgate_actors::Rejection;
use tollgate_events::WorkflowId;
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_events::log::LogError;
use tollgate_projections::Item;
use tollgate_workflows::{Answer, Arrival, Refusal};

/// Each can be asked twice without harm, as happens when the host changes.
#[derive(Serialize, Deserialize)]
pub(crate) enum Ask {
    /// Gives [`About`].
    About,
    /// Gives the workflow's id.
    Submit {
        arrival: Arrival,
        idempotency_key: String,
    },
    /// Gives the workflow's view, once it has settled or a moment has passed.
    Settle(WorkflowId),
    /// Gives its view, and runs nothing.
    View(WorkflowId),
    Form(Answer),
    /// Gives a [`Listing`].
    List,
    /// Gives up to two ids that start or end with this.
    Find(String),
    /// Sends each line as a part, and gives what was damaged.
    Export(Option<WorkflowId>),
    /// Checks and repairs both copies of the log, and gives its audit.
    Verify,
    /// Gives the [`Health`](tollgate_events::log::Health) of the two copies.
    Health,
    /// Sends each part of the log in Base64, and gives its position.
    Backup,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Frame {
    Part(Value),
    End(Result<Value, Problem>),
}

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub(super) enum Problem {
    #[error(transparent)]
    Refused(Refusal),
    #[error("{0}")]
    Failed(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct About {
    pub(crate) version: String,
    pub(crate) pid: u32,
    pub(crate) serving: bool,
    /// If not, it is about to hand the data folder on.
    pub(crate) runs_work: bool,
    /// The addresses of the services that it can use.
    pub(crate) models: Vec<String>,
    pub(crate) forges: BTreeMap<ForgeKind, String>,
    pub(crate) repos: Vec<Repo>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Listing {
    pub(crate) rows: Vec<Item>,
    pub(crate) damaged: Vec<String>,
}

/// The refusal that the host has answered with, if the error is one.
pub(crate) fn refusal_in(error: &anyhow::Error) -> Option<&Refusal> {
    if let Problem::Refused(refusal) = error.downcast_ref()? { Some(refusal) } else { None }
}

impl From<Rejection> for Problem {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Refused(refusal) => Self::Refused(refusal),
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<LogError> for Problem {
    fn from(error: LogError) -> Self {
        Self::Failed(error.to_string())
    }
}
