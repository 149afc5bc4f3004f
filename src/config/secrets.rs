//! Secrets come from the environment only.

use anyhow::Result;
use secrecy::SecretString;
use tollgate_adapters::{registry, setup};
use tollgate_workflows::{Secrets, Text, text};

use super::Config;
use super::model::OTHER_KEYS;
use crate::output::{usage, usage_text};

/// These act in Tollgate's name, as do those of the forges and trackers.
const ACCOUNTS: [&str; 5] =
    ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "NOTION_TOKEN", "FIGMA_TOKEN"];
const OTHERS: [&str; 5] = [
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "REDIS_PASSWORD",
    "TOLLGATE_STATUS_TOKEN",
];

/// Lists the variables that only the host may hold.
pub(super) fn host_variables() -> impl Iterator<Item = &'static str> {
    ACCOUNTS.into_iter().chain(registry::secret_variables())
}

pub(super) fn variables<'a>() -> impl Iterator<Item = &'a str> {
    host_variables().chain(OTHERS).map(|name| -> &'a str { name })
}

pub(super) fn secret(variable: &str) -> Result<Option<SecretString>> {
    setup::secret(variable).map_err(|_| usage_text(text!(config_secret_malformed, variable)))
}

pub(super) fn needed(variable: &str, purpose: &str) -> Result<SecretString> {
    setup::required_secret(variable, purpose).map_err(usage)
}

/// The same for a secret whose absence only fails the work that needs it, so that a card says why.
pub(super) fn needed_for_work(variable: &str, purpose: Text) -> Result<SecretString> {
    secret(variable)?.ok_or_else(|| usage_text(text!(config_unset, variable).and(purpose)))
}

impl Config {
    /// Whether they are in use or not.
    pub(super) fn secrets(&self) -> Secrets {
        let of_hooks =
            self.policy.pipelines.installed.values().filter_map(|it| it.template.secret_env());
        let names = variables().chain(OTHER_KEYS).chain(self.sandbox_secrets()).chain(of_hooks);
        let set = names.filter_map(|name| Some((name.to_string(), secret(name).ok()??)));
        // A key is known by any of its lines, however it was wrapped or quoted.
        let mut lines = Vec::new();
        for (file, path) in self.key_files() {
            let key = super::read(&path).unwrap_or_default();
            let long =
                key.lines().map(str::trim).filter(|it| it.len() >= 40 && !it.starts_with('-'));
            lines.extend(long.map(|line| (file.setting.into(), line.into())));
        }
        Secrets::new(set.chain(lines).chain(self.network.proxy_logins()))
    }
}
