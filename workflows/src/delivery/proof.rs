//! What follows for a commit from the tests that the host has run on it and around it.

use tollgate_events::delivery::Risk;
use tollgate_events::proof::{
    BrokenTests, Comparison, Coverage, FailingTests, NamedTest, NewTests, Proof, SomeTests,
    TestName, TestState,
};
use tollgate_events::worktree::CheckResult;

use super::plan::{self, names};
use super::risk::{Assessment, some_of};
use super::{Delivery, has_identifier, is_named_by, own_name, test_names};
use crate::{Text, text};

impl Assessment<'_> {
    pub(super) fn failing_tests(&self, result: &CheckResult) -> Option<&FailingTests> {
        self.run.round.proof()?.failures.iter().find(|it| it.command == result.command)
    }

    /// The tests of a failed check, if all of them fail on the base too and the work is about none.
    pub(super) fn known_failures(&self, result: &CheckResult) -> Option<&SomeTests> {
        let tests = &self.failing_tests(result).filter(|it| it.on_base_too)?.tests;
        let named = &self.run.comparison()?.named;
        let is_the_point = |test: &TestName| {
            let mut texts = self.run.issue_texts().into_iter().flat_map(|(title, it)| [title, it]);
            named.iter().any(|it| is_named_by(test, &it.name))
                || texts.any(|text| has_identifier(text, own_name(&test.name)))
        };
        (!tests.named.iter().any(is_the_point)).then_some(tests)
    }

    pub(super) fn risks_of_proof(&self) -> Vec<Risk> {
        let dispute =
            self.run.round.seen.dispute.clone().map(|reason| Risk::TestDisputed { reason });
        let Some(it) = self.run.comparison() else { return Vec::from_iter(dispute) };
        let announced = plan::behaviour_changes(&self.run.plan.text);
        let vacuous = match &it.new_tests {
            NewTests::Pass(files) if self.changes_behaviour => {
                some_of(files.iter().map(String::as_str))
            }
            NewTests::Pass(_) | NewTests::None | NewTests::Fail(_) | NewTests::DoNotBuild => None,
        };
        let unmet = it.named.iter().filter(|test| self.run.is_unmet(test));
        let risks = [
            vacuous.map(Risk::NewTestsPassOnBase),
            it.broken.as_ref().and_then(|it| unannounced(it, &announced)).map(Risk::OldTestsBroken),
            some_of(unmet.map(|test| test.name.as_str())).map(Risk::ApprovedTestsUnmet),
            self.removed_in_repair(it),
            dispute,
        ];
        risks.into_iter().flatten().collect()
    }

    /// Where tests have no names, it shows only if the repair has taken all new ones out.
    fn removed_in_repair(&self, it: &Comparison) -> Option<Risk> {
        let old = it.broken.iter().flat_map(|broken| &broken.tests.named);
        let is_new = |test: &&TestName| !old.clone().any(|it| it == *test);
        let named = Vec::from_iter(it.removed_in_repair.named.iter().filter(is_new).cloned());
        let seen = &self.run.round.seen;
        let has_none_left = it.new_tests == NewTests::None && it.broken.is_none();
        let files = seen.failed_files.iter().filter(|path| self.work.risk.tests.has(path));
        let files = Vec::from_iter(
            files.filter(|_| has_none_left && seen.failed_tests.is_empty()).cloned(),
        );
        (!named.is_empty() || !files.is_empty())
            .then_some(Risk::RemovedInRepair { tests: SomeTests { named, more: 0 }, files })
    }
}

impl Delivery {
    pub(super) fn comparison(&self) -> Option<&Comparison> {
        self.round.proof()?.comparison.as_ref()
    }

    /// It ran when the plan was approved, and now does not pass, or no longer tells the change from
    /// the base.
    pub(super) fn is_unmet(&self, test: &NamedTest) -> bool {
        let mut tried = self.promise.trial.iter().flat_map(|trial| &trial.named);
        let at_approval = tried.find(|(name, _)| *name == test.name).map(|(_, it)| it.state);
        let keeps = self.promise.criteria.iter().any(|it| {
            matches!(&it.coverage, Coverage::Planned { tests, keeps_behaviour: true } if tests.contains(&test.name))
        });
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

/// A plan announces a test by its name, or all of a file's by the file's path.
fn unannounced(broken: &BrokenTests, announced: &str) -> Option<BrokenTests> {
    let has_files = !broken.files.is_empty() && broken.files.iter().all(|it| names(announced, it));
    let is_announced = |test: &&TestName| {
        has_identifier(announced, own_name(&test.name)) || names(announced, &test.suite)
    };
    let named = Vec::from_iter(broken.tests.named.iter().filter(|it| !is_announced(it)).cloned());
    let has_tests = !broken.tests.is_empty() && broken.tests.more == 0 && named.is_empty();
    let tests = SomeTests { named, more: broken.tests.more };
    (!has_files && !has_tests).then(|| BrokenTests { tests, files: broken.files.clone() })
}

pub(super) fn flaky(proof: &Proof) -> Option<Text> {
    let line = |(command, tests): &(String, SomeTests)| match tests.is_empty() {
        true => text!(flaky_check, command = Text::code(command)),
        false => text!(flaky_tests, tests = test_names::listed(tests)),
    };
    (!proof.flaky.is_empty()).then(|| Text::sentences(proof.flaky.iter().map(line)))
}
