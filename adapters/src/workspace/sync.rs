//! Putting the unpushed work on top of what others have pushed to the run's branch, and to its base.

use tollgate_events::delivery::BaseMerge;
use tollgate_workflows::delivery::CommitPolicy;
use tollgate_workflows::effect::{Fallible, OnCommit, Recipe, SyncBranch, Synced};

use super::Workspaces;
use super::run::{Merge, Run, State};
use super::stage::StagedTree;

impl Workspaces {
    pub(super) async fn sync_branch(&self, call: &SyncBranch) -> Fallible<OnCommit<Synced>> {
        let SyncBranch { worktree, keeps_files } = call;
        let (dirs, _held) = self.hold(worktree).await?;
        let mut run = Run::enter(&dirs).await?;
        if let Some(lost) = run.lost_commit(worktree.recipe.as_ref()).await? {
            return Ok(Err(lost));
        }
        if let Some(Recipe::Branch(recipe)) = &worktree.recipe {
            run.state.base.clone_from(&recipe.base);
        }
        let queue = self.queue(&worktree.repo).await;
        let remote = self.remote(&worktree.repo).await?;
        let listing = remote.branches(&run.store).await?;
        // A branch that was deleted stays as it was last seen. Before the first push, one of this
        // name is somebody else's, unless the log says that an agent has pushed it.
        let is_published = run.state.pushed.is_some()
            || !matches!(&worktree.recipe, Some(Recipe::Branch(recipe)) if !recipe.is_published);
        let mut tip = run.state.pushed.clone();
        if listing.branches.contains_key(&run.state.branch) && is_published {
            tip = Some(remote.fetch(&run.store, &run.state.branch).await?);
        }
        // Second, so that it is no older than any merge of it into the branch.
        if listing.branches.contains_key(&run.state.base) {
            run.state.base_tip = remote.fetch(&run.store, &run.state.base).await?;
        }
        if tip != run.state.pushed || run.lacks_its_base().await? {
            let StagedTree { tree, left_out } = run.stage().await?;
            let work = if *keeps_files { tree } else { run.store.tree_of(&run.state.head).await? };
            run.move_onto(tip.as_deref(), work, &self.commit_policy(&worktree.repo)).await?;
            self.fetch_contents(worktree, &mut run, None).await?;
            drop(queue);
            // Saved before anything is moved, or after a crash its absence would be taken for work.
            run.state.unfilled = true;
            run.save().await?;
            run.save_left_out(left_out.into_keys().collect()).await?;
            run.refill().await?;
        } else {
            run.save().await?;
            run.show_head().await?;
        }
        let (change, state) = (run.change(&self.0.options.secrets).await?, run.state);
        let merge =
            |it: &Merge| BaseMerge { onto: state.on_remote().into(), is_clean: it.is_clean };
        Ok(Ok(Synced {
            change,
            conflict: state.conflict,
            merge: state.merge.as_ref().map(merge),
            base_conflicts: state
                .base_conflicts
                .iter()
                .map(|it| self.0.options.secrets.redact(it))
                .collect(),
            base_commit: state.base_commit,
        }))
    }
}

impl Run {
    /// `tip` is the branch on the remote, and `work` is a git tree. It changes the state in memory.
    async fn move_onto(
        &mut self,
        tip: Option<&str>,
        mut work: String,
        policy: &CommitPolicy,
    ) -> Fallible<()> {
        let message = match self.state.head == self.state.parent() {
            true => "chore: keep work that was not committed".to_owned(),
            false => self.store.line(&["log", "-1", "--format=%B", &self.state.head]).await?,
        };
        if work == self.store.tree_of(self.state.parent()).await?
            && self
                .state
                .merge
                .as_ref()
                .is_some_and(|it| it.is_clean || !self.state.base_conflicts.is_empty())
        {
            // Nobody has worked on the last merge, so it is made afresh.
            (self.state.merge, self.state.base_conflicts) = Default::default();
            work = self.store.tree_of(self.state.on_remote()).await?;
        }
        let mut merged_base = self.state.merge.as_ref().map(|_| self.state.base_commit.clone());
        if let Some(tip) = tip.filter(|tip| Some(*tip) != self.state.pushed.as_deref()) {
            let carried = self.carry(&work, self.state.on_remote(), tip).await?;
            let fits = carried.conflicts.is_empty();
            if !fits {
                let name: String = work.chars().take(12).collect();
                self.save_patch(&work, &self.dirs.saved(&format!("conflict-{name}.patch"))).await?;
            }
            let State { conflict, base_conflicts, conflicted, .. } = self.state.clone();
            self.state.reset_to(tip);
            self.state.conflicted = conflicted;
            self.state.conflict = conflict || !fits;
            (work, merged_base, self.state.base_conflicts) = match fits {
                true => (carried.tree, merged_base, base_conflicts),
                false => (self.store.tree_of(tip).await?, None, Vec::new()),
            };
        }
        let work = self.take_base(work, merged_base, policy).await?;
        self.state.head = self.state.parent().into();
        self.set_work(&work, &message, policy).await
    }
}
