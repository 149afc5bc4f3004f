//! The README's promises under ordinary trouble: approval, budget, restores and unattended work.

mod approval;
mod budget;
mod restore;
mod unattended;

use serde_json::json;
use tollgate_fakes::hook;
use tollgate_rig::World;

const SECRET: &str = "the-secret-of-the-hook";

/// Installs the pipeline `job`, in which a webhook named `start` is followed by these steps.
fn install(world: &mut World, steps: &str) {
    let start =
        "secret_env = \"HOOK_SECRET\"\nsteps.start = { kind = \"trigger\", on = \"webhook\" }";
    world.site.write("pipelines/job.toml", format!("{start}\n{steps}\n"));
    world.site.set_env("HOOK_SECRET", SECRET);
}

async fn fire(world: &World, number: u32) {
    let url = format!("{}/hooks/job", world.serving.as_ref().unwrap().address("webhooks"));
    let (status, answer) = hook::send(&url, SECRET, &[], &json!({ "n": number }).to_string()).await;
    assert_eq!(status, 200, "{answer}");
}
