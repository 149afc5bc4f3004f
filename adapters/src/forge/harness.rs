//! What the tests of every forge share: a real repository with a branch, and calls to make.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tempfile::TempDir;
use tollgate_events::forge::{Issue, Repo};
use tollgate_events::run::Usage;
use tollgate_workflows::effect::{
    Adapter, Attempt, Call, CloseIssue, Comment, Dispatch, Effect, Fallible, FindOverlaps,
    FollowRules, Job, Meter, NewPull, OpenedPull, Output, PullState, ReadIssue, ReadPull,
    SetStatus, Topic, UpdateIndex, UpdatePull,
};

use super::{ForgeAdapter, ForgeApi};
use crate::git::Git;
use crate::local::LocalForge;

pub(crate) const TRUNK: &str = "develop";
pub(crate) const BRANCH: &str = "feat/課題#1+a&b";
pub(crate) const REVIEW_BOT: &str = "critic[bot]";
pub(crate) const MARKER: &str = "<!-- tollgate:run/open -->";

/// A bare repository, in which `BRANCH` is one commit ahead of `TRUNK`.
pub(crate) struct Origin(TempDir);

impl Origin {
    pub(crate) async fn new() -> Self {
        let origin = Self(TempDir::new().unwrap());
        origin.git(&["init", "--bare", "-b", TRUNK]).await;
        // With the same message, two that are made in one second would be clones of each other.
        origin.commit(TRUNK, &[], &format!("Start {}", origin.path().display())).await;
        origin.commit(BRANCH, &[TRUNK], "Work").await;
        origin
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) async fn git(&self, arguments: &[&str]) -> String {
        let git = Git::sealed().set("user.name", "Test").set("user.email", "test@example.invalid");
        let output = git.within(self.path()).args(arguments).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Every commit from now on has this file.
    pub(crate) async fn stage(&self, path: &str, text: &str) {
        std::fs::write(self.path().join("staged"), text).unwrap();
        let blob = self.git(&["hash-object", "-w", "staged"]).await;
        self.git(&["update-index", "--add", "--cacheinfo", "100644", &blob, path]).await;
    }

    /// Puts `branch` on a new commit with these parents.
    pub(crate) async fn commit(&self, branch: &str, parents: &[&str], message: &str) -> String {
        let tree = self.git(&["write-tree"]).await;
        let mut arguments = vec!["commit-tree", &tree, "-m", message];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let commit = self.git(&arguments).await;
        self.git(&["update-ref", &format!("refs/heads/{branch}"), &commit]).await;
        commit
    }

    pub(crate) async fn new_pull(&self) -> NewPull {
        NewPull {
            title: "feat: \"Export\" orders".into(),
            body: "Adds the export.\n\nCloses #1".into(),
            branch: BRANCH.into(),
            base: TRUNK.into(),
            commit: self.git(&["rev-parse", BRANCH]).await,
            draft: false,
            language: Default::default(),
        }
    }
}

pub(crate) struct Harness<F> {
    pub(crate) adapter: ForgeAdapter<F>,
    pub(crate) repo: Repo,
}

struct NoSpend;

#[async_trait]
impl Meter for NoSpend {
    async fn may_call(&self) -> bool {
        true
    }

    async fn spent(&self, usage: Usage) {
        panic!("a forge spent {usage:?}");
    }
}

impl<F: ForgeApi> Harness<F> {
    pub(crate) fn repo(&self) -> Repo {
        self.repo.clone()
    }

    /// It leaves the marker `run/first`.
    pub(crate) async fn perform<C: Call>(&self, call: C) -> Fallible<C::Output> {
        let attempt = attempt_at(call, "run/first");
        let Effect::Forge(call) = &attempt.job.effect else { panic!("it is no forge's call") };
        self.adapter.perform(call, &attempt).await.result.map(Output::into_value)
    }

    pub(crate) async fn read_issue(&self, number: u64) -> Fallible<Issue> {
        Ok(self.perform(ReadIssue { repo: self.repo(), number }).await?.issue)
    }

    pub(crate) async fn close(&self, number: u64) -> Fallible<()> {
        self.perform(CloseIssue { repo: self.repo(), number }).await
    }

