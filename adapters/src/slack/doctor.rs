//! Checks the tokens, scopes, channels and groups, posting nothing.

use std::collections::BTreeSet;

use itertools::Itertools;
use secrecy::ExposeSecret;
use tollgate_workflows::{Policy, text};

use super::api::{Api, FORM};
use super::manifest::SCOPES;
use super::{Slack, Transport, groups, socket};
use crate::{Finding, Level};

impl Slack {
    pub async fn check(&self, policy: &Policy, other_channels: &[String]) -> Vec<Finding> {
        let mut findings = vec![match self.api.identity().await {
            Ok(identity) => ok(format!("The bot is installed in {}.", identity.team)),
            Err(refused) => return vec![failure(refused.failure)],
        }];
        findings.push(self.check_scopes().await);
        if self.options.bot_token.expose_secret().starts_with("xoxe.") {
            findings.push(failure(
                "The app rotates its tokens, so this one ends within 12 hours. Slack cannot turn \
                 that off: create the app again from the manifest that `tollgate init` writes.",
            ));
        }
        if let Transport::Socket { app_token } = &self.options.transport {
            let opened = socket::check(&Api::of_app(&self.options, app_token)).await;
            let works = |()| ok("Its socket opens, and Slack says hello.");
            findings.push(opened.map_or_else(failure, works));
        }
        let mut channels = BTreeSet::from_iter(policy.repos.iter().flat_map(|repo| &repo.channels));
        if channels.is_empty() {
            let text = "No repository is open to any channel. Set `channels` under [[repos]].";
            findings.push(failure(text));
        }
        let in_slack = policy.repos.iter().filter(|it| !it.channels.is_empty());
        for repo in in_slack.filter(|it| !it.has_chat_approvers()) {
            findings.push(warning(format!(
                "{} has no approver, so nobody can deliver its issues from Slack. Set `approvers` under [[repos]].",
                repo.repo.name
            )));
        }
        channels.extend(self.options.ops_channel.iter().chain(other_channels));
        for channel in channels.into_iter().filter(|it| !["*", "dm"].contains(&it.as_str())) {
            findings.push(self.check_channel(channel).await);
        }
        findings.push(match &self.options.ops_channel {
            Some(channel) => ok(format!("Alerts are set to go to {channel}.")),
            None => ok("Alerts are only logged. Set `ops_channel` under [slack] to get them."),
        });
        for group in groups::listed(policy) {
            let members = self.api.read("usergroups.users.list", &[("usergroup", group)]).await;
            if let Err(why) = members.map_err(|refused| refused.failure) {
                findings.push(failure(format!("The approver group {group} cannot be read. {why}")));
            }
        }
        findings
    }

    async fn check_channel(&self, channel: &str) -> Finding {
        match self.api.read("conversations.info", &[("channel", channel)]).await {
            Ok(about) if about["channel"]["is_member"] == false => {
                failure(format!("The bot is not in {channel}. Invite it there: /invite @tollgate"))
            }
            Ok(_) => ok(format!("The bot is in {channel}.")),
            Err(refused) => failure(refused.failure),
        }
    }

    /// Slack lists a token's scopes only in a header, which slack-morphism does not pass on.
    async fn check_scopes(&self) -> Finding {
        let url = format!("{}/auth.test", self.options.api_url);
        let token = Some(self.options.bot_token.expose_secret());
        let doing = text!(slack_doing_method, method = "auth.test");
        let answer = self.api.connector().post(&url, token, FORM, "".into(), &doing).await.ok();
        let Some(granted) = answer.as_ref().and_then(|it| it.header("x-oauth-scopes")) else {
            return warning("Slack did not list the bot's scopes. Compare them with the manifest.");
        };
        let is_granted = |scope: &str| granted.split(',').any(|granted| granted.trim() == scope);
        let missing = SCOPES.iter().filter(|(scope, _)| !is_granted(scope));
        let missing = missing.map(|(scope, purpose)| format!("{scope} (for {purpose})")).join(", ");
        if missing.is_empty() {
            return ok("The bot has every scope that it needs.");
        }
        failure(format!(
            "Add these scopes and reinstall the app: {missing}. The manifest from `tollgate init` has them, and the events that go with them."
        ))
    }
}

fn ok(text: impl ToString) -> Finding {
    Level::Ok.of("Slack", text)
}

fn warning(text: impl ToString) -> Finding {
    Level::Warning.of("Slack", text)
}

fn failure(text: impl ToString) -> Finding {
    Level::Failure.of("Slack", text)
}
