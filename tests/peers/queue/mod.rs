//! `serve` and its workers, around a real Redis, with the scripted agent.

mod access;
#[path = "../../e2e/delivery/agent.rs"]
mod agent;
mod cluster;
mod colleague;
mod failures;
mod idle;
mod intake;
mod redis;
mod work;

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};
use tollgate_fakes::eventually;
use tollgate_fakes::github::Seed;
use tollgate_fakes::slack::{APPROVER, CHANNEL};
use tollgate_rig::{Process, Setup, Site, World};

use crate::{BINARY, assert_has};
use agent::{Agent, any_runs, equip};
pub(crate) use redis::Redis;

const JOBS: &str = "tollgate:{tollgate:intake}:jobs:default";
const EACH_JOB: &str = "tollgate:{tollgate:intake}:job:*";
const PROCESSING: &str = "tollgate:{tollgate:intake}:processing";
const TASK: &str = r#"{"repo": "acme/shop", "issue": 1}"#;

struct Farm {
    world: World,
    agent: Agent,
    redis: Redis,
    /// Another machine's home and environment.
    away: Site,
}

impl Farm {
    /// Its repository has issue 1.
    async fn unserved(repo: &str, redis: Redis) -> Self {
        let world = World::new(BINARY, Setup::default()).await;
        world.repo.seed(Seed::new("Export orders", "Finance wants the invoices as CSV."));
        let agent = equip(&world).await;
        world.reconfigure(
            "[agents.default]",
            &format!("{repo}\n{}[agents.default]", redis.config()),
        );
        Self { world, agent, redis, away: Site::new(BINARY) }
    }

    async fn new(repo: &str) -> Self {
        let mut farm = Self::unserved(repo, Redis::started().await).await;
        farm.world.serve().await;
        farm
    }

    fn start_worker(&self, more: &[&str]) -> Process {
        let config = fs::read(self.world.site.folder().join("tollgate.toml")).unwrap();
        self.away.write("tollgate.toml", config);
        self.away.start(&[&["worker"], more].concat())
    }

    async fn worker(&self, more: &[&str]) -> Process {
        let worker = self.start_worker(more);
        worker.prints("Working as").await;
        worker
    }

    async fn deliver(&self) {
        self.world.slack.command(APPROVER, CHANNEL, "/deliver", "1").await;
    }

    async fn press(&self, action: &str) {
        let slack = &self.world.slack;
        let card = slack.wait_card(action).await;
        slack.click(APPROVER, &card, action).await;
        let is_decided = || slack.current(&card).filter(|card| card.buttons().is_empty());
        eventually("the card to lose its buttons", is_decided).await;
    }

    /// Gives the processes of an agent that waits in the middle of its work.
    async fn implementing(&self) -> Vec<String> {
        self.agent.hold("implement");
        self.deliver().await;
        self.press("approve").await;
        self.agent.held("implement").await
    }

    /// With the work of exactly one run of the agent.
    async fn has_one_pull(&self) {
        self.world.message("to be reviewed and merged").await;
        assert_eq!(self.world.forge.pulls().len(), 1);
        assert_eq!(self.pushed("src/export.rs").await, "fn export_orders() {}\n// For issue 1\n");
    }

    async fn pushed(&self, path: &str) -> String {
        let file = format!("feat/issue/1:{path}");
        self.world.site.git(&["--git-dir", "../remote.git", "show", &file]).await
    }

    async fn push(&self, task: &str) {
        self.redis.ask(&["LPUSH", "tollgate:intake", task]).await;
    }

    async fn has_taken_all(&self) {
        let lists = ["EXISTS", "tollgate:intake", PROCESSING];
        until("every task to be taken", async || self.redis.ask(&lists).await == "0").await;
    }

    async fn dead_letter(&self) -> Value {
        self.has_taken_all().await;
        self.shows("/metrics", "tollgate_dead_letters 1").await;
        serde_json::from_str(&self.redis.ask(&["RPOP", "tollgate:intake:dead"]).await).unwrap()
    }

    /// Uses each key that other systems know, and a worker.
    async fn takes_tasks_and_runs_jobs(&self) {
        let _worker = self.worker(&[]).await;
        self.push("Deliver 1").await;
        assert_eq!(self.dead_letter().await["task"], "Deliver 1");
        self.push(TASK).await;
        self.press("approve").await;
        self.has_one_pull().await;
        self.shows("/readyz", "\"queue\":\"ok\"").await;
    }

    async fn shows(&self, path: &str, text: &str) {
        until(text, async || self.world.get(path).await.1.contains(text)).await;
    }
}

async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !holds().await {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

async fn are_gone(pids: &[String]) {
    eventually("the agent to be gone", || (!any_runs(pids)).then_some(())).await;
}
