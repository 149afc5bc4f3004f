//! Putting the unpushed work on top of what others have pushed to the run's branch.

use tollgate_workflows::delivery::CommitPolicy;
use tollgate_workflows::effect::{Fallible, OnCommit, Synced, Worktree};

use super::Workspaces;
use super::run::Run;
use super::stage::StagedTree;
use super::store::line_if_any;

impl Workspaces {
    pub(super) async fn sync_branch(&self, worktree: &Worktree) -> Fallible<OnCommit<Synced>> {
        let (dirs, _held) = self.hold(worktree).await?;
        let mut run = Run::enter(&dirs).await?;
        if let Some(lost) = run.lost_commit(worktree.recipe.as_ref()).await? {
            return Ok(Err(lost));
        }

        let queue = self.queue(&worktree.repo).await;
        let remote = self.remote(&worktree.repo).await?;
        let listing = remote.branches(&run.store).await?;
        // A branch that was deleted stays as it was last seen.
        let mut tip = None;
        if listing.branches.contains_key(&run.state.branch) {
            tip = Some(remote.fetch(&run.store, &run.state.branch).await?);
        }
        // Second, so that it is no older than any merge of it into the branch.
        if listing.branches.contains_key(&run.state.base) {
            run.state.base_tip = remote.fetch(&run.store, &run.state.base).await?;
        }
        let tip = tip.filter(|tip| Some(tip) != run.state.pushed.as_ref());
        if tip.is_some() {
            self.fetch_contents(worktree, &mut run, tip.as_deref()).await?;
        }
        drop(queue);

        match tip {
            Some(tip) => run.move_onto(&tip, &self.commit_policy(&worktree.repo)).await?,
            None => run.save().await?,
        }
        let change = run.change(&self.0.options.secrets).await?;
        Ok(Ok(Synced { change, conflict: run.state.conflict }))
    }
}

impl Run {
    async fn move_onto(&mut self, tip: &str, policy: &CommitPolicy) -> Fallible<()> {
        let StagedTree { tree, left_out } = self.stage().await?;
        let message = match self.state.head == self.state.parent() {
            true => "chore: keep work that was not committed".to_owned(),
            false => self.store.line(&["log", "-1", "--format=%B", &self.state.head]).await?,
        };
        let merged = self.merge(&tree, tip).await?;
        if merged.is_none() {
            let name: String = tree.chars().take(12).collect();
            self.save_patch(&tree, &self.dirs.saved(&format!("conflict-{name}.patch"))).await?;
        }

        let conflict = self.state.conflict || merged.is_none();
        self.state.reset_to(tip);
        self.state.conflict = conflict;
        if let Some(merged) = merged {
            self.set_work(&merged, &message, policy).await?;
        }
        // Saved before anything is moved, or after a crash its absence would be taken for work.
        self.state.unfilled = true;
        self.save().await?;
        self.save_left_out(left_out.into_keys().collect()).await?;
        self.refill().await
    }

    /// The files of `tip` with the unpushed work added, or `None` if the two conflict.
    async fn merge(&self, work: &str, tip: &str) -> Fallible<Option<String>> {
        // Both are made children of what the work sits on, so that only the work is carried over,
        // and no commit that a force-push has dropped.
        let parent = self.state.parent();
        let ours = self.commit_on(parent, work, "ours").await?;
        let theirs = self.commit_on(parent, &self.store.tree_of(tip).await?, "theirs").await?;
        let git =
            self.store.git(&["merge-tree", "--write-tree", "--no-messages", &theirs, &ours])?;
        line_if_any(git.set("merge.directoryRenames", "false")).await
    }
}
