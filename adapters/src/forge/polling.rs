//! What the intake, the sweep and the watcher need from a forge. Their calls are no effects, so no
//! dispatcher limits their time.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::timeout;
use tollgate_actors::{BackOff, Engine};
use tollgate_events::forge::Repo;
use tollgate_workflows::effect::{Failure, Fallible, HistoryFilter, IssueHistory, Query};
use tollgate_workflows::{Policy, text};

use super::chat::IssueChat;
use super::items::Listing;
use super::{ForgeAdapter, ForgeApi, history};

const CALL_TIMEOUT: Duration = Duration::from_mins(5);

/// Every forge has this through its adapter, and the simulator implements it directly.
#[async_trait]
pub trait PolledForge: Send + Sync {
    /// Says whether an item keeps its time of creation, and every change moves its time of update.
    fn dates_changes(&self) -> bool;

    /// `None` for a forge that has no accounts.
    fn as_chat(self: Arc<Self>) -> Option<Arc<dyn IssueChat>>;

    async fn own_id(&self) -> Fallible<u64>;

    async fn list(&self, repo: &str, query: &Query) -> Fallible<Listing>;

    /// Gives `None` if the issue is gone, has moved, or is a pull request.
    async fn history(
        &self,
        repo: &str,
        number: u64,
        filter: &HistoryFilter,
    ) -> Fallible<Option<IssueHistory>>;
}

#[async_trait]
impl<F: ForgeApi> PolledForge for ForgeAdapter<F> {
    fn dates_changes(&self) -> bool {
        F::DATES_CHANGES
    }

    fn as_chat(self: Arc<Self>) -> Option<Arc<dyn IssueChat>> {
        F::HAS_ACCOUNTS.then_some(self)
    }

    async fn own_id(&self) -> Fallible<u64> {
        self.api.own_id().await
    }

    async fn list(&self, repo: &str, query: &Query) -> Fallible<Listing> {
        self.api.list(repo, query).await
    }

    async fn history(
        &self,
        repo: &str,
        number: u64,
        filter: &HistoryFilter,
    ) -> Fallible<Option<IssueHistory>> {
        history::read(&*self.api, repo, number, filter).await
    }
}

#[derive(Clone)]
pub(crate) struct PolledRepo {
    pub(super) forge: Arc<dyn PolledForge>,
    pub(super) engine: Engine<Policy>,
    pub(super) repo: Repo,
}

impl PolledRepo {
    pub(super) fn back_off(&self) -> BackOff {
        BackOff::of_polls(self.engine.policy().delivery.poll_every)
    }

    pub(super) async fn list(&self, query: &Query) -> Fallible<Listing> {
        with_timeout(self.forge.list(&self.repo.name, query)).await
    }

    pub(super) fn load<T: DeserializeOwned>(&self, cursor: &str) -> Fallible<Option<T>> {
        Ok(self.engine.cursor(cursor)?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    pub(super) async fn store(
        &self,
        cursor: &str,
        value: &(impl Serialize + Sync),
    ) -> Fallible<()> {
        self.engine.set_cursor(cursor, Some(json!(value).to_string())).await.map_err(Failure::from)
    }
}

pub(super) async fn with_timeout<T>(call: impl Future<Output = Fallible<T>>) -> Fallible<T> {
    let answer = timeout(CALL_TIMEOUT, call).await;
    answer.map_err(|_| Failure::unknown(text!(forge_no_answer)))?
}

/// Says whether a call about any other issue would fail too, so that the round should end.
pub(super) fn affects_all(failure: &Failure) -> bool {
    failure.outage.is_some() || failure.retry_after.is_some()
}
