//! Alerts that belong to no thread. The `sources` say what is wrong now. Each change is logged here
//! and handed to the sender, which posts it to the operations channel.
//!
//! To add a kind of alert, pass a function to [`Alerts::watch`].

pub(crate) mod sources;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};
use tollgate_adapters::alerts::{Alert, AlertSender};
use tollgate_adapters::slack::OpsChannel;
use tollgate_workflows::{Secrets, english};

use crate::config::Config;
use crate::wiring;

const OFFER_AGAIN_AFTER: Duration = Duration::from_hours(1);
const CHECK_EVERY: Duration = Duration::from_secs(5);
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Alerts {
    sender: Option<Arc<AlertSender>>,
    secrets: Secrets,
    check_every: Duration,
}

/// For each subject, this holds whether it was raised and when the sender was last told so.
type Offered = BTreeMap<String, (bool, Instant)>;

impl Alerts {
    pub(crate) fn start(config: &Config, channel: Option<OpsChannel>) -> Self {
        let secrets = config.policy.secrets.clone();
        let sender = channel.map(|channel| {
            let (sender, task) =
                AlertSender::new(channel, wiring::clock(), &config.tuning(), &secrets);
            tokio::spawn(task);
            sender
        });
        Self { sender, secrets, check_every: CHECK_EVERY.min(config.check_every()) }
    }

    /// `source` is asked every few seconds for all that holds at that moment. It may block.
    pub(crate) fn watch(&self, mut source: impl FnMut() -> Vec<Alert> + Send + 'static) {
        let alerts = self.clone();
        tokio::spawn(async move {
            let mut offered = Offered::new();
            while let Ok((found, back)) = spawn_blocking(move || (source(), source)).await {
                (offered, source) = (alerts.offer_changes(found, &offered), back);
                sleep(alerts.check_every).await;
            }
        });
    }

    /// Makes a single attempt at once, because the process is about to end.
    pub(crate) async fn send_before_exit(&self, alert: Alert) {
        if let Some(sender) = &self.sender {
            sender.offer(self.redacted(alert));
            let _ = timeout(EXIT_TIMEOUT, sender.flush()).await;
        }
    }

    fn offer_changes(&self, found: Vec<Alert>, offered: &Offered) -> Offered {
        let mut now = Offered::new();
        for alert in found.into_iter().map(|alert| self.redacted(alert)) {
            let before = offered.get(&alert.subject);
            match (before.is_some_and(|(was_raised, _)| *was_raised), alert.is_raised) {
                (false, true) => tracing::error!("Alert: {}", english(&alert.text)),
                (true, false) => tracing::info!("Alert: {}", english(&alert.text)),
                _ => {}
            }
            let unchanged = before.filter(|(was_raised, at)| {
                *was_raised == alert.is_raised && !(*was_raised && at.elapsed() > OFFER_AGAIN_AFTER)
            });
            now.insert(
                alert.subject.clone(),
                *unchanged.unwrap_or(&(alert.is_raised, Instant::now())),
            );
            if let (None, Some(sender)) = (unchanged, &self.sender) {
                sender.offer(alert);
            }
        }
        now
    }

    fn redacted(&self, mut alert: Alert) -> Alert {
        for value in alert.text.values_mut() {
            *value = self.secrets.redact(value);
        }
        alert
    }
}
