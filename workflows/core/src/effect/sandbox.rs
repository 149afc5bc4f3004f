//! The sandbox: where agents, checks and scripts run.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tollgate_events::proof::{TestFile, Trial};
use tollgate_events::worktree::{Change, CheckResult};
use tollgate_events::{Digest, Text};
use tollgate_text::markdown::{code, fenced, visible};
use tollgate_text::{Language, text};

use super::port::port;
use super::{Checked, MessageRecipe, OnCommit, RunChecks, TryTests, Verdict, Worktree};
use crate::{Approved, Shown};

/// For one proof: on the commit, the base and the three mixtures, with the repeats that find flaky tests.
const MAX_RUNS_OF_THE_CHECKS: u32 = 14;

port! {
    /// An agent that says that it has failed gives a failure.
    pub trait Sandbox for SandboxCall => Outcome;
    repeatable {
        /// Installs the dependencies for the worktree's agent, and tries the services. Gives `None`
        /// if that has worked.
        fn set_up(SetUp) -> Option<SetupFailure>;
        fn run_checks(RunChecks) -> OnCommit<Checked>;
        fn try_tests(TryTests) -> Trial;
        /// Gives what it printed on stdout, or a permanent failure if it does not exit with 0.
        fn run_script(RunScript) -> String;
    }
    paid {
        fn write_plan(WritePlan) -> PlanResult;
        fn write_code(WriteCode) -> OnCommit<CodeResult>;
        fn run_prompt(RunPrompt) -> PromptResult;
    }
}

#[derive(Clone, Debug)]
pub struct SetUp {
    pub worktree: Worktree,
    /// For the line that says how a failed command ended.
    pub language: Language,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetupFailure {
    pub result: CheckResult,
    pub cause: SetupCause,
}

/// The likely reason, as far as the command's exit and output show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SetupCause {
    ProgramMissing {
        name: String,
    },
    HostsBlocked {
        hosts: Vec<String>,
    },
    NeedsInstallScripts,
    StaleLockFile,
    ToolchainVersion,
    TimedOut,
    /// The command is one of the repository's services.
    Service,
    Unknown,
}

