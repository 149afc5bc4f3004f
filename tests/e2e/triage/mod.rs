//! Triage on both forges, with real git, the scripted agent and Plane.

/// Declares each test once for GitHub and once for GitLab.
macro_rules! on_both {
    ($(async fn $name:ident($kind:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            async fn on($kind: Kind) $body

            #[tokio::test]
            async fn github() {
                on(Kind::GitHub).await;
            }

            #[tokio::test]
            async fn gitlab() {
                on(Kind::GitLab).await;
            }
        }
    )*};
}

mod boundary;
mod crashes;
mod evaluation;
mod fixes;
mod intake;
mod recorded;
mod verdicts;

use std::fs;
use std::ops::{Deref, DerefMut};

use tollgate_fakes::github::Pull;
use tollgate_fakes::{Plane, eventually};
use tollgate_rig::{Forge, Issue, Kind, Setup, World};

use crate::delivery::{Agent, equip};
use crate::{BINARY, assert_has};

const PROJECT: &str = "APP";
const DONE: &str = "ai::done";
const NEEDS_HUMAN: &str = "ai::needs-human";
const FAILED: &str = "ai::failed";
const MR_OPEN: &str = "ai::mr-open";
const MERGED: &str = "ai::merged";

/// A triaged repository, and `web`, whose pull request 1 is the source of its issues.
struct Inbox {
    world: World,
    agent: Agent,
    plane: Plane,
    web: Forge,
}

impl Deref for Inbox {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl DerefMut for Inbox {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.world
    }
}

/// `settings` are lines for `[repos.triage]`. Only the first sweep runs, unless they say otherwise.
async fn unserved_inbox(kind: Kind, settings: &str) -> Inbox {
    let (mut world, plane) =
        (World::on(kind, BINARY, Setup::default()).await, Plane::start().await);
    let (agent, web) = (equip(&world).await, world.forge.sibling("web"));
    agent.does("judge", include_str!("judge.sh"));
    plane.add_project(PROJECT);
    world.site.set_env("PLANE_API_KEY", plane.key());

    let site = &world.site;
    site.git(&["checkout", "-q", "-b", "basket"]).await;
    site.commit(&[("api.txt", "GET /basket replaces GET /cart\n")]).await;
    site.git(&["checkout", "-q", "develop"]).await;
    site.git(&["clone", "-q", "--bare", ".", "../web.git"]).await;
    web.attach(&site.folder().with_file_name("web.git"));
    web.open_pull("Rename the cart", "", "basket");

    let sections = format!(
        "[repos.triage]\nsources = [\"{}\"]\nplane_project = \"{PROJECT}\"\n{settings}\n{}\n\
         [plane]\napi_url = \"{}\"\nworkspace = \"{}\"\n[agents.default]",
        web.name,
        web.repo_config(),
        plane.url(),
        plane.workspace(),
    );
    world.reconfigure("[agents.default]", &sections);
    Inbox { world, agent, plane, web }
}

/// Served, and past its first sweep, so that only webhooks bring issues in.
async fn inbox(kind: Kind, settings: &str) -> Inbox {
    let mut inbox = unserved_inbox(kind, settings).await;
    inbox.serve().await;
    let has_swept = || inbox.forge.calls_to("GET /issues").iter().any(|it| it.answer.is_some());
    eventually("the first sweep", || has_swept().then_some(())).await;
    inbox
}

impl Inbox {
    fn about_the_source(&self, word: &str) -> String {
        format!("The web has changed: {}\n\nSAY:{word}", self.web.pull(1).html_url)
    }

    /// A member opens an issue about the source, and its webhook arrives.
    async fn report(&self, word: &str) -> u64 {
        self.notify(&self.forge.writer().open("Check the app", &self.about_the_source(word), &[]))
            .await
    }

    /// Waits until this is the issue's only label.
    async fn labelled(&self, number: u64, label: &str) -> Issue {
        let found = || Some(self.forge.issue(number)).filter(|it| it.labels == [label]);
        eventually(&format!("#{number} to have {label} alone"), found).await
    }

    /// Waits until the tracker's items are in these states.
    async fn items_become(&self, states: &[&str]) {
        let are =
            || self.plane.items(PROJECT).iter().map(|it| &*it.state).eq(states.iter().copied());
        eventually(&format!("the items to be {states:?}"), || are().then_some(())).await;
    }

    fn only_pull(&self) -> Pull {
        let [pull] = self.forge.pulls().try_into().expect("exactly one pull request");
        pull
    }

    /// Waits until this many workflows have completed, and checks that nothing is left or amiss.
    async fn ends(&self, workflows: usize) {
        self.site.statuses_become(&vec!["completed"; workflows]).await;
        self.quiet().await;
        assert_eq!(self.plane.violations(), [""; 0]);
        let worktrees = fs::read_dir(self.site.data().join("work/runs")).into_iter().flatten();
        assert_eq!(worktrees.count(), 0);
    }
}

/// The first line of each comment, without the words that all have.
fn headlines(issue: &Issue) -> Vec<&str> {
    let first_lines = issue.comments.iter().filter_map(|comment| comment.body.lines().next());
    first_lines
        .map(|line| line.trim_start_matches("### Triage").trim_start_matches([':', ' ']))
        .collect()
}
