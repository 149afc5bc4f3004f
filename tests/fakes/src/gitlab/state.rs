//! What the fake GitLab holds. Times are milliseconds since the epoch, as GitLab's are.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::ci::Run;
use super::middleware::Throttle;
use super::{Comment, TOKEN_LOGIN};
use crate::branches::Branches;

pub(super) struct State {
    pub(super) path: &'static str,
    pub(super) web: String,
    pub(super) projects: BTreeMap<String, Project>,
    pub(super) token: Value,
    /// Of a fine-grained token.
    pub(super) permissions: Option<Vec<String>>,
    pub(super) commit_email: Option<String>,
    pub(super) throttle: Option<Throttle>,
    pub(super) has_old_graphql: bool,
    pub(super) is_bot: bool,
    pub(super) is_admin: bool,
    pub(super) is_premium: bool,
    pub(super) page_cap: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Role {
    /// Of a person, no member. Of a protected branch, nobody is allowed.
    None = 0,
    Guest = 10,
    Reporter = 20,
    Developer = 30,
    Maintainer = 40,
    Owner = 50,
}

#[derive(Default)]
pub(super) struct Project {
    pub(super) id: u64,
    pub(super) name: String,
    pub(super) url: String,
    pub(super) default_branch: String,
    /// Fields of the project's own answer.
    pub(super) settings: BTreeMap<String, Value>,
    pub(super) git: Branches,
    /// By branch, which is empty for the default one, and path.
    pub(super) files: BTreeMap<(String, String), String>,
    pub(super) roles: BTreeMap<String, Role>,
    pub(super) blocked: Vec<String>,
    /// A pattern, who may push, and who may merge.
    pub(super) protections: Vec<(String, Role, Role)>,
    /// Null until some have been set.
    pub(super) push_rules: Value,
    /// With the merge requests, oldest first.
    pub(super) items: Vec<Issue>,
    /// Their numbers are never used again.
    pub(super) deleted_issues: usize,
    /// From, type and to.
    pub(super) links: Vec<(u64, String, u64)>,
    pub(super) runs: Vec<Run>,
    /// By their secrets.
    pub(super) uploads: BTreeMap<String, Vec<u8>>,
    /// The ids of the notes and items that the token has reacted to.
    pub(super) reactions: Vec<u64>,
    pub(super) quick_actions: Vec<String>,
    pub(super) closed_by_merges: Vec<u64>,
}

/// The two are numbered apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Key {
    Issue(u64),
    Merge(u64),
}

/// An issue as a test reads it back. Within the fake, also a merge request.
#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub id: u64,
    pub number: u64,
    pub html_url: String,
    pub title: String,
    pub body: String,
    pub author: String,
    pub labels: Vec<String>,
    pub closed: bool,
    /// Without GitLab's own notes.
    pub comments: Vec<Comment>,
    pub(super) reviewers: Vec<String>,
    pub(super) system_notes: Vec<Comment>,
    /// More fields of a note, by its id.
    pub(super) note_fields: BTreeMap<u64, Value>,
    /// The ids of the notes in each. Any other note is a discussion by itself.
    pub(super) threads: Vec<Vec<u64>>,
    pub(super) label_events: Vec<Value>,
    pub(super) state_events: Vec<Value>,
    pub(super) is_confidential: bool,
    pub(super) moved_to_id: Option<u64>,
    /// Of a work item that is no issue, such as `task` or `incident`.
    pub(super) other_type: Option<&'static str>,
    pub(super) created_at: i64,
    pub(super) updated_at: i64,
    pub(super) closed_at: Option<i64>,
    pub(super) source: Option<Source>,
}

/// What a merge request has beyond an issue.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub(super) branch: String,
    pub(super) base: String,
    pub(super) head: String,
    pub(super) merge_commit: Option<String>,
    pub(super) squash: bool,
    pub(super) removes_branch: bool,
}

