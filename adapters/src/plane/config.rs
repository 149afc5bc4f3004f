//! Plane's descriptor, and the `[plane]` section of the config.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tollgate_actors::AdapterConfig;
use tollgate_workflows::effect::Fallible;
use tollgate_workflows::text;

use super::Plane;
use crate::Network;
use crate::setup::{Address, NotSetUp, required_secret};
use crate::tracker::{TrackerConnection, TrackerDescriptor, TrackerSection};

pub(super) const KEY_VARIABLE: &str = "PLANE_API_KEY";
const CLOUD_API: &str = "https://api.plane.so";
const CLOUD_WEB: &str = "https://app.plane.so";

pub(crate) static DESCRIPTOR: TrackerDescriptor = TrackerDescriptor {
    key: "plane",
    name: "Plane",
    project_key: "plane_project",
    secret_variables: &[KEY_VARIABLE],
    not_set_up: NotSetUp {
        what: || "Plane".into(),
        remedy: || text!(setup_add_section_and_token, section = "plane", variable = KEY_VARIABLE),
    },
    read_section: |raw| Ok(Box::new(Section::deserialize(raw)?)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    api_url: Option<Address>,
    web_url: Option<Address>,
    workspace: Slug,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Slug(String);

impl TryFrom<String> for Slug {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let fits = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        match text.trim() {
            slug if !slug.is_empty() && slug.chars().all(fits) => Ok(Self(slug.into())),
            _ => Err("expected a workspace's slug, such as \"acme\" in https://app.plane.so/acme/"),
        }
    }
}

impl TrackerSection for Section {
    fn connect(&self, network: &Network) -> Fallible<TrackerConnection> {
        let api_url = Address::or(&self.api_url, CLOUD_API).trim_end_matches("/api/v1");
        // A self-hosted Plane serves its API and its pages from one address.
        let usual = if api_url == CLOUD_API { CLOUD_WEB } else { api_url };
        let web_url = Address::or(&self.web_url, usual);
        let key = required_secret(
            KEY_VARIABLE,
            "needed for [plane], and made in Plane under Profile Settings, Personal Access Tokens",
        )?;
        let plane = Arc::new(Plane::new(network, api_url, web_url, &self.workspace.0, &key)?);
        // Calls run one at a time, because Plane's own check for a duplicate can lose a race. The
        // time includes the pauses that the rate limit puts into a long list.
        let (name, timeout) = (DESCRIPTOR.name.into(), Duration::from_mins(5));
        let adapter = AdapterConfig { name, adapter: plane.clone(), concurrency: 1, timeout };
        Ok(TrackerConnection { adapter, doctor: plane })
    }
}
