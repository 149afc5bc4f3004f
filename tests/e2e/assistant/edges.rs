//! Where a mention could lead nowhere, or to the wrong place.

use super::*;

#[tokio::test]
async fn in_a_direct_message_only_an_approver_gets_a_card() {
    let mut room = unserved_room("").await;
    room.reconfigure("channels = [", "channels = [\"dm\", ");
    room.echoes(vec![("propose_pipeline", json!({"name": "hello"}))]);
    room.serve().await;
    for text in ["build ios", "say hello"] {
        room.root = room.slack.write_dm(REQUESTER, text).await;
        room.after(&room.root, "none can see a direct message").await;
    }
    assert!(room.slack.newest(|it| it.has_button("approve")).is_none());
    room.root = room.slack.write_dm(APPROVER, "build ios").await;
    room.approve("Build ios").await;
    room.runs(1).await;
}

#[tokio::test]
async fn cancel_drops_the_answer_and_the_waiting_mentions_and_the_next_is_answered() {
    let room = room("").await;
    room.model.always("", "An answer.");
    let thinking = room.model.on("/chat/completions").act_then_hold();
    room.mention(REQUESTER, "first?").await;
    thinking.arrived().await;
    room.mention(REQUESTER, "second?").await;
    room.ask("cancel", "Stopped answering").await;
    thinking.release();
    room.ask("third?", "An answer.").await;
    let is_clear = || room.slack.messages().iter().all(|it| it.reactions.is_empty()).then_some(());
    eventually("the reactions to go", is_clear).await;
    assert_eq!((room.model.requests("").len(), room.count_messages("An answer.")), (2, 1));
}

#[tokio::test]
async fn an_input_that_the_workflow_does_not_declare_is_named() {
    let room = room("").await;
    room.repo.workflow("ios.yml", &[]);
    room.mention(REQUESTER, "build ios").await;
    room.approve("Build ios").await;
    assert_has(&room.message("Unexpected inputs").await.text(), &["flavor"]);
    assert!(room.repo.runs().is_empty());
}

#[tokio::test]
async fn a_setting_that_would_only_fail_later_is_refused_at_once() {
    let room = unserved_room("[assistant]\nmodel = \"large\"").await;
    for (old, new, problem) in [
        ("{{ run_id }}", "{run_id}", "is written as"),
        ("{{ run_id }}", "${{ run_id }}", "is written as"),
        ("android.yml", "Android Build", "name of a file"),
        ("builds.android", "builds.iOS", "another case"),
        ("name = \"gpt-5-mini\"", "# no name", "`name` under [model]"),
    ] {
        room.reconfigure(old, new);
        assert_has(&room.site.run(&["list"]).await.exits(2).stderr, &["line ", problem]);
        room.reconfigure(new, old);
    }
}
