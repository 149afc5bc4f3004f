//! What the model is to say, and what it was asked.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use super::strict_schema::list;
use super::{Flavour, api, dialogue};

#[derive(Clone, Debug)]
pub enum Reply {
    /// Sent as given, so that a test can also break the schema.
    Json(Value),
    Text(String),
    Refusal(String),
    /// This much content, with `finish_reason: length`.
    Truncated(String),
    /// Some text or none, and tools by name. Arguments that are a string are sent as they are.
    Calls(String, Vec<(String, Value)>),
}

impl Reply {
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::calls([(tool, arguments)])
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Calls(String::new(), calls.into_iter().map(|(tool, it)| (tool.into(), it)).collect())
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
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
    /// The body as it was sent.
    pub raw: String,
}

impl Prompt {
    /// The role and the text of each.
    pub fn messages(&self) -> Vec<(String, String)> {
        let read = |message: &Value| {
            let role = message["role"].as_str().unwrap_or_default();
            (role.to_owned(), api::message_text(message).unwrap_or_default())
        };
        list(&self.body["messages"]).map(read).collect()
    }

    /// The text of the last message.
    pub fn last(&self) -> String {
        self.messages().pop().unwrap_or_default().1
    }

    /// What the tools have given since the last user message, oldest first.
    pub fn results(&self) -> Vec<String> {
        let messages = self.messages();
        let turn = messages.rsplit(|(role, _)| role == "user").next().unwrap_or_default();
        turn.iter().filter(|(role, _)| role == "tool").map(|(_, text)| text.clone()).collect()
    }

    pub fn has_tool(&self, name: &str) -> bool {
        list(&self.body["tools"]).any(|tool| tool["function"]["name"] == name)
    }

    pub fn images(&self) -> Vec<Vec<u8>> {
        let parts = list(&self.body["messages"]).flat_map(|message| list(&message["content"]));
        parts.filter_map(dialogue::image).collect()
    }
}

/// How the server has been set up.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Of vLLM, which refuses a longer prompt, and of Ollama, which cuts it.
    pub context_tokens: u64,
    /// Otherwise chat completions refuse tools.
    pub chat_takes_tools: bool,
    /// Otherwise chat completions ignore a schema.
    pub takes_schemas: bool,
    /// Otherwise vLLM leaves the reasoning in the content.
    pub parses_reasoning: bool,
    /// Anthropic's key is one that belongs to no single workspace.
    pub needs_workspace: bool,
    /// Anthropic's API is a gateway's, which takes its key as a bearer token.
    pub wants_bearer: bool,
}

type Responder = Box<dyn FnMut(&Prompt) -> Reply + Send>;

pub(super) struct Script {
    pub(super) flavour: Flavour,
    pub(super) settings: Settings,
    pub(super) queued: HashMap<String, VecDeque<Reply>>,
    pub(super) defaults: HashMap<String, Reply>,
    pub(super) responder: Option<Responder>,
    pub(super) takes_images: bool,
    pub(super) usage: Usage,
    pub(super) models: Vec<String>,
    pub(super) prompts: Vec<Prompt>,
}

impl Script {
    pub(super) fn new(flavour: Flavour) -> Self {
        Self {
            flavour,
            settings: Settings {
                context_tokens: 131_072,
                chat_takes_tools: true,
                takes_schemas: true,
                parses_reasoning: true,
                needs_workspace: false,
                wants_bearer: false,
            },
            queued: HashMap::new(),
            defaults: HashMap::new(),
            responder: None,
            takes_images: true,
            usage: Usage { prompt: 1000, cached: 200, completion: 100 },
            models: vec![flavour.model().to_owned()],
            prompts: Vec::new(),
        }
    }

    pub(super) fn next_reply(&mut self, prompt: &Prompt) -> Option<Reply> {
        let schema = &prompt.schema;
        let queued = self.queued.get_mut(schema).and_then(VecDeque::pop_front);
        let responder = self.responder.as_mut().filter(|_| schema.is_empty());
        queued
            .or_else(|| responder.map(|respond| respond(prompt)))
            .or_else(|| self.defaults.get(schema).cloned())
    }
}
