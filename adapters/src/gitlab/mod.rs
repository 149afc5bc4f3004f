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

use std::collections::BTreeMap;
use std::path::PathBuf;

use async_trait::async_trait;
use secrecy::SecretString;
use tollgate_events::Timestamp;
use tollgate_events::forge::{Issue, IssueRef, NewIssue, Relation};
use tollgate_workflows::effect::{CiRun, Failure, NewPull, Output, PullState, Query, Topic};

use crate::forge::history::{Account, History};
use crate::forge::items::{Diff, Item, Listing};
use crate::forge::{Changes, Forge, folder_name};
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
    pub(crate) fn new(options: Options) -> Result<Self, Failure> {
        Ok(Self { client: Client::new(&options)?, options })
    }

    fn project<'a>(&'a self, name: &'a str) -> Project<'a> {
        Project { client: &self.client, name }
    }
}

#[async_trait]
impl Forge for GitLab {
    const PART: Option<&'static str> = Some("gitlab");

    async fn ping(&self) -> Result<(), Failure> {
        as_ping(self.client.ask_account().await)
    }

    async fn file(&self, repo: &str, path: &str) -> Result<Option<Vec<u8>>, Failure> {
        contents::file(self.project(repo), path).await
    }

    async fn readme(&self, repo: &str) -> Result<Option<(String, Vec<u8>)>, Failure> {
        contents::readme(self.project(repo)).await
    }

    fn index_folder(&self, repo: &str) -> Option<PathBuf> {
        let name = folder_name(&format!("{}/{repo}", self.options.api_url));
        Some(self.options.index_folder.join(name))
    }

    async fn changed_issues(&self, repo: &str, cursor: Option<String>) -> Result<Changes, Failure> {
        issues::changed(self.project(repo), cursor).await
    }

    async fn has_issue(&self, repo: &str, number: u64) -> Result<bool, Failure> {
        let found = self.project(repo).find(Topic::Issue(number)).await?;
        Ok(found.is_some_and(|issuable| issuable.moved_to_id.is_none()))
    }

    async fn create(&self, issue: &NewIssue, body: &str) -> Result<Output, Failure> {
        issues::create(self.project(&issue.repo.name), issue, body).await
    }

    async fn created(
        &self,
        issue: &NewIssue,
        marker: &str,
        since: Timestamp,
    ) -> Result<Option<Output>, Failure> {
        issues::created(self.project(&issue.repo.name), issue, marker, since).await
    }

    async fn relate(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Result<(), Failure> {
        links::add(self.project(repo), issue, relation).await
    }

    async fn is_related(
        &self,
        repo: &str,
        issue: &IssueRef,
        relation: &Relation,
    ) -> Result<bool, Failure> {
        links::exists(self.project(repo), issue, relation).await
    }

    async fn issue(&self, repo: &str, number: u64) -> Result<Issue, Failure> {
        issues::read(self.project(repo), number).await
    }

    async fn close_issue(&self, repo: &str, number: u64) -> Result<(), Failure> {
        issues::close(self.project(repo), number).await
    }

    async fn open_pull(&self, repo: &str, pull: &NewPull) -> Result<Output, Failure> {
        merge_requests::open(self.project(repo), pull).await
    }

    async fn opened_pull(
        &self,
        repo: &str,
        branch: &str,
        marker: &str,
    ) -> Result<Option<Output>, Failure> {
        merge_requests::opened(self.project(repo), branch, marker).await
    }

    async fn comment(&self, repo: &str, on: Topic, body: &str) -> Result<(), Failure> {
        notes::add(self.project(repo), on, body).await
    }

    async fn has_comment(&self, repo: &str, on: Topic, marker: &str) -> Result<bool, Failure> {
        notes::has_marked(self.project(repo), on, marker).await
    }

    async fn pull(&self, repo: &str, number: u64, seen: &[String]) -> Result<PullState, Failure> {
        merge_requests::read(self.project(repo), number, seen).await
    }

    async fn list(&self, repo: &str, query: &Query) -> Result<Listing, Failure> {
        items::list(self.project(repo), query).await
    }

    async fn view_pull(&self, repo: &str, number: u64) -> Result<(Item, Diff), Failure> {
        diffs::view(self.project(repo), number).await
    }

    async fn label(
        &self,
        repo: &str,
        on: Topic,
        add: &[String],
        remove: &[String],
    ) -> Result<(), Failure> {
        items::label(self.project(repo), on, add, remove).await
    }

    async fn dispatch(
        &self,
        repo: &str,
        workflow: &str,
        git_ref: Option<&str>,
        inputs: &BTreeMap<String, String>,
    ) -> Result<CiRun, Failure> {
        pipelines::dispatch(self.project(repo), workflow, git_ref, inputs).await
    }

    async fn ci_run(&self, repo: &str, id: u64) -> Result<CiRun, Failure> {
        pipelines::run(self.project(repo), id).await
    }

    async fn own_id(&self) -> Result<u64, Failure> {
        self.client.own_id().await
    }

    async fn history(&self, repo: &str, number: u64) -> Result<Option<History>, Failure> {
        history::read(self.project(repo), number).await
    }

    async fn may_write(&self, repo: &str, account: &Account) -> Result<bool, Failure> {
        Ok(members::level(self.project(repo), account.id).await? >= members::DEVELOPER)
    }

    async fn ci_on(
        &self,
        repo: &str,
        base: Option<&str>,
        _branch: &str,
    ) -> Result<Vec<String>, Failure> {
        exposure::reasons(self.project(repo), base).await
    }
}
