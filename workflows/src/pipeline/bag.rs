//! The state that steps read and write.
//!
//! A step sees only what the steps that lead to it have written, merged in the plan's order. So no
//! value depends on which of two parallel steps was faster.

use std::collections::BTreeMap;

use minijinja::value::Serde;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::plan::{Plan, Reducer, Steps};
use crate::{Text, text};

/// Of one value, and of one task's arguments.
pub(super) const MAX_VALUE_BYTES: usize = 1 << 20;
/// Of all that a run writes. One turn can write it all, and a record holds 16 MB.
pub(super) const MAX_STATE_BYTES: usize = 8 << 20;

pub(super) const ERRORS: &str = "errors";

/// What placeholders can name. Its values are cheap to clone.
pub(super) type View = BTreeMap<String, minijinja::Value>;

#[derive(Debug, Default, Serialize)]
pub(super) struct Bag {
    /// The inputs, and the trigger's event.
    pub(super) given: Map<String, Value>,
    /// By the place of the step that wrote them. A `for_each` with a reducer writes one per item.
    #[serde(serialize_with = "in_order")]
    writes: BTreeMap<usize, (String, Vec<Value>)>,
    #[serde(serialize_with = "in_order")]
    errors: BTreeMap<usize, (String, Value)>,
    #[serde(skip)]
    pub(super) bytes: usize,
}

fn in_order<S: serde::Serializer>(
    all: &BTreeMap<usize, impl Serialize>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_seq(all.values())
}

impl Bag {
    pub(super) fn write(&mut self, step: usize, key: String, values: Vec<Value>) {
        self.writes.insert(step, (key, values));
    }

    pub(super) fn note_error(&mut self, step: usize, name: &str, item: Option<u32>, error: String) {
        let (_, noted) = self.errors.entry(step).or_insert_with(|| (name.into(), json!({})));
        match (item, noted) {
            (Some(item), Value::Object(by_item)) => {
                by_item.insert(item.to_string(), error.into());
                by_item.sort_keys();
            }
            (_, noted) => *noted = error.into(),
        }
    }

    pub(super) fn has_failed(&self, step: usize) -> bool {
        self.errors.contains_key(&step)
    }

    /// After these steps. `wanted` spares copying what no placeholder names.
    pub(super) fn after(
        &self,
        steps: Steps,
        plan: &Plan,
        wanted: impl Fn(&str) -> bool,
    ) -> Map<String, Value> {
        let is_in = |step: &usize| steps >> step & 1 == 1;
        let given = self.given.iter().filter(|(key, _)| wanted(key));
        let mut state: Map<_, _> = given.map(|(key, value)| (key.clone(), value.clone())).collect();
        for (key, reducer) in plan.reducers.iter().filter(|(key, _)| wanted(key)) {
            if let Some(empty) = reducer.empty() {
                state.entry(key).or_insert(empty);
            }
        }
        for (_, (key, values)) in
            self.writes.iter().filter(|(step, (key, _))| is_in(step) && wanted(key))
        {
            let reducer = plan.reducers.get(key).copied().unwrap_or(Reducer::Override);
            for value in values {
                reducer.merge(state.entry(key).or_insert(Value::Null), value.clone());
            }
        }
        let errors = self.errors.iter().filter(|(step, _)| is_in(step));
        state.insert(ERRORS.into(), errors.map(|(_, error)| error.clone()).collect());
        state
    }

    pub(super) fn view_before(
        &self,
        step: usize,
        plan: &Plan,
        wanted: impl Fn(&str) -> bool,
    ) -> View {
        let state = self.after(plan.ancestors(step), plan, wanted);
        state.into_iter().map(|(key, value)| (key, Serde(value).into())).collect()
    }
}

impl Reducer {
    /// What a key holds before any write.
    fn empty(self) -> Option<Value> {
        match self {
            Self::Override => None,
            Self::Append | Self::MergeLists => Some(json!([])),
            Self::MergeMaps => Some(json!({})),
            Self::Sum => Some(json!(0)),
        }
    }

    /// What it needs, if this value is not that.
    pub(super) fn refuses(self, value: &Value) -> Option<Text> {
        match self {
            Self::MergeLists if !value.is_array() => Some(text!(shape_list)),
            Self::MergeMaps if !value.is_object() => Some(text!(shape_table)),
            Self::Sum if !value.is_number() => Some(text!(shape_number)),
            _ => None,
        }
    }

    fn merge(self, held: &mut Value, value: Value) {
        match (self, held, value) {
            (Self::Append, Value::Array(all), value) => all.push(value),
            (Self::MergeLists, Value::Array(all), Value::Array(more)) => all.extend(more),
            (Self::MergeMaps, Value::Object(all), Value::Object(more)) => all.extend(more),
            (Self::Sum, held, value) => {
                let whole = held.as_i64().zip(value.as_i64()).and_then(|(a, b)| a.checked_add(b));
                let real = || json!(held.as_f64().unwrap_or(0.0) + value.as_f64().unwrap_or(0.0));
                *held = whole.map_or_else(real, Value::from);
            }
            (_, held, value) => *held = value,
        }
    }
}
