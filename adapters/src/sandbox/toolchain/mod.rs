//! Finding the host's toolchains by way of PATH. Of a person's home, a sandbox gets only those and
//! the programs that the config names: `installation` says which files belong to one, and `names`
//! which programs are meant.

mod installation;
mod names;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use installation::Finder;
pub use names::programs_in;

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
}

impl Toolchain {
    /// `named` are the config's programs: files, or names to look for on PATH.
    pub(super) fn find(named: &[PathBuf]) -> Self {
        let variables = HOMES.iter().chain(&VERSIONS);
        let variables = variables.filter_map(|name| Some((name.to_string(), env::var_os(name)?)));
        Self::among(&search_path(), variables.collect(), env::home_dir().as_deref(), named)
    }

    pub(super) fn among(
        folders: &[PathBuf],
        mut variables: BTreeMap<String, OsString>,
        home: Option<&Path>,
        named: &[PathBuf],
    ) -> Self {
        // rustup's programs look in HOME, which will be another.
        let beside_cargo = folders.iter().filter(|folder| folder.ends_with(".cargo/bin"));
        let homes = beside_cargo.filter_map(|folder| folder.ancestors().nth(2)).chain(home);
        if let Some(rustup) = homes.map(|home| home.join(".rustup")).find(|it| it.is_dir()) {
            variables.entry("RUSTUP_HOME".into()).or_insert(rustup.into());
        }
        let mut finder = Finder::new(home, folders);
        for root in HOMES.iter().filter_map(|name| variables.get(*name)) {
            finder.add_installation(Path::new(root));
        }
        let pyenv = variables.get("PYENV_ROOT").map(PathBuf::from);
        if let Some(root) = pyenv.or(home.map(|home| home.join(".pyenv"))) {
            let selected =
                variables.get("PYENV_VERSION").and_then(|it| it.to_str()).map(String::from);
            let selected = selected.or_else(|| fs::read_to_string(root.join("version")).ok());
            for version in
                selected.iter().flat_map(|it| it.split([':', '\n'])).filter(|it| !it.is_empty())
            {
                finder.add_installation(&root.join("versions").join(version));
            }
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
        variables.insert("PATH".into(), env::join_paths(folders).unwrap_or_default());
        Self { variables, ..finder.finish() }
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
    let path = env::var_os("PATH").filter(|path| !path.is_empty());
    let path = path.unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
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
