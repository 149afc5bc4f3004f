//! Reading a pull request on a hosted forge. The forge says what is there, and `ci` and `reviews`
//! decide what of it concerns a run.

use async_trait::async_trait;
use tollgate_workflows::effect::{Concern, ConcernKind, Fallible, PullState, ReadPull, State};
use tollgate_workflows::text;

use super::ForgeApi;
use super::ci::{self, Check, FailedCheck};
use super::reviews::{self, Review, Thread};

#[async_trait]
pub(crate) trait FollowApi: ForgeApi {
    /// What the forge's other calls need of its answer about the pull request.
    type Pull: Send + Sync;

    /// The state has no concerns yet, and of its status only the conflict.
    async fn head(&self, repo: &str, number: u64) -> Fallible<(PullState, Self::Pull)>;

    /// The latest run of each check on its last commit, without Tollgate's own status.
    async fn checks(&self, repo: &str, pull: &Self::Pull) -> Fallible<Vec<Check>>;

    /// The same for its base. Of two with one name, the first is the more recent.
    async fn base_checks(&self, repo: &str, pull: &Self::Pull) -> Fallible<Vec<Check>>;

    /// What cannot be downloaded is left out.
    async fn describe(&self, repo: &str, check: &Check, wants_log: bool) -> FailedCheck;

    async fn review(&self, repo: &str, pull: &Self::Pull) -> Fallible<Review>;

    /// Adds what a poll can do without: which threads are resolved, or the lines that they are about.
    async fn complete(&self, repo: &str, pull: &Self::Pull, threads: &mut [Thread])
    -> Fallible<()>;
}

pub(crate) async fn read(forge: &impl FollowApi, call: &ReadPull) -> Fallible<PullState> {
    let (mut state, pull) = forge.head(&call.repo.name, call.number).await?;
    if let (State::Open, Some(head)) = (state.state, &state.head) {
        (state.status.ci, state.concerns) = ci::judge(forge, call, &pull, head).await?;
        let ids = vec![Concern::conflict_id(head)];
        if state.status.has_conflict && !call.seen.contains(&ids[0]) {
            let (kind, title) = (ConcernKind::Conflict, text!(forge_conflict));
            state.concerns.push(Concern { ids, kind, title, details: String::new() });
        }
    }
    if state.state != State::Closed {
        reviews::add(forge, call, &pull, &mut state).await?;
    }
    Ok(state)
}
