//! Turning the files in the tree into the branch's one unpushed commit.

use serde::{Deserialize, Serialize};
use tollgate_events::forge::Repo;
use tollgate_events::worktree::Change;
use tollgate_workflows::delivery::CommitPolicy;
use tollgate_workflows::effect::{Fallible, FileAction, TouchedFile};

use super::excluded::refusal;
use super::run::Run;
use super::stage::StagedTree;
use super::store::line;
use super::tracked::{Difference, Renames};
use super::{OpenWorktree, Workspaces};
use crate::Secrets;
use crate::git::Git;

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

impl Author {
    /// With the name and the address of the config, where it has them.
    pub(crate) fn under(self, policy: &CommitPolicy) -> Self {
        let CommitPolicy { name, email, .. } = policy.clone();
        Self { name: name.unwrap_or(self.name), email: email.unwrap_or(self.email) }
    }

    fn set_in(&self, git: Git) -> Git {
        git.set("user.name", &self.name).set("user.email", &self.email)
    }
}

impl Workspaces {
    pub(super) fn commit_policy(&self, repo: &Repo) -> CommitPolicy {
        self.0.options.commits.get(Repo::name_in_config(&repo.name)).cloned().unwrap_or_default()
    }

    /// Makes the tree a delivery's one unpushed commit. `describe` writes the message for the files
    /// that it changes. With the same tree and the same message, the commit stays the same.
    pub(crate) async fn commit_round(
        &self,
        worktree: &OpenWorktree,
        repo: &Repo,
        describe: impl FnOnce(&[TouchedFile]) -> String,
    ) -> Fallible<Change> {
        let (mut run, secrets) = (Run::enter(&worktree.dirs).await?, &self.0.options.secrets);
        let (tree, policy) = (run.stage_work(secrets).await?, self.commit_policy(repo));
        let message = describe(&run.touched_files(&tree).await?);
        if !run.has_message(&run.signed_off(&message, &policy).await?).await? {
            run.state.head = run.state.parent().into();
        }
        run.finish_commit(&tree, &message, &policy).await?;
        run.change(secrets).await
    }

    pub(super) async fn author(&self, repo: &Repo) -> Fallible<Author> {
        match self.0.options.credentials.get(&repo.forge) {
            Some(account) => account.author().await,
            None => Ok(Author::default()),
        }
    }
}

impl Run {
    /// For a commit that is never pushed, and so needs none of the repository's conventions.
    pub(super) async fn commit(&mut self, message: &str, secrets: &Secrets) -> Fallible<()> {
        let tree = self.stage_work(secrets).await?;
        self.finish_commit(&tree, message, &CommitPolicy::default()).await
    }

    /// Gives the tree. What cannot be committed fails once, so that a person knows, and is left out
    /// from then on.
    async fn stage_work(&mut self, secrets: &Secrets) -> Fallible<String> {
        let StagedTree { tree, left_out } = self.stage().await?;
        self.state.base_conflicts = self.open_conflicts(&tree).await?;
        let named = left_out.iter().map(|(path, why)| (path.to_string_lossy().into_owned(), *why));
        let named = Vec::from_iter(named.chain(self.state.left_behind.clone()));
        let work = named.iter().filter(|(_, why)| why.is_work()).take(MAX_NAMED_FILES);
        self.state.left_out = work.map(|(path, _)| secrets.redact(path)).collect();
        let untold: Vec<_> =
            named.into_iter().filter(|(path, _)| !self.state.told.contains(path)).collect();
        if !untold.is_empty() {
            self.state.told.extend(untold.iter().map(|(path, _)| path.clone()));
            self.save().await?;
            return Err(refusal(&untold, secrets));
        }
        Ok(tree)
    }

    async fn finish_commit(
        &mut self,
        tree: &str,
        message: &str,
        policy: &CommitPolicy,
    ) -> Fallible<()> {
        self.set_work(tree, message, policy).await?;
        self.state.conflict = false;
        self.save().await?;
        self.show_head().await
    }

