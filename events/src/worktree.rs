//! What the host has seen in a worktree, for any kind of workflow.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::forge::Document;

/// Where a run works, and what the base branch holds for its agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorktreeInfo {
    pub branch: String,
    pub base: String,
    pub base_commit: String,
    pub default_branch: String,
    pub glossary: Option<Document>,
    /// Only older events have these. The sandbox now reads them from the base for each run.
    pub instructions: BTreeMap<String, String>,
    /// The text of the slash commands that the config names, by name.
    pub commands: BTreeMap<String, String>,
    pub pull_template: Option<String>,
}

/// What git says of a run's branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub commit: String,
    /// Against the point where the branch left its base. A moved file is here under both its
    /// paths, and the new one has the lines that were edited.
    pub files: Vec<ChangedFile>,
    /// The paths that pushing would change on the forge.
    pub unpushed: Vec<String>,
    /// The name of one of Tollgate's secrets whose value pushing would publish.
    pub secret: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// Added and removed. `None` for a file that is not text, or a link.
    pub lines: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub command: String,
    pub passed: bool,
    /// The end of what a failed one printed. An attachment has more.
    pub output: String,
}
