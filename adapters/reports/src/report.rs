//! The report, and the rules by which results enter it.

use std::collections::BTreeMap;

use crate::text::{clip, plain};

const MAX_ID_CHARS: usize = 1_000;
const MAX_OUTPUT_CHARS: usize = 2_000;
const MAX_ERROR_CHARS: usize = 4_000;
const MAX_ERRORS: usize = 50;
/// Ids and outputs each have this much room. It holds about 150,000 ids of the usual length.
const MAX_BYTES: usize = 32 << 20;
/// About what a test costs in a map, apart from its text.
const ENTRY_BYTES: usize = 128;

/// Names a test in the same way in every checkout.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestId {
    /// The test's file from the repository's root where the runner says (pytest, Jest, Vitest),
    /// else its class (JUnit), package (Go), or crate and target (Cargo).
    pub suite: String,
    /// As people write it: `Totals::test_rows[1-2]`, `totals > is never negative`,
    /// `tests::it_works`, `TestTotal/negative`, `refundsPoints`.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TestCase {
    pub outcome: Outcome,
    /// For a failed one: its message and trace, at most 2,000 characters, no ANSI codes.
    pub output: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub tests: BTreeMap<TestId, TestCase>,
    /// What kept tests from running at all: compiler errors, pytest collection errors, a Jest or
    /// Vitest suite that failed to load, a test binary or Go package that crashed or timed out.
    /// Each is text of at most 4,000 characters that names the file. There are at most 50.
    pub errors: Vec<String>,
}

/// A report that is being filled, and that stays within its limits.
#[derive(Default)]
pub(crate) struct Results {
    report: Report,
    id_bytes: usize,
    output_bytes: usize,
}

impl Results {
    /// Where an id occurs twice, a failure outranks a pass, and a pass outranks a skip.
    pub(crate) fn add(&mut self, suite: &str, name: &str, outcome: Outcome, output: &str) {
        let id = TestId { suite: clip(suite, MAX_ID_CHARS), name: clip(name, MAX_ID_CHARS) };
        let failed = outcome == Outcome::Failed;
        match self.report.tests.get(&id) {
            Some(known) if rank(known.outcome) >= rank(outcome) => return,
            Some(_) => {}
            // Failures have room of their own, so that a flood of passes cannot hide one.
            None if self.id_bytes >= if failed { MAX_BYTES * 2 } else { MAX_BYTES } => return,
            None => self.id_bytes += ENTRY_BYTES + id.suite.len() + id.name.len(),
        }
        let output = if failed && self.output_bytes < MAX_BYTES { output } else { "" };
        let output = clip(plain(output).trim_matches('\n').trim_end(), MAX_OUTPUT_CHARS);
        self.output_bytes += output.len();
        self.report.tests.insert(id, TestCase { outcome, output });
    }

    pub(crate) fn add_error(&mut self, text: &str) {
        if self.report.errors.len() >= MAX_ERRORS {
            return;
        }
        let text = clip(plain(text).trim(), MAX_ERROR_CHARS);
        if !text.is_empty() && !self.report.errors.contains(&text) {
            self.report.errors.push(text);
        }
    }

    /// Adds all of `other`, with each suite's name passed through `rename`.
    pub(crate) fn merge(&mut self, other: Self, rename: impl Fn(String) -> String) {
        for (id, case) in other.report.tests {
            self.add(&rename(id.suite), &id.name, case.outcome, &case.output);
        }
        other.report.errors.iter().for_each(|error| self.add_error(error));
    }

    pub(crate) fn has_tests(&self) -> bool {
        !self.report.tests.is_empty()
    }

    pub(crate) fn into_report(self) -> Report {
        self.report
    }
}

fn rank(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Skipped => 0,
        Outcome::Passed => 1,
        Outcome::Failed => 2,
    }
}
