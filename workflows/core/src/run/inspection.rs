//! A workflow's state, laid open for whoever debugs it.

use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_events::run::{Class, Status};
use tollgate_text::english;

use super::Live;
use super::gates::Gate;
use crate::{Step, StepState, Workflow, step_of};

#[derive(Debug)]
pub struct Inspection {
    /// Its shape follows the code, and is no stored format.
    pub state: Value,
    pub pending: Vec<PendingEffect>,
    pub deadline: Option<Timestamp>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PendingEffect {
    pub key: String,
    pub class: Class,
    pub paid: bool,
}

impl<W: Workflow> Live<W> {
    pub(super) fn inspect(&self) -> Inspection {
        let shared = &self.shared;
        let gate = |(name, Gate { revision, digest, state, .. }): (&String, &Gate)| {
            (name.clone(), json!({ "revision": revision, "sha256": digest, "state": state }))
        };
        let state = json!({
            "status": shared.status,
            "step": english(&shared.step),
            "spent": shared.spend.spent,
            "gates": Value::from_iter(shared.gates.0.iter().map(gate)),
            "work": shared.work,
            W::KIND: self.workflow,
        });
        let mut steps = self.workflow.steps();
        let is_active =
            |it: &&mut Step| matches!(it.state, StepState::Running | StepState::Waiting);
        let active = Vec::from_iter(steps.iter_mut().filter(is_active));
        let is_alone = active.len() == 1;
        active.into_iter().for_each(|step| step.state = self.state_of(step, is_alone));
        let describe = |key: String| PendingEffect {
            class: self.class_of(&key),
            paid: self.is_paid(&key),
            key,
        };
        Inspection {
            state,
            pending: self.pending().into_iter().map(describe).collect(),
            deadline: self.index_entries().deadline,
            steps,
        }
    }

    /// For an active step. A workflow does not know that its work has failed, or what it waits for.
    fn state_of(&self, step: &Step, is_alone: bool) -> StepState {
        let mut failed = self.shared.gates.standing().filter_map(Gate::failed_key);
        match self.shared.status {
            _ if self.shared.is_cancelled() => StepState::Cancelled,
            _ if failed.any(|key| step.work.iter().any(|work| work == step_of(key))) => {
                StepState::Failed
            }
            Status::Completed => StepState::Completed,
            Status::Waiting if is_alone => StepState::Waiting,
            Status::Running | Status::Waiting | Status::Failed | Status::Cancelled => step.state,
        }
    }
}
