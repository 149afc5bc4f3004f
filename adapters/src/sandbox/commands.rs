//! Running one command of a set-up or of the checks, and keeping what it has printed.

use std::time::Duration;

use itertools::Itertools;
use tollgate_events::worktree::CheckResult;
use tollgate_workflows::effect::{Failure, Fallible, Meter};
use tollgate_workflows::markdown::end_of;
use tollgate_workflows::{Language, text};

use super::finished::Finished;
use super::instance::Instance;
use super::monitor::Limits;
use super::services::Services;
use super::supervisor::{CommandSpec, Exit};

pub(super) const MAX_OUTPUT_CHARS: usize = 8_000;
/// For all the checks together, and the same for the set-up.
pub(super) const MAX_EVIDENCE_CHARS: usize = 256_000;

/// Runs the commands of a set-up or of the checks, and logs what they print.
pub(super) struct CommandRunner<'a> {
    max_logged_chars: usize,
    limits: Limits,
    pub(super) language: Language,
    log: &'a mut String,
    /// A set-up's failure has a cure of its own for that.
    pub(super) names_missing_programs: bool,
}

/// What runs a command.
pub(super) struct Script<'a> {
    /// As people know it.
    pub(super) command: &'a str,
    pub(super) text: &'a str,
    /// It can only shorten the usual one.
    pub(super) time_limit: Option<Duration>,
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
        let script = Script { command, text: command, time_limit: None };
        self.run_beside(&mut Services::none(instance), script, meter, |_| ()).await
    }

    /// `read` gets what the script prints.
    pub(super) async fn run_beside(
        &mut self,
        services: &mut Services<'_>,
        Script { command, text, time_limit }: Script<'_>,
        meter: &dyn Meter,
        mut read: impl FnMut(&[u8]),
    ) -> Fallible<(CheckResult, Finished)> {
        meter.command_started(command);
        let spec = CommandSpec { merge_output: true, ..CommandSpec::shell(text) };
        let read = |bytes: &[u8]| {
            read(bytes);
            false
        };
        let time = time_limit.map_or(self.limits.time, |limit| limit.min(self.limits.time));
        let mut finished = services.run(spec, Limits { time, ..self.limits }, read).await?;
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
