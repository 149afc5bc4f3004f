//! Work goes on, and says what is true, without anyone's help.

use std::time::Duration;

use rustix::process::Signal;
use tollgate_fakes::slack::{APPROVER, BYSTANDER, CHANNEL, REQUESTER};
use tollgate_fakes::{Answer, GitHub, Slack, eventually};
use tollgate_rig::Setup;

use super::{fire, install};
use crate::readiness::{part_says, watchful};
use crate::{unserved, usual};

const CREATE: &str = "POST /issues";

#[tokio::test]
async fn work_that_an_outage_has_failed_goes_on_when_the_service_is_back() {
    let mut world = watchful(Setup::default()).await;
    world.reconfigure("retry_delay = \"20ms\"", "retry_delay = \"1ms\"");
    world.serve().await;
    let outages = [
        GitHub::error(401, "Bad credentials"),
        GitHub::error(403, "SAML enforcement"),
        Answer::gateway_error(503),
    ];
    for (answer, user) in outages.into_iter().zip([REQUESTER, APPROVER, BYSTANDER]) {
        let card = world.draft_for(user).await;
        let faults =
            ["GET /user", CREATE].map(|it| world.github.on(it).always().answer(answer.clone()));
        world.slack.click(user, &card, "accept").await;
        assert!(world.card_of(user, "retry").await.text().contains("goes on by itself"));
        world.crash().await;
        faults.iter().for_each(|fault| fault.release());
        world.created(&card).await;
    }
    world.quiet().await;
    assert_eq!(world.repo.created().len(), 3);
}

#[tokio::test]
async fn a_card_that_slack_has_refused_for_our_token_is_posted_when_that_is_taken_again() {
    let mut world = watchful(Setup::default()).await;
    world.serve().await;
    let held = world.model.on("chat/completions").hold_then_act();
    world.request("feat").await;
    world.message("Now ").await;
    let refuse = |route| world.slack.on(route).always().answer(Slack::error("invalid_auth"));
    let faults = ["auth.test", "chat.postMessage"].map(refuse);
    held.release();
    world.site.statuses_become(&["failed"]).await;
    part_says(&world, "slack", "invalid_auth").await;
    faults.iter().for_each(|fault| fault.release());
    world.choose("accept").await;
    world.issue().await;
}

#[tokio::test]
async fn retry_all_retries_every_workflow_that_has_failed() {
    let world = usual().await;
    world.site.run(&["retry", "--all"]).await.exits(0).shows("No workflow has failed");
    let refusal = world.github.on(CREATE).always().answer(GitHub::error(410, "Issues are off"));
    for user in [REQUESTER, BYSTANDER] {
        world.slack.click(user, &world.draft_for(user).await, "accept").await;
    }
    world.site.statuses_become(&["failed", "failed"]).await;
    refusal.release();
    world.site.run(&["retry", "--all"]).await.exits(0).shows("Trying again");
    world.site.statuses_become(&["completed", "completed"]).await;
    world.site.run(&["retry"]).await.exits(2);
}

#[tokio::test]
async fn a_create_that_has_been_sent_outlasts_a_cancel_and_is_named() {
    let world = usual().await;
    let slow = world.github.on(CREATE).hold_then_act();
    world.slack.click(REQUESTER, &world.draft_for(REQUESTER).await, "accept").await;
    slow.arrived().await;
    world.slack.command(REQUESTER, CHANNEL, "/drop", "").await;
    world.site.statuses_become(&["cancelled"]).await;
    slow.release();
    world.message("cancelled too late").await;
    assert_eq!((world.repo.created().len(), world.count_messages("No issue was created")), (1, 0));
}

#[tokio::test]
async fn an_edit_that_lands_after_its_successor_is_overwritten() {
    let mut world = usual().await;
    let card = world.draft_for(REQUESTER).await;
    world.site.rests().await;
    let late = world.slack.on("chat.update").containing("creating the issue");
    let late = late.act_late(Duration::from_secs(3));
    world.slack.click(REQUESTER, &card, "accept").await;
    late.arrived().await;
    world.stop_by(Signal::KILL).await;
    world.reconfigure("lookup_delay = \"100ms\"", "lookup_delay = \"4s\"");
    world.serve().await;
    let has_landed = || world.slack.calls_to("chat.update").iter().all(|it| it.answer.is_some());
    eventually("the late edit", || has_landed().then_some(())).await;
    world.site.rests().await;
    world.issue().await;
}

#[tokio::test]
async fn a_waiting_line_costs_a_few_records_for_each_job() {
    let mut world =
        unserved(Setup { more: "[sandbox]\nkind = \"none\"", ..Setup::default() }).await;
    let gate = world.site.folder().join("open");
    let wait = format!("until [ -e {} ]; do sleep 0.05; done", gate.display());
    install(
        &mut world,
        &format!("steps.job = {{ after = \"start\", body = \"script\", run = \"{wait}\" }}"),
    );
    world.serve().await;
    for number in 0..40 {
        fire(&world, number).await;
    }
    world.site.write("open", "");
    world.site.statuses_become(&["completed"; 40]).await;
    let places = world.site.events("run.attempt_queued").await.len();
    assert!((39..=40 * 7).contains(&places), "{places} records");
}
