//! One round with a model that can call tools.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tollgate_events::Digest;
use tollgate_events::conversation::{Line, ToolCall};
use tollgate_workflows::effect::{Completion, Converse, Outcome, Tool};

use super::chat::Choice;
use super::fallbacks::Fallbacks;
use super::parts::words;
use super::reasoning::{self, Reasoning, portable_id};
use super::send::Request;
use super::{Model, Provider, Target, or_nothing, schema};
use crate::json::{items, text};

const MAX_NAME_CHARS: usize = 64;
/// What Gemini's docs say to send with a call whose signature is not at hand.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

impl Model {
    pub(super) async fn next_round(&self, call: &Converse) -> Outcome<Completion> {
        let target = match self.target(call.model.as_ref()) {
            Ok(target) => target,
            Err(failure) => return Err(failure).into(),
        };
        let pictures = call.lines.iter().flat_map(|line| match line {
            Line::User { pictures, .. } => pictures.as_slice(),
            Line::Model { .. } | Line::Result { .. } => &[],
        });
        let inlined = self.inline(Vec::from_iter(pictures.rev().copied())).await;
        let api = |it: Fallbacks| target.connection.server.dialogue_api(it.responses_api);
        let build = |fallbacks: Fallbacks| {
            let reasoning = match fallbacks.no_reasoning {
                true => BTreeMap::new(),
                false => reasoning::usable(&target, api(fallbacks), &call.reasoning),
            };
            let [sent, stored] = [false, true].map(|is_stored| {
                let picture = |it: &Digest| inlined.part(it, fallbacks.images, is_stored);
                request(&target, call, fallbacks, messages(call, &reasoning, picture))
            });
            Request { api: api(fallbacks), sent, stored }
        };
        let read = |reply: Choice, fallbacks: Fallbacks| {
            let reasoning =
                reasoning::keep(&target, api(fallbacks), &reply, fallbacks.no_reasoning);
            let calls = calls(&reply.message, call.lines.len());
            Completion { text: reply.text, calls, is_cut_off: reply.is_cut_off, reasoning }
        };
        self.send(&target, None, build, read).await
    }
}

fn request(
    target: &Target,
    call: &Converse,
    fallbacks: Fallbacks,
    mut messages: Vec<Value>,
) -> Value {
    let mut request = json!({});
    // Claude compiles all strict tools into one grammar, and refuses one that is as large as ours.
    let is_plain = fallbacks.plain_schemas
        || target.is_by(Provider::Anthropic)
        || target.is_by(Provider::Gemini);
    if !call.tools.is_empty() {
        request["tools"] = call.tools.iter().map(|it| tool(it, is_plain)).collect();
        request["tool_choice"] = json!(if call.may_call { "auto" } else { "none" });
    }
    if target.provider() == Provider::Gemini {
        let first_calls = messages.iter_mut().filter_map(|it| it.pointer_mut("/tool_calls/0"));
        for call in first_calls.filter(|call| call.get("extra_content").is_none()) {
            call["extra_content"] = json!({ "google": { "thought_signature": NO_SIGNATURE } });
        }
    }
    request["messages"] = messages.into();
    request
}

fn tool(Tool { name, description, parameters }: &Tool, is_plain: bool) -> Value {
    let mut function = json!({ "name": name, "description": description });
    if !is_plain {
        function["strict"] = true.into();
    }
    function["parameters"] = if is_plain { schema::plain(parameters) } else { parameters.clone() };
    json!({ "type": "function", "function": function })
}

fn messages(
    call: &Converse,
    reasoning: &BTreeMap<usize, Reasoning>,
    picture: impl Fn(&Digest) -> Value,
) -> Vec<Value> {
    let mut messages = vec![json!({ "role": "system", "content": call.instructions })];
    // That of the model's latest line, whose calls the results answer.
    let mut own: Option<&Reasoning> = None;
    for (place, line) in call.lines.iter().enumerate() {
        let message = match line {
            Line::User { text, pictures } => {
                let parts = [words(text)].into_iter().chain(pictures.iter().map(&picture));
                // Some servers refuse two in a row from one side. Only a person's have parts.
                match messages.last_mut().and_then(|last| last["content"].as_array_mut()) {
                    Some(earlier) => {
                        earlier.extend(parts);
                        continue;
                    }
                    None => json!({ "role": "user", "content": Value::from_iter(parts) }),
                }
            }
            Line::Model { text, calls } => {
                own = reasoning.get(&place);
                assistant(text, calls, own)
            }
            Line::Result { call, text } => {
                json!({ "role": "tool", "tool_call_id": sent_id(call, own), "content": or_nothing(text) })
            }
        };
        messages.push(message);
    }
    messages
}

fn assistant(text: &str, calls: &[ToolCall], own: Option<&Reasoning>) -> Value {
    let tool_call = |(place, call): (usize, &ToolCall)| {
        let mut call =
            json!({ "id": sent_id(&call.id, own), "type": "function", "function": function(call) });
        for (name, value) in own.and_then(|own| own.calls.get(place)).into_iter().flatten() {
            call[name] = value.clone();
        }
        call
    };
    let mut message = match calls {
        [] => json!({ "role": "assistant", "content": or_nothing(text) }),
        _ => json!({
            "role": "assistant",
            "content": Some(text).filter(|text| !text.trim().is_empty()),
            "tool_calls": Value::from_iter(calls.iter().enumerate().map(tool_call)),
        }),
    };
    for (name, value) in own.into_iter().flat_map(|own| &own.message) {
        message[name] = value.clone();
    }
    message
}

/// Only the model that has made an id is sure to take it as it is.
fn sent_id(id: &str, own: Option<&Reasoning>) -> String {
    own.map_or_else(|| portable_id(id), |_| id.into())
}

/// Servers refuse to be shown a malformed call, even one that their own model has made.
fn function(ToolCall { name, arguments, .. }: &ToolCall) -> Value {
    let is_allowed = |c: &char| c.is_ascii_alphanumeric() || ['_', '-'].contains(c);
    let name = String::from_iter(name.chars().filter(is_allowed).take(MAX_NAME_CHARS));
    let name = if name.is_empty() { "unnamed" } else { &name };
    let is_object = arguments.parse().is_ok_and(|it: Value| it.is_object());
    json!({ "name": name, "arguments": if is_object { arguments } else { "{}" } })
}

/// Gemini's ids may be empty, and some servers give the arguments as an object.
pub(super) fn calls(message: &Value, lines_before: usize) -> Vec<ToolCall> {
    let mut ids = BTreeSet::new();
    let call = |(place, call): (usize, &Value)| {
        let id = call["id"].as_str().filter(|id| !id.is_empty() && ids.insert(id.to_string()));
        let arguments = match &call["function"]["arguments"] {
            Value::String(text) if !text.trim().is_empty() => text.clone(),
            Value::String(_) | Value::Null => "{}".into(),
            parsed => parsed.to_string(),
        };
        ToolCall {
            id: id.map_or_else(|| format!("call_{lines_before}_{place}"), String::from),
            name: text(&call["function"]["name"]).into(),
            arguments,
        }
    };
    items(&message["tool_calls"]).iter().enumerate().map(call).collect()
}
