//! GitHub and GitHub Enterprise, through octocrab, by token or as an App.

mod account;
mod actions;
mod boundary;
mod builds;
mod ci;
mod client;
mod config;
mod contents;
mod doctor;
mod exposure;
mod history;
mod issue_or_pull;
mod issues;
mod items;
mod permissions;
mod protection;
mod pulls;
mod relations;
mod reviews;
mod rules;
mod service;
#[cfg(test)]
mod tests;
mod triggers;
mod webhook;

use std::path::PathBuf;

use async_trait::async_trait;
use secrecy::SecretString;
use tollgate_events::Timestamp;
use tollgate_events::forge::{Issue, IssueRef, NewIssue, Relation};
use tollgate_workflows::effect::{
    Artifact, CiRun, CreatedIssue, Dispatch, Fallible, FindCiRun, Health, NewPull, OpenedPull,
    PullState, Query, Topic,
};

use crate::forge::history::{Account, History};
use crate::forge::items::{Diff, Item, Listing};
use crate::forge::{Changes, ForgeApi, folder_name};
use crate::network::{Network, as_ping};
use client::Client;
pub(crate) use config::DESCRIPTOR;
use reviews::Outsiders;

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

pub(crate) struct GitHub {
    client: Client,
    options: Options,
    outsiders: Outsiders,
}

impl GitHub {
    pub(crate) fn new(options: Options) -> Fallible<Self> {
        let client = Client::new(&options)?;
        Ok(Self { client, options, outsiders: Outsiders::default() })
    }
}

#[async_trait]
impl Health for GitHub {
    fn part(&self) -> Option<&'static str> {
        Some(DESCRIPTOR.key)
    }

    async fn ping(&self) -> Fallible<()> {
        as_ping(self.client.ask_login().await)
    }
}

#[async_trait]
impl ForgeApi for GitHub {
    async fn file(&self, repo: &str, path: &str) -> Fallible<Option<Vec<u8>>> {
        contents::file(&self.client, repo, None, path).await
    }

    async fn readme(&self, repo: &str) -> Fallible<Option<(String, Vec<u8>)>> {
        contents::readme(&self.client, repo).await
    }

    fn index_folder(&self, repo: &str) -> Option<PathBuf> {
        let name = folder_name(&format!("{}/{repo}", self.options.api_url));
        Some(self.options.index_folder.join(name))
    }

    async fn changed_issues(&self, repo: &str, cursor: Option<String>) -> Fallible<Changes> {
        issues::changed(&self.client, repo, cursor).await
    }

    async fn has_issue(&self, repo: &str, number: u64) -> Fallible<bool> {
        Ok(issues::own_issue(&self.client, repo, number).await?.is_some())
    }

    async fn create(&self, issue: &NewIssue, body: &str) -> Fallible<CreatedIssue> {
        issues::create(&self.client, issue, body).await
    }

    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        since: Timestamp,
    ) -> Fallible<Option<CreatedIssue>> {
        issues::created(&self.client, issue, marker, since).await
    }

    async fn relate(&self, repo: &str, issue: &IssueRef, relation: &Relation) -> Fallible<()> {
        relations::add(&self.client, repo, issue, relation).await
    }

    async fn is_related(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Fallible<bool> {
        relations::exists(&self.client, repo, issue, relation).await
    }

    async fn issue(&self, repo: &str, number: u64) -> Fallible<Issue> {
        issues::read(&self.client, repo, number).await
    }

    async fn close_issue(&self, repo: &str, number: u64) -> Fallible<()> {
        issues::close(&self.client, repo, number).await
    }

    async fn open_pull(&self, repo: &str, pull: &NewPull) -> Fallible<OpenedPull> {
        pulls::open(&self.client, repo, pull).await
    }

    async fn opened_pull(
        &self,
        repo: &str,
        branch: &str,
        marker: &str,
    ) -> Fallible<Option<OpenedPull>> {
        pulls::opened(&self.client, repo, branch, marker).await
    }

    async fn comment(&self, repo: &str, on: Topic, body: &str) -> Fallible<()> {
        pulls::comment(&self.client, repo, on.number(), body).await
    }

    async fn has_comment(&self, repo: &str, on: Topic, marker: &str) -> Fallible<bool> {
        pulls::has_comment(&self.client, repo, on.number(), marker).await
    }

    async fn pull(&self, repo: &str, number: u64, seen: &[String]) -> Fallible<PullState> {
        pulls::read(&self.client, &self.outsiders, repo, number, seen).await
    }

    async fn list(&self, repo: &str, query: &Query) -> Fallible<Listing> {
        items::list(&self.client, repo, query).await
    }

    async fn view_pull(&self, repo: &str, number: u64) -> Fallible<(Item, Diff)> {
        items::view(&self.client, repo, number).await
    }

    async fn label(
        &self,
        repo: &str,
        on: Topic,
        add: &[String],
        remove: &[String],
    ) -> Fallible<()> {
        items::label(&self.client, repo, on.number(), add, remove).await
    }

    async fn dispatch(&self, repo: &str, dispatch: &Dispatch) -> Fallible<CiRun> {
        actions::dispatch(&self.client, repo, dispatch).await
    }

    async fn ci_run(&self, repo: &str, id: u64) -> Fallible<CiRun> {
        actions::run(&self.client, repo, id).await
    }

    async fn artifacts(&self, repo: &str, run: &CiRun) -> Fallible<Vec<Artifact>> {
        actions::artifacts(&self.client, repo, run).await
    }

    async fn find_run(&self, call: &FindCiRun) -> Fallible<Option<CiRun>> {
        actions::find(&self.client, call).await
    }

    async fn own_id(&self) -> Fallible<u64> {
        self.client.own_id().await
    }

    async fn history(&self, repo: &str, number: u64) -> Fallible<Option<History>> {
        history::read(&self.client, repo, number).await
    }

    async fn may_write(&self, repo: &str, account: &Account) -> Fallible<bool> {
        Ok(permissions::may_write(&self.client, repo, &account.name).await?)
    }

    async fn ci_reasons(
        &self,
        repo: &str,
        base: Option<&str>,
        branch: &str,
    ) -> Fallible<Vec<String>> {
        exposure::reasons(&self.client, repo, base, branch).await
    }
}
