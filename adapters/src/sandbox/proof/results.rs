//! What the runs of the checks on one commit say of each test.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use tollgate_events::proof::{TestName, TestState};
use tollgate_reports::{Outcome, TestCase, TestId};
use tollgate_workflows::delivery::{has_identifier, is_named_by, own_name};
use tollgate_workflows::markdown::compile;

use crate::sandbox::checks::CheckRun;

#[derive(Clone)]
pub(super) struct Results {
    /// After a repeat, a test or a check that has passed once counts as passed.
    pub(super) runs: Vec<CheckRun>,
    /// By the check.
    pub(super) flaky: BTreeMap<String, BTreeSet<TestName>>,
}

/// The path and the text of each file with new or changed tests.
pub(super) struct Written<'a>(pub(super) Vec<(&'a str, &'a str)>);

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

    /// The state of the tests that `is_meant` picks, with what a failing one has said. `None` if the
    /// runners have named none of them.
    pub(super) fn state_of(
        &self,
        is_meant: impl Fn(&TestName) -> bool,
    ) -> Option<(TestState, String)> {
        let meant = Vec::from_iter(self.tests().filter(|(test, _)| is_meant(test)));
        let having = |outcome| meant.iter().find(|(_, case)| case.outcome == outcome);
        let state = match having(Outcome::Failed) {
            _ if meant.is_empty() => return None,
            Some((_, case)) => return Some((TestState::Fails, case.output.clone())),
            None if meant.iter().any(|(test, _)| self.is_flaky(test)) => TestState::Flaky,
            None if having(Outcome::Passed).is_some() => TestState::Passes,
            None => TestState::NotRun,
        };
        Some((state, String::new()))
    }

    pub(super) fn state_of_named(&self, typed: &str) -> Option<(TestState, String)> {
        self.state_of(|test| is_named_by(test, typed))
    }

    /// For written tests that no runner has named.
    pub(super) fn state_by_exit(&self, written: &Written) -> (TestState, String) {
        let related =
            Vec::from_iter(self.errors().filter(|it| written.is_named_in(it)).map(String::as_str));
        if !related.is_empty() {
            return (TestState::DoesNotBuild, related.join("\n"));
        }
        match self.nameless_failures().next() {
            Some(run) => (TestState::Fails, run.result.output.clone()),
            None if self.has_names() || self.runs.is_empty() => (TestState::NotRun, String::new()),
            None if self.flaky.is_empty() => (TestState::Passes, String::new()),
            None => (TestState::Flaky, String::new()),
        }
    }
}

impl Written<'_> {
    /// By the name that a plan or a runner gives it.
    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(path, text)| *path == name || has_identifier(text, own_name(name)))
    }

    /// A test whose name is made as it runs is known by its file.
    pub(super) fn holds(&self, test: &TestName) -> bool {
        match test.suite.contains('/')
            && test.suite.rsplit('/').next().is_some_and(|it| it.contains('.'))
        {
            true => self.0.iter().any(|(path, _)| path.ends_with(&test.suite)),
            false => self.has(&test.name),
        }
    }

    /// Compilers give a path from their own folder, so the file's name has to do.
    pub(super) fn is_named_in(&self, error: &str) -> bool {
        self.0
            .iter()
            .filter_map(|(path, _)| path.rsplit('/').next())
            .any(|name| error.contains(name))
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

/// A linter or a type checker fails on new tests without their code, which shows nothing.
pub(super) fn only_lints(command: &str) -> bool {
    static LINTER: LazyLock<Regex> = LazyLock::new(|| {
        compile(concat!(
            r"(?i)lint|\b(?:ruff|mypy|pyright|flake8|black|isort|prettier|biome|tsc|clippy|(?:go|rust)?fmt|format|vet",
            r"|type-?check|check-types|typing|checkstyle\w*|spotless\w*|shellcheck|pre-commit|rubocop|cargo (?:check|doc))\b"
        ))
    });
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"(?:^|\s)(?:test|check|verify|\S*(?:pytest|unittest|jest|vitest|mocha|nextest|rspec))(?:$|[\s:])",
        )
    });
    let is_linter =
        |step: &&str| LINTER.is_match(step) && (!RUNNER.is_match(step) || step.contains(" check"));
    let steps = command.split(['&', ';', '\n']).map(str::trim);
    let mut steps = steps.filter(|step| !step.is_empty() && !step.starts_with("cd ")).peekable();
    steps.peek().is_some() && steps.all(|step| is_linter(&step))
}
