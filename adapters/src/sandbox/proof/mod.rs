//! Finding out what a commit's tests are worth, by running the checks on it and on mixtures of it and
//! its base. Each run has a fresh checkout, except while hunks are undone. Only facts come out of
//! here, and the workflow decides what follows from them.

mod comparison;
mod results;
mod test_texts;
mod trial;
mod undo;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tollgate_events::proof::{FailingTests, Proof, TestName};
use tollgate_events::worktree::CheckResult;
use tollgate_workflows::delivery::{only_lints, some_tests};
use tollgate_workflows::effect::{Checked, Fallible, ProofCall};

use super::checks::{CheckRun, Checker};
use crate::workspace::{OpenWorktree, test_files};
use results::{Results, failed_tests, may_run_tests};

/// The record of how the checks have ended on the base, so that each repair need not run them again.
const BASE_RECORD: &str = "base-tests.json";
/// A failure of checks that take longer is tried again once, and not twice.
const QUICK: Duration = Duration::from_mins(2);

/// For each check, its failing tests and the number of its other errors.
#[derive(Default, Serialize, Deserialize)]
struct RedOnBase(BTreeMap<String, (BTreeSet<TestName>, usize)>);

/// Only the host has the commit from before the repair.
pub(super) async fn shrunk_in_repair(
    worktree: &OpenWorktree,
    commit: &str,
    call: &ProofCall,
) -> Fallible<Vec<String>> {
    match call.before_repair.as_ref().filter(|it| !it.checks.iter().all(|it| only_lints(it))) {
        Some(before) => {
            worktree
                .shrunk_tests(&before.commit, commit, &test_files(&call.tests.test_files)?)
                .await
        }
        None => Ok(Vec::new()),
    }
}

impl Checker<'_> {
    pub(super) async fn prove(&mut self, commit: &str, call: &ProofCall) -> Fallible<Checked> {
        let mut head = Results::new(self.run(commit, self.checks).await?);
        let checks = Vec::from_iter(
            head.runs.iter().filter(|it| may_run_tests(it)).map(|it| it.result.command.clone()),
        );
        let (mut on_base, mut red) = (None, RedOnBase::default());
        if head.failures().next().is_some() {
            (on_base, red) = self.try_base(&head, call.knows_base).await?;
        }
        for repeat in 0..if head.took() < QUICK { 2 } else { 1 } {
            // What does not compile, or has run into a limit, would do so again.
            let may_be_flaky = |run: &CheckRun| {
                may_run_tests(run)
                    && run.has_exited
                    && run.report.errors.is_empty()
                    && !red.explains(run)
            };
            if !head.failures().any(may_be_flaky) {
                break;
            }
            self.log += &format!("# The same commit again ({})\n\n", repeat + 1);
            head.add_repeat(self.run(commit, &checks).await?);
        }
        let failing = |run: &CheckRun| FailingTests {
            command: run.result.command.clone(),
            tests: some_tests(failed_tests(run)),
            on_base_too: red.explains(run),
        };
        let mut proof = Proof {
            passed: head.count_passed(),
            failures: head.failures().map(failing).filter(|it| !it.tests.is_empty()).collect(),
            flaky: head
                .flaky
                .iter()
                .map(|(it, tests)| (it.clone(), some_tests(tests.clone())))
                .collect(),
            comparison: None,
        };
        if head.failures().all(|run| red.explains(run)) {
            proof.comparison = Some(self.compare(commit, &head, &checks, call).await?);
        }
        Ok(Checked {
            results: head.runs.into_iter().map(|run| run.result).collect(),
            on_base,
            proof,
        })
    }

    async fn try_base(
        &mut self,
        head: &Results,
        is_known: bool,
    ) -> Fallible<(Option<Vec<CheckResult>>, RedOnBase)> {
        let record = format!("{}-{BASE_RECORD}", self.worktree.base_commit()?);
        let kept = self.worktree.read_record(&record).await?;
        let kept = kept.and_then(|json| serde_json::from_slice(&json).ok());
        if is_known && (kept.is_some() || head.failed().is_empty()) {
            return Ok((None, kept.unwrap_or_default()));
        }
        self.log += "# The base\n\n";
        let runs = self.run(&self.worktree.base_commit()?, self.checks).await?;
        let entry = |run: &CheckRun| {
            (run.result.command.clone(), (failed_tests(run).collect(), run.report.errors.len()))
        };
        let red = RedOnBase(runs.iter().map(entry).collect());
        self.worktree.write_record(&record, serde_json::json!(red).to_string().into()).await?;
        Ok((Some(runs.into_iter().map(|run| run.result).collect()), red))
    }
}

impl RedOnBase {
    /// Whether the run has failed in nothing but tests that fail on the base too.
    fn explains(&self, run: &CheckRun) -> bool {
        self.0.get(&run.result.command).is_some_and(|(tests, errors)| {
            run.has_exited
                && run.report.errors.len() <= *errors
                && failed_tests(run).next().is_some()
                && failed_tests(run).all(|test| tests.contains(&test))
        })
    }
}
