//! The jobs of GitHub's workflows.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tollgate_workflows::markdown::compile;

use super::{Job, MAX_JOBS, OTHER_PURPOSE};
use crate::detect::repository::{Folder, entries, is_among, strings};
use crate::detect::step::Step;
use crate::json::{items, text};

const MAX_STEPS: usize = 60;
const MAX_COMMANDS: usize = 400;

static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| compile(r"(?s)\$\{\{.*?\}\}"));
/// A condition that holds only on another system or with an unreleased compiler.
static ELSEWHERE: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?i)(==|^(startsWith|contains)\([^,]*,)\s*'(windows|macos|nightly)")
});

pub(super) fn jobs(root: Folder) -> Vec<Job> {
    let mut jobs = Vec::new();
    for file in root.at(".github/workflows").files() {
        let stem = file.split('.').next().unwrap_or_default();
        let workflow = root.yaml(&format!(".github/workflows/{file}"));
        if !runs_for_changes(&workflow["on"]) || OTHER_PURPOSE.is_match(stem) {
            continue;
        }
        let usual = entries(&workflow["jobs"]).filter(|(_, job)| is_usual(job));
        for (name, job) in usual.take((2 * MAX_JOBS).saturating_sub(jobs.len())) {
            let mut place = Step::default();
            for scope in [&workflow, job] {
                place = within(&place, &scope["defaults"]["run"], &scope["env"]);
            }
            let steps = items(&job["steps"]).iter().flat_map(|step| with_local_action(root, step));
            let steps = steps.take(MAX_STEPS).filter(can_run).flat_map(|step| {
                let script = EXPRESSION.replace_all(text(&step["run"]), "$$VALUE");
                within(&place, &step, &step["env"]).script(&script)
            });
            jobs.push(Job {
                name: format!("{stem} {name}"),
                steps: steps.take(MAX_COMMANDS).collect(),
            });
        }
    }
    jobs
}

fn runs_for_changes(on: &Value) -> bool {
    let is_for_tags = on["push"].get("tags").is_some() && on["push"].get("branches").is_none();
    let mut events = strings(on).into_iter().chain(entries(on).map(|(name, _)| name));
    events.any(|event| {
        is_among(event, "pull_request merge_group workflow_call")
            || (event == "push" && !is_for_tags)
    })
}

fn is_usual(job: &Value) -> bool {
    let is_nightly = |step: &Value| {
        text(&step["uses"]).contains("@nightly")
            || text(&step["with"]["toolchain"]).starts_with("nightly")
    };
    job["environment"].is_null()
        && job["continue-on-error"] != true
        && !OTHER_PURPOSE.is_match(text(&job["runs-on"]))
        && !items(&job["steps"]).iter().any(is_nightly)
}

fn can_run(step: &Value) -> bool {
    let has_secret = |value: &Value| text(value).contains("secrets.");
    !ELSEWHERE.is_match(text(&step["if"]))
        && step["continue-on-error"] != true
        && !has_secret(&step["run"])
        && !entries(&step["env"]).any(|(_, value)| has_secret(value))
}

/// Teams keep the steps that their jobs share in a composite action.
fn with_local_action(root: Folder, step: &Value) -> Vec<Value> {
    let Some(folder) = text(&step["uses"]).strip_prefix("./") else { return vec![step.clone()] };
    let actions = ["yml", "yaml"].map(|ending| root.yaml(&format!("{folder}/action.{ending}")));
    actions.iter().flat_map(|action| items(&action["runs"]["steps"])).cloned().collect()
}

/// A working directory is relative to the root, also where it replaces a default.
fn within(outer: &Step, settings: &Value, env: &Value) -> Step {
    let mut place = outer.clone();
    if let Some(folder) = settings["working-directory"].as_str() {
        place.folder.clear();
        place.enter(folder);
    }
    for (name, value) in entries(env) {
        place.set(name, &value.as_str().map_or_else(|| value.to_string(), String::from));
    }
    place
}
