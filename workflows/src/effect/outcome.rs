//! What comes of an attempt.

use std::time::Duration;

use tollgate_events::delivery::{Change, CheckResult, Site};
use tollgate_events::forge::{Candidate, Document, Excerpt, Issue, IssueRef, PullRef};
use tollgate_events::run::{Fault, FaultKind, Posted, Usage};

use super::{AgentResult, Docket, PullState};

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Done,
    /// Each call says what it holds.
    Data(serde_json::Value),
    /// A look-up showed that the effect has not happened, or what it was to change is gone.
    Absent,
    Posted {
        posted: Posted,
        found: bool,
    },
    Document(Option<Document>),
    Candidates(Vec<Candidate>),
    Excerpts(Vec<Excerpt>),
    /// `dropped` names what the forge silently left out, such as "the label feat".
    Created {
        issue: IssueRef,
        dropped: Vec<String>,
    },
    Reply {
        text: String,
        truncated: bool,
    },
    Issue(Issue),
    Docket(Docket),
    /// `draft` is what the forge made of it: some have no drafts.
    Pull {
        pull: PullRef,
        draft: bool,
    },
    PullState(PullState),
    Site(Site),
    Agent(AgentResult),
    Checks(Vec<CheckResult>),
    Pushed {
        branch: String,
    },
    /// Nothing was started, since the ref has left the approved commit for this one.
    RefMoved {
        commit: String,
    },
    /// Nothing was pushed, since the branch on the forge has commits that the worktree lacks.
    BranchMoved,
    /// Nothing was done, since the unpushed commit cannot be used any more. `why` is a sentence.
    CommitLost {
        why: String,
    },
    /// With `conflict`, the unpushed work did not fit on those commits, and was saved and dropped.
    Synced {
        change: Change,
        conflict: bool,
    },
    /// `saved` is the path of a file with the work that had not been pushed.
    Removed {
        saved: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub result: Result<Output, Failure>,
    pub spend: Option<Spend>,
    /// Bulky texts to keep in the log, each with a name such as "prompt".
    pub evidence: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", fault.message)]
pub struct Failure {
    pub fault: Fault,
    /// How long the service asked to be left alone.
    pub retry_after: Option<Duration>,
    /// Set if it is about the whole service, and not about this one request.
    pub outage: Option<Outage>,
    /// The request was sent and its answer never came, so the service may charge for it.
    pub is_cut_off: bool,
    /// Our credential is not allowed this, as while its single sign-on has lapsed. The service as a
    /// whole may be well, and only another attempt shows when it is allowed again.
    pub is_forbidden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Outage {
    /// The service cannot be reached, or refuses our credential. A ping shows when that is over.
    Access,
    /// The key is refused by a server that may answer a ping without one.
    Key,
    /// Nothing is left to spend. Only a paid call shows when that is over.
    Quota,
}

/// A paid call, with the exact request and answer as evidence.
#[derive(Clone, Debug, PartialEq)]
pub struct Spend {
    pub usage: Usage,
    pub prompt: String,
    pub reply: String,
}

impl Output {
    /// What [`Self::Data`] holds, if it is of this type.
    pub(crate) fn data<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        let Self::Data(value) = self else { return None };
        T::deserialize(value).ok()
    }
}

impl Failure {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        let fault = Fault { kind, message: message.into() };
        Self { fault, retry_after: None, outage: None, is_cut_off: false, is_forbidden: false }
    }

    /// For the failure of a read that goes before an effect, which leaves no doubt about that effect.
    pub fn before_it_began(mut self) -> Self {
        if self.fault.kind == FaultKind::Unknown {
            self.fault.kind = FaultKind::Transient;
        }
        self
    }

    pub fn forbidden(self) -> Self {
        Self { is_forbidden: true, ..self }
    }

    pub fn cut_off(self) -> Self {
        Self { is_cut_off: true, ..self }
    }

    pub fn because_of(self, outage: Outage) -> Self {
        Self { outage: Some(outage), ..self }
    }

    pub fn permanent(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Permanent, message)
    }

    pub fn unknown(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Unknown, message)
    }

    pub fn rate_limited(message: impl Into<String>, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..Self::new(FaultKind::Transient, message) }
    }
}

impl From<Result<Output, Failure>> for Outcome {
    fn from(result: Result<Output, Failure>) -> Self {
        Self { result, spend: None, evidence: Vec::new() }
    }
}
