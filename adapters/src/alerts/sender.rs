//! The queue of alerts. Each round reads what the channel has, and posts the rest.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{sleep, timeout};
use tollgate_actors::{BackOff, Clock, Tuning};
use tollgate_workflows::effect::Failure;
use tollgate_workflows::{Secrets, Text, text};

use super::unposted::unposted;
use super::{Alert, AlertChannel, LOOK_BACK, MAX_ALERTS_PER_MESSAGE};
use crate::mutex::Mutex;
use crate::poller::{Next, Poll, Poller, Round, Schedule, Task};

/// Further alerts are dropped. One that is still raised is offered again within the hour.
const MAX_QUEUED: usize = 4_096;
const ATTEMPT_TIMEOUT: Duration = Duration::from_mins(1);

pub struct AlertSender {
    channel: Box<dyn AlertChannel>,
    clock: Arc<dyn Clock>,
    lookup_delay: Duration,
    poller: Poller,
    queue: Mutex<Vec<Alert>>,
    /// The lock is held from reading the channel until posting to it.
    unfinished: tokio::sync::Mutex<Option<Batch>>,
}

/// What has to be posted for the first alerts in the queue. It is kept until it is posted. If it
/// were worked out again after an unanswered post of a problem and its end, both would look new.
struct Batch {
    /// How many of the queued alerts it covers.
    alerts: usize,
    posts: Vec<(String, Text)>,
    markers_before: usize,
}

impl AlertSender {
    pub fn new(
        channel: impl AlertChannel,
        clock: Arc<dyn Clock>,
        tuning: &Tuning,
        secrets: &Secrets,
    ) -> (Arc<Self>, Task) {
        let sender = Arc::new(Self {
            channel: Box::new(channel),
            clock,
            lookup_delay: tuning.lookup_delay,
            poller: Poller::new("Posting to the operations channel", secrets),
            queue: Mutex::default(),
            unfinished: Default::default(),
        });
        let schedule = Schedule::on_demand(BackOff::of_calls(tuning));
        let task = sender.poller.task(schedule, sender.clone());
        (sender, task)
    }

    pub fn offer(&self, alert: Alert) {
        let mut queue = self.queue.lock();
        let last = queue.iter().rfind(|queued| queued.subject == alert.subject);
        if last.is_none_or(|last| last.is_raised != alert.is_raised) && queue.len() < MAX_QUEUED {
            queue.push(alert);
            self.poller.wake();
        }
    }

    /// Makes one attempt, without delay.
    pub async fn flush(&self) -> Result<(), Failure> {
        let mut unfinished = self.unfinished.lock().await;
        let mut markers = self.channel.markers(self.clock.now() - LOOK_BACK).await?;
        if let Some(batch) = &*unfinished {
            self.post_rest(batch, &mut markers).await?;
        }
        let alerts = self.queue.lock().clone();
        let posts = unposted(&alerts, markers.clone());
        let batch = Batch { alerts: alerts.len(), posts, markers_before: markers.len() };
        self.post_rest(unfinished.insert(batch), &mut markers).await?;
        *unfinished = None;
        Ok(())
    }

    /// Posts the part of the batch that the channel does not have yet.
    async fn post_rest(&self, batch: &Batch, markers: &mut Vec<String>) -> Result<(), Failure> {
        let posted = markers.len().saturating_sub(batch.markers_before);
        let rest = batch.posts.get(posted..).unwrap_or_default();
        for message in rest.chunks(MAX_ALERTS_PER_MESSAGE) {
            self.channel.post(message).await?;
        }
        markers.extend(rest.iter().map(|(marker, _)| marker.clone()));
        self.queue.lock().drain(..batch.alerts);
        Ok(())
    }
}

#[async_trait]
impl Poll for Arc<AlertSender> {
    async fn round(&mut self) -> Result<Round, Failure> {
        if !self.queue.lock().is_empty() {
            // An unanswered post, even one by the previous process, needs time to show in the
            // channel. Alerts that come meanwhile share the message.
            sleep(self.lookup_delay).await;
            let flushed = timeout(ATTEMPT_TIMEOUT, self.flush()).await;
            flushed.map_err(|_| Failure::unknown(text!(alerts_chat_silent)))??;
        }
        Ok(Next::AfterInterval.into())
    }
}
