//! Reading a pull request that a run follows. If nothing is new and nobody has written there, that
//! takes four calls: for the pull request, check runs, statuses and reviews.

use std::time::Duration;

use async_trait::async_trait;
use tollgate_events::forge::{PullRef, PullStatus};
use tollgate_workflows::effect::{Fallible, PullState, State};

use super::pulls::{self, Pull};
use super::{GitHub, ci, reviews};
use crate::forge::ci::{Check, FailedCheck};
use crate::forge::following::FollowApi;
use crate::forge::reviews::{Review, Thread};

/// After the base has moved, a read only sets off GitHub's test merge. Where it moves often, the next
/// poll would find no answer either.
const PAUSES_FOR_TEST_MERGE: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(2)];

#[async_trait]
impl FollowApi for GitHub {
    type Pull = Pull;

    async fn head(&self, repo: &str, number: u64) -> Fallible<(PullState, Pull)> {
        let mut pull = pulls::get(self, repo, number).await?;
        for pause in PAUSES_FOR_TEST_MERGE {
            if pull.state() == State::Open && pull.mergeable.is_none() {
                tokio::time::sleep(pause).await;
                pull = pulls::get(self, repo, number).await?;
            }
        }
        let (Pull { head, base, .. }, state) = (&pull, pull.state());
        // The ids are compared, because a repository can be renamed.
        let is_own = !head.repo.is_null() && head.repo["id"] == base.repo["id"];
        let state = PullState {
            pull: PullRef { number, url: pull.html_url.clone() },
            branch: is_own.then(|| head.branch.clone()),
            base: base.branch.clone(),
            head: Some(head.sha.clone()),
            state,
            merge_commit: pull.merge_commit_sha.clone().filter(|_| state == State::Merged),
            concerns: Vec::new(),
            status: PullStatus {
                has_conflict: pull.mergeable == Some(false),
                ..PullStatus::default()
            },
            threads: Vec::new(),
        };
        Ok((state, pull))
    }

    async fn checks(&self, repo: &str, pull: &Pull) -> Fallible<Vec<Check>> {
        ci::checks(self, repo, &pull.head.sha).await
    }

    /// The pull request names the base as it was at its last push. The base's own last commit may
    /// have no result yet.
    async fn base_checks(&self, repo: &str, pull: &Pull) -> Fallible<Vec<Check>> {
        let mut checks = ci::checks(self, repo, &pull.base.branch).await?;
        checks.extend(ci::checks(self, repo, &pull.base.sha).await?);
        Ok(checks)
    }

    async fn describe(&self, repo: &str, check: &Check, wants_log: bool) -> FailedCheck {
        ci::describe(self, repo, &check.raw, wants_log).await
    }

    async fn review(&self, repo: &str, pull: &Pull) -> Fallible<Review> {
        reviews::read(self, repo, pull).await
    }

    async fn complete(&self, repo: &str, pull: &Pull, threads: &mut [Thread]) -> Fallible<()> {
        let resolved = reviews::resolved(self, repo, pull.number).await?;
        for thread in threads {
            thread.is_resolved = thread.id.as_ref().is_some_and(|id| resolved.contains(id));
        }
        Ok(())
    }
}
