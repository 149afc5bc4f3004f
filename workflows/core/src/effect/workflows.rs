//! Other workflows. The runtime answers these calls itself.

use tollgate_events::WorkflowId;
use tollgate_events::discussion::Statement;

use super::port::port;
use crate::card::View;
use crate::{Input, Target};

port! {
    pub trait Workflows for WorkflowsCall => Fallible;
    repeatable {
        /// A start happens once, and any other input may come too late.
        fn send_input(SendInput) -> ();
        /// Gives `false` if no open workflow is there to take it.
        fn send_once(SendOnce) -> bool;
        /// Gives those of them that have ended or do not exist.
        fn find_ended(FindEnded) -> Vec<WorkflowId>;
        /// Gives a list for each workflow: its own view, and then its children's.
        fn view_group(ViewGroup) -> Vec<Vec<View>>;
        /// It is empty if the workflow is gone.
        fn read_discussion(ReadDiscussion) -> Vec<Statement>;
    }
}

#[derive(Clone, Debug)]
pub struct SendInput {
    pub to: WorkflowId,
    pub input: Box<Input>,
}

#[derive(Clone, Debug)]
pub struct SendOnce {
    pub to: Target,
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

#[derive(Clone, Debug)]
pub struct ReadDiscussion {
    pub of: WorkflowId,
}
