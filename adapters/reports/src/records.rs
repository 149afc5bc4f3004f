//! Reads the JSON lines that our scripts write from inside pytest, Jest and Vitest.

use serde::Deserialize;

use crate::report::{Outcome, Results};

#[derive(Deserialize)]
struct Record {
    kind: Kind,
    #[serde(default)]
    suite: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    output: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Passed,
    Failed,
    Skipped,
    Error,
    /// The runner is at work on what `name` says. It has crashed if no `Finished` follows.
    Running,
    Finished,
}

/// Reads the records of one process.
pub(crate) fn read(lines: &str, results: &mut Results) {
    let mut running = None;
    for line in lines.lines() {
        let Ok(Record { kind, suite, name, output }) = serde_json::from_str(line) else { continue };
        match kind {
            Kind::Passed => results.add(&suite, &name, Outcome::Passed, &output),
            Kind::Failed => results.add(&suite, &name, Outcome::Failed, &output),
            Kind::Skipped => results.add(&suite, &name, Outcome::Skipped, &output),
            Kind::Error => results.add_error(&format!("{suite}\n{output}")),
            Kind::Running => running = Some((suite, name)),
            Kind::Finished => running = None,
        }
    }
    if let Some((suite, name)) = running {
        results.add_error(&format!("{suite}\nThe runner stopped before {name} had finished."));
    }
}
