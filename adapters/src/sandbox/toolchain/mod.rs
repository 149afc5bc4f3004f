//! Finding the host's toolchains, by way of PATH and of the version `managers`. Of a person's home,
//! a sandbox gets only those and the programs that the config names: `installation` says which files
//! belong to one, and `names` which programs are meant. The `selection` follows a repository's `pins`.

mod installation;
mod managers;
mod names;
mod pins;
mod selection;
#[cfg(test)]
mod tests;
mod version;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use installation::Finder;
use managers::{Manager, Managers};
pub use names::programs_in;
use pins::Pin;
use selection::Selection;

/// Each names a folder.
const HOMES: [&str; 3] = ["RUSTUP_HOME", "PYENV_ROOT", "JAVA_HOME"];
const VERSIONS: [&str; 2] = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION"];

#[derive(Default)]
pub(super) struct Toolchain {
    pub(super) paths: BTreeSet<PathBuf>,
    /// Each link with its target. A program finds its own files by following them.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
    /// What lies within `paths`, and is private.
    pub(super) private: BTreeSet<PathBuf>,
    pub(super) variables: BTreeMap<String, OsString>,
    /// What the repository asks for, and does not get.
    pub(super) missing: Vec<Pin>,
}

/// What Tollgate's own process was started with.
pub(super) struct Machine {
    /// Those on PATH.
    pub(super) folders: Vec<PathBuf>,
    pub(super) variables: BTreeMap<String, OsString>,
    pub(super) home: Option<PathBuf>,
}

impl Toolchain {
    /// `named` are the config's programs: files, or names to look for on PATH.
    pub(super) fn for_tree(named: &[PathBuf], tree: Option<PathBuf>) -> Self {
        Self::on(&Machine::here(), named, tree.as_deref())
    }

    /// All that decides, together with a repository's files, which toolchains it gets.
    pub(super) fn inventory() -> (BTreeMap<String, OsString>, Vec<PathBuf>) {
        let machine = Machine::here();
        let installed = Managers::of(&machine).installed.into_iter().map(|it| it.top);
        (Self::on(&machine, &[], None).variables, installed.collect())
    }

    pub(super) fn on(machine: &Machine, named: &[PathBuf], tree: Option<&Path>) -> Self {
        let (managers, pins) = (Managers::of(machine), tree.map(Pin::all_in).unwrap_or_default());
        let selection = Selection::new(machine, &managers, &pins);
        let folders = &selection.search_path();
        let mut variables = machine.variables.clone();
        variables.retain(|name, _| HOMES.contains(&&**name) || VERSIONS.contains(&&**name));
        // rustup's programs look in HOME, which will be another.
        variables.extend(machine.rustup_home().map(|it| ("RUSTUP_HOME".into(), it.into())));
        selection.set_variables(&mut variables);
        variables.insert("PATH".into(), env::join_paths(folders).unwrap_or_default());

        let mut finder = Finder::new(machine.home.as_deref(), folders);
        for root in HOMES.iter().filter_map(|name| variables.get(*name)) {
            finder.add_installation(Path::new(root));
        }
        if let Some(versions) = managers.root(Manager::Pyenv) {
            let selected = selection.pyenv_defaults();
            selected.iter().for_each(|name| finder.add_installation(&versions.join(name)));
        }
        for installed in selection.pinned.iter().copied().chain(selection.spare()) {
            finder.add_managed(&installed.top, &installed.folders());
        }
        for (manager, installs) in managers.roots.iter().filter(|(it, _)| it.is_general()) {
            finder.add_manager(*manager, installs);
        }
        for folder in folders {
            finder.add_folder_on_path(folder);
            // One that an earlier folder has too is never started.
            let is_first = |it: &PathBuf| {
                it.file_name().and_then(|name| look_up(folders, name.as_ref())).as_ref() == Some(it)
            };
            let programs = entries(folder).filter(|it| names::is_toolchain(it) && is_first(it));
            programs.for_each(|program| finder.add_program(&program));
        }
        for program in named {
            let found = if program.is_absolute() {
                Some(program.clone())
            } else {
                look_up(folders, program)
            };
            found.iter().for_each(|program| finder.add_program(program));
        }
        Self { variables, missing: selection.missing(), ..finder.finish() }
    }
}

impl Machine {
    fn here() -> Self {
        let path = env::var_os("PATH").filter(|path| !path.is_empty());
        let path = path.unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
        let named = env::vars_os().filter_map(|(name, it)| Some((name.into_string().ok()?, it)));
        Self {
            folders: env::split_paths(&path).filter(|folder| folder.is_absolute()).collect(),
            variables: named.collect(),
            home: env::home_dir(),
        }
    }

    fn folder(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    fn in_home(&self, path: &str) -> Option<PathBuf> {
        self.home.as_ref().map(|home| home.join(path))
    }

    fn rustup_home(&self) -> Option<PathBuf> {
        let beside_cargo = self.folders.iter().filter(|folder| folder.ends_with(".cargo/bin"));
        let homes = beside_cargo.filter_map(|folder| folder.ancestors().nth(2));
        let mut usual = homes.chain(self.home.as_deref()).map(|home| home.join(".rustup"));
        self.folder("RUSTUP_HOME").or_else(|| usual.find(|it| it.is_dir()))
    }
}

/// A name is looked for on PATH.
pub(super) fn locate(program: &str) -> Option<PathBuf> {
    match program.contains('/') {
        true => Some(program.into()).filter(|path: &PathBuf| is_program(path)),
        false => look_up(&search_path(), Path::new(program)),
    }
}

fn search_path() -> Vec<PathBuf> {
    let machine = Machine::here();
    Selection::new(&machine, &Managers::of(&machine), &[]).search_path()
}

fn look_up(folders: &[PathBuf], name: &Path) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).find(|path| is_program(path))
}

fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
