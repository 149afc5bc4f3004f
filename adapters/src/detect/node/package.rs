//! One `package.json`, and what its scripts do.

use itertools::{Itertools, chain};
use serde_json::Value;
use tollgate_workflows::delivery::Paths;

use crate::detect::repository::{Folder, entries, is_among, relative, strings};
use crate::detect::step::Step;
use crate::detect::tasks::{BASICS, expand, scripts};
use crate::detect::unfit::is_unfit;
use crate::json::text;

/// Programs whose packages have other names.
const PACKAGES: [(&str, &str); 6] = [
    ("tsc", "typescript"),
    ("tsgo", "@typescript/native-preview"),
    ("run-s", "npm-run-all"),
    ("run-p", "npm-run-all"),
    ("attw", "@arethetypeswrong/cli"),
    ("ng", "@angular/cli"),
];
/// Scripts expect these on the machine.
const OTHER_TOOLCHAINS: &str = "deno bun cargo wasm-pack go make";

pub(super) struct Package<'a> {
    pub(super) folder: Folder<'a>,
    pub(super) manifest: Value,
    /// The package manager. The set-up installs it if the machine lacks it.
    pub(super) manager: &'static str,
}

impl<'a> Package<'a> {
    /// The other packages of its workspace.
    pub(super) fn members(&self) -> Vec<Self> {
        let (listed, pnpm) =
            (&self.manifest["workspaces"], self.folder.yaml("pnpm-workspace.yaml"));
        let patterns = [listed, &listed["packages"], &pnpm["packages"]].map(strings).concat();
        let manifests = |patterns: Vec<&str>| {
            let folders =
                patterns.iter().map(|it| it.trim_start_matches("./").trim_end_matches('/'));
            Paths::new(folders.map(|folder| format!("/{folder}/package.json"))).ok()
        };
        let left_out = manifests(patterns.iter().filter_map(|it| it.strip_prefix('!')).collect());
        let included = manifests(patterns);
        let is_member = |folder: &Folder| {
            let path = format!("{}/package.json", self.path_to(*folder));
            let has = |paths: &Option<Paths>| paths.as_ref().is_some_and(|it| it.has(&path));
            has(&included) && !has(&left_out)
        };
        let member = |folder: Folder<'a>| Self {
            folder,
            manifest: folder.json("package.json"),
            manager: self.manager,
        };
        self.folder.subfolders_with("package.json").filter(is_member).map(member).collect()
    }

    pub(super) fn path_to(&self, member: Folder<'a>) -> &'a str {
        relative(member.path, self.folder.path).unwrap_or_default()
    }

    pub(super) fn has_script(&self, name: &str) -> bool {
        !name.starts_with('-')
            && !name.contains(char::is_control)
            && !text(&self.manifest["scripts"][name]).trim().is_empty()
    }

    /// The call, and all that it starts.
    pub(super) fn steps(&self, script: &str) -> Vec<Step> {
        expand(self.folder, vec![Step::in_folder(self.folder.path).with(&["npm", "run", script])])
    }

    /// The scripts that it starts, at any depth, and itself.
    pub(super) fn scripts_in(&self, script: &str) -> Vec<String> {
        let steps = self.steps(script);
        let own = steps.iter().filter(|step| step.folder == self.folder.path);
        let names = own.filter_map(scripts::run_by).filter(|name| self.has_script(name));
        names.unique().map(String::from).collect()
    }

    pub(super) fn is_fit(&self, script: &str) -> bool {
        let is_missing = |step: &Step| {
            let program = step.program();
            is_among(program, OTHER_TOOLCHAINS)
                && program != self.manager
                && !self.folder.is_installed(program)
        };
        let is_bad = |step: &Step| is_unfit(step) || is_missing(step);
        // A script that only prints something would pass for any change.
        let works = |step: &Step| !step.is_call && !is_among(step.program(), "echo exit true");
        self.has_script(script) && {
            let steps = self.steps(script);
            steps.iter().any(works) && !steps.iter().any(is_bad)
        }
    }

    /// Whether the installation brings every program that the script starts.
    pub(super) fn has_tools_for(&self, script: &str) -> bool {
        let lists = ["dependencies", "devDependencies"].map(|key| &self.manifest[key]);
        let names = Vec::from_iter(lists.into_iter().flat_map(entries).map(|(name, _)| name));
        self.steps(script).iter().filter(|step| !step.is_call).all(|step| {
            let program = step.program();
            let package = PACKAGES.iter().find(|it| it.0 == program).map_or(program, |it| it.1);
            [BASICS, scripts::MANAGERS, "node"].iter().any(|known| is_among(program, known))
                || names.iter().any(|name| name.contains(package))
                || step.words.first().is_some_and(|path| self.folder.has(path))
        })
    }

    /// Whether others import it by a file that only its build makes.
    pub(super) fn is_built(&self) -> bool {
        let exported = &self.manifest["exports"];
        let exported = exported.get(".").unwrap_or(exported);
        let conditions = ["import", "require", "default"].map(|key| &exported[key]);
        let values = chain!([&self.manifest["main"], exported], conditions);
        let mut paths = values.filter_map(|it| it.as_str().or(it["default"].as_str()));
        paths.any(|path| {
            ![path, &format!("{path}.js")].iter().any(|path| self.folder.has(path))
                && !self.folder.has_folder(path)
        })
    }
}
