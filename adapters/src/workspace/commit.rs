//! Turning the files in the tree into the branch's one unpushed commit.

use serde::{Deserialize, Serialize};
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::Fallible;

use super::Workspaces;
use super::excluded::{ExcludedFile, refusal};
use super::run::Run;
use super::stage::StagedTree;
use super::store::line;
use crate::Secrets;

const MAX_NAMED_FILES: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    pub email: String,
}

/// For a local repository, where Tollgate has no account.
impl Default for Author {
    fn default() -> Self {
        Self { name: "Tollgate".into(), email: "tollgate@localhost".into() }
    }
}

impl Workspaces {
    pub(super) async fn author(&self, repo: &Repo) -> Fallible<Author> {
        match self.0.options.credentials.get(&repo.forge) {
            Some(account) => account.author().await,
            None => Ok(Author::default()),
        }
    }
}

impl Run {
    /// What cannot be committed fails once, so that a person knows, and is left out from then on.
    pub(super) async fn commit(&mut self, message: &str, secrets: &Secrets) -> Fallible<()> {
        let StagedTree { tree, left_out } = self.stage().await?;
        let named = left_out.iter().map(|(path, why)| (path.to_string_lossy().into_owned(), *why));
        let named = Vec::from_iter(named.chain(self.state.left_behind.clone()));
        let is_work = |(_, why): &&(String, ExcludedFile)| {
            matches!(why, ExcludedFile::Filtered | ExcludedFile::Large)
        };
        let work = named.iter().filter(is_work).take(MAX_NAMED_FILES);
        self.state.left_out = work.map(|(path, _)| secrets.redact(path)).collect();
        let untold: Vec<_> =
            named.into_iter().filter(|(path, _)| !self.state.told.contains(path)).collect();
        if !untold.is_empty() {
            self.state.told.extend(untold.iter().map(|(path, _)| path.clone()));
            self.save().await?;
            return Err(refusal(&untold, secrets));
        }
        self.set_work(&tree, message).await?;
        self.state.conflict = false;
        self.save().await?;
        self.show_head().await
    }

    /// Moves `head`, in memory, to a commit of this tree on top of what was pushed.
    pub(super) async fn set_work(&mut self, tree: &str, message: &str) -> Fallible<()> {
        let parent = self.state.parent().to_owned();
        if tree == self.store.tree_of(&parent).await? {
            self.state.head = parent;
        } else if tree != self.store.tree_of(&self.state.head).await? {
            self.state.dated.get_or_insert_with(|| jiff::Timestamp::now().as_second());
            self.state.head = self.marked(self.commit_on(&parent, tree, message).await?).await?;
        }
        Ok(())
    }

    pub(super) async fn commit_on(
        &self,
        parent: &str,
        tree: &str,
        message: &str,
    ) -> Fallible<String> {
        let message = format!("{}\n", message.replace('\0', "").trim());
        let date = format!("@{} +0000", self.state.dated.unwrap_or_default());
        let git =
            self.store.git_reading(message.as_bytes(), &["commit-tree", "-p", parent, tree])?;
        let Author { name, email } = &self.state.author;
        let git = git.set("user.name", name).set("user.email", email);
        line(git.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date)).await
    }
}
