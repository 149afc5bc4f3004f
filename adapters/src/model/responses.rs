//! OpenAI's Responses API, which is the only one where its newer models call tools. A dialogue is
//! built and read as a chat completion, and translated here.

use itertools::Itertools;
use serde_json::{Value, json};
use tollgate_events::Digest;

use super::fallbacks::Fallbacks;
use super::reasoning::{self, OUTPUT};
use crate::json::items;

/// Nothing is kept at the provider, so the reasoning comes encrypted, and is sent back.
pub(super) fn request(chat: &Value, fallbacks: Fallbacks) -> Value {
    let messages = &chat["messages"];
    let opening = Digest::of(&json!([messages[0], messages[1]["content"][0]]).to_string());
    let mut request = json!({
        "model": chat["model"],
        "store": false,
        "prompt_cache_key": format!("tollgate-{}", opening.short()),
    });
    if let Some(cap) = chat.get("max_completion_tokens").or(chat.get("max_tokens")) {
        request["max_output_tokens"] = cap.clone();
    }
    if !fallbacks.no_reasoning {
        request["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(choice) = chat.get("tool_choice") {
        request["tools"] = items(&chat["tools"]).iter().map(tool).collect();
        request["tool_choice"] = choice.clone();
    }
    request["input"] = items(messages).iter().flat_map(inputs).collect();
    request
}

fn tool(tool: &Value) -> Value {
    let mut function = tool["function"].clone();
    function["type"] = json!("function");
    // Here a tool is strict unless it says otherwise.
    function["strict"] = json!(function["strict"] == true);
    function
}

fn inputs(message: &Value) -> Vec<Value> {
    let (role, content) = (&message["role"], &message["content"]);
    if role == "tool" {
        let call = &message["tool_call_id"];
        return vec![json!({ "type": "function_call_output", "call_id": call, "output": content })];
    }
    let call = |call: &Value| {
        let (name, arguments) = (&call["function"]["name"], &call["function"]["arguments"]);
        json!({ "type": "function_call", "call_id": call["id"], "name": name, "arguments": arguments })
    };
    let calls = Vec::from_iter(items(&message["tool_calls"]).iter().map(call));
    if let Some(output) = reasoning::replay(message, "function_call", &calls) {
        return output;
    }
    let part = |part: &Value| match part.get("image_url") {
        Some(image) => {
            json!({ "type": "input_image", "image_url": image["url"], "detail": "auto" })
        }
        None => json!({ "type": "input_text", "text": part["text"] }),
    };
    let content = match content {
        Value::Null => None,
        Value::Array(parts) => Some(parts.iter().map(part).collect()),
        text => Some(text.clone()),
    };
    let said = content.map(|it| json!({ "type": "message", "role": role, "content": it }));
    said.into_iter().chain(calls).collect()
}

/// The choice that a chat completion would have had. Null if the response has failed.
pub(super) fn choice(response: &Value) -> Value {
    if !response["output"].is_array() || response["status"] == "failed" {
        return Value::Null;
    }
    let output = items(&response["output"]);
    let of_type = |kind| output.iter().filter(move |item| item["type"] == kind);
    let call = |call: &Value| json!({ "id": call["call_id"], "function": call });
    let calls = Vec::from_iter(of_type("function_call").map(call));
    // Commentary is no answer. Beside calls it is what the model says of them, as of a proposal.
    let words = |key: &str| {
        let said = of_type("message").filter(|it| it["phase"] != "commentary" || !calls.is_empty());
        let parts = said.flat_map(|message| items(&message["content"]));
        parts.filter_map(|part| part[key].as_str()).join("\n\n")
    };
    let finish = match response["incomplete_details"]["reason"].as_str() {
        Some("content_filter") => "content_filter",
        Some(_) => "length",
        None => "stop",
    };
    json!({
        "message": { "content": words("text"), "refusal": words("refusal"), "tool_calls": calls, OUTPUT: resendable(output) },
        "finish_reason": finish,
    })
}

/// Reasoning without its content names an item that the provider has not kept. The other items' ids
/// are tied to it, so they go too.
fn resendable(output: &[Value]) -> Vec<Value> {
    let is_hollow = |item: &Value| {
        item["type"] == "reasoning"
            && !item["encrypted_content"].is_string()
            && items(&item["content"]).is_empty()
    };
    if !output.iter().any(is_hollow) {
        return output.into();
    }
    let without_id = |item: &Value| {
        let mut fields = item.as_object()?.clone();
        fields.shift_remove("id");
        Some(Value::Object(fields))
    };
    output.iter().filter(|item| item["type"] != "reasoning").filter_map(without_id).collect()
}
