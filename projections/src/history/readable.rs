//! An attachment as a person would read it.

use itertools::Itertools;
use serde_json::Value;

/// Of a chat request its messages, of an answer its content, and any JSON in those laid out.
/// Other text comes back as it is.
pub fn readable(attachment: &str) -> String {
    let whole: Value = attachment.parse().unwrap_or_default();
    let said =
        |message: &Value| Some(format!("[{}]\n{}", message["role"].as_str()?, content(message)?));
    let messages = whole["messages"].as_array().and_then(|all| all.iter().map(said).collect());
    let tools = Vec::from_iter(list(&whole["tools"]).map(|tool| text(&tool["function"]["name"])));
    let tools = (!tools.is_empty()).then(|| format!("[tools]\n{}", tools.join(", ")));
    messages
        .map(|all: Vec<_>| tools.into_iter().chain(all).join("\n\n"))
        .or_else(|| content(&whole["choices"][0]["message"]))
        .or_else(|| output(&whole["output"]))
        .or_else(|| blocks(&whole["content"]))
        .unwrap_or_else(|| laid_out(attachment))
}

/// Its text, its images and its calls of tools.
fn content(message: &Value) -> Option<String> {
    let part = |part: &Value| match part["text"].as_str() {
        // A thread has a line of JSON for each message.
        Some(text) => text.lines().map(laid_out).join("\n"),
        None => format!("(image {})", text(&part["image_url"]["url"])),
    };
    let whole = message["content"].as_str().map(laid_out);
    let parts = whole.into_iter().chain(list(&message["content"]).map(part));
    lines(parts.chain(list(&message["tool_calls"]).map(|it| call(&it["function"]))))
}

/// The same of an answer from the Responses API.
fn output(items: &Value) -> Option<String> {
    let item = |item: &Value| match item["type"].as_str()? {
        "function_call" => Some(call(item)),
        "message" => item["content"][0]["refusal"].as_str().map(String::from).or(content(item)),
        _ => None,
    };
    lines(list(items).filter_map(item))
}

/// The same of an answer from the Messages API.
fn blocks(content: &Value) -> Option<String> {
    let block = |block: &Value| match block["type"].as_str()? {
        "text" => Some(laid_out(text(&block["text"]))),
        "tool_use" => Some(format!("→ {} {:#}", text(&block["name"]), block["input"])),
        _ => None,
    };
    lines(list(content).filter_map(block))
}

fn lines(parts: impl Iterator<Item = String>) -> Option<String> {
    parts.reduce(|all, next| all + "\n" + &next)
}

fn call(function: &Value) -> String {
    let arguments = &function["arguments"];
    let arguments = arguments.as_str().map_or_else(|| format!("{arguments:#}"), laid_out);
    format!("→ {} {arguments}", text(&function["name"]))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn laid_out(text: &str) -> String {
    let json = text.parse().ok().filter(|value: &Value| value.is_object());
    json.map_or_else(|| text.to_owned(), |value| format!("{value:#}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::readable;

    #[test]
    fn a_response_reads_as_a_completion_does() {
        let call = json!({ "type": "function_call", "name": "look", "arguments": "{}" });
        let said =
            json!({ "type": "message", "content": [{ "type": "output_text", "text": "So." }] });
        let message = json!({ "content": "So.", "tool_calls": [{ "function": call }] });
        let response = json!({ "output": [{ "type": "reasoning" }, said, call] });
        for answer in [response, json!({ "choices": [{ "message": message }] })] {
            assert_eq!(readable(&answer.to_string()), "So.\n→ look {}");
        }
    }
}
