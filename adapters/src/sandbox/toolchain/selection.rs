//! A sandbox's PATH, and the variables that go with it, for the versions that a repository asks for.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use super::managers::{Installed, Manager, Managers};
use super::pins::Pin;
use super::{Machine, entries, name_of, version};

/// Distributions keep PostgreSQL's server off PATH, each version in a folder that starts so.
const POSTGRESQL: [(&str, &str); 2] = [("/usr/lib/postgresql", ""), ("/usr", "pgsql-")];

pub(super) struct Selection<'a> {
    machine: &'a Machine,
    managers: &'a Managers,
    pins: &'a [Pin],
    pub(super) pinned: Vec<&'a Installed>,
    defaults: Vec<&'a Installed>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(machine: &'a Machine, managers: &'a Managers, pins: &'a [Pin]) -> Self {
        let chosen = |pins: &[Pin]| -> Vec<&'a Installed> {
            let wanted = pins.iter().flat_map(|pin| pin.versions.iter().map(move |it| (pin, it)));
            wanted.filter_map(|(pin, version)| managers.choose(&pin.tool, version)).collect()
        };
        Self { machine, managers, pins, pinned: chosen(pins), defaults: chosen(&managers.defaults) }
    }

    /// What is on PATH after everything else, the newest first. There uv, Poetry and tox find the
    /// Python that a project needs, and a tool without a default version is found at all.
    pub(super) fn spare(&self) -> impl Iterator<Item = &'a Installed> + use<'a> {
        let installed = self.managers.installed.iter();
        let spare = installed.filter(|it| it.manager.is_general() || it.tool == "python");
        spare.sorted_by_key(|it| std::cmp::Reverse(version::rank(&it.version)))
    }

    /// The repository's versions come first. The shims of mise and asdf give way to the person's own.
    pub(super) fn search_path(&self) -> Vec<PathBuf> {
        let folders_of = |all: &[&Installed]| {
            // rustup's programs choose by a variable.
            let all = all.iter().filter(|it| it.manager != Manager::Rustup);
            Vec::from_iter(all.flat_map(|it| it.folders()))
        };
        let defaults = folders_of(&self.defaults);
        let is_shims = |it: &Path| it.ends_with("shims") && it.with_file_name("installs").is_dir();
        let given = self.machine.folders.iter().flat_map(|folder| match is_shims(folder) {
            true => defaults.clone(),
            false => vec![folder.clone()],
        });
        let spare = folders_of(&Vec::from_iter(self.spare()));
        let all = chain!(folders_of(&self.pinned), given, defaults.clone(), spare, postgresql());
        all.filter(|folder| !folder.to_string_lossy().contains(':')).unique().collect()
    }

    /// Those for which a manager has the tool, but in no version that fits.
    pub(super) fn missing(&self) -> Vec<Pin> {
        let is_missing = |pin: &&Pin| {
            self.managers.installed.iter().any(|it| it.tool == pin.tool)
                && !self.pinned.iter().any(|it| it.tool == pin.tool)
                && !pin.versions.iter().any(|version| version == "system")
        };
        self.pins.iter().filter(is_missing).cloned().collect()
    }

    pub(super) fn set_variables(&self, variables: &mut BTreeMap<String, OsString>) {
        let of_tool =
            |all: &[&'a Installed], tool: &str| all.iter().copied().find(|it| it.tool == tool);
        if let Some(rust) = of_tool(&self.pinned, "rust").filter(|it| it.manager == Manager::Rustup)
        {
            // With the file alone, rustup would try to install the components that it lists.
            variables.insert("RUSTUP_TOOLCHAIN".into(), name_of(&rust.top).into());
        }
        let default_java =
            of_tool(&self.defaults, "java").filter(|_| !variables.contains_key("JAVA_HOME"));
        if let Some(java) = of_tool(&self.pinned, "java").or(default_java) {
            variables.insert("JAVA_HOME".into(), java.top.clone().into());
        }
        // pyenv's shims read `.python-version` too, and all of them fail if pyenv lacks that version.
        if self.pins.iter().any(|pin| pin.tool == "python")
            && self.managers.root(Manager::Pyenv).is_some()
        {
            let pinned = self.pinned.iter().filter(|it| it.manager == Manager::Pyenv);
            let mut all = chain!(pinned.map(|it| name_of(&it.top)), self.pyenv_defaults());
            let all = Some(all.join(":")).filter(|all| !all.is_empty());
            variables.insert("PYENV_VERSION".into(), all.unwrap_or("system".into()).into());
        }
        if let Some(installs) = self.managers.root(Manager::Mise) {
            variables.insert("MISE_INSTALLS_DIR".into(), installs.into());
            variables.insert("MISE_OFFLINE".into(), "1".into());
        }
        if let Some(data) = self.managers.root(Manager::Asdf).and_then(Path::parent) {
            variables.insert("ASDF_DATA_DIR".into(), data.into());
        }
    }

    /// The names that the person has chosen, which may be those of virtual environments.
    pub(super) fn pyenv_defaults(&self) -> Vec<String> {
        let set = self.machine.variables.get("PYENV_VERSION").and_then(|it| it.to_str());
        let file = || {
            fs::read_to_string(self.managers.root(Manager::Pyenv)?.with_file_name("version")).ok()
        };
        let names = set.map(String::from).or_else(file).unwrap_or_default();
        names.split([':', '\n']).filter(|name| !name.is_empty()).map(String::from).collect()
    }
}

fn postgresql() -> Option<PathBuf> {
    let versions = POSTGRESQL.iter().flat_map(|(folder, start)| {
        entries(Path::new(folder)).filter(move |it| name_of(it).starts_with(start))
    });
    let servers = versions.filter(|it| it.join("bin/postgres").exists());
    servers.max_by_key(|it| version::rank(&name_of(it))).map(|it| it.join("bin"))
}
