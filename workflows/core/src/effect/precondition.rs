//! A read that goes before each attempt at an effect, once that has its slot.

use tollgate_text::text;

use super::{
    Call, DispatchCi, Dispatched, Effect, Failure, Fallible, ForgeCall, Output, ResolveRef,
};
use crate::effect::Job;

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
    fn precondition(&self) -> Option<Precondition> {
        // A forge starts a run from a ref and not from a commit, so the ref is looked up at the last moment.
        let Self::Forge(ForgeCall::DispatchCi(DispatchCi { repo, dispatch })) = self else {
            return None;
        };
        let approved = dispatch.commit.clone()?;
        let read = ResolveRef { repo: repo.clone(), git_ref: dispatch.git_ref.clone() };
        Some(Precondition::new(read, move |found| match found {
            Some(found) if found.commit == approved => None,
            Some(found) => Some(Ok(Output::new(Dispatched::RefMoved { commit: found.commit }))),
            None => Some(Err(Failure::permanent(text!(run_ref_deleted)))),
        }))
    }
}

impl Job {
    pub fn precondition(&self) -> Option<Precondition> {
        let Some(look) = self.look_again.clone() else { return self.effect.precondition() };
        Some(Precondition::new(look, |news| news.map(|news| Ok(Output::new(news)))))
    }
}
