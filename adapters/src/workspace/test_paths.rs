//! Which files of a commit are tests as a whole. The patterns decide, but for what only looks like a
//! test because of a folder's name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_workflows::delivery::{Paths, RiskPolicy};
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::markdown::compile;

use super::run::Run;
use super::tracked::Tracked;

/// What running tests leaves among them, where no `.gitignore` says so.
const LITTER: [&str; 4] = ["__pycache__", ".pytest_cache", "node_modules", ".hypothesis"];
/// Products have folders of this name too: a Java package, a web page, or Django's `django.test`.
const AMBIGUOUS: &str = "test";

pub(crate) fn patterns<S: AsRef<str>>(all: impl IntoIterator<Item = S>) -> Fallible<Paths> {
    Paths::new(all).map_err(|problem| Failure::permanent(problem.into()))
}

impl Run {
    /// Those of `paths` that are tests. It goes by the base's layout, which no agent has changed.
    pub(super) async fn tests_among(
        &self,
        paths: Vec<PathBuf>,
        test_files: &Paths,
    ) -> Fallible<BTreeSet<PathBuf>> {
        static CI: LazyLock<Fallible<Paths>> =
            LazyLock::new(|| patterns(RiskPolicy::built_in_ci()));
        let ci = CI.as_ref().map_err(Failure::clone)?;
        let is_test = |path: &PathBuf| {
            let name = path.to_string_lossy();
            test_files.has(&name)
                && !ci.has(&name)
                && !path.iter().any(|part| LITTER.iter().any(|it| part == *it))
        };
        let mut tests = BTreeSet::from_iter(paths.into_iter().filter(is_test));
        if tests.iter().any(|path| ambiguous_folder(path).is_some()) {
            let others = patterns(test_files.patterns().iter().filter(|it| *it != AMBIGUOUS))?;
            let tracked = self.store.tracked(&self.state.base_commit).await?;
            tests.retain(|it| {
                others.has(&it.to_string_lossy()) || !is_source(it, &tracked, &others)
            });
        }
        Ok(tests)
    }
}

/// One at the top of the repository always holds tests, and so do two, one within the other.
fn ambiguous_folder(path: &Path) -> Option<&Path> {
    let folders = path.ancestors().skip(1).filter(|it| it.ends_with(AMBIGUOUS));
    folders.exactly_one().ok().filter(|it| *it != Path::new(AMBIGUOUS))
}

/// Whether the conventions of its language or framework make it a part of the product.
fn is_source(path: &Path, tracked: &Tracked, tests: &Paths) -> bool {
    static BY_LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
        compile(concat!(
            r"(?:^|/)(?:src/main/(?:.+/)?test/|(?:pages|views|routes)/(?:.+/)?test/.*\.(?:[jt]sx|vue|svelte)$",
            r"|app/(?:.+/)?test/(?:.+/)?(?:page|layout|route)\.[jt]sx?$)"
        ))
    });
    let Some(folder) = ambiguous_folder(path) else { return false };
    let is_package = |folder: &Path| tracked.has(&folder.join("__init__.py"));
    let is_python_module = is_package(folder)
        && folder.parent().is_some_and(is_package)
        && !tracked.below(folder).any(|it| tests.has(&it.to_string_lossy()));
    is_python_module || BY_LAYOUT.is_match(&path.to_string_lossy())
}
