//! Gemini's API: its paths, which name the model, and its refusal of provider-side tools.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tollgate_workflows::markdown::{clip, compile};

use super::vetting::{not_allowed, vet_model};

/// Any other key, also one that is new, is refused. `cachedContent` would bring its own tools.
const OWN_KEYS: [&str; 7] = [
    "contents",
    "systeminstruction",
    "generationconfig",
    "tools",
    "toolconfig",
    "safetysettings",
    "labels",
];

/// These hold JSON schemas or a tool's own data, in which any word can be a key.
const FREE_FORM: [&str; 5] =
    ["functiondeclarations", "args", "response", "responseschema", "responsejsonschema"];

pub(super) struct Method<'a> {
    pub(super) model: &'a str,
    pub(super) is_stream: bool,
    pub(super) is_paid: bool,
}

pub(super) fn method(path: &str) -> Option<Method<'_>> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"^/v1(?:beta)?/models/([A-Za-z0-9][A-Za-z0-9._-]{0,99}):(generateContent|streamGenerateContent|countTokens)$",
        )
    });
    let (_, [model, name]) = PATH.captures(path)?.extract();
    Some(Method {
        model,
        is_stream: name == "streamGenerateContent",
        is_paid: name != "countTokens",
    })
}

pub(super) fn vet(model: &str, body: &Value) -> Result<(), String> {
    vet_model(model)?;
    let fields = body.as_object().ok_or("Expected a JSON object.")?;
    let foreign =
        fields.iter().find(|(key, value)| !value.is_null() && !OWN_KEYS.contains(&&*plain(key)));
    let foreign = foreign.map(|(key, _)| format!("`{}`", clip(key, 60)));
    foreign.or_else(|| within(body)).map_or(Ok(()), |what| Err(not_allowed(&what)))
}

/// Google reads `fileData` and `file_data` alike.
fn plain(key: &str) -> String {
    key.replace('_', "").to_lowercase()
}

/// The parser has bounded the depth.
fn within(value: &Value) -> Option<String> {
    match value {
        Value::Array(items) => items.iter().find_map(within),
        Value::Object(fields) => fields.iter().find_map(|(key, value)| match &*plain(key) {
            key if value.is_null() || FREE_FORM.contains(&key) => None,
            "filedata" | "fileuri" => Some("A remote or stored file".into()),
            "tools" => foreign_tool(value),
            _ => within(value),
        }),
        _ => None,
    }
}

fn foreign_tool(tools: &Value) -> Option<String> {
    match tools {
        Value::Array(tools) => tools.iter().find_map(foreign_tool),
        Value::Object(kinds) => {
            let foreign = kinds.keys().find(|kind| plain(kind) != "functiondeclarations");
            foreign.map(|kind| format!("The tool `{}`", clip(kind, 60)))
        }
        _ => Some("`tools` that is no list of tools".into()),
    }
}
