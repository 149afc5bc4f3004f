//! What the runtime is given.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tollgate_events::{Timestamp, WorkflowId};
use tollgate_workflows::effect::{Failure, Port};
use tollgate_workflows::{Catalog, Policy};

use crate::{Journal, Link};

pub struct Options {
    pub journal: Journal,
    pub catalog: Catalog,
    pub policy: Policy,
    pub clock: Arc<dyn Clock>,
    pub links: BTreeMap<Port, Link>,
    /// Work for a port that has no link fails with this.
    pub missing: BTreeMap<Port, Failure>,
    pub scope: Scope,
    pub tuning: Tuning,
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    /// Later ids sort after earlier ones.
    fn new_id(&self) -> WorkflowId;
}

/// The disk that holds the log. It is asked before every input and every sync.
pub trait Disk: Send + Sync {
    fn room(&self) -> Room;

    /// For when there is no room: frees what is kept back for a Cancel, and says whether a few
    /// records can be written now.
    fn make_room_for_cancel(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Room {
    Plenty,
    /// No new workflow is taken, so that those under way can finish.
    Low,
    /// No input but Cancel is taken, and nothing else is written.
    None,
}

/// Whose work this process runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// Every workflow's, including what was owed at start-up and what deadlines bring.
    Everything,
    /// Only that of terminal workflows, and only when they are spoken to.
    Terminal,
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Tuning {
    /// The pause after a first failure. Each further one triples it, up to five minutes.
    pub retry_delay: Duration,
    /// How long a service gets to show what it may have created, before we look for it.
    pub lookup_delay: Duration,
    /// Inputs that may wait for their turn at once. More are refused.
    pub max_inputs: usize,
    /// Workflows that may run effects at once. The work of others stays in the log until then.
    pub max_working: usize,
    /// Workflows with nothing to do that stay in memory.
    pub max_idle: usize,
    /// How long a workflow is kept after it has ended. `None` is for ever.
    pub retention: Option<Duration>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            retry_delay: Duration::from_secs(1),
            lookup_delay: Duration::from_secs(10),
            max_inputs: 2048,
            max_working: 2048,
            max_idle: 256,
            retention: None,
        }
    }
}
