//! What the rest of Tollgate knows about a tracker. A config can have one tracker at most.

use std::sync::Arc;

use async_trait::async_trait;
use tollgate_actors::AdapterConfig;
use tollgate_workflows::effect::{Fallible, TrackerCall};

use crate::setup::{NotSetUp, RawSection};
use crate::{Finding, Network};

pub struct TrackerDescriptor {
    /// The name of its section in the config.
    pub key: &'static str,
    pub name: &'static str,
    /// The key under `[repos.triage]` that names a repository's project.
    pub project_key: &'static str,
    pub secret_variables: &'static [&'static str],
    pub not_set_up: NotSetUp,
    pub read_section: fn(RawSection) -> Result<Box<dyn TrackerSection>, toml::de::Error>,
}

pub trait TrackerSection: Send + Sync {
    /// Reads its secrets, and makes no call yet.
    fn connect(&self, network: &Network) -> Fallible<TrackerConnection>;
}

pub struct TrackerConnection {
    pub adapter: AdapterConfig<TrackerCall>,
    pub doctor: Arc<dyn TrackerDoctor>,
}

#[async_trait(?Send)]
pub trait TrackerDoctor {
    /// Runs `doctor`'s checks of the credential and of these projects, and writes nothing.
    async fn check(&self, projects: &[&str]) -> Vec<Finding>;
}
