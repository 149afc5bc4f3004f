//! A cap is passed by at most the calls in flight, and no call is free.

use serde_json::json;
use tollgate_fakes::Answer;
use tollgate_fakes::model::Usage;
use tollgate_rig::Setup;

use super::{fire, install};
use crate::{unserved, usual};

#[tokio::test]
async fn calls_that_wait_for_a_slot_are_not_made_once_the_daily_cap_is_reached() {
    let mut world = unserved(Setup { more: "[budget]\ndaily_usd = 3", ..Setup::default() }).await;
    let ask = "after = \"start\", body = \"model\", prompt = \"Sort it\", schema.team = \"string\"";
    install(&mut world, &format!("steps.ask = {{ {ask} }}"));
    world.model.always("ask", json!({ "team": "a" }));
    // One dollar a call.
    world.model.set_usage(Usage { prompt: 4_000_000, cached: 0, completion: 0 });
    world.serve().await;
    let slow = world.model.on("chat/completions").always().hold_then_act();
    for number in 0..20 {
        fire(&world, number).await;
    }
    slow.release();
    world.site.rests().await;
    let calls = world.model.calls_to("chat/completions").len();
    assert!((3..3 + 4).contains(&calls), "{calls} calls");
    let paused = world.site.workflows().await.into_iter().filter(|it| it["status"] == "waiting");
    assert_eq!(paused.count(), 20 - calls);
}

#[tokio::test]
async fn a_call_that_times_out_or_that_a_crash_cuts_off_is_charged_an_estimate() {
    let mut world = usual().await;
    let held = world.model.on("chat/completions").act_then_hold();
    world.request("feat").await;
    held.arrived().await;
    world.model.on("chat/completions").act_then_hold();
    world.reconfigure("[model]", "[model]\ntimeout = \"3s\"");
    world.crash().await;
    world.draft(1).await;
    let estimates = world.site.events("run.cost_estimated").await;
    let is_charged = |it: &&serde_json::Value| {
        it["estimate"]["reason"] == "cut_off" && it["estimate"]["cost"].as_u64() > Some(1_000)
    };
    assert_eq!(estimates.iter().filter(is_charged).count(), 2, "{estimates:?}");
}

#[tokio::test]
async fn an_answer_that_a_gateway_has_cut_short_is_charged_an_estimate() {
    let world = usual().await;
    world.model.on("chat/completions").answer(Answer::text(200, "{\"id\": \"chatcmpl"));
    world.request("feat").await;
    world.draft(1).await;
    assert_eq!(world.site.events("run.cost_estimated").await.len(), 1);
}
