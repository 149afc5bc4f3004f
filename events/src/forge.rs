//! What events say about repositories and issues, whichever forge holds them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repo {
    pub forge: ForgeKind,
    /// The configured name, or the path of a local repository that has none. A clone that has the
    /// settings of a configured repository has both, as in `acme/shop@/home/dev/shop`.
    pub name: String,
}

impl Repo {
    /// The clone at this absolute path. Its issues and pull requests are on the local forge.
    pub fn clone_at(&self, path: &str) -> Self {
        Self { forge: ForgeKind::Local, name: format!("{}@{path}", self.name) }
    }

    /// The name under which the config has the settings of the repository with this name.
    pub fn name_in_config(name: &str) -> &str {
        split_clone(name).map_or(name, |(configured, _)| configured)
    }

    /// The folder of a local repository whose name is not in the config.
    pub fn path_in(name: &str) -> &str {
        split_clone(name).map_or(name, |(_, path)| path)
    }
}

fn split_clone(name: &str) -> Option<(&str, &str)> {
    let (configured, rest) = name.split_at_checked(name.find("@/")?)?;
    rest.strip_prefix('@').filter(|_| !name.starts_with('/')).map(|path| (configured, path))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeKind {
    #[default]
    Github,
    Local,
    Gitlab,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IssueRef {
    pub number: u64,
    /// A web address, or on the local forge a path.
    pub url: String,
}

/// An issue that does not exist yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewIssue {
    pub repo: Repo,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub issue_type: Option<String>,
    pub relation: Option<Relation>,
}

/// How a new issue stands to an existing one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    SubIssueOf(IssueRef),
    Blocks(IssueRef),
}

/// An existing issue that text search brought up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub issue: IssueRef,
    pub title: String,
    pub excerpt: String,
    pub open: bool,
    /// The texts are alike enough to show without a model's judgement.
    pub likely: bool,
}

/// The part of a Markdown file that bears on a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub path: String,
    pub text: String,
    /// Those that name a bounded context. They are of the whole file, also where `text` is shortened.
    pub headings: Vec<String>,
    pub shortened: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: String,
    pub first_line: u32,
    pub last_line: u32,
    pub text: String,
}

/// An issue that exists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub at: IssueRef,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub open: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRef {
    pub number: u64,
    /// A web address, or on the local forge a path.
    pub url: String,
}

/// How an open pull request stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullStatus {
    /// Of its last commit, without Tollgate's own status. `None` if nothing has reported on it.
    pub ci: Option<CiState>,
    pub review: ReviewState,
    /// The forge says that it cannot be merged into its base.
    pub has_conflict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CiState {
    Running,
    Passed,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewState {
    #[default]
    Awaited,
    Approved,
    ChangesRequested,
}
