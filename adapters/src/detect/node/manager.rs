//! Which package manager a project uses, and how it gets onto a machine that lacks it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tollgate_workflows::markdown::compile;

use crate::detect::repository::Folder;
use crate::detect::shell::command;
use crate::detect::step::Step;
use crate::json::text;

static PIN: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^(npm|pnpm|yarn|bun)@[\^~>=]*([0-9]+(?:\.[0-9]+){0,2}(?:-[a-z0-9.]+)?)?")
});

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Npm,
    Pnpm,
    Yarn,
    /// Yarn 2 and later.
    Berry,
    Bun,
}

pub(super) struct Manager {
    kind: Kind,
    /// The package and the version to install, unless the machine's own will do.
    missing: Option<(&'static str, String)>,
}

impl Manager {
    pub(super) fn of(folder: Folder, manifest: &Value, ci: &[&Step]) -> Self {
        let wanted = &manifest["devEngines"]["packageManager"];
        let wanted = format!("{}@{}", text(&wanted["name"]), text(&wanted["version"]));
        let pin = [text(&manifest["packageManager"]), &wanted].map(|it| PIN.captures(it));
        let pin = pin.iter().flatten().next();
        let version = pin.and_then(|pin| pin.get(2)).map(|version| version.as_str());
        let name = pin.map_or_else(|| by_files(folder, ci), |pin| &pin[1]);

        let unless_installed = |version| Some(version).filter(|_| !folder.is_installed(name));
        let is_berry = match version {
            Some(version) => version.split('.').next() != Some("1"),
            None => folder.text("yarn.lock").contains("__metadata:") || folder.has(".yarnrc.yml"),
        };
        let (kind, package, version) = match name {
            "pnpm" => {
                let version = version.or(old_pnpm(folder)).or_else(|| unless_installed("10"));
                (Kind::Pnpm, "pnpm", version)
            }
            // Any Yarn hands over to the release that the repository has committed.
            "yarn" if folder.has(text(&folder.yaml(".yarnrc.yml")["yarnPath"])) => {
                (Kind::Berry, "yarn", Some("1"))
            }
            "yarn" if is_berry => {
                let is_third = folder.text("yarn.lock").contains("__metadata:\n  version: 6\n");
                (
                    Kind::Berry,
                    "@yarnpkg/cli-dist",
                    version.or(Some(if is_third { "3" } else { "4" })),
                )
            }
            "yarn" => (Kind::Yarn, "yarn", version.or_else(|| unless_installed("1"))),
            "bun" => (Kind::Bun, "bun", version.or_else(|| unless_installed("1"))),
            _ => (Kind::Npm, "npm", None),
        };
        Self { kind, missing: version.map(|version| (package, version.into())) }
    }

    pub(super) fn name(&self) -> &'static str {
        match self.kind {
            Kind::Npm => "npm",
            Kind::Pnpm => "pnpm",
            Kind::Yarn | Kind::Berry => "yarn",
            Kind::Bun => "bun",
        }
    }

    /// It uses npm, since not every Node.js comes with Corepack.
    pub(super) fn bootstrap(&self) -> Option<String> {
        let (package, version) = self.missing.as_ref()?;
        let prefix = format!("~/{}-{version}", self.name());
        let install = format!("npm install -g --prefix {prefix} {package}@{version}");
        Some(match self.kind {
            // Its package's own script puts the program in place.
            Kind::Bun => format!(
                "{install} --ignore-scripts && cd {prefix}/lib/node_modules/bun && node install.js"
            ),
            Kind::Npm | Kind::Pnpm | Kind::Yarn | Kind::Berry => install,
        })
    }

    /// Scripts start the manager again by its name, so it has to be on `PATH`.
    fn program(&self) -> String {
        let name = self.name();
        match &self.missing {
            Some((_, version)) => format!("PATH=~/{name}-{version}/bin:$PATH {name}"),
            None => name.into(),
        }
    }

