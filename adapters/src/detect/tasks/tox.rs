//! tox's default environment, and the INI files that Python's tools share.

use std::sync::LazyLock;

use itertools::{Itertools, chain};
use regex::{Captures, Regex};
use serde_json::{Map, Value};
use tollgate_workflows::markdown::compile;

use crate::detect::repository::{Folder, strings};
use crate::detect::shell::command;
use crate::detect::step::Step;
use crate::json::{items, text};

const MAX_REFERENCES: usize = 8;

/// Such as `{[base]deps}`, for a value of another section.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| compile(r"\{\[([^\]]+)\](\w+)\}"));
/// These stand for their default, if they have one.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\{(?:posargs|env:\w+)(?::([^{}]*))?\}|\{tox(?:inidir|_root)\}(?:/|\{/\})")
});

/// What tox does to run the tests, as steps: a `pip install`, and then its commands.
pub(in crate::detect) fn test_steps(folder: Folder, call: &Step) -> Vec<Step> {
    let sections = ini(folder.text("tox.ini"));
    let tables = [
        sections["testenv"].clone(),
        folder.toml("tox.toml")["env_run_base"].clone(),
        folder.toml("pyproject.toml")["tool"]["tox"]["env_run_base"].clone(),
    ];
    let Some(table) = tables.iter().find(|table| table.is_object()) else { return Vec::new() };
    let lines = |key: &str| {
        let value = strings(&table[key]).join("\n");
        let value = REFERENCE.replacen(&value, MAX_REFERENCES, |found: &Captures| {
            text(&sections[&found[1]][&found[2]]).to_owned()
        });
        let value = PLACEHOLDER.replace_all(&value, "$1");
        Vec::from_iter(value.lines().filter_map(for_tests).map(String::from))
    };
    let names = |key: &str| lines(key).join(",").replace(' ', "");

    let mut install = Vec::from(["pip", "install"].map(String::from));
    for line in lines("deps") {
        match line.strip_prefix("-r") {
            Some(file) => install.extend(["-r".into(), file.trim().into()]),
            None if line.starts_with('-') => {}
            None => install.push(line),
        }
    }
    install.push(format!(".[{}]", names("extras")));
    install
        .extend(names("dependency_groups").split_terminator(',').map(|it| format!("--group={it}")));

    let mut place = call.clone();
    for line in chain!(lines("setenv"), lines("set_env")).filter(|line| !line.contains('{')) {
        line.split_once('=').iter().for_each(|(name, value)| place.set(name.trim(), value.trim()));
    }
    let as_lists = items(&table["commands"]).iter().map(|words| command("", strings(words)));
    let script = chain!(lines("commands"), as_lists).join("\n").replace("{envpython}", "python");
    // Any other placeholder is not known here, like a variable of the shell.
    let script = script.replace("{env_python}", "python").replace('{', "${");
    chain!([Step { words: install, ..call.with(&[]) }], place.script(&script)).collect()
}

/// A line such as `py39: mock` counts only for the environments that it names.
fn for_tests(line: &str) -> Option<&str> {
    let line = line.split(" #").next()?.trim();
    let is_condition = |it: &str| it.chars().all(|c| c.is_alphanumeric() || "!-,{}._".contains(c));
    match line.split_once(": ").filter(|(condition, _)| is_condition(condition)) {
        Some((condition, rest)) => {
            let holds = |factor: &str| factor.starts_with('!') || factor.starts_with("test");
            condition.split(',').any(|it| it.split('-').all(holds)).then_some(rest.trim())
        }
        None => Some(line).filter(|line| !line.is_empty()),
    }
}

/// The sections with their values, each of which may have several lines.
pub(in crate::detect) fn ini(file: &str) -> Value {
    let (mut sections, mut section, mut key) = (Map::new(), "", "");
    let file = file.replace("\\\n", " ");
    for line in file.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut added = line;
        if let Some(name) = line.trim_end().strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            (section, key) = (name, "");
            continue;
        } else if !line.starts_with(char::is_whitespace) {
            let Some((name, value)) = line.split_once('=') else { continue };
            (key, added) = (name.trim(), value);
        }
        match &mut sections.entry(section).or_insert(Value::Null)[key] {
            Value::String(value) => value.extend(["\n", added.trim()]),
            empty => *empty = added.trim().into(),
        }
    }
    sections.into()
}
