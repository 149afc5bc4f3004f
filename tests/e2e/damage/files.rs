//! Either copy of the log is repaired from the other with nobody there, and somebody is told.

use std::fs;

use rustix::process::Signal;
use tollgate_fakes::slack::{BYSTANDER, Message, REQUESTER};
use tollgate_rig::{Setup, Site, World};

use crate::readiness::watchful;
use crate::{repository, store};

const OPS: &str = "C0OPS";
const REBUILT: &str = "rebuilt with all that its mirror held";

async fn with_ops() -> World {
    let mut world = watchful(Setup::default()).await;
    world.slack.add_channel(OPS);
    world.reconfigure("[slack]", &format!("[slack]\nops_channel = \"{OPS}\""));
    world.serve().await;
    world
}

async fn alert(world: &World, text: &str) {
    let fits = |it: &Message| it.channel == OPS && it.text().contains(text);
    world.slack.wait_message(text, fits).await;
}

async fn with_three_requests() -> Site {
    let site = repository().await;
    for title in ["Alpha", "Bravo marker", "Charlie"] {
        site.run_with(&["request", "feat", title], "accept").await.exits(0);
    }
    site
}

#[tokio::test]
async fn a_repair_by_a_command_is_told_there_and_then_once_by_serve() {
    let mut world = with_ops().await;
    let card = world.draft_for(REQUESTER).await;
    world.site.rests().await;
    world.stop_by(Signal::TERM).await.exits(0);
    let export = world.site.export().await;
    store::overwrite(&world.site.data().join("log"), "Export orders");

    assert_eq!(world.site.run(&["export"]).await.exits(0).says(REBUILT).stdout, export);
    assert_eq!(world.site.run(&["list"]).await.exits(0).stderr, "");
    world.serve().await;
    alert(&world, REBUILT).await;
    world.site.run(&["doctor"]).await.shows(REBUILT);
    world.accept(REQUESTER, &card).await;

    // Alerts go out in order, so the first would be repeated before this one.
    world.stop_by(Signal::TERM).await.exits(0);
    fs::remove_dir_all(world.site.data().join("mirror")).unwrap();
    world.serve().await;
    alert(&world, "is missing").await;
    let told = world.slack.messages_in(OPS).into_iter().filter(|it| it.text().contains(REBUILT));
    assert_eq!(told.count(), 1);
    world.stop_by(Signal::TERM).await.exits(0);
    assert_eq!(store::restored_at(&world.site), None);
}

#[tokio::test]
async fn damage_while_serving_is_repaired_in_the_background() {
    for (copy, told) in [("log", REBUILT), ("mirror", "written again")] {
        let mut world = with_ops().await;
        let card = world.draft_for(REQUESTER).await;
        world.site.rests().await;
        // The first check after a start comes soon, however long the earlier ones have taken.
        world.reconfigure("check_every = \"50ms\"", "check_every = \"3s\"");
        world.crash().await;
        store::overwrite(&world.site.data().join(copy), "Export orders");
        alert(&world, told).await;
        world.accept(REQUESTER, &card).await;
        world.accept(BYSTANDER, &world.draft_for(BYSTANDER).await).await;
        assert_eq!(world.site.run(&["verify"]).await.exits(0).stderr, "");
    }
}

#[tokio::test]
async fn verify_repairs_either_copy_and_says_so() {
    let site = with_three_requests().await;
    let (export, serving) = (site.export().await, site.serve().await);
    for (copy, told) in [("mirror", "written again"), ("log", REBUILT)] {
        store::overwrite(&site.data().join(copy), "Bravo marker");
        site.run(&["verify"]).await.exits(0).says(told).shows("Workflows: 3.");
    }
    serving.end_by(Signal::KILL).await;
    assert!(site.export().await.starts_with(export.trim_end().rsplit_once('\n').unwrap().0));
}

#[tokio::test]
async fn a_log_without_a_mirror_that_has_lost_records_is_used_only_once_a_person_says_so() {
    let site = with_three_requests().await;
    let log = site.data().join("log");
    fs::remove_dir_all(site.data().join("mirror")).unwrap();
    let mut bytes = fs::read(log.join("db")).unwrap();
    bytes.truncate(bytes.windows(7).position(|text| text == b"Charlie").unwrap());
    fs::write(log.join("db"), &bytes).unwrap();
    for command in [&["serve"][..], &["export"], &["list"], &["backup", "backup"]] {
        let ran = site.run(command).await.exits(1).says("tollgate restore").says("log/reached");
        assert!(ran.stdout.is_empty() && fs::read(log.join("db")).unwrap() == bytes);
    }

    fs::remove_file(log.join("db")).and_then(|()| fs::remove_file(log.join("reached"))).unwrap();
    site.run(&["verify"]).await.exits(0).says("a new log has been begun");
    assert!(store::restored_at(&site).is_some());
}

#[tokio::test]
async fn a_mirror_on_another_disk_outlives_the_data_folder() {
    let site = with_three_requests().await;
    site.write("tollgate.toml", "[storage]\nmirror_dir = \"../other-disk\"");
    let export = site.export().await;
    site.run(&["doctor"]).await.shows("other-disk");
    site.run(&["list", "--data", "second"]).await.exits(0).says("a `mirror_dir` of its own");
    site.run(&["doctor", "--data", "second"]).await.exits(1).shows("no second copy");
    fs::remove_dir_all(site.data()).unwrap();
    assert_eq!(site.run(&["export"]).await.exits(0).says("it is missing").stdout, export);

    let inside = site.data().join("log/mirror");
    site.write("tollgate.toml", format!("[storage]\nmirror_dir = {inside:?}"));
    site.run(&["list"]).await.exits(2).says("line 2: `mirror_dir` is in log/");
}

#[tokio::test]
async fn a_command_that_meets_old_damage_in_a_large_log_repairs_it_and_says_so() {
    let site = with_three_requests().await;
    // Opening checks only the end of a log of this size.
    let filler = |number: u16| ([&b"z"[..], &number.to_be_bytes()].concat(), vec![b'z'; 4_000]);
    store::edit(&site, |pairs| pairs.extend((0..1_200).map(filler)));
    site.verify().await;
    let export = site.export().await;
    store::overwrite(&site.data().join("log"), "Bravo marker");
    let ran = site.run(&["export"]).await.exits(0).says(REBUILT);
    assert_eq!((ran.stdout, ran.stderr.lines().count()), (export, 1));
}