/// The host takes the tests that the agent has written, and discards all that it has changed
/// outside `.workspace/`.
#[derive(Clone, Debug)]
pub struct WritePlan {
    pub worktree: Worktree,
    pub agent: AgentCall,
    /// The plan to revise. The host first writes it to `.workspace/plan.md`, and its tests into the tree.
    pub previous: Option<Plan>,
    /// The patterns of the files that are tests as a whole.
    pub test_files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanResult {
    pub turn: AgentTurn,
    /// The text of `.workspace/plan.md`.
    pub plan: Option<String>,
    /// How the tree's tests differ from the base's, or why that cannot be put to a person.
    pub tests: Result<Vec<TestFile>, Text>,
}

/// The host first writes the plan to `.workspace/plan.md`, and its tests into the tree. Afterwards it
/// puts back what the agent has changed of those tests, and commits.
#[derive(Clone, Debug)]
pub struct WriteCode {
    pub worktree: Worktree,
    pub agent: AgentCall,
    pub plan: Approved<Plan>,
    pub message: MessageRecipe,
    pub test_files: Vec<String>,
    /// The plan's tests are on the forge, where people may have changed them since.
    pub are_tests_pushed: bool,
    /// The files that the plan lists. One that git ignores counts as left out.
    pub planned: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeResult {
    pub turn: AgentTurn,
    /// The text of `.workspace/pr.md`.
    pub description: Option<String>,
    /// From `.workspace/title.txt`.
    pub title: Verdict,
    /// From `.workspace/commit.txt`.
    pub message: Verdict,
    pub change: Change,
    /// The files that it has changed, and that the commit lacks for their filter or their size.
    pub left_out: Vec<String>,
    /// The old paths of the files that the branch moves.
    pub moved: Vec<String>,
    /// The files in which approved tests were put back.
    pub restored: Vec<String>,
    /// The paths at which the conflict with the base is still open.
    pub unresolved: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct AgentCall {
    /// The agent's name in the config.
    pub name: String,
    pub stage: AgentStage,
    pub prompt: String,
    /// The number of the last statement that the prompt has. Later ones come by
    /// [`Meter::steering`](super::Meter::steering).
    pub through: u32,
    pub pictures: Vec<Digest>,
    pub resume: Option<Resume>,
    pub issue: Option<u64>,
    pub branch: String,
    pub time_limit: Duration,
}

/// How to go on with the agent's own session, if that is still as the last turn has left it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resume {
    /// From [`AgentTurn::session`].
    pub token: String,
    /// It replaces the whole prompt, and lacks what the session has had.
    pub prompt: String,
}

/// How an agent's turn has ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentTurn {
    /// Its last message, or the end of what a command printed. Signals are read from this.
    pub said: String,
    /// The number of the last statement that has reached it.
    pub heard: u32,
    /// Names its session as it is now, if that can go on.
    pub session: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum AgentStage {
    Plan,
    Revise,
    Implement,
    Repair,
}

/// One approval covers the text and the tests.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Plan {
    /// Markdown.
    pub text: String,
    #[serde(skip)]
    pub tests: Vec<TestFile>,
}

/// Runs an agent on a prompt of its own. In a writable worktree the host then commits what it left.
#[derive(Clone, Debug)]
pub struct RunPrompt {
    pub worktree: Worktree,
    pub prompt: PromptCall,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PromptCall {
    pub agent: String,
    pub prompt: String,
    /// The step's name, for `TOLLGATE_STAGE` and the commit's message.
    pub step: String,
    /// Runs with the same one in the same worktree see what was said before.
    pub conversation: Option<String>,
    pub time_limit: Duration,
}

/// Pipelines use these fields by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PromptResult {
    /// What the agent said last.
    pub text: String,
    pub commit: String,
    /// The paths in which the worktree now differs from its source.
    pub files: Vec<String>,
}

/// Runs a script in a worktree, or else in an empty folder.
#[derive(Clone, Debug)]
pub struct RunScript {
    pub worktree: Option<Worktree>,
    pub script: ScriptCall,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptCall {
    /// For `sh -c`. It comes from the template, and holds no value of the run.
    pub script: String,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub time_limit: Duration,
}

impl SetupFailure {
    /// Says what a person can do about it.
    pub fn cure(&self) -> Text {
        match &self.cause {
            SetupCause::ProgramMissing { name } => {
                text!(setup_cure_program, name = Text::code(name))
            }
            SetupCause::HostsBlocked { hosts } => {
                text!(setup_cure_hosts, hosts = Text::commas(hosts.iter().map(Text::code)))
            }
            SetupCause::NeedsInstallScripts => text!(setup_cure_scripts),
            SetupCause::StaleLockFile => text!(setup_cure_lock_file),
            SetupCause::ToolchainVersion => text!(setup_cure_version),
            SetupCause::TimedOut => text!(setup_cure_time),
            SetupCause::Service => text!(service_cure),
            SetupCause::Unknown => text!(setup_cure_unknown),
        }
    }
}

impl Plan {
    /// Markdown with no word of Tollgate's, so that new wording cannot change a gate's digest.
    pub fn shown_tests(&self) -> String {
        let file = |it: &TestFile| {
            format!("**{}**\n\n{}", code(&it.path), fenced("diff", &visible(&it.diff)))
        };
        Vec::from_iter(self.tests.iter().map(file)).join("\n\n")
    }
}

impl Shown for Plan {
    fn shown(&self, _: Language) -> String {
        match self.tests.is_empty() {
            true => self.text.clone(),
            false => format!("{}\n\n---\n\n{}", self.text, self.shown_tests()),
        }
    }
}

impl AgentStage {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl SandboxCall {
    pub(super) fn worktree(&self) -> Option<&Worktree> {
        match self {
            Self::SetUp(SetUp { worktree, .. })
            | Self::RunChecks(RunChecks { worktree, .. })
            | Self::TryTests(TryTests { worktree, .. })
            | Self::WritePlan(WritePlan { worktree, .. })
            | Self::WriteCode(WriteCode { worktree, .. })
            | Self::RunPrompt(RunPrompt { worktree, .. }) => Some(worktree),
            Self::RunScript(call) => call.worktree.as_ref(),
        }
    }

    pub(super) fn longest_setup(&self) -> Duration {
        self.worktree().map_or(Duration::ZERO, |worktree| worktree.setup.longest())
    }

    /// The most time that its commands may take together.
    pub(super) fn longest(&self) -> Duration {
        let with_setup = |time: Duration| self.longest_setup().saturating_add(time);
        let all = |each: Duration, checks: &[String]| {
            with_setup(each.saturating_mul(checks.len() as u32))
        };
        match self {
            Self::SetUp(_) => self.longest_setup(),
            Self::WritePlan(WritePlan { agent, .. }) | Self::WriteCode(WriteCode { agent, .. }) => {
                with_setup(agent.time_limit)
            }
            Self::RunPrompt(call) => with_setup(call.prompt.time_limit),
            Self::RunScript(call) => with_setup(call.script.time_limit),
            Self::RunChecks(RunChecks { checks, .. }) => {
                let once = all(checks.time_limit, &checks.checks);
                checks.proof.as_ref().map_or(once, |proof| {
                    once.saturating_mul(MAX_RUNS_OF_THE_CHECKS).saturating_add(proof.undo_time)
                })
            }
            Self::TryTests(TryTests { trial, .. }) => {
                all(trial.time_limit, &trial.checks).saturating_mul(2)
            }
        }
    }
}
