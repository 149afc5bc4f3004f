//! Plane, the tracker: one work item for each issue that needs a person.

mod client;
mod config;
mod doctor;
mod items;
mod mention;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use tollgate_actors::{Adapter, Link, Meter};
use tollgate_workflows::effect::{Effect, Failure, Job, Outcome, Output};

use self::client::Client;
pub(crate) use self::config::DESCRIPTOR;
use crate::Finding;
use crate::network::{Network, as_ping};
use crate::tracker::Tracker;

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
    fn new(options: Options) -> Result<Self, Failure> {
        let client =
            Client::new(&options.network, &options.api_url, options.workspace, &options.api_key)?;
        Ok(Self { client, web_url: options.web_url.trim_end_matches('/').into() })
    }
}

#[async_trait(?Send)]
impl Tracker for Plane {
    fn link(self: Arc<Self>) -> Link {
        // Calls run one at a time, because Plane's own check for a duplicate can lose a race. The
        // time includes the pauses that the rate limit puts into a long list.
        let timeout = Duration::from_mins(5);
        Link { name: DESCRIPTOR.name, adapter: self, concurrency: 1, timeout }
    }

    async fn check(&self, projects: &[&str]) -> Vec<Finding> {
        self.check_all(projects).await
    }
}

#[async_trait]
impl Adapter for Plane {
    async fn perform(&self, job: &Job, _: Arc<dyn Meter>) -> Outcome {
        match &job.effect {
            Effect::Tracker(call) => self.apply(call).await,
            _ => Err(Failure::permanent("That is not work for a tracker.")),
        }
        .into()
    }

    async fn find(&self, job: &Job) -> Result<Option<Output>, Failure> {
        let Effect::Tracker(call) = &job.effect else { return Ok(None) };
        self.find_applied(call).await
    }

    fn part(&self) -> Option<&'static str> {
        Some("plane")
    }

    async fn ping(&self) -> Result<(), Failure> {
        as_ping(self.client.ask_account().await)
    }
}
