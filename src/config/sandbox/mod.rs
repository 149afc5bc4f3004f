//! `[agents]`, `[sandbox]` and `[repos.sandbox]`. `docs/agents.md` and `docs/sandbox.md` explain them.

mod keys;
mod services;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use itertools::chain;
use secrecy::ExposeSecret;
use tollgate_actors::AdapterConfig;
use tollgate_adapters::model::Server;
use tollgate_adapters::queue::Queue;
use tollgate_adapters::sandbox::{self, AgentKind, Api, Grants, Key, Route};
use tollgate_adapters::workspace::Workspaces;
use tollgate_adapters::{Finding, Level};
use tollgate_workflows::delivery::AgentPolicy;
use tollgate_workflows::effect::SandboxCall;
use tollgate_workflows::{Secrets, Text, text};

use super::Config;
use super::model::OPENAI;
use super::secrets::{needed_for_work, secret};
use super::values::{Address, Span};
use crate::output::{text_of, usage, usage_text};

pub(super) use keys::{Agent, RepoSandbox, Sandbox};
use keys::{AgentKeys, McpServer, Section, ServerName};
pub(super) use services::Service;

const ANTHROPIC: &str = "https://api.anthropic.com";
const GEMINI: &str = "https://generativelanguage.googleapis.com";
const SUBSCRIPTION: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const DEFAULT_AGENT: &str = "default";
const DEFAULT_ENVIRONMENTS_MB: u32 = 10_240;
/// Claude Code lets one quiet command run for ten minutes.
const DEFAULT_SILENCE: Duration = Duration::from_mins(12);

impl Config {
    /// `claude` and `codex` need no entry.
    fn agents(&self) -> BTreeMap<String, AgentKeys> {
        let built_in = [("claude", AgentKind::Claude), ("codex", AgentKind::Codex)];
        let built_in = built_in.map(|(name, kind)| (name.to_owned(), AgentKeys::of(kind)));
        let configured = self.file.agents.iter().map(|(name, it)| (name.clone(), it.0.clone()));
        let default = self
            .has_claude_by_default()
            .then(|| (DEFAULT_AGENT.into(), AgentKeys::of(AgentKind::Claude)));
        built_in.into_iter().chain(default).chain(configured).collect()
    }

    /// Someone who has no config, has installed Claude Code and has only Anthropic's key can mean
    /// nothing else. A config without an agent means that none is wanted.
    fn has_claude_by_default(&self) -> bool {
        let is_set = |variable| matches!(secret(variable), Ok(Some(_)));
        self.source.is_none()
            && (is_set("ANTHROPIC_API_KEY") || is_set(SUBSCRIPTION))
            && !is_set("OPENAI_API_KEY")
            && sandbox::is_installed("claude")
    }

    pub(super) fn agent_policies(&self) -> BTreeMap<String, AgentPolicy> {
        let policy = |agent: AgentKeys| AgentPolicy { opens_own_pull: agent.unsafe_opens_own_pr };
        self.agents().into_iter().map(|(name, agent)| (name, policy(agent))).collect()
    }

    pub(crate) fn sandbox_adapter(
        &self,
        workspaces: Workspaces,
        queue: Option<Queue>,
    ) -> Result<AdapterConfig<SandboxCall>> {
        let parallel = match queue {
            Some(_) => self.max_jobs(),
            None => self.file.delivery.parallel.map_or(1, |runs| runs.get().into()),
        };
        Ok(self.sandbox()?.adapter_config(workspaces, queue, parallel))
    }

    /// Refuses at once an agent that could only fail: no sandbox, no program, no key.
    pub(crate) async fn check_agent(&self, name: &str) -> Result<()> {
        self.sandbox()?.check_agent(name).await.map(drop).map_err(usage)
    }

