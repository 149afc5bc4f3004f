//! Dispatching a CI workflow, once, and reading its run until that ends.

use std::time::Duration;

use serde_json::{Value, json};
use strum::FromRepr;
use tollgate_events::pipeline::Need;

use super::human::{ask_about_new_commit, on_new_commit};
use super::{About, Activity, Body, Move, Requirement, TaskContext, work};
use crate::ci::{self, RunState};
use crate::effect::{Dispatch, Dispatched};
use crate::pipeline::keys::{Key, Shape, filled, fixed};
use crate::pipeline::pins::{Movable, Use};
use crate::pipeline::plan::StepPlan;
use crate::{Answer, Approved, Context, text};

#[derive(FromRepr)]
#[repr(u32)]
enum Phase {
    Dispatch = 0,
    Follow = 1,
}

pub(in crate::pipeline) const REF: Key =
    filled("ref", Shape::Text, "A branch or a tag. The default branch unless given");

pub(super) struct Ci;

fn used(step: &StepPlan, arguments: &Value) -> Use {
    let name = arguments[REF.name].as_str().filter(|name| !name.trim().is_empty());
    Use::by_step(step, Movable::Ref(name.map(String::from)))
}

impl Body for Ci {
    fn about(&self) -> About {
        let keys = const {
            &[
                fixed("workflow", Shape::Text, "Its file's name, such as \"build.yml\"").required(),
                REF,
                filled("inputs", Shape::Table, "Its inputs"),
            ]
        };
        About {
            name: "ci",
            does: "Runs a CI workflow, and fails unless that succeeds",
            keys,
            needs: &[Requirement::Repo],
        }
    }

    fn is_once(&self, _: &StepPlan) -> bool {
        true
    }

    fn uses(&self, step: &StepPlan, arguments: &Value) -> Option<Use> {
        Some(used(step, arguments))
    }

    fn time_limit(&self, _: &Value) -> Option<Duration> {
        Some(ci::USUAL_TIME_LIMIT)
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, phase: u32) -> Option<Activity<'a>> {
        let commit = task.pins.get(&used(task.step, task.arguments));
        match Phase::from_repr(phase)? {
            Phase::Dispatch => Some(dispatch(task, commit)),
            Phase::Follow => follow(task, commit),
        }
    }

    fn on_decision(&self, task: TaskContext, answer: &Answer, _: &Context) -> Move {
        on_new_commit(task, used(task.step, task.arguments), answer, work(Phase::Dispatch as u32))
    }
}

fn dispatch(task: TaskContext<'_>, commit: Option<String>) -> Activity<'_> {
    let activity = ci::dispatch(move |_| {
        Some(Approved::by_template(Dispatch {
            workflow: task.text("workflow").into(),
            git_ref: task.given(REF.name).map(String::from),
            commit,
            inputs: task.texts_by_name("inputs"),
        }))
    });
    activity.map(move |dispatched, context| match dispatched {
        Dispatched::Started(run) => {
            let poll = Need::Poll { phase: Phase::Follow as u32, since: context.now };
            Move::Needs(poll, json!({ "id": run.id, "url": run.url }))
        }
        Dispatched::RefMoved { commit } => {
            ask_about_new_commit(task, &used(task.step, task.arguments), &commit, context)
        }
    })
}

fn follow(task: TaskContext<'_>, commit: Option<String>) -> Option<Activity<'_>> {
    let name = text!(pipeline_ci_name, workflow = task.text("workflow"));
    let started = ci::Started { name, id: task.memo["id"].as_u64()?, commit, until: task.deadline };
    Some(ci::follow(started).map(|state, _| match state {
        RunState::Running => Move::Stay,
        RunState::Succeeded(run) => Move::Done(json!({ "id": run.id, "url": run.url })),
        RunState::Failed(why) => Move::Fail(why.and(text!(pipeline_ci_retry))),
    }))
}
