//! What the runs of the checks on one commit say of each test.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use itertools::Itertools;
use regex::Regex;
use tollgate_events::proof::{TestName, TestState};
use tollgate_reports::{Outcome, TestCase, TestId};
use tollgate_workflows::delivery::{has_identifier, is_named_by, only_lints, own_name};
use tollgate_workflows::markdown::compile;

use super::test_texts::TestTexts;
use crate::sandbox::checks::CheckRun;

#[derive(Clone)]
pub(super) struct Results {
    /// After a repeat, a test or a check that has passed once counts as passed.
    pub(super) runs: Vec<CheckRun>,
    /// By the check.
    pub(super) flaky: BTreeMap<String, BTreeSet<TestName>>,
}

/// What a run says of a test, or of several together.
#[derive(Clone)]
pub(super) struct Finding {
    pub(super) state: TestState,
    /// What a failing one has printed.
    pub(super) output: String,
}

impl From<TestState> for Finding {
    fn from(state: TestState) -> Self {
        Self { state, output: String::new() }
    }
}

impl Results {
    pub(super) fn new(runs: Vec<CheckRun>) -> Self {
        Self { runs, flaky: BTreeMap::new() }
    }

    pub(super) fn add_repeat(&mut self, again: Vec<CheckRun>) {
        for repeat in again {
            let mut same = self.runs.iter_mut().filter(|it| !it.result.passed);
            let Some(run) = same.find(|it| it.result.command == repeat.result.command) else {
                continue;
            };
            let mut flaky = BTreeSet::new();
            for (id, case) in &repeat.report.tests {
                let outcomes = [Some(case.outcome), run.report.tests.get(id).map(|it| it.outcome)];
                if outcomes.contains(&Some(Outcome::Passed))
                    && outcomes.contains(&Some(Outcome::Failed))
                {
                    flaky.insert(name_of(id));
                }
                if case.outcome == Outcome::Passed || outcomes[1].is_none() {
                    run.report.tests.insert(id.clone(), case.clone());
                }
            }
            // In a long suite, other tests can fail each time.
            let is_cleared = !flaky.is_empty()
                && run.report.errors.is_empty()
                && failed_tests(run).next().is_none();
            if repeat.result.passed {
                let command = run.result.command.clone();
                *run = repeat;
                self.flaky.entry(command).or_default().extend(flaky);
            } else if !flaky.is_empty() {
                if is_cleared {
                    (run.result.passed, run.result.output) = (true, String::new());
                }
                self.flaky.entry(run.result.command.clone()).or_default().extend(flaky);
            }
        }
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &CheckRun> {
        self.runs.iter().filter(|run| !run.result.passed)
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = (TestName, &TestCase)> {
        self.runs.iter().flat_map(|run| &run.report.tests).map(|(id, case)| (name_of(id), case))
    }

    pub(super) fn those(&self, outcome: Outcome) -> BTreeSet<TestName> {
        let found =
            self.tests().filter(|(test, case)| case.outcome == outcome && !self.is_flaky(test));
        found.map(|(test, _)| test).collect()
    }

    pub(super) fn failed(&self) -> BTreeSet<TestName> {
        self.failures().flat_map(failed_tests).collect()
    }

    pub(super) fn is_flaky(&self, test: &TestName) -> bool {
        self.flaky.values().any(|tests| tests.contains(test))
    }

    pub(super) fn errors(&self) -> impl Iterator<Item = &String> {
        self.failures().flat_map(|run| &run.report.errors)
    }

    /// The checks that fail and name no failing test.
    pub(super) fn nameless_failures(&self) -> impl Iterator<Item = &CheckRun> {
        self.failures().filter(|run| failed_tests(run).next().is_none())
    }

    pub(super) fn has_names(&self) -> bool {
        self.tests().next().is_some()
    }

    pub(super) fn count_passed(&self) -> Option<u64> {
        let passed = self.tests().filter(|(_, case)| case.outcome == Outcome::Passed);
        self.has_names().then(|| passed.count() as u64)
    }

    pub(super) fn took(&self) -> Duration {
        self.runs.iter().filter(|run| may_run_tests(run)).map(|run| run.took).sum()
    }

    /// Of the tests that `is_meant` picks. `None` if the runners have named none of them.
    pub(super) fn of_tests(&self, is_meant: impl Fn(&TestName) -> bool) -> Option<Finding> {
        let meant = Vec::from_iter(self.tests().filter(|(test, _)| is_meant(test)));
        let having = |outcome| meant.iter().find(|(_, case)| case.outcome == outcome);
        Some(match having(Outcome::Failed) {
            _ if meant.is_empty() => return None,
            Some((_, case)) => Finding { state: TestState::Fails, output: case.output.clone() },
            None if meant.iter().any(|(test, _)| self.is_flaky(test)) => TestState::Flaky.into(),
            None if having(Outcome::Passed).is_some() => TestState::Passes.into(),
            None => TestState::NotRun.into(),
        })
    }

    pub(super) fn of_named(&self, typed: &str) -> Option<Finding> {
        self.of_tests(|test| is_named_by(test, typed))
    }

    /// Of the new tests together, where no runner has named them.
    pub(super) fn by_exit(&self, texts: &TestTexts) -> Finding {
        let output = self.errors().filter(|it| texts.is_named_in(it)).join("\n");
        if !output.is_empty() {
            return Finding { state: TestState::DoesNotBuild, output };
        }
        match self.nameless_failures().next() {
            Some(run) => Finding { state: TestState::Fails, output: run.result.output.clone() },
            None if self.has_names() || self.runs.is_empty() => TestState::NotRun.into(),
            None if self.flaky.is_empty() => TestState::Passes.into(),
            None => TestState::Flaky.into(),
        }
    }

    /// Of one of the tests that a plan names, which exists. Where no runner has named it, a failure
    /// counts as its own only if the output says so, or if no other can be meant.
    pub(super) fn of_planned(&self, typed: &str, texts: &TestTexts, is_the_only: bool) -> Finding {
        static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
            compile(r"(?i)\b(?:fail\w*|error|not ok)\b|[✗×✖]|^\s*[0-9]+\) |^rspec ")
        });
        if let Some(finding) = self.of_named(typed) {
            return finding;
        }
        let finding = self.by_exit(texts);
        let blames_it =
            |line: &str| has_identifier(line, own_name(typed)) && FAILURE.is_match(line);
        let is_its_own = match finding.state {
            TestState::Fails | TestState::DoesNotBuild if texts.is_empty_test(typed) => false,
            TestState::DoesNotBuild => texts.adds(typed),
            TestState::Fails => {
                finding.output.lines().any(blames_it) || (is_the_only && texts.has(typed))
            }
            TestState::Passes
            | TestState::Flaky
            | TestState::NotRun
            | TestState::NotFound
            | TestState::Unknown => true,
        };
        if is_its_own { finding } else { TestState::Unknown.into() }
    }
}

pub(super) fn name_of(id: &TestId) -> TestName {
    TestName { suite: id.suite.clone(), name: id.name.clone() }
}

pub(super) fn failed_tests(run: &CheckRun) -> impl Iterator<Item = TestName> {
    let failed = run.report.tests.iter().filter(|(_, case)| case.outcome == Outcome::Failed);
    failed.map(|(id, _)| name_of(id))
}

pub(super) fn may_run_tests(run: &CheckRun) -> bool {
    !run.report.tests.is_empty() || !only_lints(&run.result.command)
}