    /// For `doctor`.
    pub(crate) async fn check_sandbox(&self) -> Result<Vec<Finding>> {
        let of_repos = self.file.repos.iter().flat_map(|repo| repo.agents());
        let names = self.file.agents.keys().chain(of_repos.map(|name| name.get_ref()));
        let default = self.has_claude_by_default().then_some(DEFAULT_AGENT);
        let names: BTreeSet<_> = names.map(String::as_str).chain(default).collect();
        let repos = self.policy.repos.iter().map(|it| it.repo.name.as_str());
        Ok(match names.is_empty() {
            true => {
                vec![Level::Ok.of("Agent", "None is configured, so requests end at the issue.")]
            }
            false => self.sandbox()?.probe(&Vec::from_iter(names), &Vec::from_iter(repos)).await,
        })
    }

    /// The variables that these sections name as holding secrets.
    pub(super) fn sandbox_secrets(&self) -> impl Iterator<Item = &str> {
        let agents = self.file.agents.values().map(|agent| &agent.0);
        let keys = agents.filter_map(|agent| agent.key_variable.as_ref());
        keys.map(|name| name.0.as_str()).chain(self.passed_secrets())
    }

    /// The variables whose values enter a sandbox.
    pub(super) fn passed_secrets(&self) -> impl Iterator<Item = &str> {
        let agents = self.file.agents.values().map(|agent| &agent.0);
        let narrower =
            agents.map(|it| &it.sandbox).chain(self.file.repos.iter().map(|it| &it.sandbox));
        let passed =
            narrower.flat_map(|section| &section.secrets).chain(&self.file.sandbox.secrets);
        passed.map(|name| name.0.as_str())
    }

    pub(crate) fn sandbox(&self) -> Result<sandbox::Sandbox> {
        let config_file = self.source.as_ref().map(|source| source.path.clone());
        let key_files = self.key_files().map(|(_, path)| path);
        let mut repos = BTreeMap::new();
        for repo in &self.file.repos {
            let services = Vec::from_iter(repo.services.iter().map(sandbox::Service::from));
            let of_services = services.iter().flat_map(|it| chain!([&it.run], &it.ready));
            let commands = chain!(&repo.setup, &repo.checks).flatten().map(|it| &it.0);
            let programs = commands.chain(of_services).flat_map(|it| sandbox::programs_in(it));
            let grants =
                Grants { programs: programs.collect(), services, ..self.grants(&repo.sandbox)? };
            repos.insert(repo.name.get_ref().0.clone(), grants);
        }
        let agent = |(name, keys): (String, _)| {
            let agent = self.agent(&name, keys).map_err(text_of);
            (name, agent)
        };
        let environments_mb = self.file.storage.environments_mb.unwrap_or(DEFAULT_ENVIRONMENTS_MB);
        Ok(sandbox::Sandbox::new(sandbox::Options {
            isolation: self.file.sandbox.kind,
            supervisor: env::current_exe()?,
            hidden: [self.data.clone()].into_iter().chain(config_file).chain(key_files).collect(),
            min_free_bytes: self.min_free_bytes(),
            environments_bytes: u64::from(environments_mb) << 20,
            grants: self.grants(&self.file.sandbox)?,
            repos,
            agents: self.agents().into_iter().map(agent).collect(),
            prices: self.prices(),
            pictures: self.pictures(),
            secrets: self.policy.secrets.clone(),
            network: self.network.clone(),
        }))
    }

    fn agent(&self, name: &str, keys: AgentKeys) -> Result<sandbox::Agent> {
        let (usual, api) = match keys.kind {
            AgentKind::Claude => ("claude", Some(Api::Anthropic)),
            AgentKind::Codex => ("codex", Some(Api::Openai)),
            AgentKind::Acp | AgentKind::Command => ("", keys.api),
        };
        let server = |(name, McpServer { command, env }): (&ServerName, &McpServer)| {
            let env = env.iter().map(|(name, value)| (name.0.clone(), value.clone())).collect();
            (name.0.clone(), sandbox::McpServer { command: self.command(command.0.clone()), env })
        };
        Ok(sandbox::Agent {
            kind: keys.kind,
            command: self.command(keys.command.clone().unwrap_or(vec![usual.into()])),
            mcp_servers: keys.mcp_servers.iter().map(server).collect(),
            route: api.map(|api| self.route(name, api, &keys)).transpose()?,
            grants: self.grants(&keys.sandbox)?,
            model: keys.model.map(|name| name.0),
            silence: Span::or(&keys.silence_timeout, DEFAULT_SILENCE),
        })
    }

