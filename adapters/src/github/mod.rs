//! GitHub and GitHub Enterprise, through octocrab, by token or as an App.

mod account;
mod actions;
mod boundary;
mod builds;
mod ci;
mod client;
mod comments;
mod config;
mod contents;
mod doctor;
mod exposure;
mod following;
mod history;
mod issue_or_pull;
mod issues;
mod items;
mod permissions;
mod pictures;
mod protection;
mod pulls;
mod relations;
mod reviews;
mod rules;
mod service;
mod statuses;
#[cfg(test)]
mod tests;
mod triggers;
mod webhook;

use std::path::PathBuf;

use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::Value;
use tollgate_workflows::effect::{Fallible, Health, PullState, ReadPull, State};

use crate::forge::history::{Account, History};
use crate::forge::{ForgeApi, folder_name};
use crate::network::{Network, as_ping, unless};
pub(crate) use client::GitHub;
pub(crate) use config::DESCRIPTOR;

#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) api_url: String,
    pub(crate) credential: Credential,
    /// This folder holds a text index for each repository.
    pub(crate) index_folder: PathBuf,
    pub(crate) network: Network,
}

#[derive(Clone)]
pub(crate) enum Credential {
    Token(SecretString),
    App { id: u64, private_key_pem: SecretString },
}

#[async_trait]
impl Health for GitHub {
    fn part(&self) -> Option<&'static str> {
        Some(DESCRIPTOR.key)
    }

    async fn ping(&self) -> Fallible<()> {
        as_ping(self.ask_login().await)
    }
}

#[async_trait]
impl ForgeApi for GitHub {
    fn index_folder(&self, repo: &str) -> Option<PathBuf> {
        let name = folder_name(&format!("{}/{repo}", self.options.api_url));
        Some(self.options.index_folder.join(name))
    }

    async fn pull(&self, call: &ReadPull) -> Fallible<PullState> {
        crate::forge::following::read(self, call).await
    }

    async fn is_pull_open(&self, call: &ReadPull) -> Fallible<bool> {
        Ok(pulls::get(self, &call.repo.name, call.number).await?.state() == State::Open)
    }

    async fn is_public(&self, repo: &str) -> Fallible<bool> {
        Ok(self.about(repo).json::<Value>().await?["private"] != true)
    }

    async fn own_login(&self) -> Fallible<String> {
        self.login().await.map(String::from)
    }

    async fn account_id(&self, login: &str) -> Fallible<Option<u64>> {
        Ok(self.user(login).await?.and_then(|it| it["id"].as_u64()))
    }

    async fn is_member(&self, repo: &str, account: &Account) -> Fallible<bool> {
        let ask = async {
            Ok(unless(&[403], permissions::may_write(self, repo, &account.name).await)?
                == Some(true))
        };
        self.outsiders.is_member(repo, account, ask).await
    }

    async fn own_id(&self) -> Fallible<u64> {
        self.own_id.get_or_try_init(|| self.ask_id()).await.copied()
    }

    async fn history(&self, repo: &str, number: u64) -> Fallible<Option<History>> {
        history::read(self, repo, number).await
    }

    async fn may_write(&self, repo: &str, account: &Account) -> Fallible<bool> {
        Ok(permissions::may_write(self, repo, &account.name).await?)
    }

    async fn ci_reasons(
        &self,
        repo: &str,
        base: Option<&str>,
        branch: &str,
    ) -> Fallible<Vec<String>> {
        exposure::reasons(self, repo, base, branch).await
    }
}
