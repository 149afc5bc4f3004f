//! Reads what `go test -v` and `go test -json` print.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::test_logs::TestLogs;
use crate::report::{Outcome, Results};
use crate::text::{Excerpt, groups, pattern};

/// Go tests as many packages at once as there are cores.
const MAX_OPEN_PACKAGES: usize = 256;
const MAX_OPEN_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct Go {
    /// As text, packages come one after another, and only the last line of each names it.
    text: Package,
    /// As JSON, their lines are mixed.
    json: BTreeMap<String, Package>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(default)]
    package: String,
    #[serde(default)]
    output: String,
}

#[derive(Default)]
struct Package {
    tests: TestLogs,
    /// The test that the next lines are from.
    speaker: String,
    /// What it has printed since a panic began.
    crash: Option<Excerpt>,
    /// The start of a line that JSON has split over events.
    unfinished: String,
}

impl Go {
    pub(super) fn is_running(&self) -> bool {
        !self.text.tests.is_empty()
    }

    /// The lines that one event holds of a build's output, if `line` is such an event.
    pub(super) fn build_output(line: &str) -> Option<String> {
        event(line).filter(|event| event.action == "build-output").map(|event| event.output)
    }

    pub(super) fn read(&mut self, line: &str, results: &mut Results) {
        let Some(event) = event(line).filter(|_| !self.is_running()) else {
            self.text.read(line, results);
            return;
        };
        let bytes: usize = self.json.values().map(|package| package.tests.bytes()).sum();
        if self.json.len() > MAX_OPEN_PACKAGES || bytes > MAX_OPEN_BYTES {
            self.finish(results);
        }
        if event.action != "output" {
            return;
        }
        let package = self.json.entry(event.package.clone()).or_default();
        let text = std::mem::take(&mut package.unfinished) + &event.output;
        if !text.ends_with('\n') && text.len() < super::MAX_LINE_BYTES {
            package.unfinished = text;
        } else if text.lines().any(|line| package.read(line, results)) {
            self.json.remove(&event.package);
        }
    }

    /// A package that is still running was stopped. As text, its name never came.
    pub(super) fn finish(&mut self, results: &mut Results) {
        for (name, package) in std::mem::take(&mut self.json) {
            package.report(&name, false, results);
        }
        let package = std::mem::take(&mut self.text);
        if !package.tests.is_empty() {
            results.add_error(&format!("A Go package was stopped in {}.", package.speaker));
        }
    }
}

impl Package {
    /// Returns whether this was the package's last line.
    fn read(&mut self, line: &str, results: &mut Results) -> bool {
        // These may follow a test's own output that had no line break.
        let started = pattern!(r"=== (RUN|CONT|NAME|PAUSE) +(\S*)$");
        let ended = pattern!(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$");
        let last = pattern!(r"^(ok|FAIL) *\t(\S+)(?:\t(?:[\d.]+s|\(cached\))|( \[\w+ failed\]))");
        if let Some([verdict, name, not_built]) = groups(last, line) {
            // A build's errors are read with the other compilers'.
            if not_built.is_empty() {
                std::mem::take(self).report(name, verdict == "ok", results);
            }
            return true;
        }
        if let Some([action, name]) = groups(started, line) {
            if action == "RUN" && pattern!("^(Test|Example|Fuzz)").is_match(name) {
                self.tests.start(name);
            }
            self.speaker = name.into();
        } else if let Some([word, name]) = groups(ended, line)
            && self.tests.has(name)
        {
            let outcome = match word {
                "PASS" => Outcome::Passed,
                "SKIP" => Outcome::Skipped,
                _ => Outcome::Failed,
            };
            self.tests.end(name, outcome);
            self.speaker = name.into();
        } else if !matches!(line, "PASS" | "FAIL") {
            if line.starts_with("panic: ") || line.starts_with("fatal error: ") {
                self.crash.get_or_insert_default();
            }
            self.crash.iter_mut().for_each(|crash| crash.push(line));
            self.tests.log(&self.speaker, line);
        }
        false
    }

    fn report(self, package: &str, passed: bool, results: &mut Results) {
        let (mut has_failure, mut unfinished) = (false, Excerpt::default());
        for (name, test) in self.tests.into_tests() {
            let outcome = match test.outcome {
                // In a package that passed, these come from a test's own output.
                None if passed => continue,
                Some(Outcome::Failed) if passed => Outcome::Passed,
                Some(outcome) => outcome,
                None => {
                    unfinished.push(&format!("{name} did not finish."));
                    Outcome::Failed
                }
            };
            has_failure |= outcome == Outcome::Failed;
            results.add(package, &name, outcome, &test.output.text());
        }
        let details = unfinished.text() + &self.crash.unwrap_or_default().text();
        if !passed && (!has_failure || !details.is_empty()) {
            results.add_error(&format!("The tests of {package} did not end normally.\n{details}"));
        }
    }
}

fn event(line: &str) -> Option<Event> {
    line.starts_with("{\"").then(|| serde_json::from_str(line).ok())?
}
