//! What the version managers on this machine have installed. None of them is ever run: their shims
//! need the settings in a person's home, and mise would act on the repository's own.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use super::pins::{Format, Pin, tool_name};
use super::{Machine, entries, is_program, name_of, version};

/// rustup ends a toolchain's name with the platform, which starts with one of these.
const ARCHITECTURES: [&str; 5] = ["-x86_64", "-aarch64", "-i686", "-arm", "-riscv"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Manager {
    Mise,
    Asdf,
    Nvm,
    Pyenv,
    Uv,
    Rustup,
}

pub(super) struct Installed {
    pub(super) manager: Manager,
    pub(super) tool: String,
    pub(super) version: String,
    pub(super) top: PathBuf,
}

pub(super) struct Managers {
    /// Each with the folder that holds its installations.
    pub(super) roots: Vec<(Manager, PathBuf)>,
    pub(super) installed: Vec<Installed>,
    /// The versions that the person has chosen for mise and asdf.
    pub(super) defaults: Vec<Pin>,
}

impl Managers {
    pub(super) fn of(machine: &Machine) -> Self {
        let roots = roots(machine);
        let installed = roots.iter().flat_map(|(manager, root)| manager.installed_in(root));
        let config = machine.folder("XDG_CONFIG_HOME").or(machine.in_home(".config"));
        let mise = machine.folder("MISE_CONFIG_DIR").or(config.map(|it| it.join("mise")));
        let mise =
            machine.folder("MISE_GLOBAL_CONFIG_FILE").or(mise.map(|it| it.join("config.toml")));
        let files = [
            (machine.in_home("mise.toml"), Format::Mise),
            (machine.in_home(".mise.toml"), Format::Mise),
            (mise, Format::Mise),
            (machine.in_home(".tool-versions"), Format::ToolVersions),
        ];
        let defaults = files.into_iter().filter_map(|(path, it)| Some(Pin::read(&path?, it)));
        Self { installed: installed.collect(), defaults: defaults.flatten().collect(), roots }
    }

    pub(super) fn root(&self, manager: Manager) -> Option<&Path> {
        self.roots.iter().find(|it| it.0 == manager).map(|it| it.1.as_path())
    }

    /// The best installation of a version, or else of its series. Among equals, the earlier manager wins.
    pub(super) fn choose(&self, tool: &str, wanted: &str) -> Option<&Installed> {
        let best = |wanted: &str| {
            let all = self.installed.iter().rev().filter(|it| it.tool == tool);
            let fitting = all.filter(|it| {
                version::matches(wanted, &it.version)
                    || it.stable_release().is_some_and(|it| version::matches(wanted, &it))
            });
            fitting.max_by_key(|it| (it.version == wanted, version::rank(&it.version)))
        };
        best(wanted).or_else(|| best(&version::series(tool, wanted)?))
    }
}

impl Manager {
    /// Whether it keeps any tool, each in a folder of its own, and has shims that choose among them.
    pub(super) fn is_general(self) -> bool {
        matches!(self, Self::Mise | Self::Asdf)
    }

    fn installed_in(self, root: &Path) -> Vec<Installed> {
        let tools = match self {
            Self::Mise | Self::Asdf => {
                entries(root).sorted().map(|it| (tool_name(&name_of(&it)), it)).collect()
            }
            Self::Nvm => vec![("node".to_owned(), root.to_owned())],
            Self::Pyenv | Self::Uv => vec![("python".to_owned(), root.to_owned())],
            Self::Rustup => vec![("rust".to_owned(), root.to_owned())],
        };
        let tops = tools.into_iter().flat_map(|(tool, folder)| {
            entries(&folder).sorted().map(move |top| (tool.clone(), top))
        });
        // A link is another name for a version, and a virtual environment is one project's.
        let is_own =
            |top: &Path| top.is_dir() && !top.is_symlink() && !top.join("pyvenv.cfg").exists();
        let installed = tops.filter(|(_, top)| is_own(top)).filter_map(|(tool, top)| {
            Some(Installed { manager: self, tool, version: self.version_in(&name_of(&top))?, top })
        });
        installed.collect()
    }

    fn version_in(self, name: &str) -> Option<String> {
        match self {
            Self::Mise | Self::Asdf | Self::Nvm => Some(name).filter(|it| !it.starts_with('.')),
            Self::Pyenv => {
                Some(name).filter(|it| it.starts_with(char::is_numeric) || it.starts_with("pypy"))
            }
            Self::Uv => {
                name.strip_prefix("cpython-")?.split('-').next().filter(|it| !it.contains('+'))
            }
            Self::Rustup => ARCHITECTURES.iter().find_map(|it| Some(name.split_once(it)?.0)),
        }
        .map(String::from)
    }
}

impl Installed {
    /// The folders with its programs. An unpacked archive may have them one level down, or in no `bin`.
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        let inner = entries(&self.top).sorted().filter(|it| it.is_dir() && !it.is_symlink());
        let places = Vec::from_iter(chain!([self.top.clone()], inner));
        let has_programs = |folder: &PathBuf| entries(folder).any(|it| is_program(&it));
        // Go's own programs are in `go/bin`, and those that it has installed in `bin`.
        let most = if self.tool == "go" { usize::MAX } else { 1 };
        let bins = places.iter().map(|place| place.join("bin")).filter(has_programs).take(most);
        match Vec::from_iter(bins) {
            bins if bins.is_empty() => places.into_iter().filter(has_programs).take(1).collect(),
            bins => bins,
        }
    }

    /// The number of Rust's `stable`, which a repository may ask for by that number.
    fn stable_release(&self) -> Option<String> {
        let path = self.top.join("lib/rustlib/multirust-channel-manifest.toml");
        let manifest = fs::read_to_string(Some(path).filter(|_| self.version == "stable")?).ok()?;
        let (_, rest) = manifest.split_once("[pkg.rustc]\nversion = \"")?;
        rest.split(' ').next().map(String::from)
    }
}

