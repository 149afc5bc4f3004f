//! A repository's set-up and checks, on a fresh checkout and with a fresh home, so that nothing
//! but the commit decides how they end.

use itertools::Itertools;
use tollgate_events::worktree::CheckResult;
use tollgate_workflows::effect::{ChecksCall, Failure, Fallible, OnCommit};
use tollgate_workflows::markdown::end_of;
use tollgate_workflows::{Language, text};

use super::Execution;
use super::finished::Finished;
use super::instance::{Instance, Layout, remove, setup_failure};
use super::monitor::{Cause, Limits};
use super::supervisor::{CommandSpec, Exit};
use super::task::Task;
use super::toolchain::programs_in;
use crate::workspace::OpenWorktree;

const MAX_OUTPUT_CHARS: usize = 8_000;
/// For all the commands together.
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
        let checkout = worktree.checkout(&call.commit).await?;
        let own = tempfile::tempdir_in(worktree.scratch()).map_err(setup_failure)?;
        let commands = [&call.setup[..], &call.checks].concat();
        let layout = Layout {
            tree: checkout.path(),
            own: own.path(),
            git: worktree.git_mounts(),
            programs: commands.iter().flat_map(|it| programs_in(it)).collect(),
            is_throwaway: true,
        };
        let instance =
            Instance::open(&self.sandbox.0, &self.grants, layout, None, &self.stop).await?;
        let share = MAX_EVIDENCE_CHARS / commands.len().max(1);
        let (mut results, mut log) = (Vec::new(), String::new());
        for (number, command) in commands.iter().enumerate() {
            let spec = CommandSpec { merge_output: true, ..CommandSpec::shell(command) };
            let limits = Limits { time: call.time_limit, silence: None };
            let finished = instance.run(spec, limits, |_| false).await?;
            let problem = finished.problem(&text!(sandbox_subject_checks));
            // No change to the code would fix that.
            if let (Exit::NotStarted(_), Some(problem)) = (&finished.exit, &problem) {
                return Err(Failure::permanent(problem.clone()));
            }
            log += &format!("$ {command}\n{}\n\n", report(&finished, share, call.language));
            let passed = problem.is_none();
            let output = if passed {
                String::new()
            } else {
                report(&finished, MAX_OUTPUT_CHARS, call.language)
            };
            let result = CheckResult { command: command.clone(), passed, output };
            let is_setup = number < call.setup.len();
            results.extend((!is_setup || !passed).then_some(result));
            // After too much on disk, the checkout is gone.
            if (is_setup && !passed) || matches!(finished.cause, Some(Cause::Disk(_))) {
                break;
            }
        }
        self.evidence.push(("output", self.redact(&log)));
        remove(own).await;
        Ok(results)
    }
}

/// The end of what a command printed, and then why it failed.
fn report(finished: &Finished, max_chars: usize, language: Language) -> String {
    let printed = Some(end_of(&finished.stdout, max_chars)).filter(|text| !text.is_empty());
    let notes = [finished.problem(&text!(sandbox_subject_command)), finished.blocked_note()];
    printed.into_iter().chain(notes.iter().flatten().map(|it| language.plain(it))).join("\n")
}
