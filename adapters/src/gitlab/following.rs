//! Reading a merge request that a run follows. While its pipeline has passed or is not there, that
//! takes two calls: for the merge request and its discussions.

use async_trait::async_trait;
use tollgate_events::forge::{PullRef, PullStatus};
use tollgate_workflows::effect::{Fallible, PullState, Topic};

use super::resources::Issuable;
use super::{GitLab, checks, reviews};
use crate::forge::ci::{Check, FailedCheck};
use crate::forge::following::FollowApi;
use crate::forge::reviews::{Review, Thread};

#[async_trait]
impl FollowApi for GitLab {
    type Pull = Issuable;

    async fn head(&self, repo: &str, number: u64) -> Fallible<(PullState, Issuable)> {
        let it = self.project(repo).read(Topic::Pull(number)).await?;
        let is_own = it.source_project_id == Some(it.project_id);
        let state = PullState {
            pull: PullRef { number, url: it.web_url.clone() },
            branch: it.source_branch.clone().filter(|_| is_own),
            base: it.target_branch.clone().unwrap_or_default(),
            head: it.sha.clone(),
            state: it.state(),
            merge_commit: it.merge_commit(),
            concerns: Vec::new(),
            status: PullStatus { has_conflict: it.has_conflicts, ..PullStatus::default() },
            threads: Vec::new(),
        };
        Ok((state, it))
    }

    async fn checks(&self, repo: &str, pull: &Issuable) -> Fallible<Vec<Check>> {
        checks::of_merge_request(self.project(repo), pull).await
    }

    async fn base_checks(&self, repo: &str, pull: &Issuable) -> Fallible<Vec<Check>> {
        checks::of_branch(self.project(repo), pull.target_branch.as_deref().unwrap_or_default())
            .await
    }

    async fn describe(&self, repo: &str, check: &Check, wants_log: bool) -> FailedCheck {
        checks::describe(self.project(repo), &check.raw, wants_log).await
    }

    async fn review(&self, repo: &str, pull: &Issuable) -> Fallible<Review> {
        reviews::read(self.project(repo), pull.iid).await
    }

    async fn complete(&self, repo: &str, _: &Issuable, threads: &mut [Thread]) -> Fallible<()> {
        for thread in threads.iter_mut().filter(|it| !it.is_resolved).take(reviews::MAX_EXCERPTS) {
            thread.excerpt = crate::forge::concerns::optional_detail(reviews::excerpt(
                self.project(repo),
                &thread.raw,
            ))
            .await;
        }
        Ok(())
    }
}
