//! Dispatching a CI workflow, once, and reading its run until that ends.

use std::time::Duration;

use serde_json::{Value, json};
use tollgate_events::pipeline::Need;
use tollgate_events::run::Class;

use super::forge::on_forge;
use super::human::{ask_about_new_commit, on_new_commit};
use super::{About, Body, Brief, Move, News, Requirement, USUAL_PATIENCE, unpaid, work};
use crate::effect::{CiRun, Dispatch, Effect, ForgeCall, Output};
use crate::pipeline::keys::{Key, Shape, filled, fixed, text_of};
use crate::pipeline::pins::{Movable, Use};
use crate::pipeline::plan::StepPlan;
use crate::{Approved, Refusal};

const DISPATCH: u32 = 0;
const READ: u32 = 1;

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

    fn patience(&self, _: &Value) -> Option<Duration> {
        Some(USUAL_PATIENCE)
    }

    fn begin(&self, _: &Brief) -> Move {
        work(DISPATCH, Class::Once)
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        let call = match task.phase {
            DISPATCH => ForgeCall::Dispatch(Approved::by_template(Dispatch {
                workflow: task.text("workflow").into(),
                git_ref: task.given(REF.name).map(String::from),
                commit: task.pins.get(&used(task.step, task.arguments)),
                inputs: task.texts_by_name("inputs"),
            })),
            _ => ForgeCall::ReadRun { id: task.memo["id"].as_u64()? },
        };
        on_forge(task, call)
    }

    fn take(&self, task: &Brief, news: News) -> Result<Move, Refusal> {
        let run: CiRun = match news {
            News::Time => {
                return Ok(Move::Needs(unpaid(READ, Class::Repeatable), task.memo.clone()));
            }
            News::Output(Output::RefMoved { commit }) => {
                return Ok(ask_about_new_commit(task, &used(task.step, task.arguments), commit));
            }
            News::Decision { choice, by } => {
                let used = used(task.step, task.arguments);
                return Ok(on_new_commit(task, used, choice, by, self.begin(task)));
            }
            News::Output(output) => output.data().ok_or_else(Refusal::wrong_output)?,
            _ => return Err(Refusal::wrong_output()),
        };
        Ok(match run.conclusion.as_deref() {
            None => {
                let next = task.context.now + task.context.policy.delivery.poll_every;
                Move::Needs(Need::Time(next), json!({ "id": run.id, "url": run.url }))
            }
            Some("success") => Move::Done(json!({ "id": run.id, "url": run.url })),
            Some(other) => {
                let jobs = run.failed_jobs.iter().map(|job| format!(" The job {job} has failed."));
                Move::Fail(format!(
                    "The CI run {} has ended with: {other}.{}",
                    run.url,
                    String::from_iter(jobs)
                ))
            }
        })
    }

    fn expired(&self, task: &Brief) -> Option<Move> {
        let url = text_of(task.memo.get("url")?);
        Some(Move::Fail(format!("The CI run {url} has not ended in time. A retry starts another.")))
    }
}
