//! Why an input changed nothing, in words for the person who sent it.

use serde::{Deserialize, Serialize};
use tollgate_events::Revision;
use tollgate_events::run::Status;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("There is no such workflow in this Tollgate's data folder, or it has been removed.")]
    NoSuchWorkflow,
    #[error("Only {who} can decide this.")]
    NotEntitled { who: String },
    #[error(
        "That was an earlier revision. Revision {current} has replaced it: decide on that one."
    )]
    Superseded { current: Revision },
    #[error("{by} has already decided this: {choice}.")]
    AlreadyDecided { by: String, choice: String },
    #[error("This question has expired. Reopen it first.")]
    Expired,
    #[error("This question no longer stands.")]
    Withdrawn,
    #[error("This request is already {0}.")]
    Ended(Status),
    #[error("`{choice}` is not a choice here. The choices are: {}.", choices.join(", "))]
    NoSuchChoice { choice: String, choices: Vec<String> },
    #[error(
        "Nothing has failed, so there is nothing to retry. A question that waits is answered on its card, or with `resume`."
    )]
    NothingToRetry,
    /// `field` names the form field to mend, if one is at fault.
    #[error("{problem}")]
    Invalid { field: Option<String>, problem: String },
}

impl Refusal {
    pub(crate) fn invalid(problem: impl Into<String>) -> Self {
        Self::Invalid { field: None, problem: problem.into() }
    }

    pub(crate) fn wrong_output() -> Self {
        Self::invalid("An adapter answered with the wrong kind of result.")
    }

    pub(crate) fn in_field(field: &str, problem: impl Into<String>) -> Self {
        Self::Invalid { field: Some(field.into()), problem: problem.into() }
    }
}