pub(super) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// Beyond 32 bits, so neither a narrow integer nor a number passes for one.
pub(super) fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(5_000_000_000);
    NEXT.fetch_add(1, Relaxed)
}

impl State {
    pub(super) fn new(path: &'static str) -> Self {
        Self {
            path,
            web: String::new(),
            projects: BTreeMap::new(),
            token: json!({"scopes": ["api"], "expires_at": null}),
            permissions: None,
            commit_email: None,
            throttle: None,
            has_old_graphql: false,
            is_bot: true,
            is_admin: false,
            is_premium: false,
            page_cap: 100,
        }
    }
}

impl Project {
    pub(super) fn role(&self, login: &str) -> Role {
        self.roles.get(login).copied().unwrap_or(Role::None)
    }

    pub(super) fn own_role(&self) -> Role {
        self.role(TOKEN_LOGIN)
    }

    pub(super) fn item(&mut self, key: Key) -> Option<&mut Issue> {
        self.items.iter_mut().find(|item| item.key() == key)
    }

    /// Gives it its id, number, address and times.
    pub(super) fn insert(&mut self, mut item: Issue) -> Key {
        let is_merge = item.source.is_some();
        let earlier = self.items.iter().filter(|it| it.source.is_some() == is_merge).count();
        let deleted = if is_merge { 0 } else { self.deleted_issues };
        (item.id, item.number) = (new_id(), (earlier + deleted) as u64 + 1);
        let kind = if is_merge { "merge_requests" } else { "issues" };
        item.html_url = format!("{}/-/{kind}/{}", self.url, item.number);
        (item.created_at, item.updated_at) = (now(), now());
        let key = item.key();
        self.items.push(item);
        key
    }
}

impl Issue {
    pub(super) fn key(&self) -> Key {
        if self.source.is_some() { Key::Merge(self.number) } else { Key::Issue(self.number) }
    }

    pub(super) fn issue_type(&self) -> &'static str {
        self.other_type.unwrap_or("issue")
    }

    pub(super) fn state(&self) -> &'static str {
        match &self.source {
            Some(Source { merge_commit: Some(_), .. }) => "merged",
            _ if self.closed => "closed",
            _ => "opened",
        }
    }

    pub(super) fn note(&mut self, by: &str, body: &str, is_system: bool) -> Comment {
        let note = Comment::new(new_id(), by, body, now());
        if is_system { &mut self.system_notes } else { &mut self.comments }.push(note.clone());
        self.updated_at = now();
        note
    }

    /// On Premium, a label takes the place of any other in its scope.
    pub(super) fn set_label(&mut self, by: &str, name: &str, on: bool, is_premium: bool) {
        if self.labels.iter().any(|it| it == name) == on {
            return;
        }
        let scope = |label: &str| label.rsplit_once("::").map(|(scope, _)| scope.to_owned());
        if on && is_premium && scope(name).is_some() {
            for rival in self.labels.clone().iter().filter(|it| scope(it) == scope(name)) {
                self.set_label(by, rival, false, is_premium);
            }
        }
        self.labels.retain(|it| it != name);
        self.labels.extend(on.then(|| name.into()));
        let mut event = self.event(by);
        event["action"] = json!(if on { "add" } else { "remove" });
        event["label"] = json!({"name": name});
        self.label_events.push(event);
    }

    pub(super) fn set_closed(&mut self, by: &str, closed: bool) {
        if self.closed != closed {
            (self.closed, self.closed_at) = (closed, closed.then(now));
            let mut event = self.event(by);
            event["state"] = json!(if closed { "closed" } else { "reopened" });
            self.state_events.push(event);
        }
    }

    fn event(&mut self, by: &str) -> Value {
        self.updated_at = now();
        let (user, at) = (super::shapes::user(by), super::shapes::time(self.updated_at));
        json!({"id": new_id(), "user": user, "created_at": at, "resource_id": self.id})
    }
}
