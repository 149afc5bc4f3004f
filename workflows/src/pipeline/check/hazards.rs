//! Graphs that would run, but not as whoever wrote them can have meant.

use super::flow::{conditions, rivals};
use super::source::Source;
use crate::pipeline::bodies::{CHECKOUT, WORKTREE};
use crate::pipeline::plan::{Kind, Plan, StepPlan};

pub(super) fn check(plan: &Plan, source: &mut Source) {
    let conditions = conditions(plan);
    for (place, step) in plan.steps.iter().enumerate() {
        if step.params.get("on_reject").is_some_and(|it| it == "continue") {
            check_way_past(place, plan, source);
        }
        if step.params.get(CHECKOUT.name).is_some_and(|it| it["writable"] == true) {
            let shares = |other: &StepPlan| {
                other.params.get(WORKTREE.name) == step.params.get(WORKTREE.name)
            };
            let mut rivals = rivals(plan, &conditions, place).map(|it| &plan.steps[it]);
            let problem = match rivals.find(|it| shares(it)) {
                Some(rival) => format!(
                    "`{}` works in this writable worktree too. Put one after the other.",
                    rival.name
                ),
                None if matches!(step.kind, Kind::ForEach { parallel: 2.., .. }) => {
                    "Items that share a writable worktree need parallel = 1.".into()
                }
                None => continue,
            };
            source.note_step(&step.name, WORKTREE.name, problem);
        }
    }
}

/// After a gate that goes on when it is rejected, only a router's choice may lead to a body.
fn check_way_past(gate: usize, plan: &Plan, source: &mut Source) {
    let (name, follows) = (&plan.steps[gate].name, |step: usize| plan.comes_before(gate, step));
    for (_, step) in plan.steps.iter().enumerate().filter(|(place, _)| follows(*place)) {
        let beside = step.after.iter().find(|before| **before != gate && !follows(**before));
        let problem = match (&step.kind, step.after.contains(&gate), beside) {
            (Kind::Terminal, ..) | (Kind::Router(_), true, _) | (_, false, None) => continue,
            (_, true, _) => {
                format!("It would run when `{name}` is rejected. Put a router after that gate.")
            }
            (_, false, Some(beside)) => {
                let beside = &plan.steps[*beside].name;
                format!(
                    "`{beside}` leads here whatever is decided at `{name}`. Put it before that gate."
                )
            }
        };
        source.note_step(&step.name, "after", problem);
    }
}
