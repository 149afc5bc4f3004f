//! What a plan promises to prove, and what the host has seen of it by running tests.

use serde::{Deserialize, Serialize};

/// An acceptance criterion: the issue's own, or one that the plan adds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    /// One line of Markdown that is safe to show.
    pub text: String,
    pub coverage: Coverage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    Planned {
        tests: Vec<PlannedTest>,
    },
    NotPlanned,
    /// An earlier pull request has met it.
    Delivered {
        pull: u64,
    },
    /// Somebody has ticked its box in the issue.
    Ticked,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedTest {
    /// As the plan has it.
    pub name: String,
    /// It is meant to pass before the change too, as a refactoring's test does.
    pub keeps_behaviour: bool,
}

/// A file with the tests that were written for a plan. A source file that holds tests has the
/// base's code on both sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestFile {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
    pub is_executable: bool,
    /// The hunks of a unified diff. A gate shows them, so they are never computed again.
    pub diff: String,
}

/// A test as its runner names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestName {
    /// Its file, class, package or crate.
    pub suite: String,
    pub name: String,
}

/// The first few of a list of tests, and how many more there are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SomeTests {
    pub named: Vec<TestName>,
    pub more: u64,
}

/// What one run of the checks shows of a test, or of several together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestState {
    Passes,
    Fails,
    /// It does not compile or load.
    DoesNotBuild,
    Flaky,
    /// It is skipped, or no check runs it.
    NotRun,
    /// No test has that name.
    NotFound,
    /// The checks fail, and do not say whether this test is the reason.
    Unknown,
}

/// What the base makes of a plan's tests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// Of all the tests that were written for the plan. `None` if it names only old ones.
    pub together: Option<TestResult>,
    /// Of each test that the plan names.
    pub named: Vec<(String, TestResult)>,
    /// The checks give no results test by test, so their exit status stands for each test.
    pub is_by_exit_status: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub state: TestState,
    pub cause: FailureCause,
    /// What the runner has said of a failure.
    pub output: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCause {
    Syntax,
    /// It uses these names, which do not exist.
    Missing(Vec<String>),
    Other,
    /// It asserts nothing, so whatever fails is something else in its file.
    Empty,
}

/// What the host has seen of one commit, beside the exit status of each check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// How many tests pass. `None` if no check gives results test by test.
    pub passed: Option<u64>,
    /// For each check that fails and gives results test by test.
    pub failures: Vec<FailingTests>,
    /// The checks that have failed and then passed, each with its tests that did so.
    pub flaky: Vec<(String, SomeTests)>,
    /// `None` while the change makes a check fail.
    pub comparison: Option<Comparison>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailingTests {
    pub command: String,
    pub tests: SomeTests,
    /// All of them fail on the base too, and nothing else has gone wrong.
    pub on_base_too: bool,
}

/// The change's tests on the base's code, and the base's tests on the change's code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub new_tests: NewTests,
    /// The base's tests that fail with the change.
    pub broken: Option<BrokenTests>,
    /// The same for the tests as they were approved, apart from those of the base.
    pub approved_broken: Option<BrokenTests>,
    /// They run on the base's code and not on the change's, though their files have not changed.
    pub not_run: SomeTests,
    /// Each test that the plan names.
    pub named: Vec<NamedTest>,
    /// They failed before a repair, and are now skipped or gone.
    pub removed_in_repair: SomeTests,
    /// The files from which a repair has only taken tests, or lines of them, away.
    pub shrunk_in_repair: Vec<String>,
    pub hunks: Option<Hunks>,
}

/// What the change's tests do without the change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NewTests {
    /// It adds and changes no test.
    None,
    /// No test is named if only an exit status is known.
    Fail(SomeTests),
    DoNotBuild,
    /// The files that hold them.
    Pass(Vec<String>),
}

/// Tests that fail with the change unless they are edited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrokenTests {
    /// No test is named if they do not build, or if only an exit status is known.
    pub tests: SomeTests,
    /// The edited files that hold them.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedTest {
    /// As the plan has it.
    pub name: String,
    pub without_change: TestState,
    pub with_change: TestState,
}

/// What has come of undoing each hunk of the code in turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hunks {
    pub noticed: u64,
    pub unnoticed: Vec<Lines>,
    /// For want of time.
    pub untried: u64,
    /// Only the tests that are near the change were run.
    pub is_narrowed: bool,
}

/// Lines of the checked commit. They count from 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lines {
    pub path: String,
    pub first: u64,
    pub last: u64,
}

impl Coverage {
    pub fn tests(&self) -> &[PlannedTest] {
        match self {
            Self::Planned { tests } => tests,
            Self::NotPlanned | Self::Delivered { .. } | Self::Ticked => &[],
        }
    }
}

impl SomeTests {
    pub fn count(&self) -> u64 {
        self.named.len() as u64 + self.more
    }

    pub fn is_empty(&self) -> bool {
        self.named.is_empty()
    }
}
