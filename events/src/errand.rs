//! The events of an `errand`: one side effect that was asked for in a conversation.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::family::family;
use crate::spec::RequestKind;

family! {
    pub enum ErrandEvent in "errand." {
        /// `slots` are its claims, among the thread's errands and the channel's schedules.
        "errand.ordered" 1 => Ordered { order: Order, #[serde(rename = "seats")] slots: [String; 2] },
        /// Where the ref of its builds stands.
        "errand.pinned" 1 => Pinned { git_ref: String, commit: String },
        "errand.offered" 1 => Offered {},
        "errand.approved" 1 => Approved {},
        "errand.scheduled" 1 => Scheduled { next_at: Timestamp },
        "errand.began" 1 => Began { at: Timestamp },
        "errand.builds_offered" 1 => BuildsOffered {},

        /// Builds are named by their place in the order.
        "errand.dispatched" 2 => Dispatched { build: u32, run: u64, at: Timestamp },
        /// A person says that a dispatch whose outcome was unknown has started a run.
        "errand.run_sought" 1 => RunSought { build: u32 },
        "errand.built" 1 => Built { build: u32, link: String },
        "errand.build_ended" 1 => BuildEnded { build: u32, has_succeeded: bool },
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub task: Task,
    pub when: When,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Build {
        /// `None` for the default branch.
        git_ref: Option<String>,
        /// The commit of a change, and whether its checks have passed.
        checked: Option<(String, bool)>,
        builds: Vec<Build>,
    },
    Pipeline {
        name: String,
        inputs: BTreeMap<String, String>,
    },
    Issue {
        kind: RequestKind,
        title: String,
        text: String,
    },
    Change {
        kind: RequestKind,
        title: String,
        text: String,
        /// The thread and what was read in it, for the agent, each with its name.
        context: Vec<(String, String)>,
        /// They are offered once its pull request is open.
        builds: Vec<Build>,
    },
    /// The delivery of an issue that exists.
    Delivery {
        issue: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub target: String,
    pub workflow: String,
    pub inputs: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    Now,
    At { time: Timestamp, zone: String },
    Cron { pattern: String, zone: String },
}
