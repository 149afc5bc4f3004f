//! The change's tests on the base's code, and the base's tests on the change's code.

use std::collections::{BTreeMap, BTreeSet};

use itertools::chain;
use tollgate_events::proof::{
    BrokenTests, Comparison, NamedTest, NewTests, TestFile, TestName, TestState,
};
use tollgate_reports::Outcome;
use tollgate_workflows::delivery::{Paths, own_name, some_tests};
use tollgate_workflows::effect::{BeforeRepair, Fallible, ProofCall};

use super::QUICK;
use super::results::Results;
use super::test_texts::TestTexts;
use crate::sandbox::checks::Checker;
use crate::test_code::{Examples, count_changes, graft};
use crate::workspace::{FileVersions, Version, test_files};

const MAX_NAMED_FILES: usize = 50;
/// The endings of the files in which a runner's settings can leave tests out.
const SETTINGS: [&str; 7] = [".toml", ".ini", ".cfg", ".json", ".gradle", ".gradle.kts", ".xml"];

/// The results on the commit and on its mixtures. One that was not run has the commit's.
struct Runs<'a> {
    head: &'a Results,
    without_change: &'a Results,
    with_old_tests: &'a Results,
    with_approved_tests: &'a Results,
}

impl Checker<'_> {
    /// `checks` are those that may run tests.
    pub(super) async fn compare(
        &mut self,
        commit: &str,
        head: &Results,
        checks: &[String],
        call: &ProofCall,
    ) -> Fallible<Comparison> {
        let test_files = test_files(&call.tests.test_files)?;
        let mixtures = self.worktree.mixtures(commit, &test_files, &call.tests.written).await?;
        let (texts, no_texts) = (TestTexts::changed(&mixtures.tests), TestTexts::default());
        let is_settings = |it: &FileVersions| {
            it.path.contains(".config.") || SETTINGS.iter().any(|end| it.path.ends_with(end))
        };
        let is_in_question = !mixtures.tests.is_empty()
            || !call.tests.named.is_empty()
            || (head.has_names() && mixtures.code.iter().any(is_settings));
        let (mut without_change, mut with_old_tests, mut with_approved_tests) = (None, None, None);
        if is_in_question && !mixtures.code.is_empty() {
            self.log += "# The change's tests without the change\n\n";
            without_change =
                Some(self.run_until_sure(&mixtures.without_change, checks, head, &texts).await?);
        }
        if !mixtures.edited.is_empty() {
            self.log += "# The change with the base's tests\n\n";
            with_old_tests =
                Some(self.run_until_sure(&mixtures.with_old_tests, checks, head, &no_texts).await?);
        }
        if let Some(mixture) = &mixtures.with_approved_tests {
            self.log += "# The change with the tests as they were approved\n\n";
            with_approved_tests =
                Some(self.run_until_sure(mixture, checks, head, &no_texts).await?);
        }
        let runs = Runs {
            head,
            without_change: without_change.as_ref().unwrap_or(head),
            with_old_tests: with_old_tests.as_ref().unwrap_or(head),
            with_approved_tests: with_approved_tests.as_ref().unwrap_or(head),
        };

        let mut named = Vec::new();
        for name in &call.tests.named {
            let exists = texts.has(name) || self.worktree.mentions(commit, own_name(name)).await?;
            named.push(runs.named_test(name, exists, &texts, call.tests.named.len() == 1));
        }
        let new_tests = runs.new_tests(&mixtures.tests, &test_files);
        let is_proven = matches!(new_tests, NewTests::Fail(_) | NewTests::DoNotBuild);
        let hunks = match is_proven && call.undo_time.as_secs() > 0 {
            true => self.undo_hunks(commit, head, &mixtures, call.undo_time).await?,
            false => None,
        };
        Ok(Comparison {
            new_tests,
            broken: runs.broken(&mixtures.edited),
            approved_broken: runs.approved_broken(&call.tests.written),
            not_run: some_tests(runs.not_run()),
            named,
            removed_in_repair: some_tests(
                call.before_repair.iter().flat_map(|it| removed(head, it)),
            ),
            shrunk_in_repair: Vec::new(),
            hunks,
        })
    }

    /// A failure is tried again, unless it is that of an `expected` test or of the build.
    async fn run_until_sure(
        &mut self,
        commit: &str,
        checks: &[String],
        head: &Results,
        expected: &TestTexts<'_>,
    ) -> Fallible<Results> {
        if checks.is_empty() {
            return Ok(Results::new(Vec::new()));
        }
        let mut results = Results::new(self.run(commit, checks).await?);
        let failed = newly_failed(head, &results);
        let is_in_doubt = match failed.is_empty() {
            true => {
                results.errors().next().is_none()
                    && results.took() < QUICK
                    && results.nameless_failures().any(|run| run.has_exited)
            }
            false => !failed.iter().any(|test| expected.holds(test)),
        };
        if is_in_doubt {
            results.add_repeat(self.run(commit, checks).await?);
        }
        Ok(results)
    }
}

fn newly_failed(head: &Results, other: &Results) -> BTreeSet<TestName> {
    let mut failed = &other.failed() - &head.failed();
    failed.retain(|test| !head.is_flaky(test));
    failed
}

/// Whether it fails in a way that names no test, and the change itself does not.
fn fails_namelessly(head: &Results, other: &Results) -> bool {
    other.nameless_failures().next().is_some() || other.errors().count() > head.errors().count()
}

