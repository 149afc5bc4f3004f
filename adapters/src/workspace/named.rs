//! Making a worktree that is never pushed: at a branch, a commit or a pull request's head.

use std::fs;

use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_workflows::effect::{Desk, Failure, Source};

use super::lock::PAUSE;
use super::prepare::{Base, check_git};
use super::remote::Listing;
use super::run::{Purpose, Run, STATE};
use super::store::line_if_any;
use super::{Workspaces, files};
use crate::forge::Forge;

impl Workspaces {
    pub(super) async fn check_out(
        &self,
        desk: &Desk,
        source: &Source,
        writable: bool,
    ) -> Result<(), Failure> {
        let places = self.places(desk);
        fs::create_dir_all(&places.folder).map_err(files::trouble(&places.folder))?;
        // Once it exists, another step may hold it for hours, and there is no need to wait for that.
        let is_made = || places.folder.join(STATE).exists();
        let made = async {
            while !is_made() {
                tokio::time::sleep(PAUSE).await;
            }
        };
        let _held = tokio::select! {
            () = made => return Ok(()),
            held = places.hold() => held?,
        };
        if is_made() {
            return Ok(());
        }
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
        drop(queue);
        run.state.branch = branch.unwrap_or_else(|| run.state.base.clone());
        run.state.purpose = if writable { Purpose::Writable } else { Purpose::ReadOnly };
        run.refill().await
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
        if repo.forge != ForgeKind::Local {
            return remote.fetch_pull(&run.store, number).await;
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
