//! The rules of the `errand` workflow, and the steps that its stories are told in.

mod builds;
mod cards;
mod schedules;

use serde_json::{Value, json};
use tollgate_events::errand::{Build, Order, Task, When};
use tollgate_events::log::group_claim;
use tollgate_events::run::{FailureKind, Status};

use super::steps::*;
use super::story::{Step, Story, given, id, posted};
use crate::effect::*;
use crate::{Entitled, Input, Refusal, Start, english};

fn both() -> Vec<Build> {
    let build = |target: &str, inputs| Build {
        target: target.into(),
        workflow: format!("{target}.yml"),
        inputs,
    };
    vec![build("ios", [("flavor".into(), "prod".into())].into()), build("android", [].into())]
}

fn building(builds: Vec<Build>) -> Task {
    Task::Build { git_ref: None, checked: None, builds }
}

fn launched(task: Task, when: When) -> Step {
    let start = Start::new("errand", REQUESTER.origin(), json!({ "order": Order { task, when } }));
    input(Input::Start(Start { thread: Some(posted(0)), ..start }))
}

fn offered(task: Task, when: When) -> Step {
    all([equipped(), launched(task, when)])
}

fn pinned(commit: &str) -> Step {
    done("pin", Some(ResolvedRef { git_ref: "main".into(), commit: commit.into() }))
}

fn approve(revision: u32) -> Step {
    choose(APPROVER, "errand", revision, "approve")
}

impl Story {
    #[track_caller]
    fn then_is_in_group(self, group: &str) -> Self {
        assert_eq!(self.claims(), [group_claim(group, id())]);
        self
    }

    /// The errand that it launches, in a story of its own.
    #[track_caller]
    fn launched_errand(&mut self) -> Story {
        let [start] = self.starts().try_into().unwrap();
        given([equipped(), input(Input::Start(start))])
    }
}
