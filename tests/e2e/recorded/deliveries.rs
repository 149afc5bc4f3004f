//! Deliveries have a recording of their own, since they need their worktrees and the remote too.

use std::fs::{self, File};
use std::path::Path;

use flate2::read::GzDecoder;
use rustix::process::Signal;
use tollgate_events::FORMAT;
use tollgate_fakes::github::Seed;
use tollgate_rig::{Setup, World};

use super::folder;
use super::record::{pack, write_archive};
use crate::delivery::{Agent, equip};
use crate::unserved;

const ARCHIVE: &str = "deliveries.tar.gz";
const REMOTE: &str = "remote.git";

/// With issues 1 to 3, and a check that names no path of this machine.
async fn stage() -> (World, Agent) {
    let world = unserved(Setup::default()).await;
    let agent = equip(&world).await;
    world.reconfigure("checks = [", "checks = [\"! grep BROKEN src/export.rs\"] #");
    world.reconfigure("[delivery]", "[delivery]\nexpire_after = \"100years\"\nrepair_rounds = 0");
    (0..3).for_each(|_| drop(world.repo.seed(Seed::new("Export orders", "As CSV."))));
    (world, agent)
}

#[tokio::test]
#[ignore = "it overwrites a recording: see tests/recorded/README.md"]
async fn record_the_current_format() {
    let (mut world, agent) = stage().await;
    world.serve().await;
    world.site.run(&["deliver", "1"]).await.exits(3);
    world.site.run_with(&["deliver", "2"], "approve").await.exits(0);
    agent.does("implement", "echo BROKEN >>src/export.rs");
    world.site.run_with(&["deliver", "3"], "approve").await.exits(3).shows("still fail");
    world.stop_by(Signal::KILL).await;

    // What is made anew when it is missing, and where the remote was.
    let (work, remote) =
        (world.site.data().join("work"), world.site.folder().with_file_name(REMOTE));
    fs::remove_dir_all(work.join("clones")).unwrap();
    for run in fs::read_dir(work.join("runs")).unwrap().map(|entry| entry.unwrap().path()) {
        ["tree/.git", "scratch"].iter().for_each(|made| drop(fs::remove_dir_all(run.join(made))));
        ["state.json", "git/config"].iter().for_each(|file| forget_place(&world, &run.join(file)));
    }
    forget_place(&world, &remote.join("config"));
    fs::remove_dir_all(remote.join("hooks")).unwrap();
    write_archive(ARCHIVE, &pack(&world, &[(REMOTE, &remote)]));
}

fn forget_place(world: &World, file: &Path) {
    let root = world.site.folder().parent().unwrap().display().to_string();
    fs::write(file, fs::read_to_string(file).unwrap().replace(&root, "")).unwrap();
}

#[tokio::test]
async fn the_deliveries_of_every_format_go_on_in_their_worktrees() {
    for format in 1..=FORMAT {
        let (world, _agent) = stage().await;
        let (site, remote) = (&world.site, world.site.folder().with_file_name(REMOTE));
        let archive = GzDecoder::new(File::open(folder(format).join(ARCHIVE)).unwrap());
        tar::Archive::new(archive).unpack(site.data()).unwrap();
        fs::remove_dir_all(&remote)
            .and_then(|()| fs::rename(site.data().join(REMOTE), remote))
            .unwrap();
        world.repo.open_pull(Seed::new("Export orders", "Closes #2"), "feat/issue/2");
        site.verify().await;

        let ids =
            site.workflows().await.into_iter().map(|row| row["id"].as_str().unwrap().to_owned());
        for (id, typed) in ids.zip(["approve", "", "retry"]) {
            site.run_with(&["resume", &id], typed).await.exits(0);
            let pulls = world.repo.pulls().into_iter().filter(|pull| !pull.closed);
            world.repo.close(pulls.map(|pull| pull.number).max().unwrap());
            site.run(&["resume", &id]).await.exits(0).shows("closed without merging");
        }
        site.statuses_become(&["completed"; 3]).await;
        assert_eq!(world.repo.pulls().len(), 3);
    }
}
