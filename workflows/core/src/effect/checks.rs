//! The sandbox's calls that run a repository's checks: on a commit, and on the base with a plan's tests.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tollgate_events::proof::{Proof, TestFile, TestName};
use tollgate_events::worktree::CheckResult;
use tollgate_text::Language;

use super::Worktree;

#[derive(Clone, Debug)]
pub struct RunChecks {
    pub worktree: Worktree,
    pub checks: ChecksCall,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChecksCall {
    pub commit: String,
    /// Shell commands.
    pub checks: Vec<String>,
    /// For each command.
    pub time_limit: Duration,
    /// For the line that says how a failed command ended.
    pub language: Language,
    /// Without it, each check runs once, and only its exit status counts.
    pub proof: Option<ProofCall>,
}

/// What it takes to find out whether a commit does what its plan says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProofCall {
    pub tests: PlannedTests,
    pub before_repair: Option<BeforeRepair>,
    /// Whether it is known already how the checks end on the base.
    pub knows_base: bool,
    /// For undoing all the hunks together. With less than a second, no hunk is undone.
    pub undo_time: Duration,
}

/// What has failed on the earlier commits of this round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BeforeRepair {
    /// The last of them, with the checks that failed on it.
    pub commit: String,
    pub checks: Vec<String>,
    pub tests: BTreeSet<TestName>,
    /// The most tests that have run on any of them.
    pub count: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlannedTests {
    /// The patterns of the files that are tests as a whole.
    pub test_files: Vec<String>,
    pub written: Vec<TestFile>,
    /// The tests that the plan names for its criteria.
    pub named: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    /// One for each check, or only one for the set-up command that failed. A flaky check has passed.
    pub results: Vec<CheckResult>,
    /// The same for the base, if a failure has raised the question.
    pub on_base: Option<Vec<CheckResult>>,
    pub proof: Proof,
}

/// Runs the checks on the base, with a plan's tests and nothing else of the agent's.
#[derive(Clone, Debug)]
pub struct TryTests {
    pub worktree: Worktree,
    pub trial: TrialCall,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialCall {
    pub tests: PlannedTests,
    pub checks: Vec<String>,
    /// For each command.
    pub time_limit: Duration,
}
