//! Reading from and writing to the run's repository on its forge.

use std::collections::BTreeSet;

use serde_json::json;
use tollgate_events::Timestamp;
use tollgate_events::forge::NewIssue;

use super::{About, Activity, Body, FIRST_PHASE, Move, Requirement, TaskContext, gives, work};
use crate::effect::{self, Query, Topic};
use crate::markdown::{clip, disarm_line, without_marker};
use crate::pipeline::keys::{Key, Shape, filled, span};
use crate::pipeline::plan::StepPlan;
use crate::{Approved, Context, text, times};

/// GitHub takes 65,536, with the credit and the marker.
const MAX_TEXT_CHARS: usize = 64_000;
const REPO: &[Requirement] = &[Requirement::Repo];
const NUMBER: Shape = Shape::Count(u64::MAX);
const ISSUE: Key = filled("issue", NUMBER, "An issue's number");
const PR: Key = filled("pr", NUMBER, "A pull request's number, in place of `issue`");

pub(super) struct List {
    pub(super) pulls: bool,
}
pub(super) struct Comment;
pub(super) struct Label;
pub(super) struct CreateIssue;

fn topic(task: TaskContext) -> Option<Topic> {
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

impl List {
    /// A span counts back from the run's start, so that every try asks the same.
    fn since(task: TaskContext, context: &Context) -> Option<Timestamp> {
        let before = |span| context.started_at - span;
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
        let (name, does) = match self.pulls {
            true => ("list_prs", "Gives a list of pull requests"),
            false => ("list_issues", "Gives a list of issues"),
        };
        About { name, does, keys, needs: REPO }
    }

    fn begin(&self, task: TaskContext, context: &Context) -> Move {
        if task.given("since").is_some() && Self::since(task, context).is_none() {
            Move::Fail(text!(pipeline_bad_since))
        } else if !self.pulls && task.text("state") == "merged" {
            Move::Fail(text!(pipeline_issue_never_merged))
        } else {
            work(FIRST_PHASE)
        }
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, _: u32) -> Option<Activity<'a>> {
        gives(move |context| {
            let query = Query {
                pulls: self.pulls,
                state: serde_json::from_value(task.given("state").unwrap_or("open").into()).ok(),
                labels: task.texts("labels"),
                since: Self::since(task, context),
                limit: task.arguments["limit"].as_u64().unwrap_or(50) as usize,
            };
            Some(effect::List { repo: context.origin.repo.clone()?, query })
        })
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

    fn begin(&self, task: TaskContext, _: &Context) -> Move {
        task.refuse_length("text", MAX_TEXT_CHARS).unwrap_or(work(FIRST_PHASE))
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, _: u32) -> Option<Activity<'a>> {
        gives(move |context| {
            let body = without_marker(&task.markdown("text"));
            Some(effect::Comment { repo: context.origin.repo.clone()?, on: topic(task)?, body })
        })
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

    fn work<'a>(&'a self, task: TaskContext<'a>, _: u32) -> Option<Activity<'a>> {
        gives(move |context| {
            let (repo, on) = (context.origin.repo.clone()?, topic(task)?);
            let (add, remove) = (task.texts("add"), task.texts("remove"));
            Some(effect::Label { repo, on, add, remove, unless: Vec::new() })
        })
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

    fn begin(&self, task: TaskContext, _: &Context) -> Move {
        let refusal =
            task.refuse_length("title", 250).or_else(|| task.refuse_length("text", MAX_TEXT_CHARS));
        refusal.unwrap_or(work(FIRST_PHASE))
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, _: u32) -> Option<Activity<'a>> {
        let call = move |context: &Context| {
            let repo = context.origin.repo.clone()?;
            let issue = NewIssue {
                repo: repo.clone(),
                title: clip(&disarm_line(task.text("title"), &mut BTreeSet::new()), 256),
                body: without_marker(&task.markdown("text")),
                labels: task.texts("labels"),
                issue_type: None,
                relation: None,
            };
            let credit =
                context.language().markdown(&text!(pipeline_credit, step = &task.step.name));
            Some(effect::CreateIssue { repo, issue: Approved::by_template(issue), credit })
        };
        Some(Activity::new(call, |created, _| Ok(Move::Done(json!(created.issue)))))
    }
}
