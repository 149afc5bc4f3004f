//! A read that goes before each attempt at an effect, once that has its slot.

use super::{BrowseCall, Desk, Effect, Failure, ForgeCall, Output, Recipe};

pub struct Precondition {
    pub read: Effect,
    expected: Expected,
}

enum Expected {
    /// A forge starts a run from a ref and not from a commit, so the ref is looked up at the last moment.
    Commit(String),
    /// An issue may be deleted because its text must not go anywhere.
    NoneDeleted,
}

impl Effect {
    pub fn precondition(&self) -> Option<Precondition> {
        match self {
            Self::Forge(repo, ForgeCall::Dispatch(dispatch)) => {
                let (repo, git_ref) = (repo.clone(), dispatch.git_ref.clone());
                let read = Self::Browse(BrowseCall::Resolve { repo, git_ref });
                Some(Precondition { read, expected: Expected::Commit(dispatch.commit.clone()?) })
            }
            Self::Sandbox(desk, _) | Self::Workspace(desk, _) => {
                let Desk { repo, recipe: Some(Recipe::Branch(recipe)), .. } = desk else {
                    return None;
                };
                let find = ForgeCall::FindDeleted { issues: recipe.issues.clone() };
                let read = Self::Forge(repo.clone(), find);
                (!recipe.issues.is_empty())
                    .then_some(Precondition { read, expected: Expected::NoneDeleted })
            }
            _ => None,
        }
    }
}

impl Precondition {
    /// What the attempt gives in place of being made, if the read has given this.
    pub fn unmet(&self, read: &Output) -> Option<Result<Output, Failure>> {
        let found = read.data::<serde_json::Value>().unwrap_or_default();
        match &self.expected {
            Expected::Commit(approved) => match found["commit"].as_str() {
                Some(commit) if commit == approved => None,
                Some(commit) => Some(Ok(Output::RefMoved { commit: commit.into() })),
                None => Some(Err(Failure::permanent("Its branch or tag has been deleted."))),
            },
            Expected::NoneDeleted => Some(Err(Failure::permanent(format!(
                "Issue #{} has been deleted or transferred, so its text is sent nowhere. Cancel this run.",
                found.get(0)?
            )))),
        }
    }
}
