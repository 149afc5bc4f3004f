//! Starts triage runs. A webhook or the sweep only puts an issue's number in a queue in the log. One
//! poller for each repository reads those issues from the forge, and starts a run where one is due.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use tokio::time::Instant;
use tollgate_actors::Rejection;
use tollgate_events::WorkflowId;
use tollgate_workflows::Arrival;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::triage::{Admission, TriagePolicy, issue_claim, slots};

use super::polling::{PolledRepo, affects_all, with_timeout};
use super::webhook::{IssueChange, WebhookAction};
use crate::poller::{Next, Poll, Poller, Round, Schedule, Task};

/// The queue is read this often while issues wait for a free slot, or for the end of their run.
const SLOT_INTERVAL: Duration = Duration::from_millis(100);
const RUN_INTERVAL: Duration = Duration::from_secs(1);
/// An issue that cannot be read holds up no other, and is read again only after this time.
const RETRY_ISSUE_AFTER: Duration = Duration::from_mins(1);

pub(super) struct Intake {
    pub(super) polled: PolledRepo,
    pub(super) settings: TriagePolicy,
    pub(super) own_id: OnceLock<u64>,
    pub(super) poller: Poller,
}

/// Empties the queue. Nothing that it remembers has to outlast the process.
struct QueueReader {
    intake: Arc<Intake>,
    /// The issue of each of these queue items has a run, which has been told to read it again.
    refreshed: BTreeSet<WorkflowId>,
    /// These issues could not be read, at this time and for this reason.
    failed: BTreeMap<u64, (Instant, Failure)>,
}

impl Intake {
    pub(super) fn new(polled: PolledRepo, settings: TriagePolicy) -> (Arc<Self>, Task) {
        let name = format!("Triage's intake of {}", polled.repo.name);
        let poller = Poller::new(name, &polled.engine.policy().secrets);
        let schedule = Schedule::on_demand(polled.back_off());
        let intake = Arc::new(Self { polled, settings, own_id: OnceLock::new(), poller });
        let (refreshed, failed) = Default::default();
        let reader = QueueReader { intake: intake.clone(), refreshed, failed };
        let task = intake.poller.task(schedule, reader);
        (intake, task)
    }

    /// Makes no call to the forge, so that the webhook is answered quickly.
    pub(super) async fn receive(&self, change: IssueChange) -> Result<(), Rejection> {
        let IssueChange { number, by, action } = change;
        let is_own = by.is_some() && by.as_ref() == self.own_id.get();
        let matters = match action {
            _ if is_own => false,
            WebhookAction::Opened | WebhookAction::Reopened | WebhookAction::Commented => true,
            WebhookAction::Closed => self.run_for(number)?.is_some(),
            WebhookAction::Unlabelled(labels) => {
                labels.iter().any(|label| self.settings.is_stop_label(label))
            }
        };
        if matters { self.enqueue(number).await } else { Ok(()) }
    }

    pub(super) async fn enqueue(&self, number: u64) -> Result<(), Rejection> {
        self.polled.engine.enqueue(&self.queue(), number.to_string()).await?;
        self.poller.wake();
        Ok(())
    }

    pub(super) fn run_for(&self, number: u64) -> Result<Option<WorkflowId>, Rejection> {
        self.polled.engine.holder(&issue_claim(&self.polled.repo, number))
    }

    /// Gives `None` unless the entry filter admits the issue for a request that has had no run yet.
    pub(super) async fn examine(&self, number: u64) -> Fallible<Option<Admission>> {
        let PolledRepo { forge, engine, repo } = &self.polled;
        let filter = self.settings.history_filter();
        let history = with_timeout(forge.history(&repo.name, number, &filter)).await?;
        let Some(history) = history else { return Ok(None) };
        match self.settings.admit(&history, engine.policy()) {
            Ok(admission) => {
                let run = engine.log().recipient(&admission.idempotency_key(repo));
                Ok(if matches!(run, Ok(Some(_))) { None } else { Some(admission) })
            }
            Err(skipped) => {
                tracing::info!("Issue #{number} in {} is not triaged, since {skipped}", repo.name);
                Ok(None)
            }
        }
    }

