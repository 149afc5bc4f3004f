//! What the fake GitHub holds. Times are whole seconds since the epoch, as GitHub's are.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::actions::Run;
use super::events::Event;
use super::metering::Meter;
use super::protection::{Protection, Ruleset};
use super::pull_state::{CheckRun, Comment, PullRecord, Status};
use crate::branches::Branches;

/// Ids start beyond 32 bits, so neither a narrow integer nor a number passes for one.
const FIRST_ISSUE_ID: u64 = 5_000_000_000;

pub(super) struct State {
    pub(super) site: Site,
    pub(super) repos: BTreeMap<String, Repository>,
    /// The issues and pull requests of every repository, oldest first.
    pub(super) issues: Vec<Issue>,
    /// By the id of the issue that each also is.
    pub(super) pulls: BTreeMap<u64, PullRecord>,
    pub(super) check_runs: Vec<CheckRun>,
    pub(super) statuses: Vec<Status>,
    pub(super) runs: Vec<Run>,
    pub(super) uploads: BTreeMap<String, Vec<u8>>,
    pub(super) reactions: BTreeSet<u64>,
    last_id: u64,
    pub(super) scopes: Option<String>,
    pub(super) page_cap: usize,
    pub(super) meter: Meter,
    /// Of the personal token.
    pub(super) token_ends: Option<Timestamp>,
    pub(super) token_expiries: HashMap<String, i64>,
    /// The body with which each installation token was asked for.
    pub(super) token_requests: HashMap<String, serde_json::Value>,
}

pub(super) struct Site {
    pub(super) web: String,
    pub(super) api_origin: String,
    pub(super) prefix: &'static str,
    pub(super) storage: String,
    pub(super) permissions: BTreeMap<String, String>,
}

impl Site {
    pub(super) fn api(&self) -> String {
        format!("{}{}", self.api_origin, self.prefix)
    }
}

#[derive(Clone)]
pub(super) struct Repository {
    pub(super) full_name: String,
    pub(super) default_branch: String,
    pub(super) can_push: bool,
    pub(super) has_issues: bool,
    pub(super) app_installed: bool,
    pub(super) has_drafts: bool,
    pub(super) is_public: bool,
    pub(super) git: Branches,
    /// Roles, by login.
    pub(super) access: BTreeMap<String, String>,
    pub(super) files: BTreeMap<String, String>,
    /// Those of other branches than the default one, by branch.
    pub(super) other_files: BTreeMap<String, BTreeMap<String, String>>,
    /// Each with its branch.
    pub(super) protections: Vec<(String, Protection)>,
    pub(super) ruleset: Option<Ruleset>,
    /// From before it was renamed.
    pub(super) former_name: Option<String>,
}

impl Repository {
    pub(super) fn role(&self, login: &str) -> &str {
        let usual = if login == super::TOKEN_LOGIN { "write" } else { "none" };
        self.access.get(login).map_or(usual, String::as_str)
    }

    pub(super) fn owner(&self) -> &str {
        self.full_name.split('/').next().unwrap_or_default()
    }
}

/// An issue or a pull request, as a test reads it back.
#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub repo: String,
    pub id: u64,
    pub number: u64,
    pub html_url: String,
    pub title: String,
    pub body: String,
    pub author: String,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub issue_type: Option<String>,
    pub closed: bool,
    pub pull_request: bool,
    /// The number of the issue of which this is a sub-issue.
    pub parent: Option<u64>,
    /// The numbers of the issues that block this one.
    pub blocked_by: Vec<u64>,
    pub created_at: i64,
    pub updated_at: i64,
    pub comments: Vec<Comment>,
    pub(super) events: Vec<Event>,
    pub(super) removal: Option<Removal>,
    pub(super) seeded: bool,
    /// Its author is no member.
    pub(super) by_outsider: bool,
    /// `None` if it was seeded as closed.
    pub(super) closed_at: Option<i64>,
}

/// Why an issue is in no list any more. Its number is never used again.
#[derive(Clone, Debug)]
pub(super) enum Removal {
    Deleted,
    Transferred { repo: String, number: u64 },
}

pub(super) fn now() -> i64 {
    Timestamp::now().as_second()
}

impl State {
    pub(super) fn new(prefix: &'static str) -> Self {
        let write = ["contents", "issues", "pull_requests", "statuses"].map(|name| (name, "write"));
        let read = ["actions", "checks", "metadata"].map(|name| (name, "read"));
        let permissions = write.into_iter().chain(read);
        let permissions = permissions.map(|(name, level)| (name.into(), level.into())).collect();
        Self {
            site: Site {
                web: String::new(),
                api_origin: String::new(),
                prefix,
                storage: String::new(),
                permissions,
            },
            pulls: BTreeMap::new(),
            check_runs: Vec::new(),
            statuses: Vec::new(),
            runs: Vec::new(),
            uploads: BTreeMap::new(),
            reactions: BTreeSet::new(),
            last_id: 2 * FIRST_ISSUE_ID,
            repos: BTreeMap::new(),
            issues: Vec::new(),
            scopes: None,
            page_cap: 100,
            meter: Meter::default(),
            token_ends: None,
            token_expiries: HashMap::new(),
            token_requests: HashMap::new(),
        }
    }

    /// For anything but an issue.
    pub(super) fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// GitHub ignores case in a repository's name.
    pub(super) fn repo(&self, full_name: &str) -> Option<&Repository> {
        self.repos.values().find(|repo| repo.full_name.eq_ignore_ascii_case(full_name))
    }

    /// Whoever owns a repository is an organisation, with the types that GitHub starts it with.
    pub(super) fn issue_types_of(&self, owner: &str) -> Option<Vec<String>> {
        let exists = self.repos.values().any(|repo| repo.owner() == owner);
        exists.then(|| ["Task", "Bug", "Feature"].map(String::from).to_vec())
    }

    pub(super) fn issues_of(&self, repo: &str) -> impl Iterator<Item = &Issue> {
        self.issues.iter().filter(move |issue| issue.repo == repo && issue.removal.is_none())
    }

    pub(super) fn removal_of(&self, repo: &str, number: u64) -> Option<&Removal> {
        self.issues.iter().find(|it| it.repo == repo && it.number == number)?.removal.as_ref()
    }

    /// Changes an issue and bumps its `updated_at`.
    pub(super) fn update(&mut self, id: u64, change: impl FnOnce(&mut Issue)) {
        if let Some(issue) = self.issues.iter_mut().find(|issue| issue.id == id) {
            let was_closed = issue.closed;
            change(issue);
            if issue.closed && !was_closed {
                issue.closed_at = Some(now());
            }
            issue.updated_at = now();
        }
    }

    /// Gives the issue its id, number and address.
    pub(super) fn insert(&mut self, mut issue: Issue) -> Issue {
        issue.id = FIRST_ISSUE_ID + 7 * self.issues.len() as u64;
        issue.number = self.issues.iter().filter(|it| it.repo == issue.repo).count() as u64 + 1;
        let kind = if issue.pull_request { "pull" } else { "issues" };
        issue.html_url = format!("{}/{}/{kind}/{}", self.site.web, issue.repo, issue.number);
        self.issues.push(issue.clone());
        issue
    }
}