    pub(super) fn install(&self, folder: Folder, ci: &[&Step]) -> Vec<String> {
        let program = self.program();
        let locked = |files, with, without| folder.first_of(files).map_or(without, |_| with);
        let arguments = match self.kind {
            Kind::Npm => {
                locked("package-lock.json npm-shrinkwrap.json", "ci", "install --no-package-lock")
            }
            Kind::Pnpm => locked("pnpm-lock.yaml", "install --frozen-lockfile", "install"),
            // The others only warn of a dependency that asks for another version of Node.
            Kind::Yarn => locked(
                "yarn.lock",
                "install --frozen-lockfile --ignore-engines",
                "install --ignore-engines",
            ),
            Kind::Berry => locked("yarn.lock", "install --immutable", "install --no-immutable"),
            Kind::Bun => locked("bun.lock bun.lockb", "install --frozen-lockfile", "install"),
        };
        let is_used = |option: &&str| {
            let installs = |step: &&Step| step.runs("npm", "ci") || step.runs("npm", "install");
            let mut own = ci.iter().copied().filter(installs).filter(|it| !it.has("-g --global"));
            self.kind == Kind::Npm && own.any(|step| step.has(option))
        };
        let options = ["--legacy-peer-deps", "--force"].into_iter().filter(is_used);
        let install = command(&format!("{program} {arguments}"), options);
        // pnpm would put its store into the tree, since the home is on another mount.
        let store = format!("{program} config set store-dir ~/.local/share/pnpm/store");
        (self.kind == Kind::Pnpm).then_some(store).into_iter().chain([install]).collect()
    }

    pub(super) fn run(&self, script: &str) -> String {
        match script {
            "test" if self.kind != Kind::Bun => format!("{} test", self.program()),
            _ => command(&format!("{} run", self.program()), [script]),
        }
    }

    /// Bun has a test runner of its own, so its projects often have no script for that.
    pub(super) fn own_test_runner(&self, folder: Folder) -> Option<String> {
        static TEST_FILE: LazyLock<Regex> =
            LazyLock::new(|| compile(r"[._](test|spec)\.[cm]?[jt]sx?$"));
        let is_used = self.kind == Kind::Bun && folder.files().any(|it| TEST_FILE.is_match(it));
        is_used.then(|| format!("{} test", self.program()))
    }

    /// Whether it leaves out a script such as `pretest` only because install scripts are off. Berry
    /// never runs one, so no project of it relies on that. Bun always does.
    pub(super) fn skips_pre_scripts(&self) -> bool {
        !matches!(self.kind, Kind::Berry | Kind::Bun)
    }

    /// Runs a script in these packages of the workspace, each given by its folder and its name.
    pub(super) fn run_in(&self, members: &[(&str, &str)], script: &str) -> Vec<String> {
        let program = self.program();
        let each = |option: &'static str, by_name: bool| {
            members.iter().flat_map(move |(folder, name)| match by_name {
                true => [option.to_owned(), (*name).to_owned()],
                false => [option.to_owned(), format!("./{folder}")],
            })
        };
        let selected = match self.kind {
            Kind::Npm => command(&program, each("-w", false)),
            Kind::Pnpm => command(&program, each("--filter", false)),
            Kind::Berry => {
                command(&format!("{program} workspaces foreach -At"), each("--include", true))
            }
            Kind::Bun => {
                let selected = command(&format!("{program} run"), each("--filter", false));
                return vec![command(&selected, [script])];
            }
            Kind::Yarn => {
                let run = |(folder, _): &(&str, &str)| {
                    command(&program, ["--cwd", &format!("./{folder}"), "run", script])
                };
                return members.iter().map(run).collect();
            }
        };
        vec![command(&selected, ["run", script])]
    }

    /// The same for every package that has the script. Yarn 1 fails on one that lacks it.
    pub(super) fn run_in_all(&self, script: &str) -> Option<String> {
        let arguments = match self.kind {
            Kind::Npm => "--workspaces --if-present run",
            Kind::Pnpm => "-r run",
            Kind::Berry => "workspaces foreach -At run",
            Kind::Bun => "run --filter '*'",
            Kind::Yarn => return None,
        };
        Some(command(&format!("{} {arguments}", self.program()), [script]))
    }
}

/// Where several have a lock file, CI shows which is in use.
fn by_files(folder: Folder, ci: &[&Step]) -> &'static str {
    let signs = [
        ("pnpm", "pnpm-lock.yaml pnpm-workspace.yaml"),
        ("yarn", "yarn.lock .yarnrc.yml"),
        ("npm", "package-lock.json npm-shrinkwrap.json"),
        ("bun", "bun.lock bun.lockb bunfig.toml"),
    ];
    let found = signs.into_iter().filter(|(_, files)| folder.first_of(files).is_some());
    let is_unused = |name: &&str| !ci.iter().any(|step| step.program() == *name);
    found.map(|(name, _)| name).min_by_key(is_unused).unwrap_or("npm")
}

/// A newer pnpm refuses these lock files.
fn old_pnpm(folder: Folder) -> Option<&'static str> {
    let version = folder.text("pnpm-lock.yaml").strip_prefix("lockfileVersion:")?;
    match version.trim_start_matches([' ', '\'', '"']).split('.').next()? {
        "5" => Some("7"),
        "6" => Some("8"),
        _ => None,
    }
}
