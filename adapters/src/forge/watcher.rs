//! Polling the repositories in which a pipeline listens. Facts are announced before anything is
//! remembered, so after a crash they are found again, with the same keys.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{Mutex, Notify};
use tokio::time::{sleep, timeout};
use tollgate_actors::{BackOff, Engine};
use tollgate_events::Timestamp;
use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_workflows::effect::{Failure, Query, Stance};
use tollgate_workflows::pipeline::FactKind;

use super::Forge;
use super::items::{Listing, stamp};
use super::news::Seen;
use super::polling::{in_time, rejected};

const OF_PULLS: [FactKind; 3] = [FactKind::PrOpened, FactKind::PrChanged, FactKind::PrMerged];
const OF_ISSUES: [FactKind; 3] =
    [FactKind::IssueCreated, FactKind::IssueAssigned, FactKind::IssueClosed];
/// Times are whole seconds, and a change can show in a list after a later one.
const OVERLAP: Duration = Duration::from_mins(5);
const WRITES_AT_ONCE: usize = 64;

/// Brings the next poll of a repository forward.
#[derive(Clone, Default)]
pub(super) struct Nudges(BTreeMap<String, Vec<Arc<Notify>>>);

/// Of one repository's pull requests, or of its issues.
struct Watch<F> {
    forge: Arc<F>,
    engine: Engine,
    repo: Repo,
    pulls: bool,
    /// What the last list had to leave out, so that each file is named once and not at every poll.
    unreadable: Mutex<Vec<String>>,
}

/// It is stored. Its times are by the forge's clock.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Place {
    /// Differs each time that listening begins.
    watch: u64,
    began: Timestamp,
    read_to: Timestamp,
}

impl Nudges {
    pub(super) fn nudge(&self, repo: &str) {
        self.0.get(&repo.to_lowercase()).into_iter().flatten().for_each(|it| it.notify_one());
    }
}

/// Each repository gets tasks of its own, so that one that fails holds up no other.
pub(super) fn watch<F: Forge>(forge: &Arc<F>, kind: ForgeKind, engine: &Engine) -> Nudges {
    let mut nudges = Nudges::default();
    for repo in engine.policy().repos.iter().map(|it| &it.repo).filter(|it| it.forge == kind) {
        for pulls in [true, false] {
            let nudge = Arc::new(Notify::new());
            nudges.0.entry(repo.name.to_lowercase()).or_default().push(nudge.clone());
            let (forge, engine, repo) = (forge.clone(), engine.clone(), repo.clone());
            let watch = Watch { forge, engine, repo, pulls, unreadable: Mutex::default() };
            tokio::spawn(watch.run(nudge));
        }
    }
    nudges
}

impl<F: Forge> Watch<F> {
    async fn run(self, nudge: Arc<Notify>) {
        let policy = self.engine.policy();
        let kinds = if self.pulls { OF_PULLS } else { OF_ISSUES };
        if !kinds.iter().any(|kind| policy.pipelines.listens_in(*kind, &self.repo)) {
            return drop(self.engine.set_cursor(&self.cursor(), None).await);
        }
        let what = if self.pulls { "pull requests" } else { "issues" };
        let what = format!("the {what} of {}", self.repo.name);
        let every = policy.delivery.poll_every;
        let (mut back_off, mut is_well) = (BackOff::of_polls(every), false);
        loop {
            match self.poll().await {
                Ok(()) => {
                    if !is_well {
                        tracing::info!("Watching {what}");
                    }
                    back_off.reset();
                    is_well = true;
                    let _ = timeout(every, nudge.notified()).await;
                }
                Err(failure) => {
                    let pause = back_off.after(&failure);
                    tracing::warn!(
                        "Triggers on {what} are held up. {} The next try is in {}.",
                        policy.secrets.redact(&failure.to_string()),
                        humantime::format_duration(pause)
                    );
                    is_well = false;
                    sleep(pause).await;
                }
            }
        }
    }

    async fn poll(&self) -> Result<(), Failure> {
        let Some(place) = self.recall::<Place>(&self.cursor())? else { return self.begin().await };
        let Place { watch, began, read_to } = place;
        let since = read_to - OVERLAP;
        let Listing { items, as_of, .. } = self.list(None, Some(since), usize::MAX).await?;
        for item in items.into_iter().rev() {
            let cursor = self.cursor_of(item.listed.number);
            let before = match self.recall::<Seen>(&cursor)?.filter(|seen| seen.watch == watch) {
                Some(seen) => seen,
                None => {
                    // At once, or a crash could hide which head it was announced with.
                    let presumed = Seen::presumed(&item, watch, began);
                    self.keep(&cursor, &presumed).await?;
                    presumed
                }
            };
            let (facts, now) = before.news(&self.repo, item);
            for mut fact in facts {
                fact.occurred_at = Some(read_to);
                self.engine.announce(fact).await.map_err(rejected)?;
            }
            self.keep(&cursor, &now).await?;
        }
        self.keep(&self.cursor(), &Place { read_to: read_to.max(as_of), ..place }).await
    }

    /// Takes note of what is there, none of which is news.
    async fn begin(&self) -> Result<(), Failure> {
        let watch = stamp(jiff::Timestamp::now()).0;
        let began = self.list(None, None, 0).await?.as_of;
        let mut items = self.list(Some(Stance::Open), None, usize::MAX).await?.items;
        items.extend(self.list(Some(Stance::Closed), Some(began), usize::MAX).await?.items);
        items.retain(|item| !F::DATES_CHANGES || item.created <= began);
        let seen = Vec::from_iter(
            items.iter().map(|item| (self.cursor_of(item.listed.number), Seen::of(item, watch))),
        );
        for some in seen.chunks(WRITES_AT_ONCE) {
            let writes = Vec::from_iter(some.iter().map(|(cursor, seen)| self.keep(cursor, seen)));
            try_join_all(writes).await?;
        }
        let began = if F::DATES_CHANGES { began } else { Timestamp(0) };
        self.keep(&self.cursor(), &Place { watch, began, read_to: began }).await
    }

    async fn list(
        &self,
        state: Option<Stance>,
        since: Option<Timestamp>,
        limit: usize,
    ) -> Result<Listing, Failure> {
        let since = since.filter(|_| F::DATES_CHANGES);
        let query = Query { pulls: self.pulls, state, labels: Vec::new(), since, limit };
        let listing = in_time(self.forge.list(&self.repo.name, &query)).await?;
        let mut named = self.unreadable.lock().await;
        for trouble in listing.unreadable.iter().filter(|it| !named.contains(it)) {
            let trouble = self.engine.policy().secrets.redact(trouble);
            tracing::warn!("{trouble} It fires no trigger until it is mended.");
        }
        named.clone_from(&listing.unreadable);
        Ok(listing)
    }

    fn cursor(&self) -> String {
        let what = if self.pulls { "pulls" } else { "issues" };
        format!("forge/{what}/{}", self.repo.name)
    }

    fn cursor_of(&self, number: u64) -> String {
        format!("{}#{number}", self.cursor())
    }

    fn recall<T: DeserializeOwned>(&self, cursor: &str) -> Result<Option<T>, Failure> {
        let text = self.engine.cursor(cursor).map_err(rejected)?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    async fn keep(&self, cursor: &str, value: &(impl Serialize + Sync)) -> Result<(), Failure> {
        self.engine.set_cursor(cursor, Some(json!(value).to_string())).await.map_err(rejected)
    }
}
