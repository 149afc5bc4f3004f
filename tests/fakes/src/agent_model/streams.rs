//! A turn as the events of each API, with the tools of the agent that uses it in the tests.

use serde_json::{Value, json};

use super::{INPUT_TOKENS, OUTPUT_TOKENS};

/// What the model does in a turn that succeeds.
pub(super) enum Act {
    Run(String),
    Call(&'static str, Value),
    Say(&'static str),
}

pub(super) fn message(id: usize, model: &Value, act: Act) -> Vec<Value> {
    let (block, delta, stop) = match act {
        Act::Run(command) => {
            return message(id, model, Act::Call("Bash", json!({ "command": command })));
        }
        Act::Call(tool, arguments) => (
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": tool, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": arguments.to_string() }),
            "tool_use",
        ),
        Act::Say(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
    };
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model,
        "content": [], "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": 1 },
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": OUTPUT_TOKENS } }),
        json!({ "type": "message_stop" }),
    ]
}

/// Codex offers its own models no plain tools, but one that runs JavaScript.
pub(super) fn response(id: usize, has_plain_tools: bool, act: Act) -> Vec<Value> {
    let item = match act {
        Act::Run(command) if !has_plain_tools => json!({
            "type": "custom_tool_call", "call_id": format!("call_{id}"), "name": "exec",
            "input": format!("text((await tools.exec_command({})).output)", json!({ "cmd": command })),
        }),
        Act::Run(command) => json!({
            "type": "function_call", "call_id": format!("call_{id}"), "name": "exec_command",
            "arguments": json!({ "cmd": command, "yield_time_ms": 30_000 }).to_string(),
        }),
        Act::Call(tool, arguments) => {
            let (namespace, name) = tool.split_once('.').unwrap_or(("functions", tool));
            json!({
                "type": "function_call", "call_id": format!("call_{id}"), "namespace": namespace,
                "name": name, "arguments": arguments.to_string(),
            })
        }
        Act::Say(text) => json!({
            "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }],
        }),
    };
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    let id = format!("resp_{id}");
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

/// Chat completions, for OpenCode.
pub(super) fn completion(id: usize, act: Act) -> Vec<Value> {
    let (delta, reason) = match act {
        Act::Run(command) => {
            return completion(
                id,
                Act::Call("bash", json!({ "command": command, "description": "Runs it" })),
            );
        }
        Act::Call(name, arguments) => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            let call = json!({ "index": 0, "id": format!("call_{id}"), "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
        Act::Say(text) => (json!({ "role": "assistant", "content": text }), "stop"),
    };
    let usage = json!({ "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS });
    vec![
        json!({ "choices": [{ "index": 0, "delta": delta }] }),
        json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }] }),
        json!({ "choices": [], "usage": usage }),
    ]
}

/// Gemini's own API. The first event has only the count of the input, and the last is a whole answer.
pub(super) fn content(act: Act) -> Vec<Value> {
    let part = match act {
        Act::Run(command) => {
            return content(Act::Call("run_shell_command", json!({ "command": command })));
        }
        Act::Call(name, args) => json!({ "functionCall": { "name": name, "args": args } }),
        Act::Say(text) => json!({ "text": text }),
    };
    let thought = json!({ "role": "model", "parts": [{ "text": "Let me see.", "thought": true }] });
    let usage = json!({
        "promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS - 10, "thoughtsTokenCount": 10,
    });
    let answer = json!({ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" });
    vec![
        json!({ "candidates": [{ "content": thought }], "usageMetadata": { "promptTokenCount": INPUT_TOKENS } }),
        json!({ "candidates": [answer], "usageMetadata": usage }),
    ]
}

pub(super) fn checklist(endpoint: &str, items: &[&str]) -> Act {
    let list = |item: fn(&str, &str) -> Value| {
        let status = |place| if place == 0 { "in_progress" } else { "pending" };
        Value::from_iter(items.iter().enumerate().map(|(place, text)| item(text, status(place))))
    };
    match endpoint {
        "messages" => {
            let todos = list(
                |text, status| json!({ "content": text, "activeForm": text, "status": status }),
            );
            Act::Call("TodoWrite", json!({ "todos": todos }))
        }
        "responses" => Act::Call(
            "update_plan",
            json!({ "plan": list(|text, status| json!({ "step": text, "status": status })) }),
        ),
        "chat/completions" => {
            let todos = list(
                |text, status| json!({ "content": text, "priority": "high", "status": status }),
            );
            Act::Call("todowrite", json!({ "todos": todos }))
        }
        other => panic!("no agent sends a checklist to {other}"),
    }
}
