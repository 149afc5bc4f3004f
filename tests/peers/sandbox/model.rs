//! A model that speaks Anthropic's messages and OpenAI's responses, and has its agent run shell
//! commands from a script.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub(super) const KEY: &str = "dummy-key-of-the-host";
pub(super) const INPUT_TOKENS: u64 = 1_000;
pub(super) const OUTPUT_TOKENS: u64 = 100;

#[derive(Clone)]
pub(super) enum Turn {
    Run(String),
    Say(&'static str),
    Refuse(&'static str),
}

#[derive(Default)]
pub(super) struct Model {
    script: Mutex<VecDeque<Turn>>,
    calls: Mutex<Vec<(HeaderMap, Value)>>,
}

impl Model {
    /// With its origin.
    pub(super) async fn start() -> (Arc<Self>, String) {
        let model = Arc::new(Self::default());
        let served = model.clone();
        let answer = async move |uri, headers, Json(body)| served.answer(uri, headers, body);
        let port = super::serve(axum::Router::new().fallback(answer)).await;
        (model, format!("http://127.0.0.1:{port}"))
    }

    /// In place of what is left of the script.
    pub(super) fn will(&self, turns: impl IntoIterator<Item = Turn>) {
        *self.script.lock().unwrap() = turns.into_iter().collect();
    }

    pub(super) fn calls(&self) -> Vec<(HeaderMap, Value)> {
        self.calls.lock().unwrap().clone()
    }

    fn answer(&self, uri: Uri, headers: HeaderMap, body: Value) -> Response {
        let has = |name, value: &str| headers.get(name).is_some_and(|given| given == value);
        if !has("x-api-key", KEY) && !has("authorization", &format!("Bearer {KEY}")) {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let mut calls = self.calls.lock().unwrap();
        calls.push((headers, body.clone()));
        let (id, turn) = (calls.len(), self.script.lock().unwrap().pop_front());
        let events = match (uri.path(), turn.unwrap_or(Turn::Refuse("The script has ended"))) {
            (_, Turn::Refuse(why)) => {
                let error = json!({ "type": "invalid_request_error", "message": why });
                let body = Json(json!({ "type": "error", "error": error }));
                return (StatusCode::BAD_REQUEST, body).into_response();
            }
            ("/v1/messages", turn) => message(id, &body["model"], turn),
            ("/v1/responses", turn) => response(id, body["tools"].is_array(), turn),
            _ => return StatusCode::NOT_FOUND.into_response(),
        };
        let event = |it: &Value| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap());
        let stream: String = events.iter().map(event).collect();
        ([("content-type", "text/event-stream")], stream).into_response()
    }
}

fn message(id: usize, model: &Value, turn: Turn) -> Vec<Value> {
    let (block, delta, stop) = match turn {
        Turn::Run(command) => (
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": "Bash", "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": json!({ "command": command }).to_string() }),
            "tool_use",
        ),
        Turn::Say(text) | Turn::Refuse(text) => (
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
fn response(id: usize, has_plain_tools: bool, turn: Turn) -> Vec<Value> {
    let item = match turn {
        Turn::Run(command) if !has_plain_tools => json!({
            "type": "custom_tool_call", "call_id": format!("call_{id}"), "name": "exec",
            "input": format!("text((await tools.exec_command({})).output)", json!({ "cmd": command })),
        }),
        Turn::Run(command) => json!({
            "type": "function_call", "call_id": format!("call_{id}"), "name": "exec_command",
            "arguments": json!({ "cmd": command, "yield_time_ms": 30_000 }).to_string(),
        }),
        Turn::Say(text) | Turn::Refuse(text) => json!({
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
