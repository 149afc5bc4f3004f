//! The rules, as pure functions. Nothing here reads a clock, draws a random number or does I/O:
//! inputs and the time go in, events and descriptions of work come out.
//!
//! A [`Workflow`] holds what is particular to one kind. [`Run`] wraps it with what all kinds
//! share, and the runtime drives that through [`Instance`].

pub mod card;
pub mod conversation;
mod cost;
pub mod delivery;
pub mod effect;
pub mod errand;
mod input;
pub mod markdown;
pub mod pipeline;
mod policy;
mod refusal;
mod reply;
mod route;
mod run;
mod secrets;
pub mod spec;
mod steps;
mod template;
#[cfg(test)]
mod tests;
mod times;
pub mod triage;
mod workflow;

pub use cost::{CostTotal, estimate_advice};
pub use input::{Answer, Caller, ChildEnd, Input, Progress, Readiness, Report, Start, Ticket};
pub use policy::{Budget, ForgeTraits, IssueStyle, Policy, RepoPolicy};
pub use refusal::Refusal;
pub use route::{Arrival, Target, route};
pub use run::{
    Approved, BUDGET_GATE, CANCEL, Decision, Inspection, Instance, Moment, REJECT, RETRY, Run,
    STOPPING, account_of_day, outage_group, thread_address,
};
use run::{GO_ON, REOPEN};
pub use secrets::Secrets;
pub use steps::{Step, StepState, step_of};
pub use workflow::{Act, Context, Cue, Owed, Summary, Workflow};

use tollgate_events::log::{LogError, Marks};
use tollgate_events::{CodecError, Record, WorkflowId};

/// The choices of the gates that come only sometimes.
pub const SKIPPABLE_CHOICES: [&str; 6] =
    [spec::CREATE_INDEPENDENT, spec::EXTEND_EXISTING, spec::BLOCK_EXISTING, RETRY, REOPEN, GO_ON];

/// Makes the empty state of a workflow of a named kind, or `None` for an unknown kind.
pub type Catalog = fn(kind: &str, id: WorkflowId) -> Option<Box<dyn Instance>>;

/// Every kind that ships with Tollgate.
pub fn catalog(kind: &str, id: WorkflowId) -> Option<Box<dyn Instance>> {
    match kind {
        spec::Spec::KIND => Some(Box::new(Run::<spec::Spec>::new(id))),
        delivery::Delivery::KIND => Some(Box::new(Run::<delivery::Delivery>::new(id))),
        pipeline::Pipeline::KIND => Some(Box::new(Run::<pipeline::Pipeline>::new(id))),
        triage::Triage::KIND => Some(Box::new(Run::<triage::Triage>::new(id))),
        conversation::Conversation::KIND => {
            Some(Box::new(Run::<conversation::Conversation>::new(id)))
        }
        errand::Errand::KIND => Some(Box::new(Run::<errand::Errand>::new(id))),
        _ => None,
    }
}

/// The state after a workflow's records, or `None` if there are none or it was removed.
pub fn replay(catalog: Catalog, history: &[Record]) -> Result<Option<Box<dyn Instance>>, LogError> {
    let Some(first) = history.first().filter(|first| !first.is_tombstone()) else {
        return Ok(None);
    };
    let mut instance = catalog(&first.kind, first.workflow).ok_or_else(|| {
        let problem = format!("this Tollgate has no workflow of the kind `{}`", first.kind);
        LogError::in_record(first, CodecError::Malformed(problem))
    })?;
    for record in history {
        instance.replay(record).map_err(|cause| LogError::in_record(record, cause))?;
    }
    Ok(Some(instance))
}

/// The marks that a history leads to.
pub fn marks(history: &[Record]) -> Result<Marks, LogError> {
    Ok(replay(catalog, history)?.map(|instance| instance.marks()).unwrap_or_default())
}
