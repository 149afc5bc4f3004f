//! A repository's checks, on a fresh checkout and with a fresh home, so that nothing but the commit
//! decides how they end. The checks of one round share the same running services.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use itertools::Itertools;
use tollgate_events::worktree::CheckResult;
use tollgate_reports::{Outcome, Place, Recorder, Report, TestId};
use tollgate_workflows::delivery::own_name;
use tollgate_workflows::effect::{Checked, ChecksCall, Fallible, OnCommit};
use tollgate_workflows::markdown::{clip, end_of};
use tollgate_workflows::{Language, text};
use uuid::Uuid;

use super::Execution;
use super::commands::{CommandRunner, MAX_EVIDENCE_CHARS, MAX_OUTPUT_CHARS, Script};
use super::instance::{Instance, Layout, remove, setup_failure};
use super::monitor::{Cause, Limits};
use super::proof::shrunk_in_repair;
use super::services::Services;
use super::supervisor::{CommandSpec, Exit};
use super::task::Task;
use super::toolchain::programs_in;
use crate::forge::blocking;
use crate::workspace::OpenWorktree;

const WRITE_TIME: Duration = Duration::from_secs(30);

/// What the checks of one attempt have in common.
pub(super) struct Checker<'a> {
    pub(super) execution: &'a Execution,
    pub(super) worktree: &'a OpenWorktree,
    /// All of the repository's, whose programs the sandbox has to show.
    pub(super) checks: &'a [String],
    pub(super) time_limit: Duration,
    pub(super) language: Language,
    pub(super) log: String,
}

/// One run of one check.
#[derive(Clone)]
pub(super) struct CheckRun {
    pub(super) result: CheckResult,
    /// It holds no secret.
    pub(super) report: Report,
    /// It has ended by itself, and not at a limit.
    pub(super) has_exited: bool,
    pub(super) took: Duration,
}

/// A checkout with its services running.
pub(super) struct OpenCheckout<'a> {
    execution: &'a Execution,
    instance: &'a Instance<'a>,
    services: Services<'a>,
    runner: CommandRunner<'a>,
    /// A command has taken the checkout or the services with it.
    pub(super) is_lost: bool,
}

/// What is done in a checkout.
#[async_trait]
pub(super) trait Job: Send {
    type Output: Send;

    async fn run(self, checkout: &mut OpenCheckout<'_>) -> Fallible<Self::Output>;
}

#[async_trait]
impl Job for &[String] {
    type Output = Vec<CheckRun>;

    async fn run(self, checkout: &mut OpenCheckout<'_>) -> Fallible<Vec<CheckRun>> {
        let mut runs = Vec::new();
        for command in self {
            runs.push(checkout.check(command, &[], None).await?);
            if checkout.is_lost {
                break;
            }
        }
        Ok(runs)
    }
}

impl Execution {
    pub(super) async fn run_checks(
        &mut self,
        worktree: &OpenWorktree,
        call: ChecksCall,
    ) -> Fallible<OnCommit<Checked>> {
        if let Some(lost) = worktree.lost_commit().await? {
            return Ok(Err(lost));
        }
        let call = ChecksCall { commit: worktree.present_commit(&call.commit)?, ..call };
        let mut checked: Checked = match self.queue.clone() {
            Some(queue) => {
                self.delegate(&queue, Task::Checks(call.clone()), Some(worktree)).await?
            }
            None => self.run_checks_here(worktree, &call).await?,
        };
        if let Some((comparison, proof)) = checked.proof.comparison.as_mut().zip(call.proof) {
            comparison.shrunk_in_repair = shrunk_in_repair(worktree, &call.commit, &proof).await?;
        }
        Ok(Ok(checked))
    }

    pub(super) async fn run_checks_here(
        &mut self,
        worktree: &OpenWorktree,
        call: &ChecksCall,
    ) -> Fallible<Checked> {
        let mut checker = self.checker(worktree, &call.checks, call.time_limit, call.language);
        let checked = match &call.proof {
            Some(proof) => checker.prove(&call.commit, proof).await,
            None => checker.run(&call.commit, &call.checks).await.map(|runs| Checked {
                results: runs.into_iter().map(|run| run.result).collect(),
                ..Checked::default()
            }),
        };
        let log = checker.evidence();
        self.evidence.push(("output", log));
        checked
    }

    pub(super) fn checker<'a>(
        &'a self,
        worktree: &'a OpenWorktree,
        checks: &'a [String],
        time_limit: Duration,
        language: Language,
    ) -> Checker<'a> {
        Checker { execution: self, worktree, checks, time_limit, language, log: String::new() }
    }
}

