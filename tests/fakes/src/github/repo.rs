//! A test's handle on one repository: seeding it, changing it behind the product's back, and
//! reading back what the product did.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::state::{Issue, Removal, Repository, State, now};
use crate::locked::Locked;

#[derive(Clone)]
pub struct Repo {
    pub(super) state: Locked<State>,
    pub(super) name: String,
}

/// An issue to seed: open, and by `reporter`, unless told otherwise.
#[derive(Clone, Debug)]
pub struct Seed(Issue);

impl Seed {
    pub fn new(title: &str, body: &str) -> Self {
        Self(Issue {
            title: title.into(),
            body: body.into(),
            author: "reporter".into(),
            created_at: now(),
            updated_at: now(),
            seeded: true,
            ..Issue::default()
        })
    }

    pub fn closed(self) -> Self {
        Self(Issue { closed: true, ..self.0 })
    }

    pub fn pull_request(self) -> Self {
        Self(Issue { pull_request: true, ..self.0 })
    }

    pub fn by(self, login: &str) -> Self {
        Self(Issue { author: login.into(), ..self.0 })
    }

    pub fn by_outsider(self, login: &str) -> Self {
        Self(Issue { by_outsider: true, ..self.by(login).0 })
    }

    pub fn label(mut self, name: &str) -> Self {
        self.0.labels.push(name.into());
        self
    }

    pub fn of_type(self, name: &str) -> Self {
        Self(Issue { issue_type: Some(name.into()), ..self.0 })
    }

    /// Created and last updated this long ago.
    pub fn aged(self, age: Duration) -> Self {
        self.at(now() - age.as_secs().cast_signed())
    }

    /// Created and last updated at this second since the epoch.
    pub fn at(self, then: i64) -> Self {
        Self(Issue { created_at: then, updated_at: then, ..self.0 })
    }
}

impl Repo {
    pub(super) fn open(state: Locked<State>, name: &str) -> Self {
        state.lock().repos.entry(name.into()).or_insert_with(|| Repository {
            full_name: name.into(),
            default_branch: "main".into(),
            can_push: true,
            has_issues: true,
            app_installed: true,
            has_drafts: true,
            is_public: false,
            git: Default::default(),
            access: BTreeMap::new(),
            files: BTreeMap::new(),
            other_files: BTreeMap::new(),
            protections: Vec::new(),
            ruleset: None,
            former_name: None,
        });
        Self { state, name: name.into() }
    }

    /// Puts a file on the default branch.
    pub fn file(&self, path: &str, text: &str) -> &Self {
        self.configure(|repo| drop(repo.files.insert(path.into(), text.into())))
    }

    /// The same for another branch, which has no other files than those put there.
    pub fn file_on(&self, branch: &str, path: &str, text: &str) -> &Self {
        self.configure(|repo| {
            repo.other_files.entry(branch.into()).or_default().insert(path.into(), text.into());
        })
    }

    /// Calls for this name are redirected here, as after a renaming.
    pub fn add_former_name(&self, name: &str) -> &Self {
        self.configure(|repo| repo.former_name = Some(name.into()))
    }

    pub fn set_default_branch(&self, branch: &str) -> &Self {
        self.configure(|repo| repo.default_branch = branch.into())
    }

    /// Without push access, labels and types are dropped silently and relations are refused.
    pub fn set_push(&self, allowed: bool) -> &Self {
        self.configure(|repo| repo.can_push = allowed)
    }

    pub fn set_has_issues(&self, enabled: bool) -> &Self {
        self.configure(|repo| repo.has_issues = enabled)
    }

    pub fn set_app_installed(&self, installed: bool) -> &Self {
        self.configure(|repo| repo.app_installed = installed)
    }

    pub fn make_public(&self) -> &Self {
        self.configure(|repo| repo.is_public = true)
    }

    pub fn set_has_drafts(&self, enabled: bool) -> &Self {
        self.configure(|repo| repo.has_drafts = enabled)
    }

    /// Takes its branches from this bare git repository, and merges there. Until then it has none.
    pub fn attach(&self, bare: &Path) -> &Self {
        self.configure(|repo| repo.git.0 = Some(bare.into()))
    }

    /// `admin`, `maintain`, `write`, `triage` or `read`. Anybody else has none.
    pub fn set_access(&self, login: &str, permission: &str) -> &Self {
        self.configure(|repo| drop(repo.access.insert(login.into(), permission.into())))
    }

    pub fn seed(&self, seed: Seed) -> Issue {
        self.state.lock().insert(Issue { repo: self.name.clone(), ..seed.0 })
    }

    pub fn edit(&self, number: u64, title: &str, body: &str) {
        let id = self.issue(number).id;
        self.state
            .lock()
            .update(id, |issue| (issue.title, issue.body) = (title.into(), body.into()));
    }

    pub fn close(&self, number: u64) {
        let id = self.issue(number).id;
        self.state.lock().update(id, |issue| issue.closed = true);
    }

    pub fn delete(&self, number: u64) {
        let id = self.issue(number).id;
        self.state.lock().update(id, |issue| issue.removal = Some(Removal::Deleted));
    }

    /// It gets the next number of the other repository, and its old address redirects there.
    pub fn transfer(&self, number: u64, to: &str) {
        let (issue, mut state) = (self.issue(number), self.state.lock());
        let Issue { repo, number, .. } = state.insert(Issue { repo: to.into(), ..issue.clone() });
        state.update(issue.id, |it| it.removal = Some(Removal::Transferred { repo, number }));
    }

    pub fn assign(&self, number: u64, login: &str) {
        let id = self.issue(number).id;
        self.state.lock().update(id, |issue| issue.assignees.push(login.into()));
    }

    /// Every issue and pull request, by number.
    pub fn issues(&self) -> Vec<Issue> {
        self.state.lock().issues_of(&self.name).cloned().collect()
    }

    /// The issues that were created through the API.
    pub fn created(&self) -> Vec<Issue> {
        self.issues().into_iter().filter(|issue| !issue.seeded && !issue.pull_request).collect()
    }

    #[track_caller]
    pub fn issue(&self, number: u64) -> Issue {
        let Some(issue) = self.issues().into_iter().find(|issue| issue.number == number) else {
            panic!("{} has no issue #{number}", self.name);
        };
        issue
    }

    pub(super) fn configure(&self, change: impl FnOnce(&mut Repository)) -> &Self {
        change(
            self.state.lock().repos.get_mut(&self.name).expect("repositories are never removed"),
        );
        self
    }
}
