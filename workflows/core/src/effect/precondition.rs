//! A read that goes before each attempt at an effect, once that has its slot.

use tollgate_text::text;

use super::{
    Call, DispatchCi, Dispatched, Effect, Failure, Fallible, FindDeleted, ForgeCall, Output,
    Recipe, ResolveRef,
};

pub struct Precondition {
    pub read: Effect,
    /// From the read's output to what the attempt gives in place of being made, if anything.
    pub unmet: Box<dyn FnOnce(Output) -> Option<Fallible<Output>>>,
}

impl Precondition {
    fn new<C: Call>(
        read: C,
        unmet: impl FnOnce(C::Output) -> Option<Fallible<Output>> + 'static,
    ) -> Self {
        Self { read: read.into(), unmet: Box::new(|output| unmet(output.into_value())) }
    }
}

impl Effect {
    pub fn precondition(&self) -> Option<Precondition> {
        // A forge starts a run from a ref and not from a commit, so the ref is looked up at the last moment.
        if let Self::Forge(ForgeCall::DispatchCi(DispatchCi { repo, dispatch })) = self {
            let approved = dispatch.commit.clone()?;
            let read = ResolveRef { repo: repo.clone(), git_ref: dispatch.git_ref.clone() };
            return Some(Precondition::new(read, move |found| match found {
                Some(found) if found.commit == approved => None,
                Some(found) => Some(Ok(Output::new(Dispatched::RefMoved { commit: found.commit }))),
                None => Some(Err(Failure::permanent(text!(run_ref_deleted)))),
            }));
        }
        // An issue may have been deleted because its text must not go anywhere.
        let worktree = self.worktree()?;
        let Some(Recipe::Branch(recipe)) = &worktree.recipe else { return None };
        let read = FindDeleted { repo: worktree.repo.clone(), issues: recipe.issues.clone() };
        (!recipe.issues.is_empty()).then(|| {
            Precondition::new(read, |deleted| {
                Some(Err(Failure::permanent(text!(run_issue_deleted, number = deleted.first()?))))
            })
        })
    }
}