    /// Moves `head`, in memory, to a commit of this tree on top of what was pushed.
    pub(super) async fn set_work(
        &mut self,
        tree: &str,
        message: &str,
        policy: &CommitPolicy,
    ) -> Fallible<()> {
        let parent = self.state.parent().to_owned();
        if tree == self.store.tree_of(&parent).await? {
            self.state.head = parent;
        } else if tree != self.store.tree_of(&self.state.head).await? {
            self.state.head = match self.state.merge.as_ref().is_some_and(|it| !it.is_clean) {
                true => self.merge_commit(tree, policy).await?,
                false => self.commit_to_push(&[&parent], tree, message, policy).await?,
            };
        }
        Ok(())
    }

    /// Its parents are the branch as it was pushed, and the base.
    pub(super) async fn merge_commit(
        &mut self,
        tree: &str,
        policy: &CommitPolicy,
    ) -> Fallible<String> {
        let state = self.state.clone();
        // Commit linters pass over git's own wording.
        let message = format!("Merge branch '{}' into {}", state.base, state.branch);
        self.commit_to_push(&[state.on_remote(), &state.base_commit], tree, &message, policy).await
    }

    async fn commit_to_push(
        &mut self,
        parents: &[&str],
        tree: &str,
        message: &str,
        policy: &CommitPolicy,
    ) -> Fallible<String> {
        self.state.dated.get_or_insert_with(|| jiff::Timestamp::now().as_second());
        let message = self.signed_off(message, policy).await?;
        let author = self.state.author.clone().under(policy);
        let commit = self.commit_by(&author, parents, tree, &message).await?;
        self.marked(commit, policy.signing_key.as_deref()).await
    }

    pub(super) async fn commit_on(
        &self,
        parent: &str,
        tree: &str,
        message: &str,
    ) -> Fallible<String> {
        self.commit_by(&self.state.author, &[parent], tree, message).await
    }

    pub(super) async fn commit_by(
        &self,
        author: &Author,
        parents: &[&str],
        tree: &str,
        message: &str,
    ) -> Fallible<String> {
        let message = format!("{}\n", message.replace('\0', "").trim());
        let date = format!("@{} +0000", self.state.dated.unwrap_or_default());
        let git = self.store.git_reading(message.as_bytes(), &["commit-tree", tree])?;
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent]));
        line(author.set_in(git).env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date))
            .await
    }

    /// A message that a sync carries over has its sign-off already.
    async fn signed_off(&self, message: &str, policy: &CommitPolicy) -> Fallible<String> {
        let message = message.trim();
        if !policy.sign_off {
            return Ok(message.into());
        }
        // Git trims a name, and a DCO check compares the sign-off with what the commit has.
        let ask = self.store.git(&["var", "GIT_AUTHOR_IDENT"])?;
        let said = line(self.state.author.clone().under(policy).set_in(ask)).await?;
        let trailer = format!("Signed-off-by: {}", said.trim_end_matches(|c| c != '>'));
        Ok(format!("{}\n\n{trailer}", message.trim_end_matches(&trailer).trim_end()))
    }

    async fn has_message(&self, message: &str) -> Fallible<bool> {
        let commit = self.store.line(&["cat-file", "commit", &self.state.head]).await?;
        Ok(commit.split_once("\n\n").is_some_and(|(_, written)| written == message))
    }

    async fn touched_files(&self, tree: &str) -> Fallible<Vec<TouchedFile>> {
        let differences =
            self.store.differences(self.state.parent(), tree, Renames::Ignore).await?;
        let touched = |it: Difference| TouchedFile {
            path: it.path.to_string_lossy().into(),
            action: match (it.old, it.new) {
                (None, _) => FileAction::Added,
                (_, None) => FileAction::Removed,
                (Some(_), Some(_)) => FileAction::Modified,
            },
        };
        Ok(differences.into_iter().map(touched).collect())
    }
}
