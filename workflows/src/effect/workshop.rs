//! Work on a repository's files: git on the host, and agents and checks in the sandbox.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tollgate_events::WorkflowId;
use tollgate_events::delivery::Change;
use tollgate_events::forge::Repo;

use crate::Approved;

/// Names one run's worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct Desk {
    pub run: WorkflowId,
    pub repo: Repo,
    /// A pipeline's run can have several. It is lower-case letters, digits and `_`.
    pub name: Option<String>,
    /// `None` while the log knows of no worktree.
    pub recipe: Option<Recipe>,
}

/// What the log knows of a worktree. With the remote, that is enough to rebuild one that is gone.
#[derive(Clone, Debug, PartialEq)]
pub enum Recipe {
    Branch(BranchRecipe),
    Checkout(CheckoutRecipe),
}

/// Of a delivery's worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct BranchRecipe {
    /// The issues whose text the call passes on, and which therefore must still exist.
    pub issues: Vec<u64>,
    /// The branch's name before any suffix.
    pub wanted: String,
    pub branch: String,
    pub base: String,
    pub base_commit: String,
    /// The log says that the remote's branch of this name is the run's own.
    pub is_published: bool,
    /// The pull request's last commit, which the remote may still have if the branch was deleted.
    pub pushed: Option<String>,
    /// The commit that the call builds on. If the worktree lacks it, the call gives
    /// `Output::CommitLost`.
    pub needs: Option<String>,
}

/// Of a worktree that is never pushed.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckoutRecipe {
    pub source: Source,
    pub writable: bool,
    /// Where the source was when the worktree was first made.
    pub commit: Option<String>,
    /// The steps that have left something in it for later ones, oldest first.
    pub steps: Vec<EarlierStep>,
}

/// A rebuilt worktree gets its work by running it again.
#[derive(Clone, Debug, PartialEq)]
pub struct EarlierStep {
    pub name: String,
    /// Or why it must not be repeated.
    pub call: Result<StepCall, &'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepCall {
    Prompt(PromptCall),
    Script(ScriptCall),
}

/// Markdown.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Plan(pub String);

/// All are repeatable: done twice, or after being cut off, each ends as if done once.
#[derive(Clone, Debug)]
pub enum WorkspaceCall {
    /// Gives `Output::Site`.
    Prepare(Preparation),
    /// Gives `Output::Pushed` or `Output::BranchMoved`. If someone else has taken the branch's name
    /// before the first push, it gets the next free one.
    Push { plan: Approved<Plan>, commit: String },
    /// Puts the unpushed work on top of the run's branch as the forge has it. Gives
    /// `Output::Synced`.
    Sync,
    /// Waits until the run's processes are gone, saves what was not pushed, and removes all else.
    /// Gives `Output::Removed`, also if there never was a worktree.
    Remove,
    /// Makes a pipeline's worktree, which has no branch on the forge and is never pushed. One that
    /// exists stays as it is. Gives `{"commit"}` in `Output::Data`: where it has started.
    Checkout { source: Source, writable: bool },
    /// Gives `{"commit", "lines": {PATH: COUNT}}` in `Output::Data`, with those of the paths that
    /// are files in the worktree's commit.
    CountLines { paths: Vec<String> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// `None` for the forge's default.
    Branch(Option<String>),
    /// Its head, also if that is in a fork.
    Pull(u64),
    /// One in the history of its head.
    PullAt { number: u64, commit: String },
    /// One in the history of the branch, which is `None` for the forge's default.
    Commit { branch: Option<String>, commit: String },
}

/// Repeatable, and about no single worktree. Each gives `Output::Data`.
#[derive(Clone, Debug)]
pub enum UpkeepCall {
    /// Fetches the default branch into the cached clone. Gives `{"branch", "commit"}`.
    Refresh(Repo),
    /// Gives the ids of the runs that have a worktree, as a list.
    Runs,
    /// Does to every worktree of these runs what `WorkspaceCall::Remove` does. Gives
    /// `{"removed": COUNT, "saved": [PATH]}`.
    Sweep(Vec<WorkflowId>),
}

/// An agent's run for a pipeline. In a writable worktree the host then commits what it left.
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptCall {
    /// For `sh -c`. It comes from the template, and holds no value of the run.
    pub script: String,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub time_limit: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Preparation {
    /// If it is taken, `-2`, `-3` and so on is added.
    pub branch: String,
    /// The branch of an earlier run, which this one goes on with if the remote still has it.
    pub takes_over: Option<String>,
    /// `None` for the forge's default.
    pub base: Option<String>,
    pub glossary: String,
    /// The glossary is cut to the sections that match this best.
    pub query: String,
    pub max_glossary_chars: usize,
    /// The names of slash commands, without the slash. A missing one is a failure.
    pub commands: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum SandboxCall {
    /// Gives `Output::Agent`, or a failure if the agent says that it failed.
    Agent(AgentCall),
    /// Gives `Output::Checks`: a result for each check, or only for the set-up command that failed.
    Checks(ChecksCall),
    /// Gives `{"text", "commit", "files": [PATH]}` in `Output::Data`: what it said last, and what
    /// the worktree then holds that its source does not.
    Prompt(PromptCall),
}

#[derive(Clone, Debug)]
pub struct AgentCall {
    pub agent: String,
    pub task: AgentTask,
    pub prompt: String,
    pub issue: u64,
    pub branch: String,
    pub time_limit: Duration,
}

/// The host writes a task's plan to `.workspace/plan.md` first. After a task that changes code, it
/// commits with the message; after any other, it discards all changes outside `.workspace/`.
#[derive(Clone, Debug)]
pub enum AgentTask {
    Plan,
    Revise { plan: Plan },
    Implement { plan: Approved<Plan>, message: String },
    Repair { plan: Approved<Plan>, message: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AgentStage {
    Plan,
    Revise,
    Implement,
    Repair,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentResult {
    /// Its last message, or the end of what a command printed. Signals are read from this.
    pub said: String,
    /// `.workspace/plan.md`, after planning or revising.
    pub plan: Option<String>,
    /// `.workspace/pr.md`, after a task that changes code.
    pub description: Option<String>,
    /// After a task that changes code.
    pub change: Option<Change>,
    /// The files that it has changed, and that the commit lacks for their filter or their size.
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChecksCall {
    pub commit: String,
    /// Shell commands.
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    /// For each command.
    pub time_limit: Duration,
}

impl AgentTask {
    pub fn stage(&self) -> AgentStage {
        match self {
            Self::Plan => AgentStage::Plan,
            Self::Revise { .. } => AgentStage::Revise,
            Self::Implement { .. } => AgentStage::Implement,
            Self::Repair { .. } => AgentStage::Repair,
        }
    }
}

impl AgentStage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Revise => "revise",
            Self::Implement => "implement",
            Self::Repair => "repair",
        }
    }
}

impl SandboxCall {
    pub(super) fn longest(&self) -> Duration {
        match self {
            Self::Agent(call) => call.time_limit,
            Self::Prompt(call) => call.time_limit,
            Self::Checks(ChecksCall { setup, checks, time_limit, .. }) => {
                time_limit.saturating_mul((setup.len() + checks.len()) as u32)
            }
        }
    }
}
