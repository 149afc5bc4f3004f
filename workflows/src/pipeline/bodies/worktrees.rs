//! What a run's log says of its worktrees, from which one that is gone is rebuilt.

use std::collections::BTreeMap;

use serde_json::Value;

use super::sandbox::{CHECKOUT, WORKTREE};
use crate::pipeline::plan::StepPlan;

/// For an agent that names none. No template can, since a name starts with a letter.
const OWN_WORKTREE: &str = "_";
/// In a task's memo, the commit at which its worktree has started.
pub(super) const STARTED_AT: &str = "worktree_commit";

/// By name.
#[derive(Debug, Default)]
pub(in crate::pipeline) struct Worktrees(BTreeMap<String, History>);

#[derive(Debug, Default)]
pub(super) struct History {
    pub(super) commit: Option<String>,
    /// The finished tasks that have left files or a conversation in it.
    pub(super) tasks: Vec<DoneTask>,
}

#[derive(Debug)]
pub(super) struct DoneTask {
    pub(super) step: StepPlan,
    pub(super) arguments: Value,
    /// A gate has been decided since.
    pub(super) is_before_gate: bool,
}

pub(super) fn name_in(arguments: &Value) -> &str {
    arguments[WORKTREE.name].as_str().filter(|name| !name.is_empty()).unwrap_or(OWN_WORKTREE)
}

pub(super) fn is_writable(arguments: &Value) -> bool {
    arguments[CHECKOUT.name]["writable"] == true
}

impl Worktrees {
    pub(super) fn of(&self, arguments: &Value) -> Option<&History> {
        self.0.get(name_in(arguments))
    }

    pub(in crate::pipeline) fn note_memo(&mut self, arguments: &Value, memo: &Value) {
        if let Some(commit) = memo[STARTED_AT].as_str() {
            self.entry(arguments).commit = Some(commit.into());
        }
    }

    pub(in crate::pipeline) fn note_done(&mut self, step: &StepPlan, arguments: &Value) {
        if is_writable(arguments) || arguments["conversation"].is_string() {
            let tasks = &mut self.entry(arguments).tasks;
            let (step, arguments) = (step.clone(), arguments.clone());
            tasks.push(DoneTask { step, arguments, is_before_gate: false });
        }
    }

    pub(in crate::pipeline) fn note_gate(&mut self) {
        let tasks = self.0.values_mut().flat_map(|history| &mut history.tasks);
        tasks.for_each(|task| task.is_before_gate = true);
    }

    fn entry(&mut self, arguments: &Value) -> &mut History {
        self.0.entry(name_in(arguments).into()).or_default()
    }
}
