//! Reading from and writing to the run's repository on its forge.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_events::forge::NewIssue;
use tollgate_events::run::Class;

use super::{About, Body, Brief, Move, News, Requirement, plainly, work};
use crate::effect::{Effect, ForgeCall, Output, Query, Topic};
use crate::markdown::{clip, disarm_line, literal, without_marker};
use crate::pipeline::keys::{Key, Shape, filled, span};
use crate::pipeline::plan::StepPlan;
use crate::{Approved, Refusal, times};

/// GitHub takes 65,536, with the credit and the marker.
const MAX_TEXT_CHARS: usize = 64_000;
const MAX_DIFF_CHARS: u64 = 200_000;
const REPO: &[Requirement] = &[Requirement::Repo];
const NUMBER: Shape = Shape::Count(u64::MAX);
const ISSUE: Key = filled("issue", NUMBER, "An issue's number");
const PR: Key = filled("pr", NUMBER, "A pull request's number, in place of `issue`");

pub(super) struct ReadPull;
pub(super) struct List {
    pub(super) pulls: bool,
}
pub(super) struct Comment;
pub(super) struct Label;
pub(super) struct CreateIssue;

pub(super) fn on_forge(task: &Brief, call: ForgeCall) -> Option<Effect> {
    Some(Effect::Forge(task.context.origin.repo.clone()?, call))
}

fn topic(task: &Brief) -> Option<Topic> {
    let number = |key: Key| task.arguments[key.name].as_u64();
    number(ISSUE).map(Topic::Issue).or(number(PR).map(Topic::Pull))
}

/// A number alone would not do, since a forge can number the two apart.
fn check_topic(step: &StepPlan) -> Result<(), (&'static str, String)> {
    match step.params.contains_key(ISSUE.name) == step.params.contains_key(PR.name) {
        true => Err(("body", "It needs exactly one of `issue` and `pr`.".into())),
        false => Ok(()),
    }
}

fn credit(task: &Brief) -> String {
    format!("By the Tollgate pipeline step {}.", literal(&task.step.name))
}

impl Body for ReadPull {
    fn read_heads(&self, _: &Value, _: &Value, pull: &Value) -> Vec<(u64, String)> {
        Vec::from_iter(pull["number"].as_u64().zip(pull["head"].as_str().map(String::from)))
    }

    fn about(&self) -> About {
        let keys = const {
            &[
                filled("pr", NUMBER, "A pull request's number").required(),
                filled("max_diff_chars", Shape::Count(MAX_DIFF_CHARS), "100,000 unless given"),
            ]
        };
        About {
            name: "read_pr",
            does: "Gives a pull request with its files and its diff",
            keys,
            needs: REPO,
        }
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        let max_diff_chars = task.arguments["max_diff_chars"].as_u64().unwrap_or(100_000) as usize;
        on_forge(
            task,
            ForgeCall::ViewPull { number: task.arguments["pr"].as_u64()?, max_diff_chars },
        )
    }
}

impl List {
    /// A span counts back from the run's start, so that every try asks the same.
    fn since(task: &Brief) -> Option<Timestamp> {
        let before = |span| task.context.started_at - span;
        span(&task.arguments["since"]).map(before).or_else(|| times::parse(task.text("since")))
    }
}

impl Body for List {
    fn about(&self) -> About {
        let keys = const {
            &[
                filled(
                    "state",
                    Shape::OneOf(&["open", "closed", "merged", "all"]),
                    "`open` unless given",
                ),
                filled("labels", Shape::Texts, "It has all of these"),
                filled(
                    "since",
                    Shape::Text,
                    "Changed or merged since a time, or within a span such as \"7days\"",
                ),
                filled("limit", Shape::Count(200), "50 unless given"),
            ]
        };
        match self.pulls {
            true => {
                About { name: "list_prs", does: "Gives a list of pull requests", keys, needs: REPO }
            }
            false => {
                About { name: "list_issues", does: "Gives a list of issues", keys, needs: REPO }
            }
        }
    }

