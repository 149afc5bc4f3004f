//! `[notion]` and `[figma]`.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use tollgate_adapters::{figma, notion};

use super::Config;
use super::secrets::needed;
use super::values::{Address, Span};
use crate::output::usage;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Notion {
    api_url: Option<Address>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Figma {
    api_url: Option<Address>,
    cache_for: Option<Span>,
}

impl Config {
    /// `None` means it is off.
    pub(crate) fn notion(&self) -> Result<Option<notion::Notion>> {
        let Some(Notion { api_url }) = &self.file.notion else { return Ok(None) };
        let purpose = "needed for [notion], and is the secret of an internal connection in Notion";
        let options = notion::Options {
            api_url: Address::or(api_url, "https://api.notion.com").trim_end_matches("/v1").into(),
            token: needed("NOTION_TOKEN", purpose)?,
            network: self.network.clone(),
        };
        notion::Notion::new(options).map(Some).map_err(usage)
    }

    /// `None` means it is off.
    pub(crate) fn figma(&self) -> Result<Option<figma::Figma>> {
        let Some(Figma { api_url, cache_for }) = &self.file.figma else { return Ok(None) };
        let purpose = "needed for [figma], and made in Figma under Settings, Security, with the \
                       scope file_content:read";
        let options = figma::Options {
            api_url: Address::or(api_url, "https://api.figma.com").trim_end_matches("/v1").into(),
            token: needed("FIGMA_TOKEN", purpose)?,
            network: self.network.clone(),
            folder: self.data.join("designs"),
            cache_for: Span::or(cache_for, Duration::from_hours(24)),
            pictures: self.pictures(),
        };
        figma::Figma::new(options).map(Some).map_err(usage)
    }
}
