//! Deliveries have a recording of their own, since they need their worktrees and the remote too.

use tollgate_events::FORMAT;
use tollgate_fakes::github::Seed;
use tollgate_rig::{Setup, World};

use super::snapshot;
use crate::delivery::{Agent, equip};
use crate::unserved;

const NAME: &str = "deliveries";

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
    snapshot::remove_instructions(&world).await;
    world.serve().await;
    world.site.run(&["deliver", "1"]).await.exits(3);
    world.site.run_with(&["deliver", "2"], "approve").await.exits(0);
    agent.does("implement", "echo BROKEN >>src/export.rs");
    world.site.run_with(&["deliver", "3"], "approve").await.exits(3).shows("still fail");
    snapshot::keep(&mut world, NAME).await;
}

#[tokio::test]
async fn the_deliveries_of_every_format_go_on_in_their_worktrees() {
    for format in 1..=FORMAT {
        let (world, _agent) = stage().await;
        snapshot::restore(&world, format, NAME).await;
        world.repo.open_pull(Seed::new("Export orders", "Closes #2"), "feat/issue/2");

        let site = &world.site;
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
