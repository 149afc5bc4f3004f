//! Whether something provides every name that a placeholder or a condition uses.

use std::collections::{BTreeMap, BTreeSet};

use super::inputs::Input;
use super::source::Source;
use crate::Text;
use crate::pipeline::bag::ERRORS;
use crate::pipeline::bodies::{self, CHECKOUT, WORKTREE};
use crate::pipeline::expression::{is_function, names_in, names_in_expression, root};
use crate::pipeline::keys::{is_name, name_rule, suggestion};
use crate::pipeline::plan::{Kind, Plan, StepPlan};
use crate::pipeline::triggers::Trigger;

const RUN_FIELDS: [&str; 7] = ["id", "pipeline", "trigger", "by", "repo", "started_at", "language"];
/// Tollgate's own, and what minijinja would read as something else.
const TAKEN: [&str; 16] = [
    "event", "run", ERRORS, "index", "loop", "true", "false", "none", "not", "and", "or", "if",
    "in", "is", "else", "self",
];

/// Each name with its fields, if those are known.
type Provided = BTreeMap<String, Option<BTreeSet<String>>>;

pub(super) fn check_key(key: &str) -> Result<(), String> {
    match key {
        _ if TAKEN.contains(&key) || is_function(key) => {
            Err(format!("`{key}` means something else in a placeholder."))
        }
        _ if !is_name(key) => Err(format!("A key is {}.", name_rule())),
        _ => Ok(()),
    }
}

pub(super) fn check(
    plan: &Plan,
    inputs: &BTreeMap<String, Input>,
    triggers: &[Trigger],
    source: &mut Source,
) {
    for trigger in triggers {
        let provided = Provided::from([("event".into(), owned(trigger.on.fields()))]);
        for key in ["when", "inputs", "repo", "dedupe"] {
            let value = &trigger.keys[key];
            let condition = value.as_str().filter(|_| key == "when");
            let names = condition.map_or_else(|| names_in(value), names_in_expression);
            note_missing(names, &provided, plan, &["steps", &trigger.step, key], source);
        }
    }
    for (place, step) in plan.steps.iter().enumerate() {
        let mut provided = provided_before(place, plan, inputs, triggers);
        let name = step.name.as_str();
        match &step.kind {
            Kind::Router(routes) => {
                for (number, when) in
                    routes.iter().filter_map(|route| route.when.as_ref()).enumerate()
                {
                    let path = ["steps", name, "routes", &number.to_string()];
                    note_missing(names_in_expression(when), &provided, plan, &path, source);
                }
            }
            Kind::ForEach { items, name: item, .. } => {
                let path = ["steps", name, "items"];
                note_missing(names_in_expression(items), &provided, plan, &path, source);
                check_key(item).unwrap_or_else(|problem| source.note_step(name, "as", problem));
                provided.extend([(item.clone(), None), ("index".into(), None)]);
            }
            Kind::Trigger | Kind::Listen | Kind::Join | Kind::Terminal => {}
        }
        let body = bodies::of(step);
        let is_filled = |name: &str| {
            body.is_none_or(|body| {
                bodies::all_keys(body).any(|key| key.name == name && key.takes_placeholders)
            })
        };
        for (key, value) in step.params.iter().filter(|(key, _)| is_filled(key)) {
            let names = names_in(value);
            if key == CHECKOUT.name
                && let Kind::ForEach { name: item, .. } = &step.kind
                && names.iter().flatten().any(|it| [item.as_str(), "index"].contains(&root(it)))
            {
                let problem = "A worktree is made once, so it cannot depend on the item. Call a pipeline for each item.";
                source.note_step(name, WORKTREE.name, problem);
            }
            let key = if key == CHECKOUT.name { WORKTREE.name } else { key };
            note_missing(names, &provided, plan, &["steps", name, key], source);
        }
    }
}

fn provided_before(
    place: usize,
    plan: &Plan,
    inputs: &BTreeMap<String, Input>,
    triggers: &[Trigger],
) -> Provided {
    let ancestors = plan.ancestors(place);
    let before = || {
        let places = (0..place).filter(|earlier| ancestors >> earlier & 1 == 1);
        places.map(|earlier| &plan.steps[earlier])
    };
    let is_written = |key: &&String| before().any(|step| step.save.as_ref() == Some(key));
    let open = inputs.keys().chain(plan.reducers.keys().filter(is_written));
    let mut provided: Provided = open.map(|key| (key.clone(), None)).collect();
    let mut provide = |name: &str, fields: Option<BTreeSet<String>>| {
        let known = provided.entry(name.into()).or_insert(Some(BTreeSet::new()));
        *known = known.take().zip(fields).map(|(known, more)| &known | &more);
    };
    provide("run", owned(Some(&RUN_FIELDS)));
    let may_fail = before().filter(|step| step.continue_on_fail);
    provide(ERRORS, Some(may_fail.map(|step| step.name.clone()).collect()));
    for step in before() {
        if let Some(key) = &step.save {
            provide(key, fields_of(step));
        } else if let Some(trigger) = triggers.iter().find(|trigger| trigger.step == step.name) {
            provide("event", owned(trigger.on.fields()));
        }
    }
    provided
}

fn fields_of(step: &StepPlan) -> Option<BTreeSet<String>> {
    let body = bodies::of(step).filter(|_| !matches!(step.kind, Kind::ForEach { .. }))?;
    Some(body.fields(step)?.into_iter().collect())
}

fn owned(fields: Option<&[&str]>) -> Option<BTreeSet<String>> {
    Some(fields?.iter().map(ToString::to_string).collect())
}

fn note_missing(
    names: Result<BTreeSet<String>, Text>,
    provided: &Provided,
    plan: &Plan,
    path: &[&str],
    source: &mut Source,
) {
    for name in names.unwrap_or_default() {
        let mut parts = name.split('.');
        let (root, field) = (parts.next().unwrap_or_default(), parts.next());
        let writer = plan.steps.iter().find(|step| step.save.as_deref() == Some(root));
        let problem = match (provided.get(root), field, writer) {
            (None, _, Some(writer)) => {
                format!(
                    "`{root}` is written by `{}`, which does not come before this step.",
                    writer.name
                )
            }
            (None, ..) => {
                format!("Nothing provides `{root}`.{}", suggestion(root, provided.keys()))
            }
            (Some(Some(fields)), Some(field), _) if !fields.contains(field) => {
                format!("`{root}` has no `{field}`.{}", suggestion(field, fields))
            }
            _ => continue,
        };
        source.note(path, problem);
    }
}
