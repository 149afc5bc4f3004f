//! Which extras, groups, requirements files and packages the tests need.

use std::collections::BTreeSet;

use itertools::chain;

use super::manifest::{Lists, Manifest, extras_in, name_in};
use crate::detect::repository::is_among;
use crate::detect::shell::is_literal;
use crate::detect::step::Step;

/// The usual names of a list for tests. One of the second kind counts only if there is none of the
/// first, since it mostly holds much more.
const USUAL_NAMES: [&str; 2] = ["test tests testing", "dev develop development"];
/// CI installs these for its own work.
const CI_TOOLS: &str = "pip setuptools wheel build twine tox nox hatch poetry pdm pipenv uv flit \
    virtualenv pre-commit codecov coveralls";
const PIP_OPTIONS_WITH_VALUES: &str = "-r --requirement -c --constraint --group -i --index-url \
    --extra-index-url -f --find-links --no-binary --only-binary --upgrade-strategy --python -p \
    --resolution --extra -t --target --progress-bar";

#[derive(Default)]
pub(super) struct Needs {
    pub(super) extras: BTreeSet<String>,
    pub(super) groups: BTreeSet<String>,
    pub(super) files: BTreeSet<String>,
    pub(super) packages: BTreeSet<String>,
}

impl Needs {
    /// `steps` are those of a job that runs the tests.
    pub(super) fn of(manifest: &Manifest, steps: &[&Step]) -> Self {
        let mut needs = Self::default();
        steps.iter().for_each(|step| needs.add(manifest, step));
        needs
            .extras
            .retain(|name| manifest.extras.contains_key(name) || manifest.folder.has("setup.py"));
        needs.files.retain(|file| manifest.folder.has(file));
        let has_lists =
            !(needs.extras.is_empty() && needs.groups.is_empty() && needs.files.is_empty());
        if !has_lists || !needs.provides(manifest, "pytest") {
            needs.add_usual(manifest, has_lists);
        }
        needs
    }

    fn add(&mut self, manifest: &Manifest, step: &Step) {
        let first = step.words.first().map_or("", String::as_str);
        let is_pip =
            step.has("install") && (step.program().starts_with("pip") || step.runs("uv", "pip"));
        if !is_pip && !is_among(first, "uv poetry pdm") {
            return;
        }
        // The options after `uv run PROGRAM` are that program's.
        let own = step.words.len() - if step.has("run") { step.tool().1.len() } else { 0 };
        let step = &step.with(&Vec::from_iter(step.words.iter().take(own).map(String::as_str)));
        let names = |options| {
            let values = step.values(options).into_iter().flat_map(|it| it.split([',', ' ']));
            Vec::from_iter(values.filter(|name| !name.is_empty()).map(String::from))
        };
        self.extras.extend(names("--extra --extras -E"));
        self.groups.extend(names(if first == "poetry" { "--with" } else { "--group" }));
        // Some extras or groups may exclude each other.
        if manifest.tool("uv").get("conflicts").is_none() {
            let all = |option, lists: &Lists| {
                Vec::from_iter(lists.keys().filter(|_| step.has(option)).cloned())
            };
            self.extras.extend(all("--all-extras", &manifest.extras));
            self.groups.extend(all("--all-groups", &manifest.groups));
        }
        if is_pip {
            self.add_pip_install(step);
        }
    }

    fn add_pip_install(&mut self, step: &Step) {
        self.files.extend(step.values("-r --requirement").into_iter().map(String::from));
        let mut words = step.words.iter().skip_while(|word| *word != "install").skip(1);
        while let Some(word) = words.next() {
            let name = name_in(word);
            let is_tool = is_among(&name, CI_TOOLS) || name.starts_with("tox-");
            if is_among(word, PIP_OPTIONS_WITH_VALUES) {
                words.next();
            } else if word.starts_with(".[") || word.starts_with("-e.[") {
                self.extras.extend(extras_in(word).filter(|it| is_literal(it)).map(String::from));
            } else if is_from_an_index(word) && !is_tool {
                self.packages.insert(word.clone());
            }
        }
    }

    fn add_usual(&mut self, manifest: &Manifest, only_for_tests: bool) {
        self.packages
            .extend(manifest.of_other_tools().into_iter().filter(|it| is_from_an_index(it)));
        for names in USUAL_NAMES.iter().take(if only_for_tests { 1 } else { 2 }) {
            let among = |lists: &Lists| {
                Vec::from_iter(lists.keys().filter(|it| is_among(it, names)).cloned())
            };
            let (extras, groups) = (among(&manifest.extras), among(&manifest.groups));
            let files = names.split_whitespace().flat_map(|name| {
                [
                    format!("requirements-{name}.txt"),
                    format!("requirements_{name}.txt"),
                    format!("{name}-requirements.txt"),
                    format!("{name}_requirements.txt"),
                    format!("requirements/{name}.txt"),
                    format!("{name}/requirements.txt"),
                ]
            });
            let files = Vec::from_iter(files.filter(|file| manifest.folder.has(file)));
            let is_found = !(extras.is_empty() && groups.is_empty() && files.is_empty());
            self.extras.extend(extras);
            self.groups.extend(groups);
            self.files.extend(files);
            if is_found {
                break;
            }
        }
        let plain = manifest.folder.first_of("requirements.txt requirements/base.txt");
        self.files.extend(plain.filter(|_| !only_for_tests).map(String::from));
    }

    /// Every requirement that installing these brings, as far as the files show it.
    pub(super) fn requirements(&self, manifest: &Manifest) -> Vec<String> {
        let of = |names: &BTreeSet<String>, lists: &Lists| {
            Vec::from_iter(names.iter().filter_map(|name| lists.get(name)).flatten().cloned())
        };
        let mut all = Vec::from_iter(chain!(
            manifest.dependencies.clone(),
            of(&self.extras, &manifest.extras),
            of(&self.groups, &manifest.groups),
            self.files.iter().flat_map(|file| manifest.requirements_in(file)),
            self.packages.clone(),
        ));
        // A list may name more of the project's own extras.
        let own = name_in(manifest.pyproject["project"]["name"].as_str().unwrap_or("."));
        let naming = all.iter().filter(|it| it.starts_with("-e .[") || name_in(it) == own);
        let named = naming.flat_map(|it| extras_in(it)).map(String::from).collect();
        all.extend(of(&named, &manifest.extras));
        all
    }

    fn provides(&self, manifest: &Manifest, package: &str) -> bool {
        self.requirements(manifest).iter().any(|it| name_in(it) == package)
    }
}

/// Anything else is an option, a path, an address or a placeholder.
pub(super) fn is_from_an_index(requirement: &str) -> bool {
    requirement.starts_with(|c: char| c.is_ascii_alphabetic())
        && is_literal(requirement)
        && !requirement.contains(['/', '{', '@', ':'])
        && !requirement.ends_with(".whl")
}
