//! The model's server. Every call is built and read as one of OpenAI's chat completions.
//!
//! - `structured` and `dialogue` build the two kinds of call, and `ask` sends them.
//! - `chat` adapts a call to its provider. `responses` and `messages` translate it for the two
//!   other APIs.
//! - `cause` says why a server has refused a call, `concessions` what to leave out then, and
//!   `refusals` what a person can do when nothing is left.

mod ask;
mod cause;
mod chat;
mod concessions;
mod context;
mod dialogue;
mod doctor;
mod messages;
mod price;
mod reasoning;
mod refusals;
mod responses;
mod schema;
mod server;
mod structured;
#[cfg(test)]
mod tests;
mod transport;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use tollgate_actors::{Adapter, Link, Meter};
use tollgate_events::run::Usage;
use tollgate_workflows::effect::{Effect, Failure, Job, Outcome, Output};

pub(crate) use cause::RefusalCause;
pub(crate) use price::Tokens;
pub use price::{Price, Prices};
pub use server::{Api, Provider, Server};

use crate::setup::NotSetUp;
use crate::{Network, Pictures};
use transport::Connection;

pub const NOT_SET_UP: NotSetUp = NotSetUp {
    what: "A model",
    cure: "Set `name` under [model], and its key, such as OPENAI_API_KEY or ANTHROPIC_API_KEY",
};

#[derive(Clone)]
pub struct Options {
    /// The server for a model, by [`Provider::of_name`], or else why there is none.
    pub servers: BTreeMap<Provider, Result<Server, String>>,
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
    learned: concessions::Learned,
}

/// A model at its server.
struct Target<'a> {
    model: &'a str,
    connection: Connection,
}

impl Model {
    pub fn new(options: Options) -> Self {
        Self { options, learned: concessions::Learned::default() }
    }

    pub fn link(self) -> Link {
        let Options { concurrency, timeout, .. } = self.options;
        Link { name: "The model", adapter: Arc::new(self), concurrency, timeout }
    }

    pub async fn answer(&self, effect: &Effect) -> Outcome {
        match effect {
            Effect::Model(call) => self.complete(call).await,
            Effect::Dialogue(call) => self.converse(call).await,
            _ => Err(Failure::permanent("That is not work for a model.")).into(),
        }
    }

    /// What the call is charged as if its answer never comes.
    fn if_unanswered(&self, effect: &Effect) -> Option<Usage> {
        let (target, request) = match effect {
            Effect::Model(call) => (
                self.target_of(&call.model),
                json!([call.instructions, call.material, call.schema, call.repair]),
            ),
            Effect::Dialogue(call) => (
                self.target(call.model.as_ref()),
                json!([call.instructions, call.lines, call.tools]),
            ),
            _ => return None,
        };
        let Options { prices, max_output_tokens, .. } = &self.options;
        Some(prices.unanswered(target.ok()?.model, request.to_string().len(), *max_output_tokens))
    }

    /// `None` stands for the configured model.
    fn target<'a>(&'a self, name: Option<&'a String>) -> Result<Target<'a>, Failure> {
        let unusable =
            |why: &str| Failure::permanent(format!("{why} Restart Tollgate, then retry."));
        let model = name.or(self.options.name.as_ref());
        let model =
            model.ok_or_else(|| unusable("No model is named. Set `name` under [model]."))?;
        match self.options.servers.get(&Provider::of_name(model)) {
            Some(Ok(server)) => {
                Ok(Target { model, connection: Connection::new(&self.options.network, server) })
            }
            Some(Err(why)) => Err(unusable(why)),
            None => Err(unusable("The model has no server. Set `base_url` under [model].")),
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
impl Adapter for Model {
    async fn perform(&self, job: &Job, meter: Arc<dyn Meter>) -> Outcome {
        if let Some(estimate) = self.if_unanswered(&job.effect)
            && let Err(failure) = meter.sending(estimate).await
        {
            return Err(failure).into();
        }
        self.answer(&job.effect).await
    }

    async fn find(&self, _job: &Job) -> Result<Option<Output>, Failure> {
        Ok(None)
    }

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
