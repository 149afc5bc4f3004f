//! The graph: its order, what can never run, and what can run at the same time.

use std::collections::{BTreeMap, BTreeSet};

use super::source::Source;
use super::steps::Unsorted;
use crate::pipeline::keys::suggestion;
use crate::pipeline::plan::{Kind, Plan, StepPlan};

/// For each router that a step depends on, the routes on which it can run. `None` stands for the
/// choice among the triggers.
pub(super) type Conditions = BTreeMap<Option<usize>, BTreeSet<usize>>;

/// Each after those that it waits for, and otherwise as in the file.
pub(super) fn sort(mut left: Vec<Unsorted>, source: &mut Source) -> Vec<StepPlan> {
    let names = Vec::from_iter(left.iter().map(|(step, _)| step.name.clone()));
    let mut is_sound = true;
    for (step, after) in &left {
        let problem = match after.iter().find(|before| !names.contains(before)) {
            Some(unknown) => no_such_step(unknown, &names),
            None if after.is_empty() && step.kind != Kind::Trigger => {
                "Nothing leads to this step, so it never runs.".into()
            }
            None => continue,
        };
        source.note_step(&step.name, "after", problem);
        is_sound = false;
    }
    if !left.iter().any(|(step, _)| step.kind == Kind::Trigger) {
        source.note(&["steps"], "No step has kind = \"trigger\", so nothing ever starts it.");
    }
    let mut sorted = Vec::<StepPlan>::new();
    while is_sound && !left.is_empty() {
        let places = |after: &[String]| -> Option<Vec<_>> {
            after.iter().map(|name| sorted.iter().position(|step| step.name == *name)).collect()
        };
        let Some((next, after)) =
            left.iter().enumerate().find_map(|(next, (_, after))| Some((next, places(after)?)))
        else {
            let cycle = cycle(&left);
            let problem = format!("These steps wait for each other: {}.", cycle.join(" → "));
            source.note_step(cycle[0], "after", problem);
            break;
        };
        sorted.push(StepPlan { after, ..left.remove(next).0 });
    }
    sorted
}

/// Each of these waits for another of them, so going back from any leads into a cycle.
fn cycle(left: &[Unsorted]) -> Vec<&str> {
    let find = |name: &String| left.iter().find(|(step, _)| step.name == *name);
    let mut walked: Vec<&str> = Vec::new();
    for (step, _) in std::iter::successors(left.first(), |(_, after)| after.iter().find_map(find)) {
        let again = walked.iter().position(|name| *name == step.name);
        walked.push(&step.name);
        if let Some(start) = again {
            return walked.split_off(start);
        }
    }
    walked
}

fn no_such_step(name: &str, names: impl IntoIterator<Item: AsRef<str>>) -> String {
    format!("There is no step `{name}`.{}", suggestion(name, names))
}

pub(super) fn check(plan: &Plan, source: &mut Source) {
    for (place, step) in plan.steps.iter().enumerate() {
        check_edges(plan, place, step, source);
    }
    let conditions = conditions(plan);
    for (later, step) in plan.steps.iter().enumerate() {
        let Some(key) = step.save.as_ref().filter(|key| !plan.reducers.contains_key(*key)) else {
            continue;
        };
        let rival =
            rivals(plan, &conditions, later).find(|it| plan.steps[*it].save.as_ref() == Some(key));
        if let Some(rival) = rival.map(|place| &plan.steps[place].name) {
            let problem = format!(
                "`{rival}` and `{}` can both write `{key}`, and neither comes after the other. Say under [reducers] how those are merged.",
                step.name
            );
            source.note_step(&step.name, "save", problem);
        }
    }
    let written = Vec::from_iter(plan.steps.iter().filter_map(|step| step.save.as_ref()));
    for key in plan.reducers.keys().filter(|key| !written.contains(key)) {
        let hint = suggestion(key, &written);
        source.note(&["reducers", key], format!("No step writes `{key}`.{hint}"));
    }
}

/// The earlier steps that can run at the same time as this one.
pub(super) fn rivals(
    plan: &Plan,
    conditions: &[Conditions],
    later: usize,
) -> impl Iterator<Item = usize> {
    let ancestors = plan.ancestors(later);
    (0..later).filter(move |earlier| {
        let excludes = |(router, routes): (_, &BTreeSet<_>)| {
            conditions[*earlier].get(router).is_some_and(|others| others.is_disjoint(routes))
        };
        ancestors >> earlier & 1 == 0 && !conditions[later].iter().any(excludes)
    })
}

fn check_edges(plan: &Plan, place: usize, step: &StepPlan, source: &mut Source) {
    let name = &step.name;
    for before in step.after.iter().map(|before| &plan.steps[*before]) {
        let problem = match &before.kind {
            Kind::Terminal => {
                format!("`{}` is a terminal, so nothing comes after it.", before.name)
            }
            Kind::Router(routes) if routes.iter().all(|route| !route.to.contains(name)) => {
                format!(
                    "No route of `{}` leads to this step, so it is never reached from there.",
                    before.name
                )
            }
            _ => continue,
        };
        source.note_step(name, "after", problem);
    }
    let Kind::Router(routes) = &step.kind else { return };
    for (number, route) in routes.iter().enumerate() {
        for target in &route.to {
            let problem = match plan.place(target) {
                Some(target) if plan.steps[target].after.contains(&place) => continue,
                Some(_) => format!("`{target}` does not have `{name}` in its `after`."),
                None => no_such_step(target, plan.steps.iter().map(|it| &it.name)),
            };
            match route.when {
                Some(_) => source.note(&["steps", name, "routes", &number.to_string()], problem),
                None => source.note_step(name, "default", problem),
            }
        }
    }
}

pub(super) fn conditions(plan: &Plan) -> Vec<Conditions> {
    let mut all = Vec::<Conditions>::new();
    for (place, step) in plan.steps.iter().enumerate() {
        let through = |before: &usize| {
            let mut conditions = all[*before].clone();
            if let Kind::Router(routes) = &plan.steps[*before].kind {
                let leading =
                    (0..routes.len()).filter(|route| routes[*route].to.contains(&step.name));
                conditions.insert(Some(*before), leading.collect());
            }
            conditions
        };
        // It runs if any way leads to it, so only what all the ways depend on is certain.
        let either = |a: Conditions, b: Conditions| {
            a.into_iter()
                .filter_map(|(router, routes)| Some((router, &routes | b.get(&router)?)))
                .collect()
        };
        let own = step.after.iter().map(through).reduce(either);
        all.push(own.unwrap_or_else(|| [(None, [place].into())].into()));
    }
    all
}
