//! Polls a repository for the facts that trigger pipelines. A fact is announced before anything is
//! stored about it, so after a crash it is found again, with the same idempotency key.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use tollgate_events::Timestamp;
use tollgate_workflows::effect::{Fallible, Query, State};
use tollgate_workflows::pipeline::FactKind;
use tollgate_workflows::{Text, english};

use super::items::Listing;
use super::polling::PolledRepo;
use super::snapshot::Snapshot;
use crate::poller::{Next, Poll, Poller, Round, Schedule, Task};
use crate::triggers::announce;

const OF_PULLS: [FactKind; 3] = [FactKind::PrOpened, FactKind::PrChanged, FactKind::PrMerged];
const OF_ISSUES: [FactKind; 3] =
    [FactKind::IssueCreated, FactKind::IssueAssigned, FactKind::IssueClosed];
/// Each poll reads this far back, because a change can show in a list after a later one does.
const OVERLAP: Duration = Duration::from_mins(5);
const WRITES_AT_ONCE: usize = 64;

/// Watches either the pull requests or the issues of one repository.
struct Watcher {
    polled: PolledRepo,
    pulls: bool,
    /// This is logged after the first poll, from when on no change can be missed.
    first_message: Option<String>,
    /// The last list had to leave these files out. Each is logged once, and not at every poll.
    unreadable: Vec<Text>,
}

/// This is a stored format. Its times are by the forge's clock.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct WatchCursor {
    /// This differs each time that watching begins, which makes all older snapshots invalid.
    watch: u64,
    began: Timestamp,
    read_to: Timestamp,
}

pub(super) fn new(polled: PolledRepo, pulls: bool) -> (Poller, Task) {
    let items = if pulls { "pull requests" } else { "issues" };
    let (name, policy) =
        (format!("Watching the {items} of {}", polled.repo.name), polled.engine.policy());
    let poller = Poller::new(&name, &policy.secrets);
    let schedule = Schedule::every(policy.delivery.poll_every, polled.back_off());
    let watcher = Watcher { polled, pulls, first_message: Some(name), unreadable: Vec::new() };
    let task = poller.task(schedule, watcher);
    (poller, task)
}

#[async_trait]
impl Poll for Watcher {
    async fn round(&mut self) -> Fallible<Round> {
        let PolledRepo { engine, repo, .. } = &self.polled;
        let kinds = if self.pulls { OF_PULLS } else { OF_ISSUES };
        if !kinds.iter().any(|kind| engine.policy().pipelines.listens_in(*kind, repo)) {
            // A trigger that is added later must not fire for what has happened meanwhile.
            engine.set_cursor(&self.cursor(), None).await?;
            return Ok(Next::Never.into());
        }
        match self.polled.load(&self.cursor())? {
            Some(cursor) => self.announce_changes(cursor).await?,
            None => self.begin().await?,
        }
        if let Some(message) = self.first_message.take() {
            tracing::info!("{message}");
        }
        Ok(Next::AfterInterval.into())
    }
}

impl Watcher {
    async fn announce_changes(&mut self, cursor: WatchCursor) -> Fallible<()> {
        let WatchCursor { watch, began, read_to } = cursor;
        let since = read_to - OVERLAP;
        let Listing { items, as_of, .. } = self.list(None, Some(since), usize::MAX).await?;
        for item in items.into_iter().rev() {
            let name = self.cursor_of(item.listed.number);
            let before = match self.polled.load::<Snapshot>(&name)?.filter(|it| it.watch == watch) {
                Some(snapshot) => snapshot,
                None => {
                    // It is stored at once, or a crash could hide which head was announced.
                    let presumed = Snapshot::presumed(&item, watch, began);
                    self.polled.store(&name, &presumed).await?;
                    presumed
                }
            };
            let (facts, now) = before.compare(&self.polled.repo, item);
            for mut fact in facts {
                fact.occurred_at = Some(read_to);
                announce(&self.polled.engine, fact).await?;
            }
            self.polled.store(&name, &now).await?;
        }
        self.polled
            .store(&self.cursor(), &WatchCursor { read_to: read_to.max(as_of), ..cursor })
            .await
    }

    /// Stores snapshots of the items that exist already, so that they trigger nothing.
    async fn begin(&mut self) -> Fallible<()> {
        let (watch, dates_changes) =
            (self.polled.engine.now().0, self.polled.forge.dates_changes());
        let began = self.list(None, None, 0).await?.as_of;
        let mut items = self.list(Some(State::Open), None, usize::MAX).await?.items;
        items.extend(self.list(Some(State::Closed), Some(began), usize::MAX).await?.items);
        items.retain(|item| !dates_changes || item.created <= began);
        let snapshots = Vec::from_iter(
            items.iter().map(|it| (self.cursor_of(it.listed.number), Snapshot::of(it, watch))),
        );
        for some in snapshots.chunks(WRITES_AT_ONCE) {
            let writes = Vec::from_iter(some.iter().map(|(name, it)| self.polled.store(name, it)));
            try_join_all(writes).await?;
        }
        let began = if dates_changes { began } else { Timestamp(0) };
        self.polled.store(&self.cursor(), &WatchCursor { watch, began, read_to: began }).await
    }

    async fn list(
        &mut self,
        state: Option<State>,
        since: Option<Timestamp>,
        limit: usize,
    ) -> Fallible<Listing> {
        let since = since.filter(|_| self.polled.forge.dates_changes());
        let query = Query { pulls: self.pulls, state, labels: Vec::new(), since, limit };
        let listing = self.polled.list(&query).await?;
        for problem in listing.unreadable.iter().filter(|it| !self.unreadable.contains(it)) {
            let problem = self.polled.engine.policy().secrets.redact(&english(problem));
            tracing::warn!("{problem} It fires no trigger until it is corrected.");
        }
        self.unreadable.clone_from(&listing.unreadable);
        Ok(listing)
    }

    fn cursor(&self) -> String {
        let items = if self.pulls { "pulls" } else { "issues" };
        format!("forge/{items}/{}", self.polled.repo.name)
    }

    fn cursor_of(&self, number: u64) -> String {
        format!("{}#{number}", self.cursor())
    }
}
