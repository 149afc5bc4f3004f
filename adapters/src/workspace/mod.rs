//! Git on the host: a cached clone for each repository, and a worktree for each run.
#![allow(unused)] // SKELETON

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use tollgate_actors::Link;
use tollgate_events::delivery::Change;
use tollgate_workflows::effect::{Desk, Failure};

use crate::Secrets;

pub struct Options {
    /// Holds every clone and worktree, and work that was saved.
    pub folder: PathBuf,
    /// What git fetches from and pushes to, by the repository's name. A local repository that is
    /// not here is named by its path.
    pub remotes: BTreeMap<String, String>,
    pub github: Option<Arc<dyn GitCredential>>,
    pub secrets: Secrets,
}

#[async_trait]
pub trait GitCredential: Send + Sync {
    /// The password for git over HTTP, with the user name `x-access-token`.
    async fn password(&self, repo: &str) -> Result<SecretString, Failure>;
}

#[derive(Clone)]
pub struct Workspaces(Arc<Options>);

/// The sole use of one run's files. Whoever starts a process on them keeps this until it is gone.
pub(crate) struct Workspace;

/// A fresh copy of one commit's files, removed when this is dropped.
pub(crate) struct Checkout;

impl Workspaces {
    pub fn new(options: Options) -> Self {
        Self(Arc::new(options))
    }

    /// For `Effect::Workspace`.
    pub fn link(&self) -> Option<Link> {
        None // SKELETON: returns `Link`
    }

    /// Waits for whoever has it now.
    pub(crate) async fn open(&self, desk: &Desk) -> Result<Workspace, Failure> {
        todo!()
    }
}

impl Workspace {
    pub(crate) fn tree(&self) -> &Path {
        todo!()
    }

    /// A folder of this run's own beside the tree, for homes and caches. It is removed with it.
    pub(crate) fn scratch(&self) -> &Path {
        todo!()
    }

    /// What has to be visible, read-only and at the same path, for `git status`, `git diff` and
    /// `git log` to work in the tree or in a checkout. It shows nothing of any other run.
    pub(crate) fn git_mounts(&self) -> Vec<PathBuf> {
        todo!()
    }

    /// Replaces `.workspace/NAME`, or with `None` removes it, whatever the sandbox has put there.
    pub(crate) async fn write_note(&self, name: &str, text: Option<&str>) -> Result<(), Failure> {
        todo!()
    }

    /// `.workspace/NAME`, if it exists. A link, or anything but a small regular file, is a failure.
    pub(crate) async fn read_note(&self, name: &str) -> Result<Option<String>, Failure> {
        todo!()
    }

    /// Everything outside `.workspace/`.
    pub(crate) async fn discard_changes(&self) -> Result<(), Failure> {
        todo!()
    }

    /// Makes the tree the branch's one unpushed commit. With the same tree, the commit stays the same.
    pub(crate) async fn commit(&self, message: &str) -> Result<Change, Failure> {
        todo!()
    }

    pub(crate) async fn checkout(&self, commit: &str) -> Result<Checkout, Failure> {
        todo!()
    }
}

impl Checkout {
    pub(crate) fn path(&self) -> &Path {
        todo!()
    }
}
