//! Why an input was not taken.

use std::fmt;

use tollgate_core::effect::Failure;
use tollgate_core::{Refusal, Text, english, text};
use tollgate_events::WorkflowId;

#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    /// The workflow's own rules have refused it.
    Refused(Refusal),
    /// This workflow holds a claim that the input needs.
    Claimed(WorkflowId),
    TooLarge,
    Busy,
    DiskFull,
    /// `cause` is for the operator, and so is in English.
    SetAside {
        workflow: WorkflowId,
        cause: String,
    },
    /// The input may or may not be in the log.
    Stopped,
}

impl Rejection {
    /// For the person who sent the input.
    pub fn text(&self) -> Text {
        match self {
            Self::Refused(refusal) => refusal.text(),
            Self::Claimed(workflow) => text!(rejected_claimed, workflow),
            Self::TooLarge => text!(rejected_too_large),
            Self::Busy => text!(rejected_busy),
            Self::DiskFull => text!(rejected_disk_full),
            Self::SetAside { workflow, cause } => text!(rejected_set_aside, workflow, cause),
            Self::Stopped => text!(rejected_stopped),
        }
    }
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Rejection> for Failure {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Refused(_) | Rejection::Claimed(_) | Rejection::TooLarge => {
                Self::permanent(rejection.text())
            }
            Rejection::Busy
            | Rejection::DiskFull
            | Rejection::SetAside { .. }
            | Rejection::Stopped => Self::transient(rejection.text()),
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&english(&self.text()))
    }
}

impl std::error::Error for Rejection {}
