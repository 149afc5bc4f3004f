//! The rules, on small repositories.

mod ci;
mod compiled;
mod layout;
mod node;
mod properties;
mod python;

use serde_json::{Value, json};

use super::repository::{Repository, is_among};
use super::{BuildCommands, commands};

const EVERYTHING: &str = "npm pnpm yarn uv poetry cargo cargo-fmt go mvn gradle make just task";

fn detect_with(installed: &str, files: &[(&str, &str)]) -> BuildCommands {
    commands(&Repository {
        paths: files.iter().map(|(path, _)| (*path).into()).collect(),
        texts: files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect(),
        is_installed: &|program| is_among(program, installed),
    })
}

fn detect(files: &[(&str, &str)]) -> BuildCommands {
    detect_with(EVERYTHING, files)
}

const WORKFLOW: &str = ".github/workflows/ci.yml";

/// One job with these commands.
fn workflow(commands: &[&str]) -> String {
    let steps = Vec::from_iter(commands.iter().map(|command| json!({ "run": command })));
    json!({ "on": ["pull_request"], "jobs": { "test": { "steps": steps } } }).to_string()
}

fn package(scripts: Value) -> String {
    json!({ "scripts": scripts, "devDependencies": { "eslint": "9", "typescript": "5" } })
        .to_string()
}
