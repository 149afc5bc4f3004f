//! The resources that several of GitLab's endpoints return.

use serde::Deserialize;
use serde_json::Value;
use tollgate_events::forge::{Issue, IssueRef};
use tollgate_workflows::effect::{State, Topic};
use tollgate_workflows::{Text, text};

use crate::forge::history::Account;

/// GitLab refuses a longer title.
pub(super) const MAX_TITLE_CHARS: usize = 255;

#[derive(Deserialize)]
pub(super) struct User {
    pub(super) id: u64,
    pub(super) username: String,
    #[serde(default)]
    pub(super) bot: bool,
    #[serde(default)]
    pub(super) is_admin: bool,
}

/// An issue or a merge request.
#[derive(Deserialize)]
pub(crate) struct Issuable {
    pub(super) iid: u64,
    pub(super) project_id: u64,
    pub(super) web_url: String,
    pub(super) title: String,
    pub(super) description: Option<String>,
    state: String,
    pub(super) author: Option<User>,
    pub(super) assignees: Option<Vec<User>>,
    #[serde(default)]
    pub(super) labels: Vec<String>,
    pub(super) created_at: jiff::Timestamp,
    pub(super) updated_at: jiff::Timestamp,
    pub(super) closed_at: Option<jiff::Timestamp>,
    #[serde(default)]
    pub(super) confidential: bool,
    pub(super) moved_to_id: Option<u64>,
    pub(super) issue_type: Option<String>,
    // Only a merge request has the fields below.
    #[serde(default)]
    pub(super) draft: bool,
    pub(super) reviewers: Option<Vec<User>>,
    pub(super) merged_at: Option<jiff::Timestamp>,
    /// This is `None` for a fork that has been deleted.
    pub(super) source_project_id: Option<u64>,
    pub(super) source_branch: Option<String>,
    pub(super) target_branch: Option<String>,
    /// This is `None` until GitLab has prepared a new merge request.
    pub(super) sha: Option<String>,
    merge_commit_sha: Option<String>,
    squash_commit_sha: Option<String>,
    /// This is a text such as "12", or "1000+" if the diff was cut.
    pub(super) changes_count: Option<String>,
    #[serde(default)]
    pub(super) head_pipeline: Value,
    #[serde(default)]
    pub(super) has_conflicts: bool,
}

impl From<User> for Account {
    fn from(user: User) -> Self {
        Self { id: user.id, name: user.username }
    }
}

impl Issuable {
    /// GitLab keeps tasks, incidents and test cases among the issues.
    pub(super) fn is_other_work_item(&self) -> bool {
        self.issue_type.as_ref().is_some_and(|it| it != "issue")
    }

    /// A fast-forward makes no merge commit: the base moves to the squashed commit, or to the head.
    pub(super) fn merge_commit(&self) -> Option<String> {
        let commits = [&self.merge_commit_sha, &self.squash_commit_sha, &self.sha];
        commits.into_iter().flatten().next().filter(|_| self.state() == State::Merged).cloned()
    }

    /// A merge request is `locked` while it is being merged.
    pub(super) fn state(&self) -> State {
        match self.state.as_str() {
            "merged" => State::Merged,
            "closed" => State::Closed,
            _ => State::Open,
        }
    }

    pub(super) fn is_marked(&self, own_id: u64, marker: &str) -> bool {
        is_marked(self.author.as_ref(), self.description.as_deref(), own_id, marker)
    }

    pub(super) fn into_issue(self) -> Issue {
        Issue {
            open: self.state() == State::Open,
            at: IssueRef { number: self.iid, url: self.web_url },
            title: self.title,
            body: self.description.unwrap_or_default().replace("\r\n", "\n"),
            labels: self.labels,
        }
    }
}

/// Anybody can copy a marker, so it counts only in what our own account wrote.
pub(super) fn is_marked(by: Option<&User>, text: Option<&str>, own_id: u64, marker: &str) -> bool {
    by.is_some_and(|author| author.id == own_id) && text.is_some_and(|text| text.contains(marker))
}

/// Issues and merge requests are numbered apart.
pub(super) fn path_of(topic: Topic) -> String {
    match topic {
        Topic::Issue(number) => format!("/issues/{number}"),
        Topic::Pull(number) => format!("/merge_requests/{number}"),
    }
}

/// Names it as a message would.
pub(super) fn name_of(topic: Topic) -> Text {
    match topic {
        Topic::Issue(number) => text!(issue_number, number),
        Topic::Pull(number) => text!(gitlab_merge_request, number),
    }
}
