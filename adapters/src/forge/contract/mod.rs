//! What holds on every forge, through the trait alone. `hosted` has what takes accounts or a network.

mod ci;
mod deletions;
mod every;
mod hosted;
mod overlaps;
mod receipts;
mod rereading;
mod reviews;
mod statuses;

use std::ops::Deref;

use tempfile::TempDir;
use tollgate_events::forge::{ForgeKind, IssueRef, NewIssue, Repo};
use tollgate_rig::Kind;
use tollgate_workflows::effect::{Listed, Query, State};

use super::harness::{BRANCH, Harness, Origin, TRUNK};
use super::{ForgeAdapter, ForgeApi};
use crate::github::{self, GitHub};
use crate::gitlab::{self, GitLab};
use crate::local::LocalForge;

macro_rules! on {
    ([$($forge:ident),*], $tests:tt) => {$(on!($forge, $tests);)*};
    ($forge:ident, [$($test:ident),* $(,)?]) => {
        mod $forge {$(
            #[tokio::test]
            async fn $test() {
                super::$test(crate::forge::contract::$forge().await).await;
            }
        )*}
    };
}
use on;

/// When it is dropped, no request may have been malformed, and no quick action may have run.
pub(crate) struct Fixture<F> {
    pub(crate) harness: Harness<F>,
    pub(crate) origin: Origin,
    fake: Option<tollgate_rig::Forge>,
    data: TempDir,
}

async fn local() -> Fixture<LocalForge> {
    let (origin, data) = (Origin::new().await, TempDir::new().unwrap());
    let paths = [("shop".into(), origin.path().into())].into();
    let adapter = ForgeAdapter::new(LocalForge { folder: data.path().into(), paths }.into());
    let repo = Repo { forge: ForgeKind::Local, name: "shop".into() };
    Fixture { harness: Harness { adapter, repo }, origin, fake: None, data }
}

async fn github() -> Fixture<GitHub> {
    Fixture::hosted(Kind::GitHub, ForgeKind::Github, |api_url, token, index_folder| {
        let credential = github::Credential::Token(token.into());
        GitHub::new(github::Options {
            api_url,
            credential,
            index_folder,
            network: crate::Network::for_tests(),
        })
        .unwrap()
    })
    .await
}

pub(crate) async fn gitlab() -> Fixture<GitLab> {
    Fixture::hosted(Kind::GitLab, ForgeKind::Gitlab, |api_url, token, index_folder| {
        GitLab::new(gitlab::Options {
            api_url,
            token: token.into(),
            index_folder,
            network: crate::Network::for_tests(),
        })
        .unwrap()
    })
    .await
}

impl<F: ForgeApi> Fixture<F> {
    /// Its pages are short, so every list has several.
    async fn hosted(
        kind: Kind,
        forge: ForgeKind,
        connect: fn(String, &str, std::path::PathBuf) -> F,
    ) -> Self {
        let (origin, data) = (Origin::new().await, TempDir::new().unwrap());
        let fake = tollgate_rig::Forge::start(kind).await;
        fake.attach(origin.path());
        fake.set_page_cap(2);
        let adapter =
            ForgeAdapter::new(connect(fake.api_url(), fake.token(), data.path().into()).into());
        let harness = Harness { adapter, repo: Repo { forge, name: fake.name.clone() } };
        Self { harness, origin, fake: Some(fake), data }
    }

    pub(crate) fn name(&self) -> &str {
        &self.harness.repo.name
    }

    pub(crate) fn fake(&self) -> &tollgate_rig::Forge {
        self.fake.as_ref().expect("it is hosted")
    }

    pub(crate) fn new_issue(&self, title: &str, labels: &[&str]) -> NewIssue {
        let (repo, title, labels) = (self.harness.repo.clone(), title.into(), strings(labels));
        NewIssue { repo, title, body: String::new(), labels, issue_type: None, relation: None }
    }

    pub(crate) async fn add_issue(&self, title: &str, labels: &[&str]) -> IssueRef {
        self.create(&self.new_issue(title, labels), "As CSV.").await.unwrap().issue
    }

    /// From `BRANCH`.
    pub(crate) async fn add_pull(&self) -> u64 {
        self.harness.open(&self.origin.new_pull().await).await.unwrap().pull.number
    }

    /// The last commit of `BRANCH`.
    pub(crate) async fn head(&self) -> String {
        self.origin.git(&["rev-parse", BRANCH]).await
    }

    async fn put_files(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            self.origin.stage(path, text).await;
            self.fake.iter().for_each(|fake| fake.file(path, text));
        }
        self.origin.commit(TRUNK, &[TRUNK], "Add files").await;
    }

    /// As a person. Gives the merge commit.
    async fn merge(&self, number: u64) -> String {
        match &self.fake {
            Some(fake) => drop(fake.merge(number)),
            None => drop(self.origin.commit(TRUNK, &[TRUNK, BRANCH], "Merge").await),
        }
        self.origin.git(&["rev-parse", TRUNK]).await
    }

    /// By number.
    async fn listed(&self, pulls: bool, state: Option<State>, labels: &[&str]) -> Vec<Listed> {
        let query = Query { pulls, state, labels: strings(labels), since: None, limit: 50 };
        let items = self.list(self.name(), &query).await.unwrap().items;
        let mut listed = Vec::from_iter(items.into_iter().map(|item| item.listed));
        listed.sort_by_key(|it| it.number);
        listed
    }
}

pub(crate) fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

impl<F> Deref for Fixture<F> {
    type Target = F;

    fn deref(&self) -> &F {
        &self.harness.adapter.api
    }
}

impl<F> Drop for Fixture<F> {
    fn drop(&mut self) {
        if let Some(fake) = self.fake.as_ref().filter(|_| !std::thread::panicking()) {
            assert_eq!([fake.violations(), fake.quick_actions()].concat(), [""; 0]);
        }
    }
}
