//! GitLab, also self-hosted, through its REST API, by token.

mod account;
mod boundary;
mod client;
mod config;
mod contents;
mod diffs;
mod doctor;
mod exposure;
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
use tollgate_workflows::effect::{Fallible, Health, PullState};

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

    async fn pull(&self, repo: &str, number: u64, seen: &[String]) -> Fallible<PullState> {
        merge_requests::read(self.project(repo), number, seen).await
    }

    async fn own_id(&self) -> Fallible<u64> {
        let ask = async || self.ask_account().await.map(|account| account.id);
        self.own_id.get_or_try_init(ask).await.copied()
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
