//! A plan's tests on the base, before a person sees the plan.

use tollgate_events::proof::{FailureCause, TestResult, TestState, Trial};
use tollgate_reports::{Cause, diagnose};
use tollgate_workflows::Language;
use tollgate_workflows::delivery::{only_lints, own_name};
use tollgate_workflows::effect::{Fallible, TrialCall};
use tollgate_workflows::markdown::{clip, end_of};

use super::results::{Finding, Results};
use super::test_texts::TestTexts;
use crate::sandbox::Execution;
use crate::sandbox::checks::Checker;
use crate::sandbox::task::Task;
use crate::workspace::OpenWorktree;

const MAX_OUTPUT_CHARS: usize = 2_000;
const MAX_MISSING: usize = 20;
const MAX_NAME_CHARS: usize = 100;

impl Execution {
    pub(in crate::sandbox) async fn try_tests(
        &mut self,
        worktree: &OpenWorktree,
        call: TrialCall,
    ) -> Fallible<Trial> {
        match self.queue.clone() {
            Some(queue) => self.delegate(&queue, Task::Trial(call), Some(worktree)).await,
            None => self.try_tests_here(worktree, &call).await,
        }
    }

    pub(in crate::sandbox) async fn try_tests_here(
        &mut self,
        worktree: &OpenWorktree,
        call: &TrialCall,
    ) -> Fallible<Trial> {
        let mut checker =
            self.checker(worktree, &call.checks, call.time_limit, Language::default());
        let trial = checker.try_tests(call).await;
        let log = checker.evidence();
        self.evidence.push(("output", log));
        trial
    }
}

impl Checker<'_> {
    async fn try_tests(&mut self, TrialCall { tests, checks, .. }: &TrialCall) -> Fallible<Trial> {
        let checks = Vec::from_iter(checks.iter().filter(|it| !only_lints(it)).cloned());
        let (base, commit) = self.worktree.base_with(&tests.written).await?;
        let results = Results::new(self.run(&commit, &checks).await?);
        let texts = TestTexts::planned(&tests.written);
        let by_exit = results.by_exit(&texts);
        let mut is_base_red = false;
        if by_exit.state == TestState::Fails {
            self.log += "# The base\n\n";
            let on_base = Results::new(self.run(&base, &checks).await?);
            is_base_red = on_base.nameless_failures().next().is_some();
        }
        let mut named = Vec::new();
        for name in &tests.named {
            let is_reported = results.of_named(name).is_some();
            let exists = is_reported
                || texts.has(name)
                || self.worktree.mentions(&commit, own_name(name)).await?;
            let is_the_only = tests.named.len() == 1 && !is_base_red;
            let finding = results.of_planned(name, &texts, is_the_only);
            let mut result = result(if exists { finding } else { TestState::NotFound.into() });
            if result.state == TestState::Unknown && texts.is_empty_test(name) {
                result.cause = FailureCause::Empty;
            }
            named.push((name.clone(), result));
        }
        let together = match by_exit.state {
            TestState::Fails if is_base_red => TestState::Unknown.into(),
            TestState::Fails | TestState::DoesNotBuild => by_exit,
            _ => results.of_tests(|test| texts.holds(test)).unwrap_or(by_exit),
        };
        Ok(Trial {
            together: (!tests.written.is_empty()).then(|| result(together)),
            is_by_exit_status: !results.has_names() && results.errors().next().is_none(),
            named,
        })
    }
}

fn result(Finding { state, output }: Finding) -> TestResult {
    let cause = match diagnose(&output) {
        Cause::Syntax => FailureCause::Syntax,
        Cause::Missing(names) => FailureCause::Missing(
            names.iter().take(MAX_MISSING).map(|it| clip(it, MAX_NAME_CHARS)).collect(),
        ),
        Cause::Other => FailureCause::Other,
    };
    TestResult { state, cause, output: end_of(&output, MAX_OUTPUT_CHARS) }
}