impl Checker<'_> {
    /// Gives a run for each check, or only for the set-up command or the service that failed.
    pub(super) async fn run(&mut self, commit: &str, checks: &[String]) -> Fallible<Vec<CheckRun>> {
        let alone = |result| {
            let (report, took) = Default::default();
            vec![CheckRun { result, report, has_exited: false, took }]
        };
        let mut runs = self.in_checkout(commit, checks).await?.unwrap_or_else(alone);
        for run in &mut runs {
            self.worktree.name_missing_contents(&mut run.result, self.language);
        }
        Ok(runs)
    }

    pub(super) fn evidence(&self) -> String {
        clip(&self.execution.redact(&self.log), 4 * MAX_EVIDENCE_CHARS)
    }

    /// The inner error is that of the set-up or of a service.
    pub(super) async fn in_checkout<J: Job>(
        &mut self,
        commit: &str,
        job: J,
    ) -> Fallible<Result<J::Output, CheckResult>> {
        let (execution, worktree) = (self.execution, self.worktree);
        let own = worktree.temporary_folder()?;
        let installed = execution.checkout_installed(
            worktree,
            commit,
            own.path(),
            self.language,
            &mut self.log,
        );
        let output = match installed.await? {
            Ok(checkout) => {
                let of_checks = self.checks.iter().flat_map(|it| programs_in(it));
                let layout = Layout {
                    tree: checkout.path(),
                    own: own.path(),
                    git: worktree.git_mounts(),
                    programs: execution.recipe.programs().chain(of_checks).collect(),
                    is_throwaway: true,
                };
                let output = self.beside_services(commit, layout, job).await;
                execution.give_back_environment().await;
                output?
            }
            Err(failure) => Err(failure.result),
        };
        remove(own).await;
        Ok(output)
    }

    async fn beside_services<J: Job>(
        &mut self,
        commit: &str,
        layout: Layout<'_>,
        job: J,
    ) -> Fallible<Result<J::Output, CheckResult>> {
        let execution @ Execution { sandbox, grants, stop, .. } = self.execution;
        let instance = &Instance::open(&sandbox.0, grants, layout, None, stop).await?;
        let services =
            execution.services_for_checks(self.worktree, instance, commit, self.language);
        let services = match services.await? {
            Ok(services) => services,
            Err(result) => {
                self.log += &format!("$ {}\n{}\n\n", result.command, result.output);
                return Ok(Err(result));
            }
        };
        let mut runner =
            CommandRunner::new(self.checks.len(), self.time_limit, self.language, &mut self.log);
        runner.names_missing_programs = true;
        let mut checkout = OpenCheckout { execution, instance, services, runner, is_lost: false };
        let output = job.run(&mut checkout).await;
        checkout.services.stop().await;
        output.map(Ok)
    }
}

impl OpenCheckout<'_> {
    /// With a `focus`, the runner may leave out other tests. `time_limit` can only shorten the usual one.
    pub(super) async fn check(
        &mut self,
        command: &str,
        focus: &[TestId],
        time_limit: Option<Duration>,
    ) -> Fallible<CheckRun> {
        let (Instance { view, tree, .. }, name) =
            (self.instance, format!(".reports-{}", Uuid::now_v7()));
        let folder =
            Place { host: view.home.join(&name), sandbox: self.instance.home().join(name) };
        let tree = Place { host: view.tree.clone(), sandbox: tree.clone() };
        let mut recorder =
            blocking(|| Recorder::start(tree, folder).map_err(setup_failure)).await?;
        let (script, started) = (recorder.script(command, focus), Instant::now());
        let meter = &*self.execution.meter;
        let script = Script { command, text: &script, time_limit };
        let feed = |bytes: &[u8]| recorder.feed(bytes);
        let (mut result, finished) =
            self.runner.run_beside(&mut self.services, script, meter, feed).await?;
        let took = started.elapsed();
        // After too much on disk, the checkout is gone.
        self.is_lost = matches!(finished.cause, Some(Cause::Disk(_))) || self.services.are_lost();
        let report = self.without_secrets(blocking(|| Ok(recorder.finish())).await?);
        if !result.passed {
            add_failing_tests(&mut result, &report, self.runner.language);
        }
        let has_exited = matches!(finished.exit, Exit::Exited(_))
            && matches!(finished.cause, None | Some(Cause::Lingered));
        Ok(CheckRun { result, report, has_exited, took })
    }

    /// From inside, where a link that a test has left leads nowhere.
    pub(super) async fn write(&mut self, path: &str, text: &str) -> Fallible<()> {
        let mut spec = CommandSpec { input: text.into(), ..CommandSpec::shell(r#"cat >"./$0""#) };
        spec.arguments.push(path.into());
        let limits = Limits { time: WRITE_TIME, silence: None };
        self.is_lost |= self.services.run(spec, limits, |_| false).await?.exit != Exit::Exited(0);
        Ok(())
    }

    fn without_secrets(&self, Report { tests, errors }: Report) -> Report {
        let redact = |text: &str| self.execution.redact(text);
        let tests = tests.into_iter().map(|(id, mut case)| {
            case.output = redact(&case.output);
            (TestId { suite: redact(&id.suite), name: redact(&id.name) }, case)
        });
        Report { tests: tests.collect(), errors: errors.iter().map(|it| redact(it)).collect() }
    }
}

/// The end of a long output may show only tests that pass.
fn add_failing_tests(result: &mut CheckResult, report: &Report, language: Language) {
    let failed = report.tests.iter().filter(|(_, case)| case.outcome == Outcome::Failed);
    let is_shown =
        |output: &str| output.lines().any(|it| it.len() > 8 && result.output.contains(it.trim()));
    let unseen = failed.filter(|(id, case)| {
        !result.output.contains(own_name(&id.name)) || !is_shown(&case.output)
    });
    let unseen = unseen.map(|(id, case)| format!("{}: {}\n{}", id.suite, id.name, case.output));
    let errors = report.errors.iter().filter(|error| !is_shown(error)).cloned();
    let added = errors.chain(unseen).take(20).join("\n\n");
    if !added.is_empty() {
        let (half, heading) = (MAX_OUTPUT_CHARS / 2, language.plain(&text!(check_failing_tests)));
        result.output =
            format!("{}\n\n{heading}\n{}", end_of(&result.output, half), clip(&added, half));
    }
}
