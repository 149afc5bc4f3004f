//! Deliveries on the local forge, in real bubblewrap: with the real `agents` and a scripted
//! `model`, with small `projects` and their `packages`, and with a `hostile` agent.
//! A `pipeline`'s script runs there too.

mod agents;
mod bounds;
mod budget;
mod conventions;
mod ecosystems;
mod environments;
mod git;
mod home;
mod hostile;
mod instructions;
mod packages;
mod pipeline;
mod probe;
mod projects;
mod proof;
mod public_registries;
mod services;
mod setbacks;
mod toolchains;

use std::fs;
use std::path::PathBuf;

pub(crate) use tollgate_fakes::agent_model as model;
use tollgate_rig::Site;

use crate::{BINARY, installed};

const BRANCH: &str = "feat/issue/1";
pub(crate) const WRITE_PLAN: &str = r"printf '# Summary\nGreet.\n\n# Files to change\n- `greeting.txt`\n\n# Acceptance criteria\n- C1: It greets\n' > .workspace/plan.md";

/// A repository with these files and issue 1. `config` goes on from its entry under `[[repos]]`.
async fn shop(files: &[(&str, &str)], config: &str) -> Site {
    let mut site = Site::new(BINARY);
    let path = format!("{}:{}", installed::path("PEER_PATH"), installed::path("PATH"));
    site.set_env("PATH", &path);
    site.commit(&[files, &[("README.md", "A shop.\n")]].concat()).await;
    configure(&site, "");
    site.run_with(&["request", "feat", "Greet the customer"], "accept\n").await.exits(0);
    configure(&site, config);
    site
}

fn configure(site: &Site, config: &str) {
    let start = "sandbox.public_registries = false\n[[repos]]\nname = \"shop\"\nforge = \"local\"";
    site.write("tollgate.toml", format!("{start}\n{config}\n"));
}

/// The config of an agent that plans as usual, and runs `script` in the later stages.
fn scripted(script: &str) -> String {
    let script = format!(
        "if [ $TOLLGATE_STAGE = plan ]; then {WRITE_PLAN}; exit; fi\necho Hello > greeting.txt\n{script}"
    );
    format!("[agents.default]\nkind = \"command\"\ncommand = [\"sh\", \"-c\", '''{script}\n''']\n")
}

fn pulls(site: &Site) -> Vec<String> {
    let repo = fs::read_dir(site.data().join("repos")).unwrap().next().unwrap().unwrap().path();
    (1..10).filter_map(|n| fs::read_to_string(repo.join(format!("pulls/{n}.md"))).ok()).collect()
}

async fn pushed(site: &Site, path: &str) -> String {
    site.git(&["show", &format!("{BRANCH}:{path}")]).await
}

/// The processes that work in the site's data folder, in a sandbox or not.
fn processes(site: &Site) -> Vec<PathBuf> {
    // In a sandbox, a folder has another path. Its mount still names the one outside.
    let name = site.folder().parent().unwrap().file_name().unwrap().to_str().unwrap().to_owned();
    let is_in_its_sandbox = |process: &PathBuf| {
        let mounts = fs::read_to_string(process.join("mountinfo")).unwrap_or_default();
        mounts.contains(" /sandbox/repo ") && mounts.contains(&name)
    };
    let is_in_its_data =
        |it: &PathBuf| it.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(site.data()));
    let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    all.filter(|it| is_in_its_data(it) || is_in_its_sandbox(it)).collect()
}
