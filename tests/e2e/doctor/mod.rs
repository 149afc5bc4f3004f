//! `doctor` tries the first request and the first delivery. For each fault it fails and names a
//! remedy, and it passes once that remedy is applied.

mod agents;
mod github;
mod gitlab;
mod model;
mod network;

use tollgate_rig::{Ran, World, assert_has};

/// One finding is a failure that has all of these words.
async fn fails(world: &World, words: &[&str]) {
    let report = world.site.run(&["doctor"]).await.exits(1).stdout;
    let mut failures = report.lines().filter(|line| line.starts_with("FAILED"));
    assert_has(
        failures.find(|line| line.contains(words[0])).unwrap_or_else(|| panic!("{report}")),
        words,
    );
}

async fn passes(world: &World) -> Ran {
    world.site.run(&["doctor"]).await.exits(0)
}
