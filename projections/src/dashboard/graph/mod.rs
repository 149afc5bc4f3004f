//! Any acyclic graph of steps, laid out twice: in `layers` from left to right for a wide screen,
//! and as a list beside `rails` for a narrow one, which is also what a screen reader gets.

mod layers;
mod rails;

use askama::Template;
use tollgate_workflows::StepState;

use super::words;
use crate::history::Node;

#[derive(Template)]
#[template(path = "graph.html")]
pub(super) struct Graph<'a> {
    steps: &'a [Node],
    pub(super) wide: Drawing,
    pub(super) narrow: Drawing,
}

/// In pixels.
#[derive(Default)]
pub(super) struct Drawing {
    pub(super) width: i32,
    pub(super) height: i32,
    /// One for each step, in their order.
    pub(super) places: Vec<Place>,
    pub(super) edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub(super) x: i32,
    pub(super) y: i32,
    pub(super) width: i32,
    pub(super) height: i32,
}

pub(super) struct Edge {
    path: String,
    /// Whether the work has come along it.
    is_taken: bool,
}

impl<'a> Graph<'a> {
    pub(super) fn new(steps: &'a [Node]) -> Self {
        // Only earlier steps count, so there can be no cycle.
        let parents_of = |(index, step): (usize, &Node)| {
            (0..index).filter(|earlier| step.after.contains(&steps[*earlier].name)).collect()
        };
        let parents: Vec<Vec<usize>> = steps.iter().enumerate().map(parents_of).collect();
        Self { steps, wide: layers::draw(steps, &parents), narrow: rails::draw(steps, &parents) }
    }
}

fn is_reached(step: &Node) -> bool {
    !matches!(step.status, StepState::Pending | StepState::Skipped)
}

fn is_current(step: &Node) -> bool {
    matches!(step.status, StepState::Running | StepState::Waiting | StepState::Failed)
}

fn price(step: &Node) -> String {
    if step.cost.calls == 0 { String::new() } else { words::cost(&step.cost) }
}