    pub(crate) async fn comment(&self, number: u64, body: &str) -> Fallible<()> {
        self.perform(Comment { repo: self.repo(), on: Topic::Pull(number), body: body.into() })
            .await
    }

    pub(crate) async fn finds_comment(&self, number: u64, marker: &str) -> bool {
        let call = Comment { repo: self.repo(), on: Topic::Pull(number), body: String::new() };
        self.finds(call, marker).await
    }

    pub(crate) async fn finds(&self, call: impl Call, marker: &str) -> bool {
        let attempt = attempt_at(call, marker);
        let Effect::Forge(call) = &attempt.job.effect else { panic!("it is no forge's call") };
        self.adapter.find(call, &attempt).await.unwrap().is_some()
    }

    pub(crate) async fn open(&self, pull: &NewPull) -> Fallible<OpenedPull> {
        self.adapter.open_marked(&self.repo.name, pull, MARKER).await
    }

    pub(crate) async fn find_pull(&self) -> Option<OpenedPull> {
        self.adapter.api.opened_pull(&self.repo.name, BRANCH, MARKER).await.unwrap()
    }

    /// For a commit of `BRANCH`.
    pub(crate) fn status(&self, commit: &str, passed: bool) -> SetStatus {
        let (repo, commit, branch) = (self.repo(), commit.into(), BRANCH.into());
        SetStatus { repo, commit, branch, passed, description: "Checked.".into(), url: None }
    }

    /// Gives the pull request a receipt with this text, and says whether it closes issue 1.
    pub(crate) async fn update(&self, number: u64, text: &str, closes: bool) -> Fallible<()> {
        let (repo, receipt) = (self.repo(), Some(receipt(text)));
        self.perform(UpdatePull { repo, number, receipt, issues: vec![1], closes, rewrite: None })
            .await
    }

    /// Gives each pull request's number and its shared paths, with spaces between them.
    pub(crate) async fn overlaps(
        &self,
        paths: &[&str],
        own_branch: &str,
    ) -> Fallible<Vec<(u64, String)>> {
        let paths = paths.iter().map(|path| path.to_string()).collect();
        let call = FindOverlaps { repo: self.repo(), paths, own_branch: own_branch.into() };
        let found = self.perform(call).await?;
        Ok(found.into_iter().map(|it| (it.pull.number, it.paths.join(" "))).collect())
    }

    pub(crate) async fn poll(&self, number: u64, seen: &[&str]) -> Fallible<PullState> {
        let seen = seen.iter().map(|id| id.to_string()).collect();
        self.perform(ReadPull { seen, ..self.read_of(number) }).await
    }

    /// As at the start of a round.
    pub(crate) async fn threads(&self, number: u64, seen: &[String]) -> PullState {
        let call = ReadPull { seen: seen.into(), wants_threads: true, ..self.read_of(number) };
        self.perform(call).await.unwrap()
    }

    fn read_of(&self, number: u64) -> ReadPull {
        let (ignore_checks, review_bots) = (vec!["deploy*".into()], vec![REVIEW_BOT.into()]);
        let rules = FollowRules { ignore_checks, review_bots, approvers: Vec::new() };
        ReadPull { rules, ..ReadPull::plain(self.repo(), number) }
    }
}

pub(crate) fn receipt(text: &str) -> String {
    format!("### Tollgate receipt\n\n{text}")
}

fn attempt_at(call: impl Call, marker: &str) -> Attempt {
    Attempt { job: Job::new(call, marker.into()), meter: Arc::new(NoSpend) }
}

/// This is for a method of any port that reads nothing from its attempt.
pub(crate) fn attempt() -> Attempt {
    attempt_at(UpdateIndex { repo: LocalForge::repo(String::new()) }, "run/first")
}

pub(crate) fn dispatch_of(workflow: &str, git_ref: Option<&str>) -> Dispatch {
    let git_ref = git_ref.map(String::from);
    Dispatch { workflow: workflow.into(), git_ref, commit: None, inputs: [].into() }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in:\n{text}");
}

#[track_caller]
pub(crate) fn assert_refused<T: std::fmt::Debug>(result: Fallible<T>, words: &str) {
    let failure = result.unwrap_err();
    assert!(
        failure.is_permanent() && failure.to_string().contains(words),
        "{:?}: {failure}",
        failure.kind
    );
}
