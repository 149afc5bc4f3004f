//! Pushing a run's commit to the run's branch, and to no other.

use tollgate_workflows::effect::{Desk, Failure, Output};

use super::Workspaces;
use super::branches::clash;
use super::remote::{Listing, Remote};
use super::run::{Run, State};

impl Workspaces {
    pub(super) async fn push(&self, desk: &Desk, commit: &str) -> Result<Output, Failure> {
        let places = self.places(desk);
        let _held = places.hold().await?;
        let mut run = Run::enter(&places).await?;
        if commit != run.state.head {
            return Err(Failure::permanent(format!(
                "The worktree is no longer at {commit}, the commit that was cleared. Cancel the run, \
                 and deliver the issue again."
            )));
        }
        if run.state.pushed.as_deref() != Some(commit) {
            let _queue = self.queue(&desk.repo).await;
            let remote = self.remote(&desk.repo).await?;
            let listing = remote.branches(&run.store).await?;
            if !run.has_landed(&remote, &listing).await? {
                let State { branch, pushed, .. } = &run.state;
                let tip = listing.branches.get(branch);
                if pushed.is_none() && listing.branches.keys().any(|other| clash(branch, other)) {
                    run.state.branch = self.free_name(&run, &listing).await?;
                } else if tip.is_some() && tip != pushed.as_ref() {
                    return Ok(Output::BranchMoved);
                }
                run.state.offered = Some(commit.into());
                run.save().await?;
                // Nothing, or the commit's parent: the push can only add to the branch.
                let expected = listing.branches.get(&run.state.branch).map(String::as_str);
                remote.push(&run.store, commit, &run.state.branch, expected).await?;
            }
        }
        run.state.rest_on(commit);
        run.save().await?;
        Ok(Output::Pushed { branch: run.state.branch })
    }
}

impl Run {
    /// Whether an earlier push of `head` worked unanswered. People may have built on it since.
    async fn has_landed(&self, remote: &Remote<'_>, listing: &Listing) -> Result<bool, Failure> {
        let State { branch, head, offered, .. } = &self.state;
        let tip = listing.branches.get(branch).filter(|_| offered.as_ref() == Some(head));
        Ok(match tip {
            None => false,
            Some(tip) if tip == head => true,
            Some(_) => {
                let tip = remote.fetch(&self.store, branch).await?;
                self.store.merge_base(&tip, head).await?.as_ref() == Some(head)
            }
        })
    }
}
