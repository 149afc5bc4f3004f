//! GitLab, also self-hosted, through its REST API, by token.

mod account;
mod boundary;
mod checks;
mod client;
mod config;
mod contents;
mod diffs;
mod doctor;
mod exposure;
mod following;
mod history;
mod issues;
mod items;
mod links;
mod members;
mod merge_requests;
mod notes;
mod pipelines;
mod push_rules;
mod quick_actions;
mod resources;
mod reviews;
mod statuses;
#[cfg(test)]
mod tests;
mod token;
mod webhook;

use std::path::PathBuf;

use async_trait::async_trait;
use secrecy::SecretString;
use tollgate_workflows::effect::{Fallible, Health, PullState, ReadPull, State, Topic};
use tollgate_workflows::text;

use crate::forge::history::{Account, History};
use crate::forge::{ForgeApi, folder_name};
use crate::network::{Network, as_ping};
pub(crate) use client::GitLab;
pub(crate) use config::DESCRIPTOR;

#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) api_url: String,
    pub(crate) token: SecretString,
    /// This folder holds a text index for each repository.
    pub(crate) index_folder: PathBuf,
    pub(crate) network: Network,
}

#[async_trait]
impl Health for GitLab {
    fn part(&self) -> Option<&'static str> {
        Some(DESCRIPTOR.key)
    }

    async fn ping(&self) -> Fallible<()> {
        as_ping(self.ask_account().await)
    }
}

#[async_trait]
impl ForgeApi for GitLab {
    fn index_folder(&self, repo: &str) -> Option<PathBuf> {
        let name = folder_name(&format!("{}/{repo}", self.options.api_url));
        Some(self.options.index_folder.join(name))
    }

    async fn pull(&self, call: &ReadPull) -> Fallible<PullState> {
        crate::forge::following::read(self, call).await
    }

    async fn is_pull_open(&self, call: &ReadPull) -> Fallible<bool> {
        Ok(self.project(&call.repo.name).read(Topic::Pull(call.number)).await?.state()
            == State::Open)
    }

    /// Whoever has an account can read an internal project.
    async fn is_public(&self, repo: &str) -> Fallible<bool> {
        Ok(self.project(repo).about().await?["visibility"] != "private")
    }

    async fn own_id(&self) -> Fallible<u64> {
        Ok(self.own_account.get_or_try_init(|| self.ask_account()).await?.id)
    }

    async fn own_login(&self) -> Fallible<String> {
        Ok(self.own_account.get_or_try_init(|| self.ask_account()).await?.username.clone())
    }

    async fn account_id(&self, login: &str) -> Fallible<Option<u64>> {
        let call =
            self.rest.call(text!(forge_find_account), "/users").query(&[("username", login)]);
        Ok(call.json::<Vec<resources::User>>().await?.first().map(|it| it.id))
    }

    async fn is_member(&self, repo: &str, account: &Account) -> Fallible<bool> {
        self.outsiders.is_member(repo, account, self.may_write(repo, account)).await
    }

    async fn history(&self, repo: &str, number: u64) -> Fallible<Option<History>> {
        history::read(self.project(repo), number).await
    }

    async fn may_write(&self, repo: &str, account: &Account) -> Fallible<bool> {
        Ok(members::level(self.project(repo), account.id).await? >= members::DEVELOPER)
    }

    async fn ci_reasons(
        &self,
        repo: &str,
        base: Option<&str>,
        _branch: &str,
    ) -> Fallible<Vec<String>> {
        exposure::reasons(self.project(repo), base).await
    }
}
