//! Which of a package's scripts are its tests and its linters.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_workflows::markdown::compile;

use super::workspace::Workspace;
use crate::detect::tasks::scripts::run_by;

/// For a package whose `test` is missing or unfit, in the order of preference.
const OTHER_NAMES: &str = "test:unit test-unit unit test:ci test-ci ci:test test:node test-node \
    test:run test:once tests";
/// Of each kind, the first that can run is taken.
const LINTS: [&str; 3] = [
    "lint lint:check lint:ci test:lint",
    "typecheck type-check check-types check:types types:check test:types test:typescript tsc check",
    "format:check format-check fmt:check check:format prettier:check",
];

static TESTS: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(^|[:-])(tests?|unit|specs?|jest|vitest|mocha|coverage)($|[:-])"));
static NO_UNIT_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        "e2e|integration|browser|chrom|firefox|webkit|visual|smoke|bench|perf|size|type|dts|lint\
         |format|build|watch|update|deno|bun|docs|example|report|clean",
    )
});

impl Workspace<'_> {
    pub(super) fn test_scripts(&self) -> Vec<String> {
        let is_test = |name: &&str| TESTS.is_match(name) && !NO_UNIT_TESTS.is_match(name);
        let of_jobs = self.jobs.iter().map(|job| {
            self.fit_among(job.iter().filter_map(|step| run_by(step)).filter(is_test).unique())
        });
        let of_jobs = of_jobs.filter(|scripts| !scripts.is_empty());
        if let Some(scripts) = of_jobs.min_by_key(|scripts| !scripts.iter().any(|it| it == "test"))
        {
            return scripts;
        }
        // Where `test` has a part that cannot run, its other parts still can.
        let parts = self.root.scripts_in("test");
        let mut scripts = self.fit_among(parts.iter().map(String::as_str).filter(is_test));
        if scripts.is_empty() {
            let other = OTHER_NAMES.split_whitespace().find(|name| self.is_fit(name));
            scripts.extend(other.map(String::from));
        }
        scripts
    }

    /// `covered` are the scripts that the tests start anyway.
    pub(super) fn lint_scripts(&self, covered: &[String]) -> Vec<String> {
        let of_ci = Vec::from_iter(self.jobs.iter().flatten().filter_map(|step| run_by(step)));
        // A linter that CI leaves out often fails on the base.
        let is_good = |name: &&str| {
            (of_ci.is_empty() || of_ci.contains(name))
                && self.is_fit(name)
                && self.root.has_tools_for(name)
        };
        let chosen = LINTS.iter().filter_map(|names| names.split_whitespace().find(is_good));
        self.fit_among(chosen.filter(|name| !covered.iter().any(|it| it == name)))
    }
}
