//! How a command ended, and what that means for its step and for a person.

use std::sync::LazyLock;

use regex::Regex;
use tollgate_events::run::{Class, FailureKind};
use tollgate_workflows::markdown::{compile, end_of};
use tollgate_workflows::{Text, duration, text};

use super::disk::Overrun;
use super::monitor::Cause;
use super::supervisor::{Exit, max_threads};

const MAX_REASON_CHARS: usize = 1_000;

/// As dash, bash, env and make say it.
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?m)(?:^|: )[‘']?([\w./+-]+)[’']?: (?:(?:command )?not found|No such file or directory$)",
    )
});

/// The texts hold no secret.
pub(super) struct Finished {
    pub(super) exit: Exit,
    pub(super) cause: Option<Cause>,
    pub(super) stdout: String,
    pub(super) stderr: String,
    /// The hosts that the proxy refused.
    pub(super) blocked: Vec<String>,
    /// What else may explain a failure, such as a service that has ended.
    pub(super) notes: Vec<Text>,
}

impl Finished {
    /// A sentence on how it ended, unless that was well. `subject` says what has run.
    pub(super) fn problem(&self, subject: &Text) -> Option<Text> {
        Some(match (&self.cause, &self.exit) {
            (Some(Cause::TimedOut(limit)), _) => {
                text!(sandbox_timed_out, subject, limit = duration(*limit))
            }
            (Some(Cause::Silent(limit)), _) => {
                text!(sandbox_silent, subject, limit = duration(*limit))
            }
            (Some(Cause::Disk(Overrun::Limit { limit_mb })), _) => {
                text!(sandbox_disk_limit, subject, limit = limit_mb)
            }
            (Some(Cause::Disk(Overrun::Reserve { written_mb })), _) => {
                text!(sandbox_disk_reserve, subject, written = written_mb)
            }
            (Some(Cause::Lingered), Exit::Exited(_) | Exit::Signalled(_) | Exit::Stopped) => {
                return None;
            }
            (_, exit) => return exit.problem(subject),
        })
    }

    /// What its problem is to a pipeline's step. One that ran into a limit would do so again, so it
    /// has simply failed, unless a person has to find out how far it got.
    pub(super) fn failure_kind(&self, class: Class) -> FailureKind {
        match (&self.cause, &self.exit) {
            (None, Exit::Stopped) => FailureKind::Unknown,
            (None, Exit::Exited(_) | Exit::NotStarted(_)) => FailureKind::Permanent,
            _ if class == Class::Once => FailureKind::Unknown,
            _ => FailureKind::Permanent,
        }
    }

    /// A failure's message: what went wrong, what may explain it, and the end of `said`.
    pub(super) fn failure_message(&self, what: Text, said: &str) -> Text {
        let said = Some(end_of(said.trim(), MAX_REASON_CHARS)).filter(|said| !said.is_empty());
        what.and(self.explanation()).and(said.map(|said| text!(sandbox_it_said, said)))
    }

    /// The program that a shell could not find, if that is why it has failed.
    pub(super) fn missing_program(&self) -> Option<String> {
        let is_not_found = match self.exit {
            Exit::Exited(0) => false,
            Exit::Exited(127) => true,
            _ => self.stdout.contains("Error 127"),
        };
        if !is_not_found {
            return None;
        }
        NOT_FOUND.captures_iter(&self.stdout).last().map(|found| found[1].into())
    }

    /// The hosts that were blocked, and the other notes.
    pub(super) fn explanation(&self) -> Option<Text> {
        let blocked = (!self.blocked.is_empty())
            .then(|| text!(sandbox_blocked_hosts, hosts = Text::commas(&self.blocked)));
        blocked.into_iter().chain(self.notes.iter().cloned()).reduce(|all, note| all.and(note))
    }
}

impl Exit {
    /// A sentence on it, unless it is a success.
    pub(super) fn problem(&self, subject: &Text) -> Option<Text> {
        Some(match self {
            Self::Exited(0) => return None,
            Self::Exited(code) => text!(sandbox_exited, subject, status = code.to_string()),
            Self::Signalled(signal) => {
                text!(sandbox_signalled, subject, signal = signal.to_string())
            }
            Self::TooManyProcesses { limit } => text!(
                sandbox_process_limit,
                subject,
                processes = limit,
                threads = max_threads(*limit)
            ),
            Self::OutOfMemory { limit_mb } => {
                text!(sandbox_memory_limit, subject, limit = limit_mb)
            }
            Self::Stopped => text!(sandbox_stopped_from_outside, subject),
            Self::NotStarted(error) => text!(sandbox_not_started, subject, error),
        })
    }
}
