//! The files that a program needs. Outside a home that is its whole installation. Inside one it is
//! only the parts that installations are known to have, since people keep tokens beside those.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::managers::Manager;
use super::{Toolchain, entries, look_up, name_of};

/// The parts of an installation, by what needs them.
const PARTS: [&str; 4] = [
    "bin sbin lib lib32 lib64 libexec include share ssl pyvenv.cfg x86_64-conda-linux-gnu \
     aarch64-conda-linux-gnu compiler_compat",
    // The JDK, Maven and .NET.
    "boot jmods jre release host sdk shared packs",
    // Programs that are made of packages.
    "node_modules package.json dist vendor assets resources templates",
    // pyenv, rbenv and their like.
    "shims plugins version pyenv.d rbenv.d nodenv.d goenv.d",
];
/// More parts of Go's and of rustup's, each after a folder that only such an installation has.
const OWN_PARTS: [(&str, &str); 2] = [
    ("pkg/tool", "pkg src api misc go.env VERSION"),
    ("toolchains", "toolchains settings.toml update-hashes downloads tmp"),
];
/// What only an installation has beside a script, and the starts of names in its `lib`.
const INSTALLATION_SIGNS: &str = "pyvenv.cfg conda-meta release libexec shims installs bin/cache";
const RUNTIMES: [&str; 6] = ["python", "node_modules", "ruby", "perl", "erlang", "elixir"];
/// What asdf needs beside its installations. Its shell version keeps its own program there too.
const ASDF_PARTS: &str = "bin lib plugins shims defaults help.txt version.txt";
/// Where mise notes how it has installed a tool.
const MISE_RECORDS: [&str; 3] = [".mise-installs.toml", ".mise.backend", ".mise.backend.toml"];
/// In Maven's `conf`, with the passwords for its repositories.
const PRIVATE_SETTINGS: [&str; 2] = ["settings.xml", "settings-security.xml"];

/// Folders on PATH that a package manager fills, and a person does not.
const MANAGED: [&str; 12] = [
    ".cargo/bin",
    "cargo/bin",
    "go/bin",
    ".bun/bin",
    ".deno/bin",
    ".yarn/bin",
    ".volta/bin",
    ".ghcup/bin",
    ".cabal/bin",
    ".dotnet/tools",
    ".local/share/pnpm",
    "node_modules/.bin",
];

const SHARED_FOLDERS: [&str; 6] = ["/", "/tmp", "/run", "/var", "/etc", "/home"];
/// Looked for in each folder that is shown of a home.
const CREDENTIALS: &str = ".env .envrc .netrc .npmrc .pypirc .condarc .git-credentials auth.json \
    credentials credentials.json credentials.toml node_modules/.npmrc node_modules/npm/npmrc \
    uv-receipt.toml";
/// People add their variables to these.
const VENV_SCRIPTS: &str = "bin/activate bin/activate.fish bin/postactivate bin/preactivate";
/// The other environments, the variables that they set, and channels' addresses with their tokens.
const CONDA_STATE: &str = "envs pkgs conda-meta etc/conda .condarc condarc";

/// As many as Linux follows.
const MAX_LINKS_FOLLOWED: usize = 40;
const MAX_SHEBANG_BYTES: u64 = 256;

pub(super) struct Finder<'a> {
    home: Option<PathBuf>,
    search_path: &'a [PathBuf],
    seen: BTreeSet<PathBuf>,
    found: Toolchain,
}

impl<'a> Finder<'a> {
    pub(super) fn new(home: Option<&Path>, search_path: &'a [PathBuf]) -> Self {
        // In a container, a user with no home often has `/`.
        let home = home.map(real).filter(|home| home.parent().is_some());
        Self { home, search_path, seen: BTreeSet::new(), found: Toolchain::default() }
    }

    pub(super) fn finish(self) -> Toolchain {
        self.found
    }

