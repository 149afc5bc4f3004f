//! What code makes of a commit: whether it may be checked and pushed, and how risky it is.

use std::collections::BTreeSet;

use tollgate_events::delivery::{Change, CheckResult, Claims};

use super::WorkPolicy;
use super::plan::{FileList, names};
use crate::markdown::code;

/// How many paths a reason names.
const MAX_NAMED: usize = 10;

pub(super) struct Assessment<'a> {
    pub(super) change: &'a Change,
    pub(super) claims: &'a Claims,
    pub(super) left_out: &'a [String],
    pub(super) planned: FileList,
    /// The paths that the agent changed in earlier rounds.
    pub(super) pushed: &'a BTreeSet<String>,
    pub(super) work: &'a WorkPolicy,
    /// Of the checks on this very commit.
    pub(super) results: Option<&'a [CheckResult]>,
    pub(super) base_results: Option<&'a [CheckResult]>,
}

/// Every reason is a sentence of Markdown.
impl Assessment<'_> {
    /// Why it must not leave this machine, whoever asks.
    pub(super) fn never_pushed(&self) -> Option<String> {
        let Change { secret, unpushed, .. } = self.change;
        let secret = secret.as_ref().map(|name| {
            format!("The change holds the value of {}, one of Tollgate's secrets.", code(name))
        });
        let ci = unpushed.iter().map(String::as_str).filter(|path| self.work.risk.ci.has(path));
        secret.or_else(|| naming("The change touches CI definitions", ci))
    }

    /// What people have pushed to the branch is their own business.
    pub(super) fn may_be_checked(&self) -> bool {
        let is_agents =
            |path: &&str| self.pushed.iter().chain(&self.change.unpushed).any(|it| it == path);
        !self.work.checks.is_empty()
            && self.check_config().filter(is_agents).all(|path| self.planned.has(path))
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.into_iter().flatten().filter(|result| !result.passed)
    }

    pub(super) fn fails_on_base(&self, failure: &CheckResult) -> bool {
        let mut on_base = self.base_results.into_iter().flatten();
        on_base.any(|result| result.command == failure.command && !result.passed)
    }

    /// With none, the risk is low.
    pub(super) fn risks(&self) -> Vec<String> {
        let (limits, files) = (&self.work.risk, &self.change.files);
        let lines = files.iter().filter_map(|file| file.lines).fold(0, u64::saturating_add);
        let uncounted = files.iter().filter(|file| file.lines.is_none());
        let unplanned =
            self.paths().filter(|path| !limits.allow_unplanned && !self.planned.has(path));
        let (max_files, max_lines) = (limits.max_files, limits.max_lines);
        let reasons = [
            (files.len() > max_files).then(|| {
                format!("It changes {} files, and the limit is {max_files}.", files.len())
            }),
            (lines > max_lines)
                .then(|| format!("It changes {lines} lines, and the limit is {max_lines}.")),
            naming("It changes files that are not text", uncounted.map(|file| file.path.as_str())),
            naming(
                "It touches sensitive paths",
                self.paths().filter(|path| limits.sensitive.has(path)),
            ),
            naming("It changes files that the plan does not list", unplanned),
            naming("It changes files that configure the checks", self.check_config()),
            naming(
                "It lacks files that the agent has changed",
                self.left_out.iter().map(String::as_str),
            ),
            self.unchecked(),
            self.claims
                .test_failure
                .as_ref()
                .map(|reason| format!("The agent reports a failing test: {}", code(reason))),
        ];
        let failures = self.failures().map(|failure| self.failed(failure));
        reasons.into_iter().flatten().chain(failures).collect()
    }

    pub(super) fn failed(&self, failure: &CheckResult) -> String {
        let also = if self.fails_on_base(failure) { ", as it does on the base branch" } else { "" };
        format!("{} fails{also}.", code(&failure.command))
    }

    fn unchecked(&self) -> Option<String> {
        match self.results {
            Some(_) => None,
            None if self.work.checks.is_empty() => {
                (!self.work.risk.allow_unchecked).then(|| "No checks are configured.".into())
            }
            None => Some(
                "The checks were not run, since the plan does not list every changed file that \
                 configures them."
                    .into(),
            ),
        }
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        self.change.files.iter().map(|file| file.path.as_str())
    }

    fn check_config(&self) -> impl Iterator<Item = &str> {
        let commands = || self.work.setup.iter().chain(&self.work.checks);
        self.paths().filter(move |path| {
            self.work.risk.check_config.has(path)
                || commands().any(|command| depends_on(command, path))
        })
    }
}

/// A file that a command only looks at is what is being checked, and not a part of the check.
fn depends_on(command: &str, path: &str) -> bool {
    const LOOKERS: [&str; 10] =
        ["test", "[", "grep", "cat", "diff", "cmp", "ls", "wc", "head", "tail"];
    let only_looks = |step: &&str| {
        let program = step.split_whitespace().find(|word| *word != "!");
        program.is_some_and(|program| LOOKERS.contains(&program)) && !step.contains(['|', '(', '`'])
    };
    command.split([';', '&', '\n']).filter(|step| !only_looks(step)).any(|step| names(step, path))
}

/// Whatever their figures and paths.
pub(super) fn is_same_kind(risk: &str, other: &str) -> bool {
    let kind = |risk: &str| risk.split(':').next().unwrap_or(risk).replace(char::is_numeric, "");
    kind(risk) == kind(other)
}

fn naming<'a>(reason: &str, paths: impl Iterator<Item = &'a str>) -> Option<String> {
    let paths: Vec<_> = paths.collect();
    let named = paths.iter().take(MAX_NAMED).map(|path| code(path)).collect::<Vec<_>>().join(", ");
    match paths.len() {
        0 => None,
        1..=MAX_NAMED => Some(format!("{reason}: {named}.")),
        count => Some(format!("{reason}: {named} and {} more.", count - MAX_NAMED)),
    }
}
