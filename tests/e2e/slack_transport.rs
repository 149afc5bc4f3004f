//! Deliveries and posts that go wrong on the way.

use serde_json::Value;
use tollgate_fakes::slack::{CHANNEL, Message, REQUESTER, Signing};
use tollgate_fakes::{Answer, Slack, eventually, hook};
use tollgate_rig::{Setup, Transport, World};

use crate::{assert_has, served, unserved, usual};

#[tokio::test]
async fn a_forged_stale_or_missing_signature_is_refused() {
    let world = served(Setup { transport: Transport::Http, ..Setup::default() }).await;
    world.request("feat").await;
    let click = world.slack.build_click(REQUESTER, &world.draft(1).await, "accept", &[]);
    for signing in [Signing::WrongSecret, Signing::Stale, Signing::Unsigned] {
        assert_eq!(world.slack.deliver_signed(&click, signing).await, 401);
    }
    assert_eq!(world.site.workflows().await[0]["status"], "waiting");
    assert_eq!(
        world.slack.deliver(&world.slack.build_url_verification("abc")).await["challenge"],
        "abc"
    );
    assert_eq!(world.slack.deliver_signed(&click, Signing::Valid).await, 200);
    world.issue().await;
}

#[tokio::test]
async fn a_redelivery_has_no_second_effect_even_after_a_restart() {
    for transport in [Transport::Socket, Transport::Http] {
        let mut world = served(Setup { transport, ..Setup::default() }).await;
        world.slack.command(REQUESTER, CHANNEL, "/feat", "Export").await;
        let modal = world.slack.wait_modal(REQUESTER).await;
        let submit = world
            .slack
            .build_submit(REQUESTER, &modal, &[("background", "Why"), ("features", "What")])
            .unwrap();
        let again = submit.redelivery();
        assert_eq!(
            tokio::join!(world.slack.deliver(&submit), world.slack.deliver(&again)),
            (Value::Null, Value::Null)
        );

        let card = world.draft(1).await;
        let reply = world.slack.build_reply(REQUESTER, CHANNEL, card.root_ts(), "ok");
        world.slack.deliver(&reply.redelivery()).await;
        let click = world.slack.build_click(REQUESTER, &card, "accept", &[]);
        world.slack.deliver(&click).await;
        world.issue().await;
        world.crash().await;
        for delivery in [&submit, &reply, &click] {
            assert_eq!(world.slack.deliver(&delivery.redelivery()).await, Value::Null);
        }
        assert_eq!(world.site.workflows().await.len(), 1);
        assert_eq!(world.site.events("run.said").await.len(), 1);
        assert!(world.slack.ephemerals(REQUESTER).is_empty());
    }
}

#[tokio::test]
async fn what_the_disk_has_no_room_for_gets_503_and_is_taken_when_it_is_sent_again() {
    const SECRET: &str = "the-secret-of-ship";
    const SHIP: &str = r#"
        secret_env = "SHIP_SECRET"
        steps.start = { kind = "trigger", on = "webhook" }
        steps.built = { after = "start", body = "wait", signal = "built" }
    "#;
    let more = "[storage]\nmin_free_mb = 4000000000";
    let mut world = unserved(Setup { transport: Transport::Http, more, ..Setup::default() }).await;
    world.site.write("pipelines/ship.toml", SHIP);
    world.site.set_env("SHIP_SECRET", SECRET);
    world.serve().await;
    let mention = world.slack.plant(Message::typed(REQUESTER, CHANNEL, "@tollgate help"));
    let mention = world.slack.build_event(&mention);
    let send = async |world: &World| {
        let url = format!("{}/hooks/ship", world.serving.as_ref().unwrap().address("webhooks"));
        let hooked = hook::send(&url, SECRET, &[], "{}").await.0;
        (hooked, world.slack.deliver_signed(&mention, Signing::Valid).await)
    };
    assert_eq!((send(&world).await, world.site.workflows().await.len()), ((503, 503), 0));

    world.reconfigure("min_free_mb = 4000000000", "min_free_mb = 1");
    world.crash().await;
    assert_eq!((send(&world).await, world.site.workflows().await.len()), ((200, 200), 2));
}

#[tokio::test]
async fn a_refresh_leaves_no_gap_and_odd_frames_do_no_harm() {
    let world = usual().await;
    let sockets = world.slack.sockets();
    for frame in [
        "not json",
        "[]",
        r#"{"type":"interactive","payload":{"type":"block_actions","team":null}}"#,
    ] {
        sockets.send_raw(frame).await;
    }
    sockets.disconnect("refresh_requested");
    world.request("feat").await;
    eventually("both to be replaced", || {
        (sockets.total_opened() == 4 && sockets.open() == 2).then_some(())
    })
    .await;
    world.choose("accept").await;
    world.issue().await;
    assert_eq!(sockets.gaps(), 0);
}

#[tokio::test]
async fn a_half_open_socket_is_noticed_and_health_shows_the_truth() {
    let world = usual().await;
    let (serving, sockets) = (world.serving.as_ref().unwrap(), world.slack.sockets());
    serving.prints("Connected to Slack").await;
    assert_eq!(world.get("/readyz").await.0, 200);
    sockets.refuse_new(true);
    sockets.go_half_open();
    serving.prints("Lost the connection to Slack").await;
    assert_eq!(world.get("/readyz").await.0, 503);
    sockets.refuse_new(false);
    world.request("feat").await;
    assert_eq!(world.get("/readyz").await.0, 200);
}

#[tokio::test]
async fn rate_limits_and_server_errors_neither_lose_nor_double_a_card() {
    let world = usual().await;
    world.slack.on("chat.postMessage").answer(Slack::rate_limited(1));
    world.slack.on("chat.postMessage").act_then_answer(Answer::gateway_error(502));
    world.slack.on("chat.postMessage").answer(Answer::gateway_error(503));
    world.slack.on("chat.postMessage").act_then_answer(Slack::error("internal_error"));
    world.slack.on("chat.update").times(2).answer(Answer::gateway_error(500));
    world.request("feat").await;
    world.choose("accept").await;
    world.issue().await;
    assert_eq!(
        (world.count_messages("Requested by"), world.count_messages("Create this issue?")),
        (1, 1)
    );
}

#[tokio::test]
async fn a_bot_that_is_not_in_the_channel_says_so_in_a_direct_message_and_loses_nothing() {
    let world = usual().await;
    world.slack.set_member(CHANNEL, false);
    world.request("feat").await;
    let card = world.slack.wait_card("retry").await;
    assert_eq!(world.slack.dms(REQUESTER).len(), 1);
    assert_has(&card.text(), &["not_in_channel", "/invite @tollgate"]);
    world.slack.set_member(CHANNEL, true);
    world.choose("retry").await;
    world.choose("accept").await;
    world.issue().await;
}

#[tokio::test]
async fn a_modal_that_does_not_open_hands_the_text_back() {
    let world = usual().await;
    world.slack.set_member(CHANNEL, false);
    world.slack.on("views.open").answer(Slack::error("expired_trigger_id"));
    world.slack.command(REQUESTER, CHANNEL, "/feat", "My words").await;
    assert_has(&world.ephemeral(REQUESTER, "The form did not open").await.text(), &["My words"]);
}
