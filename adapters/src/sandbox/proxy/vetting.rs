//! Refusing a call that would have the provider reach out on the agent's behalf, or read what the
//! account has stored.

use serde_json::{Map, Value};
use tollgate_workflows::markdown::clip;

const REFUSED_KEYS: [&str; 12] = [
    "mcp_servers",
    "container",
    "web_search_options",
    "search_parameters",
    "plugins",
    // OpenRouter falls back on these, and one of them could be a model that searches.
    "models",
    // LiteLLM would send the call on to this address.
    "api_base",
    // A stored prompt brings its own tools.
    "prompt",
    "conversation",
    "previous_response_id",
    // It would go on spending after the answer.
    "background",
    // No call has one, and the whole could pass for a tool's own input.
    "type",
];

/// The agent runs these itself. Any other type, also one that is new, is taken for the provider's.
const OWN_TOOLS: [&str; 5] = ["function", "custom", "namespace", "local_shell", "apply_patch"];
const OWN_DATED_TOOLS: [&str; 3] = ["bash_2", "text_editor_2", "memory_2"];

/// Models that search without being given a tool.
const SEARCHING_MODELS: [&str; 3] = ["search", ":online", "sonar"];

/// These hold JSON schemas, in which any word can be a key.
const SCHEMAS: [&str; 4] = ["input_schema", "parameters", "schema", "output_schema"];

pub(super) fn vet(body: &Value) -> Result<(), String> {
    let model = body["model"].as_str().ok_or("Expected a JSON object with a `model`.")?;
    let is_given = |key: &&&str| match &body[**key] {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        _ => true,
    };
    vet_model(model)?;
    let refused = REFUSED_KEYS.iter().find(is_given).map(|key| format!("`{key}`"));
    refused.or_else(|| within(body)).map_or(Ok(()), |what| Err(not_allowed(&what)))
}

pub(super) fn vet_model(model: &str) -> Result<(), String> {
    let lower_case = model.to_lowercase();
    let searches = SEARCHING_MODELS.iter().any(|word| lower_case.contains(word));
    if searches { Err(not_allowed("A model that searches")) } else { Ok(()) }
}

pub(super) fn not_allowed(what: &str) -> String {
    format!("{what} is not allowed: only plain inference is passed on.")
}

/// The parser has bounded the depth.
fn within(value: &Value) -> Option<String> {
    match value {
        Value::Array(items) => items.iter().find_map(within),
        Value::Object(object) => object.iter().find_map(|(key, value)| field(object, key, value)),
        _ => None,
    }
}

fn field(object: &Map<String, Value>, key: &str, value: &Value) -> Option<String> {
    let kind = object.get("type").and_then(Value::as_str).unwrap_or_default();
    let is_remote = |url: &str| !url.starts_with("data:");
    match (key, value) {
        // What the model passed to one of the agent's own tools.
        ("input", _) if kind == "tool_use" => None,
        ("arguments", _) if kind == "tool_search_call" => None,
        _ if SCHEMAS.contains(&key) => None,
        (_, Value::Null) => None,
        ("tools", Value::Array(tools)) => tools.iter().find_map(foreign).or_else(|| within(value)),
        ("tools", _) => Some("`tools` that is no list".into()),
        (_, Value::String(url)) if (key == "url" || key.ends_with("_url")) && is_remote(url) => {
            Some("A remote address".into())
        }
        ("file_id", _) => Some("A stored file".into()),
        ("type", _) if kind == "item_reference" => Some("A stored item".into()),
        _ => within(value),
    }
}

fn foreign(tool: &Value) -> Option<String> {
    let is_own = match &tool["type"] {
        Value::Null => tool["input_schema"].is_object(),
        Value::String(kind) if kind == "tool_search" => tool["execution"] == "client",
        Value::String(kind) => {
            OWN_TOOLS.contains(&kind.as_str())
                || OWN_DATED_TOOLS.iter().any(|start| kind.starts_with(start))
        }
        _ => false,
    };
    (!is_own).then(|| format!("The tool of type {}", clip(&tool["type"].to_string(), 60)))
}
