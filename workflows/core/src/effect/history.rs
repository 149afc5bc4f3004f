//! Who has done what to an issue. Triage's entry filter looks at nothing else.

use serde::{Deserialize, Serialize};
use tollgate_events::forge::Issue;

/// Which part of an issue's history is wanted.
#[derive(Clone, Debug, Default)]
pub struct HistoryFilter {
    /// Changes of these labels.
    pub labels: Vec<String>,
    /// Comments that hold one of these.
    pub keywords: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IssueHistory {
    pub issue: Issue,
    pub author: Role,
    /// Oldest first.
    pub events: Vec<IssueEvent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IssueEvent {
    /// The forge's id, which is unique among the issue's events with the same kind of action.
    pub id: u64,
    pub by: Role,
    pub action: IssueAction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum IssueAction {
    Commented(String),
    Reopened,
    Labelled(String),
    Unlabelled(String),
}

/// What an account is to a repository today.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// It is Tollgate's account, by its id.
    Own,
    /// It has Developer or write access.
    Member,
    Outsider,
}
