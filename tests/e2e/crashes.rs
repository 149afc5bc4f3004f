//! `kill -9` at chosen moments: one issue, and one card for each gate.

use rustix::process::Signal;
use tollgate_fakes::github::Seed;
use tollgate_fakes::slack::{BYSTANDER, CHANNEL, Message, REQUESTER};
use tollgate_rig::{Setup, Transport, World};

use crate::{assert_has, seed_similar, served, usual};

async fn assert_once(world: &World) {
    world.issue().await;
    world.message("is now a sub-issue").await;
    assert_eq!(world.count_messages("Similar issues exist"), 1);
    assert_eq!(world.count_messages("Create this issue?"), 1);
    assert_eq!(world.slack.messages().len(), 5, "the status, two cards and two notices");
}

#[tokio::test]
async fn killed_at_each_gate_it_goes_on_from_the_same_card() {
    for transport in [Transport::Socket, Transport::Http] {
        let mut world = served(Setup { transport, ..Setup::default() }).await;
        seed_similar(&world);
        world.request("feat").await;
        for action in ["extend_existing", "accept"] {
            let card = world.slack.wait_card(action).await;
            world.crash().await;
            world.slack.click(REQUESTER, &card, action).await;
        }
        assert_once(&world).await;
        assert_eq!(world.model.requests("feat_spec").len(), 1);
    }
}

#[tokio::test]
async fn killed_between_each_write_and_its_answer_nothing_is_doubled() {
    let mut world = usual().await;
    seed_similar(&world);
    world.slack.set_drop_metadata(true);
    world.slack.set_page_cap(1);
    let post = |text| world.slack.on("chat.postMessage").containing(text).act_then_hold();
    let (status, similar, draft) =
        (post("Requested by"), post("Similar issues exist"), post("Create this issue?"));
    let (create, relate) = (
        world.github.on("POST /issues").act_then_hold(),
        world.github.on("POST /sub_issues").act_then_hold(),
    );
    world.request("feat").await;
    for (faults, then) in [
        (vec![status, similar], Some("extend_existing")),
        (vec![draft], Some("accept")),
        (vec![create, relate], None),
    ] {
        for fault in faults {
            fault.arrived().await;
            world.crash().await;
        }
        if let Some(action) = then {
            world.choose(action).await;
        }
    }
    assert_once(&world).await;
    assert_eq!(world.github.calls_to("POST /issues").len(), 1);
    assert_eq!(world.github.calls_to("POST /sub_issues").len(), 1);
}

#[tokio::test]
async fn killed_before_a_call_lands_it_is_made_again() {
    let mut world = usual().await;
    let drafting = world.model.on("chat/completions").containing("feat_spec").hold_then_act();
    let creating = world.github.on("POST /issues").hold_then_act();
    world.request("feat").await;
    drafting.arrived().await;
    world.crash().await;
    world.choose("accept").await;
    creating.arrived().await;
    world.crash().await;
    world.issue().await;
}

#[tokio::test]
async fn a_marker_from_another_account_is_not_trusted() {
    let mut world = usual().await;
    let posting = world.slack.on("chat.postMessage").hold_then_act();
    let creating = world.github.on("POST /issues").hold_then_act();
    world.request("feat").await;
    posting.arrived().await;
    let sent = world.slack.calls_to("chat.postMessage")[0].json();
    let blocks = sent["blocks"].as_array().unwrap().clone();
    let copy = Message {
        blocks,
        metadata: Some(sent["metadata"].clone()),
        ..Message::new(BYSTANDER, CHANNEL, "copy")
    };
    let copy = world.slack.plant(copy);
    world.crash().await;
    assert_ne!(world.choose("accept").await.root_ts(), copy.ts);

    creating.arrived().await;
    let body = world.github.calls_to("POST /issues")[0].json()["body"].as_str().unwrap().to_owned();
    world.repo.seed(Seed::new("A copy", &body));
    world.crash().await;
    assert_eq!(world.issue().await.number, 2);
}

#[tokio::test]
async fn a_create_that_had_started_is_settled_even_after_cancel() {
    let mut world = usual().await;
    let creating = world.github.on("POST /issues").act_then_hold();
    world.request("feat").await;
    world.choose("accept").await;
    creating.arrived().await;
    world.stop_by(Signal::KILL).await;
    world
        .site
        .run(&["cancel", &world.site.latest_id().await])
        .await
        .exits(0)
        .says("tollgate serve");
    world.serve().await;
    assert_has(&world.message("cancelled too late").await.text(), &["|issue #1> exists"]);
    assert_eq!(world.repo.created().len(), 1);
}

#[tokio::test]
async fn a_clean_shutdown_records_the_create_that_is_under_way() {
    let mut world = usual().await;
    let creating = world.github.on("POST /issues").act_then_hold();
    world.request("feat").await;
    world.choose("accept").await;
    creating.arrived().await;
    let serving = world.serving.take().unwrap();
    serving.signal(Signal::TERM);
    serving.prints("Stopping").await;
    creating.release();
    let log = serving.ended().await.exits(0).stderr;
    assert_eq!(world.site.workflows().await[0]["status"], "completed");
    assert_has(&log, &[&format!("workflow{{id={}}}", world.site.latest_id().await)]);
    world.serve().await;
    world.issue().await;
}
