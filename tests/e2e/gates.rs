//! Who may decide, on which revision, and for how long.

use serde_json::{Value, json};
use tollgate_fakes::eventually;
use tollgate_fakes::slack::{APPROVER, BOT_USER, BYSTANDER, CHANNEL, REQUESTER};
use tollgate_rig::{Setup, Transport};

use crate::{assert_has, served, usual};

#[tokio::test]
async fn someone_not_entitled_is_refused_privately_and_a_listed_group_is_not() {
    let world = usual().await;
    world.slack.set_usergroup("S0LEADS", &["U0LEAD"]);
    world.request("feat").await;
    let card = world.draft(1).await;
    for action in ["accept", "revise", "cancel"] {
        world.slack.click(BYSTANDER, &card, action).await;
    }
    eventually("three refusals", || (world.slack.ephemerals(BYSTANDER).len() == 3).then_some(()))
        .await;
    world.ephemeral(BYSTANDER, "Only the requester or a listed approver can decide this").await;
    assert!(world.slack.modal(BYSTANDER).is_none());
    assert_eq!(world.site.events("run.gate_decided").await, Vec::<Value>::new());

    world.slack.click("U0LEAD", &card, "accept").await;
    assert_has(&world.issue().await.body, &["accepted by u0lead"]);
}

#[tokio::test]
async fn a_repository_can_keep_accepting_for_its_approvers() {
    let world =
        served(Setup { repo: "drafts_accepted_by = \"approvers\"", ..Setup::default() }).await;
    world.request("feat").await;
    let card = world.choose("accept").await;
    assert_eq!(card.pings(), ["S0LEADS", APPROVER]);
    world.ephemeral(REQUESTER, "Only a listed approver").await;
    world.slack.click(APPROVER, &card, "accept").await;
    assert_has(&world.issue().await.body, &["accepted by approver"]);
}

#[tokio::test]
async fn an_earlier_revisions_card_and_modal_are_refused_with_the_reason() {
    let world = usual().await;
    world.request("feat").await;
    let old = world.draft(1).await;
    world.slack.click(APPROVER, &old, "revise").await;
    let stale_modal = world.slack.wait_modal(APPROVER).await;
    world.fill_in(&old, "edit", &[("title", "Another title")]).await;
    world.draft(2).await;

    world.slack.click(REQUESTER, &old, "accept").await;
    world.ephemeral(REQUESTER, "Revision 2 has replaced it").await;
    let ack = world.slack.submit(APPROVER, &stale_modal, &[("feedback", "Typed with care")]).await;
    assert_has(&ack["errors"]["feedback"].to_string(), &["Revision 2 has replaced it"]);
    assert!(world.repo.created().is_empty());
    eventually("the old buttons to go", || {
        world.slack.current(&old).filter(|old| old.buttons().is_empty())
    })
    .await;
}

#[tokio::test]
async fn two_clicks_at_once_create_one_issue_and_the_loser_is_told_who_decided() {
    let world = served(Setup { transport: Transport::Http, ..Setup::default() }).await;
    world.request("feat").await;
    let card = world.draft(1).await;
    tokio::join!(
        world.slack.click(REQUESTER, &card, "accept"),
        world.slack.click(REQUESTER, &card, "accept")
    );
    world.ephemeral(REQUESTER, "requester has already decided this: Accept").await;
    world.issue().await;
    assert_eq!(world.github.calls_to("POST /issues").len(), 1);
}

#[tokio::test]
async fn a_reply_in_words_approves_nothing_and_our_own_is_ignored() {
    let world = usual().await;
    world.request("feat").await;
    let card = world.draft(1).await;
    let mut own = world.slack.build_reply(BOT_USER, CHANNEL, card.root_ts(), "looks good");
    own.payload["event"]["bot_id"].take();
    world.slack.deliver(&own).await;
    assert!(world.site.events("run.said").await.is_empty());

    for words in ["looks good", "accept"] {
        world.slack.reply(REQUESTER, CHANNEL, card.root_ts(), words).await;
    }
    world.site.rests().await;
    assert_eq!(world.site.events("run.said").await.len(), 2);
    assert_eq!(world.slack.thread(&card).last().unwrap().text(), "accept", "it draws no reply");
    assert_eq!(world.site.workflows().await[0]["status"], "waiting");
}

