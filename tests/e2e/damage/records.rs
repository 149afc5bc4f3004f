//! A record that is damaged in both copies is named and costs only its own workflow. `verify` finds
//! what else is wrong.

use rustix::process::Signal;
use tollgate_fakes::slack::{BYSTANDER, Message, REQUESTER};
use tollgate_rig::World;

use crate::store::{self, Pairs};
use crate::{assert_has, usual};

/// Two drafts that wait, with `serve` stopped.
struct Stopped {
    world: World,
    /// Of the requester's workflow.
    id: String,
    card: Message,
    other_card: Message,
}

async fn stopped() -> Stopped {
    let mut world = usual().await;
    let (card, id) = (world.draft_for(REQUESTER).await, world.site.latest_id().await);
    let other_card = world.draft_for(BYSTANDER).await;
    world.site.rests().await;
    world.stop_by(Signal::TERM).await.exits(0);
    Stopped { world, id, card, other_card }
}

/// Spoils the record that `pick` chooses from so many, and returns how it must be named.
fn spoil(world: &World, id: &str, pick: fn(usize) -> usize, how: fn(&mut Pairs, &[u8])) -> String {
    store::edit(&world.site, |pairs| {
        let records = store::records(pairs, id);
        let (key, seq) = &records[pick(records.len())];
        how(pairs, key);
        format!("record {seq} of workflow {id}")
    })
}

#[tokio::test]
async fn a_damaged_record_is_named_everywhere_and_the_others_go_on() {
    let Stopped { mut world, id, card, other_card } = stopped().await;
    let named = spoil(&world, &id, |count| count / 2, store::flip_a_bit);
    world.slack.set_usergroup("S0LEADS", &[]);
    for served in [false, true] {
        if served {
            world.serve().await;
            world.slack.click(REQUESTER, &card, "accept").await;
            world.ephemeral(REQUESTER, &named).await;
            world.serving.as_ref().unwrap().prints(&named).await;
        }
        world.site.run(&["list"]).await.exits(0).shows("set aside").says(&named);
        world.site.run(&["verify"]).await.exits(1).shows(&named).shows("Problems: 1.");
        world.site.run(&["doctor"]).await.exits(1).shows(&named);
        world.site.run(&["replay", &id]).await.exits(1).says(&named);
    }
    world.site.run(&["retry", &id]).await.exits(1).says(&named);
    world.accept(BYSTANDER, &other_card).await;

    world.crash().await;
    world.serving.as_ref().unwrap().prints(&named).await;
    world.site.statuses_become(&["failed", "completed"]).await;
    assert_eq!(world.repo.created().len(), 1);
}

#[tokio::test]
async fn the_requester_of_a_damaged_workflow_can_start_another_at_once() {
    let Stopped { mut world, id, .. } = stopped().await;
    spoil(&world, &id, |count| count - 1, store::flip_a_bit);
    world.serve().await;
    world.request("fix").await;
    let is_new =
        |card: &Message| card.has_button("accept") && card.text().contains("drops refunds");
    world.accept(REQUESTER, &world.slack.wait_message("the new draft", is_new).await).await;
    world.site.statuses_become(&["failed", "waiting", "completed"]).await;
}

#[tokio::test]
async fn a_workflow_whose_record_is_repaired_goes_on() {
    let Stopped { mut world, id, card, .. } = stopped().await;
    let sound = store::edit(&world.site, |pairs| store::records(pairs, &id)[0].0.clone());
    let named = spoil(&world, &id, |_| 0, store::flip_a_bit);
    world.site.run(&["retry", &id]).await.exits(1).says(&named);
    store::edit(&world.site, |pairs| store::flip_a_bit(pairs, &sound));
    world.serve().await;
    world.accept(REQUESTER, &card).await;
    world.site.verify().await;
}

