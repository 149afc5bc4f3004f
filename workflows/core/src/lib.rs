//! What every kind of workflow is built on. It knows no kind, reads no clock, draws no random
//! number and does no I/O: inputs and the time go in, events and descriptions of work come out.
//!
//! A [`Workflow`] holds what is particular to one kind. [`Run`] wraps it with what all kinds
//! share, and the runtime drives that through [`Instance`].

mod activity;
pub mod card;
mod command;
mod context;
mod cost;
mod discussion;
pub mod effect;
mod graph;
mod input;
mod key;
pub mod live;
mod policy;
mod refusal;
pub mod reply;
mod run;
mod secrets;
mod workflow;

pub use activity::{Activity, GivenUp};
pub use command::{Command, Commands, record};
pub use context::Context;
pub use cost::{CostTotal, estimate_advice, spent_text};
pub use discussion::{Discussion, MAX_EARLIER_STATEMENT_CHARS, MAX_PICTURES, Steering};
pub use graph::{Step, StepState, step_of};
pub use input::{
    Addressee, Answer, Caller, ChatMessage, ChildEnd, Input, MAX_TEXT_CHARS, Progress, Readiness,
    Report, Start, Target, Ticket,
};
pub use key::{Key, KeyPart};
pub use policy::{Budget, CorePolicy, LOGIN_SIGN};
pub use refusal::{Entitled, Refusal};
pub use run::{
    Approved, BUDGET_GATE, CANCEL, Catalog, Decision, GO_ON, IN_ADVANCE, Inspection, Instance,
    POLLING_GROUP, PendingEffect, REJECT, REOPEN, RETRY, Run, ScheduledPoll, Shown, TurnContext,
    account_of_day, addressed, asking_group, guest_address, outage_group, replay, thread_address,
};
pub use secrets::Secrets;
pub use tollgate_text::{Language, Text, duration, english, markdown, text};
pub use workflow::{MadeBy, Notification, Poll, Recipient, Summary, Workflow, WrittenChoice};
