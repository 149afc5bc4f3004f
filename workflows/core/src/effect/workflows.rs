//! Other workflows. The runtime answers these calls itself.

use tollgate_events::WorkflowId;

use super::port::port;
use crate::Input;
use crate::card::View;

port! {
    pub trait Workflows for WorkflowsCall => Fallible;
    repeatable {
        /// A start happens once, and any other input may come too late.
        fn send_input(SendInput) -> ();
        /// Gives `false` if nobody holds the claim.
        fn send_to_holder(SendToHolder) -> bool;
        /// Gives those of them that have ended or do not exist.
        fn find_ended(FindEnded) -> Vec<WorkflowId>;
        /// Gives a list for each workflow: its own view, and then its children's.
        fn view_group(ViewGroup) -> Vec<Vec<View>>;
    }
}

#[derive(Clone, Debug)]
pub struct SendInput {
    pub to: WorkflowId,
    pub input: Box<Input>,
}

#[derive(Clone, Debug)]
pub struct SendToHolder {
    pub claim: String,
    pub idempotency_key: String,
    pub input: Box<Input>,
}

#[derive(Clone, Debug)]
pub struct FindEnded {
    pub among: Vec<WorkflowId>,
}

/// Views each member of a group, and the workflow `also`.
#[derive(Clone, Debug)]
pub struct ViewGroup {
    pub group: String,
    pub also: Option<WorkflowId>,
}
