//! Notion, which is only read: its search, its pages and its databases.

mod databases;
mod pages;
mod properties;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::{Value, json};
use tollgate_actors::{Adapter, Link, Meter};
use tollgate_events::conversation::SourceRef;
use tollgate_workflows::effect::{Effect, Failure, Job, LibraryCall, Outcome, Output};

use crate::network::{Call, Network, Rest, Service, impatient};
use crate::setup::NotSetUp;
use crate::{Finding, Level};

/// The first with data sources.
const VERSION: &str = "2025-09-03";
const SHARE: &str = "In Notion, open the page's ••• menu, then Connections, and add Tollgate's \
                     connection to the page or to one above it.";

static SERVICE: Service = Service {
    name: "Notion",
    token_variable: "NOTION_TOKEN",
    address_key: "`api_url` under [notion]",
    cures: &[(403, "Give the connection the capability Read content."), (404, SHARE)],
    ..Service::USUAL
};

pub const NOT_SET_UP: NotSetUp =
    NotSetUp { what: "Notion", cure: "Add [notion] to the config, set NOTION_TOKEN" };

pub struct Options {
    /// What comes before `/v1`.
    pub api_url: String,
    pub token: SecretString,
    pub network: Network,
}

pub struct Notion(Rest);

impl Notion {
    pub fn new(options: Options) -> Result<Self, Failure> {
        Rest::new(&options.network, &SERVICE, &options.api_url, &options.token).map(Self)
    }

    pub fn link(self) -> Link {
        // Notion allows about three calls a second.
        let timeout = Duration::from_mins(2);
        Link { name: SERVICE.name, adapter: Arc::new(self), concurrency: 2, timeout }
    }

    pub async fn check(&self) -> Finding {
        let checked = async {
            let me: Value = self.call("say whose token this is", "/users/me").json().await?;
            let name = me["name"].as_str().unwrap_or("without a name");
            Ok::<_, Failure>(match self.found("", 1).await?.results.is_empty() {
                true => (Level::Warning, format!("The connection {name} sees no page. {SHARE}")),
                false => (Level::Ok, format!("The connection {name} can read pages.")),
            })
        };
        match checked.await {
            Ok((level, text)) => level.of(SERVICE.name, text),
            Err(failure) => Level::Failure.of(SERVICE.name, failure),
        }
    }

    fn call(&self, doing: &str, path: &str) -> Call<'_> {
        self.0.call(doing, format!("/v1{path}")).header("notion-version", VERSION)
    }
}

/// One page of a list.
#[derive(serde::Deserialize)]
struct Batch {
    results: Vec<Value>,
    next_cursor: Option<String>,
}

#[async_trait]
impl Adapter for Notion {
    async fn perform(&self, job: &Job, _: Arc<dyn Meter>) -> Outcome {
        let reading = match &job.effect {
            Effect::Library(LibraryCall::SearchPages(words)) => self.search(words).await,
            Effect::Library(LibraryCall::Read(SourceRef::Page(id))) => self.read(id).await,
            _ => Err(Failure::permanent("That is not work for Notion.")),
        };
        reading.map(|it| Output::Data(json!(it))).map_err(impatient).into()
    }

    async fn find(&self, _: &Job) -> Result<Option<Output>, Failure> {
        Ok(None)
    }
}
