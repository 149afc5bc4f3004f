//! What code makes of a commit: whether it may be checked and pushed, and how risky it is.

use std::mem::discriminant;

use itertools::chain;
use tollgate_events::delivery::{Risk, SomePaths};
use tollgate_events::proof::{BrokenTests, SomeTests};
use tollgate_events::worktree::{Change, CheckResult};

use super::check_commands::depends_on;
use super::{Delivery, WorkPolicy, test_names};
use crate::markdown::one_line;
use crate::{Context, Text, text};

/// How many paths a reason names.
const MAX_NAMED: usize = 10;

pub(super) struct Assessment<'a> {
    pub(super) run: &'a Delivery,
    pub(super) work: WorkPolicy,
    /// It is a fix or a feature.
    pub(super) changes_behaviour: bool,
    pub(super) change: &'a Change,
}

impl Delivery {
    pub(super) fn assess(&self, context: &Context) -> Option<Assessment<'_>> {
        let (change, work) = (self.round.change.as_ref()?, self.work(context));
        Some(Assessment {
            run: self,
            work,
            changes_behaviour: self.changes_behaviour(context),
            change,
        })
    }
}

impl Assessment<'_> {
    /// Why it must not leave this machine, whoever asks.
    pub(super) fn never_pushed(&self) -> Option<Text> {
        let Change { secret, unpushed, .. } = self.change;
        let secret = secret.as_ref().map(|name| text!(unpushable_secret, name = Text::code(name)));
        let ci = unpushed.iter().map(String::as_str).filter(|path| self.work.risk.ci.has(path));
        secret.or_else(|| Some(text!(unpushable_ci, paths = listed(&some_of(ci)?))))
    }

    /// What people have pushed to the branch is their own business.
    pub(super) fn may_be_checked(&self) -> bool {
        let is_agents =
            |path: &&str| self.run.pushed.iter().chain(&self.change.unpushed).any(|it| it == path);
        !self.work.checks.is_empty()
            && self.check_config().filter(is_agents).all(|path| self.is_planned(path))
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        let results = self.run.round.results().into_iter().flatten();
        results.filter(|result| !result.passed && self.known_failures(result).is_none())
    }

    pub(super) fn fails_on_base(&self, failure: &CheckResult) -> bool {
        let mut on_base = self.run.base_results.iter().flatten();
        on_base.any(|result| result.command == failure.command && !result.passed)
            && self.failing_tests(failure).is_none_or(|tests| tests.on_base_too)
    }

    /// With none, the risk is low.
    pub(super) fn risks(&self) -> Vec<Risk> {
        let (limits, files, round) = (&self.work.risk, &self.change.files, &self.run.round);
        // A moved file is listed under both its paths, and counts once. Approved tests have been read.
        let is_read = |path: &str| self.has_approved_tests(path) && limits.tests.has(path);
        let count = self.paths().filter(|path| !round.moved.contains(*path) && !is_read(path));
        let count = count.count() as u64;
        let diffs = self.run.plan.tests.iter().flat_map(|file| file.diff.lines());
        let read_lines = diffs.filter(|line| line.starts_with(['+', '-'])).count() as u64;
        let limit = limits.max_files as u64;
        let lines = files.iter().filter_map(|file| file.lines).fold(0, u64::saturating_add);
        let lines = lines.saturating_sub(read_lines);
        let uncounted = files.iter().filter(|file| file.lines.is_none());
        let unplanned =
            self.paths().filter(|path| !limits.allow_unplanned && !self.is_planned(path));
        let risks = [
            (count > limit).then_some(Risk::TooManyFiles { count, limit }),
            (lines > limits.max_lines)
                .then_some(Risk::TooManyLines { count: lines, limit: limits.max_lines }),
            some_of(uncounted.map(|file| file.path.as_str())).map(Risk::BinaryFiles),
            some_of(self.paths().filter(|path| limits.sensitive.has(path)))
                .map(Risk::SensitivePaths),
            some_of(unplanned).map(Risk::UnplannedFiles),
            some_of(self.check_config()).map(Risk::CheckConfigChanged),
            some_of(round.left_out.iter().map(String::as_str)).map(Risk::FilesLeftOut),
            self.unchecked(),
            round.report.test_failure.clone().map(|reason| Risk::AgentReportsFailure { reason }),
        ];
        let failures = self.failures().map(|it| self.failed(it));
        chain!(self.risks_of_proof(), risks.into_iter().flatten(), failures).collect()
    }

    pub(super) fn failed(&self, failure: &CheckResult) -> Risk {
        let (command, on_base_too) = (one_line(&failure.command), self.fails_on_base(failure));
        Risk::CheckFails { command, on_base_too }
    }

    fn unchecked(&self) -> Option<Risk> {
        match self.run.round.results() {
            Some(_) => None,
            None if self.work.checks.is_empty() => {
                (!self.work.risk.allow_unchecked).then_some(Risk::NoChecks)
            }
            None => Some(Risk::ChecksNotRun),
        }
    }

    fn is_planned(&self, path: &str) -> bool {
        self.run.acceptance.files.has(path) || self.has_approved_tests(path)
    }

    fn has_approved_tests(&self, path: &str) -> bool {
        self.run.plan.tests.iter().any(|file| file.path == path)
    }

    /// The files that the plan lists and the change leaves as they are.
    pub(super) fn unchanged(&self) -> Option<SomePaths> {
        let is_changed = |planned: &str| {
            let mut all = self.paths().chain(self.run.round.left_out.iter().map(String::as_str));
            all.any(|path| path == planned || path.ends_with(&format!("/{planned}")))
        };
        some_of(self.run.acceptance.files.paths().filter(|path| !is_changed(path)))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.change.files.iter().map(|file| file.path.as_str())
    }

    fn check_config(&self) -> impl Iterator<Item = &str> {
        let commands = || self.work.setup.iter().chain(&self.work.checks);
        self.paths().filter(move |path| {
            // A test that a command names is its input. The proof shows what an edit of it does.
            let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
            let is_test = self.work.risk.tests.has(path)
                && ["test", "spec"].iter().any(|word| name.contains(word))
                && !name.starts_with("run");
            self.work.risk.check_config.has(path)
                || (!is_test && commands().any(|command| depends_on(command, path)))
        })
    }
}

