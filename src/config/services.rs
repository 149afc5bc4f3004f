//! Each outside service's options, from its section and the environment. `None` means it is off.

use std::collections::BTreeSet;

use anyhow::Result;
use secrecy::SecretString;
use tollgate_adapters::local::LocalForge;
use tollgate_adapters::{github, gitlab, slack};
use tollgate_events::forge::ForgeKind;

use super::Config;
use super::file::{self, SlackMode};
use super::secrets::{needed, secret};
use super::values::{Address, CommandName};
use crate::output::usage;

impl Config {
    /// What is wrong between keys, whatever the environment holds.
    pub(super) fn check_services(&self) -> Result<()> {
        let slack::Commands { feat, fix, refactor, deliver, drop, pipeline } = self.commands();
        let problem = if self.slack_by_http() && self.file.webhooks.is_none() {
            "[slack] has mode = \"http\", which needs `listen` under [webhooks]"
        } else if BTreeSet::from([feat, fix, refactor, deliver, drop, pipeline]).len() < 6 {
            "two commands under [slack.commands] have the same name"
        } else if self.file.github.app_id.is_some() != self.file.github.private_key_file.is_some() {
            "[github] needs both `app_id` and `private_key_file`, or neither"
        } else if !self.gitlab_address().ends_with("/api/v4") {
            "`api_url` under [gitlab] has to end in /api/v4, as in https://gitlab.example.com/api/v4"
        } else {
            return Ok(());
        };
        let path = self.source.as_ref().map(|source| source.path.display().to_string());
        Err(usage(format!("{}: {problem}", path.unwrap_or_default())))
    }

    pub(crate) fn status_token(&self) -> Result<Option<SecretString>> {
        match &self.file.status {
            Some(status) if !status.listen.ip().is_loopback() => needed(
                "TOLLGATE_STATUS_TOKEN",
                "needed when [status] listens on any address but loopback",
            )
            .map(Some),
            _ => secret("TOLLGATE_STATUS_TOKEN"),
        }
    }

    pub(crate) fn status_hosts(&self) -> Vec<String> {
        self.file.status.iter().flat_map(|status| &status.hosts).map(|it| it.0.clone()).collect()
    }

    pub(crate) fn slack_by_http(&self) -> bool {
        self.file.slack.as_ref().is_some_and(|slack| slack.mode == SlackMode::Http)
    }

    pub(crate) fn commands(&self) -> slack::Commands {
        let file::Commands { feat, fix, refactor, deliver, drop, pipeline } =
            self.file.slack.clone().unwrap_or_default().commands;
        let name =
            |given: Option<CommandName>, usual: &str| given.map_or(usual.into(), |name| name.0);
        slack::Commands {
            feat: name(feat, "/feat"),
            fix: name(fix, "/fix"),
            refactor: name(refactor, "/refactor"),
            deliver: name(deliver, "/deliver"),
            drop: name(drop, "/drop"),
            pipeline: name(pipeline, "/pipeline"),
        }
    }

    pub(crate) fn slack(&self) -> Result<Option<slack::Options>> {
        let has_channels = self.policy.repos.iter().any(|repo| !repo.channels.is_empty());
        if self.file.slack.is_none() && !(has_channels && secret("SLACK_BOT_TOKEN")?.is_some()) {
            return Ok(None);
        }
        let section = self.file.slack.clone().unwrap_or_default();
        let bot_token = needed(
            "SLACK_BOT_TOKEN",
            "the xoxb- token on the Slack app's page, under OAuth & Permissions",
        )?;
        let transport = match section.mode {
            SlackMode::Socket => slack::Transport::Socket {
                app_token: needed(
                    "SLACK_APP_TOKEN",
                    "an xapp- token with the scope connections:write, made under the Slack app's Basic Information",
                )?,
            },
            SlackMode::Http => slack::Transport::Http {
                signing_secret: needed(
                    "SLACK_SIGNING_SECRET",
                    "on the Slack app's page, under Basic Information",
                )?,
            },
        };
        let api_url = Address::or(&section.api_url, "https://slack.com/api").into();
        let (commands, ops_channel) = (self.commands(), section.ops_channel.map(|id| id.0));
        let pictures = self.pictures();
        Ok(Some(slack::Options {
            api_url,
            bot_token,
            transport,
            commands,
            ops_channel,
            allow_guests: section.allow_guests,
            pictures,
            network: self.network.clone(),
        }))
    }

    /// Where triage and the enabled pipelines listen and post.
    pub(crate) fn other_channels(&self) -> Vec<String> {
        let enabled = self.policy.pipelines.installed.values().filter(|it| it.enabled);
        let channels = enabled.flat_map(|it| it.template.channels().chain(it.channel.as_deref()));
        let of_triage = self.policy.repos.iter().filter_map(|it| it.triaged()?.channel.as_deref());
        channels.chain(of_triage).map(String::from).collect()
    }

    /// Fails if a repository is on GitHub and there is no credential.
    pub(crate) fn github(&self) -> Result<Option<github::Options>> {
        let section = &self.file.github;
        let on_github =
            self.policy.repos.iter().any(|policy| policy.repo.forge == ForgeKind::Github);
        if !on_github {
            return Ok(None);
        }
        let credential = match section.app_id.zip(self.private_key()?) {
            Some((id, key)) => github::Credential::App { id, private_key_pem: key.into() },
            None => github::Credential::Token(needed(
                "GITHUB_TOKEN",
                "needed for the repositories on GitHub, unless [github] has `app_id` and `private_key_file`",
            )?),
        };
        let api_url = self.github_address();
        Ok(Some(github::Options {
            api_url,
            credential,
            index_folder: self.data.join("index"),
            network: self.network.clone(),
        }))
    }

    /// Fails if a repository is on GitLab and there is no token.
    pub(crate) fn gitlab(&self) -> Result<Option<gitlab::Options>> {
        if self.policy.repos.iter().all(|policy| policy.repo.forge != ForgeKind::Gitlab) {
            return Ok(None);
        }
        let token = needed("GITLAB_TOKEN", "needed for the repositories on GitLab")?;
        let api_url = self.gitlab_address();
        Ok(Some(gitlab::Options {
            api_url,
            token,
            index_folder: self.data.join("index"),
            network: self.network.clone(),
        }))
    }

    pub(crate) fn github_webhook_secret(&self) -> Result<Option<SecretString>> {
        secret("GITHUB_WEBHOOK_SECRET")
    }

    pub(crate) fn gitlab_webhook_secret(&self) -> Result<Option<SecretString>> {
        secret("GITLAB_WEBHOOK_SECRET")
    }

    pub(crate) fn gitlab_address(&self) -> String {
        Address::or(&self.file.gitlab.api_url, "https://gitlab.com/api/v4").into()
    }

    pub(crate) fn local_forge(&self) -> LocalForge {
        LocalForge { folder: self.data.join("repos"), paths: self.paths.clone() }
    }

    pub(crate) fn github_address(&self) -> String {
        Address::or(&self.file.github.api_url, "https://api.github.com").into()
    }
}
