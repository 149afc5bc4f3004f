//! Filling a project's `.venv` with uv, Poetry or pip.

use itertools::{Itertools, chain};
use serde_json::Value;

use super::manifest::{Manifest, name_in};
use super::needs::{Needs, is_from_an_index};
use crate::detect::repository::{entries, strings};
use crate::detect::shell::command;
use crate::detect::step::Step;
use crate::json::text;

const PIP: &str = ".venv/bin/pip install";

pub(super) struct Installation {
    pub(super) bootstrap: Option<String>,
    pub(super) commands: Vec<String>,
    /// What the commands install, as far as the files show it.
    requirements: Vec<String>,
    is_locked: bool,
    /// Installs more packages.
    installer: String,
}

impl Installation {
    pub(super) fn of(manifest: &Manifest, needs: Needs, ci: &[&Step]) -> Self {
        let folder = manifest.folder;
        let is_of_poetry = manifest.tool("poetry").is_object();
        if !folder.has("pyproject.toml") {
            with_pip(manifest, needs)
        } else if folder.has("uv.lock") {
            with_uv(manifest, needs, ci)
        } else if folder.has("poetry.lock") || is_of_poetry {
            with_poetry(manifest, needs)
        } else if manifest.tool("uv").is_object() && needs.files.is_empty() {
            with_uv(manifest, needs, ci)
        } else {
            with_pip(manifest, needs)
        }
    }

    pub(super) fn has(&self, package: &str) -> bool {
        self.requirements.iter().any(|it| name_in(it) == package)
    }

    /// Whether it is the version that the team uses.
    pub(super) fn has_pinned(&self, package: &str) -> bool {
        let is_pinned = |requirement: &str| self.is_locked || requirement.contains("==");
        self.requirements.iter().any(|it| name_in(it) == package && is_pinned(it))
    }

    pub(super) fn add(&mut self, packages: &[&str]) {
        let missing = Vec::from_iter(packages.iter().filter(|package| !self.has(package)));
        if !missing.is_empty() {
            self.commands.push(command(&self.installer, missing));
        }
    }
}

/// Gives the command that installs a missing tool, and how the tool is started. It gets a virtual
/// environment of its own, since pip may not write to the system's Python.
fn tool(manifest: &Manifest, name: &str) -> (Option<String>, String) {
    if manifest.folder.is_installed(name) {
        return (None, name.into());
    }
    let install = format!("cd && python3 -m venv {name} && {name}/bin/pip install {name}");
    (Some(install), format!("~/{name}/bin/{name}"))
}

fn with_uv(manifest: &Manifest, needs: Needs, ci: &[&Step]) -> Installation {
    let (folder, settings) = (manifest.folder, manifest.tool("uv"));
    let (bootstrap, uv) = tool(manifest, "uv");
    let is_locked = folder.has("uv.lock");
    // Where CI does not insist on it, the lock file is often a little out of date.
    let insists = |step: &&Step| step.has("--locked") || step.env.contains_key("UV_LOCKED");
    let lock = if ci.is_empty() || ci.iter().any(insists) { "--locked" } else { "--frozen" };
    let mut options = Vec::from_iter(is_locked.then_some(lock));
    options.extend(settings.get("workspace").map(|_| "--all-packages"));
    // uv would download the pinned Python, which a sandbox cannot do.
    if folder.has(".python-version") {
        let allowed = manifest.pyproject["project"]["requires-python"].as_str();
        options.extend(["--python", allowed.unwrap_or("3")]);
    }

    let by_default = settings.get("default-groups").map_or(vec!["dev"], strings);
    let is_default =
        |group: &str| by_default.contains(&group) || settings["default-groups"] == "all";
    let groups =
        needs.groups.iter().filter(|it| manifest.groups.contains_key(*it) && !is_default(it));
    options.extend(groups.flat_map(|group| ["--group", group]));
    match needs.extras.len() {
        count if count > 2 && count == manifest.extras.len() => options.push("--all-extras"),
        _ => options.extend(needs.extras.iter().flat_map(|extra| ["--extra", extra])),
    }
    let commands = vec![command(&format!("{uv} sync"), options)];

    let mut groups = needs.groups;
    groups.extend(manifest.groups.keys().filter(|group| is_default(group)).cloned());
    let mut requirements =
        Needs { extras: needs.extras, groups, ..Needs::default() }.requirements(manifest);
    requirements.extend(strings(&settings["dev-dependencies"]).into_iter().map(String::from));
    let installer = format!("{uv} pip install --python .venv");
    Installation { bootstrap, commands, requirements, is_locked, installer }
}

