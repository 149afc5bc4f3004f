//! Each outside service's options, from its section and the environment. `None` means it is off.

use std::collections::BTreeSet;

use anyhow::Result;
use secrecy::SecretString;
use tollgate_adapters::slack;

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
        } else if let Some(problem) = self.file.forges.values().find_map(|it| it.check().err()) {
            problem
        } else if self.file.trackers.len() > 1 {
            "only one tracker can have a section"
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
}
