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
use serde_json::Value;
use tollgate_actors::AdapterConfig;
use tollgate_workflows::effect::{
    Attempt, Failure, Fallible, Health, Pages, PagesCall, ReadPage, Reading, SearchPages,
};
use tollgate_workflows::{Text, english, text};

use crate::network::{Call, Network, Rest, Service, fail_if_long_wait};
use crate::setup::{NotSetUp, setting};
use crate::{Finding, Level};

/// The first with data sources.
const VERSION: &str = "2025-09-03";
const NAME: &str = "Notion";

static SERVICE: Service = Service {
    name: || NAME.into(),
    token_variable: "NOTION_TOKEN",
    address_key: || setting("api_url", "notion"),
    remedies: |status| match status {
        403 => Some(text!(notion_remedy_capability)),
        404 => Some(text!(notion_remedy_share)),
        _ => None,
    },
    ..Service::USUAL
};

pub const NOT_SET_UP: NotSetUp = NotSetUp {
    what: || NAME.into(),
    remedy: || {
        text!(setup_add_section_and_token, section = "notion", variable = SERVICE.token_variable)
    },
};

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

    pub fn adapter_config(self) -> AdapterConfig<PagesCall> {
        // Notion allows about three calls a second.
        let timeout = Duration::from_mins(2);
        AdapterConfig { name: NAME.into(), adapter: Arc::new(self), concurrency: 2, timeout }
    }

    pub async fn check(&self) -> Finding {
        let checked = async {
            let me: Value = self.call(text!(library_doing_whose_token), "/users/me").json().await?;
            let name = me["name"].as_str().unwrap_or("without a name");
            if self.found("", 1).await?.results.is_empty() {
                let text = format!("The connection {name} sees no page. {}", how_to_share());
                return Ok(Level::Warning.of(NAME, text));
            }
            Ok(Level::Ok.of(NAME, format!("The connection {name} can read pages.")))
        };
        checked.await.unwrap_or_else(|failure: Failure| Level::Failure.of(NAME, failure))
    }

    fn call(&self, doing: Text, path: &str) -> Call<'_> {
        self.0.call(doing, format!("/v1{path}")).header("notion-version", VERSION)
    }
}

/// In English, for `doctor` and for the model.
fn how_to_share() -> String {
    english(&text!(notion_remedy_share))
}

/// One page of a list.
#[derive(serde::Deserialize)]
struct Batch {
    results: Vec<Value>,
    next_cursor: Option<String>,
}

impl Health for Notion {}

#[async_trait]
impl Pages for Notion {
    async fn search_pages(&self, call: &SearchPages, _: &Attempt) -> Fallible<Reading> {
        self.search(&call.words).await.map_err(fail_if_long_wait)
    }

    async fn read_page(&self, call: &ReadPage, _: &Attempt) -> Fallible<Reading> {
        self.read(&call.id).await.map_err(fail_if_long_wait)
    }
}
