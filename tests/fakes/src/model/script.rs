//! What the model is to say, and what it was asked.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

#[derive(Clone, Debug)]
pub enum Reply {
    /// Sent as given, so that a test can also break the schema.
    Json(Value),
    Text(String),
    Refusal(String),
    /// This much content, with `finish_reason: length`.
    Truncated(String),
}

impl From<Value> for Reply {
    fn from(content: Value) -> Self {
        Self::Json(content)
    }
}

/// The tokens that each reply reports. Cached tokens are part of the prompt's.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub prompt: u64,
    pub cached: u64,
    pub completion: u64,
}

/// One request for a completion.
#[derive(Clone, Debug)]
pub struct Prompt {
    pub schema: String,
    pub model: String,
    /// The text of every message, in order.
    pub text: String,
    pub body: Value,
}

pub(super) struct Script {
    pub(super) queued: HashMap<String, VecDeque<Reply>>,
    pub(super) standing: HashMap<String, Reply>,
    pub(super) usage: Usage,
    pub(super) models: Vec<String>,
    pub(super) prompts: Vec<Prompt>,
}

impl Script {
    pub(super) fn new() -> Self {
        Self {
            queued: HashMap::new(),
            standing: HashMap::new(),
            usage: Usage { prompt: 1000, cached: 200, completion: 100 },
            models: vec![super::MODEL.to_owned()],
            prompts: Vec::new(),
        }
    }

    pub(super) fn next_reply(&mut self, schema: &str) -> Option<Reply> {
        let queued = self.queued.get_mut(schema).and_then(VecDeque::pop_front);
        queued.or_else(|| self.standing.get(schema).cloned())
    }
}
