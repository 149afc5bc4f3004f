//! The operations channel hears of each thing once, whatever happens to Slack or to the process.

use rustix::process::Signal;
use tollgate_fakes::slack::{Message, REQUESTER};
use tollgate_fakes::{Answer, Fault, GitHub, Slack, eventually, github};
use tollgate_rig::{Setup, World};

use crate::readiness::{part_says, watchful};
use crate::{assert_has, store};

const OPS: &str = "C0OPS";

async fn with_ops(more: &'static str) -> World {
    let world = watchful(Setup { more, ..Setup::default() }).await;
    world.slack.add_channel(OPS);
    world.reconfigure("[slack]", &format!("[slack]\nops_channel = \"{OPS}\""));
    world
}

fn count(world: &World, text: &str) -> usize {
    world.slack.messages_in(OPS).iter().map(|it| it.blocks_text().matches(text).count()).sum()
}

async fn alert(world: &World, text: &str) -> Message {
    world.slack.wait_message(text, |it| it.channel == OPS && it.text().contains(text)).await
}

fn break_github(world: &World) -> Fault {
    let said = format!("Bad credentials <!channel> <@{REQUESTER}> {}", github::TOKEN);
    world.github.on("GET /user").always().answer(GitHub::error(401, &said))
}

/// Alerts go out in order. So once one that is raised now has arrived, so has all before it.
async fn flush(world: &World) {
    let before = count(world, "Ready again: model");
    let downs = count(world, "Not ready: model");
    let fault = world.model.on("GET /models").always().answer(Answer::gateway_error(503));
    eventually("an alert", || (count(world, "Not ready: model") > downs).then_some(())).await;
    fault.release();
    eventually("its end", || (count(world, "Ready again: model") > before).then_some(())).await;
}

/// Kills it, and waits until the next process has raised this too and dealt with it.
async fn crash_and_raise(world: &mut World, text: &str) {
    world.crash().await;
    world.serving.as_ref().unwrap().prints(&format!("Alert: {text}")).await;
    flush(world).await;
}

#[tokio::test]
async fn an_outage_and_its_end_are_each_told_once_across_restarts() {
    let mut world = with_ops("").await;
    world.slack.set_page_cap(2);
    world.serve().await;
    let fault = break_github(&world);
    let down = alert(&world, "Not ready: github").await;
    assert_has(&down.text(), &["Renew GITHUB_TOKEN", "<!channel>", "[the token]"]);
    assert!(down.pings().is_empty() && !down.text().contains(github::TOKEN));
    for _ in 0..2 {
        crash_and_raise(&mut world, "Not ready: github").await;
    }
    // The usual remedy is a new token and a restart.
    world.stop_by(Signal::TERM).await;
    fault.release();
    world.serve().await;
    alert(&world, "Ready again: github").await;
    world.crash().await;
    flush(&world).await;
    assert_eq!((count(&world, "Not ready: github"), count(&world, "Ready again: github")), (1, 1));
    assert_eq!(count(&world, "disk"), 0);
    world.quiet().await;
}

#[tokio::test]
async fn a_post_that_fails_or_goes_unanswered_is_neither_lost_nor_doubled() {
    let mut world = with_ops("").await;
    world.slack.on("chat.postMessage").answer(Slack::rate_limited(1));
    world.slack.on("chat.postMessage").answer(Slack::error("not_in_channel"));
    let held = world.slack.on("chat.postMessage").act_then_hold();
    world.slack.on("chat.postMessage").act_then_answer(Answer::gateway_error(502));
    break_github(&world);
    world.serve().await;
    held.arrived().await;
    crash_and_raise(&mut world, "Not ready: github").await;
    assert_eq!((count(&world, "Not ready: github"), count(&world, "Not ready: model")), (1, 1));
}

#[tokio::test]
async fn an_unanswered_post_of_a_trouble_and_its_end_is_not_repeated() {
    let mut world = with_ops("").await;
    let unread =
        world.slack.on("conversations.history").always().answer(Slack::error("channel_not_found"));
    let fault = world.model.on("GET /models").always().answer(Answer::gateway_error(503));
    world.serve().await;
    let serving = world.serving.as_ref().unwrap();
    serving.prints("Alert: Not ready: model").await;
    fault.release();
    serving.prints("Alert: Ready again: model").await;
    world.slack.on("chat.postMessage").act_then_answer(Answer::gateway_error(502));
    unread.release();
    alert(&world, "Not ready: model").await;
    break_github(&world);
    alert(&world, "Not ready: github").await;
    assert_eq!(count(&world, "Not ready: model"), 1);
}

