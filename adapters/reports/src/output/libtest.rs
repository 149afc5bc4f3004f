//! Reads what `cargo test` prints.
//!
//! Tests can print into the middle of the harness's lines, or print lines like them. So the list of
//! failures at the end decides, and it counts only if the summary's numbers agree with it.

use std::collections::BTreeSet;

use super::test_logs::TestLogs;
use crate::report::{Outcome, Results};
use crate::text::{Excerpt, groups, pattern};

const MAX_LISTED_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Libtest {
    target: Option<Target>,
    run: Option<Run>,
}

struct Target {
    binary: String,
    /// Cargo's line about it, which names its source file.
    heading: String,
}

#[derive(Default)]
struct Run {
    announced: usize,
    tests: TestLogs,
    /// The test that the next lines are from.
    speaker: String,
    /// The test whose line has no outcome yet, because its own output came first.
    waiting: Option<String>,
    /// Whether the harness has begun to show the output that it captured.
    in_outputs: bool,
    /// The names under the latest `failures:` or `successes:`, and their size.
    listed: (BTreeSet<String>, usize),
    /// What each thread has said since it panicked. Not every thread is a test.
    panics: TestLogs,
    other_lines: Excerpt,
}

impl Libtest {
    pub(super) fn is_running(&self) -> bool {
        self.run.is_some()
    }

    pub(super) fn read(&mut self, line: &str, results: &mut Results) {
        let may_end = self.run.as_ref().is_none_or(|run| !run.in_outputs);
        if let Some(target) = target(line).filter(|_| may_end) {
            self.finish(results);
            self.target = Some(target);
        } else if let (Some(run), Some(target)) = (&mut self.run, &self.target) {
            if let Some(failures) = run.summary(line) {
                std::mem::take(run).report(failures, target, results);
                self.run = None;
                return;
            }
            run.read(line);
            if may_end && line.starts_with("  process didn't exit successfully: ") {
                self.finish(results);
            }
        } else if self.target.is_some()
            && let Some([count]) = groups(pattern!(r"^running (\d+) tests?$"), line)
        {
            self.run = count.parse().ok().map(|announced| Run { announced, ..Run::default() });
        }
    }

    /// A binary that is still running has crashed or was stopped.
    pub(super) fn finish(&mut self, results: &mut Results) {
        let (Some(run), Some(target)) = (self.run.take(), self.target.take()) else { return };
        for (name, test) in run.tests.into_tests() {
            let output = test.output.text();
            let outcome = test.outcome.unwrap_or(Outcome::Failed);
            results.add(&target.binary, &stable(&name), outcome, &output);
        }
        results.add_error(&format!(
            "{} did not finish.\n{}",
            target.heading,
            run.other_lines.text()
        ));
    }
}

impl Run {
    fn read(&mut self, line: &str) {
        let started = pattern!(
            r"test ((?:\S+ - .*?\(line \d+\))|\S+)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(.*)"
        );
        if line == "failures:" || line == "successes:" {
            (self.in_outputs, self.listed) = (true, Default::default());
            self.speaker.clear();
        } else if let Some([name]) = groups(pattern!("^---- (.+) stdout ----$"), line) {
            self.speaker = name.into();
        } else if self.in_outputs && !(self.speaker.is_empty() && started.is_match(line)) {
            self.tests.log(&self.speaker, line);
            if let Some(name) = line.strip_prefix("    ")
                && self.speaker.is_empty()
                && self.listed.1 < MAX_LISTED_BYTES
            {
                self.listed.1 += line.len() + size_of::<String>();
                self.listed.0.insert(name.into());
            }
        } else if let Some([name, rest]) = groups(started, line) {
            // A heading before this line was a test's own output.
            self.in_outputs = false;
            self.tests.start(name);
            match outcome(rest) {
                Some(outcome) => self.tests.end(name, outcome),
                None => {
                    (self.waiting, self.speaker) = (Some(name.into()), name.into());
                    self.tests.log(name, rest);
                }
            }
        } else if let Some(outcome) = outcome(line)
            && let Some(name) = self.waiting.take()
        {
            self.tests.end(&name, outcome);
        } else {
            // With `--nocapture`, only a panic's first line says which test is speaking.
            if let Some([name]) = groups(pattern!(r"^thread '([^']+)'.* panicked at "), line)
                && self.waiting.is_none()
            {
                self.speaker = name.into();
                self.panics.start(name);
            }
            self.panics.log(&self.speaker, line);
            self.tests.log(&self.speaker, line);
            self.other_lines.push(line);
        }
    }

    /// The number of failed tests, if `line` is the harness's summary.
    fn summary(&self, line: &str) -> Option<usize> {
        let summary = pattern!(
            r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured"
        );
        let counts = groups::<4>(summary, line)?;
        let counts @ [_, failed, ..] = counts.map(|it| it.parse::<u32>().unwrap_or(0) as usize);
        let total: usize = counts.iter().sum();
        let agrees = match failed {
            0 => total == self.announced,
            // With the harness's own `--fail-fast`, fewer tests end than were announced.
            _ => total <= self.announced && failed == self.listed.0.len(),
        };
        agrees.then_some(failed)
    }

    fn report(mut self, failures: usize, target: &Target, results: &mut Results) {
        let failed = if failures == 0 { BTreeSet::new() } else { self.listed.0 };
        failed.iter().for_each(|name| self.tests.start(name));
        let mut panics = self.panics.into_tests();
        for (name, test) in self.tests.into_tests() {
            let outcome = match test.outcome {
                _ if failed.contains(&name) => Outcome::Failed,
                // The harness did not list it, so the line was some test's output.
                Some(Outcome::Failed) => continue,
                Some(Outcome::Skipped) => Outcome::Skipped,
                Some(Outcome::Passed) | None => Outcome::Passed,
            };
            let output = panics.remove(&name).map_or(test.output, |panic| panic.output);
            results.add(&target.binary, &stable(&name), outcome, &output.text());
        }
    }
}

fn target(line: &str) -> Option<Target> {
    let binary = pattern!(r"^ +Running (?:.* \(|`)?.*/([\w-]+-[0-9a-f]{16})(?:\)|(?: .*)?`)?$");
    let binary = match (groups(binary, line), groups(pattern!(r"^ +Doc-tests (\S+)$"), line)) {
        (Some([file]), _) => file.into(),
        (None, Some([library])) => format!("{library}::doc/tests"),
        (None, None) => return None,
    };
    Some(Target { binary, heading: line.trim().into() })
}

fn outcome(word: &str) -> Option<Outcome> {
    match groups(pattern!("^(ok|FAILED|ignored)(?:$|, | <| \\()"), word)? {
        ["ok"] => Some(Outcome::Passed),
        ["FAILED"] => Some(Outcome::Failed),
        [_] => Some(Outcome::Skipped),
    }
}

/// A doctest's name without its line, which moves with every edit above it.
fn stable(name: &str) -> String {
    pattern!(r"(?: -)? \(line \d+\)$").replace(name, "").into_owned()
}