    pub(super) fn add_folder_on_path(&mut self, folder: &Path) {
        if let Some(manager) = folder.parent().filter(|_| folder.ends_with("shims")) {
            self.add_installation(manager);
        }
        let is_managed = MANAGED.iter().any(|end| folder.ends_with(end));
        if is_managed || self.home_of(folder).is_none() {
            self.show(folder);
        }
    }

    /// A version manager has filled these folders, and a person has not.
    pub(super) fn add_managed(&mut self, top: &Path, folders: &[PathBuf]) {
        self.add_installation(top);
        for folder in folders {
            if let Some(inner) = folder.parent().filter(|_| folder.ends_with("bin")) {
                self.add_installation(inner);
            }
            self.show(folder);
            // As for a tool that pipx has put in a virtual environment beside them.
            entries(folder).filter(|it| it.is_symlink()).for_each(|it| self.add_program(&it));
        }
    }

    /// What mise or asdf itself needs, for a command such as `mise exec`.
    pub(super) fn add_manager(&mut self, manager: Manager, installs: &Path) {
        if manager == Manager::Asdf {
            ASDF_PARTS.split_whitespace().for_each(|it| self.show(&installs.with_file_name(it)));
        }
        for path in entries(installs).flat_map(|tool| entries(&tool).chain([tool])) {
            // It would try to make its links again, such as `20` for 20.1.0, if they were not there.
            if let Ok(target) = fs::read_link(&path) {
                self.found.links.insert(path, target);
            } else if MISE_RECORDS.iter().any(|name| path.ends_with(name)) {
                self.show(&path);
            }
        }
    }

    /// With every link on the way to it, and the interpreter that its first line names.
    pub(super) fn add_program(&mut self, program: &Path) {
        let mut at = program.to_owned();
        for _ in 0..MAX_LINKS_FOLLOWED {
            if !self.seen.insert(at.clone()) {
                return;
            }
            self.add_surroundings(&at);
            let (Ok(target), Some(folder)) = (fs::read_link(&at), at.parent()) else { break };
            // uv leads a tool to its Python through a link to a folder, which has to be there too.
            if target.is_absolute() {
                self.add_surroundings(&target);
            }
            let next = real(folder).join(target);
            let next = next.parent().map(real).unwrap_or_default().join(name_of(&next));
            self.found.links.insert(std::mem::replace(&mut at, next.clone()), next);
        }
        self.show(&at);
        if let Some(interpreter) = self.interpreter_of(&at) {
            self.add_program(&interpreter);
        }
    }

    /// The packages that a program lies among, or the folder with its `bin` and `lib`. So
    /// `~/.cargo`, which has no `lib` but has Cargo's credentials, is not taken.
    fn add_surroundings(&mut self, program: &Path) {
        let Some(folder) = program.parent() else { return };
        let is_installation = |top: &&Path| {
            ["lib", "libexec", "sdk"].iter().any(|name| top.join(name).is_dir())
                && !top.join(".git").exists()
                && !self.is_own_script(program, top)
        };
        let is_named_after_it = name_of(folder).contains(&name_of(program));
        let top = match folder.ends_with("bin") {
            true => folder.parent(),
            false => is_named_after_it.then_some(folder),
        };
        if let Some(packages) = program.ancestors().filter(|it| it.ends_with("node_modules")).last()
        {
            self.show(packages);
        } else if let Some(top) = top.filter(is_installation) {
            self.add_installation(top);
        } else if self.search_path.iter().any(|it| it == folder) && !self.is_personal(folder) {
            // A launcher, as in `~/.claude/local`.
            self.show(&folder.join("node_modules"));
        }
    }

    /// Whether it is a person's wrapper or a project's stub, whose neighbours are no toolchain. A
    /// script that is part of an installation gives that its name, or comes with another sign of it.
    fn is_own_script(&self, program: &Path, top: &Path) -> bool {
        let has = |names: &str| names.split_whitespace().any(|name| top.join(name).exists());
        let is_runtime = |file: PathBuf| {
            let name = name_of(&file);
            name.ends_with(".jar") || RUNTIMES.iter().any(|start| name.starts_with(start))
        };
        self.home_of(top).is_some()
            && first_line(program).is_some()
            && !name_of(top).contains(&name_of(program))
            && !has(INSTALLATION_SIGNS)
            && !entries(&top.join("lib")).any(is_runtime)
    }

