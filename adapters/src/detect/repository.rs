//! One commit's paths, and the texts of the few files that say how it builds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use tollgate_workflows::markdown::compile;

const MANIFESTS: &str = "package.json pyproject.toml setup.py setup.cfg requirements.txt Pipfile \
    manage.py Cargo.toml go.mod go.work pom.xml build.gradle build.gradle.kts settings.gradle \
    settings.gradle.kts";

/// Folders whose manifests are not those of the repository's own product.
static ASIDE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?ix) (^|/) ( [._][^/]* | node_modules | vendor(ed)? | third[-_]?party | 3rdparty
        | external | deps | ([^/]*[-_])?(examples?|samples?|demos?|fixtures?|playgrounds?|e2e|tests?)
        | test[-_]?data | docs? | documentation | website | bench(es|marks?)? | fuzz | templates?
        | tutorials? | scripts | hack | dist | build | target | venv | \{\{[^/]* ) (/|$)",
    )
});

const MAX_PROJECT_DEPTH: usize = 3;
const MAX_FOLDERS: usize = 64;

pub(super) struct Repository<'a> {
    pub(super) paths: BTreeSet<String>,
    pub(super) texts: BTreeMap<String, String>,
    /// Whether this machine has a program.
    pub(super) is_installed: &'a dyn Fn(&str) -> bool,
}

/// Names are relative to it. A file that is missing or cannot be parsed reads as empty.
#[derive(Clone, Copy)]
pub(super) struct Folder<'a> {
    repository: &'a Repository<'a>,
    /// The root's is empty.
    pub(super) path: &'a str,
}

impl Repository<'_> {
    pub(super) fn root(&self) -> Folder<'_> {
        Folder { repository: self, path: "" }
    }

    /// The outermost come first.
    pub(super) fn folders_with_manifests(&self) -> impl Iterator<Item = Folder<'_>> {
        let files = self.paths.iter().map(|path| split(path));
        let paths = files.filter(|(_, name)| is_among(name, MANIFESTS)).map(|(folder, _)| folder);
        let folders = paths.unique().map(|path| self.root().at(path));
        let folders = folders.filter(|it| it.depth() <= MAX_PROJECT_DEPTH && !is_aside(it.path));
        folders.sorted_by_key(|it| it.depth()).take(MAX_FOLDERS)
    }
}

impl<'a> Folder<'a> {
    /// Another folder, by its path from the root.
    pub(super) fn at(self, path: &'a str) -> Self {
        Self { path, ..self }
    }

    pub(super) fn depth(self) -> usize {
        self.path.split_terminator('/').count()
    }

    pub(super) fn is_within(self, outer: &str) -> bool {
        relative(self.path, outer).is_some()
    }

    pub(super) fn is_installed(self, program: &str) -> bool {
        (self.repository.is_installed)(program)
    }

    pub(super) fn has(self, name: &str) -> bool {
        join(self.path, name).is_some_and(|path| self.repository.paths.contains(&path))
    }

    /// The first of these names, which are separated by spaces.
    pub(super) fn first_of(self, names: &str) -> Option<&str> {
        names.split_whitespace().find(|name| self.has(name))
    }

    pub(super) fn has_folder(self, name: &str) -> bool {
        join(self.path, name).is_some_and(|path| self.files_under(&path).next().is_some())
    }

    /// Also those in its subfolders.
    pub(super) fn files(self) -> impl Iterator<Item = &'a str> {
        self.files_under(self.path)
    }

    fn files_under(self, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let start = if path.is_empty() { String::new() } else { format!("{path}/") };
        let paths = self.repository.paths.range(start.clone()..);
        paths.map_while(move |path| path.strip_prefix(&start))
    }

    /// The subfolders, at any depth, that have a file of this name whose text was read.
    pub(super) fn subfolders_with(self, name: &'a str) -> impl Iterator<Item = Self> {
        let files = self.repository.texts.keys().map(|path| split(path));
        let folders = files.filter(move |it| it.1 == name).map(move |it| self.at(it.0));
        folders.filter(move |it| it.path != self.path && it.is_within(self.path))
    }

    pub(super) fn text(self, name: &str) -> &'a str {
        let text = join(self.path, name).and_then(|path| self.repository.texts.get(&path));
        text.map_or("", String::as_str)
    }

    pub(super) fn json(self, name: &str) -> Value {
        serde_json::from_str(self.text(name)).unwrap_or_default()
    }

    pub(super) fn toml(self, name: &str) -> Value {
        toml::from_str(self.text(name)).unwrap_or_default()
    }

    pub(super) fn yaml(self, name: &str) -> Value {
        let options = serde_saphyr::options! { strict_booleans: true };
        serde_saphyr::from_str_with_options(self.text(name), options).unwrap_or_default()
    }
}

pub(super) fn is_aside(folder: &str) -> bool {
    ASIDE.is_match(folder)
}

/// Whether it is one of these words, which are separated by spaces.
pub(super) fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// The folder and the name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Gives `None` for a path that leaves the repository.
pub(super) fn join(folder: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::from_iter(folder.split_terminator('/'));
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

pub(super) fn relative<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The strings of a list, or the one string.
pub(super) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

/// Nothing unless it is a table.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}
