//! Other workflows, as children. They have limits and gates of their own, so these wait without one.

use serde_json::{Value, json};

use super::{About, Body, Move, Requirement, TaskContext};
use crate::pipeline::keys::{Shape, filled, fixed};
use crate::pipeline::plan::StepPlan;
use crate::{Context, delivery, pipeline, spec, text};

const NEEDS: &[Requirement] = &[Requirement::Repo, Requirement::Approvers];

pub(super) struct CallPipeline;
pub(super) struct CallSpec;
pub(super) struct CallDelivery;

impl Body for CallPipeline {
    fn about(&self) -> About {
        let keys = const {
            &[
                fixed("pipeline", Shape::Name, "It needs a manual trigger").required(),
                filled("inputs", Shape::Table, "Its inputs"),
            ]
        };
        About {
            name: "pipeline",
            does: "Runs another pipeline, and gives its result",
            keys,
            needs: &[],
        }
    }

    fn callee<'a>(&self, step: &'a StepPlan) -> Option<&'a str> {
        step.params.get("pipeline")?.as_str()
    }

    fn begin(&self, task: TaskContext, _: &Context) -> Move {
        let params = pipeline::Params {
            pins: task.pins.within(task.step),
            name: task.text("pipeline").into(),
            inputs: task.arguments["inputs"].as_object().cloned().unwrap_or_default(),
            fired: None,
            source: None,
            gives_up: task.step.handles_failure(),
        };
        Move::Call(pipeline::KIND, json!(params))
    }
}

impl Body for CallSpec {
    fn about(&self) -> About {
        let keys = const {
            &[
                filled(
                    "request",
                    Shape::OneOf(&["feat", "fix", "refactor"]),
                    "`feat` unless given",
                ),
                filled("text", Shape::Text, "What is wanted").required(),
                filled("fields", Shape::Table, "The form's fields"),
            ]
        };
        About {
            name: "spec",
            does: "Drafts an issue for approval, and gives its number and url",
            keys,
            needs: NEEDS,
        }
    }

    fn begin(&self, task: TaskContext, _: &Context) -> Move {
        let kind = serde_json::from_value(Value::from(task.given("request").unwrap_or("feat")));
        let Ok(kind) = kind else { return Move::Fail(text!(pipeline_no_such_request)) };
        let fields = task.texts_by_name("fields");
        Move::Call(spec::KIND, json!(spec::Params::new(kind, task.text("text"), fields)))
    }
}

impl Body for CallDelivery {
    fn about(&self) -> About {
        let keys = const {
            &[
                filled("issue", Shape::Count(u64::MAX), "Its number").required(),
                fixed("agent", Shape::Text, "In place of the repository's"),
            ]
        };
        let does = "Delivers an issue, and gives its pull request's number and url, and whether it was merged";
        About { name: "delivery", does, keys, needs: NEEDS }
    }

    fn begin(&self, task: TaskContext, _: &Context) -> Move {
        let issue = task.arguments["issue"].as_u64().unwrap_or_default();
        let params = delivery::Params::new(issue, task.given("agent").map(String::from));
        Move::Call(delivery::KIND, json!(params))
    }
}
