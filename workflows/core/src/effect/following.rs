//! The forge's calls about an open pull request: its CI, its reviews, and the answers to those.

use serde::{Deserialize, Serialize};
use tollgate_events::forge::{PullRef, PullStatus, Repo};
use tollgate_events::run::Person;
use tollgate_events::{Text, Timestamp};

use super::{State, Topic};

#[derive(Clone, Debug)]
pub struct ReadPull {
    pub repo: Repo,
    pub number: u64,
    /// The concerns with these ids are left out.
    pub seen: Vec<String>,
    pub rules: FollowRules,
    pub wants_threads: bool,
}

/// What the config says of a repository's CI and reviewers.
#[derive(Clone, Debug, Default)]
pub struct FollowRules {
    /// Names of checks, in which `*` stands for any text.
    pub ignore_checks: Vec<String>,
    pub review_bots: Vec<String>,
    /// Logins. If that of Tollgate's own account is among them, a person uses that account too.
    pub approvers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullState {
    pub pull: PullRef,
    /// `None` if it comes from another repository.
    pub branch: Option<String>,
    pub base: String,
    /// Its last commit, if the forge says.
    pub head: Option<String>,
    pub state: State,
    /// The commit that has brought a merged one into its base.
    pub merge_commit: Option<String>,
    /// One that has been merged has only its remarks, and one that was closed has none.
    pub concerns: Vec<Concern>,
    pub status: PullStatus,
    /// The open threads, if they were wanted.
    pub threads: Vec<ReviewThread>,
}

/// Something on a pull request that Tollgate has to act on, or to mention.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Concern {
    /// Each names one run of a check, one remark, or a conflict. They are a stored format.
    pub ids: Vec<String>,
    pub kind: ConcernKind,
    /// One sentence, such as "CI failed: build, lint."
    pub title: Text,
    pub details: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ConcernKind {
    FailedCi,
    /// People are only told, as when CI is not green and no change to the code would help.
    Notice,
    Conflict,
    Remark(Remark),
}

/// A request for changes, or words for Tollgate, by a member or by one of the review bots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub by: Person,
    /// By the forge's clock.
    pub at: Timestamp,
    /// A member has addressed Tollgate.
    pub is_addressed: bool,
    /// `None` if it is about the pull request as a whole.
    pub thread: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewThread {
    /// `None` for the remarks that are in no thread.
    pub id: Option<String>,
    /// In English: its place, the lines that the reviewer saw, and all that was said there.
    pub text: String,
    /// The logins of those who have written there since Tollgate last did.
    pub unanswered: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Acknowledge {
    pub repo: Repo,
    pub on: Topic,
    /// The id of a [`Concern`] that is a remark, or of a comment on an issue.
    pub remark: String,
}

#[derive(Clone, Debug)]
pub struct ReplyInThread {
    pub repo: Repo,
    pub number: u64,
    pub thread: String,
    pub body: String,
}

impl ReadPull {
    /// For a caller that only wants to know what has become of it.
    pub fn plain(repo: Repo, number: u64) -> Self {
        Self { repo, number, seen: Vec::new(), rules: FollowRules::default(), wants_threads: false }
    }
}

impl Concern {
    /// It stands for every run on the commit. The id of a single run starts with it.
    pub fn ci_id(commit: &str) -> String {
        format!("ci/{commit}")
    }

    pub fn conflict_id(commit: &str) -> String {
        format!("conflict/{commit}")
    }

    pub fn remark(&self) -> Option<&Remark> {
        if let ConcernKind::Remark(remark) = &self.kind { Some(remark) } else { None }
    }
}
