//! A fake of a model's server, whose replies a test scripts by schema name. It is OpenAI's, or that
//! of another [`Flavour`].

mod api;
mod dialogue;
mod flavour;
mod messages;
mod quirks;
mod responses;
mod schema_rules;
mod script;
mod signature;
mod strict_schema;
#[cfg(test)]
mod tests;

use std::ops::Deref;

pub use flavour::Flavour;
pub use responses::COMMENTARY;
pub use script::{Prompt, Reply, Settings, Usage};
pub use signature::{SIGNATURE, THOUGHT};

use crate::locked::Locked;
use crate::wire::{Answer, Server, Violations};
use script::Script;

pub const API_KEY: &str = "sk-fake";
/// The one model that exists until [`Model::set_models`] says otherwise.
pub const MODEL: &str = "gpt-5-mini";

pub struct Model {
    server: Server,
    script: Locked<Script>,
}

impl Model {
    pub async fn start() -> Self {
        Self::start_as(Flavour::OpenAi).await
    }

    pub async fn start_as(flavour: Flavour) -> Self {
        let script = Locked::new(Script::new(flavour));
        let served = script.clone();
        let server = Server::start(axum::Router::new(), Violations::default(), move |request| {
            api::serve(&mut served.lock(), request).unwrap_or_else(|refusal| refusal)
        });
        Self { server: server.await, script }
    }

    /// The value for `model.base_url`.
    pub fn base_url(&self) -> String {
        format!("{}{}", self.origin(), self.script.lock().flavour.advertised_path())
    }

    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.script.lock().settings);
    }

    /// Queues a reply for one call with this schema name (`""` for a call with no schema).
    pub fn once(&self, schema: &str, reply: impl Into<Reply>) {
        self.script.lock().queued.entry(schema.into()).or_default().push_back(reply.into());
    }

    /// Sets the reply for calls with this schema name when none is queued.
    pub fn always(&self, schema: &str, reply: impl Into<Reply>) {
        self.script.lock().defaults.insert(schema.into(), reply.into());
    }

    /// Replies to the calls with no schema when none is queued. It must not call this fake.
    pub fn respond(&self, responder: impl FnMut(&Prompt) -> Reply + Send + 'static) {
        self.script.lock().responder = Some(Box::new(responder));
    }

    pub fn set_takes_images(&self, takes_images: bool) {
        self.script.lock().takes_images = takes_images;
    }

    pub fn set_usage(&self, usage: Usage) {
        self.script.lock().usage = usage;
    }

    pub fn set_models(&self, names: &[&str]) {
        self.script.lock().models = names.iter().map(|name| name.to_string()).collect();
    }

    /// The well-formed requests with this schema name, but for those a fault answered instead.
    pub fn requests(&self, schema: &str) -> Vec<Prompt> {
        self.script.lock().prompts.iter().filter(|asked| asked.schema == schema).cloned().collect()
    }

    pub fn rate_limited(retry_after_secs: u64) -> Answer {
        api::error(429, "requests", Some("rate_limit_exceeded"), "Rate limit reached.")
            .header("retry-after", retry_after_secs)
    }

    /// The 429 that must not be retried.
    pub fn insufficient_quota() -> Answer {
        let kind = "insufficient_quota";
        api::error(429, kind, Some(kind), "You exceeded your current quota.")
    }

    pub fn context_too_long() -> Answer {
        let code = Some("context_length_exceeded");
        api::error(400, "invalid_request_error", code, "Input tokens exceed the configured limit.")
    }

    pub fn server_error(status: u16) -> Answer {
        api::error(status, "server_error", None, "The server had an error.")
    }
}

impl Deref for Model {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
