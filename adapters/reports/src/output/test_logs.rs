//! Holds the tests of one binary or package until its last line says what became of them.

use std::collections::BTreeMap;

use crate::report::Outcome;
use crate::text::Excerpt;

const MAX_BYTES: usize = 32 << 20;
/// About what a test costs in a map, apart from its text.
const ENTRY_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct TestLog {
    /// A test that has started and not ended has none.
    pub(super) outcome: Option<Outcome>,
    pub(super) output: Excerpt,
}

#[derive(Default)]
pub(super) struct TestLogs {
    tests: BTreeMap<String, TestLog>,
    name_bytes: usize,
    output_bytes: usize,
}

impl TestLogs {
    pub(super) fn start(&mut self, name: &str) {
        if self.name_bytes < MAX_BYTES && !self.has(name) {
            self.name_bytes += ENTRY_BYTES + name.len();
            self.tests.insert(name.into(), TestLog::default());
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.tests.contains_key(name)
    }

    /// Ends a test that has started. A failure stays, whatever a later line says.
    pub(super) fn end(&mut self, name: &str, outcome: Outcome) {
        let test = self.tests.get_mut(name);
        let Some(test) = test.filter(|it| it.outcome != Some(Outcome::Failed)) else { return };
        test.outcome = Some(outcome);
        if outcome != Outcome::Failed {
            self.output_bytes -= std::mem::take(&mut test.output).bytes();
        }
    }

    pub(super) fn log(&mut self, name: &str, line: &str) {
        if let Some(test) = self.tests.get_mut(name).filter(|_| self.output_bytes < MAX_BYTES) {
            self.output_bytes -= test.output.bytes();
            test.output.push(line);
            self.output_bytes += test.output.bytes();
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.name_bytes + self.output_bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    pub(super) fn into_tests(self) -> BTreeMap<String, TestLog> {
        self.tests
    }
}
