//! Reading each step by itself.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value};

use super::grammar::{self, AFTER, KIND};
use super::inputs::Input;
use super::names::check_key;
use super::source::Source;
use super::triggers;
use crate::markdown::clip;
use crate::pipeline::bodies::{self, Body, CHECKOUT, WORKTREE};
use crate::pipeline::keys::{is_name, name_rule, span, suggestion, text_of};
use crate::pipeline::plan::{Kind, MAX_STEPS, Retry, Route, StepPlan};
use crate::pipeline::triggers::Trigger;

type Table = Map<String, Value>;

/// A step before the graph is sorted, with the names of those that it waits for.
pub(super) type Unsorted = (StepPlan, Vec<String>);

pub(super) fn read(
    given: &Table,
    worktrees: &Table,
    inputs: &BTreeMap<String, Input>,
    source: &mut Source,
) -> (Vec<Unsorted>, Vec<Trigger>) {
    let (mut steps, mut triggers) = (Vec::new(), Vec::new());
    if given.len() > MAX_STEPS {
        let problem = format!("A pipeline has at most {MAX_STEPS} steps. Let it call another.");
        source.note(&["steps"], problem);
        return (steps, triggers);
    }
    for (name, table) in worktrees {
        let table = source.table(&["worktrees", name], table, grammar::WORKTREE);
        if table.contains_key("branch") && table.contains_key("pr") {
            source.note(&["worktrees", name, "pr"], "A worktree has `branch` or `pr`, not both.");
        }
    }
    for (name, table) in given {
        let path = ["steps", name];
        if !is_name(name) {
            source.note(&path, format!("A step has {}.", name_rule()));
        }
        let kind = table.get("kind").cloned().unwrap_or("listen".into());
        if let Err(problem) = KIND.check(&kind) {
            source.note_step(name, "kind", problem);
        } else if kind == "trigger" {
            triggers.extend(triggers::read(name, table, inputs, source));
            let step = StepPlan { name: name.clone(), kind: Kind::Trigger, ..StepPlan::default() };
            steps.push((step, Vec::new()));
        } else if table.get("on").is_some() {
            source.note_step(name, "on", "Only a step with kind = \"trigger\" has `on`.");
        } else {
            steps.extend(step(name, kind.as_str().unwrap_or_default(), table, worktrees, source));
        }
    }
    (steps, triggers)
}

fn step(
    name: &str,
    kind: &str,
    given: &Value,
    worktrees: &Table,
    source: &mut Source,
) -> Option<Unsorted> {
    let body =
        body_of(kind, given).map_err(|problem| source.note_step(name, "body", problem)).ok()?;
    let own_keys = match (body, kind) {
        (Some(body), _) => body.about().keys,
        (_, "terminal") => grammar::TERMINAL,
        _ => &[],
    };
    let keys = match body {
        Some(_) => [&grammar::of_kind(kind), own_keys].concat(),
        None if kind == "join" => vec![KIND, AFTER],
        None => grammar::of_kind(kind),
    };
    let mut table = source.table(&["steps", name], given, &keys);
    let is_sound = given.as_object().is_some_and(|given| given.len() == table.len())
        && keys.iter().all(|key| !key.is_required || table.contains_key(key.name));
    let text = |table: &Table, key| table.get(key).and_then(Value::as_str).map(String::from);
    let count = |table: &Table, key, usual| {
        table.get(key).and_then(Value::as_u64).unwrap_or(usual) as usize
    };
    let after = names(table.get("after"));
    let mut step = StepPlan {
        name: name.into(),
        kind: match kind {
            "join" => Kind::Join,
            "router" => Kind::Router(routes(name, &table, source)),
            "terminal" => Kind::Terminal,
            "for_each" => Kind::ForEach {
                items: text(&table, "items").unwrap_or_default(),
                name: text(&table, "as").unwrap_or("item".into()),
                parallel: count(&table, "parallel", 4),
                max_items: count(&table, "max_items", 1_000),
            },
            _ => Kind::Listen,
        },
        after: Vec::new(),
        body: text(&table, "body"),
        save: body.map(|_| text(&table, "save").unwrap_or(name.into())),
        retry: table.get("retry").map(|retry| read_retry(name, retry, source)),
        timeout_ms: table.get("timeout").and_then(span).map(millis),
        continue_on_fail: table.get("continue_on_fail").is_some_and(|it| it == true),
        params: own_keys.iter().filter_map(|key| table.remove_entry(key.name)).collect(),
    };
    if let Some(Err(problem)) = step.save.as_deref().filter(|save| is_name(save)).map(check_key) {
        source.note_step(
            name,
            "save",
            format!("{problem} Give the step another name, or a `save`."),
        );
    }
    if step.kind == Kind::Listen && after.len() > 1 {
        source.note_step(name, "after", "A step that waits for several needs kind = \"join\".");
    }
    if let Some(Err((key, problem))) = body.filter(|_| is_sound).map(|body| body.check(&step)) {
        source.note_step(name, key, problem);
    }
    if let Some(wanted) = text(&step.params, WORKTREE.name) {
        match worktrees.get(&wanted) {
            Some(table) => drop(step.params.insert(CHECKOUT.name.into(), table.clone())),
            None => {
                let hint = suggestion(&wanted, worktrees.keys());
                source.note_step(
                    name,
                    WORKTREE.name,
                    format!("There is no [worktrees.{wanted}].{hint}"),
                );
            }
        }
    }
    Some((step, after))
}

fn body_of(kind: &str, step: &Value) -> Result<Option<&'static dyn Body>, String> {
    let all = || bodies::ALL.map(|body| body.about().name);
    match (kind, step.get("body")) {
        ("router" | "terminal", _) | ("join", None) => Ok(None),
        (_, None) => Err(format!("`body` is missing. There are: {}.", all().join(", "))),
        (_, Some(name)) => {
            let name = text_of(name);
            let unknown =
                || format!("There is no body `{}`.{}", clip(&name, 60), suggestion(&name, all()));
            bodies::named(&name).map(Some).ok_or_else(unknown)
        }
    }
}

fn routes(name: &str, router: &Table, source: &mut Source) -> Vec<Route> {
    let given = router.get("routes").and_then(Value::as_array).into_iter().flatten();
    let mut routes = Vec::from_iter(given.enumerate().map(|(place, route)| {
        let route =
            source.table(&["steps", name, "routes", &place.to_string()], route, grammar::ROUTE);
        Route {
            when: route.get("when").and_then(Value::as_str).map(String::from),
            to: names(route.get("to")),
        }
    }));
    routes.push(Route { when: None, to: names(router.get("default")) });
    routes
}

fn read_retry(name: &str, given: &Value, source: &mut Source) -> Retry {
    let retry = Value::from(source.table(&["steps", name, "retry"], given, grammar::RETRY));
    Retry {
        times: retry["times"].as_u64().unwrap_or(0) as u32,
        delay_ms: span(&retry["delay"]).map_or(10_000, millis),
        exponential: retry["backoff"] != "linear",
    }
}

fn names(given: Option<&Value>) -> Vec<String> {
    let one = given.and_then(Value::as_str);
    let several = given.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    one.into_iter().chain(several).map(String::from).collect()
}

fn millis(span: Duration) -> u64 {
    span.as_millis() as u64
}
