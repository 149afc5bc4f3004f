//! What the tests of every forge share: a real repository with a branch, and jobs to perform.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tempfile::TempDir;
use tollgate_actors::{Adapter, Meter};
use tollgate_events::Timestamp;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Class, FaultKind, Usage};
use tollgate_workflows::effect::{
    Effect, Failure, ForgeCall, Job, Mode, NewPull, Output, PullState, Topic,
};

use super::{Forge, ForgeAdapter};
use crate::git::Git;

pub(crate) const TRUNK: &str = "develop";
pub(crate) const BRANCH: &str = "feat/課題#1+a&b";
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
        }
    }
}

pub(crate) struct Harness<F> {
    pub(crate) adapter: ForgeAdapter<F>,
    pub(crate) repo: Repo,
}

pub(crate) struct NoSpend;

#[async_trait]
impl Meter for NoSpend {
    async fn may_call(&self) -> bool {
        true
    }

    async fn spent(&self, usage: Usage) {
        panic!("a forge spent {usage:?}");
    }
}

impl<F: Forge> Harness<F> {
    pub(crate) async fn perform(&self, call: ForgeCall) -> Result<Output, Failure> {
        self.adapter.perform(&self.job(call, "run/first"), Arc::new(NoSpend)).await.result
    }

    pub(crate) async fn comment(&self, number: u64, body: &str) -> Result<Output, Failure> {
        self.perform(ForgeCall::Comment { on: Topic::Pull(number), body: body.into() }).await
    }

    /// [`Self::comment`] leaves the marker `run/first`.
    pub(crate) async fn finds_comment(&self, number: u64, marker: &str) -> bool {
        let job =
            self.job(ForgeCall::Comment { on: Topic::Pull(number), body: String::new() }, marker);
        self.adapter.find(&job).await.unwrap() == Some(Output::Done)
    }

    pub(crate) async fn open(&self, pull: &NewPull) -> Result<Output, Failure> {
        self.adapter.open_pull(&self.repo.name, pull, MARKER).await
    }

    pub(crate) async fn find_pull(&self) -> Option<Output> {
        self.adapter.forge.opened_pull(&self.repo.name, BRANCH, MARKER).await.unwrap()
    }

    pub(crate) async fn poll(&self, number: u64, seen: &[&str]) -> Result<PullState, Failure> {
        let seen = seen.iter().map(|id| id.to_string()).collect();
        match self.perform(ForgeCall::ReadPull { number, seen }).await? {
            Output::PullState(state) => Ok(state),
            other => panic!("a poll gave {other:?}"),
        }
    }

    fn job(&self, call: ForgeCall, marker: &str) -> Job {
        job(Effect::Forge(self.repo.clone(), call), marker)
    }
}

fn job(effect: Effect, marker: &str) -> Job {
    let (class, mode, marker) = (Class::Findable, Mode::Do, marker.into());
    Job {
        time_limit: None,
        effect,
        class,
        mode,
        marker,
        since: Timestamp(0),
        caused_at: Timestamp(0),
        failures: 0,
    }
}

/// What an effect gives in `Output::Data`.
pub(crate) async fn data_of<T: serde::de::DeserializeOwned>(
    adapter: &impl Adapter,
    effect: Effect,
) -> Result<T, Failure> {
    match adapter.perform(&job(effect, ""), Arc::new(NoSpend)).await.result? {
        Output::Data(data) => Ok(serde_json::from_value(data).unwrap()),
        other => panic!("it gave {other:?}"),
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in:\n{text}");
}

#[track_caller]
pub(crate) fn assert_refused<T: std::fmt::Debug>(result: Result<T, Failure>, words: &str) {
    let fault = result.unwrap_err().fault;
    assert!(fault.kind == FaultKind::Permanent && fault.message.contains(words), "{fault:?}");
}
