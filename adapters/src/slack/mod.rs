//! Slack, through slack-morphism: cards go out through `outbound`, and what people do comes in
//! through `inbox`, by `socket` or by signed `http`. `home` is the App Home tab, and `ops` the
//! channel for alerts. `threads` reads a thread for a model.
//!
//! Payloads are read as plain JSON: the library's typed models drop a whole message over one
//! field that they do not expect.

mod api;
mod card;
mod connector;
mod doctor;
mod download;
mod files;
mod groups;
mod home;
mod http;
mod inbox;
#[cfg(test)]
mod language_tests;
mod manifest;
mod membership;
mod modal;
mod ops;
mod outbound;
mod people;
mod plain_text;
mod qr;
mod rich_text;
mod socket;
#[cfg(test)]
mod tests;
mod threads;
mod uploads;

use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use tollgate_actors::{AdapterConfig, Engine};
use tollgate_events::spec::RequestKind;
use tollgate_workflows::effect::ChatCall;
use tollgate_workflows::{Language, Policy, text};

use api::Api;
pub use home::{Agenda, AgendaItem, Agendas};
use inbox::Inbox;
pub use manifest::manifest;
pub use ops::OpsChannel;
pub use socket::Sockets;
use threads::Threads;

use crate::setup::NotSetUp;
use crate::{Network, Pictures};

pub const NOT_SET_UP: NotSetUp =
    NotSetUp { what: || "Slack".into(), remedy: || text!(setup_add_section, section = "slack") };

#[derive(Clone)]
pub struct Options {
    pub api_url: String,
    pub bot_token: SecretString,
    pub transport: Transport,
    pub commands: Commands,
    pub ops_channel: Option<String>,
    /// Guests, and people of other workspaces, are served as members are.
    pub allow_guests: bool,
    pub pictures: Pictures,
    pub network: Network,
}

#[derive(Clone)]
pub enum Transport {
    Socket { app_token: SecretString },
    Http { signing_secret: SecretString },
}

/// The slash commands' names, each with its slash.
#[derive(Clone, Debug)]
pub struct Commands {
    pub feat: String,
    pub fix: String,
    pub refactor: String,
    pub deliver: String,
    pub drop: String,
    pub pipeline: String,
}

#[derive(Clone)]
pub struct Slack {
    api: Arc<Api>,
    threads: Arc<Threads>,
    options: Options,
}

pub enum Listening {
    Sockets(Sockets),
    /// The routes under `/slack/`, for the webhooks listener.
    Routes(axum::Router),
}

impl Slack {
    pub fn new(options: Options) -> Self {
        Self { api: Arc::new(Api::new(&options)), threads: Arc::default(), options }
    }

    pub fn adapter_config(&self) -> AdapterConfig<ChatCall> {
        let (adapter, timeout) = (Arc::new(self.clone()), Duration::from_secs(30));
        AdapterConfig { name: "Slack".into(), adapter, concurrency: 16, timeout }
    }

    pub fn ops_channel(&self, language: Language) -> Option<OpsChannel> {
        let channel = self.options.ops_channel.clone()?;
        Some(OpsChannel { slack: self.clone(), channel, language })
    }

    /// Starts to take what people do.
    pub fn listen(self, engine: Engine<Policy>, agendas: Agendas) -> Listening {
        let inbox = Arc::new(Inbox::new(self.api.clone(), engine, &self.options, agendas));
        match &self.options.transport {
            Transport::Socket { app_token } => {
                Listening::Sockets(Sockets::open(Api::of_app(&self.options, app_token), inbox))
            }
            Transport::Http { signing_secret } => {
                Listening::Routes(http::routes(inbox, signing_secret))
            }
        }
    }
}

impl Commands {
    fn of(&self, kind: RequestKind) -> &str {
        match kind {
            RequestKind::Feat => &self.feat,
            RequestKind::Fix => &self.fix,
            RequestKind::Refactor => &self.refactor,
        }
    }
}
