//! Making a worktree that is never pushed: at a branch, a commit or a pull request's head.

use std::fs;

use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Desk, Failure, Recipe, Source};

use super::lock::PAUSE;
use super::prepare::{Base, check_git};
use super::remote::Listing;
use super::run::{Purpose, Run, State};
use super::store::line_if_any;
use super::{Workspaces, files};
use crate::forge::Forge;
use crate::registry;

impl Workspaces {
    /// Gives the commit at which it has started.
    pub(super) async fn check_out(
        &self,
        desk: &Desk,
        source: &Source,
        writable: bool,
    ) -> Result<String, Failure> {
        let places = self.places(desk);
        fs::create_dir_all(&places.folder).map_err(files::trouble(&places.folder))?;
        // Once it exists, another step may hold it for hours, and there is no need to wait for that.
        let started_at = || State::read(&places.folder).ok().flatten().map(|it| it.base_commit);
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
            held = places.hold() => held?,
        };
        match started_at() {
            Some(commit) => Ok(commit),
            None => self.make_checkout(desk, source, writable).await,
        }
    }

    /// To call while the run's files are held. Gives the commit at which it starts.
    pub(super) async fn make_checkout(
        &self,
        desk: &Desk,
        source: &Source,
        writable: bool,
    ) -> Result<String, Failure> {
        let places = self.places(desk);
        let (asked, branch) = match source {
            Source::Branch(branch) | Source::Commit { branch, .. } => {
                (branch.as_ref(), branch.clone())
            }
            Source::Pull(number) | Source::PullAt { number, .. } => {
                (None, Some(format!("pull/{number}")))
            }
        };
        check_git(branch.as_deref().unwrap_or("default")).await?;
        let store = places.clear().await?;

        let queue = self.queue(&desk.repo).await;
        let base = Base {
            asked,
            setting: "`branch` in the pipeline's worktree, or `base` in Tollgate's config",
        };
        let (mut run, listing) = self.start(&desk.repo, base, places, store).await?;
        if let Source::Pull(number) | Source::PullAt { number, .. } = source {
            let head = self.fetch_head(&desk.repo, *number, &run, &listing).await?;
            (run.state.base_commit, run.state.head) = (head.clone(), head);
        }
        if let Source::Commit { commit, .. } | Source::PullAt { commit, .. } = source {
            let named = format!("{commit}^{{commit}}");
            let found =
                run.store.git(&["rev-parse", "--quiet", "--verify", "--end-of-options", &named])?;
            let head = line_if_any(found).await?.ok_or_else(|| {
                let (base, repo) = (branch.as_ref().unwrap_or(&run.state.base), &desk.repo.name);
                Failure::permanent(format!(
                    "The history of {base} in {repo} has no commit {commit}."
                ))
            })?;
            (run.state.base_commit, run.state.head) = (head.clone(), head);
        }
        if let Some(Recipe::Checkout(recipe)) = &desk.recipe {
            if let Some(commit) = &recipe.commit {
                run.start_at(&self.remote(&desk.repo).await?, commit).await?;
            }
            run.state.steps_to_redo = 0..recipe.steps.len();
        }
        drop(queue);
        run.state.branch = branch.unwrap_or_else(|| run.state.base.clone());
        run.state.purpose = if writable { Purpose::Writable } else { Purpose::ReadOnly };
        run.refill().await?;
        Ok(run.state.base_commit)
    }

    /// Past the cache, so that a stranger's commits reach no other run.
    async fn fetch_head(
        &self,
        repo: &Repo,
        number: u64,
        run: &Run,
        listing: &Listing,
    ) -> Result<String, Failure> {
        let remote = self.remote(repo).await?;
        if let Some(server) = &registry::forge(repo.forge).server {
            return remote.fetch_pull(&run.store, server, number).await;
        }
        let pull = self.0.options.local.pull(&repo.name, number, &[]).await?;
        match pull.branch.filter(|branch| listing.branches.contains_key(branch)) {
            Some(branch) => remote.fetch(&run.store, &branch).await,
            None => Err(Failure::permanent(format!(
                "The branch of pull request #{number} is gone from {}. Restore it, then retry.",
                repo.name
            ))),
        }
    }
}
