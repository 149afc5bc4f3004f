//! Structured output: one type gives both the schema that a model is sent and the check of its
//! reply.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tollgate_text::markdown::clip;
use tollgate_text::text;

use crate::Refusal;
use crate::effect::Reply;

/// Three times what an issue can hold. It bounds the time that the rules spend on a reply.
const MAX_REPLY_CHARS: usize = 200_000;

/// A schema within OpenAI's strict rules, if every struct denies unknown fields and has no
/// `Option`.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    tidy(&mut schema);
    schema
}

/// Removes annotations such as `"format": "uint64"`, which strict servers refuse.
fn tidy(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|keyword, _| !["format", "title", "minimum"].contains(&keyword.as_str()));
    schema.get_mut("items").into_iter().for_each(tidy);
    schema.get_mut("oneOf").and_then(Value::as_array_mut).into_iter().flatten().for_each(tidy);
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    properties.into_iter().flat_map(|properties| properties.values_mut()).for_each(tidy);
}

pub fn parse<T: DeserializeOwned + JsonSchema>(reply: &Reply) -> Result<T, Refusal> {
    let value = object(&reply.text, reply.truncated)?;
    for (name, property) in schema::<T>()["properties"].as_object().into_iter().flatten() {
        if let (Some(max), Some(items)) = (property["maxItems"].as_u64(), value[name].as_array())
            && items.len() as u64 > max
        {
            return Err(text!(reply_too_many_items, name, max).into());
        }
    }
    serde_path_to_error::deserialize(value).map_err(mismatch)
}

pub fn object(text: &str, truncated: bool) -> Result<Value, Refusal> {
    if truncated {
        return Err(text!(reply_cut_off).into());
    }
    if text.chars().nth(MAX_REPLY_CHARS).is_some() {
        return Err(text!(reply_too_long, limit = MAX_REPLY_CHARS).into());
    }
    let value: Value =
        serde_json::from_str(text).map_err(|e| text!(reply_not_json, detail = e.to_string()))?;
    // serde would also take a struct's fields from an array.
    if !value.is_object() {
        return Err(text!(reply_no_object).into());
    }
    Ok(value)
}

pub fn mismatch(problem: impl ToString) -> Refusal {
    Refusal::invalid(text!(reply_mismatch, detail = clip(&problem.to_string(), 500)))
}
