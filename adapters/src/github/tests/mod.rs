//! The adapter against the strict fake, whose branches are in a real repository.

mod access;
mod boundary;
mod builds;
mod concerns;
mod history;
mod limits;
mod pulls;
mod webhook;

use std::ops::Deref;

use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_fakes::github as fake;
use tollgate_workflows::effect::Concern;

use super::{Credential, GitHub, Options};
use crate::forge::harness::{Harness, Origin, TRUNK};
use crate::forge::{ForgeAdapter, ForgeDoctor, RepoToCheck};

const REPO: &str = "acme/shop";
const ISSUE: u64 = 1;
const PULL: u64 = 2;

/// It has an issue. When it is dropped, no request may have been malformed.
struct Fixture {
    github: fake::GitHub,
    repo: fake::Repo,
    origin: Origin,
    options: Options,
    harness: Harness<GitHub>,
}

impl Fixture {
    async fn new(as_app: bool) -> Self {
        let (github, origin) = (fake::GitHub::start_enterprise().await, Origin::new().await);
        let repo = github.repo(REPO);
        repo.set_default_branch(TRUNK).attach(origin.path()).set_access("writer", "write");
        repo.seed(fake::Seed::new("Export orders", "As CSV.\r\nSoon.").label("feat"));
        let credential = match as_app {
            true => {
                Credential::App { id: fake::APP_ID, private_key_pem: github.app_key_pem().into() }
            }
            false => Credential::Token(fake::TOKEN.into()),
        };
        let index_folder = origin.path().join("index");
        let network = crate::Network::for_tests();
        let options = Options { api_url: github.api_url(), credential, index_folder, network };
        let harness = Harness {
            adapter: ForgeAdapter::new(GitHub::new(options.clone()).unwrap().into()),
            repo: Repo { forge: ForgeKind::Github, name: REPO.into() },
        };
        Self { github, repo, origin, options, harness }
    }

    async fn with_pull(as_app: bool) -> Self {
        let fixture = Self::new(as_app).await;
        fixture.open(&fixture.origin.new_pull().await).await.unwrap();
        fixture
    }

    async fn concerns(&self) -> Vec<Concern> {
        self.poll(PULL, &[]).await.unwrap().concerns
    }

    async fn calls_of_a_poll(&self, seen: &[&str]) -> usize {
        let before = self.github.calls().len();
        assert_eq!(self.poll(PULL, seen).await.unwrap().concerns, []);
        self.github.calls().len() - before
    }
}

impl Deref for Fixture {
    type Target = Harness<GitHub>;

    fn deref(&self) -> &Harness<GitHub> {
        &self.harness
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.github.violations(), [""; 0]);
        }
    }
}
