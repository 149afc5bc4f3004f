//! What follows for a commit from the tests that the host has run on it and around it.

use itertools::{Itertools, chain};
use tollgate_events::delivery::Risk;
use tollgate_events::proof::{
    BrokenTests, Comparison, FailingTests, NamedTest, NewTests, PlannedTest, Proof, SomeTests,
    TestName, TestState,
};
use tollgate_events::worktree::CheckResult;

use super::check_commands::ends_in_its_tests;
use super::plan::Announcements;
use super::risk::{Assessment, some_of};
use super::{Delivery, has_identifier, is_named_by, own_name, test_names};
use crate::{Text, text};

impl Assessment<'_> {
    pub(super) fn failing_tests(&self, result: &CheckResult) -> Option<&FailingTests> {
        self.run.round.proof()?.failures.iter().find(|it| it.command == result.command)
    }

    /// The tests of a failed check, if all of them fail on the base too and the work is about none.
    /// A fix that turns no test green may well be about them.
    pub(super) fn known_failures(&self, result: &CheckResult) -> Option<&SomeTests> {
        let tests = &self.failing_tests(result).filter(|it| it.on_base_too)?.tests;
        let comparison = self.run.comparison()?;
        let is_the_point = |test: &TestName| {
            let mut texts = self.run.issue_texts().into_iter().flat_map(|(title, it)| [title, it]);
            comparison.named.iter().any(|it| is_named_by(test, &it.name))
                || texts.any(|text| has_identifier(text, own_name(&test.name)))
        };
        let has_evidence = matches!(comparison.new_tests, NewTests::Fail(_) | NewTests::DoNotBuild);
        let is_known =
            (has_evidence || !self.changes_behaviour) && !tests.named.iter().any(is_the_point);
        is_known.then_some(tests)
    }

    pub(super) fn risks_of_proof(&self) -> Vec<Risk> {
        let dispute =
            self.run.round.observed.dispute.clone().map(|reason| Risk::TestDisputed { reason });
        let Some(found) = self.run.comparison() else { return Vec::from_iter(dispute) };
        let announcements = Announcements::read(&self.run.plan.text);
        let not_run = self.unannounced_tests(&found.not_run, &announcements);
        let broken = found.broken.as_ref().and_then(|it| self.unannounced(it, &announcements));
        let risks = [
            self.vacuous_tests(found),
            broken.map(Risk::OldTestsBroken),
            (!not_run.is_empty()).then_some(Risk::OldTestsNotRun(not_run)),
            self.unmet_tests(found),
            removed_in_repair(found),
            dispute,
        ];
        let results = self.run.round.results().into_iter().flatten();
        let cut_short = results
            .filter(|it| self.known_failures(it).is_some() && !ends_in_its_tests(&it.command));
        chain!(risks.into_iter().flatten(), cut_short.map(|result| self.failed(result))).collect()
    }

    /// Work that only adds tests, and has said that they pass today, is no fix.
    fn vacuous_tests(&self, found: &Comparison) -> Option<Risk> {
        let NewTests::Pass(files) = &found.new_tests else { return None };
        let only_adds_tests = self.paths().all(|path| self.work.risk.tests.has(path))
            && self.run.planned().next().is_some()
            && self.run.planned().all(|test| test.keeps_behaviour);
        let files = some_of(files.iter().map(String::as_str));
        files.filter(|_| self.changes_behaviour && !only_adds_tests).map(Risk::NewTestsPassOnBase)
    }

    /// No announcement excuses an approved test.
    fn unmet_tests(&self, found: &Comparison) -> Option<Risk> {
        let named = found.named.iter().filter(|test| self.run.is_unmet(test));
        let mut names = Vec::from_iter(named.map(|test| test.name.as_str()));
        if let Some(BrokenTests { tests, files }) =
            found.approved_broken.as_ref().filter(|_| names.is_empty())
        {
            names.extend(tests.named.iter().map(|test| test.name.as_str()));
            names.extend(files.iter().map(String::as_str).filter(|_| tests.is_empty()));
        }
        some_of(names.into_iter().unique()).map(Risk::ApprovedTestsUnmet)
    }

    /// Where the failing tests have no names, any word about their files has to do.
    fn unannounced(&self, broken: &BrokenTests, plan: &Announcements) -> Option<BrokenTests> {
        let BrokenTests { tests, files } = broken;
        let has_file = |path: &String| match tests.is_empty() {
            true => plan.mentions_file(path),
            false => plan.has_whole_file(path),
        };
        let left = self.unannounced_tests(tests, plan);
        let is_announced = (!files.is_empty() && files.iter().all(has_file))
            || (!tests.is_empty() && left.count() == 0);
        (!is_announced).then(|| BrokenTests { tests: left, files: files.clone() })
    }

    /// An old test that the plan has made into an acceptance test is announced by that.
    fn unannounced_tests(&self, tests: &SomeTests, plan: &Announcements) -> SomeTests {
        let is_announced = |test: &&TestName| {
            let name = own_name(&test.name);
            let is_rewritten = |it: &PlannedTest| !it.keeps_behaviour && own_name(&it.name) == name;
            plan.has_test(name)
                || plan.has_whole_file(&test.suite)
                || self.run.planned().any(is_rewritten)
        };
        let named = tests.named.iter().filter(|it| !is_announced(it)).cloned().collect();
        SomeTests { named, more: tests.more }
    }
}

