//! What CI and reviewers do to a pull request.

use tollgate_fakes::github::{Check, Comment, Review};

use super::{BASE, Fake, Forge};

impl Forge {
    pub fn fail_ci(&self, number: u64, job: &str, log: &str) {
        either!(self, repo => repo.fail_ci(number, job, log));
    }

    pub fn pass_ci(&self, number: u64, job: &str) {
        either!(self, repo => repo.pass_ci(number, job));
    }

    pub fn start_ci(&self, number: u64, job: &str) {
        match &self.fake {
            Fake::GitHub(_, repo) => repo.check(number, Check::new(job, "in_progress")),
            Fake::GitLab(_, repo) => repo.run_merge_request_ci(number, job, "running"),
        }
    }

    pub fn approve(&self, number: u64, by: &str) {
        match &self.fake {
            Fake::GitHub(_, repo) => _ = repo.review(number, Review::approval(by)),
            Fake::GitLab(_, repo) => _ = repo.person(by).approve(number),
        }
    }

    pub fn request_changes(&self, number: u64, by: &str, text: &str) {
        match &self.fake {
            Fake::GitHub(_, repo) => _ = repo.review(number, Review::changes(by, text)),
            Fake::GitLab(_, repo) => _ = repo.person(by).request_changes(number, text),
        }
    }

    /// The job fails because its runner has gone.
    pub fn lose_runner(&self, number: u64, job: &str) {
        let words = "The hosted runner lost communication with the server.";
        self.break_ci(number, job, words, "runner_system_failure");
    }

    pub fn spend_quota(&self, number: u64, job: &str) {
        let words = "The job was not started because your spending limit needs to be increased.";
        self.break_ci(number, job, words, "ci_quota_exceeded");
    }

    fn break_ci(&self, number: u64, job: &str, annotation: &str, reason: &str) {
        match &self.fake {
            Fake::GitHub(_, repo) => {
                repo.check(number, Check::new(job, "failure").at(".github", 1, annotation))
            }
            Fake::GitLab(_, repo) => repo.break_ci(number, job, reason),
        }
    }

    /// Beside the last result, there is a check that waits for a person.
    pub fn add_pending_check(&self, number: u64, name: &str) {
        match &self.fake {
            Fake::GitHub(_, repo) => repo.status(number, name, "pending", ""),
            Fake::GitLab(_, repo) => repo.add_job(name, "manual"),
        }
    }

    /// On the default branch's last commit. With `None`, it still runs.
    pub fn run_base_ci(&self, job: &str, passes: Option<bool>) {
        let result = match passes {
            None => self.pick("in_progress", "running"),
            Some(true) => "success",
            Some(false) => self.pick("failure", "failed"),
        };
        match &self.fake {
            Fake::GitHub(_, repo) => repo.check_commit(&repo.tip(BASE), Check::new(job, result)),
            Fake::GitLab(_, repo) => repo.run_base_ci(job, result),
        }
    }

    /// A comment that is in no thread.
    pub fn comment_on_pull(&self, number: u64, by: &str, text: &str) {
        match &self.fake {
            Fake::GitHub(_, repo) => repo.comment(number, by, text),
            Fake::GitLab(_, repo) => _ = repo.person(by).remark(number, text, Default::default()),
        }
    }

    /// At a path and a line of the present head. Gives the thread's place in [`Self::threads`].
    pub fn start_thread(&self, number: u64, by: &str, at: (&str, u32), text: &str) -> usize {
        either!(self, repo => repo.start_thread(number, by, at, text))
    }

    pub fn reply(&self, number: u64, thread: usize, by: &str, text: &str) {
        either!(self, repo => repo.reply(number, thread, by, text));
    }

    pub fn resolve(&self, number: u64, thread: usize) {
        either!(self, repo => repo.resolve(number, thread));
    }

    pub fn threads(&self, number: u64) -> Vec<Vec<Comment>> {
        either!(self, repo => repo.threads(number))
    }

    /// The ids of what the product has reacted to.
    pub fn reactions(&self) -> Vec<u64> {
        either!(self, repo => repo.reactions())
    }
}
