//! Pipelines' scripts, agents and worktrees, with real git and outside the sandbox.

mod built_in;
mod scripts;
mod worktrees;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tollgate_fakes::eventually;
use tollgate_rig::{Process, Site};

use crate::delivery::Agent;
use crate::{assert_has, repository};

const RUN: [&str; 3] = ["pipeline", "run", "own"];

/// A repository and the scripted agent. Whatever runs finds the agent's folder in `$OUTSIDE`.
async fn sandboxed_site() -> (Site, Agent) {
    let site = repository().await;
    let agent = Agent::beside(&site);
    let variable = format!("[sandbox]\nenv.OUTSIDE = {:?}", outside(&site, ""));
    let config = agent.config().replace("[sandbox]", &variable);
    site.write("tollgate.toml", format!("[[repos]]\nname = \"shop\"\nforge = \"local\"\n{config}"));
    (site, agent)
}

fn outside(site: &Site, name: &str) -> PathBuf {
    site.folder().with_file_name("agent").join(name)
}

fn written(site: &Site, name: &str) -> String {
    fs::read_to_string(outside(site, name)).unwrap_or_default()
}

/// The pipeline `own`, whose steps begin after `start` and whose result is made after `last`.
fn define(site: &Site, steps: &str, result: &str) {
    let start = "[steps.start]\nkind = \"trigger\"\non = \"manual\"";
    let end = format!(
        "[steps.done]\nkind = \"terminal\"\nafter = \"last\"\nresult = \"{{{{ {result} }}}}\""
    );
    site.write("pipelines/own.toml", format!("{start}\n{steps}\n{end}\n"));
}

async fn result_of(site: &Site, name: &str, more: &[&str]) -> Value {
    let arguments = [&["pipeline", "run", name, "--json"], more].concat();
    site.run(&arguments).await.exits(0).json()["result"].take()
}

/// Runs `own` until something has written to this file.
async fn run_until(site: &Site, name: &str) -> Process {
    let running = site.start(&RUN);
    eventually(name, || (!written(site, name).is_empty()).then_some(())).await;
    running
}

/// What is in a folder under `work/`.
fn held_in(site: &Site, folder: &str) -> Vec<PathBuf> {
    let listed = fs::read_dir(site.data().join("work").join(folder));
    listed.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}
