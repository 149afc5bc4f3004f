//! Checks the tokens, scopes, channels and groups, posting nothing.

use std::collections::BTreeSet;

use secrecy::ExposeSecret;
use tollgate_workflows::{Policy, text};

use super::api::{Api, FORM};
use super::manifest::SCOPES;
use super::{Slack, Transport, groups, socket};
use crate::{Finding, Level};

const SUBJECT: &str = "Slack";

impl Slack {
    pub async fn check(&self, policy: &Policy, other_channels: &[String]) -> Vec<Finding> {
        let mut findings = vec![match self.api.identity().await {
            Ok(identity) => {
                Level::Ok.of(SUBJECT, format!("The bot is installed in {}.", identity.team))
            }
            Err(refused) => return vec![Level::Failure.of(SUBJECT, refused.failure)],
        }];
        findings.push(self.check_scopes().await);
        if self.options.bot_token.expose_secret().starts_with("xoxe.") {
            findings.push(Level::Failure.of(
                SUBJECT,
                "The app rotates its tokens, so this one ends within 12 hours. Slack cannot turn \
                 that off: create the app again from the manifest that `tollgate init` writes.",
            ));
        }
        if let Transport::Socket { app_token } = &self.options.transport {
            findings.push(match socket::check(&Api::of_app(&self.options, app_token)).await {
                Ok(()) => Level::Ok.of(SUBJECT, "Its socket opens, and Slack says hello."),
                Err(failure) => Level::Failure.of(SUBJECT, failure),
            });
        }
        let mut channels: BTreeSet<_> =
            policy.repos.iter().flat_map(|repo| &repo.channels).collect();
        if channels.is_empty() {
            findings.push(Level::Failure.of(
                SUBJECT,
                "No repository is open to any channel. Set `channels` under [[repos]].",
            ));
        }
        for repo in
            policy.repos.iter().filter(|it| !it.channels.is_empty() && it.approvers.is_empty())
        {
            let text = format!(
                "{} has no approver, so nobody can deliver its issues from Slack. Set `approvers` under [[repos]].",
                repo.repo.name
            );
            findings.push(Level::Warning.of(SUBJECT, text));
        }
        channels.extend(self.options.ops_channel.iter().chain(other_channels));
        for channel in channels.into_iter().filter(|it| !["*", "dm"].contains(&it.as_str())) {
            findings.push(
                match self.api.read("conversations.info", &[("channel", channel)]).await {
                    Ok(about) if about["channel"]["is_member"] == false => Level::Failure.of(
                        SUBJECT,
                        format!("The bot is not in {channel}. Invite it there: /invite @tollgate"),
                    ),
                    Ok(_) => Level::Ok.of(SUBJECT, format!("The bot is in {channel}.")),
                    Err(refused) => Level::Failure.of(SUBJECT, refused.failure),
                },
            );
        }
        findings.push(Level::Ok.of(
            SUBJECT,
            match &self.options.ops_channel {
                Some(channel) => format!("Alerts are set to go to {channel}."),
                None => {
                    "Alerts are only logged. Set `ops_channel` under [slack] to get them.".into()
                }
            },
        ));
        for group in groups::listed(policy) {
            if let Err(refused) =
                self.api.read("usergroups.users.list", &[("usergroup", group)]).await
            {
                findings.push(Level::Failure.of(
                    SUBJECT,
                    format!("The approver group {group} cannot be read. {}", refused.failure),
                ));
            }
        }
        findings
    }

    /// Slack lists a token's scopes only in a header, which slack-morphism does not pass on.
    async fn check_scopes(&self) -> Finding {
        let ask = async {
            let (url, token) = (
                format!("{}/auth.test", self.options.api_url),
                self.options.bot_token.expose_secret(),
            );
            let doing = text!(slack_doing_method, method = "auth.test");
            let answer = self.api.connector().post(&url, Some(token), FORM, "".into(), &doing);
            Some(answer.await.ok()?.header("x-oauth-scopes")?.to_owned())
        };
        let Some(granted) = ask.await else {
            return Level::Warning.of(
                SUBJECT,
                "Slack did not list the bot's scopes. Compare them with the manifest.",
            );
        };
        let missing = SCOPES
            .iter()
            .filter(|(scope, _)| !granted.split(',').any(|granted| granted.trim() == *scope));
        let missing: Vec<_> =
            missing.map(|(scope, purpose)| format!("{scope} (for {purpose})")).collect();
        match missing.is_empty() {
            true => Level::Ok.of(SUBJECT, "The bot has every scope that it needs."),
            false => Level::Failure.of(
                SUBJECT,
                format!("Add these scopes and reinstall the app: {}. The manifest from `tollgate init` has them, and the events that go with them.", missing.join(", ")),
            ),
        }
    }
}
