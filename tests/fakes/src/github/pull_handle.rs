//! What a test does to pull requests, as the people and the CI around them would.

use super::ci::latest_statuses;
use super::pull_state::{Check, CheckRun, Comment, CommitStatus, PullRecord, Status};
use super::repo::{Repo, Seed};
use super::state::{Issue, now};

/// A pull request, as a test reads it back.
#[derive(Clone, Debug)]
pub struct Pull {
    pub number: u64,
    pub html_url: String,
    pub title: String,
    pub body: String,
    pub author: String,
    pub branch: String,
    pub base: String,
    /// The last commit of its branch.
    pub head: String,
    pub draft: bool,
    pub closed: bool,
    pub merged: bool,
    pub merge_commit: Option<String>,
    pub comments: Vec<Comment>,
    pub labels: Vec<String>,
    /// Logins, and teams as `owner/slug`.
    pub reviewers: Vec<String>,
}

impl Repo {
    /// Oldest first, whatever their state.
    pub fn pulls(&self) -> Vec<Pull> {
        let pulls = self.state.lock().pulls_of(&self.name);
        let read = |(issue, pull): (Issue, PullRecord)| {
            let Issue { number, html_url, title, body, author, closed, comments, labels, .. } =
                issue;
            let PullRecord { branch, base, head, draft, merged, merge_commit, reviewers, .. } =
                pull;
            Pull {
                number,
                html_url,
                title,
                body,
                author,
                branch,
                base,
                head,
                draft,
                closed,
                merged,
                merge_commit,
                comments,
                labels,
                reviewers,
            }
        };
        pulls.into_iter().map(read).collect()
    }

    #[track_caller]
    pub fn pull(&self, number: u64) -> Pull {
        let Some(pull) = self.pulls().into_iter().find(|pull| pull.number == number) else {
            panic!("{} has no pull request #{number}", self.name);
        };
        pull
    }

    /// Opens one to the default branch and gives its number. `head` is a branch of the attached
    /// repository, or `owner:branch` to make it come from a fork.
    pub fn open_pull(&self, seed: Seed, head: &str) -> u64 {
        let issue = self.seed(seed.pull_request());
        let (fork, branch) =
            head.split_once(':').map_or((None, head), |(o, b)| (Some(o.into()), b));
        let mut state = self.state.lock();
        let repo = &state.repos[&self.name];
        let head = repo.git.tip(branch).expect("the branch is in the attached repository");
        let (branch, base) = (branch.into(), repo.default_branch.clone());
        state.pulls.insert(issue.id, PullRecord { branch, base, head, fork, ..Default::default() });
        issue.number
    }

    /// Makes a branch in the attached repository, with one commit that writes these paths and texts.
    pub fn add_branch(&self, branch: &str, files: &[(&str, &str)]) {
        let repo = self.state.lock().repos[&self.name].clone();
        repo.git.add_branch(branch, &repo.default_branch, files);
    }

    /// The last commit of a branch of the attached repository.
    pub fn tip(&self, branch: &str) -> String {
        self.state.lock().repos[&self.name].git.tip(branch).expect("there is such a branch")
    }

    /// As a person or a bot does.
    pub fn set_pull_body(&self, number: u64, body: &str) {
        let id = self.issue(number).id;
        self.state.lock().update(id, |issue| issue.body = body.into());
    }

    pub fn comment(&self, number: u64, by: &str, body: &str) {
        let (issue, mut state) = (self.issue(number), self.state.lock());
        let comment = Comment::new(state.new_id(), by, body, now());
        state.update(issue.id, |issue| issue.comments.push(comment));
    }

    /// The Actions job `name` fails on the pull request's present head, having printed `log`.
    pub fn fail_ci(&self, number: u64, name: &str, log: &str) {
        self.check(number, Check::new(name, "failure").log(log));
    }

    pub fn pass_ci(&self, number: u64, name: &str) {
        self.check(number, Check::new(name, "success"));
    }

    /// Adds a check run to the present head. It supersedes any of the same name.
    pub fn check(&self, number: u64, check: Check) {
        self.check_commit(&self.pull(number).head, check);
    }

    pub fn check_commit(&self, commit: &str, check: Check) {
        let (commit, mut state) = (commit.into(), self.state.lock());
        let id = state.new_id();
        state.check_runs.push(CheckRun { id, repo: self.name.clone(), commit, check });
    }

    /// The same for a commit status: `pending`, `success`, `failure` or `error`.
    pub fn status(&self, number: u64, context: &str, state: &str, description: &str) {
        self.status_of_commit(&self.pull(number).head, context, state, description);
    }

    pub fn status_of_commit(&self, commit: &str, context: &str, state: &str, description: &str) {
        let (commit, mut all) = (commit.into(), self.state.lock());
        let (id, repo) = (all.new_id(), self.name.clone());
        let said = CommitStatus::new(context, state, description, None);
        all.statuses.push(Status { id, repo, commit, said, at: now() });
    }

    /// The latest of each name.
    pub fn statuses(&self, commit: &str) -> Vec<CommitStatus> {
        let state = self.state.lock();
        latest_statuses(&state, &self.name, commit).iter().map(|it| it.said.clone()).collect()
    }

    pub fn dismiss(&self, number: u64, review: u64) {
        self.change_pull(number, |pull| {
            let found = pull.reviews.iter_mut().find(|(id, _)| *id == review);
            found.expect("the review is of this pull request").1.state = "DISMISSED";
        });
    }

    /// Merges in the attached repository. Only on the default branch does that close the issues
    /// that the body or a commit names after a closing keyword. To refuse one, use [`Self::close`].
    #[track_caller]
    pub fn merge(&self, number: u64) {
        let (pull, id) = (self.pull(number), self.issue(number).id);
        assert!(!pull.closed, "#{number} is closed");
        let mut state = self.state.lock();
        let repo = state.repos[&self.name].clone();
        let messages = repo.git.merge(&pull.base, &pull.head).expect("it merges without conflict");
        let record = state.pulls.get_mut(&id).expect("it was just read");
        (record.merged, record.merge_commit) = (true, repo.git.tip(&pull.base));
        state.update(id, |issue| issue.closed = true);
        if pull.base == repo.default_branch {
            let named = closed_by(&format!("{}\n{messages}", pull.body));
            let issues = state.issues_of(&self.name).filter(|issue| named.contains(&issue.number));
            for id in issues.map(|issue| issue.id).collect::<Vec<_>>() {
                state.update(id, |issue| issue.closed = true);
            }
        }
    }

    pub(super) fn change_pull(&self, number: u64, change: impl FnOnce(&mut PullRecord)) {
        let id = self.issue(number).id;
        self.state.lock().change_pull(id, change);
    }
}

fn closed_by(text: &str) -> Vec<u64> {
    let keywords = "close closes closed fix fixes fixed resolve resolves resolved";
    let text = text.to_lowercase();
    let words: Vec<_> = text.split_whitespace().collect();
    let number = |pair: &[&str]| {
        let word = pair[0].trim_end_matches(':').rsplit(|c: char| !c.is_alphanumeric()).next()?;
        let digits = pair[1].strip_prefix('#')?.split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse().ok().filter(|_| keywords.split(' ').any(|keyword| keyword == word))
    };
    words.windows(2).filter_map(number).collect()
}
