//! Pushing a run's commit to the run's branch, and to no other.

use tollgate_workflows::effect::{Failure, Fallible, OnCommit, Pushed, Worktree};
use tollgate_workflows::text;

use super::Workspaces;
use super::branches::clash;
use super::rebuild::commit_lost;
use super::remote::{Listing, Remote};
use super::run::{Run, State};

impl Workspaces {
    pub(super) async fn push_commit(
        &self,
        worktree: &Worktree,
        commit: &str,
        must_exist: bool,
    ) -> Fallible<OnCommit<Pushed>> {
        let (dirs, _held) = self.hold(worktree).await?;
        let mut run = Run::enter(&dirs).await?;
        if commit != run.state.head {
            // A rebuilt worktree rests on the remote's branch, which may have this commit already.
            return Ok(match run.has_pushed(commit).await? {
                true => Ok(Pushed::To { branch: run.state.branch }),
                false => Err(commit_lost()),
            });
        }
        if run.state.pushed.as_deref() != Some(commit) {
            let _queue = self.queue(&worktree.repo).await;
            let remote = self.remote(&worktree.repo).await?;
            let listing = remote.branches(&run.store).await?;
            if !run.has_landed(&remote, &listing).await? {
                if let Some(lost) = run.newly_filtered(&remote, &listing).await? {
                    return Ok(Err(lost));
                }
                let State { branch, pushed, .. } = &run.state;
                let tip = listing.branches.get(branch);
                if pushed.is_none() && listing.branches.keys().any(|other| clash(branch, other)) {
                    // A worktree from an older copy does not know of its run's later pushes.
                    if let Some((own, _)) = run.own_branch(&remote, &listing).await? {
                        run.state.branch = own;
                        run.save().await?;
                        return Ok(Ok(Pushed::BranchMoved));
                    }
                    run.state.branch = self.free_name(&run, &listing).await?;
                } else if tip.is_some() && tip != pushed.as_ref() {
                    return Ok(Ok(Pushed::BranchMoved));
                } else if tip.is_none() && must_exist {
                    // The next attempt finds that its pull request has ended.
                    return Err(Failure::transient(text!(workspace_branch_deleted, branch)));
                }
                // First, since the remote's branch must never point to content that it lacks.
                let new = run.store.new_lfs_objects(run.state.parent(), commit).await?;
                remote.upload_lfs(&new, &run.store.lfs_objects(), &run.state.branch).await?;
                run.state.offered = Some(commit.into());
                run.save().await?;
                // Nothing, or an ancestor of the commit: the push can only add to the branch.
                let expected = listing.branches.get(&run.state.branch).map(String::as_str);
                remote.push(&run.store, commit, &run.state.branch, expected).await?;
            }
        }
        run.state.reset_to(commit);
        run.save().await?;
        Ok(Ok(Pushed::To { branch: run.state.branch }))
    }
}

impl Run {
    async fn has_pushed(&self, commit: &str) -> Fallible<bool> {
        let Some(pushed) = &self.state.pushed else { return Ok(false) };
        Ok(self.store.has_commit(commit).await?
            && self.store.merge_base(pushed, commit).await?.as_deref() == Some(commit))
    }

    /// Whether an earlier push of `head` worked unanswered. People may have built on it since.
    async fn has_landed(&self, remote: &Remote<'_>, listing: &Listing) -> Fallible<bool> {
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
