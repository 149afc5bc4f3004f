//! What the intake, the sweep and the watcher need from a forge. Their calls are no effects, so no
//! dispatcher limits their time.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::timeout;
use tollgate_actors::{BackOff, Engine, Rejection};
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Docket, Failure, Interest, Query};

use super::items::Listing;
use super::{Forge, ForgeAdapter, history};

const CALL_TIMEOUT: Duration = Duration::from_mins(5);

/// Every forge has this through its adapter, and the simulator implements it directly.
#[async_trait]
pub trait PolledForge: Send + Sync {
    /// Says whether an item keeps its time of creation, and every change moves its time of update.
    fn dates_changes(&self) -> bool;

    async fn own_id(&self) -> Result<u64, Failure>;

    async fn list(&self, repo: &str, query: &Query) -> Result<Listing, Failure>;

    /// Gives `None` if the issue is gone, has moved, or is a pull request.
    async fn history(
        &self,
        repo: &str,
        number: u64,
        interest: &Interest,
    ) -> Result<Option<Docket>, Failure>;
}

#[async_trait]
impl<F: Forge> PolledForge for ForgeAdapter<F> {
    fn dates_changes(&self) -> bool {
        F::DATES_CHANGES
    }

    async fn own_id(&self) -> Result<u64, Failure> {
        self.forge.own_id().await
    }

    async fn list(&self, repo: &str, query: &Query) -> Result<Listing, Failure> {
        self.forge.list(repo, query).await
    }

    async fn history(
        &self,
        repo: &str,
        number: u64,
        interest: &Interest,
    ) -> Result<Option<Docket>, Failure> {
        history::read(&*self.forge, repo, number, interest).await
    }
}

#[derive(Clone)]
pub(super) struct PolledRepo {
    pub(super) forge: Arc<dyn PolledForge>,
    pub(super) engine: Engine,
    pub(super) repo: Repo,
}

impl PolledRepo {
    pub(super) fn back_off(&self) -> BackOff {
        BackOff::of_polls(self.engine.policy().delivery.poll_every)
    }

    pub(super) async fn list(&self, query: &Query) -> Result<Listing, Failure> {
        with_timeout(self.forge.list(&self.repo.name, query)).await
    }
}

pub(super) async fn with_timeout<T>(
    call: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let answer = timeout(CALL_TIMEOUT, call).await;
    answer.map_err(|_| Failure::unknown("The forge did not answer in time."))?
}

/// Says whether a call about any other issue would fail too, so that the round should end.
pub(super) fn affects_all(failure: &Failure) -> bool {
    failure.outage.is_some() || failure.retry_after.is_some()
}

pub(super) fn rejected(rejection: Rejection) -> Failure {
    Failure::unknown(rejection.to_string())
}
