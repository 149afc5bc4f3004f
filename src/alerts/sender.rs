//! Getting alerts into the operations channel: look at what it has, post the rest, and try again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tollgate_actors::{BackOff, Tuning};
use tollgate_adapters::slack::OpsChannel;
use tollgate_workflows::effect::Failure;

use super::news::news;
use super::{Alert, MEMORY};
use crate::wiring::now;

/// Past this, an alert is dropped here. If it still stands, it is offered again within the hour.
const MAX_QUEUED: usize = 4_096;
const ATTEMPT_TIMEOUT: Duration = Duration::from_mins(1);

pub(super) struct Sender {
    channel: OpsChannel,
    tuning: Tuning,
    queue: Mutex<Vec<Alert>>,
    offered: Notify,
    /// Held from looking at the channel until posting to it.
    unfinished: tokio::sync::Mutex<Option<Batch>>,
}

/// What the first alerts in the queue come to. It is kept until it is posted: if an unanswered post
/// has told of a trouble and of its end, each of the two would look like news again.
struct Batch {
    alerts: usize,
    news: Vec<(String, String)>,
    /// How many markers the channel had before it.
    told: usize,
}

impl Sender {
    pub(super) fn new(channel: OpsChannel, tuning: Tuning) -> Self {
        let (queue, offered, unfinished) = Default::default();
        Self { channel, tuning, queue, offered, unfinished }
    }

    pub(super) fn offer(&self, alert: Alert) {
        let mut queue = self.queue();
        let last = queue.iter().rfind(|queued| queued.subject == alert.subject);
        if last.is_none_or(|last| last.is_raised != alert.is_raised) && queue.len() < MAX_QUEUED {
            queue.push(alert);
            self.offered.notify_one();
        }
    }

    pub(super) async fn run(self: Arc<Self>) {
        let mut back_off = BackOff::of_calls(&self.tuning);
        loop {
            while self.queue().is_empty() {
                self.offered.notified().await;
            }
            // An unanswered post, even by the process before this one, gets time to show. Alerts
            // that come meanwhile share the message.
            sleep(self.tuning.lookup_delay).await;
            let silent = |_| Err(Failure::unknown("Slack did not answer."));
            match timeout(ATTEMPT_TIMEOUT, self.send_all()).await.unwrap_or_else(silent) {
                Ok(()) => back_off.reset(),
                Err(failure) => {
                    tracing::warn!("The operations channel cannot be used for now. {failure}");
                    sleep(back_off.after(&failure)).await;
                }
            }
        }
    }

    pub(super) async fn send_all(&self) -> Result<(), Failure> {
        let mut unfinished = self.unfinished.lock().await;
        let mut told = self.channel.markers(now() - MEMORY).await?;
        if let Some(batch) = &*unfinished {
            self.post_rest(batch, &mut told).await?;
        }
        let alerts = self.queue().clone();
        let batch =
            Batch { alerts: alerts.len(), news: news(&alerts, told.clone()), told: told.len() };
        self.post_rest(unfinished.insert(batch), &mut told).await?;
        *unfinished = None;
        Ok(())
    }

    /// Posts the part of it that the channel does not have yet.
    async fn post_rest(&self, batch: &Batch, told: &mut Vec<String>) -> Result<(), Failure> {
        let rest = batch.news.get(told.len().saturating_sub(batch.told)..).unwrap_or_default();
        for message in rest.chunks(OpsChannel::MAX_ALERTS_PER_MESSAGE) {
            self.channel.post(message).await?;
        }
        told.extend(rest.iter().map(|(marker, _)| marker.clone()));
        self.queue().drain(..batch.alerts);
        Ok(())
    }

    fn queue(&self) -> MutexGuard<'_, Vec<Alert>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
