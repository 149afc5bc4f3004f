//! Making a worktree that is never pushed: at a branch, a commit or a pull request's head.

use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Failure, Fallible, ReadPull, Recipe, Source, Worktree};
use tollgate_workflows::text;

use super::Workspaces;
use super::lock::PAUSE;
use super::prepare::{Base, check_git};
use super::remote::Listing;
use super::run::{Purpose, Run, State};
use super::store::line_if_any;
use crate::forge::ForgeApi;
use crate::registry;

impl Workspaces {
    /// Gives the commit at which it has started.
    pub(super) async fn ensure_checkout(
        &self,
        worktree: &Worktree,
        source: &Source,
        writable: bool,
    ) -> Fallible<String> {
        let dirs = self.dirs(worktree);
        dirs.create()?;
        // Once it exists, another step may hold it for hours, and there is no need to wait for that.
        let started_at = || State::read(&dirs.folder).ok().flatten().map(|it| it.base_commit);
        let made = async {
            loop {
                match started_at() {
                    Some(commit) => return commit,
                    None => tokio::time::sleep(PAUSE).await,
                }
            }
        };
        let _held = tokio::select! {
            commit = made => return Ok(commit),
            held = dirs.hold() => held?,
        };
        match started_at() {
            Some(commit) => Ok(commit),
            None => self.make_checkout(worktree, source, writable).await,
        }
    }

    /// To call while the run's files are held. Gives the commit at which it starts.
    pub(super) async fn make_checkout(
        &self,
        worktree: &Worktree,
        source: &Source,
        writable: bool,
    ) -> Fallible<String> {
        let dirs = self.dirs(worktree);
        let (asked, branch) = match source {
            Source::Branch(branch) | Source::Commit { branch, .. } => {
                (branch.as_ref(), branch.clone())
            }
            Source::Pull(number) | Source::PullAt { number, .. } => {
                (None, Some(format!("pull/{number}")))
            }
        };
        check_git(branch.as_deref().unwrap_or("default")).await?;
        let store = dirs.clear().await?;

        let queue = self.queue(&worktree.repo).await;
        let base = Base { asked, setting: || text!(workspace_setting_pipeline) };
        let (mut run, listing) = self.start(&worktree.repo, base, dirs, store).await?;
        let remote = self.remote(&worktree.repo).await?;
        run.pin_instructions(&remote, &listing, worktree.setup.base.as_ref()).await?;
        if let Source::Pull(number) | Source::PullAt { number, .. } = source {
            let head = self.fetch_head(&worktree.repo, *number, &run, &listing).await?;
            (run.state.base_commit, run.state.head) = (head.clone(), head);
        }
        if let Source::Commit { commit, .. } | Source::PullAt { commit, .. } = source {
            let named = format!("{commit}^{{commit}}");
            let found =
                run.store.git(&["rev-parse", "--quiet", "--verify", "--end-of-options", &named])?;
            let head = line_if_any(found).await?.ok_or_else(|| {
                let (branch, repo) =
                    (branch.as_ref().unwrap_or(&run.state.base), &worktree.repo.name);
                Failure::permanent(text!(workspace_no_commit, branch, repo, commit))
            })?;
            (run.state.base_commit, run.state.head) = (head.clone(), head);
        }
        if let Some(Recipe::Checkout(recipe)) = &worktree.recipe {
            if let Some(commit) = &recipe.commit {
                run.start_at(&remote, commit).await?;
            }
            run.state.steps_to_redo = 0..recipe.steps.len();
        }
        run.state.branch = branch.unwrap_or_else(|| run.state.base.clone());
        run.state.purpose = if writable { Purpose::Writable } else { Purpose::ReadOnly };
        self.fetch_contents(worktree, &mut run, None).await?;
        drop(queue);
        run.refill().await?;
        Ok(run.state.base_commit)
    }

    /// This bypasses the cached clone, so that a stranger's commits reach no other run.
    pub(super) async fn fetch_head(
        &self,
        repo: &Repo,
        number: u64,
        run: &Run,
        listing: &Listing,
    ) -> Fallible<String> {
        let remote = self.remote(repo).await?;
        if let Some(server) = &registry::forge(repo.forge).server {
            return remote.fetch_pull(&run.store, server, number).await;
        }
        let pull = self.0.options.local.pull(&ReadPull::plain(repo.clone(), number)).await?;
        match pull.branch.filter(|branch| listing.branches.contains_key(branch)) {
            Some(branch) => remote.fetch(&run.store, &branch).await,
            None => Err(Failure::permanent(text!(
                workspace_pull_branch_gone,
                number,
                repo = &repo.name
            ))),
        }
    }
}
