//! A turn as the events of Anthropic's messages or of OpenAI's responses.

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
