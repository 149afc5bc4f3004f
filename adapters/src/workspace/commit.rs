//! Turning the files in the tree into the branch's one unpushed commit.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tollgate_workflows::effect::Fallible;

use super::excluded::{ExcludedFile, refusal};
use super::notes::NOTES;
use super::run::Run;
use super::store::{line, listing, printed};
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

pub(super) struct StagedTree {
    /// The id of a git tree.
    pub(super) tree: String,
    pub(super) left_out: BTreeMap<PathBuf, ExcludedFile>,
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

    /// Starts from what was pushed and not from the last commit, so that a file that has since been
    /// ignored drops out again.
    pub(super) async fn stage(&self) -> Fallible<StagedTree> {
        let tracked = self.tracked().await?;
        let mut scan = self.scan(&tracked).await?;
        scan.apply_limits(&tracked);
        let stays = |path: &PathBuf| {
            scan.files.contains_key(path)
                || scan.submodules.contains(path)
                || path.starts_with(NOTES)
                || path.ancestors().any(|path| scan.excluded.contains_key(path))
        };
        let gone = listing(tracked.0.keys().filter(|path| !stays(path)));
        let present = listing(scan.files.keys());

        printed(self.git_in_tree(b"", &["read-tree", "--reset", self.state.parent()])?).await?;
        let remove = ["update-index", "--force-remove", "-z", "--stdin"];
        printed(self.git_in_tree(&gone, &remove)?).await?;
        let add = ["update-index", "--add", "--replace", "-z", "--stdin"];
        printed(self.git_in_tree(&present, &add)?).await?;
        let mut tree = line(self.git_in_tree(b"", &["write-tree"])?).await?;
        let filtered = self.filtered(&tree).await?;
        if !filtered.is_empty() {
            self.unstage(&filtered).await?;
            tree = line(self.git_in_tree(b"", &["write-tree"])?).await?;
            scan.excluded.extend(filtered.into_iter().map(|path| (path, ExcludedFile::Filtered)));
        }
        Ok(StagedTree { tree, left_out: scan.excluded })
    }
}