fn roots(machine: &Machine) -> Vec<(Manager, PathBuf)> {
    let data = machine.folder("XDG_DATA_HOME").or(machine.in_home(".local/share"));
    let in_data = |name: &str| data.as_ref().map(|data| data.join(name));
    let set_or = |variable: &str, usual: Option<PathBuf>, inner: &str| {
        machine.folder(variable).or(usual).map(|folder| folder.join(inner))
    };
    let asdf = set_or("ASDF_DATA_DIR", machine.in_home(".asdf"), "installs");
    // PATH may lead to a manager that is kept somewhere else, or in the home of another user.
    let on_path = machine.folders.iter().filter_map(|folder| {
        let beside_shims = folder.ends_with("shims").then(|| folder.with_file_name("installs"));
        let root = beside_shims
            .or(folder.ancestors().find(|it| it.ends_with("installs")).map(PathBuf::from))?;
        let is_asdf = asdf.as_ref() == Some(&root) || root.to_string_lossy().contains("asdf");
        Some((if is_asdf { Manager::Asdf } else { Manager::Mise }, Some(root)))
    });
    let mise = set_or("MISE_DATA_DIR", in_data("mise"), "installs");
    let usual = [
        (Manager::Mise, machine.folder("MISE_INSTALLS_DIR").or(mise)),
        (Manager::Asdf, asdf.clone()),
        (Manager::Nvm, set_or("NVM_DIR", machine.in_home(".nvm"), "versions/node")),
        (Manager::Pyenv, set_or("PYENV_ROOT", machine.in_home(".pyenv"), "versions")),
        (Manager::Uv, machine.folder("UV_PYTHON_INSTALL_DIR").or(in_data("uv/python"))),
        (Manager::Rustup, machine.rustup_home().map(|home| home.join("toolchains"))),
    ];
    let all = chain!(on_path, usual).filter_map(|(manager, root)| Some((manager, root?)));
    all.filter(|(_, root)| root.is_dir()).unique_by(|(_, root)| root.clone()).collect()
}
