//! The change's tests on the base's code, and the base's tests on the change's code.

use std::collections::BTreeSet;

use tollgate_events::proof::{BrokenTests, Comparison, NamedTest, NewTests, TestName, TestState};
use tollgate_reports::Outcome;
use tollgate_workflows::delivery::{Paths, own_name, some_tests};
use tollgate_workflows::effect::{Fallible, ProofCall};

use super::results::{Results, Written};
use super::{QUICK, test_files};
use crate::sandbox::checks::Checker;
use crate::test_code::{Examples, adds_lines, graft};
use crate::workspace::{FileVersions, Version};

const MAX_NAMED_FILES: usize = 50;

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
        let it = self.worktree.mixtures(commit, &test_files, &call.tests.written).await?;
        let written = Written(it.tests.iter().map(|file| (&*file.path, file.new.text())).collect());
        let (mut without, mut with_old) = (None, None);
        let has_tests = !it.tests.is_empty() || !call.tests.named.is_empty();
        if has_tests && !it.code.is_empty() {
            self.log += "# The change's tests without the change\n\n";
            without = Some(self.run_until_sure(&it.without_change, checks, head, &written).await?);
        }
        if !it.edited.is_empty() {
            self.log += "# The change with the tests as they were\n\n";
            let none = Written(Vec::new());
            with_old = Some(self.run_until_sure(&it.with_old_tests, checks, head, &none).await?);
        }
        let (without, with_old) =
            (without.as_ref().unwrap_or(head), with_old.as_ref().unwrap_or(head));

        let new_tests = new_tests(head, without, &it.tests, &test_files);
        let mut named = Vec::new();
        for name in &call.tests.named {
            let exists =
                written.has(name) || self.worktree.mentions(commit, own_name(name)).await?;
            named.push(named_test(name, exists, &written, [head, with_old, without]));
        }
        let is_proven = matches!(new_tests, NewTests::Fail(_) | NewTests::DoNotBuild);
        let hunks = match is_proven && call.undo_time.as_secs() > 0 {
            true => self.undo_hunks(commit, head, &it, call.undo_time).await?,
            false => None,
        };
        let broken = broken(head, with_old, &it.edited);
        Ok(Comparison {
            new_tests,
            broken,
            named,
            removed_in_repair: some_tests(removed(head, call)),
            hunks,
        })
    }

    /// A failure is tried again, unless it is that of an `expected` test or of the build.
    async fn run_until_sure(
        &mut self,
        commit: &str,
        checks: &[String],
        head: &Results,
        expected: &Written<'_>,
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

fn new_tests(
    head: &Results,
    without: &Results,
    tests: &[FileVersions],
    test_files: &Paths,
) -> NewTests {
    let proving = &newly_failed(head, without) & &head.those(Outcome::Passed);
    let adds_tests = |file: &&FileVersions| {
        let (old, new) = (file.old.text(), file.new.text());
        match test_files.has(&file.path) {
            true => file.new == Version::NotText || adds_lines(old, new),
            false => adds_lines(old, &graft(&file.path, old, new, Examples::Ignore)),
        }
    };
    let files = Vec::from_iter(
        tests.iter().filter(adds_tests).map(|it| it.path.clone()).take(MAX_NAMED_FILES),
    );
    if !proving.is_empty() {
        NewTests::Fail(some_tests(proving))
    } else if files.is_empty() {
        NewTests::None
    } else if without.errors().count() > head.errors().count() {
        NewTests::DoNotBuild
    } else if fails_namelessly(head, without) {
        NewTests::Fail(Default::default())
    } else {
        NewTests::Pass(files)
    }
}

fn named_test(
    name: &str,
    exists: bool,
    written: &Written,
    [head, with_old, without]: [&Results; 3],
) -> NamedTest {
    let state = |results: &Results| match results.state_of_named(name) {
        Some((state, _)) => state,
        None if !exists => TestState::NotFound,
        None => match results.state_by_exit(written).0 {
            TestState::Fails | TestState::DoesNotBuild if !written.has(name) => TestState::Unknown,
            state => state,
        },
    };
    let (without_change, mut with_change) = (state(without), state(head));
    // It belongs to a check that gives no names, beside another that does.
    let is_nameless = head.state_of_named(name).is_none() && without.state_of_named(name).is_none();
    if is_nameless
        && (with_change, without_change) == (TestState::NotRun, TestState::Fails)
        && without.has_names()
    {
        with_change = TestState::Passes;
    }
    // The approved text of the test counts too, whatever the commit has made of it.
    if with_change == TestState::Passes
        && with_old.state_of_named(name).is_some_and(|it| it.0 == TestState::Fails)
    {
        with_change = TestState::Fails;
    }
    NamedTest { name: name.into(), without_change, with_change }
}

fn broken(head: &Results, with_old: &Results, edited: &[FileVersions]) -> Option<BrokenTests> {
    let failed = newly_failed(head, with_old);
    let old = Vec::from_iter(edited.iter().filter(|file| file.old != Version::Absent));
    // A runner that finds no test fails too, as where the change adds the first one.
    let is_nameless = fails_namelessly(head, with_old) && !old.is_empty();
    if failed.is_empty() && !is_nameless {
        return None;
    }
    let is_to_blame = |file: &&&FileVersions| {
        let alone = Written(vec![(&file.path, file.old.text())]);
        failed.iter().any(|test| alone.holds(test))
            || with_old.errors().any(|it| alone.is_named_in(it))
    };
    let blamed = Vec::from_iter(old.iter().filter(is_to_blame).copied());
    let files = if blamed.is_empty() { old } else { blamed };
    let files = files.iter().map(|file| file.path.clone()).take(MAX_NAMED_FILES).collect();
    Some(BrokenTests { tests: some_tests(failed), files })
}

/// A case whose parameters were corrected has another name, and is still there.
fn removed(head: &Results, call: &ProofCall) -> Vec<TestName> {
    let key = |test: &TestName| (test.suite.clone(), own_name(&test.name).to_owned());
    let run = head.tests().filter(|(_, case)| case.outcome != Outcome::Skipped);
    let run = BTreeSet::from_iter(run.map(|(test, _)| key(&test)));
    call.failed_earlier.iter().filter(|test| !run.contains(&key(test))).cloned().collect()
}
