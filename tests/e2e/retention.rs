//! `keep_finished_for`.

use rustix::process::Signal;
use serde_json::Value;
use tollgate_fakes::slack::{APPROVER, BYSTANDER, CHANNEL, File, Message, REQUESTER};
use tollgate_fakes::{Model, Slack, eventually};
use tollgate_rig::{Setup, World};

use crate::{served, store, usual};

const BRIEFLY: &str = "[storage]\nkeep_finished_for = \"1s\"";

async fn attachments(world: &World, workflow: &Value) -> Vec<String> {
    let own = world.site.records().await.into_iter().filter(|it| it["workflow"] == *workflow);
    own.flat_map(|it| Vec::from_iter(it["attachments"].as_object().unwrap().keys().cloned()))
        .collect()
}

#[tokio::test]
async fn only_finished_workflows_are_removed_and_only_once_it_is_set() {
    let mut world =
        served(Setup { more: "[gates]\nexpire_after = \"1s\"", ..Setup::default() }).await;
    world.request_by("U0EXPIRED", "feat").await;
    let expired = world.card_of("U0EXPIRED", "reopen").await;
    world.site.rests().await;
    world.reconfigure("expire_after = \"1s\"", "# gates");
    world.crash().await;
    world.accept(APPROVER, &world.draft_for(APPROVER).await).await;
    world.slack.click(BYSTANDER, &world.draft_for(BYSTANDER).await, "cancel").await;
    let waiting = world.draft_for(REQUESTER).await;
    world.model.on("chat/completions").answer(Model::context_too_long());
    world.request_by("U0FAILED", "feat").await;
    world.card_of("U0FAILED", "retry").await;

    // An expiry takes longer than the retention that is set next.
    world.reconfigure("# gates", "expire_after = \"2s\"");
    world.crash().await;
    world.request_by("U0LATER", "feat").await;
    world.card_of("U0LATER", "reopen").await;
    world.reconfigure("expire_after = \"2s\"", "# gates");
    world.crash().await;
    // This one has ended, but Slack has not been told.
    let untold = world.draft_for("U0UNTOLD").await;
    world.site.rests().await;
    let outage = world.slack.on("chat.update").always().answer(Slack::error("service_unavailable"));
    world.slack.click("U0UNTOLD", &untold, "cancel").await;
    let all = ["waiting", "completed", "cancelled", "waiting", "failed", "waiting", "cancelled"];
    world.site.statuses_become(&all).await;
    let rows = world.site.workflows().await;
    let kept = attachments(&world, &rows[3]["id"]).await;
    assert!(attachments(&world, &rows[1]["id"]).await.iter().any(|it| kept.contains(it)));

    world.reconfigure("# gates", BRIEFLY);
    world.crash().await;
    world.site.statuses_become(&["waiting", "waiting", "failed", "waiting", "cancelled"]).await;
    world.site.run(&["replay", rows[1]["id"].as_str().unwrap()]).await.exits(1).says("removed");
    assert_eq!(attachments(&world, &rows[3]["id"]).await, kept);
    world.site.verify().await;

    outage.release();
    world.accept(REQUESTER, &waiting).await;
    world.slack.click("U0EXPIRED", &expired, "reopen").await;
    world.accept("U0EXPIRED", &world.card_of("U0EXPIRED", "accept").await).await;
}

#[tokio::test]
async fn a_removed_workflow_leaves_no_text_and_its_deliveries_stay_without_effect() {
    let mut world = usual().await;
    world.slack.command(REQUESTER, CHANNEL, "/feat", "Export orders as CSV").await;
    let (form, values) =
        (world.slack.wait_modal(REQUESTER).await, [("background", "A"), ("features", "B")]);
    let submission = world.slack.build_submit(REQUESTER, &form, &values).unwrap();
    world.slack.deliver(&submission).await;
    let click = world.slack.build_click(REQUESTER, &world.draft(1).await, "accept", &[]);
    world.slack.deliver(&click).await;
    world.issue().await;
    world.site.rests().await;

    world.reconfigure("[slack]", &format!("{BRIEFLY}\n[slack]"));
    world.crash().await;
    world.site.statuses_become(&[]).await;
    for copy in ["log", "mirror"] {
        let holders = || store::files_with(&world.site.data().join(copy), "Export orders");
        eventually("the text to leave the files", || holders().is_empty().then_some(())).await;
    }
    let export = world.site.export().await;
    for imported in [false, true] {
        world.stop_by(Signal::KILL).await;
        if imported {
            world.site.restore(&export).await.exits(0).shows("Workflows: 0.");
        }
        let count = |pairs: &mut _| {
            [store::RECORD, store::ATTACHMENT].map(|it| store::keys(pairs, it).len())
        };
        assert_eq!(store::edit(&world.site, count), [1, 0]);
        world.serve().await;
        for old in [&submission, &click] {
            assert_eq!(world.slack.deliver(&old.redelivery()).await, Value::Null);
        }
        assert_eq!(world.site.export().await, export);
        world.site.run(&["verify"]).await.exits(0).shows("Workflows: 0.");
    }
    assert!(!export.contains("orders") && world.slack.ephemerals(REQUESTER).is_empty());
    world.draft_for(REQUESTER).await;
}

#[tokio::test]
async fn a_picture_goes_with_the_last_conversation_that_has_seen_it() {
    let more = "[assistant]\nexpire_after = \"1h\"\n[storage]\nkeep_finished_for = \"1s\"";
    let mut world = served(Setup { more, ..Setup::default() }).await;
    world.model.respond(|_: &_| "I see them.".into());
    let show = async |world: &World, pictures: &[&str]| {
        let share = |message: Message, name: &&str| {
            message.with_file(File::new(&format!("{name}.gif"), format!("GIF89a {name}")))
        };
        let root = pictures.iter().fold(Message::typed(REQUESTER, CHANNEL, "Look"), share);
        let root = world.slack.plant(root);
        world.slack.mention_under(REQUESTER, &root, "What is this?").await;
        let answers = |it: &Message| it.root_ts() == root.ts && it.text().contains("I see them.");
        world.slack.wait_message("the answer", answers).await;
    };
    show(&world, &["shared"]).await;
    world.site.rests().await;
    world.reconfigure("expire_after = \"1h\"", "expire_after = \"2s\"");
    world.crash().await;
    show(&world, &["shared", "private"]).await;

    let copies = |name| store::files_with(&world.site.data().join("pictures"), name).len();
    assert_eq!(world.model.requests("")[1].images().len(), 2);
    eventually("the picture to go", || (copies("private") == 0).then_some(())).await;
    assert_eq!((copies("shared"), world.site.workflows().await.len()), (1, 1));
}
