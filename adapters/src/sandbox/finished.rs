//! How a command ended, and what that means for its step and for a person.

use tollgate_events::run::{Class, FaultKind};
use tollgate_workflows::markdown::end_of;

use super::disk::Overrun;
use super::supervise::Cause;
use super::warden::{Ending, max_threads};

const MAX_REASON_CHARS: usize = 1_000;
const DISCARDED: &str = "All that it had written since the last commit is removed.";

/// The texts hold no secret.
pub(super) struct Finished {
    pub(super) ending: Ending,
    pub(super) cause: Option<Cause>,
    pub(super) stdout: String,
    pub(super) stderr: String,
    /// The hosts that the proxy refused.
    pub(super) blocked: Vec<String>,
}

impl Finished {
    /// How it ended, unless that was well, to follow "It" or a name.
    pub(super) fn trouble(&self) -> Option<String> {
        let span = |span| humantime::format_duration(span);
        Some(match (&self.cause, &self.ending) {
            (Some(Cause::TimedOut(limit)), _) => {
                format!("was stopped at its time limit of {}.", span(*limit))
            }
            (Some(Cause::Silent(limit)), _) => format!(
                "was stopped after {} of silence. If it needs longer, raise its `silence_timeout`.",
                span(*limit)
            ),
            (Some(Cause::Disk(Overrun::Limit { limit_mb })), _) => format!(
                "was stopped at its disk limit of {limit_mb} MB (`disk_mb` under [sandbox]). {DISCARDED}"
            ),
            (Some(Cause::Disk(Overrun::Reserve { written_mb })), _) => format!(
                "was stopped before it filled the data folder's disk, after writing {written_mb} MB. {DISCARDED} If it needs that much, make room there."
            ),
            (_, Ending::TooManyProcesses { limit }) => format!(
                "was stopped at its limit of {limit} processes or {} threads (`processes` under [sandbox]).",
                max_threads(*limit)
            ),
            (_, Ending::OutOfMemory { limit_mb }) => format!(
                "was stopped at its memory limit of {limit_mb} MB (`memory_mb` under [sandbox])."
            ),
            (Some(Cause::Lingered), _) | (_, Ending::Exited(0)) => return None,
            (_, Ending::Exited(code)) => format!("exited with status {code}."),
            (_, Ending::Signalled(signal)) => format!("was ended by signal {signal}."),
            (_, Ending::Stopped) => "was stopped from outside.".into(),
            (_, Ending::NotStarted(why)) => format!(
                "could not be started ({why}). If a file is missing in the sandbox, add its folder to `read_only` under [sandbox]."
            ),
        })
    }

    /// What its trouble is to a pipeline's step. One that ran into a limit would do so again, so it
    /// has simply failed, unless a person has to find out how far it got.
    pub(super) fn fault_kind(&self, class: Class) -> FaultKind {
        match (&self.cause, &self.ending) {
            (None, Ending::Stopped) => FaultKind::Unknown,
            (None, Ending::Exited(_) | Ending::NotStarted(_)) => FaultKind::Permanent,
            _ if class == Class::Once => FaultKind::Unknown,
            _ => FaultKind::Permanent,
        }
    }

    /// A failure's message: what went wrong, the hosts that were blocked, and the end of `said`.
    pub(super) fn account(&self, what: String, said: &str) -> String {
        let said = Some(end_of(said.trim(), MAX_REASON_CHARS)).filter(|said| !said.is_empty());
        let parts = [Some(what), self.blocked_note(), said.map(|said| format!("It said: {said}"))];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    }

    pub(super) fn blocked_note(&self) -> Option<String> {
        (!self.blocked.is_empty()).then(|| {
            format!(
                "The sandbox blocked {}. To allow a host, add it to `hosts` under [repos.sandbox].",
                self.blocked.join(", ")
            )
        })
    }
}
