//! What a call says of the worktree that it needs.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tollgate_events::forge::Repo;
use tollgate_events::{Text, WorkflowId};

use super::{PromptCall, ScriptCall};

#[derive(Clone, Debug, PartialEq)]
pub struct Worktree {
    pub run: WorkflowId,
    pub repo: Repo,
    /// A pipeline's run can have several. It is lower-case letters, digits and `_`.
    pub name: Option<String>,
    /// `None` while the log knows of no worktree.
    pub recipe: Option<Recipe>,
    pub setup: Setup,
}

/// How the repository's dependencies are installed. Whatever runs in the worktree starts with them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// Shell commands.
    pub commands: Vec<String>,
    /// For each command.
    pub time_limit: Duration,
    /// The base branch in the config. Only that and the default branch give shared environments.
    pub base: Option<String>,
    /// It has failed, or a service has, and a person has chosen to go on.
    pub is_waived: bool,
}

impl Setup {
    /// A call may wait for another run's set-up, and then run it on the base and on its own files.
    pub(super) fn longest(&self) -> Duration {
        self.time_limit.saturating_mul(3 * self.commands.len() as u32)
    }
}

/// What the log knows of a worktree. With the remote, that is enough to rebuild one that is gone.
#[derive(Clone, Debug, PartialEq)]
pub enum Recipe {
    Branch(BranchRecipe),
    Checkout(CheckoutRecipe),
}

/// For a worktree whose branch is pushed.
#[derive(Clone, Debug, PartialEq)]
pub struct BranchRecipe {
    /// The branch's name before any suffix.
    pub wanted: String,
    pub branch: String,
    pub base: String,
    pub base_commit: String,
    /// The log says that the remote's branch of this name is the run's own.
    pub is_published: bool,
    /// The pull request's last commit, which the remote may still have if the branch was deleted.
    pub pushed: Option<String>,
    /// The commit that the call builds on. If the worktree lacks it, the call gives [`CommitLost`].
    pub needs: Option<String>,
}

/// For a worktree that is never pushed.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckoutRecipe {
    pub source: Source,
    pub writable: bool,
    /// Where the source was when the worktree was first made.
    pub commit: Option<String>,
    /// The steps that have left something in it for later ones, oldest first.
    pub steps: Vec<EarlierStep>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// `None` for the forge's default.
    Branch(Option<String>),
    /// The head of a pull request, also if that is in a fork.
    Pull(u64),
    /// A commit in the history of a pull request's head.
    PullAt { number: u64, commit: String },
    /// A commit in the history of a branch, which is `None` for the forge's default.
    Commit { branch: Option<String>, commit: String },
}

/// A rebuilt worktree gets this step's work by running it again.
#[derive(Clone, Debug, PartialEq)]
pub struct EarlierStep {
    pub name: String,
    /// The error is a sentence that says why it must not be repeated.
    pub call: Result<StepCall, Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepCall {
    Prompt(PromptCall),
    Script(ScriptCall),
}

/// Nothing was done, since the unpushed commit cannot be used any more. The text says why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommitLost(pub Text);

/// The output of a call that builds on an unpushed commit.
pub type OnCommit<T> = Result<T, CommitLost>;
