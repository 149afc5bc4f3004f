//! Making a worktree again that is gone or damaged, from what the log says of it and from the remote.

use tollgate_workflows::effect::{
    BranchRecipe, CheckoutRecipe, CommitLost, Fallible, Recipe, Worktree,
};
use tollgate_workflows::text;

use super::Workspaces;
use super::lock::Lock;
use super::prepare::{Base, CONFIGURED};
use super::remote::Remote;
use super::run::{Run, RunDirs};

impl Workspaces {
    /// Waits for whoever has the run's files now, and rebuilds them if they are gone.
    pub(super) async fn hold(&self, worktree: &Worktree) -> Fallible<(RunDirs, Lock)> {
        let dirs = self.dirs(worktree);
        if worktree.recipe.is_some() {
            dirs.create()?;
        }
        let held = dirs.hold().await?.ok_or_else(|| dirs.gone())?;
        if let Some(recipe) = &worktree.recipe
            && !(Run::is_whole(&dirs).await? && keeps_its_commits(&dirs, recipe).await?)
        {
            tracing::warn!("The worktree {} is gone, so it is rebuilt.", dirs.folder.display());
            match recipe {
                Recipe::Branch(recipe) => self.rebuild_branch(worktree, recipe).await?,
                Recipe::Checkout(recipe) => {
                    self.make_checkout(worktree, &recipe.source, recipe.writable).await?;
                }
            }
        }
        Ok((dirs, held))
    }

    async fn rebuild_branch(&self, worktree: &Worktree, recipe: &BranchRecipe) -> Fallible<()> {
        let dirs = self.dirs(worktree);
        let store = dirs.clear().await?;
        let queue = self.queue(&worktree.repo).await;
        let base = Base { asked: Some(&recipe.base), setting: CONFIGURED };
        let (mut run, listing) = self.start(&worktree.repo, base, dirs, store).await?;
        (run.state.wanted, run.state.branch) = (recipe.wanted.clone(), recipe.branch.clone());
        run.state.author = self.author(&worktree.repo).await?;
        let remote = self.remote(&worktree.repo).await?;
        run.start_at(&remote, &recipe.base_commit).await?;
        if recipe.is_published && listing.branches.contains_key(&recipe.branch) {
            let tip = remote.fetch(&run.store, &recipe.branch).await?;
            run.state.reset_to(&tip);
        } else if let Some((branch, tip)) = run.own_branch(&remote, &listing).await? {
            run.state.branch = branch;
            run.state.reset_to(&tip);
        } else if let Some(pushed) = &recipe.pushed
            && remote.try_fetch(&run.store, pushed).await?
        {
            run.state.reset_to(pushed);
        }
        self.fetch_contents(worktree, &mut run, None).await?;
        drop(queue);
        run.refill().await
    }
}

/// A tree that is gone by itself takes the ignored files of a pipeline's earlier steps along. Then
/// those steps run again in a new worktree. If one of them must not, the commits are kept instead,
/// and the next step names it.
async fn keeps_its_commits(dirs: &RunDirs, recipe: &Recipe) -> Fallible<bool> {
    let Recipe::Checkout(CheckoutRecipe { writable: true, steps, .. }) = recipe else {
        return Ok(true);
    };
    let mut run = Run::enter(dirs).await?;
    if !std::mem::take(&mut run.state.has_lost_tree) {
        return Ok(true);
    }
    match steps.iter().position(|step| step.call.is_err()) {
        Some(place) => run.state.steps_to_redo = place..place + 1,
        None if steps.is_empty() => {}
        None => return Ok(false),
    }
    run.save().await.map(|()| true)
}

impl Run {
    /// Moves the start of a new worktree back to a commit that the log names. If a force-push has
    /// taken that away, the worktree stays where its source is now.
    pub(super) async fn start_at(&mut self, remote: &Remote<'_>, commit: &str) -> Fallible<()> {
        if self.store.has_commit(commit).await? || remote.try_fetch(&self.store, commit).await? {
            (self.state.base_commit, self.state.head) = (commit.into(), commit.into());
        }
        Ok(())
    }

    /// The answer to a call that builds on a commit which has gone with an earlier worktree.
    pub(super) async fn lost_commit(
        &self,
        recipe: Option<&Recipe>,
    ) -> Fallible<Option<CommitLost>> {
        let Some(Recipe::Branch(BranchRecipe { needs: Some(commit), .. })) = recipe else {
            return Ok(None);
        };
        Ok((!self.store.has_commit(commit).await?).then(commit_lost))
    }
}

pub(super) fn commit_lost() -> CommitLost {
    CommitLost(text!(workspace_commit_lost))
}
