//! The events of the `spec` workflow: from a request to an issue.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::family::family;
use crate::forge::{Candidate, Document, Excerpt, IssueRef, NewIssue, PullRef, Relation};
use crate::{Revision, WorkflowId};

family! {
    pub enum SpecEvent in "spec." {
        "spec.requested" 1 => Requested { request: Request },
        /// `document` is the README if there is no glossary, or `None` with neither.
        "spec.glossary_read" 1 => GlossaryRead { glossary_path: String, document: Option<Document> },
        "spec.contexts_found" 1 => ContextsFound { analysis: Analysis },
        /// The cut has left out a context that the model has named, so the glossary is read again.
        "spec.glossary_due" 1 => GlossaryDue {},
        "spec.shortlisted" 1 => Shortlisted { candidates: Vec<Candidate> },
        "spec.judged" 1 => Judged { matches: Vec<Match> },
        "spec.relation_chosen" 1 => RelationChosen { relation: Option<Relation> },
        /// It follows `relation_chosen` for a feature. The other kinds look for code without it.
        "spec.code_due" 1 => CodeDue {},
        "spec.code_found" 1 => CodeFound { excerpts: Vec<Excerpt> },
        /// `sections` holds Markdown by section name, and `issue` what accepting would create.
        "spec.drafted" 1 => Drafted { sections: BTreeMap<String, String>, issue: NewIssue },
        "spec.revision_asked" 1 => RevisionAsked { feedback: String },
        /// The feedback has the messages up to the statement with this number.
        "spec.messages_taken" 1 => MessagesTaken { through: u32 },
        "spec.restarted" 1 => Restarted {},
        "spec.issue_ordered" 1 => IssueOrdered { revision: Revision, approver: String },
        "spec.issue_created" 1 => IssueCreated { issue: IssueRef },
        "spec.relation_settled" 1 => RelationSettled { made: bool },
        /// News from the delivery `run` of the issue.
        "spec.delivery_followed" 1 => DeliveryFollowed { run: WorkflowId, state: DeliveryState },
    }
}

/// How far the delivery of a request's issue has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryState {
    /// With the link to its thread.
    Started {
        thread: Option<String>,
    },
    InReview(PullRef),
    Merged {
        pull: PullRef,
        is_whole: bool,
    },
    Closed(PullRef),
    /// It was cancelled.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub kind: RequestKind,
    /// What the person typed, by field name.
    pub fields: BTreeMap<String, String>,
    pub model: ModelChoice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum RequestKind {
    Feat,
    Fix,
    Refactor,
}

impl RequestKind {
    pub const ALL: [Self; 3] = [Self::Feat, Self::Fix, Self::Refactor];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelChoice {
    /// The person's own words fill the template.
    None,
    /// Whichever the config names at the time of each call.
    Configured,
    /// Bound to its address, so that no later process with other settings sends the text elsewhere.
    Named { name: String, address: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    pub summary: String,
    pub contexts: Vec<BoundedContext>,
    /// Words likely to occur in related issues and code.
    pub search_terms: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoundedContext {
    pub name: String,
    /// `None` when no model was asked.
    pub confidence_percent: Option<u8>,
    pub reason: String,
    /// A glossary entry, if the glossary has no context of this name.
    pub proposal: Option<String>,
}

/// An issue of the shortlist that is worth showing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub number: u64,
    pub likeness: Likeness,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    Duplicate,
    Related,
    /// By text search alone.
    SimilarText,
}
