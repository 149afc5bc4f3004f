//! Reads what `cargo nextest run` prints.

use std::collections::BTreeMap;

use crate::report::{Outcome, Results};
use crate::text::{Excerpt, groups, pattern};

/// When more tests than this have failed, the earlier ones are not waiting for a retry any more.
const MAX_WAITING: usize = 1_000;

#[derive(Default)]
pub(super) struct Nextest {
    is_running: bool,
    /// Failed attempts wait here, because a retry may still pass.
    failures: BTreeMap<(String, String), Excerpt>,
    /// The failed test that the next lines are from.
    speaker: Option<(String, String)>,
}

impl Nextest {
    pub(super) fn is_running(&self) -> bool {
        self.is_running
    }

    pub(super) fn read(&mut self, line: &str, results: &mut Results) {
        // A status ends in the twelfth column, which tells it from a test's indented output.
        let status = pattern!(r"^([ A-Z0-9/+-]{12}) \[[ >\d.s]+\] (?:\([ \d/─-]+\) )?(\S+) (.+)$");
        if !self.is_running {
            self.is_running = pattern!(r"^    Starting \d+ tests? across \d+ binar").is_match(line);
        } else if line.starts_with("     Summary [") {
            self.finish(results);
        } else if let Some([status, suite, name]) = groups(status, line) {
            self.read_status(status.trim(), (suite.into(), name.into()), results);
        } else if let Some(output) = self.speaker.as_ref().and_then(|id| self.failures.get_mut(id))
        {
            output.push(line.strip_prefix("    ").unwrap_or(line));
        }
    }

    pub(super) fn finish(&mut self, results: &mut Results) {
        self.is_running = false;
        self.report_failures(results);
    }

    fn read_status(&mut self, status: &str, id: (String, String), results: &mut Results) {
        self.speaker = None;
        let failed =
            pattern!(r"FAIL|FL\+LK|TIMEOUT$|TMT$|SIG|ABORT|ABRT|SEGV|KILL|^TRY \d+ (BUS|ILL)");
        if pattern!(r"^(TRY \d+ )?(PASS|LEAK)$|-PASS$").is_match(status) {
            if status.starts_with("TRY") {
                self.failures.remove(&id);
            }
            results.add(&id.0, &id.1, Outcome::Passed, "");
        } else if status == "SKIP" {
            results.add(&id.0, &id.1, Outcome::Skipped, "");
        } else if failed.is_match(status) {
            if self.failures.len() >= MAX_WAITING {
                self.report_failures(results);
            }
            self.failures.insert(id.clone(), Excerpt::default());
            self.speaker = Some(id);
        }
    }

    fn report_failures(&mut self, results: &mut Results) {
        for ((suite, name), output) in std::mem::take(&mut self.failures) {
            results.add(&suite, &name, Outcome::Failed, &output.text());
        }
    }
}