#[tokio::test]
async fn a_second_request_gets_a_link_and_its_text_back_until_the_first_is_dropped() {
    let world = usual().await;
    world.slack.command(REQUESTER, CHANNEL, "/fix", "Opened early").await;
    let early = world.slack.wait_modal(REQUESTER).await;
    world.request("feat").await;
    let thread = format!("p{}", world.draft(1).await.root_ts().replace('.', ""));

    let ack = world.slack.command(REQUESTER, CHANNEL, "/fix", "My second thought").await;
    assert_has(&ack.to_string(), &[&thread, "My second thought", "/drop"]);
    let values = [("symptom", "Typed with care"), ("reproduction", "Look"), ("expected", "Fine")];
    assert_eq!(world.slack.submit(REQUESTER, &early, &values).await["response_action"], "update");
    let kept = world.slack.modal(REQUESTER).unwrap();
    assert_has(&json!(kept.blocks()).to_string(), &[&thread]);
    assert_eq!(kept.input("symptom").initial.as_deref(), Some("Typed with care"));
    world.ephemeral(REQUESTER, "Symptom: Typed with care").await;

    assert_has(
        &world.slack.command(BYSTANDER, CHANNEL, "/drop", "").await.to_string(),
        &["no open request"],
    );
    assert_has(
        &world.slack.command(REQUESTER, CHANNEL, "/drop", "").await.to_string(),
        &["cancelled"],
    );
    world.quiet().await;
    assert_eq!(world.slack.submit(REQUESTER, &kept, &[]).await, Value::Null);
    assert_has(&world.draft(1).await.text(), &["The export drops refunds"]);
}

#[tokio::test]
async fn a_gate_reminds_once_expires_frees_the_person_and_can_be_reopened() {
    let mut world =
        served(Setup { more: "[gates]\nexpire_after = \"4s\"", ..Setup::default() }).await;
    world.request("feat").await;
    let expired = world.slack.wait_card("reopen").await;
    world.message("has expired").await;
    assert_eq!(world.count_messages("Reminder"), 1);
    assert_eq!(world.message("Reminder").await.pings(), [REQUESTER]);
    assert_eq!(expired.buttons(), ["reopen", "cancel"]);

    let config = std::fs::read_to_string(world.site.folder().join("tollgate.toml")).unwrap();
    world.site.write("tollgate.toml", config.replace("4s", "1h"));
    world.crash().await;
    world.request("fix").await;
    world.slack.click(REQUESTER, &expired, "reopen").await;
    world.ephemeral(REQUESTER, "already an open request").await;
    world.slack.command(REQUESTER, CHANNEL, "/drop", "").await;
    world.slack.click(REQUESTER, &expired, "reopen").await;
    let open = eventually("Accept again", || {
        world.slack.current(&expired).filter(|card| card.has_button("accept"))
    })
    .await;
    world.slack.click(REQUESTER, &open, "accept").await;
    assert_eq!(world.issue().await.title, "Export orders as CSV");
}

#[tokio::test]
async fn a_mistake_in_a_modal_is_shown_at_its_field() {
    let world = usual().await;
    world.slack.command(REQUESTER, CHANNEL, "/feat", "Title").await;
    let modal = world.slack.wait_modal(REQUESTER).await;
    let ack =
        world.slack.submit(REQUESTER, &modal, &[("background", "  "), ("features", "Some")]).await;
    assert_eq!(ack["errors"], json!({ "background": "Background cannot be empty." }));
    assert!(world.site.workflows().await.is_empty());

    world.slack.add_channel("C0RANDOM");
    let ack = world.slack.command(REQUESTER, "C0RANDOM", "/feat", "My words").await;
    assert_has(
        &ack.to_string(),
        &["No repository is open to this channel", "C0RANDOM", "My words"],
    );
}

#[tokio::test]
async fn a_deleted_card_comes_back_with_the_reminder() {
    let world = served(Setup { more: "[gates]\nexpire_after = \"4s\"", ..Setup::default() }).await;
    world.request("feat").await;
    let card = world.draft(1).await;
    world.slack.delete(&card);
    assert_ne!(world.slack.wait_card("cancel").await.ts, card.ts);
}