    /// A program's name with a `/` is relative to the config's folder.
    fn command(&self, mut words: Vec<String>) -> Vec<String> {
        if let Some(program) = words.first_mut().filter(|program| program.contains('/')) {
            *program = self.resolve(Path::new(program)).display().to_string();
        }
        words
    }

    /// Fails unless there is a key, or an address that may need none.
    fn route(&self, agent: &str, api: Api, keys: &AgentKeys) -> Result<Route> {
        let base_url = match (&keys.base_url, api, super::variable("ANTHROPIC_BASE_URL")) {
            (Some(address), ..) => address.0.clone(),
            (None, Api::Openai, _) => self.openai_address(agent, keys.key_variable.is_some())?,
            (None, Api::Anthropic, Some(url)) => {
                let problem = text!(config_bad_address, variable = "ANTHROPIC_BASE_URL");
                Address::try_from(url).map_err(|_| usage_text(problem))?.0
            }
            (None, Api::Anthropic, None) => ANTHROPIC.into(),
            (None, Api::Gemini, _) => GEMINI.into(),
        };
        let (variable, purpose) = match (&keys.key_variable, api) {
            (Some(name), _) => (name.0.as_str(), text!(config_named_by_agent)),
            (None, Api::Openai) => ("OPENAI_API_KEY", text!(config_for_agent)),
            (None, Api::Gemini) => ("GEMINI_API_KEY", text!(config_for_agent)),
            _ if secret("ANTHROPIC_API_KEY")?.is_none() && secret(SUBSCRIPTION)?.is_some() => {
                (SUBSCRIPTION, text!(config_for_agent))
            }
            _ if secret("ANTHROPIC_API_KEY")?.is_none()
                && base_url != ANTHROPIC
                && secret(Server::GATEWAY_TOKEN)?.is_some() =>
            {
                (Server::GATEWAY_TOKEN, text!(config_for_agent))
            }
            _ => (
                "ANTHROPIC_API_KEY",
                text!(config_for_claude, command = Text::code("claude setup-token")),
            ),
        };
        let is_needed =
            keys.key_variable.is_some() || [ANTHROPIC, OPENAI, GEMINI].contains(&&*base_url);
        let value =
            if is_needed { Some(needed_for_work(variable, purpose)?) } else { secret(variable)? };
        let is_subscription = variable == SUBSCRIPTION;
        let key = value.map(|value| Key { variable: variable.into(), value, is_subscription });
        Ok(Route { agent: agent.into(), api, base_url, key, headers: keys.headers.0.clone() })
    }

    fn grants<K>(&self, section: &Section<K>) -> Result<Grants> {
        let plain = section.env.iter().map(|(name, value)| (name.0.clone(), value.as_str().into()));
        let mut env: BTreeMap<_, _> = plain.collect();
        for name in &section.secrets {
            let (name, least) = (&name.0, Secrets::MIN_CHARS);
            let value = needed_for_work(name, text!(config_sandbox_secret))?;
            if value.expose_secret().len() < least {
                return Err(usage_text(text!(config_secret_too_short, variable = name, least)));
            }
            env.insert(name.clone(), value);
        }
        let files = section.files.iter().map(|(place, path)| (place.0.clone(), self.resolve(path)));
        let in_home = |place: &str| self.resolve(&Path::new("~").join(place));
        Ok(Grants {
            env,
            files: files.collect(),
            read_only: section.read_only.iter().map(|path| self.resolve(path)).collect(),
            caches: section.caches.iter().map(|it| (it.0.clone(), in_home(&it.0))).collect(),
            hosts: section.hosts.clone(),
            public_registries: section.public_registries,
            install_scripts: section.install_scripts,
            memory_mb: section.memory_mb.map(u32::from),
            disk_mb: section.disk_mb.map(u32::from),
            processes: section.processes.map(u32::from),
            programs: Vec::new(),
            services: Vec::new(),
        })
    }

    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
        self.source.as_ref().map_or(path.into(), |source| source.resolve(path))
    }
}
