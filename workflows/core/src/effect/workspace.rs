//! The workspace: git on the host, with its cached clones and the runs' worktrees. Done twice, or
//! after being cut off, each call ends as if it was done once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tollgate_events::WorkflowId;
use tollgate_events::conventions::Conventions;
use tollgate_events::conversation::Release;
use tollgate_events::delivery::BaseMerge;
use tollgate_events::forge::{Excerpt, Repo};
use tollgate_events::worktree::{Change, WorktreeInfo};

use super::port::port;
use super::{OnCommit, Plan, Reading, Source, Worktree};
use crate::Approved;

port! {
    pub trait Workspace for WorkspaceCall => Fallible;
    repeatable {
        fn prepare(Prepare) -> PreparedWorktree;
        fn detect_commands(DetectCommands) -> BuildCommands;
        fn push(Push) -> OnCommit<Pushed>;
        fn sync(SyncBranch) -> OnCommit<Synced>;
        /// Gives the path of a file with the work that had not been pushed, if there was any.
        fn remove(RemoveWorktree) -> Option<String>;
        /// Gives the commit at which the worktree has started.
        fn check_out(CheckOut) -> String;
        fn count_lines(CountLines) -> LineCounts;
        fn refresh_clone(RefreshClone) -> RefreshedClone;
        /// Gives the runs that have a worktree.
        fn list_worktrees(ListWorktrees) -> Vec<WorkflowId>;
        fn remove_all(RemoveWorktrees) -> RemovedWorktrees;
        fn search_code(SearchCode) -> Reading;
        fn list_files(ListFiles) -> Reading;
        /// A file that does not exist is a permanent failure.
        fn read_file(ReadFile) -> Reading;
        fn find_code(FindCode) -> Vec<Excerpt>;
        /// Gives Markdown, which is empty if the repository has none.
        fn read_instructions(ReadInstructions) -> String;
        fn read_surroundings(ReadSurroundings) -> Surroundings;
        fn find_tag(FindTag) -> Release;
        fn resolve_ref(ResolveRef) -> Option<ResolvedRef>;
    }
}