/// Old tests are left to the comparison with the base.
fn removed_in_repair(found: &Comparison) -> Option<Risk> {
    let old = found.broken.as_ref();
    let is_new = |test: &&TestName| old.is_none_or(|it| !it.tests.named.contains(test));
    let named = Vec::from_iter(found.removed_in_repair.named.iter().filter(is_new).cloned());
    let is_of_new = |path: &&String| old.is_none_or(|it| !it.files.contains(path));
    let files = Vec::from_iter(found.shrunk_in_repair.iter().filter(is_of_new).cloned());
    (!named.is_empty() || !files.is_empty())
        .then_some(Risk::RemovedInRepair { tests: SomeTests { named, more: 0 }, files })
}

impl Delivery {
    pub(super) fn comparison(&self) -> Option<&Comparison> {
        self.round.proof()?.comparison.as_ref()
    }

    /// The tests that the plan names for its criteria.
    fn planned(&self) -> impl Iterator<Item = &PlannedTest> {
        self.acceptance.criteria.iter().flat_map(|criterion| criterion.coverage.tests())
    }

    /// It ran when the plan was approved, and now does not pass, or no longer tells the change from
    /// the base.
    pub(super) fn is_unmet(&self, test: &NamedTest) -> bool {
        let mut tried = self.acceptance.trial.iter().flat_map(|trial| &trial.named);
        let at_approval = tried.find(|(name, _)| *name == test.name).map(|(_, it)| it.state);
        let keeps = self.planned().any(|it| it.name == test.name && it.keeps_behaviour);
        let has_failed = at_approval == Some(TestState::Fails) && !keeps;
        let has_run = matches!(
            at_approval,
            Some(TestState::Fails | TestState::DoesNotBuild | TestState::Passes)
        );
        match test.with_change {
            TestState::Passes => has_failed && test.without_change == TestState::Passes,
            TestState::Fails | TestState::DoesNotBuild => true,
            TestState::NotRun | TestState::NotFound => has_run,
            TestState::Flaky | TestState::Unknown => false,
        }
    }
}

pub(super) fn flaky(proof: &Proof) -> Option<Text> {
    let line = |(command, tests): &(String, SomeTests)| match tests.is_empty() {
        true => text!(flaky_check, command = Text::code(command)),
        false => text!(flaky_tests, tests = test_names::listed(tests)),
    };
    (!proof.flaky.is_empty()).then(|| Text::sentences(proof.flaky.iter().map(line)))
}