#[tokio::test]
async fn a_workflow_that_is_set_aside_can_be_cancelled_and_stays_so() {
    let Stopped { mut world, id, card, other_card } = stopped().await;
    let named = spoil(&world, &id, |count| count / 2, store::flip_a_bit);
    world.serve().await;
    world.slack.click(REQUESTER, &card, "cancel").await;
    world.ephemeral(REQUESTER, &named).await;
    world.site.run(&["cancel", &id]).await.exits(0).shows("Cancelled");
    world.site.statuses_become(&["cancelled", "waiting"]).await;

    world.crash().await;
    world.accept(BYSTANDER, &other_card).await;
    world.site.statuses_become(&["cancelled", "completed"]).await;
    world.site.run(&["retry", &id]).await.exits(1).says("cancelled");
}

#[tokio::test]
async fn an_export_carries_the_rest_and_an_import_leaves_that_workflow_out() {
    let Stopped { mut world, id, card, other_card } = stopped().await;
    let (sound, others) = (world.site.export().await, world.site.replays().await.split_off(1));
    let places: [fn(usize) -> usize; 3] = [|_| 0, |count| count / 2, |count| count - 1];
    let lose: fn(&mut Pairs, &[u8]) = |pairs, key| drop(pairs.remove(key));
    for how in [store::flip_a_bit, lose] {
        for pick in places {
            world.site.restore(&sound).await.exits(0);
            let named = spoil(&world, &id, pick, how);
            let export = world.site.run(&["export"]).await.exits(1).says(&named).stdout;
            world.site.restore(export).await.exits(0).says(&named).shows("Workflows: 1.");
            assert_eq!(world.site.replays().await, others);
            world.site.verify().await;
        }
    }
    world.serve().await;
    world.slack.click(REQUESTER, &card, "accept").await;
    world.ephemeral(REQUESTER, "no such workflow").await;
    world.accept(BYSTANDER, &other_card).await;
    assert_eq!(world.repo.created().len(), 1);
}

#[tokio::test]
async fn verify_finds_a_missing_index_entry_and_a_round_trip_repairs_it() {
    let Stopped { world, .. } = stopped().await;
    for letter in [store::CLAIM, store::DEADLINE, store::DELIVERY] {
        store::edit(&world.site, |pairs| pairs.remove(&store::keys(pairs, letter)[0]));
        world
            .site
            .run(&["verify"])
            .await
            .exits(1)
            .shows("missing from the index")
            .shows("Problems: 1.");
        world.site.restore(world.site.export().await).await.exits(0);
        world.site.verify().await;
    }
}

#[tokio::test]
async fn verify_finds_a_stale_index_entry() {
    let Stopped { world, id, .. } = stopped().await;
    let before = store::edit(&world.site, |pairs| pairs.clone());
    world.site.run(&["cancel", &id]).await.exits(0);
    world.site.verify().await;
    for (letter, problems) in [(store::CLAIM, 1), (store::DEADLINE, 2)] {
        let earlier = before.clone().into_iter().filter(|(key, _)| key[0] == letter);
        store::edit(&world.site, |pairs| pairs.extend(earlier));
        let audit = world.site.run(&["verify", "--json"]).await.exits(1).json();
        let stale = format!("workflow {id}: the index holds an entry that it does not have");
        assert_eq!(audit["problems"], serde_json::json!(vec![stale; problems]));
    }
}

#[tokio::test]
async fn a_damaged_attachment_is_named_and_costs_no_workflow() {
    let Stopped { mut world, id, card, .. } = stopped().await;
    let replays = world.site.replays().await;
    store::edit(&world.site, |pairs| {
        store::keys(pairs, store::ATTACHMENT).iter().for_each(|key| store::flip_a_bit(pairs, key));
    });
    let found = world.site.run(&["verify"]).await.exits(1).stdout;
    assert_has(&found, &[&format!("workflow {id}: attachment"), "is damaged"]);

    let export = world.site.run(&["export"]).await.exits(1).says("is damaged").stdout;
    world.site.restore(export).await.exits(0).shows("Workflows: 2.");
    assert_eq!(world.site.replays().await, replays);
    world.site.verify().await;
    world.serve().await;
    world.accept(REQUESTER, &card).await;
}
