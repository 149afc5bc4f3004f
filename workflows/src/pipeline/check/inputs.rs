//! Typed inputs, as they are declared and as they are given.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::grammar::{INPUT, TYPES};
use super::names::check_key;
use super::source::Source;
use crate::markdown::clip;
use crate::pipeline::keys::{hint, text_of};
use crate::pipeline::plan::Reducer;
use crate::{Text, text};

#[derive(Debug)]
pub(super) struct Input {
    /// Its `type`, as written. One that is unknown is noted once, and then goes with anything.
    shape: String,
    default: Option<Value>,
}

pub(super) fn read(given: &Map<String, Value>, source: &mut Source) -> BTreeMap<String, Input> {
    let mut inputs = BTreeMap::new();
    for (name, table) in given {
        let shape = table.get("type").map_or("string".into(), text_of);
        let table = source.table(&["inputs", name], table, INPUT);
        let input = Input { shape, default: table.get("default").cloned() };
        if let Err(problem) = check_key(name) {
            source.note(&["inputs", name], problem);
        }
        if input.default.as_ref().is_some_and(|default| !input.fits(default)) {
            let problem =
                format!("The default of `{name}` does not have its `type`, {}.", input.shape);
            source.note(&["inputs", name, "default"], problem);
        }
        inputs.insert(name.clone(), input);
    }
    inputs
}

/// The names in a step's `inputs`. `None` if a placeholder gives the whole table.
pub(super) fn names_given(table: Option<&Value>) -> Option<Vec<String>> {
    table.map_or(Some(Vec::new()), |table| Some(table.as_object()?.keys().cloned().collect()))
}

pub(super) fn check_names(inputs: &BTreeMap<String, Input>, given: &[String]) -> Result<(), Text> {
    if let Some(unknown) = given.iter().find(|name| !inputs.contains_key(*name)) {
        let hint = hint(unknown, inputs.keys());
        return Err(text!(input_unknown, name = Text::code(clip(unknown, 60))).and(hint));
    }
    match inputs.iter().find(|(name, input)| input.is_required() && !given.contains(name)) {
        Some((name, it)) => Err(text!(input_missing, name = Text::code(name), shape = &it.shape)),
        None => Ok(()),
    }
}

/// Every input, in its type.
pub(super) fn fill(
    inputs: &BTreeMap<String, Input>,
    mut given: Map<String, Value>,
) -> Result<Map<String, Value>, Text> {
    check_names(inputs, &Vec::from_iter(given.keys().cloned()))?;
    let filled = inputs.iter().map(|(name, input)| {
        let value = given.remove(name).or_else(|| input.default.clone()).unwrap_or_default();
        let typed = match &value {
            _ if input.shape == "string" => text_of(&value).into(),
            Value::String(text) => text.parse().unwrap_or_else(|_| value.clone()),
            _ => value.clone(),
        };
        if input.fits(&typed) {
            return Ok((name.clone(), typed));
        }
        let how = match input.shape.as_str() {
            "list" => Some(text!(input_as_json, example = r#"["a", "b"]"#)),
            "table" => Some(text!(input_as_json, example = r#"{"a": 1}"#)),
            "boolean" => Some(text!(input_as_flag)),
            _ => None,
        };
        let (name, value) = (Text::code(name), clip(&value.to_string(), 60));
        Err(text!(input_wrong_type, name, shape = &input.shape, value).and(how))
    });
    filled.collect()
}

impl Input {
    pub(super) fn is_required(&self) -> bool {
        self.default.is_none()
    }

    pub(super) fn suits(&self, reducer: Reducer) -> bool {
        match (reducer, self.shape.as_str()) {
            (Reducer::Override, _)
            | (Reducer::Append | Reducer::MergeLists, "list")
            | (Reducer::MergeMaps, "table")
            | (Reducer::Sum, "integer" | "number") => true,
            (_, other) => !TYPES.contains(&other),
        }
    }

    fn fits(&self, value: &Value) -> bool {
        match self.shape.as_str() {
            "integer" => value.is_i64(),
            "number" => value.is_number(),
            "boolean" => value.is_boolean(),
            "list" => value.is_array(),
            "table" => value.is_object(),
            "string" => value.is_string(),
            _ => true,
        }
    }
}
