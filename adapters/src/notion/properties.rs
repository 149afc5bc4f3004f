//! The properties of a page or a row, in words.

use itertools::Itertools;
use serde_json::Value;
use tollgate_workflows::markdown::{clip, one_line};

use crate::json;

const MAX_FIELDS: usize = 60;
const MAX_FIELD_CHARS: usize = 500;
const MAX_TITLE_CHARS: usize = 200;

/// A database has its own, and a page has it among its properties, under any name.
pub(super) fn title(object: &Value) -> String {
    let property = properties(object).map(|(_, it)| it).find(|it| it["type"] == "title");
    match object.get("title").or(property).map(words).filter(|title| !title.trim().is_empty()) {
        Some(title) => clip(&one_line(&title), MAX_TITLE_CHARS),
        None => "Untitled".into(),
    }
}

/// `Name: value` for each other property that has a value. A data source has only their kinds.
pub(super) fn fields(page: &Value) -> impl Iterator<Item = String> {
    let others = properties(page).filter(|(_, it)| it["type"] != "title" && !is_source(page));
    let filled = others.map(|(name, it)| (name, words(it))).filter(|(_, it)| !it.is_empty());
    let field = |(name, value)| clip(&one_line(&format!("{name}: {value}")), MAX_FIELD_CHARS);
    filled.take(MAX_FIELDS).map(field)
}

/// A search finds a database as its data sources, and a wiki has them among its rows.
pub(super) fn is_source(object: &Value) -> bool {
    object["object"] == "data_source"
}

/// No link leads to a data source, so that of its database stands for it.
pub(super) fn address(object: &Value) -> String {
    let id = if is_source(object) { &object["parent"]["database_id"] } else { &object["id"] };
    format!("https://www.notion.so/{}", json::text(id).replace('-', ""))
}

fn properties(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object["properties"].as_object().into_iter().flatten()
}

/// Most values name their type, and keep what they hold under that name.
fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Bool(is_on) => if *is_on { "yes" } else { "no" }.into(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) => {
            let is_text = items.iter().all(|item| item["plain_text"].is_string());
            joined(items, if is_text { "" } else { ", " })
        }
        Value::Object(keys) => {
            let pair = |names: [&str; 2]| names.map(|name| &value[name]);
            let held = value["type"].as_str().and_then(|kind| keys.get(kind));
            match keys.get("plain_text").or(keys.get("name")).or(held) {
                Some(inner) => words(inner),
                None if keys.contains_key("start") => joined(pair(["start", "end"]), " to "),
                None if keys.contains_key("prefix") => joined(pair(["prefix", "number"]), "-"),
                // A related page. A person who has only an id is left out.
                None if keys.len() == 1 && keys.contains_key("id") => address(value),
                None => String::new(),
            }
        }
    }
}

fn joined<'a>(values: impl IntoIterator<Item = &'a Value>, between: &str) -> String {
    values.into_iter().map(words).filter(|part| !part.is_empty()).join(between)
}
