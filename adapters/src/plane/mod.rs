//! Plane, the tracker: one work item for each issue that needs a person.

mod client;
mod config;
mod doctor;
mod items;
mod mention;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use secrecy::SecretString;

use tollgate_workflows::effect::{Fallible, Health};

use self::client::Client;
pub(crate) use self::config::DESCRIPTOR;

use crate::network::{Network, as_ping};

struct Options {
    /// This is the part of the address before `/api/v1`.
    api_url: String,
    /// People open Plane at this address.
    web_url: String,
    /// This is the workspace's slug.
    workspace: String,
    api_key: SecretString,
    network: Network,
}

struct Plane {
    client: Client,
    web_url: String,
}

impl Plane {
    fn new(options: Options) -> Fallible<Self> {
        let client =
            Client::new(&options.network, &options.api_url, options.workspace, &options.api_key)?;
        Ok(Self { client, web_url: options.web_url.trim_end_matches('/').into() })
    }
}

#[async_trait]
impl Health for Plane {
    fn part(&self) -> Option<&'static str> {
        Some("plane")
    }

    async fn ping(&self) -> Fallible<()> {
        as_ping(self.client.ask_account().await)
    }
}
