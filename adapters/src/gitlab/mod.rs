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
#[cfg(test)]
mod tests;
mod token;
mod webhook;

use std::path::PathBuf;

use async_trait::async_trait;
use secrecy::SecretString;
use tollgate_events::Timestamp;
use tollgate_events::forge::{Issue, IssueRef, NewIssue, Relation};
use tollgate_workflows::effect::{
    CiRun, CreatedIssue, Dispatch, Fallible, Health, NewPull, OpenedPull, PullState, Query, Topic,
};

use crate::forge::history::{Account, History};
use crate::forge::items::{Diff, Item, Listing};
use crate::forge::{Changes, ForgeApi, folder_name};
use crate::network::{Network, as_ping};
use client::{Client, Project};
pub(crate) use config::DESCRIPTOR;

#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) api_url: String,
    pub(crate) token: SecretString,
    /// This folder holds a text index for each repository.
    pub(crate) index_folder: PathBuf,
    pub(crate) network: Network,
}

pub(crate) struct GitLab {
    client: Client,
    options: Options,
}

impl GitLab {
    pub(crate) fn new(options: Options) -> Fallible<Self> {
        Ok(Self { client: Client::new(&options)?, options })
    }

    fn project<'a>(&'a self, name: &'a str) -> Project<'a> {
        Project { client: &self.client, name }
    }
}

#[async_trait]
impl Health for GitLab {
    fn part(&self) -> Option<&'static str> {
        Some(DESCRIPTOR.key)
    }

    async fn ping(&self) -> Fallible<()> {
        as_ping(self.client.ask_account().await)
    }
}

#[async_trait]
impl ForgeApi for GitLab {
    async fn file(&self, repo: &str, path: &str) -> Fallible<Option<Vec<u8>>> {
        contents::file(self.project(repo), path).await
    }

    async fn readme(&self, repo: &str) -> Fallible<Option<(String, Vec<u8>)>> {
        contents::readme(self.project(repo)).await
    }

    fn index_folder(&self, repo: &str) -> Option<PathBuf> {
        let name = folder_name(&format!("{}/{repo}", self.options.api_url));
        Some(self.options.index_folder.join(name))
    }

    async fn changed_issues(&self, repo: &str, cursor: Option<String>) -> Fallible<Changes> {
        issues::changed(self.project(repo), cursor).await
    }

    async fn has_issue(&self, repo: &str, number: u64) -> Fallible<bool> {
        let found = self.project(repo).find(Topic::Issue(number)).await?;
        Ok(found.is_some_and(|issuable| issuable.moved_to_id.is_none()))
    }

    async fn create(&self, issue: &NewIssue, body: &str) -> Fallible<CreatedIssue> {
        issues::create(self.project(&issue.repo.name), issue, body).await
    }

    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        since: Timestamp,
    ) -> Fallible<Option<CreatedIssue>> {
        issues::created(self.project(&issue.repo.name), issue, marker, since).await
    }

    async fn relate(&self, repo: &str, issue: &IssueRef, relation: &Relation) -> Fallible<()> {
        links::add(self.project(repo), issue, relation).await
    }

    async fn is_related(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Fallible<bool> {
        links::exists(self.project(repo), issue, relation).await
    }

    async fn issue(&self, repo: &str, number: u64) -> Fallible<Issue> {
        issues::read(self.project(repo), number).await
    }

    async fn close_issue(&self, repo: &str, number: u64) -> Fallible<()> {
        issues::close(self.project(repo), number).await
    }

    async fn open_pull(&self, repo: &str, pull: &NewPull) -> Fallible<OpenedPull> {
        merge_requests::open(self.project(repo), pull).await
    }

    async fn opened_pull(
        &self,
        repo: &str,
        branch: &str,
        marker: &str,
    ) -> Fallible<Option<OpenedPull>> {
        merge_requests::opened(self.project(repo), branch, marker).await
    }

    async fn comment(&self, repo: &str, on: Topic, body: &str) -> Fallible<()> {
        notes::add(self.project(repo), on, body).await
    }

    async fn has_comment(&self, repo: &str, on: Topic, marker: &str) -> Fallible<bool> {
        notes::has_marked(self.project(repo), on, marker).await
    }

    async fn pull(&self, repo: &str, number: u64, seen: &[String]) -> Fallible<PullState> {
        merge_requests::read(self.project(repo), number, seen).await
    }

    async fn list(&self, repo: &str, query: &Query) -> Fallible<Listing> {
        items::list(self.project(repo), query).await
    }

    async fn view_pull(&self, repo: &str, number: u64) -> Fallible<(Item, Diff)> {
        diffs::view(self.project(repo), number).await
    }

    async fn label(
        &self,
        repo: &str,
        on: Topic,
        add: &[String],
        remove: &[String],
    ) -> Fallible<()> {
        items::label(self.project(repo), on, add, remove).await
    }

    async fn dispatch(&self, repo: &str, dispatch: &Dispatch) -> Fallible<CiRun> {
        pipelines::dispatch(self.project(repo), dispatch).await
    }

    async fn ci_run(&self, repo: &str, id: u64) -> Fallible<CiRun> {
        pipelines::run(self.project(repo), id).await
    }

    async fn own_id(&self) -> Fallible<u64> {
        self.client.own_id().await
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