    /// Groups the ids of the queue's items by issue. The issue that has waited longest comes first.
    pub(super) fn waiting(&self) -> Fallible<Vec<(u64, Vec<WorkflowId>)>> {
        let mut by_issue = BTreeMap::<u64, Vec<_>>::new();
        for (item, number) in self.polled.engine.queue(&self.queue())? {
            by_issue.entry(number.parse().unwrap_or_default()).or_default().push(item);
        }
        let mut waiting = Vec::from_iter(by_issue);
        waiting.sort_by_key(|(_, items)| items.first().copied());
        Ok(waiting)
    }

    /// Gives `false` if a run is due but could not start yet, so that the issue stays in the queue.
    async fn start_if_due(&self, number: u64, slot: u32) -> Fallible<bool> {
        let Some(admission) = self.examine(number).await? else { return Ok(true) };
        let PolledRepo { engine, repo, .. } = &self.polled;
        let idempotency_key = admission.idempotency_key(repo);
        let start = admission.start(repo, slot, engine.policy());
        match engine.submit(Arrival::Start(start), Some(idempotency_key)).await {
            Ok(_) => Ok(true),
            Err(Rejection::Claimed(_) | Rejection::Busy) => Ok(false),
            Err(rejection) => Err(rejection.into()),
        }
    }

    fn free_slot(&self) -> Result<Option<u32>, Rejection> {
        for (slot, claim) in slots(&self.polled.repo) {
            if self.polled.engine.holder(&claim)?.is_none() {
                return Ok(Some(slot));
            }
        }
        Ok(None)
    }

    fn queue(&self) -> String {
        format!("triage/{}", self.polled.repo.name)
    }
}

#[async_trait]
impl Poll for QueueReader {
    async fn round(&mut self) -> Fallible<Round> {
        let Self { intake, refreshed, failed } = self;
        let (engine, queue) = (&intake.polled.engine, intake.queue());
        let (mut is_full, mut is_left) = (false, false);
        for (number, mut items) in intake.waiting()? {
            if let Some(run) = intake.run_for(number)? {
                // One item stays, because the issue may be due another run once this one has ended.
                let Some(last) = items.pop() else { continue };
                if !refreshed.contains(&last) {
                    match engine.submit(Arrival::Refresh(run), None).await {
                        Ok(_) | Err(Rejection::Refused(_) | Rejection::SetAside { .. }) => {}
                        Err(rejection) => return Err(rejection.into()),
                    }
                    refreshed.insert(last);
                }
                is_left = true;
            } else if is_full
                || failed.get(&number).is_some_and(|(at, _)| at.elapsed() < RETRY_ISSUE_AFTER)
            {
                is_left = true;
                continue;
            } else {
                let Some(slot) = intake.free_slot()? else {
                    is_full = true;
                    continue;
                };
                match intake.start_if_due(number, slot).await {
                    Ok(true) => drop(failed.remove(&number)),
                    Ok(false) => (is_left, items) = (true, Vec::new()),
                    Err(failure) if affects_all(&failure) => return Err(failure),
                    Err(failure) => {
                        failed.insert(number, (Instant::now(), failure));
                        (is_left, items) = (true, Vec::new());
                    }
                }
            }
            refreshed.retain(|item| !items.contains(item));
            let done = Vec::from_iter(items.iter().map(|item| engine.dequeue(&queue, *item)));
            try_join_all(done).await?;
        }
        let next = match (is_full, is_left) {
            (true, _) => Next::At(Instant::now() + SLOT_INTERVAL),
            (false, true) => Next::At(Instant::now() + RUN_INTERVAL),
            (false, false) => Next::AfterInterval,
        };
        Ok(Round { next, partial_failure: failed.values().next().map(|(_, it)| it.clone()) })
    }
}
