//! Plane, the tracker: one work item for each issue that needs a person.

mod client;
mod config;
mod doctor;
mod items;
mod mention;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use tollgate_workflows::effect::{Fallible, Health};

use self::client::Plane;
pub(crate) use self::config::DESCRIPTOR;
use crate::network::as_ping;

#[async_trait]
impl Health for Plane {
    fn part(&self) -> Option<&'static str> {
        Some(DESCRIPTOR.key)
    }

    async fn ping(&self) -> Fallible<()> {
        as_ping(self.ask_account().await)
    }
}
