//! Starting a run of CI, and making sure just before that it is of the approved commit.

use std::collections::BTreeMap;

use super::{BrowseCall, Effect, Failure, ForgeCall, Output};

#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch {
    pub workflow: String,
    /// `None` for the default branch.
    pub git_ref: Option<String>,
    /// Where the ref has to stand, if a commit was approved.
    pub commit: Option<String>,
    pub inputs: BTreeMap<String, String>,
}

/// A read that goes before each attempt at an effect, once that has its slot. A forge starts a run
/// from a ref and not from a commit, so the ref is looked up at the last moment.
pub struct Precondition {
    pub read: Effect,
    commit: String,
}

impl Effect {
    pub fn precondition(&self) -> Option<Precondition> {
        let Self::Forge(repo, ForgeCall::Dispatch(dispatch)) = self else { return None };
        let resolve = BrowseCall::Resolve { repo: repo.clone(), git_ref: dispatch.git_ref.clone() };
        Some(Precondition { read: Self::Browse(resolve), commit: dispatch.commit.clone()? })
    }
}

impl Precondition {
    /// What the attempt gives in place of being made, if the read has given this.
    pub fn unmet(&self, read: &Output) -> Option<Result<Output, Failure>> {
        match read.data::<serde_json::Value>().unwrap_or_default()["commit"].as_str() {
            Some(commit) if commit == self.commit => None,
            Some(commit) => Some(Ok(Output::RefMoved { commit: commit.into() })),
            None => Some(Err(Failure::permanent("Its branch or tag has been deleted."))),
        }
    }
}