impl Runs<'_> {
    fn new_tests(&self, tests: &[FileVersions], test_files: &Paths) -> NewTests {
        let Self { head, without_change, .. } = self;
        let proving = &newly_failed(head, without_change) & &head.those(Outcome::Passed);
        let changes = |file: &FileVersions| {
            let (old, new) = (file.old.text(), file.new.text());
            match test_files.has(&file.path) {
                true if file.new == Version::NotText => (1, 0),
                true => count_changes(old, new),
                false => count_changes(old, &graft(&file.path, old, new, Examples::Ignore)),
            }
        };
        let counts = Vec::from_iter(tests.iter().map(|file| (file, changes(file))));
        let grown =
            counts.iter().filter(|(_, (added, _))| *added > 0).map(|(it, _)| it.path.clone());
        let files = Vec::from_iter(grown.take(MAX_NAMED_FILES));
        // To rename or move tests is to add none.
        let (added, removed) =
            counts.iter().fold((0, 0), |sum, (_, it)| (sum.0 + it.0, sum.1 + it.1));
        let names_before = self.with_old_tests.tests().count();
        let has_more = added > removed || head.tests().count() > names_before;
        if !proving.is_empty() {
            NewTests::Fail(some_tests(proving))
        } else if files.is_empty() {
            NewTests::None
        } else if without_change.errors().count() > head.errors().count() {
            NewTests::DoNotBuild
        } else if fails_namelessly(head, without_change) {
            NewTests::Fail(Default::default())
        } else if has_more {
            NewTests::Pass(files)
        } else {
            NewTests::None
        }
    }

    fn named_test(
        &self,
        name: &str,
        exists: bool,
        texts: &TestTexts,
        is_the_only: bool,
    ) -> NamedTest {
        let state = |results: &Results| match exists || results.of_named(name).is_some() {
            true => results.of_planned(name, texts, is_the_only).state,
            false => TestState::NotFound,
        };
        let without_change = state(self.without_change);
        // It may belong to a check that gives no names, beside another that does.
        let is_nameless =
            self.without_change.has_names() && self.without_change.of_named(name).is_none();
        let with_change = match state(self.head) {
            TestState::NotRun if is_nameless && without_change == TestState::Fails => {
                TestState::Passes
            }
            // The approved text of the test counts too, whatever the commit has made of it.
            TestState::Passes => {
                match self.with_approved_tests.of_planned(name, texts, false).state {
                    TestState::Fails => TestState::Fails,
                    TestState::Unknown | TestState::DoesNotBuild => TestState::Unknown,
                    TestState::Passes
                    | TestState::Flaky
                    | TestState::NotRun
                    | TestState::NotFound => TestState::Passes,
                }
            }
            state => state,
        };
        NamedTest { name: name.into(), without_change, with_change }
    }

    fn broken(&self, edited: &[FileVersions]) -> Option<BrokenTests> {
        let Self { head, with_old_tests, .. } = self;
        let failed = newly_failed(head, with_old_tests);
        let old = Vec::from_iter(edited.iter().filter(|file| file.old != Version::Absent));
        // A runner that finds no test fails too, as where the change adds the first one.
        let is_nameless = fails_namelessly(head, with_old_tests) && !old.is_empty();
        if failed.is_empty() && !is_nameless {
            return None;
        }
        let is_to_blame = |file: &&&FileVersions| {
            let alone = TestTexts::old(file);
            failed.iter().any(|test| alone.holds(test))
                || with_old_tests.errors().any(|it| alone.is_named_in(it))
        };
        let blamed = Vec::from_iter(old.iter().filter(is_to_blame).copied());
        let files = if blamed.is_empty() { old } else { blamed };
        let files = files.iter().map(|file| file.path.clone()).take(MAX_NAMED_FILES).collect();
        Some(BrokenTests { tests: some_tests(failed), files })
    }

    /// What fails with the base's tests too is not held against the approved ones.
    fn approved_broken(&self, approved: &[TestFile]) -> Option<BrokenTests> {
        let Self { head, with_old_tests, with_approved_tests, .. } = self;
        let failed = &newly_failed(head, with_approved_tests) - &with_old_tests.failed();
        let is_nameless =
            fails_namelessly(head, with_approved_tests) && !fails_namelessly(head, with_old_tests);
        let files = approved.iter().map(|file| file.path.clone()).collect();
        (!failed.is_empty() || is_nameless)
            .then(|| BrokenTests { tests: some_tests(failed), files })
    }

    /// A test that code has moved to another module has kept its own name.
    fn not_run(&self) -> Vec<TestName> {
        let Self { head, without_change, with_old_tests, .. } = self;
        let ran = chain!(head.tests(), with_old_tests.tests())
            .filter(|it| it.1.outcome != Outcome::Skipped);
        let ran = BTreeSet::from_iter(ran.map(|(test, _)| own_name(&test.name).to_owned()));
        let is_lost =
            |test: &TestName| !ran.contains(own_name(&test.name)) && !test.suite.contains("::doc");
        without_change.those(Outcome::Passed).into_iter().filter(is_lost).collect()
    }
}

/// A test that was corrected may have another name, and then as many tests run as before.
fn removed(head: &Results, before: &BeforeRepair) -> Vec<TestName> {
    let outcomes = BTreeMap::from_iter(head.tests().map(|(test, case)| (test, case.outcome)));
    let count = head.tests().filter(|(_, case)| case.outcome != Outcome::Skipped).count() as u64;
    let is_removed = |test: &&TestName| match outcomes.get(*test) {
        Some(outcome) => *outcome == Outcome::Skipped,
        None => count < before.count,
    };
    before.tests.iter().filter(is_removed).cloned().collect()
}
