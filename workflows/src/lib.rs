//! The kinds of workflow, each in its own folder, with the policy that they read. Like the core that
//! they are built on, they are pure functions: no clock, no randomness and no I/O.
//!
//! To add a kind, implement [`Workflow`], declare its events with `family!`, and list it in
//! [`catalog`] and in the export.

mod ci;
pub mod conversation;
pub mod delivery;
pub mod errand;
pub mod pipeline;
mod policy;
mod route;
pub mod spec;
mod template;
#[cfg(test)]
mod tests;
mod times;
pub mod triage;

pub use policy::{ForgeTraits, IssueStyle, Policy, RepoPolicy};
pub use route::Arrival;
pub use tollgate_core::*;

use tollgate_events::log::{IndexEntries, LogError};
use tollgate_events::run::Posted;
use tollgate_events::{Record, WorkflowId};

pub type Context<'a> = tollgate_core::Context<'a, Policy>;

/// The choices of the gates that come only sometimes.
pub const SKIPPABLE_CHOICES: [&str; 9] = [
    spec::CREATE_INDEPENDENT,
    spec::EXTEND_EXISTING,
    spec::BLOCK_EXISTING,
    delivery::DELIVER,
    delivery::RECHECK,
    delivery::PLAN_ANYWAY,
    RETRY,
    REOPEN,
    GO_ON,
];

/// Every kind that ships with Tollgate.
pub fn catalog(kind: &str, id: WorkflowId) -> Option<Box<dyn Instance>> {
    Some(match kind {
        spec::KIND => Box::new(Run::<spec::Spec>::new(id)),
        delivery::KIND => Box::new(Run::<delivery::Delivery>::new(id)),
        pipeline::KIND => Box::new(Run::<pipeline::Pipeline>::new(id)),
        triage::KIND => Box::new(Run::<triage::Triage>::new(id)),
        conversation::KIND => Box::new(Run::<conversation::Conversation>::new(id)),
        errand::KIND => Box::new(Run::<errand::Errand>::new(id)),
        _ => return None,
    })
}

/// The index entries that a history leads to.
pub fn index_entries(history: &[Record]) -> Result<IndexEntries, LogError> {
    Ok(replay(catalog, history)?.map(|instance| instance.index_entries()).unwrap_or_default())
}

/// Where a workflow's decisions are made, for readers on a forge.
fn whereabouts(context: &Context) -> Text {
    let in_thread =
        |root: &Posted| text!(place_thread, link = Text::link(text!(this_thread), &root.link));
    context.thread.map_or(text!(place_terminal), in_thread)
}
