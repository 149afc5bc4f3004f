//! Whether an outside service can be used at all: the last verdict, from work or from a ping.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tollgate_core::effect::{Failure, Health, Outage};
use tollgate_core::{Text, duration, text};
use tollgate_events::run::FailureKind;

use crate::adapter::PortConfig;

const PING_TIMEOUT: Duration = Duration::from_secs(15);
/// Doubles while the service stays down, since some lock out whoever keeps sending a wrong key.
const FIRST_REST_WHILE_DOWN: Duration = Duration::from_secs(2);

pub struct Service {
    part: &'static str,
    name: Text,
    health: Arc<dyn Health>,
    verdict: watch::Sender<Verdict>,
    doubt: Notify,
}

#[derive(PartialEq)]
enum Verdict {
    Unchecked,
    Up,
    Down(Text),
    /// Work was refused. A ping that gets through may just not need what is missing.
    Refused(Outage, Text),
}

impl Service {
    pub(crate) fn of(config: &PortConfig) -> Option<Self> {
        Some(Self {
            part: config.health.part()?,
            name: config.name.clone(),
            health: config.health.clone(),
            verdict: watch::Sender::new(Verdict::Unchecked),
            doubt: Notify::new(),
        })
    }

    pub fn part(&self) -> &'static str {
        self.part
    }

    /// Why it cannot be used, if it cannot. This asks nobody.
    pub fn verdict(&self) -> Result<(), Text> {
        match &*self.verdict.borrow() {
            Verdict::Unchecked => Err(text!(runtime_unchecked, service = &self.name)),
            Verdict::Up => Ok(()),
            Verdict::Down(why) | Verdict::Refused(_, why) => Err(why.clone()),
        }
    }

    /// Whether a ping has to get through before work is worth trying again.
    pub(crate) fn is_down(&self) -> bool {
        matches!(*self.verdict.borrow(), Verdict::Down(_))
    }

    /// Whether it is up, or `None` while there is no use in trying it.
    pub(crate) fn readiness(&self) -> Option<bool> {
        match *self.verdict.borrow() {
            Verdict::Up => Some(true),
            Verdict::Refused(..) => Some(false),
            Verdict::Unchecked | Verdict::Down(_) => None,
        }
    }

    /// Returns at the next change of the verdict from now on.
    pub(crate) fn changed(&self) -> impl Future<Output = ()> + use<> {
        let mut verdicts = self.verdict.subscribe();
        async move { drop(verdicts.changed().await) }
    }

    /// Returns once there is a verdict.
    pub async fn checked(&self) {
        let _ = self.verdict.subscribe().wait_for(|it| !matches!(it, Verdict::Unchecked)).await;
    }

    /// Pings it now and at this interval, and sooner while it is down or in doubt.
    pub async fn keep_checking(self: Arc<Self>, every: Duration) {
        let mut rest = FIRST_REST_WHILE_DOWN;
        loop {
            self.ping().await;
            if self.verdict().is_ok() {
                rest = FIRST_REST_WHILE_DOWN;
                let _ = timeout(every, self.doubt.notified()).await;
            }
            if self.verdict().is_err() {
                sleep(rest.min(every)).await;
                rest = rest.saturating_mul(2);
            }
        }
    }

    /// Takes the outcome of an attempt. A failure of that one request says nothing of the rest.
    pub(crate) fn note(&self, failure: Option<&Failure>) {
        match failure {
            None => self.set(Verdict::Up),
            Some(Failure { outage: Some(outage), message, .. }) => {
                self.set(match outage {
                    Outage::Access => Verdict::Down(message.clone()),
                    Outage::Key | Outage::Quota => Verdict::Refused(*outage, message.clone()),
                });
                self.doubt();
            }
            Some(_) => {}
        }
    }

    /// After an attempt has timed out: a ping tells a slow request from a silent service.
    pub(crate) fn doubt(&self) {
        self.doubt.notify_one();
    }

    async fn ping(&self) {
        let silent = |_| {
            let message =
                text!(runtime_no_answer, service = &self.name, time = duration(PING_TIMEOUT));
            Err(Failure::unknown(message).because_of(Outage::Access))
        };
        let answer = timeout(PING_TIMEOUT, self.health.ping()).await.unwrap_or_else(silent);
        let trouble = answer.err().filter(|failure| failure.outage.is_some());
        let is_refused = trouble.as_ref().is_some_and(|it| it.kind == FailureKind::Permanent);
        let stands = match *self.verdict.borrow() {
            Verdict::Refused(outage, _) => outage == Outage::Quota || !is_refused,
            _ => false,
        };
        if !stands {
            self.set(trouble.map_or(Verdict::Up, |failure| Verdict::Down(failure.message)));
        }
    }

    fn set(&self, verdict: Verdict) {
        self.verdict.send_if_modified(|before| {
            let is_news = *before != verdict;
            *before = verdict;
            is_news
        });
    }
}
