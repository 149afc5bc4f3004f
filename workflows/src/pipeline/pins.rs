//! What a gate's approval binds besides its text: the commit of each ref that a later step builds,
//! and of each pull request that a later step checks out. Both can move while the gate waits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bodies;
use super::{Pipeline, tasks};
use crate::Context;
use crate::markdown::code;

/// Its JSON is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Movable {
    /// `None` for the default branch.
    Ref(Option<String>),
    Pull(u64),
}

/// A step after a gate, with what it is going to use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Use {
    pub(super) step: String,
    pub(super) source: Movable,
}

/// The approved commits, by step and source.
#[derive(Debug, Default, Serialize)]
pub(super) struct Pins(BTreeMap<String, BTreeMap<String, String>>);

impl Movable {
    pub(super) fn key(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// As Markdown.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Ref(Some(name)) => code(name),
            Self::Ref(None) => "the default branch".into(),
            Self::Pull(number) => format!("pull request {number}"),
        }
    }
}

impl Pins {
    pub(super) fn insert(&mut self, step: String, source: String, commit: String) {
        self.0.entry(step).or_default().insert(source, commit);
    }

    pub(super) fn get(&self, step: &str, source: &Movable) -> Option<String> {
        self.0.get(step)?.get(&source.key()).cloned()
    }
}

impl Pipeline {
    /// What the steps after this gate will use, as far as the run knows it by now.
    pub(super) fn uses_after(&self, gate: usize, context: &Context) -> Vec<Use> {
        let steps = &self.plan.steps;
        let worktree = |place: usize| steps[place].params.get(bodies::WORKTREE.name);
        let earlier = (0..gate).filter(|place| self.plan.ancestors(gate) >> place & 1 == 1);
        // A worktree is made once, so one that was used before the gate has its commit already.
        let made: Vec<&Value> = earlier.filter_map(worktree).collect();
        let of = |place: usize| {
            let step = &steps[place];
            let body = bodies::named(step.body.as_ref()?)?;
            let mut params = step.params.clone();
            params
                .retain(|key, _| [bodies::CHECKOUT.name, bodies::REF.name].contains(&key.as_str()));
            let arguments =
                tasks::arguments(body, &params, &self.view(place, None, context)).ok()?;
            Some(Use { step: step.name.clone(), source: body.movable(&arguments)? })
        };
        (gate + 1..steps.len())
            .filter(|place| self.plan.ancestors(*place) >> gate & 1 == 1)
            .filter(|place| worktree(*place).is_none_or(|name| !made.contains(&name)))
            .filter_map(of)
            .collect()
    }
}
