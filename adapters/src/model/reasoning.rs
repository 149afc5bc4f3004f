//! What a model needs back with its own messages: reasoning, signatures, and ids that hold them.
//! The workflow stores it as a text, so [`Reasoning`] is a stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tollgate_events::Digest;

use super::chat::Choice;
use super::{Api, Target};
use crate::json::{items, text};

/// The field of a message in which the Responses and Messages APIs have all of an answer, in order.
pub(super) const OUTPUT: &str = "output";
const MESSAGE_FIELDS: [&str; 7] = [
    OUTPUT,
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "reasoning_items",
    "thinking_blocks",
    "extra_content",
];
const CALL_FIELDS: [&str; 2] = ["extra_content", "provider_specific_fields"];
/// OpenAI's limit.
const MAX_ID_BYTES: usize = 40;

type Fields = Map<String, Value>;

#[derive(Serialize, Deserialize)]
pub(super) struct Reasoning {
    /// The route and the model that made it. No other is sent it.
    maker: String,
    /// The server had refused the reasoning before this, which is not to be sent again.
    voids_earlier: bool,
    pub(super) message: Fields,
    /// Of each tool call.
    pub(super) calls: Vec<Fields>,
}

fn maker(target: &Target, api: Api) -> String {
    format!("{}{} {}", target.connection.server.root(), api.route(), target.model)
}

/// `None` if there is nothing to keep.
pub(super) fn keep(
    target: &Target,
    api: Api,
    reply: &Choice,
    voids_earlier: bool,
) -> Option<String> {
    let pick = |holder: &Value, names: &[&str]| {
        let is_filled =
            |it: &&Value| it.is_object() || !items(it).is_empty() || !text(it).is_empty();
        let field =
            |name: &&str| Some((name.to_string(), holder.get(name).filter(is_filled)?.clone()));
        Fields::from_iter(names.iter().filter_map(field))
    };
    let (content, calls) = (&reply.message["content"], items(&reply.message["tool_calls"]));
    let mut message = pick(&reply.message, &MESSAGE_FIELDS);
    // OpenRouter gives the same text in both.
    if message.contains_key("reasoning_details") {
        message.shift_remove("reasoning");
    }
    if content.as_str().is_some_and(|content| content != reply.text) {
        message.insert("content".into(), content.clone());
    }
    let has_own_ids = calls.iter().any(|call| portable_id(text(&call["id"])) != text(&call["id"]));
    let calls = Vec::from_iter(calls.iter().map(|call| pick(call, &CALL_FIELDS)));
    if message.is_empty() && calls.iter().all(Fields::is_empty) && !has_own_ids && !voids_earlier {
        return None;
    }
    serde_json::to_string(&Reasoning { maker: maker(target, api), voids_earlier, message, calls })
        .ok()
}

/// What this model can be sent of the stored reasoning, by the places of the lines.
pub(super) fn usable(
    target: &Target,
    api: Api,
    stored: &BTreeMap<usize, String>,
) -> BTreeMap<usize, Reasoning> {
    let (maker, mut usable) = (maker(target, api), BTreeMap::new());
    for (place, stored) in stored {
        let reasoning = serde_json::from_str::<Reasoning>(stored).ok();
        let Some(reasoning) = reasoning.filter(|it| it.maker == maker) else { continue };
        if reasoning.voids_earlier {
            usable.clear();
        }
        usable.insert(*place, reasoning);
    }
    usable
}

/// An id that every server takes. LiteLLM's hold Gemini's signature, and others refuse those.
pub(super) fn portable_id(id: &str) -> String {
    let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || ['_', '-'].contains(&c));
    match is_plain && id.len() <= MAX_ID_BYTES {
        true => id.into(),
        false => format!("call_{}", Digest::of(id).short()),
    }
}

/// A message's [`OUTPUT`], with `calls` laid over the items of `call_type`. The workflow may have
/// repaired a call or dropped the last ones, and then reasoning that leads to nothing goes too.
pub(super) fn replay(message: &Value, call_type: &str, calls: &[Value]) -> Option<Vec<Value>> {
    let mut calls = calls.iter().filter_map(Value::as_object);
    let item = |item: &Value| {
        let mut fields = item.as_object()?.clone();
        if item["type"] == call_type {
            fields.extend(calls.next()?.clone());
        }
        Some(Value::Object(fields))
    };
    let mut output = Vec::from_iter(items(&message[OUTPUT]).iter().filter_map(item));
    let is_said = |it: &Value| [call_type, "message", "text"].contains(&text(&it["type"]));
    output.truncate(output.iter().rposition(is_said)? + 1);
    Some(output)
}
