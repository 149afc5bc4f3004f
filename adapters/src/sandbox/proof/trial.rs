//! A plan's tests on the base, before a person sees the plan.

use tollgate_events::proof::{FailureCause, TestResult, TestState, Trial};
use tollgate_reports::{Cause, diagnose};
use tollgate_workflows::Language;
use tollgate_workflows::delivery::{has_identifier, own_name};
use tollgate_workflows::effect::{Fallible, TrialCall};
use tollgate_workflows::markdown::{clip, end_of};

use super::results::{Results, Written, only_lints};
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
        let texts =
            tests.written.iter().map(|it| (&*it.path, it.after.as_deref().unwrap_or_default()));
        let written = Written(texts.collect());

        let mut by_exit = results.state_by_exit(&written);
        if by_exit.0 == TestState::Fails {
            self.log += "# The base\n\n";
            if Results::new(self.run(&base, &checks).await?).nameless_failures().next().is_some() {
                by_exit = (TestState::Unknown, String::new());
            }
        }
        let mut named = Vec::new();
        for name in &tests.named {
            let state = match results.state_of_named(name) {
                Some(state) => state,
                None if written.has(name) => by_exit.clone(),
                None if !self.worktree.mentions(&commit, own_name(name)).await? => {
                    (TestState::NotFound, String::new())
                }
                None if by_exit.1.is_empty() => by_exit.clone(),
                None => (TestState::Unknown, String::new()),
            };
            named.push((name.clone(), result(state)));
        }
        // Of a file's tests, those count that its diff shows. Rows in a table have no name there.
        let is_in_diff =
            |name: &str| tests.written.iter().any(|it| has_identifier(&it.diff, own_name(name)));
        let failing =
            results.state_of(|test| written.holds(test)).filter(|it| it.0 == TestState::Fails);
        let together = match by_exit.0 {
            TestState::Fails | TestState::DoesNotBuild => None,
            _ => failing
                .or_else(|| results.state_of(|test| is_in_diff(&test.name) || written.holds(test))),
        };
        Ok(Trial {
            together: (!tests.written.is_empty()).then(|| result(together.unwrap_or(by_exit))),
            is_by_exit_status: !results.has_names() && results.errors().next().is_none(),
            named,
        })
    }
}

fn result((state, output): (TestState, String)) -> TestResult {
    let cause = match diagnose(&output) {
        Cause::Syntax => FailureCause::Syntax,
        Cause::Missing(names) => FailureCause::Missing(
            names.iter().take(MAX_MISSING).map(|it| clip(it, MAX_NAME_CHARS)).collect(),
        ),
        Cause::Other => FailureCause::Other,
    };
    TestResult { state, cause, output: end_of(&output, MAX_OUTPUT_CHARS) }
}
