//! What a call says of the commit that the host makes of an agent's work.

use serde::Serialize;
use tollgate_events::Text;
use tollgate_events::conventions::CommitRule;
use tollgate_text::Language;

/// All that it takes to check an agent's proposals, and to write a message without one.
#[derive(Clone, Debug)]
pub struct MessageRecipe {
    pub rules: Vec<CommitRule>,
    /// A type of Conventional Commits, such as `fix`.
    pub kind: String,
    pub reason: CommitReason,
    pub issues: Vec<u64>,
    pub language: Language,
    /// What was accepted earlier in this round. The agent finds it in its files, and may change it.
    pub earlier: Proposal,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CommitReason {
    /// The first round, with the title of its issue or task.
    Request(String),
    Ci,
    Review,
    MoreIssues,
}

/// An agent's title for the pull request, and its message for the commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Proposal {
    pub title: Option<String>,
    pub message: Option<String>,
}

/// A proposed text, or why the host has refused it. It is `Ok(None)` if nothing was proposed.
pub type Verdict = Result<Option<String>, Text>;

#[derive(Clone, Debug)]
pub struct TouchedFile {
    pub path: String,
    pub action: FileAction,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileAction {
    Added,
    Modified,
    Removed,
}
