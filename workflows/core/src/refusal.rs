//! Why an input changed nothing.

use std::fmt;

use serde::{Deserialize, Serialize};
use tollgate_events::Revision;
use tollgate_events::run::Status;
use tollgate_text::{Text, english, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Refusal {
    NoSuchWorkflow,
    NotEntitled(Entitled),
    Superseded {
        current: Revision,
    },
    AlreadyDecided {
        by: String,
        choice: Text,
    },
    Expired,
    Withdrawn,
    Ended(Status),
    NoSuchChoice {
        choice: String,
        choices: Vec<String>,
    },
    NothingToRetry,
    /// `field` names the form field to correct, if one is at fault.
    Invalid {
        field: Option<String>,
        problem: Text,
    },
}

/// Who could have made a decision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entitled {
    AnyPerson,
    Terminal,
    PeopleInThread,
    PeopleOnIssue,
    RequesterOrApprover,
    Approver,
}

impl Refusal {
    pub fn invalid(problem: Text) -> Self {
        Self::Invalid { field: None, problem }
    }

    pub fn in_field(field: &str, problem: Text) -> Self {
        Self::Invalid { field: Some(field.into()), problem }
    }

    /// For the person who sent the input.
    pub fn text(&self) -> Text {
        match self {
            Self::NoSuchWorkflow => text!(refused_no_such_workflow),
            Self::NotEntitled(Entitled::AnyPerson) => text!(refused_only_person),
            Self::NotEntitled(Entitled::Terminal) => text!(refused_only_terminal),
            Self::NotEntitled(Entitled::PeopleInThread) => text!(refused_only_thread),
            Self::NotEntitled(Entitled::PeopleOnIssue) => text!(refused_only_issue),
            Self::NotEntitled(Entitled::RequesterOrApprover) => text!(refused_only_requester),
            Self::NotEntitled(Entitled::Approver) => text!(refused_only_approver),
            Self::Superseded { current } => text!(refused_superseded, current),
            Self::AlreadyDecided { by, choice } => text!(refused_already_decided, by, choice),
            Self::Expired => text!(refused_expired),
            Self::Withdrawn => text!(refused_withdrawn),
            Self::Ended(Status::Cancelled) => text!(refused_cancelled),
            Self::Ended(_) => text!(refused_completed),
            Self::NoSuchChoice { choice, choices } => {
                let (choice, all) = (Text::code(choice), Text::commas(choices));
                text!(refused_no_such_choice, choice, all)
            }
            Self::NothingToRetry => text!(refused_nothing_to_retry),
            Self::Invalid { problem, .. } => problem.clone(),
        }
    }
}

impl From<Text> for Refusal {
    fn from(problem: Text) -> Self {
        Self::invalid(problem)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&english(&self.text()))
    }
}

impl std::error::Error for Refusal {}