/// Figures and paths do not count, but each check that fails and each set of broken tests is a kind
/// of its own.
pub(super) fn is_same_kind(risk: &Risk, other: &Risk) -> bool {
    match risk {
        Risk::CheckFails { .. } | Risk::OldTestsBroken(_) | Risk::OldTestsNotRun(_) => {
            risk == other
        }
        _ => discriminant(risk) == discriminant(other),
    }
}

pub(super) fn describe(risk: &Risk) -> Text {
    match risk {
        Risk::TooManyFiles { count, limit } => text!(risk_files, count, limit),
        Risk::TooManyLines { count, limit } => text!(risk_lines, count, limit),
        Risk::BinaryFiles(paths) => text!(risk_binary, paths = listed(paths)),
        Risk::SensitivePaths(paths) => text!(risk_sensitive, paths = listed(paths)),
        Risk::UnplannedFiles(paths) => text!(risk_unplanned, paths = listed(paths)),
        Risk::CheckConfigChanged(paths) => text!(risk_check_config, paths = listed(paths)),
        Risk::FilesLeftOut(paths) => text!(risk_left_out, paths = listed(paths)),
        Risk::NoChecks => text!(risk_no_checks),
        Risk::ChecksNotRun => text!(risk_checks_not_run),
        Risk::AgentReportsFailure { reason } => {
            text!(risk_agent_reports, reason = Text::code(reason))
        }
        Risk::CheckFails { command, on_base_too: false } => {
            text!(check_fails, command = Text::code(command))
        }
        Risk::CheckFails { command, on_base_too: true } => {
            text!(check_fails_on_base, command = Text::code(command))
        }
        Risk::NewTestsPassOnBase(paths) => text!(risk_new_tests_pass, paths = listed(paths)),
        Risk::OldTestsBroken(BrokenTests { tests, files }) => {
            text!(risk_old_tests_broken, tests = tests_in(tests, files))
        }
        Risk::OldTestsNotRun(tests) => {
            text!(risk_old_tests_not_run, tests = test_names::listed(tests))
        }
        Risk::ApprovedTestsUnmet(tests) => text!(risk_approved_tests, tests = listed(tests)),
        Risk::RemovedInRepair { tests, files } => {
            text!(risk_removed_in_repair, tests = tests_in(tests, files))
        }
        Risk::TestDisputed { reason } => text!(risk_disputed, reason = Text::code(reason)),
    }
}

/// The tests' names, their files' paths, or both.
pub(super) fn tests_in(tests: &SomeTests, files: &[String]) -> Text {
    match (tests.is_empty(), some_of(files.iter().map(String::as_str))) {
        (_, None) => test_names::listed(tests),
        (true, Some(paths)) => listed(&paths),
        (false, Some(paths)) => {
            text!(tests_in_files, tests = test_names::listed(tests), paths = listed(&paths))
        }
    }
}

pub(super) fn some_of<'a>(mut paths: impl Iterator<Item = &'a str>) -> Option<SomePaths> {
    let named = Vec::from_iter(paths.by_ref().take(MAX_NAMED).map(String::from));
    (!named.is_empty()).then(|| SomePaths { named, more: paths.count() as u64 })
}

pub(super) fn listed(SomePaths { named, more }: &SomePaths) -> Text {
    let paths = Text::commas(named.iter().map(Text::code));
    if *more == 0 { paths } else { text!(paths_and_more, paths, more) }
}
