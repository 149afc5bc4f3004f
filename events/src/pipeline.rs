//! The events of the `pipeline` workflow. Values are JSON, as text.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::family::family;

family! {
    pub enum PipelineEvent in "pipeline." {
        /// `plan` is the checked template, which the run keeps. With `gives_up`, a failure ends the
        /// run instead of asking a person, since its parent deals with it.
        "pipeline.ordered" 1 => Ordered {
            plan: String,
            trigger: String,
            inputs: String,
            event: String,
            problem: Option<String>,
            gives_up: bool,
        },
        "pipeline.skipped" 1 => Skipped { step: String },
        "pipeline.fanned_out" 1 => FannedOut { step: String, items: String },
        /// `arguments` have their placeholders filled, and all that the task does follows from them.
        "pipeline.began" 1 => Began { task: TaskId, arguments: String, deadline: Option<Timestamp> },
        /// `memo` is what its body has to remember.
        "pipeline.needs" 2 => Needs { task: TaskId, need: Need, memo: String },
        /// An approver has allowed this step to use `source`, a ref or a pull request, at this commit.
        "pipeline.pinned" 1 => Pinned { owner: String, source: String, commit: String },
        "pipeline.done" 1 => Done { task: TaskId, value: String },
        /// `error` is a value that later steps can read, so it is finished text.
        "pipeline.failed" 1 => Failed { task: TaskId, error: String, then: Then },
        /// It begins anew. `by_person` starts the count of tries again.
        "pipeline.revived" 1 => Revived { task: TaskId, by_person: bool },
        "pipeline.signalled" 1 => Signalled { name: String, value: String },
        /// Its worktrees are gone.
        "pipeline.released" 1 => Released {},
    }
}

/// A step, or one item of a `for_each`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskId {
    pub step: String,
    pub item: Option<u32>,
}

/// What a task waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// An effect. `phase` tells a task's effects apart, and `holds` says that it makes something
    /// that has to be released when the run ends.
    Work {
        phase: u32,
        holds: bool,
    },
    Time(Timestamp),
    Signal(String),
    Decision,
    Child,
    /// A read that is repeated until it finds something new.
    Poll {
        phase: u32,
        since: Timestamp,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Then {
    /// The same effect is tried again.
    Repeat,
    BeginAt(Timestamp),
    /// The run goes on without it.
    GoOn,
    Stall,
}
