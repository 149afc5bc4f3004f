//! A test's handle on one project: setting it up, and reading back what the product did.

use std::path::Path;

use serde_json::Value;

use super::state::{Issue, Key, Project, Role, State, new_id};
use super::{Pull, TOKEN_LOGIN, WRITER};
use crate::locked::Locked;

#[derive(Clone)]
pub struct Repo {
    pub(super) state: Locked<State>,
    name: String,
}

impl Repo {
    pub(super) fn open(state: Locked<State>, name: &str) -> Self {
        let url = format!("{}/{name}", state.lock().web);
        state.lock().projects.entry(name.into()).or_insert_with(|| Project {
            id: new_id(),
            name: name.into(),
            url,
            default_branch: "main".into(),
            roles: [(TOKEN_LOGIN.into(), Role::Developer)].into(),
            ..Project::default()
        });
        Self { state, name: name.into() }
    }

    /// Puts a file on the default branch.
    pub fn file(&self, path: &str, text: &str) -> &Self {
        self.file_on("", path, text)
    }

    /// The same for another branch, which has no other files than those put there.
    pub fn file_on(&self, branch: &str, path: &str, text: &str) -> &Self {
        self.configure(|it| drop(it.files.insert((branch.into(), path.into()), text.into())))
    }

    pub fn set_default_branch(&self, branch: &str) -> &Self {
        self.configure(|project| project.default_branch = branch.into())
    }

    /// A field of the project, such as `archived` or `builds_access_level`.
    pub fn set(&self, name: &str, value: impl Into<Value>) -> &Self {
        self.configure(|project| drop(project.settings.insert(name.into(), value.into())))
    }

    /// Takes its branches from this bare git repository, and merges there. Until then it has none.
    pub fn attach(&self, bare: &Path) -> &Self {
        self.configure(|project| project.git.0 = Some(bare.into()))
    }

    pub fn set_access(&self, login: &str, role: Role) -> &Self {
        self.configure(|project| project.roles.extend([(login.into(), role)]))
    }

    /// The account stays a member.
    pub fn block(&self, login: &str) -> &Self {
        self.configure(|project| project.blocked.push(login.into()))
    }

    /// Adds a rule. It binds `/merge` and pipelines, but not git itself.
    pub fn protect(&self, pattern: &str, push: Role, merge: Role) -> &Self {
        self.configure(|project| project.protections.push((pattern.into(), push, merge)))
    }

    pub fn unprotect(&self, pattern: &str) -> &Self {
        self.configure(|project| project.protections.retain(|(has, ..)| has != pattern))
    }

    pub fn edit(&self, number: u64, title: &str, body: &str) {
        self.change(Key::Issue(number), |issue| {
            (issue.title, issue.body, issue.updated_at) =
                (title.into(), body.into(), super::state::now());
        });
    }

    pub fn set_confidential(&self, number: u64) {
        self.change(Key::Issue(number), |issue| issue.is_confidential = true);
    }

    pub fn delete(&self, number: u64) {
        self.configure(|project| {
            project.items.retain(|item| item.key() != Key::Issue(number));
            project.deleted_issues += 1;
        });
    }

    /// To another project. A closed copy with all its text stays behind.
    pub fn move_away(&self, number: u64) {
        self.change(Key::Issue(number), |issue| {
            (issue.moved_to_id, issue.closed) = (Some(super::state::new_id()), true);
        });
    }

    pub fn issues(&self) -> Vec<Issue> {
        self.with(|it| it.items.iter().filter(|item| item.source.is_none()).cloned().collect())
    }

    /// The issues of the token's account.
    pub fn created(&self) -> Vec<Issue> {
        self.issues().into_iter().filter(|issue| issue.author == TOKEN_LOGIN).collect()
    }

    #[track_caller]
    pub fn issue(&self, number: u64) -> Issue {
        self.change(Key::Issue(number), |issue| issue.clone())
    }

    /// From, type and to.
    pub fn links(&self) -> Vec<(u64, String, u64)> {
        self.with(|project| project.links.clone())
    }

    /// The merge requests, oldest first, whatever their state.
    pub fn pulls(&self) -> Vec<Pull> {
        let read = |item: &Issue| {
            let Issue { number, html_url, title, body, author, closed, comments, source, .. } =
                item.clone();
            source.map(|source| Pull {
                number,
                html_url,
                title,
                body,
                author,
                branch: source.branch,
                base: source.base,
                head: source.head,
                draft: item.is_draft(),
                closed,
                merged: source.merge_commit.is_some(),
                merge_commit: source.merge_commit,
                comments,
                labels: item.labels.clone(),
                reviewers: item.reviewers.clone(),
            })
        };
        self.with(|project| {
            project.follow_branches();
            project.items.iter().filter_map(read).collect()
        })
    }

    #[track_caller]
    pub fn pull(&self, number: u64) -> Pull {
        let Some(pull) = self.pulls().into_iter().find(|pull| pull.number == number) else {
            panic!("{} has no merge request !{number}", self.name);
        };
        pull
    }

    /// Makes a branch in the attached repository, with one commit that writes these paths and texts.
    pub fn add_branch(&self, branch: &str, files: &[(&str, &str)]) {
        self.with(|project| project.git.add_branch(branch, &project.default_branch, files));
    }

    /// As a person or a bot does. No quick action in it is run.
    pub fn set_pull_body(&self, number: u64, body: &str) {
        self.change(Key::Merge(number), |item| item.body = body.into());
    }

    pub fn pull_labels(&self, number: u64) -> Vec<String> {
        self.change(Key::Merge(number), |item| item.labels.clone())
    }

    /// As a person, in the attached repository.
    #[track_caller]
    pub fn merge(&self, number: u64) {
        self.with(|project| project.merge(number, WRITER)).expect("it is open and has no conflict");
    }

    #[track_caller]
    pub fn close_pull(&self, number: u64) {
        self.change(Key::Merge(number), |item| item.set_closed(WRITER, true));
    }

    /// Each line of the product's that GitLab took for a command.
    pub fn quick_actions(&self) -> Vec<String> {
        self.with(|project| project.quick_actions.clone())
    }

    /// The issues that a closing pattern has closed.
    pub fn closed_by_merges(&self) -> Vec<u64> {
        self.with(|project| project.closed_by_merges.clone())
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Project) -> T) -> T {
        work(self.state.lock().projects.get_mut(&self.name).expect("projects are never removed"))
    }

    #[track_caller]
    pub(super) fn change<T>(&self, key: Key, work: impl FnOnce(&mut Issue) -> T) -> T {
        self.with(|project| project.item(key).map(work)).expect("the project has that number")
    }

    fn configure(&self, change: impl FnOnce(&mut Project)) -> &Self {
        self.with(change);
        self
    }
}
