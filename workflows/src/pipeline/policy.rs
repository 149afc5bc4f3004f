//! The templates that are installed, and what the config says of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use tollgate_events::forge::Repo;

use super::Template;
use super::keys::hint;
use crate::markdown::clip;
use crate::{Text, text};

#[derive(Clone, Debug, Default)]
pub struct PipelinePolicy {
    pub installed: BTreeMap<String, Installed>,
    /// Without a chat, a triggered run is decided at a terminal.
    pub has_chat: bool,
    pub ops_channel: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Installed {
    pub template: Arc<Template>,
    /// Whether its triggers fire. A person can run it either way.
    pub enabled: bool,
    /// For the threads of its triggered runs.
    pub channel: Option<String>,
    /// The names of the repositories that it is for, or none for all.
    pub repos: Vec<String>,
}

impl PipelinePolicy {
    pub fn find(&self, name: &str) -> Result<&Installed, Text> {
        self.installed.get(name).ok_or_else(|| {
            let hint = hint(name, self.installed.keys());
            text!(pipeline_unknown, name = Text::code(clip(name, 60))).and(hint)
        })
    }
}

impl Installed {
    pub fn new(template: Template) -> Self {
        let enabled = template.enabled;
        Self { template: Arc::new(template), enabled, channel: None, repos: Vec::new() }
    }

    /// Whether a person can start it there.
    pub fn is_offered_for(&self, repo: &Repo) -> bool {
        self.template.manual_trigger().is_some() && self.is_for(repo)
    }

    pub fn is_for(&self, repo: &Repo) -> bool {
        self.repos.is_empty() || self.repos.iter().any(|it| it == Repo::name_in_config(&repo.name))
    }
}