#[derive(Clone, Debug)]
pub struct Prepare {
    pub worktree: Worktree,
    pub wanted: Preparation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PreparedWorktree {
    pub worktree: WorktreeInfo,
    pub conventions: Conventions,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Preparation {
    /// The kind of change, such as `fix`. It chooses among the templates for pull requests.
    pub kind: String,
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
    /// If that run has left saved work, the agent gets it as the note [`EARLIER_WORK`].
    pub earlier_run: Option<WorkflowId>,
}

pub const EARLIER_WORK: &str = "earlier.patch";

/// Finds out from the files of the worktree's base how the repository is built and tested.
#[derive(Clone, Debug)]
pub struct DetectCommands {
    pub worktree: Worktree,
}

/// Shell commands, which run in order from the repository's root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildCommands {
    pub setup: Vec<String>,
    pub checks: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Push {
    pub worktree: Worktree,
    pub plan: Approved<Plan>,
    pub commit: String,
    /// The branch is a pull request's, on a forge that deletes it at the end. It is never made again.
    pub must_exist: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pushed {
    /// If someone else has taken the branch's name before the first push, this is the next free one.
    To { branch: String },
    /// Nothing was pushed, since the branch on the forge has commits that the worktree lacks.
    BranchMoved,
}

/// Puts the unpushed work on top of the run's branch and its base, as the forge has them now. A branch
/// that was never pushed starts from the base's last commit. Any other gets a merge commit.
#[derive(Clone, Debug)]
pub struct SyncBranch {
    pub worktree: Worktree,
    /// Otherwise the files that are in no commit are no work, but what planning has left.
    pub keeps_files: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synced {
    pub change: Change,
    /// The unpushed work did not fit on those commits, and was saved and dropped.
    pub conflict: bool,
    /// The last commit of the base that the work has.
    pub base_commit: String,
    pub merge: Option<BaseMerge>,
    /// The paths at which the work conflicts with the base. An agent has to settle them.
    pub base_conflicts: Vec<String>,
}

/// Waits until the run's processes are gone, saves what was not pushed, and removes all else. It
/// also succeeds if there never was a worktree.
#[derive(Clone, Debug)]
pub struct RemoveWorktree {
    pub worktree: Worktree,
}

/// Makes a worktree that has no branch on the forge and is never pushed. One that exists stays as it is.
#[derive(Clone, Debug)]
pub struct CheckOut {
    pub worktree: Worktree,
    pub source: Source,
    pub writable: bool,
}

#[derive(Clone, Debug)]
pub struct CountLines {
    pub worktree: Worktree,
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineCounts {
    pub commit: String,
    /// It has those of the paths that are files in that commit.
    pub lines: BTreeMap<String, u64>,
}

/// Fetches the default branch into the cached clone.
#[derive(Clone, Debug)]
pub struct RefreshClone {
    pub repo: Repo,
}

/// Pipelines use these fields by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RefreshedClone {
    pub branch: String,
    pub commit: String,
}

#[derive(Clone, Debug)]
pub struct ListWorktrees;

/// Does to every worktree of these runs what [`RemoveWorktree`] does.
#[derive(Clone, Debug)]
pub struct RemoveWorktrees {
    pub runs: Vec<WorkflowId>,
}

/// Pipelines use these fields by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RemovedWorktrees {
    pub removed: usize,
    /// The paths of the files with work that had not been pushed.
    pub saved: Vec<String>,
}

/// Searches the default branches for an extended regular expression, in any case.
#[derive(Clone, Debug)]
pub struct SearchCode {
    pub repos: Vec<Repo>,
    pub pattern: String,
    /// A folder, a glob or empty.
    pub path: String,
}

#[derive(Clone, Debug)]
pub struct ListFiles {
    pub repo: Repo,
    /// A folder, a glob or empty.
    pub path: String,
}

/// Reads numbered lines from the line `from` on, which counts from 1.
#[derive(Clone, Debug)]
pub struct ReadFile {
    pub repo: Repo,
    pub path: String,
    pub from: u64,
}

/// Finds excerpts of the files that hold most of the terms.
#[derive(Clone, Debug)]
pub struct FindCode {
    pub repo: Repo,
    pub terms: Vec<String>,
    pub limit: usize,
}

/// Reads the instructions for agents that hold for the whole repository, and names the others.
#[derive(Clone, Debug)]
pub struct ReadInstructions {
    pub repo: Repo,
    /// `None` for the forge's default.
    pub base: Option<String>,
    pub max_bytes: usize,
}

/// Reads what a reviewer needs beside a pull request's diff.
#[derive(Clone, Debug)]
pub struct ReadSurroundings {
    pub repo: Repo,
    /// The branch whose instructions count. `None` for the forge's default.
    pub base: Option<String>,
    pub number: u64,
    /// The commit that the diff is of.
    pub head: Option<String>,
    /// The branch that the pull request goes into.
    pub target: Option<String>,
    /// Of the changed files.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    /// From the base branch, and never from the pull request.
    pub instructions: String,
    /// The changed files at the head, with their lines' numbers.
    pub code: String,
    /// The lines of other files that name a changed function or type.
    pub usages: String,
}

#[derive(Clone, Debug)]
pub struct FindTag {
    pub repo: Repo,
}

/// Asks the forge itself for a branch or a tag, or with `None` for the default branch.
#[derive(Clone, Debug)]
pub struct ResolveRef {
    pub repo: Repo,
    pub git_ref: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResolvedRef {
    pub git_ref: String,
    pub commit: String,
}

impl WorkspaceCall {
    pub(super) fn worktree(&self) -> Option<&Worktree> {
        match self {
            Self::Prepare(Prepare { worktree, .. })
            | Self::DetectCommands(DetectCommands { worktree })
            | Self::Push(Push { worktree, .. })
            | Self::SyncBranch(SyncBranch { worktree, .. })
            | Self::RemoveWorktree(RemoveWorktree { worktree })
            | Self::CheckOut(CheckOut { worktree, .. })
            | Self::CountLines(CountLines { worktree, .. }) => Some(worktree),
            Self::RefreshClone(_)
            | Self::ListWorktrees(_)
            | Self::RemoveWorktrees(_)
            | Self::SearchCode(_)
            | Self::ListFiles(_)
            | Self::ReadFile(_)
            | Self::FindCode(_)
            | Self::ReadInstructions(_)
            | Self::ReadSurroundings(_)
            | Self::FindTag(_)
            | Self::ResolveRef(_) => None,
        }
    }
}
