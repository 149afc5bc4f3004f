//! `[agents]`, `[sandbox]` and `[repos.sandbox]`.
#![allow(unused)] // SKELETON

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use tollgate_actors::Link;
use tollgate_adapters::Finding;
use tollgate_adapters::workspace::Workspaces;
use tollgate_workflows::delivery::AgentPolicy;

use super::Config;

#[derive(Deserialize)]
pub(super) struct Agent {
    #[serde(default)]
    unsafe_opens_own_pr: bool,
}

#[derive(Default, Deserialize)]
pub(super) struct Sandbox {}

#[derive(Default, Deserialize)]
pub(super) struct RepoSandbox {}

impl Config {
    /// `claude` and `codex` need no entry.
    pub(super) fn agent_policies(&self) -> BTreeMap<String, AgentPolicy> {
        let built_in = ["claude", "codex"].map(|name| (name.to_owned(), AgentPolicy::default()));
        let configured = self.file.agents.iter().map(|(name, agent)| {
            (name.clone(), AgentPolicy { opens_own_pull: agent.unsafe_opens_own_pr })
        });
        built_in.into_iter().chain(configured).collect()
    }

    /// For `Effect::Sandbox`.
    pub(crate) fn sandbox_link(&self, workspaces: Workspaces) -> Result<Link> {
        anyhow::bail!("SKELETON")
    }

    /// Refuses at once an agent that could only fail: no sandbox, no program, no key.
    pub(crate) async fn check_agent(&self, name: &str) -> Result<()> {
        Ok(())
    }

    /// For `doctor`.
    pub(crate) async fn check_sandbox(&self) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }
}
