//! After a restore from an older copy, nothing is created twice.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::time::{Duration, SystemTime};

use rustix::process::Signal;
use tollgate_fakes::eventually;
use tollgate_fakes::github::Seed;
use tollgate_fakes::slack::REQUESTER;
use tollgate_rig::{REPO, Setup, World};

use super::{fire, install};
use crate::delivery::equip;
use crate::{unserved, usual};

async fn back_up(world: &World) {
    world.site.rests().await;
    world.site.run(&["backup", "../backup"]).await.exits(0);
}

async fn restore(world: &mut World) {
    world.site.rests().await;
    world.stop_by(Signal::TERM).await.exits(0);
    fs::remove_dir_all(world.site.data()).unwrap();
    world.site.run(&["restore", "../backup"]).await.exits(0);
    world.serve().await;
}

/// Stops `serve`, and gives what rolls its log back to now. Every other file keeps its identity.
async fn snapshot(world: &mut World) -> impl Fn() + use<> {
    world.site.rests().await;
    world.stop_by(Signal::KILL).await;
    let (data, copy) = (world.site.data(), world.site.folder().join("../copy"));
    assert!(Command::new("cp").arg("-a").args([&data, &copy]).status().unwrap().success());
    world.serve().await;
    move || {
        for name in ["log", "mirror"] {
            fs::remove_dir_all(data.join(name)).unwrap();
        }
        for name in ["log", "mirror", "mirror.json"] {
            fs::rename(copy.join(name), data.join(name)).unwrap();
        }
    }
}

/// As if `serve` had last been alive this long ago, in another boot.
fn reboot(world: &World, after: Duration) {
    let mut file = File::options().write(true).open(world.site.data().join("heartbeat")).unwrap();
    file.write_all(b"another").and_then(|()| file.set_modified(SystemTime::now() - after)).unwrap();
}

async fn greeting() -> World {
    let mut world = unserved(Setup::default()).await;
    equip(&world).await;
    let greet = "steps.start = { kind = \"trigger\", on = \"issue_created\" }\n\
                 steps.say = { after = \"start\", body = \"comment\", issue = \"{{ event.number }}\", text = \"Hi\" }";
    world.site.write("pipelines/greet.toml", greet);
    world.serve().await;
    world.serving.as_ref().unwrap().prints(&format!("Watching the issues of {REPO}")).await;
    world
}

#[tokio::test]
async fn a_draft_that_was_accepted_in_the_lost_time_finds_its_issue() {
    let mut world = usual().await;
    let card = world.draft_for(REQUESTER).await;
    back_up(&world).await;
    world.accept(REQUESTER, &card).await;
    restore(&mut world).await;
    let messages = world.slack.messages().len();
    world.choose("accept").await;
    world.site.statuses_become(&["completed"]).await;
    world.issue().await;
    assert_eq!(world.slack.messages().len(), messages);
}

#[tokio::test]
async fn a_trigger_that_fires_again_finds_what_its_lost_run_has_written() {
    let mut world = greeting().await;
    back_up(&world).await;
    let first = world.repo.seed(Seed::new("In the lost time", "")).number;
    eventually("the greeting", || world.repo.issue(first).comments.pop()).await;
    restore(&mut world).await;
    let second = world.repo.seed(Seed::new("Afterwards", "")).number;
    world.site.statuses_become(&["completed", "completed"]).await;
    assert_eq!([first, second].map(|number| world.repo.issue(number).comments.len()), [1, 1]);
}

#[tokio::test]
async fn a_webhook_that_is_sent_again_finds_what_its_lost_run_has_created() {
    let mut world = unserved(Setup::default()).await;
    let file = "steps.file = { after = \"start\", body = \"create_issue\", title = \"Alarm\", text = \"On\" }";
    install(&mut world, file);
    world.serve().await;
    world.draft_for(REQUESTER).await;
    back_up(&world).await;
    for _ in 0..2 {
        fire(&world, 1).await;
        world.site.statuses_become(&["waiting", "completed"]).await;
        restore(&mut world).await;
    }
    assert_eq!(world.repo.created().len(), 1);
}

#[tokio::test]
async fn a_copy_of_the_data_folder_that_is_put_back_counts_as_a_restore() {
    let mut world = usual().await;
    let card = world.draft_for(REQUESTER).await;
    let (data, copy) = (world.site.data(), world.site.folder().join("../copy"));
    world.site.rests().await;
    world.stop_by(Signal::TERM).await.exits(0);
    assert!(Command::new("cp").arg("-a").args([&data, &copy]).status().unwrap().success());
    world.serve().await;
    world.accept(REQUESTER, &card).await;
    assert!(world.site.events("run.restored").await.is_empty());
    world.site.rests().await;
    world.stop_by(Signal::TERM).await.exits(0);
    fs::remove_dir_all(&data).and_then(|()| fs::rename(copy, data)).unwrap();
    world.serve().await;
    world.choose("accept").await;
    world.site.statuses_become(&["completed"]).await;
    assert_eq!(world.repo.created().len(), 1);
}

#[tokio::test]
async fn a_machine_that_is_rolled_back_counts_as_a_restore_and_a_quick_reboot_does_not() {
    let mut world = usual().await;
    let card = world.draft_for(REQUESTER).await;
    let roll_back = snapshot(&mut world).await;
    world.stop_by(Signal::KILL).await;
    reboot(&world, Duration::from_mins(2));
    world.serve().await;
    world.accept(REQUESTER, &card).await;
    world.site.rests().await;
    assert!(world.site.events("run.restored").await.is_empty());

    world.stop_by(Signal::KILL).await;
    roll_back();
    reboot(&world, Duration::from_hours(1));
    world.serve().await;
    world.choose("accept").await;
    world.site.statuses_become(&["completed"]).await;
    assert_eq!(world.repo.created().len(), 1);
    world.stop_by(Signal::TERM).await.exits(0);
    assert!(!world.site.data().join("heartbeat").exists());
}

#[tokio::test]
async fn a_rollback_that_nothing_shows_creates_no_second_issue_or_comment() {
    let mut world = greeting().await;
    let card = world.draft_for(REQUESTER).await;
    let roll_back = snapshot(&mut world).await;
    let seen = world.repo.seed(Seed::new("In the lost time", "")).number;
    eventually("the greeting", || world.repo.issue(seen).comments.pop()).await;
    world.accept(REQUESTER, &card).await;
    world.site.statuses_become(&["completed"; 3]).await;
    world.stop_by(Signal::TERM).await.exits(0);
    roll_back();
    world.serve().await;
    world.slack.click(REQUESTER, &card, "accept").await;
    world.site.statuses_become(&["completed"; 3]).await;
    assert!(world.site.events("run.restored").await.is_empty());
    let greetings = [seen, seen + 1].map(|number| world.repo.issue(number).comments.len());
    assert_eq!((world.repo.created().len(), greetings), (1, [1, 1]));
}

#[tokio::test]
async fn a_long_power_cut_holds_up_no_new_webhook() {
    let mut world = unserved(Setup::default()).await;
    equip(&world).await;
    let once =
        "steps.ship = { after = \"start\", body = \"script\", run = \"true\", idempotent = false }";
    install(&mut world, once);
    world.serve().await;
    world.stop_by(Signal::KILL).await;
    reboot(&world, Duration::from_hours(1));
    world.serve().await;
    world.serving.as_ref().unwrap().prints("has lost its power").await;
    fire(&world, 1).await;
    world.site.statuses_become(&["completed"]).await;
}
