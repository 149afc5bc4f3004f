//! Finding the host's toolchains by way of PATH, without taking in the home folder around them.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Programs that need the rest of their installation.
const PROGRAMS: [&str; 17] = [
    "git", "cc", "cargo", "rustc", "node", "npm", "pnpm", "yarn", "bun", "python", "python3", "uv",
    "java", "mvn", "gradle", "go", "ruby",
];

/// Each names a folder.
const HOMES: [&str; 3] = ["RUSTUP_HOME", "PYENV_ROOT", "JAVA_HOME"];
const VERSIONS: [&str; 2] = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION"];

pub(super) struct Toolchain {
    pub(super) paths: BTreeSet<PathBuf>,
    pub(super) variables: BTreeMap<String, OsString>,
}

impl Toolchain {
    pub(super) fn find(more_programs: &[PathBuf]) -> Self {
        let variables = HOMES.iter().chain(&VERSIONS);
        let variables = variables.filter_map(|name| Some((name.to_string(), env::var_os(name)?)));
        Self::among(&search_path(), variables.collect(), env::home_dir().as_deref(), more_programs)
    }

    pub(super) fn among(
        folders: &[PathBuf],
        mut variables: BTreeMap<String, OsString>,
        home: Option<&Path>,
        more_programs: &[PathBuf],
    ) -> Self {
        // rustup's programs look in HOME, which will be another.
        let beside_cargo = folders.iter().filter(|folder| folder.ends_with(".cargo/bin"));
        let homes = beside_cargo.filter_map(|folder| folder.ancestors().nth(2)).chain(home);
        if let Some(rustup) = homes.map(|home| home.join(".rustup")).find(|it| it.is_dir()) {
            variables.entry("RUSTUP_HOME".into()).or_insert(rustup.into());
        }
        let mut paths: BTreeSet<_> = folders.iter().cloned().collect();
        paths.extend(HOMES.iter().filter_map(|name| variables.get(*name)).map(PathBuf::from));
        let shims = folders.iter().filter(|folder| folder.ends_with("shims"));
        paths.extend(shims.filter_map(|folder| folder.parent()).map(PathBuf::from));
        let programs = PROGRAMS.iter().filter_map(|name| look_up(folders, name));
        for program in programs.chain(more_programs.iter().cloned()) {
            let real = program.canonicalize().ok();
            paths.extend(real.iter().chain([&program]).map(|path| installation(path, home)));
        }
        let real: Vec<_> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        paths.extend(real);
        paths.retain(|path| path.is_absolute() && path.exists() && !is_personal(path, home));
        variables.insert("PATH".into(), env::join_paths(folders).unwrap_or_default());
        Self { paths, variables }
    }
}

/// A name is looked for on PATH.
pub(super) fn locate(program: &str) -> Option<PathBuf> {
    match program.contains('/') {
        true => Some(program.into()).filter(|path: &PathBuf| is_program(path)),
        false => look_up(&search_path(), program),
    }
}

fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").filter(|path| !path.is_empty());
    let path = path.unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

fn look_up(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).find(|path| is_program(path))
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0)
}

/// The packages that a program lies among, or the folder with its `bin` and `lib`, or itself. So
/// `~/.cargo`, which has no `lib` but has Cargo's credentials, is not taken.
fn installation(program: &Path, home: Option<&Path>) -> PathBuf {
    let packages = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    let prefix = program.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent);
    let prefix = prefix.filter(|prefix| {
        ["lib", "libexec"].iter().any(|name| prefix.join(name).is_dir())
            && !prefix.join(".git").exists()
            && !is_personal(prefix, home)
    });
    packages.or(prefix).unwrap_or(program).into()
}

/// Whether showing it would show much more than programs.
fn is_personal(path: &Path, home: Option<&Path>) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or(path.into());
    let path = real(path);
    ["/", "/tmp", "/run", "/var", "/etc", "/home"].iter().any(|shared| path == Path::new(shared))
        || home.is_some_and(|home| real(home).join(".local/share").starts_with(&path))
}
