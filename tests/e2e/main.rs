//! Stories of the real binary, between strict fakes on loopback.

mod alerts;
mod assistant;
mod backups;
mod commands;
mod config;
mod connections;
mod crashes;
mod crowd;
mod damage;
mod dashboard;
mod delivery;
mod doctor;
mod forge;
mod gates;
mod gitlab;
mod guests;
mod home;
mod limits;
mod mentions;
mod model;
mod pipeline_forge;
mod pipeline_intake;
mod pipeline_sandbox;
mod pipelines;
mod promises;
mod random_kills;
mod readiness;
mod recorded;
mod replay;
mod repos;
mod retention;
mod slack_text;
mod slack_transport;
mod status;
mod store;
mod stories;
mod supervision;
mod terminal;
mod triage;

use tollgate_rig::{Setup, Site, World, assert_has};

const BINARY: &str = env!("CARGO_BIN_EXE_tollgate");

async fn unserved(setup: Setup) -> World {
    World::new(BINARY, setup).await
}

async fn served(setup: Setup) -> World {
    let mut world = unserved(setup).await;
    world.serve().await;
    world
}

async fn usual() -> World {
    served(Setup::default()).await
}

/// A git repository with a glossary, and no config.
async fn repository() -> Site {
    let site = Site::new(BINARY);
    site.commit(&[
        ("ENCYCLOPEDIA.md", tollgate_rig::GLOSSARY),
        ("src/export.rs", "fn export_orders() {}\n"),
    ])
    .await;
    site
}

/// Seeds an issue like the usual request, which the model calls related. Returns its number.
fn seed_similar(world: &World) -> u64 {
    let seed =
        tollgate_fakes::github::Seed::new("Export orders to a spreadsheet", "Finance wants CSV.");
    let number = world.repo.seed(seed).number;
    world.model.always("similar_issues", tollgate_rig::replies::judged(number, "related"));
    number
}
