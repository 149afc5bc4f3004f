//! What `doctor` prints: each finding as it comes, or all of them as JSON at the end.

use std::io;
use std::sync::{Mutex, PoisonError};

use tollgate_adapters::{Finding, Level};

use crate::output::{Exit, print, print_json};

pub(super) struct Report {
    is_json: bool,
    findings: Mutex<Vec<Finding>>,
}

impl Report {
    pub(super) fn new(is_json: bool) -> Self {
        Self { is_json, findings: Mutex::default() }
    }

    pub(super) fn add(&self, finding: Finding) {
        if !self.is_json {
            let level = match finding.level {
                Level::Ok => "ok",
                Level::Warning => "warning",
                Level::Failure => "FAILED",
            };
            let text = finding.text.replace('\n', &format!("\n{:11}", ""));
            // A reader that has gone away must not keep a worktree from being removed.
            let _ = print(format!("{level:8} {}: {text}", finding.subject));
        }
        self.findings.lock().unwrap_or_else(PoisonError::into_inner).push(finding);
    }

    pub(super) fn finish(&self) -> io::Result<Exit> {
        let findings = self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        if self.is_json {
            print_json(&*findings)?;
        }
        Ok(Exit::success_if(findings.iter().all(|finding| finding.level != Level::Failure)))
    }
}