fn with_poetry(manifest: &Manifest, needs: Needs) -> Installation {
    let settings = manifest.tool("poetry");
    let (bootstrap, poetry) = tool(manifest, "poetry");
    let is_optional = |name: &str| settings["group"][name]["optional"] == true;
    let is_wanted =
        |name: &str| needs.groups.contains(name) || name.starts_with("test") || name == "dev";
    let optional =
        entries(&settings["group"]).map(|it| it.0).filter(|it| is_optional(it) && is_wanted(it));
    let mut options = Vec::from_iter(optional.flat_map(|group| ["--with", group]));
    options.extend(needs.extras.iter().flat_map(|extra| ["--extras", extra]));
    options.extend((!has_own_package(manifest)).then_some("--no-root"));
    let install = format!("POETRY_VIRTUALENVS_IN_PROJECT=true {poetry} install");
    let commands = vec![command(&install, options)];

    let is_installed = |name: &str| !is_optional(name) || is_wanted(name);
    let tables =
        entries(&settings["group"]).filter(|it| is_installed(it.0)).map(|it| &it.1["dependencies"]);
    let tables = chain!(tables, [&settings["dependencies"], &settings["dev-dependencies"]]);
    let required = tables.flat_map(entries).filter(|(_, wanted)| wanted["optional"] != true);
    let groups = manifest.groups.keys().filter(|group| is_installed(group)).cloned().collect();
    let standard = Needs { extras: needs.extras.clone(), groups, ..Needs::default() };
    let requirements =
        chain!(required.map(|it| it.0.to_owned()), standard.requirements(manifest)).collect();
    let is_locked = manifest.folder.has("poetry.lock");
    Installation { bootstrap, commands, requirements, is_locked, installer: PIP.into() }
}

/// Poetry 2 fails on an application that has no package of the project's name.
fn has_own_package(manifest: &Manifest) -> bool {
    let (folder, settings) = (manifest.folder, manifest.tool("poetry"));
    let name = manifest.pyproject["project"].get("name").unwrap_or(&settings["name"]);
    let module = name_in(text(name)).replace('-', "_");
    let is_there = |path: &String| folder.has_folder(path) || folder.has(&format!("{path}.py"));
    let backend = text(&manifest.pyproject["build-system"]["build-backend"]);
    settings["package-mode"] == Value::Bool(false)
        || settings.get("packages").is_some()
        || !(backend.is_empty() || backend.starts_with("poetry"))
        || [format!("src/{module}"), module].iter().any(is_there)
}

fn with_pip(manifest: &Manifest, needs: Needs) -> Installation {
    // pyenv's `python3` fails in a folder that pins a version which is not installed.
    let is_pinned =
        [manifest.folder, manifest.folder.at("")].iter().any(|it| it.has(".python-version"));
    let create = match is_pinned {
        true => r#"{ python3 -m venv .venv || (cd && python3 -m venv "$OLDPWD/.venv"); }"#,
        false => "python3 -m venv .venv",
    };
    let mut commands = vec![create.to_owned()];
    let groups = Vec::from_iter(needs.groups.iter().filter(|it| manifest.groups.contains_key(*it)));
    if !groups.is_empty() {
        commands.push(format!("{PIP} 'pip>=25.1'"));
    }

    let mut arguments = Vec::<String>::new();
    if manifest.is_package() {
        let extras =
            (!needs.extras.is_empty()).then(|| format!("[{}]", needs.extras.iter().join(",")));
        arguments.extend(["-e".into(), format!(".{}", extras.unwrap_or_default())]);
    } else {
        let extras = needs.extras.iter().filter_map(|extra| manifest.extras.get(extra)).flatten();
        let listed = chain!(&manifest.dependencies, extras);
        arguments.extend(listed.filter(|it| is_from_an_index(it)).cloned());
    }
    arguments.extend(groups.into_iter().flat_map(|group| ["--group".into(), group.clone()]));
    arguments.extend(needs.packages.iter().cloned());
    commands.extend((!arguments.is_empty()).then(|| command(PIP, arguments)));
    // Each file gets a command of its own, since pip cannot mix files that have hashes with others.
    // Its pinned versions are often old, and have no wheel.
    commands.extend(
        needs.files.iter().map(|file| command(PIP, ["--only-binary", ":none:", "-r", file])),
    );
    let requirements = needs.requirements(manifest);
    Installation {
        bootstrap: None,
        commands,
        requirements,
        is_locked: false,
        installer: PIP.into(),
    }
}
