//! A workflow's steps, as a graph to look at. Nothing is decided by it.

use serde::Serialize;

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// Unique in its workflow.
    pub name: String,
    /// The steps that lead to it. They come earlier in the list.
    pub after: Vec<String>,
    pub state: StepState,
    /// The [`step_of`] of each piece of work that belongs to it.
    pub work: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Pending,
    Running,
    Waiting,
    Completed,
    Skipped,
    Failed,
    Cancelled,
}

/// The key of a piece of work or the name of a gate, less what tells its rounds apart.
pub fn step_of(key: &str) -> &str {
    key.split('/').next().unwrap_or(key)
}

impl Step {
    /// Steps that come one after another, each with its name and the names of its work.
    pub fn chain(steps: &[(&str, &[&str])], current: usize) -> Vec<Self> {
        let step = |(index, (name, work)): (usize, &(&str, &[&str]))| Self {
            name: name.to_string(),
            after: Vec::from_iter(index.checked_sub(1).map(|before| steps[before].0.into())),
            state: match index {
                _ if index < current => StepState::Completed,
                _ if index == current => StepState::Running,
                _ => StepState::Pending,
            },
            work: work.iter().map(ToString::to_string).collect(),
        };
        steps.iter().enumerate().map(step).collect()
    }
}
