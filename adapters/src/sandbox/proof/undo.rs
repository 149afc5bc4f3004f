//! Undoing each hunk of a change's code in turn, to see which of them no test notices. All runs share
//! one checkout, so that builds are incremental.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use tollgate_events::proof::{Hunks, Lines};
use tollgate_reports::TestId;
use tollgate_workflows::effect::Fallible;

use super::results::{Results, failed_tests, may_run_tests, name_of};
use super::test_texts::TestTexts;
use crate::sandbox::checks::{CheckRun, Checker, Job, OpenCheckout};
use crate::test_code::{Hunk, hunks, is_code};
use crate::workspace::{FileVersions, Mixtures, Version};

const MAX_HUNKS: usize = 50;
/// Undone code may never end. It gets this on top of three times the usual time.
const GRACE: Duration = Duration::from_secs(20);
/// Python and Make tell a changed file by its time in whole seconds.
const SECOND: Duration = Duration::from_millis(1_010);

struct Undoing<'a> {
    hunks: Vec<(&'a FileVersions, Hunk)>,
    /// Each check, with the tests that it is narrowed to.
    checks: Vec<(&'a str, Vec<TestId>)>,
    head: &'a Results,
    deadline: Instant,
    written_at: Instant,
    found: Hunks,
}

impl Checker<'_> {
    /// To call only if tests fail when all hunks are undone together.
    pub(super) async fn undo_hunks(
        &mut self,
        commit: &str,
        head: &Results,
        mixtures: &Mixtures,
        time: Duration,
    ) -> Fallible<Option<Hunks>> {
        let (mut all, mut beyond) = (Vec::new(), 0);
        for file in mixtures
            .code
            .iter()
            .filter(|it| is_code(&it.path) && matches!(it.new, Version::Text(_)))
        {
            let (found, more) =
                hunks(&file.path, file.old.text(), file.new.text(), MAX_HUNKS - all.len());
            all.extend(found.into_iter().map(|hunk| (file, hunk)));
            beyond += more;
        }
        if all.len() < 2 {
            return Ok(None);
        }
        let is_narrowed =
            head.has_names() && head.took().saturating_mul(all.len() as u32 + 1) > time;
        let found = Hunks {
            noticed: 0,
            unnoticed: Vec::new(),
            untried: (all.len() + beyond) as u64,
            is_narrowed,
        };
        let checks = head.runs.iter().filter(|run| may_run_tests(run)).filter_map(|run| {
            let is_whole = !is_narrowed || run.report.tests.is_empty();
            let focus = if is_whole { Vec::new() } else { nearby(run, mixtures) };
            (is_whole || !focus.is_empty()).then_some((run.result.command.as_str(), focus))
        });
        let (checks, now) = (Vec::from_iter(checks), Instant::now());
        if checks.is_empty() || (!is_narrowed && head.took() > time / 2) {
            return Ok(Some(found));
        }
        self.log += "# Each hunk undone in turn\n\n";
        let job =
            Undoing { hunks: all, checks, head, deadline: now + time, written_at: now, found };
        Ok(self.in_checkout(commit, job).await?.ok().flatten())
    }
}

/// The tests in the changed test files, and those that are named after a changed file.
fn nearby(run: &CheckRun, mixtures: &Mixtures) -> Vec<TestId> {
    let written = TestTexts::changed(&mixtures.tests);
    let stem =
        |file: &FileVersions| Some(file.path.rsplit('/').next()?.split('.').next()?.to_lowercase());
    let stems =
        Vec::from_iter(mixtures.code.iter().filter(|it| is_code(&it.path)).filter_map(stem));
    let is_near = |id: &&TestId| {
        let suite = id.suite.rsplit('/').next().unwrap_or_default().to_lowercase();
        written.holds(&name_of(id))
            || stems
                .iter()
                .any(|stem| suite.contains(stem) || id.name.starts_with(&format!("{stem}::")))
    };
    run.report.tests.keys().filter(is_near).cloned().collect()
}

#[async_trait]
impl Job for Undoing<'_> {
    /// `None` if the tests do not see the checkout's files, as when the set-up has installed a copy.
    type Output = Option<Hunks>;

    async fn run(mut self, checkout: &mut OpenCheckout<'_>) -> Fallible<Option<Hunks>> {
        let started = Instant::now();
        self.written_at = started;
        if self.is_noticed(checkout, Duration::MAX).await? != Some(false) {
            return Ok(Some(self.found));
        }
        let patience = started.elapsed() * 3 + GRACE;
        let hunks = std::mem::take(&mut self.hunks);
        for (place, (file, hunk)) in hunks.iter().enumerate() {
            self.write(checkout, [(&*file.path, &*hunk.undone)]).await?;
            match self.is_noticed(checkout, patience).await? {
                None => return Ok(Some(self.found)),
                Some(true) => self.found.noticed += 1,
                Some(false) => {
                    let (first, last) = (hunk.lines.start as u64 + 1, hunk.lines.end as u64);
                    self.found.unnoticed.push(Lines {
                        path: file.path.clone(),
                        first,
                        last: last.max(first),
                    });
                }
            }
            self.found.untried -= 1;
            if hunks.get(place + 1).is_none_or(|(next, _)| next.path != file.path) {
                self.write(checkout, [(&*file.path, file.new.text())]).await?;
            }
        }
        if self.found.noticed > 0 {
            return Ok(Some(self.found));
        }
        let all = Vec::from_iter(hunks.iter().map(|(file, _)| (&*file.path, file.old.text())));
        self.write(checkout, all).await?;
        Ok((self.is_noticed(checkout, patience).await? == Some(true)).then_some(self.found))
    }
}

impl Undoing<'_> {
    async fn write(
        &mut self,
        checkout: &mut OpenCheckout<'_>,
        files: impl IntoIterator<Item = (&str, &str), IntoIter: Send>,
    ) -> Fallible<()> {
        tokio::time::sleep(SECOND.saturating_sub(self.written_at.elapsed())).await;
        for (path, text) in files {
            if !checkout.is_lost {
                checkout.write(path, text).await?;
            }
        }
        self.written_at = Instant::now();
        Ok(())
    }

    /// Whether a check fails in a way that the commit itself does not. `None` once the time is up.
    async fn is_noticed(
        &self,
        checkout: &mut OpenCheckout<'_>,
        patience: Duration,
    ) -> Fallible<Option<bool>> {
        let known = self.head.failed();
        for (command, focus) in &self.checks {
            let left = self.deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || checkout.is_lost {
                return Ok(None);
            }
            let run = checkout.check(command, focus, Some(left.min(patience))).await?;
            if !run.has_exited && left < patience {
                return Ok(None);
            }
            let mut failed = failed_tests(&run).peekable();
            let is_old = failed.peek().is_some()
                && run.has_exited
                && run.report.errors.len() <= self.head.errors().count()
                && failed.all(|test| known.contains(&test) || self.head.is_flaky(&test));
            if !run.result.passed && !is_old {
                return Ok(Some(true));
            }
        }
        Ok(Some(false))
    }
}
