//! JSON-RPC on lines, as Codex's app server and the Agent Client Protocol speak it.

use serde::Serialize;
use serde_json::{Value, json};

use super::Turn;
use crate::json::text;

const METHOD_NOT_FOUND: i32 = -32_601;

/// `Call` says what one of our requests was for.
pub(super) struct Rpc<Call> {
    /// By id, until the answer has come.
    calls: Vec<Option<Call>>,
}

pub(super) enum Incoming<Call> {
    /// The error is the agent's message.
    Response(Call, Result<Value, String>),
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
}

impl<Call> Default for Rpc<Call> {
    fn default() -> Self {
        Self { calls: Vec::new() }
    }
}

impl<Call> Rpc<Call> {
    pub(super) fn call(&mut self, call: Call, method: &str, params: impl Serialize, turn: &Turn) {
        let id = self.calls.len();
        self.calls.push(Some(call));
        turn.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
    }

    pub(super) fn read(&mut self, line: &[u8]) -> Option<Incoming<Call>> {
        let mut message: Value = serde_json::from_slice(line).ok().filter(Value::is_object)?;
        let (id, params) = (message["id"].take(), message["params"].take());
        Some(match message["method"].as_str().map(String::from) {
            Some(method) if id.is_null() => Incoming::Notification { method, params },
            Some(method) => Incoming::Request { id, method, params },
            None => {
                let call = self.calls.get_mut(usize::try_from(id.as_u64()?).ok()?)?.take()?;
                let error = message["error"].take();
                let result =
                    if error.is_null() { Ok(message["result"].take()) } else { Err(said(&error)) };
                Incoming::Response(call, result)
            }
        })
    }
}

pub(super) fn respond(id: &Value, result: impl Serialize, turn: &Turn) {
    turn.send(&json!({ "jsonrpc": "2.0", "id": id, "result": result }));
}

/// The message can reach the model, so it says what to do instead.
pub(super) fn refuse(id: &Value, turn: &Turn) {
    let message = "The host does not offer this. To ask a person, end your turn with `QUESTION:`.";
    let error = json!({ "code": METHOD_NOT_FOUND, "message": message });
    turn.send(&json!({ "jsonrpc": "2.0", "id": id, "error": error }));
}

fn said(error: &Value) -> String {
    match &error["data"] {
        Value::Null => text(&error["message"]).into(),
        data => format!("{}: {data}", text(&error["message"])),
    }
}
