//! A repository's checks, on a fresh checkout and with a fresh home, so that nothing but the commit
//! decides how they end. The checks of one round share the same running services.

use std::time::Duration;

use itertools::Itertools;
use tollgate_events::worktree::CheckResult;
use tollgate_workflows::effect::{ChecksCall, Failure, Fallible, Meter, OnCommit};
use tollgate_workflows::markdown::end_of;
use tollgate_workflows::{Language, text};

use super::Execution;
use super::finished::Finished;
use super::instance::{Instance, Layout, remove};
use super::monitor::{Cause, Limits};
use super::services::Services;
use super::supervisor::{CommandSpec, Exit};
use super::task::Task;
use super::toolchain::programs_in;
use crate::workspace::OpenWorktree;

const MAX_OUTPUT_CHARS: usize = 8_000;
/// For all the checks together, and the same for the set-up.
const MAX_EVIDENCE_CHARS: usize = 256_000;

impl Execution {
    pub(super) async fn run_checks(
        &mut self,
        worktree: &OpenWorktree,
        call: ChecksCall,
    ) -> Fallible<OnCommit<Vec<CheckResult>>> {
        if let Some(lost) = worktree.lost_commit().await? {
            return Ok(Err(lost));
        }
        let call = ChecksCall { commit: worktree.present_commit(&call.commit)?, ..call };
        let results = match self.queue.clone() {
            Some(queue) => self.delegate(&queue, Task::Checks(call), Some(worktree)).await?,
            None => self.run_checks_here(worktree, &call).await?,
        };
        Ok(Ok(results))
    }

    pub(super) async fn run_checks_here(
        &mut self,
        worktree: &OpenWorktree,
        call: &ChecksCall,
    ) -> Fallible<Vec<CheckResult>> {
        let own = worktree.temporary_folder()?;
        let mut log = String::new();
        let installed =
            self.checkout_installed(worktree, &call.commit, own.path(), call.language, &mut log);
        let mut results = match installed.await? {
            Ok(checkout) => {
                let of_checks = call.checks.iter().flat_map(|it| programs_in(it));
                let layout = Layout {
                    tree: checkout.path(),
                    own: own.path(),
                    git: worktree.git_mounts(),
                    programs: self.recipe.programs().chain(of_checks).collect(),
                    is_throwaway: true,
                };
                let results = self.run_each_check(worktree, layout, call, &mut log).await;
                self.give_back_environment().await;
                results?
            }
            Err(failure) => vec![failure.result],
        };
        self.evidence.push(("output", self.redact(&log)));
        remove(own).await;
        for result in &mut results {
            worktree.name_missing_contents(result, call.language);
        }
        Ok(results)
    }

    async fn run_each_check(
        &self,
        worktree: &OpenWorktree,
        layout: Layout<'_>,
        call: &ChecksCall,
        log: &mut String,
    ) -> Fallible<Vec<CheckResult>> {
        let instance =
            Instance::open(&self.sandbox.0, &self.grants, layout, None, &self.stop).await?;
        let services = self.services_for_checks(worktree, &instance, &call.commit, call.language);
        let mut services = match services.await? {
            Ok(services) => services,
            Err(result) => {
                *log += &format!("$ {}\n{}\n\n", result.command, result.output);
                return Ok(vec![result]);
            }
        };
        let mut runner = CommandRunner::new(call.checks.len(), call.time_limit, call.language, log);
        runner.names_missing_programs = true;
        let mut results = Vec::new();
        for command in &call.checks {
            let (result, finished) =
                runner.run_beside(&mut services, command, &*self.meter).await?;
            results.push(result);
            // After too much on disk, the checkout is gone.
            if matches!(finished.cause, Some(Cause::Disk(_))) || services.are_lost() {
                break;
            }
        }
        services.stop().await;
        Ok(results)
    }
}

/// Runs the commands of a set-up or of the checks, and logs what they print.
pub(super) struct CommandRunner<'a> {
    max_logged_chars: usize,
    limits: Limits,
    language: Language,
    log: &'a mut String,
    /// A set-up's failure has a cure of its own for that.
    names_missing_programs: bool,
}

impl<'a> CommandRunner<'a> {
    pub(super) fn new(
        count: usize,
        time: Duration,
        language: Language,
        log: &'a mut String,
    ) -> Self {
        let max_logged_chars = MAX_EVIDENCE_CHARS / count.max(1);
        let limits = Limits { time, silence: None };
        Self { max_logged_chars, limits, language, log, names_missing_programs: false }
    }

    pub(super) async fn run(
        &mut self,
        instance: &Instance<'_>,
        command: &str,
        meter: &dyn Meter,
    ) -> Fallible<(CheckResult, Finished)> {
        self.run_beside(&mut Services::none(instance), command, meter).await
    }

    async fn run_beside(
        &mut self,
        services: &mut Services<'_>,
        command: &str,
        meter: &dyn Meter,
    ) -> Fallible<(CheckResult, Finished)> {
        meter.command_started(command);
        let spec = CommandSpec { merge_output: true, ..CommandSpec::shell(command) };
        let mut finished = services.run(spec, self.limits, |_| false).await?;
        if self.names_missing_programs
            && let Some(name) = finished.missing_program()
        {
            finished.notes.push(text!(sandbox_check_program_missing, name));
        }
        let problem = finished.problem(&text!(sandbox_subject_checks));
        // No change to the code would fix that.
        if let (Exit::NotStarted(_), Some(problem)) = (&finished.exit, &problem) {
            return Err(Failure::permanent(problem.clone()));
        }
        let logged = report(&finished, self.max_logged_chars, self.language);
        *self.log += &format!("$ {command}\n{logged}\n\n");
        let passed = problem.is_none();
        let output =
            if passed { String::new() } else { report(&finished, MAX_OUTPUT_CHARS, self.language) };
        let result = CheckResult { command: command.into(), passed, output };
        meter.command_ended(&result);
        Ok((result, finished))
    }
}

/// The end of what a command printed, and then why it failed.
fn report(finished: &Finished, max_chars: usize, language: Language) -> String {
    let printed = Some(end_of(&finished.stdout, max_chars)).filter(|text| !text.is_empty());
    let notes = [finished.problem(&text!(sandbox_subject_command)), finished.explanation()];
    printed.into_iter().chain(notes.iter().flatten().map(|it| language.plain(it))).join("\n")
}
