//! Deliveries with real git and a scripted agent, outside the sandbox. `tests/peers` has the sandbox.

mod agent;
mod crashes;
mod discussion;
mod following;
mod gitlab;
mod korean;
mod living;
pub(crate) mod proof;
mod rebuilding;
mod slack;
mod terminal;
mod without_slack;

use std::fs;
use std::ops::{Deref, DerefMut};

use tollgate_fakes::eventually;
use tollgate_fakes::github::{Pull, Seed};
use tollgate_fakes::slack::{APPROVER, CHANNEL, Message};
use tollgate_rig::{Kind, Setup, Site, World};

use crate::unserved;
use agent::any_runs;
pub(crate) use agent::{Agent, equip};

const BRANCH: &str = "feat/issue/1";
const BREAKS_IT: &str = "echo BROKEN >>src/export.rs; echo CRITERIA_MET:all";

/// A world whose repository has issue 1. The working folder is a person's clone of it.
struct Shop {
    world: World,
    agent: Agent,
}

impl Deref for Shop {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl DerefMut for Shop {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.world
    }
}

async fn unserved_shop() -> Shop {
    let world = unserved(Setup::default()).await;
    world.repo.seed(Seed::new("Export orders", "Finance wants the invoices as CSV."));
    Shop { agent: equip(&world).await, world }
}

async fn unserved_shop_on(kind: Kind) -> Shop {
    let world = World::on(kind, crate::BINARY, Setup::default()).await;
    world.forge.writer().open("Export orders", "Finance wants the invoices as CSV.", &[]);
    Shop { agent: equip(&world).await, world }
}

/// Two tests, one for each forge, for each function that takes an unserved shop.
macro_rules! on_both_forges {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn on_github() {
                super::$test(super::unserved_shop_on(super::Kind::GitHub).await).await;
            }

            #[tokio::test]
            async fn on_gitlab() {
                super::$test(super::unserved_shop_on(super::Kind::GitLab).await).await;
            }
        }
    )*};
}
use on_both_forges;

async fn shop() -> Shop {
    let mut shop = unserved_shop().await;
    shop.serve().await;
    shop
}

async fn shop_without_an_issue() -> Shop {
    let mut world = unserved(Setup::default()).await;
    let agent = equip(&world).await;
    world.serve().await;
    Shop { world, agent }
}

impl Shop {
    async fn deliver(&self, issue: &str) {
        self.slack.command(APPROVER, CHANNEL, "/deliver", issue).await;
    }

    async fn press(&self, action: &str) -> Message {
        let card = self.slack.wait_card(action).await;
        self.slack.click(APPROVER, &card, action).await;
        self.loses_its_buttons(&card).await;
        card
    }

    async fn send_form(&self, action: &str, values: &[(&str, &str)]) {
        let card = self.slack.wait_card(action).await;
        self.slack.click(APPROVER, &card, action).await;
        let modal = self.slack.wait_modal(APPROVER).await;
        assert!(self.slack.submit(APPROVER, &modal, values).await.is_null());
        self.loses_its_buttons(&card).await;
    }

    async fn loses_its_buttons(&self, card: &Message) {
        let is_decided = || self.slack.current(card).filter(|card| card.buttons().is_empty());
        eventually("the card to lose its buttons", is_decided).await;
    }

    /// From nothing to an open pull request.
    async fn opened(&self) -> Pull {
        self.deliver("1").await;
        self.press("approve").await;
        self.only_pull().await
    }

    async fn only_pull(&self) -> Pull {
        self.message("to be reviewed and merged").await;
        let [pull] = self.forge.pulls().try_into().expect("exactly one pull request");
        pull
    }

    /// Waits until the pull request has been updated this often.
    async fn updated(&self, times: usize) {
        eventually("an update", || (self.count_messages("is updated") == times).then_some(()))
            .await;
    }

    async fn remote(&self, arguments: &[&str]) -> String {
        self.site.git(&[&["--git-dir", "../remote.git"], arguments].concat()).await
    }

    async fn pushed_source(&self) -> String {
        self.remote(&["show", &format!("{BRANCH}:src/export.rs")]).await
    }

    /// Waits for the run's end, and checks that nothing of it is left.
    async fn ends(&self, outcome: &str) {
        let says_it = |it: &Message| it.thread_ts.is_none() && it.text().contains(outcome);
        self.slack.wait_message(outcome, says_it).await;
        self.quiet().await;
        assert_eq!(fs::read_dir(self.site.data().join("work/runs")).unwrap().count(), 0);
    }
}
