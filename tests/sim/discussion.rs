//! Messages to runs. Each one that is acknowledged reaches a model or is answered as not delivered,
//! and none by a bystander reaches a model. That none passes a gate is checked at each gated call.

use std::collections::{BTreeMap, BTreeSet};

use tollgate_actors::Engine;
use tollgate_events::Family;
use tollgate_events::WorkflowId;
use tollgate_events::run::RunEvent;
use tollgate_workflows::effect::{AgentCall, AgentTurn, Attempt, Job};
use tollgate_workflows::live::{Action, Doing, LiveProgress};
use tollgate_workflows::{Addressee, Arrival, ChatMessage, Policy, Steering, english};

use crate::people::{APPROVER, OPERATOR, caller};
use crate::services::workflow_of;
use crate::world::{Process, World};

const BYSTANDER: &str = "bystander";

#[derive(Default)]
pub(crate) struct Discussions {
    /// By their texts, no two of which are alike.
    acknowledged: BTreeMap<String, WorkflowId>,
    reached: BTreeSet<String>,
    /// The run whose agent has most lately begun a long turn.
    at_work: Option<WorkflowId>,
    /// By marker: what the running agent has been told beside its prompt.
    steered: BTreeMap<String, Steering>,
}

impl World {
    pub(crate) fn is_an_agent_at_work(&self) -> bool {
        self.discussions.at_work.is_some()
    }

    pub(crate) fn someone_writes(&mut self, requester: &str) -> Option<Arrival> {
        let workflow =
            self.discussions.at_work.take().or_else(|| self.rng.choice(self.people.workflows()))?;
        let by =
            [APPROVER, APPROVER, APPROVER, OPERATOR, requester, BYSTANDER][self.rng.usize(..6)];
        let number = self.people.sent.len();
        let message = ChatMessage {
            by: caller(by),
            to: if self.rng.u32(..4) == 0 { Addressee::Anyone } else { Addressee::Tollgate },
            text: format!("approve, says {by} in message {number}."),
            id: (by != OPERATOR).then(|| format!("m{number}")),
            has_files: self.rng.u32(..4) == 0,
        };
        Some(Arrival::Message { workflow, message })
    }

    pub(crate) fn note_acknowledged(&mut self, workflow: WorkflowId, message: &ChatMessage) {
        if message.to == Addressee::Tollgate {
            self.discussions.acknowledged.insert(message.text.clone(), workflow);
        }
    }

    /// A model has been given this text.
    pub(crate) fn note_told(&mut self, told: &str) {
        if told.contains(&format!("says {BYSTANDER} ")) {
            self.violate("only words with authority reach a model".into());
        }
        let texts = self.people.sent.iter().filter_map(|arrival| match arrival {
            Arrival::Message { message, .. } => Some(&message.text),
            _ => None,
        });
        self.discussions.reached.extend(texts.filter(|text| told.contains(*text)).cloned());
    }

    /// With all that the agent has been told.
    pub(crate) fn end_turn(
        &mut self,
        call: &AgentCall,
        job: &Job,
        said: String,
    ) -> (AgentTurn, String) {
        let steered =
            self.discussions.steered.remove(&job.marker).filter(|it| it.through > call.through);
        let heard = steered.as_ref().map_or(call.through, |it| it.through);
        let told = format!("{}\n{}", call.prompt, steered.map(|it| it.text).unwrap_or_default());
        self.note_told(&told);
        let question =
            self.fault("agent that asks", 0.08).then_some("\nQUESTION: Which?\n- This\n- That");
        let turn = AgentTurn { said: said + question.unwrap_or_default(), heard, session: None };
        (turn, told)
    }
}

impl Process {
    /// An agent works for a while, shows it, and may be one that can be steered.
    pub(crate) async fn work_beside_people(
        &self,
        call: &AgentCall,
        Attempt { job, meter }: &Attempt,
    ) {
        let doing = Some(Doing { action: Action::Run, subject: "make".into() });
        meter.show(LiveProgress { doing, ..LiveProgress::default() }).await;
        self.reach()
            .iter_mut()
            .for_each(|world| drop(world.discussions.steered.remove(&job.marker)));
        if self.world().fault("long turn", 0.2) {
            self.world().discussions.at_work = Some(workflow_of(job));
            self.pause(40_000).await;
        }
        let steering = meter.steering(call.through).await;
        if let Some((mut world, steering)) = self.reach().zip(steering)
            && world.rng.u32(..4) > 0
        {
            world.count("message in the middle of a turn");
            world.discussions.steered.insert(job.marker.clone(), steering);
        }
    }
}

pub(crate) fn every_message_is_delivered_or_answered(process: &Process, engine: &Engine<Policy>) {
    let acknowledged = process.world().discussions.acknowledged.clone();
    for (text, workflow) in acknowledged {
        let (history, mut world) = (engine.log().history(workflow).unwrap(), process.world());
        let mut events = history.iter().flat_map(|record| &record.events);
        let is_answered = events.clone().any(|event| {
            matches!(RunEvent::decode(event), Ok(Some(RunEvent::NoticeAdded { text: notice, .. }))
                if english(&notice).contains("not delivered") && english(&notice).contains(&text))
        });
        // Without a model, feedback goes into the draft as it is.
        let is_in_draft = events.any(|event| {
            event.name == "spec.drafted" && String::from_utf8_lossy(&event.payload).contains(&text)
        });
        if world.discussions.reached.contains(&text) || is_in_draft {
            world.count("message that reached a model");
        } else if is_answered {
            world.count("message that was not delivered");
        } else if !history.first().is_none_or(|record| record.is_tombstone()) {
            world.violate(format!("a message is delivered or answered: “{text}” to {workflow}"));
        }
    }
}
