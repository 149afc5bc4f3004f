//! What a workflow may read besides its own state.

use tollgate_events::forge::Repo;
use tollgate_events::run::{Lineage, Origin, Place, Posted, Realm};
use tollgate_events::{Spent, Timestamp, WorkflowId};
use tollgate_text::{Language, text};

use crate::run::Gates;
use crate::{CorePolicy, Discussion, Refusal};

pub struct Context<'a, P> {
    pub id: WorkflowId,
    /// The time of the decision in hand, or else of the last one.
    pub now: Timestamp,
    pub started_at: Timestamp,
    /// What the whole request had cost at the last decision.
    pub spent: Spent,
    pub origin: &'a Origin,
    pub lineage: &'a Lineage,
    pub policy: &'a P,
    pub thread: Option<&'a Posted>,
    /// If set, only the outcome of a create that had already started can still arrive.
    pub cancelled: bool,
    /// When the log was restored from a copy that may lack some of what this workflow has done.
    pub restored_at: Option<Timestamp>,
    /// When the log was last restored, also if that was before this workflow. Only a decision has it.
    pub log_restored_at: Option<Timestamp>,
    pub discussion: &'a Discussion,
    /// Which workflow has an address. Only a decision can tell.
    pub addressee: &'a dyn Fn(&str) -> Option<WorkflowId>,
    pub(crate) gates: &'a Gates,
}

impl<'a, P: CorePolicy> Context<'a, P> {
    /// The repository that it is about, if that may be asked for where it was started.
    pub fn repo(&self) -> Result<&Repo, Refusal> {
        let repo = self.origin.repo.as_ref().ok_or(Refusal::invalid(text!(run_no_repo)))?;
        match &self.origin.place {
            Place::Chat { channel }
                if self.origin.person.realm != Realm::System
                    && !self.policy.is_open_to(repo, channel) =>
            {
                Err(Refusal::invalid(text!(run_repo_not_open, repo = &repo.name)))
            }
            _ => Ok(repo),
        }
    }

    /// The language for text that has to be finished now, since it is hashed or leaves Tollgate.
    pub fn language(&self) -> Language {
        self.policy.language(self.origin.repo.as_ref())
    }

    pub fn is_paused_at_budget(&self) -> bool {
        self.gates.wait_for_money()
    }

    /// What a workflow with another origin would see.
    pub fn with_origin(&self, origin: &'a Origin) -> Self {
        Self { origin, ..*self }
    }
}