    pub(super) fn add_installation(&mut self, top: &Path) {
        if !top.is_absolute() || self.is_personal(top) || !self.seen.insert(top.into()) {
            return;
        }
        if top.join("conda-meta").is_dir() {
            self.hide(top, CONDA_STATE);
        }
        if self.home_of(top).is_none() {
            return self.show(top);
        }
        let own = OWN_PARTS.iter().filter(|(sign, _)| top.join(sign).is_dir()).map(|it| it.1);
        for part in PARTS.into_iter().chain(own).flat_map(str::split_whitespace) {
            self.show(&top.join(part));
        }
        // Maven does not start if its settings are there and cannot be read, so they are left out.
        let is_private = |file: &PathBuf| PRIVATE_SETTINGS.iter().any(|name| file.ends_with(name));
        entries(&top.join("conf")).filter(|it| !is_private(it)).for_each(|it| self.show(&it));
        if top.join("pyvenv.cfg").exists() {
            self.hide(top, VENV_SCRIPTS);
            self.add_program(&top.join("bin/python"));
        }
        // A virtual environment is one project's, and is shown only if it is selected or on PATH.
        let versions = entries(&top.join("versions")).filter(|it| !it.join("pyvenv.cfg").exists());
        versions.for_each(|it| self.add_installation(&it));
    }

    /// Under both its names, if a link leads to it.
    fn show(&mut self, path: &Path) {
        if !path.is_absolute() || !path.exists() || self.is_personal(path) {
            return;
        }
        if path.is_dir() && self.home_of(path).is_some() {
            self.hide(path, CREDENTIALS);
        }
        self.found.paths.extend([path.to_owned(), real(path)]);
    }

    fn hide(&mut self, folder: &Path, names: &str) {
        let has_content = |it: &PathBuf| it.metadata().is_ok_and(|it| it.is_dir() || it.len() > 0);
        let paths = names.split_whitespace().map(|name| folder.join(name));
        self.found.private.extend(paths.filter(has_content));
    }

    fn interpreter_of(&self, program: &Path) -> Option<PathBuf> {
        let line = first_line(program)?;
        let mut words = line.split_whitespace();
        match Path::new(words.next()?) {
            env if env.ends_with("env") => {
                look_up(self.search_path, Path::new(words.find(|it| !it.starts_with('-'))?))
            }
            interpreter => interpreter.is_absolute().then(|| interpreter.into()),
        }
    }

    /// The home that it lies in: that of Tollgate's user, or another's that is on PATH after `sudo`.
    fn home_of(&self, path: &Path) -> Option<PathBuf> {
        let is_home = |folder: &&Path| {
            let is_usual = folder.parent().is_some_and(|it| it == "/home" || it == "/Users");
            self.home.as_deref() == Some(folder)
                || *folder == "/root"
                || (is_usual && !folder.ends_with("linuxbrew"))
        };
        // A link from a home to another disk leads to a person's files too.
        real(path).ancestors().chain(path.ancestors()).find(is_home).map(PathBuf::from)
    }

    /// Whether showing it would show much more than programs.
    fn is_personal(&self, path: &Path) -> bool {
        let mut homes = self.home.clone().into_iter().chain(self.home_of(path));
        let path = real(path);
        SHARED_FOLDERS.iter().any(|shared| path == Path::new(shared))
            || homes.any(|home| home.join(".local/share").starts_with(&path))
    }
}

/// Of a script, after its `#!`.
fn first_line(program: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(program).ok()?.take(MAX_SHEBANG_BYTES).read_to_end(&mut start).ok()?;
    String::from_utf8_lossy(start.strip_prefix(b"#!")?).lines().next().map(String::from)
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or(path.into())
}
