//! What the fake holds of pull requests and CI, and how a test describes a review or a check.

use super::state::{Issue, State, now};
use crate::branches::Tips;

/// What a pull request has beyond the issue that it also is.
#[derive(Clone, Default)]
pub(super) struct PullRecord {
    pub(super) branch: String,
    pub(super) base: String,
    pub(super) head: String,
    /// The owner of the fork that it comes from.
    pub(super) fork: Option<String>,
    pub(super) draft: bool,
    pub(super) merged: bool,
    pub(super) merge_commit: Option<String>,
    pub(super) reviews: Vec<(u64, Review)>,
    pub(super) threads: Vec<Thread>,
    /// The base and the head of the last test merge, and whether it has worked.
    pub(super) test_merge: Option<([String; 2], bool)>,
    /// Those who were asked: logins, and teams as `owner/slug`.
    pub(super) reviewers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub created_at: i64,
    pub updated_at: i64,
    /// The login of whoever has changed its text last.
    pub edited_by: Option<String>,
}

impl Comment {
    pub(crate) fn new(id: u64, author: &str, body: &str, at: i64) -> Self {
        let (author, body) = (author.into(), body.into());
        Self { id, author, body, created_at: at, updated_at: at, edited_by: None }
    }

    pub(crate) fn edit(&mut self, by: &str, body: &str, at: i64) {
        (self.body, self.edited_by) = (body.into(), Some(by.into()));
        self.updated_at = at.max(self.created_at + 1);
    }
}

/// Whether its author has write access is up to [`Repo::set_access`](super::Repo::set_access).
#[derive(Clone)]
pub struct Review {
    pub(super) author: String,
    pub(super) state: &'static str,
    pub(super) body: String,
    pub(super) remarks: Vec<Remark>,
    pub(super) submitted_at: i64,
}

#[derive(Clone)]
pub(super) struct Thread {
    pub(super) path: String,
    pub(super) line: u32,
    /// The head that the reviewer saw.
    pub(super) commit: String,
    /// Each with the id of its review.
    pub(super) comments: Vec<(u64, Comment)>,
    pub(super) is_resolved: bool,
}

/// A text on a line of a file: a review's comment, or a check's annotation.
#[derive(Clone)]
pub(super) struct Remark {
    pub(super) path: String,
    pub(super) line: u32,
    pub(super) text: String,
}

/// A check run. It is a job of Actions if it has a log.
#[derive(Clone, Default)]
pub struct Check {
    pub(super) name: String,
    pub(super) state: String,
    pub(super) summary: Option<String>,
    pub(super) annotations: Vec<Remark>,
    pub(super) log: Option<String>,
    /// The workflow that has started anew for it, which gives it a suite of its own.
    pub(super) workflow: Option<String>,
    pub(super) changed_at: i64,
}

pub(super) struct CheckRun {
    pub(super) id: u64,
    pub(super) repo: String,
    pub(super) commit: String,
    pub(super) check: Check,
}

impl CheckRun {
    pub(super) fn suite(&self) -> u64 {
        if self.check.workflow.is_some() { self.id } else { 1 }
    }
}

pub(super) struct Status {
    pub(super) id: u64,
    pub(super) repo: String,
    pub(super) commit: String,
    pub(super) said: CommitStatus,
    pub(super) at: i64,
}

/// A commit status on either forge, as a test reads it back.
#[derive(Clone, Debug, PartialEq)]
pub struct CommitStatus {
    /// GitHub calls it the context.
    pub name: String,
    /// In the forge's own word, such as `failure` on GitHub and `failed` on GitLab.
    pub state: String,
    pub description: String,
    pub url: Option<String>,
}

impl CommitStatus {
    pub(crate) fn new(name: &str, state: &str, description: &str, url: Option<&str>) -> Self {
        let (name, state, description) = (name.into(), state.into(), description.into());
        Self { name, state, description, url: url.map(String::from) }
    }

    pub fn passed(&self) -> bool {
        self.state == "success"
    }

    pub(crate) fn has_bad_url(&self) -> bool {
        self.url.as_ref().is_some_and(|url| {
            url.contains(char::is_whitespace)
                || !["http://", "https://"].iter().any(|scheme| url.starts_with(scheme))
        })
    }
}

impl Review {
    pub fn changes(by: &str, body: &str) -> Self {
        Self {
            author: by.into(),
            state: "CHANGES_REQUESTED",
            body: body.into(),
            remarks: vec![],
            submitted_at: now(),
        }
    }

    pub fn approval(by: &str) -> Self {
        Self { state: "APPROVED", ..Self::changes(by, "") }
    }

    pub fn comment(by: &str, body: &str) -> Self {
        Self { state: "COMMENTED", ..Self::changes(by, body) }
    }

    /// Adds an inline comment.
    pub fn at(mut self, path: &str, line: u32, text: &str) -> Self {
        self.remarks.push(Remark { path: path.into(), line, text: text.into() });
        self
    }
}

impl Check {
    /// `state` is a status such as `in_progress`, or a conclusion such as `failure`.
    pub fn new(name: &str, state: &str) -> Self {
        Self { name: name.into(), state: state.into(), changed_at: now(), ..Self::default() }
    }

    pub fn summary(self, summary: &str) -> Self {
        Self { summary: Some(summary.into()), ..self }
    }

    /// Adds an annotation.
    pub fn at(mut self, path: &str, line: u32, text: &str) -> Self {
        self.annotations.push(Remark { path: path.into(), line, text: text.into() });
        self
    }

    /// What the failed step printed. The fake adds time stamps and the steps around it.
    pub fn log(self, log: &str) -> Self {
        Self { log: Some(log.into()), ..self }
    }

    pub fn in_a_new_run_of(self, workflow: &str) -> Self {
        Self { workflow: Some(workflow.into()), ..self }
    }

    pub fn aged(self, age: std::time::Duration) -> Self {
        Self { changed_at: now() - age.as_secs().cast_signed(), ..self }
    }

    pub(super) fn is_completed(&self) -> bool {
        !["queued", "in_progress", "waiting", "requested", "pending"].contains(&&*self.state)
    }
}

impl State {
    pub(super) fn pull(&mut self, repo: &str, number: u64) -> Option<(Issue, PullRecord)> {
        self.follow(repo, number, &self.repos[repo].git.tips())
    }

    /// `id` is that of its issue.
    pub(super) fn change_pull(&mut self, id: u64, change: impl FnOnce(&mut PullRecord)) {
        change(self.pulls.get_mut(&id).expect("it is a pull request"));
        self.update(id, |_| {});
    }

    /// An open pull request follows its branch. A closed one keeps the head that it had.
    fn follow(&mut self, repo: &str, number: u64, tips: &Tips) -> Option<(Issue, PullRecord)> {
        let issue =
            self.issues.iter_mut().find(|issue| issue.repo == repo && issue.number == number)?;
        let pull = self.pulls.get_mut(&issue.id)?;
        if !issue.closed
            && let Some(tip) = tips.get(&pull.branch)
            && *tip != pull.head
        {
            (pull.head, issue.updated_at) = (tip.clone(), now());
        }
        Some((issue.clone(), pull.clone()))
    }

    /// Oldest first.
    pub(super) fn pulls_of(&mut self, repo: &str) -> Vec<(Issue, PullRecord)> {
        let numbers: Vec<_> = self.issues_of(repo).map(|issue| issue.number).collect();
        let tips = self.repos[repo].git.tips();
        numbers.into_iter().filter_map(|number| self.follow(repo, number, &tips)).collect()
    }
}
