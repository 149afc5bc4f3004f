//! What a Python project declares, in whichever of the many files it does so.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::chain;
use regex::Regex;
use serde_json::Value;
use tollgate_workflows::markdown::compile;

use crate::detect::repository::{Folder, entries, split, strings};
use crate::detect::tasks::tox::ini;
use crate::json::{items, text};

const MAX_INCLUDES: usize = 16;

static QUOTED: LazyLock<Regex> = LazyLock::new(|| compile(r#"["']([^"'\n]+)["']"#));
/// A key of `extras_require` in `setup.py`, and its list if that is written out.
static EXTRA: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"\b(tests?|testing|dev|develop)(?:["']\]?\s*[:=]|=)\s*(\[(?:[^\[\]]|\[[^\]]*\])*\])?"#,
    )
});

/// Lists of requirements, by name.
pub(super) type Lists = BTreeMap<String, Vec<String>>;

pub(super) struct Manifest<'a> {
    pub(super) folder: Folder<'a>,
    pub(super) pyproject: Value,
    pub(super) dependencies: Vec<String>,
    pub(super) extras: Lists,
    /// Those of PEP 735.
    pub(super) groups: Lists,
}

impl<'a> Manifest<'a> {
    pub(super) fn read(folder: Folder<'a>) -> Self {
        let (pyproject, cfg) = (folder.toml("pyproject.toml"), ini(folder.text("setup.cfg")));
        let project = &pyproject["project"];
        let tables = [
            &project["optional-dependencies"],
            &pyproject["tool"]["poetry"]["extras"],
            &pyproject["tool"]["flit"]["metadata"]["requires-extra"],
            &cfg["options.extras_require"],
        ];
        let extras = tables.into_iter().flat_map(entries);
        let mut extras = Lists::from_iter(extras.map(|(name, list)| (name.into(), lines(list))));
        let script = Some(folder.text("setup.py")).filter(|it| it.contains("extras_require"));
        for found in EXTRA.captures_iter(script.unwrap_or_default()) {
            let list = QUOTED.captures_iter(found.get(2).map_or("", |list| list.as_str()));
            extras.entry(found[1].into()).or_default().extend(list.map(|it| it[1].to_owned()));
        }
        let groups = &pyproject["dependency-groups"];
        let groups = entries(groups).map(|(name, _)| (name.into(), group(groups, name))).collect();
        let dependencies = lines(&project["dependencies"]);
        Self { folder, pyproject, dependencies, extras, groups }
    }

    pub(super) fn tool(&self, name: &str) -> &Value {
        &self.pyproject["tool"][name]
    }

    /// An application often has a `[project]` that cannot be built.
    pub(super) fn is_package(&self) -> bool {
        let has = |key| self.pyproject.get(key).is_some();
        self.folder.has("setup.py")
            || has("build-system")
            || (has("project") && self.folder.has_folder("src"))
    }

    /// The lines of a requirements file, and of those that it includes.
    pub(super) fn requirements_in(&self, file: &str) -> Vec<String> {
        let (mut all, mut waiting) = (Vec::new(), vec![file.to_owned()]);
        for _ in 0..MAX_INCLUDES {
            let Some(file) = waiting.pop() else { break };
            for line in self.folder.text(&file).lines().map(str::trim) {
                match line.strip_prefix("-r") {
                    Some(other) => waiting.push(format!("./{}/{}", split(&file).0, other.trim())),
                    None => all.push(line.to_owned()),
                }
            }
        }
        all
    }

    /// What tools that pip knows nothing of would install for the tests: Hatch, PDM and Pipenv.
    pub(super) fn of_other_tools(&self) -> Vec<String> {
        let (hatch, pdm) = (&self.tool("hatch")["envs"], &self.tool("pdm")["dev-dependencies"]);
        let environments = ["default", "test", "hatch-test"].map(|name| &hatch[name]);
        let of_hatch = environments.map(|it| [&it["dependencies"], &it["extra-dependencies"]]);
        let lists = chain!(of_hatch.concat(), ["test", "tests", "testing"].map(|name| &pdm[name]));
        let pipfile = self.folder.toml("Pipfile");
        let of_pipenv = chain!(entries(&pipfile["packages"]), entries(&pipfile["dev-packages"]));
        let of_pipenv = of_pipenv.filter_map(|(name, wanted)| {
            let version = wanted.as_str().or(wanted["version"].as_str())?;
            Some(format!("{name}{}", version.trim_start_matches('*')))
        });
        lists.flat_map(lines).chain(of_pipenv).collect()
    }
}

fn lines(list: &Value) -> Vec<String> {
    let lines = strings(list).into_iter().flat_map(str::lines).map(str::trim);
    lines.filter(|line| !line.is_empty()).map(String::from).collect()
}

/// With the groups that it includes.
fn group(groups: &Value, name: &str) -> Vec<String> {
    let (mut all, mut waiting) = (Vec::new(), vec![name]);
    for _ in 0..MAX_INCLUDES {
        let Some(name) = waiting.pop() else { break };
        all.extend(lines(&groups[name]));
        let included = items(&groups[name]).iter().filter_map(|it| it.get("include-group"));
        waiting.extend(included.map(text));
    }
    all
}

/// The package that a requirement such as `Pytest_Cov>=4` names, as indexes spell it.
pub(super) fn name_in(requirement: &str) -> String {
    let name = requirement.chars().take_while(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c));
    String::from_iter(name).to_lowercase().replace(['_', '.'], "-")
}

/// What the brackets of `.[a,b]` hold.
pub(super) fn extras_in(requirement: &str) -> impl Iterator<Item = &str> {
    let inner = requirement.split(['[', ']']).nth(1).unwrap_or_default();
    inner.split(',').map(str::trim).filter(|name| !name.is_empty())
}
