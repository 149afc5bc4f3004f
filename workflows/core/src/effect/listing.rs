//! What a pipeline reads from a forge. Templates use these fields by name, so they are kept.

use serde::{Deserialize, Serialize};
use tollgate_events::Timestamp;

#[derive(Clone, Debug)]
pub struct Query {
    /// Otherwise issues.
    pub pulls: bool,
    /// `None` for any. `Closed` takes in merged ones.
    pub state: Option<State>,
    /// It has all of these.
    pub labels: Vec<String>,
    /// Merged ones count from their merge, and others from their last change.
    pub since: Option<Timestamp>,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Open,
    Closed,
    Merged,
}

/// An issue or a pull request. Times are as in `2026-01-31T12:00:00Z`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub number: u64,
    pub title: String,
    /// Without Tollgate's marker, and at most 4,000 characters in a list.
    pub body: String,
    pub url: String,
    pub state: State,
    pub author: String,
    /// Tollgate's own account opened it.
    pub ours: bool,
    /// Its author is neither Tollgate nor a member or collaborator.
    pub outsider: bool,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub draft: bool,
    pub created_at: String,
    pub updated_at: String,
    /// These three are `None` for an issue. `head` is a commit.
    pub branch: Option<String>,
    pub base: Option<String>,
    pub head: Option<String>,
    /// The commit that has brought a merged one into its base.
    pub merge_commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullView {
    #[serde(flatten)]
    pub pull: Listed,
    pub files: Vec<PullFile>,
    pub diff: String,
    /// The diff or the list of files is not whole.
    pub truncated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullFile {
    pub path: String,
    pub added: u64,
    pub removed: u64,
}
