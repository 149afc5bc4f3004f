//! The model's server. Every call is built and read as one of OpenAI's chat completions.
//!
//! - `structured` and `dialogue` build the two kinds of call, and `send` sends them.
//! - `chat` adapts a call to its provider. `responses` and `messages` translate it for the two
//!   other APIs.
//! - `cause` says why a server has refused a call, `fallbacks` what to leave out then, and
//!   `refusals` what a person can do when nothing is left.

mod cause;
mod chat;
mod context;
mod dialogue;
mod doctor;
mod fallbacks;
mod messages;
mod parts;
mod price;
mod reasoning;
mod refusals;
mod responses;
mod schema;
mod send;
mod server;
mod structured;
#[cfg(test)]
mod tests;
mod transport;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tollgate_actors::AdapterConfig;
use tollgate_workflows::effect::{
    self, AskModel, Attempt, Completion, Converse, Failure, Fallible, Health, ModelCall, Outcome,
    Reply,
};
use tollgate_workflows::{Text, text};

pub(crate) use cause::RefusalCause;
pub(crate) use price::Tokens;
pub use price::{Price, Prices};
pub use server::{Api, Provider, Server};

use crate::setup::NotSetUp;
use crate::{Network, Pictures};
use transport::Connection;

pub const NOT_SET_UP: NotSetUp =
    NotSetUp { what: || text!(model_a_model), remedy: || text!(model_set_up) };

#[derive(Clone)]
pub struct Options {
    /// The server for a model, by [`Provider::of_name`], or else why there is none.
    pub servers: BTreeMap<Provider, Result<Server, Text>>,
    /// For calls that name no model of their own.
    pub name: Option<String>,
    pub max_output_tokens: u32,
    pub timeout: Duration,
    pub concurrency: usize,
    pub prices: Prices,
    pub pictures: Pictures,
    pub network: Network,
}

pub struct Model {
    options: Options,
    learned: fallbacks::Learned,
}

/// A model at its server.
struct Target<'a> {
    model: &'a str,
    connection: Connection,
}

impl Model {
    pub fn new(options: Options) -> Self {
        Self { options, learned: fallbacks::Learned::default() }
    }

    pub fn adapter_config(self) -> AdapterConfig<ModelCall> {
        let Options { concurrency, timeout, .. } = self.options;
        AdapterConfig { name: text!(model_name), adapter: Arc::new(self), concurrency, timeout }
    }

    /// Tells the meter what the call is to be charged if its answer never comes.
    async fn announce(
        &self,
        target: Fallible<Target<'_>>,
        request: Value,
        attempt: &Attempt,
    ) -> Fallible<()> {
        let Options { prices, max_output_tokens, .. } = &self.options;
        let estimate =
            prices.unanswered(target?.model, request.to_string().len(), *max_output_tokens);
        attempt.meter.sending(estimate).await
    }

    /// `None` stands for the configured model.
    fn target<'a>(&'a self, name: Option<&'a String>) -> Result<Target<'a>, Failure> {
        let unusable = |why: Text| Failure::permanent(why.and(text!(model_restart)));
        let model = name.or(self.options.name.as_ref());
        let model = model.ok_or_else(|| unusable(text!(model_not_named)))?;
        match self.options.servers.get(&Provider::of_name(model)) {
            Some(Ok(server)) => {
                Ok(Target { model, connection: Connection::new(&self.options.network, server) })
            }
            Some(Err(why)) => Err(unusable(why.clone())),
            None => Err(unusable(text!(model_no_server))),
        }
    }
}

impl Target<'_> {
    fn provider(&self) -> Provider {
        self.connection.server.provider
    }

    /// Whether this provider makes the model, also if a gateway stands between.
    fn is_by(&self, maker: Provider) -> bool {
        let unprefixed = self.model.rsplit('/').next().unwrap_or_default();
        self.provider() == maker || Provider::of_name(unprefixed) == maker
    }
}

#[async_trait]
impl effect::Model for Model {
    async fn ask(&self, call: &AskModel, attempt: &Attempt) -> Outcome<Reply> {
        let request = json!([call.instructions, call.material, call.schema, call.repair]);
        match self.announce(self.target_of(&call.model), request, attempt).await {
            Ok(()) => self.complete(call).await,
            Err(failure) => Err(failure).into(),
        }
    }

    async fn converse(&self, call: &Converse, attempt: &Attempt) -> Outcome<Completion> {
        let request = json!([call.instructions, call.lines, call.tools]);
        match self.announce(self.target(call.model.as_ref()), request, attempt).await {
            Ok(()) => self.next_round(call).await,
            Err(failure) => Err(failure).into(),
        }
    }
}

#[async_trait]
impl Health for Model {
    /// Unless the config names a model, nothing is sent until a request does.
    fn part(&self) -> Option<&'static str> {
        self.options.name.as_ref().map(|_| "model")
    }

    async fn ping(&self) -> Result<(), Failure> {
        self.target(None)?.connection.ping().await
    }
}

/// Some servers refuse an empty message.
fn or_nothing(text: &str) -> &str {
    if text.trim().is_empty() { "(nothing)" } else { text }
}
