//! The real agents at the budget's cap.

use rustix::process::Signal;
use tollgate_fakes::eventually;

use super::agents::{AGENTS, planning, setting};
use super::model::Turn::{Hang, Run};
use super::processes;
use crate::queue::Redis;

#[tokio::test]
async fn one_that_goes_round_in_circles_is_stopped_at_the_cap() {
    for agent in AGENTS {
        let (site, model) = setting(&format!(
            "[agents.default]\nkind = \"{agent}\"\nmodel = \"dear\"\n[budget]\nrequest_usd = 2.5\n\
             [model.prices.dear]\ninput = 1000\noutput = 0"
        ))
        .await;
        model.will(vec![Run("false".into()); 500]);
        site.run(&["deliver", "1"]).await.exits(3).shows("budget");
        assert_eq!(model.calls().len(), 3);
        assert_eq!(site.workflows().await[1]["cost_micro_usd"], 3_000_000);
        eventually("the agent's end", || processes(&site).is_empty().then_some(())).await;

        model.will(planning());
        site.run_with(&["resume"], "continue\n").await.exits(3).shows("It greets");
    }
}

#[tokio::test]
async fn neither_an_alias_nor_a_model_without_a_price_escapes_the_cap() {
    for (agent, name, notices) in
        [("claude", "sonnet", 0), ("claude", "new", 1), ("codex", "new", 1)]
    {
        let cap = if notices == 0 { 0.008 } else { 0.04 };
        let (site, model) = setting(&format!(
            "[agents.default]\nkind = \"{agent}\"\nmodel = \"{name}\"\n[budget]\nrequest_usd = {cap}"
        ))
        .await;
        model.will(vec![Run("false".into()); 500]);
        let ran = site.run(&["deliver", "1"]).await.exits(3).shows("has reached its budget");
        assert_eq!(model.calls().len(), 3);
        assert_eq!(ran.stdout.contains("(estimate"), notices == 1, "{ran:?}");
        assert_eq!((ran.stdout + &ran.stderr).matches("at a cautious rate").count(), notices);
    }
}

#[tokio::test]
async fn the_cap_reaches_one_that_a_worker_has_from_the_queue() {
    let redis = Redis::started().await;
    let (site, model) = setting(&format!(
        "[agents.default]\nkind = \"claude\"\nmodel = \"unpriced\"\n[budget]\nrequest_usd = 0.04\n{}",
        redis.config()
    ))
    .await;
    let (_serving, worker) = (site.serve().await, site.start(&["worker"]));
    model.will(vec![Run("false".into()); 500]);
    site.run(&["deliver", "1"]).await.exits(3).shows("budget");
    assert_eq!(model.calls().len(), 3, "the worker's start makes no call");
    assert_eq!(site.workflows().await[1]["estimated_micro_usd"], 45_000);
    worker.prints("Started: An agent").await;
    eventually("the agent's end", || processes(&site).is_empty().then_some(())).await;

    model.will(planning());
    site.run_with(&["resume"], "continue\n").await.exits(3).shows("It greets");
}

#[tokio::test]
async fn the_call_of_a_worker_that_is_lost_is_charged_an_estimate() {
    let redis = Redis::started().await;
    let config =
        format!("[agents.default]\nkind = \"claude\"\nmodel = \"sonnet\"\n{}", redis.config());
    let (site, model) = setting(&config).await;
    let (_serving, first) = (site.serve().await, site.start(&["worker"]));
    model.will([Hang].into_iter().chain(planning()));
    let delivering = site.start(&["deliver", "1"]);
    eventually("the call", || model.calls().pop()).await;
    let _second = site.start(&["worker"]);
    first.end_by(Signal::KILL).await;
    delivering.prints("It greets").await;
    let estimates = site.events("run.cost_estimated").await;
    let reasons = Vec::from_iter(estimates.iter().map(|it| &it["estimate"]["reason"]));
    assert_eq!(reasons, ["cut_off"]);
}
