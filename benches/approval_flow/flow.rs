//! The workload as a workflow: step, step, wait for a person, step, wait for a person, step.

use std::time::Duration;

use serde::Serialize;
use tollgate_events::run::{Choice, ChoiceKind, Deciders, Origin, Question};
use tollgate_events::{CodecError, Family, StoredEvent, WorkflowId};
use tollgate_workflows::effect::ReadDesign;
use tollgate_workflows::{
    Activity, Answer, Command, Commands, Context, Instance, Policy, Refusal, Run, Summary,
    Workflow, keys,
};

/// `w` waits, and `s` is a step.
pub(crate) const PLAN: &str = "sswsws";

#[derive(Debug, Serialize)]
pub(crate) struct Flow {
    plan: Vec<u8>,
    done: usize,
    bytes: usize,
}

keys! {
    pub(crate) enum Work {
        "step" => Step { place: usize },
    }
}

keys! {
    pub(crate) enum Gate {
        "gate" => Approval,
    }
}

/// First the plan, and then what each of its stages gave.
pub(crate) struct Advanced(String);

pub(crate) fn catalog(_kind: &str, id: WorkflowId) -> Option<Box<dyn Instance>> {
    Some(Box::new(Run::<Flow>::new(id)))
}

impl Family for Advanced {
    fn encode(&self) -> StoredEvent {
        StoredEvent { name: "flow.advanced".into(), version: 1, payload: self.0.clone().into() }
    }

    fn decode(stored: &StoredEvent) -> Result<Option<Self>, CodecError> {
        Ok(Some(Self(String::from_utf8_lossy(&stored.payload).into())))
    }
}

impl Workflow for Flow {
    const KIND: &str = "flow";
    type Policy = Policy;
    type Params = String;
    type Event = Advanced;
    type Work = Work;
    type Gate = Gate;
    type Message = ();

    fn start(plan: String, _: &Context) -> Result<Advanced, Refusal> {
        Ok(Advanced(plan))
    }

    fn from_first(Advanced(plan): Advanced, _: &Origin) -> Option<Self> {
        Some(Self { plan: plan.into(), done: 0, bytes: 0 })
    }

    fn evolve(&mut self, Advanced(given): Advanced) {
        (self.done, self.bytes) = (self.done + 1, self.bytes + given.len());
    }

    fn pending(&self) -> Vec<Work> {
        let is_step = self.plan.get(self.done) == Some(&b's');
        Vec::from_iter(is_step.then_some(Work::Step { place: self.done }))
    }

    /// Any call that is repeatable and has no budget to check stands for a step.
    fn activity(&self, _: Work) -> Option<Activity<'_, Policy, Commands<Self>>> {
        let call = ReadDesign { file: String::new(), node: String::new() };
        Some(Activity::new(|_| Some(call), |reading, _| Ok(self.advance(reading.text))))
    }

    fn on_answer(&self, _: Gate, _: &Answer, _: &Context) -> Result<Commands<Self>, Refusal> {
        Ok(self.advance(String::new()))
    }

    fn gate_lifetime(policy: &Policy) -> Duration {
        policy.gate_lifetime
    }

    fn summary(&self) -> Summary {
        Summary { title: "approval".into(), step: self.done.into(), ..Summary::default() }
    }
}

impl Flow {
    fn advance(&self, given: String) -> Commands<Self> {
        let next = match self.plan.get(self.done + 1) {
            Some(b'w') => Some(Command::Ask(Gate::Approval, question())),
            Some(_) => None,
            None => {
                Some(Command::Complete { outcome: (self.bytes + given.len()).into(), link: None })
            }
        };
        [Command::Record(Advanced(given))].into_iter().chain(next).collect()
    }
}

fn question() -> Question {
    let approve = Choice::new("approve", "Approve".into(), ChoiceKind::Approves);
    Question::new("Go on?".into(), "The result so far".into(), vec![approve], Deciders::default())
}