    fn begin(&self, task: &Brief) -> Move {
        if task.given("since").is_some() && Self::since(task).is_none() {
            Move::Fail("`since` has to be a span such as \"7days\", or a time such as 2026-01-31T09:00:00Z.".into())
        } else if !self.pulls && task.text("state") == "merged" {
            Move::Fail("An issue is never merged. Use `closed`.".into())
        } else {
            work(0, Class::Repeatable)
        }
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        let query = Query {
            pulls: self.pulls,
            state: serde_json::from_value(task.given("state").unwrap_or("open").into()).ok(),
            labels: task.texts("labels"),
            since: Self::since(task),
            limit: task.arguments["limit"].as_u64().unwrap_or(50) as usize,
        };
        on_forge(task, ForgeCall::List(query))
    }
}

impl Body for Comment {
    fn about(&self) -> About {
        let keys = const { &[ISSUE, PR, filled("text", Shape::Text, "Markdown").required()] };
        About { name: "comment", does: "Comments on an issue or a pull request", keys, needs: REPO }
    }

    fn check(&self, step: &StepPlan) -> Result<(), (&'static str, String)> {
        check_topic(step)
    }

    fn begin(&self, task: &Brief) -> Move {
        task.misfit("text", MAX_TEXT_CHARS).unwrap_or(work(0, Class::Findable))
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        let body = without_marker(&task.markdown("text"));
        on_forge(task, ForgeCall::Comment { on: topic(task)?, body })
    }
}

impl Body for Label {
    fn about(&self) -> About {
        let keys = const {
            &[
                ISSUE,
                PR,
                filled("add", Shape::Texts, "Labels"),
                filled("remove", Shape::Texts, "Labels"),
            ]
        };
        About {
            name: "label",
            does: "Changes the labels of an issue or a pull request",
            keys,
            needs: REPO,
        }
    }

    fn check(&self, step: &StepPlan) -> Result<(), (&'static str, String)> {
        match ["add", "remove"].iter().any(|key| step.params.contains_key(*key)) {
            true => check_topic(step),
            false => Err(("body", "`label` needs `add` or `remove`.".into())),
        }
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        on_forge(
            task,
            ForgeCall::Label {
                on: topic(task)?,
                add: task.texts("add"),
                remove: task.texts("remove"),
                unless: Vec::new(),
            },
        )
    }
}

impl Body for CreateIssue {
    fn about(&self) -> About {
        let keys = const {
            &[
                filled("title", Shape::Text, "One line").required(),
                filled("text", Shape::Text, "Markdown").required(),
                filled("labels", Shape::Texts, "Labels"),
            ]
        };
        About {
            name: "create_issue",
            does: "Creates an issue, and gives its number and url",
            keys,
            needs: REPO,
        }
    }

    fn begin(&self, task: &Brief) -> Move {
        let misfit = task.misfit("title", 250).or_else(|| task.misfit("text", MAX_TEXT_CHARS));
        misfit.unwrap_or(work(0, Class::Findable))
    }

    fn effect(&self, task: &Brief) -> Option<Effect> {
        let issue = NewIssue {
            repo: task.context.origin.repo.clone()?,
            title: clip(&disarm_line(task.text("title"), &mut BTreeSet::new()), 256),
            body: without_marker(&task.markdown("text")),
            labels: task.texts("labels"),
            issue_type: None,
            relation: None,
        };
        on_forge(
            task,
            ForgeCall::CreateIssue { issue: Approved::by_template(issue), credit: credit(task) },
        )
    }

    fn take(&self, _: &Brief, news: News) -> Result<Move, Refusal> {
        match news {
            News::Output(Output::Created { issue, .. }) => Ok(Move::Done(json!(issue))),
            other => plainly(other),
        }
    }
}