#[tokio::test]
async fn slacks_own_outage_is_told_afterwards() {
    let mut world = with_ops("").await;
    world.serve().await;
    for method in ["auth.test", "conversations.history", "chat.postMessage"] {
        world.slack.on(method).always().answer(Answer::gateway_error(503));
    }
    world.serving.as_ref().unwrap().prints("Alert: Not ready: slack.").await;
    world.slack.clear_faults();
    alert(&world, "Ready again: slack.").await;
    assert_eq!(count(&world, "Not ready: slack."), 1);
}

#[tokio::test]
async fn a_short_outage_is_not_told() {
    let mut world = with_ops("[budget]\ndaily_usd = 0.0001").await;
    world.reconfigure("alert_after = \"2s\"", "alert_after = \"1h\"");
    world.serve().await;
    break_github(&world);
    part_says(&world, "github", "401").await;
    world.request("feat").await;
    alert(&world, "Today's budget is used up").await;
    assert_eq!(count(&world, "github"), 0);
}

#[tokio::test]
async fn low_disk_and_a_used_up_budget_are_told_once() {
    let mut world = with_ops("[budget]\ndaily_usd = 0.0001\n[storage]\nmin_free_mb = 1").await;
    world.serve().await;
    world.request("feat").await;
    alert(&world, "Today's budget is used up").await;
    world.reconfigure("min_free_mb = 1", "min_free_mb = 4000000000");
    for _ in 0..2 {
        crash_and_raise(&mut world, "Not ready: disk").await;
    }
    assert_has(&alert(&world, "Not ready: disk").await.text(), &["new requests are refused"]);
    assert_eq!((count(&world, "Not ready: disk"), count(&world, "budget is used up")), (1, 1));
}

#[tokio::test]
async fn a_damaged_workflow_is_told_once() {
    let mut world = with_ops("").await;
    world.serve().await;
    let (_, id) = (world.draft_for(REQUESTER).await, world.site.latest_id().await);
    world.stop_by(Signal::TERM).await.exits(0);
    store::edit(&world.site, |pairs| {
        let (key, _) = store::records(pairs, &id).pop().unwrap();
        store::flip_a_bit(pairs, &key);
    });
    world.serve().await;
    assert_has(&alert(&world, "cannot go on").await.text(), &[&id, "Export orders"]);
    crash_and_raise(&mut world, "“feat: Export orders").await;
    assert_eq!(count(&world, "cannot go on"), 1);
}

#[tokio::test]
async fn failures_with_no_thread_are_grouped_and_capped() {
    let mut world = with_ops("").await;
    world.github.on("GET /contents/*").always().answer(GitHub::error(403, "Forbidden"));
    world.serve().await;
    world.request("feat").await;
    world.slack.wait_card("retry").await;
    flush(&world).await;
    assert_eq!(count(&world, "has failed"), 0, "its thread tells of that one");
    world.stop_by(Signal::TERM).await;
    for number in 0..12 {
        world.site.run(&["request", "feat", &format!("Report {number}")]).await.exits(1);
    }
    let (before, newest) = (world.slack.messages_in(OPS).len(), world.site.latest_id().await);
    world.serve().await;
    alert(&world, "more are held back").await;
    assert_eq!(world.slack.messages_in(OPS).len(), before + 2);
    assert_has(&alert(&world, &newest).await.text(), &["“feat: Report 11”, which dev started"]);
    crash_and_raise(&mut world, "“feat: Report 0”").await;
    assert_eq!((count(&world, "has failed"), count(&world, "held back")), (10, 1));
    assert_eq!(world.slack.violations(), Vec::<String>::new());
}

#[tokio::test]
async fn without_a_channel_alerts_are_only_logged() {
    let mut world = watchful(Setup::default()).await;
    let fault = break_github(&world);
    world.serve().await;
    let serving = world.serving.as_ref().unwrap();
    serving.prints("Alert: Not ready: github").await;
    fault.release();
    serving.prints("Alert: Ready again: github").await;
    assert!(world.slack.messages().is_empty() && !serving.stderr().contains(github::TOKEN));
}

#[tokio::test]
async fn doctor_checks_the_channel_and_the_config_its_id() {
    let world = with_ops("").await;
    world.slack.set_usergroup("S0LEADS", &[]);
    world.site.run(&["doctor"]).await.exits(0).shows("The bot is in C0OPS");
    world.slack.set_member(OPS, false);
    world.site.run(&["doctor"]).await.exits(1).shows("The bot is not in C0OPS");
    world.reconfigure(OPS, "#ops");
    world.site.run(&["serve"]).await.exits(2).says("a channel's id");
}
