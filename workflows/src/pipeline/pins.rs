//! What a gate's approval binds besides its text: the commit of each ref and pull request that a
//! later step builds or checks out, also in a called pipeline. Both can move while the gate waits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::bag::View;
use super::bodies;
use super::plan::{Kind, StepPlan};
use super::{Params, Pipeline, scheduler, tasks};
use crate::{Context, Text, text};

/// Starts an owner that is a worktree. No step's name has a colon.
const WORKTREE: &str = "worktree:";

/// Its JSON is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Movable {
    /// `None` for the default branch.
    Ref(Option<String>),
    Pull(u64),
}

/// Something after a gate, with what it is going to use. Its JSON is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Use {
    /// A step or a worktree. In a called pipeline, it comes after the calling step and a slash.
    pub(super) owner: String,
    pub(super) source: Movable,
    /// The commit that a step before the gate has read, and so the one that the gate shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) shown: Option<String>,
}

/// The approved commits, by owner and source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pins(BTreeMap<String, BTreeMap<String, String>>);

/// A pull request's head as a step has read it.
#[derive(Debug)]
pub(super) struct ReadHead {
    pub(super) step: usize,
    pub(super) pull: u64,
    pub(super) commit: String,
}

impl Movable {
    pub(super) fn key(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub(super) fn name(&self) -> Text {
        match self {
            Self::Ref(Some(name)) => Text::code(name),
            Self::Ref(None) => text!(pin_default_branch),
            Self::Pull(number) => text!(pin_pull, number),
        }
    }
}

impl Use {
    pub(super) fn by_step(step: &StepPlan, source: Movable) -> Self {
        Self { owner: step.name.clone(), source, shown: None }
    }

    pub(super) fn by_worktree(name: &str, source: Movable) -> Self {
        Self { owner: format!("{WORKTREE}{name}"), source, shown: None }
    }

    /// A sentence for the gate's card.
    pub(super) fn at(&self, commit: &str) -> Text {
        let name = Text::code(self.owner.replace(WORKTREE, ""));
        let (source, commit) = (self.source.name(), Text::code(commit));
        match self.owner.contains(WORKTREE) {
            true => text!(pin_of_worktree, name, source, commit),
            false => text!(pin_of_step, name, source, commit),
        }
    }
}

impl Pins {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn insert(&mut self, owner: String, source: String, commit: String) {
        self.0.entry(owner).or_default().insert(source, commit);
    }

    pub(super) fn get(&self, used: &Use) -> Option<String> {
        self.0.get(&used.owner)?.get(&used.source.key()).cloned()
    }

    /// Those for the pipeline that this step calls.
    pub(super) fn within(&self, step: &StepPlan) -> Self {
        let prefix = format!("{}/", step.name);
        let inner = self.0.iter().filter_map(|(owner, commits)| {
            Some((owner.strip_prefix(&prefix)?.to_owned(), commits.clone()))
        });
        Self(inner.collect())
    }
}

impl Pipeline {
    /// What the steps after this gate will use, as far as the run knows it by now.
    pub(super) fn uses_after(&self, gate: usize, context: &Context) -> Vec<Use> {
        let steps = &self.plan.steps;
        let is_before = |place: usize| self.plan.comes_before(place, gate);
        let worktree = |place: usize| steps[place].params.get(bodies::WORKTREE.name);
        // A worktree is made once, so one that was used before the gate has its commit already.
        let made = Vec::from_iter((0..gate).filter(|it| is_before(*it)).filter_map(worktree));
        let later = (gate + 1..steps.len())
            .filter(|place| self.plan.comes_before(gate, *place))
            .filter(|place| worktree(*place).is_none_or(|name| !made.contains(&name)));
        let mut uses = self.uses_of(later, &[&self.plan.name], context);
        for used in &mut uses {
            let is_its =
                |it: &&ReadHead| is_before(it.step) && used.source == Movable::Pull(it.pull);
            used.shown = self.read_heads.iter().rfind(is_its).map(|it| it.commit.clone());
        }
        uses
    }

    /// `callers` are the pipelines that are being looked at, so that a circle of calls ends.
    fn uses_of(
        &self,
        places: impl Iterator<Item = usize>,
        callers: &[&str],
        context: &Context,
    ) -> Vec<Use> {
        let mut uses = Vec::new();
        for place in places {
            for view in self.views_ahead(place, context) {
                for used in uses_of_task(&self.plan.steps[place], &view, callers, context) {
                    if !uses.contains(&used) {
                        uses.push(used);
                    }
                }
            }
        }
        uses
    }

    /// What each task of a step would see if it began now.
    fn views_ahead(&self, place: usize, context: &Context) -> Vec<View> {
        let view = self.view(place, None, context);
        let Kind::ForEach { items, name, max_items, .. } = &self.plan.steps[place].kind else {
            return vec![view];
        };
        let items = scheduler::list(items, *max_items, &view).unwrap_or_default();
        let items = (0..).zip(items.as_array().into_iter().flatten());
        let views = items.map(|(index, item)| scheduler::item_view(&view, name, Some(item), index));
        // Without an item, for a ref that is the same for all of a list that is not known yet.
        views.chain([view.clone()]).collect()
    }
}

fn uses_of_task(step: &StepPlan, view: &View, callers: &[&str], context: &Context) -> Vec<Use> {
    let Some(body) = bodies::of(step) else { return Vec::new() };
    // Its other keys may name values that do not exist yet.
    let filled = |keys: &[&str]| {
        let mut params: Map<String, Value> = step.params.clone();
        params.retain(|key, _| keys.contains(&key.as_str()));
        tasks::arguments(body, &params, view).ok()
    };
    let Some(name) = body.callee(step).filter(|name| !callers.contains(name)) else {
        let arguments = filled(&[bodies::WORKTREE.name, bodies::CHECKOUT.name, bodies::REF.name]);
        return Vec::from_iter(arguments.and_then(|arguments| body.uses(step, &arguments)));
    };
    let inputs = filled(&["inputs"]).and_then(|it| it["inputs"].as_object().cloned());
    let Some(callee) = Params::preview(name, inputs, context) else { return Vec::new() };
    let callers = [callers, &[name]].concat();
    let inner = callee.uses_of(0..callee.plan.steps.len(), &callers, context).into_iter();
    inner.map(|used| Use { owner: format!("{}/{}", step.name, used.owner), ..used }).collect()
}
