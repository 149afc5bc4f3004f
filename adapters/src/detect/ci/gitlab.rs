//! The jobs of GitLab's CI.

use itertools::chain;
use serde_json::Value;

use super::{Job, MAX_JOBS, OTHER_PURPOSE};
use crate::detect::repository::{Folder, entries, strings};
use crate::detect::step::Step;
use crate::json::{items, text};

const MAX_TEMPLATES: usize = 12;

pub(super) fn jobs(root: Folder) -> Vec<Job> {
    let files = root.files().filter(|path| path.starts_with(".gitlab"));
    let files = Vec::from_iter(files.take(MAX_JOBS).map(|path| root.yaml(path)));
    let all = files.iter().flat_map(entries).map(|(name, value)| (name.to_owned(), value.clone()));
    let all = Value::from_iter(all);
    let jobs = entries(&all).filter(|(name, _)| !name.starts_with('.'));
    jobs.filter_map(|(name, job)| read(&all, name, job)).take(2 * MAX_JOBS).collect()
}

fn read(all: &Value, name: &str, job: &Value) -> Option<Job> {
    let scopes = Vec::from_iter(chain!(with_templates(all, job), [&all["default"], all]));
    let setting = |key: &str| scopes.iter().find_map(|scope| scope.get(key));
    let is_other = setting("environment").is_some()
        || setting("when").is_some_and(|when| when == "manual")
        || setting("allow_failure").is_some_and(|allowed| allowed == true)
        || setting("stage").is_some_and(|stage| OTHER_PURPOSE.is_match(text(stage)));
    let scripts = [setting("before_script").unwrap_or(&Value::Null), setting("script")?];
    // An alias of a list gives a list within the list.
    let lines = scripts.iter().flat_map(|script| match script.as_str() {
        Some(line) => vec![line],
        None => items(script).iter().flat_map(strings).collect(),
    });
    let mut place = Step::default();
    let variables = scopes.iter().rev().flat_map(|scope| entries(&scope["variables"]));
    variables.for_each(|(name, value)| place.set(name, text(value)));
    let steps = place.script(&Vec::from_iter(lines).join("\n"));
    (!is_other).then(|| Job { name: name.into(), steps })
}

/// The job, and then what it extends. The first that has a key decides.
fn with_templates<'a>(all: &'a Value, job: &'a Value) -> Vec<&'a Value> {
    let (mut found, mut waiting) = (Vec::new(), vec![job]);
    while let Some(next) = waiting.pop().filter(|_| found.len() < MAX_TEMPLATES) {
        found.push(next);
        waiting.extend(strings(&next["extends"]).into_iter().map(|name| &all[name]));
    }
    found
}
