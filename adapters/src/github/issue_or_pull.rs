//! An issue or a pull request as GitHub sends it, and its conversion to Tollgate's types.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tollgate_events::forge::{Issue, IssueRef};
use tollgate_workflows::effect::{Listed, State};

use crate::forge::items::{Item, timestamp};

const INSIDERS: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];

#[derive(Deserialize)]
pub(super) struct IssueOrPull {
    pub(super) number: u64,
    pub(super) html_url: String,
    pub(super) repository_url: Option<String>,
    pub(super) title: String,
    pub(super) body: Option<String>,
    pub(super) state: String,
    pub(super) created_at: jiff::Timestamp,
    pub(super) updated_at: jiff::Timestamp,
    closed_at: Option<jiff::Timestamp>,
    merged_at: Option<jiff::Timestamp>,
    merge_commit_sha: Option<String>,
    /// GitHub lists pull requests among the issues, and only they have this.
    pub(super) pull_request: Option<IgnoredAny>,
    author_association: Option<String>,
    draft: Option<bool>,
    pub(super) changed_files: Option<usize>,
    #[serde(default)]
    labels: Vec<Value>,
    assignees: Option<Vec<Value>>,
    #[serde(default)]
    pub(super) user: Value,
    #[serde(default)]
    head: Value,
    #[serde(default)]
    base: Value,
    #[serde(default, rename = "type")]
    pub(super) issue_type: Value,
}

impl IssueOrPull {
    pub(super) fn label_names(&self) -> Vec<String> {
        self.labels.iter().filter_map(|label| text(&label["name"]).or(text(label))).collect()
    }

    pub(super) fn issue(self) -> Issue {
        Issue {
            labels: self.label_names(),
            at: IssueRef { number: self.number, url: self.html_url },
            title: self.title,
            body: self.body.unwrap_or_default().replace("\r\n", "\n"),
            open: self.state == "open",
        }
    }

    pub(super) fn item(self, login: &str) -> Item {
        let author = text(&self.user["login"]).unwrap_or_default();
        let ours = author.eq_ignore_ascii_case(login);
        let is_insider =
            self.author_association.as_deref().is_some_and(|it| INSIDERS.contains(&it));
        let state = state_of(&self.state, self.merged_at.is_some());
        let assignees = self.assignees.iter().flatten();
        let listed = Listed {
            // For an open pull request, GitHub gives the commit of a test merge.
            merge_commit: self.merge_commit_sha.clone().filter(|_| state == State::Merged),
            labels: self.label_names(),
            number: self.number,
            title: self.title,
            body: self.body.unwrap_or_default(),
            url: self.html_url,
            state,
            author,
            ours,
            outsider: !ours && !is_insider,
            assignees: assignees.filter_map(|it| text(&it["login"])).collect(),
            draft: self.draft.unwrap_or_default(),
            created_at: self.created_at.to_string(),
            updated_at: self.updated_at.to_string(),
            branch: text(&self.head["ref"]),
            base: text(&self.base["ref"]),
            head: text(&self.head["sha"]),
        };
        let ended =
            self.merged_at.or(self.closed_at).filter(|_| state != State::Open).map(timestamp);
        let (created, updated) = (timestamp(self.created_at), timestamp(self.updated_at));
        let is_from_fork = self.head["repo"]["id"] != self.base["repo"]["id"];
        Item { listed, created, updated, ended, is_from_fork }
    }
}

pub(super) fn state_of(state: &str, is_merged: bool) -> State {
    match state {
        _ if is_merged => State::Merged,
        "closed" => State::Closed,
        _ => State::Open,
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}
