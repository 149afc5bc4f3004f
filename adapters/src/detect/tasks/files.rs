//! The tasks in a Makefile, a justfile, a Taskfile, Poe's table and a `package.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::{Itertools, chain};
use regex::{Captures, Regex};
use serde_json::Value;
use tollgate_workflows::markdown::compile;

use super::Tasks;
use crate::detect::repository::{Folder, entries, strings};
use crate::detect::shell::command;
use crate::json::{items, text};

const MAX_VALUE_BYTES: usize = 200;
const MAX_NAMES: usize = 16;

static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(?:export +)?([A-Za-z_][A-Za-z0-9_]*)\s*[:?]*=\s*([^#]*)"));
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\$[({]([A-Za-z_][A-Za-z0-9_]*)[)}]|\{\{ *([A-Za-z_]+) *\}\}"));

pub(super) fn tasks_of(folder: Folder, runner: &str) -> Tasks {
    let file = |names| folder.first_of(names).unwrap_or_default();
    let each = |table: &Value, scripts: fn(&Value) -> Vec<String>| {
        entries(table).map(|(name, task)| (name.to_owned(), scripts(task))).collect()
    };
    match runner {
        "make" => recipes(runner, folder.text(file("GNUmakefile makefile Makefile"))),
        "just" => recipes(runner, folder.text(file("justfile Justfile .justfile"))),
        "task" => {
            let name = file("Taskfile.yml taskfile.yml Taskfile.yaml taskfile.yaml");
            each(&folder.yaml(name)["tasks"], of_taskfile)
        }
        "poe" => each(&folder.toml("pyproject.toml")["tool"]["poe"]["tasks"], of_poe),
        _ => each(&folder.json("package.json")["scripts"], |script| vec![text(script).into()]),
    }
}

/// Make and just both have a line `name: prerequisites`, and indented commands under it.
fn recipes(runner: &str, file: &str) -> Tasks {
    let file = file.replace("\\\n", " ");
    let mut variables = BTreeMap::from([("MAKE".to_owned(), "make".to_owned())]);
    let (mut tasks, mut current) = (Tasks::new(), Vec::<String>::new());
    for line in file.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let line = VARIABLE.replace_all(line, |found: &Captures| {
            let value = found.get(1).or(found.get(2)).and_then(|it| variables.get(it.as_str()));
            value.map_or(&found[0], String::as_str).to_owned()
        });
        let script = if line.starts_with('\t') || (runner == "just" && line.starts_with(' ')) {
            line.trim_start_matches([' ', '\t', '@', '-', '+']).to_owned()
        } else if let Some(found) = ASSIGNMENT.captures(&line) {
            let value = found[2].trim().trim_matches('"');
            if value.len() <= MAX_VALUE_BYTES {
                variables.insert(found[1].into(), value.into());
            }
            continue;
        } else if let Some((names, rest)) = line.split_once(':') {
            // In a justfile, the words after the first are parameters.
            let names = names.trim_start_matches('@').split_whitespace();
            let count = if runner == "just" { 1 } else { MAX_NAMES };
            current = names.take(count).map(String::from).collect();
            let rest = rest.split('#').next().unwrap_or_default().trim_start_matches(':');
            let (needs, recipe) = rest.split_once(';').unwrap_or((rest, ""));
            let needs = needs.split_whitespace().filter(|_| !rest.contains('='));
            chain!(needs.map(|name| command(runner, [name])), [recipe.into()]).join("\n")
        } else {
            continue;
        };
        current.iter().for_each(|name| tasks.entry(name.clone()).or_default().push(script.clone()));
    }
    tasks
}

fn of_taskfile(task: &Value) -> Vec<String> {
    let needs = items(&task["deps"]).iter();
    let needs = needs.map(|it| command("task", [it.as_str().unwrap_or(text(&it["task"]))]));
    let commands = items(&task["cmds"]).iter().map(|it| match it["task"].as_str() {
        Some(name) => command("task", [name]),
        None => it.as_str().unwrap_or(text(&it["cmd"])).into(),
    });
    let short = chain!(strings(task), strings(&task["cmd"])).map(String::from);
    chain!(needs, commands, short).collect()
}

fn of_poe(task: &Value) -> Vec<String> {
    let sequence = chain!(items(task), items(&task["sequence"])).map(|it| match it.as_str() {
        Some(name) => format!("poe {name}"),
        None => text(&it["cmd"]).into(),
    });
    let own = [task, &task["cmd"], &task["shell"]].into_iter().filter_map(Value::as_str);
    chain!(sequence, own.map(String::from)).collect()
}
