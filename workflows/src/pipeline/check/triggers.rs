//! Reading a template's triggers.

use std::collections::BTreeMap;

use serde_json::Value;

use super::grammar;
use super::inputs::{Input, check_names, names_given};
use super::source::Source;
use crate::english;
use crate::markdown::clip;
use crate::pipeline::keys::{span, suggestion, text_of};
use crate::pipeline::triggers::{Missed, On, Trigger};
use crate::times::Times;

pub(super) fn read(
    name: &str,
    given: &Value,
    inputs: &BTreeMap<String, Input>,
    source: &mut Source,
) -> Option<Trigger> {
    let (on, events) = (text_of(&given["on"]), grammar::events());
    if !events.contains(&on.as_str()) {
        let problem = match on.is_empty() {
            true => "`on` is missing.".into(),
            false => format!("There is no event `{}`.", clip(&on, 60)),
        };
        source.note_step(name, "on", problem + &suggestion(&on, events));
        return None;
    }
    let table = Value::from(source.table(&["steps", name], given, &grammar::of_trigger(&on)));
    if on != "manual"
        && let Some(names) = names_given(given.get("inputs"))
        && let Err(problem) = check_names(inputs, &names)
    {
        let problem = format!("In this trigger's `inputs`: {}", english(&problem));
        source.note_step(name, "inputs", problem);
    }
    let on = read_on(&on, &table).map_err(|(key, problem)| source.note_step(name, key, problem));
    Some(Trigger {
        step: name.into(),
        line: source.line(&["steps", name, "on"]),
        on: on.ok()??,
        keys: table,
    })
}

/// `None` if a key is wrong that has been noted already.
fn read_on(on: &str, keys: &Value) -> Result<Option<On>, (&'static str, String)> {
    let missed = text_of(&keys["missed"]).parse().unwrap_or(Missed::Once);
    Ok(match (on, keys["cron"].as_str()) {
        ("manual", _) => Some(On::Manual),
        ("webhook", _) => Some(On::Webhook),
        ("interval", _) => match span(&keys["every"]) {
            Some(every) if every.as_secs() == 0 => {
                return Err(("every", "`every` is at least \"1s\".".into()));
            }
            every => every.map(|every| On::Clock(Times::Every(every), missed)),
        },
        (_, Some(pattern)) => {
            let zone = keys["timezone"].as_str().unwrap_or("UTC");
            let times = Times::cron(pattern, zone).map_err(|(key, it)| (key, english(&it)))?;
            Some(On::Clock(times, missed))
        }
        _ => on.parse().ok().map(On::Fact),
    })
}

pub(super) fn check_together(triggers: &[Trigger], has_secret: bool, source: &mut Source) {
    for (place, Trigger { step, on, .. }) in triggers.iter().enumerate() {
        let is_second =
            triggers[..place].iter().any(|other| other.on.to_string() == on.to_string());
        if is_second && matches!(on, On::Manual | On::Webhook) {
            source.note_step(step, "on", format!("A pipeline has at most one `{on}` trigger."));
        } else if matches!(on, On::Webhook) && !has_secret {
            let problem = "A webhook needs `secret_env` at the top of the file: the name of the variable with its secret.";
            source.note_step(step, "on", problem);
        }
    }
}
