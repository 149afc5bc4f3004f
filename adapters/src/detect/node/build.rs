//! What has to be built before the checks. Install scripts are off, so that includes what the
//! project's own `postinstall` and `prepare` would have done.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_workflows::markdown::compile;

use super::package::Package;
use super::workspace::Workspace;
use crate::detect::step::Step;
use crate::detect::tasks::scripts::{run_by, runs_in_members};

static BUILDS: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(build|compile|codegen|generate)($|[:-])"));
static OTHER_BUILDS: LazyLock<Regex> =
    LazyLock::new(|| compile("docs|site|storybook|example|demo|playground|docker|bench"));
/// Other hooks mostly download something, or set up git.
static MAKES_CODE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\b(build|compile|generate|codegen|tsc|tshy|rollup|tsup|unbuild|preconstruct|nux[ti]|svelte-kit)\b",
    )
});

impl Workspace<'_> {
    /// Patches belong to the dependencies, and so to the set-up.
    pub(super) fn patch(&self) -> Option<String> {
        let patches = |name: &&String| starts(&self.root, name, |word| word == "patch-package");
        self.hooks().iter().find(patches).map(|script| self.manager.run(script))
    }

    /// `checked` are the scripts that run afterwards.
    pub(super) fn build(&self, checked: &[String], has_tests: bool) -> Vec<String> {
        let makes_code = |it: &Package, name: &str| starts(it, name, |it| MAKES_CODE.is_match(it));
        let before_checks = self.steps_before(checked);
        let of_ci = before_checks.iter().flatten().filter_map(|step| run_by(step));
        let of_ci = of_ci.filter(|name| BUILDS.is_match(name) && !OTHER_BUILDS.is_match(name));
        let hooks = self.hooks().into_iter().filter(|name| makes_code(&self.root, name));
        let scripts = self.fit_among(hooks.chain(of_ci.map(String::from)).unique());
        if !scripts.is_empty() {
            return scripts.iter().map(|script| self.run(script)).collect();
        }
        if self.own_members().any(|member| makes_code(member, "prepare")) {
            return self.run_in_members("prepare");
        }
        let is_needed = match before_checks {
            Some(steps) => steps.iter().any(|step| runs_in_members(step) && step.has("build")),
            None => self.root.is_built() || self.own_members().any(Package::is_built),
        };
        // Where there is nothing to test, a change must at least compile.
        match (is_needed || !has_tests, self.is_fit("build")) {
            (true, true) => vec![self.run("build")],
            (true, false) => self.run_in_members("build"),
            (false, _) => Vec::new(),
        }
    }

    /// What CI's jobs do before these checks. Gives `None` if no job runs one of them.
    fn steps_before(&self, checked: &[String]) -> Option<Vec<&Step>> {
        let is_check = |step: &&Step| match run_by(step) {
            Some(name) => checked.iter().any(|it| it == name),
            None => runs_in_members(step) && step.has("test"),
        };
        let starts = self.jobs.iter().filter_map(|job| job.get(..job.iter().position(is_check)?));
        starts.map(<[_]>::to_vec).reduce(|all, more| [all, more].concat())
    }

    /// The fit parts of what the manager would run after installing.
    fn hooks(&self) -> Vec<String> {
        self.fit_among(["postinstall", "prepare"].map(|name| self.root.scripts_in(name)).concat())
    }
}

fn starts(package: &Package, script: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
    package.has_script(script)
        && package.steps(script).iter().flat_map(|step| &step.words).any(|word| is_wanted(word))
}
