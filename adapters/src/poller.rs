//! The one loop for background work that is no effect, and that the dispatcher therefore does not
//! retry: run a round, wait, and back off after a failure.
//!
//! It spawns nothing and reads only tokio's clock, so the simulator runs it on virtual time.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{Notify, watch};
use tokio::task::yield_now;
use tokio::time::{Instant, sleep, timeout};
use tollgate_actors::BackOff;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::{Secrets, Text, english};

/// A poller's loop. It does nothing until the caller spawns it, and stops when it is dropped.
pub type Task = BoxFuture<'static, ()>;

#[async_trait]
pub trait Poll: Send + 'static {
    /// After an error, the poller backs off, and no wake-up shortens that pause.
    async fn round(&mut self) -> Result<Round, Failure>;
}

pub struct Round {
    pub next: Next,
    /// A failure of one part of the work. It is reported, but it does not delay the other parts.
    pub partial_failure: Option<Failure>,
}

/// When the next round runs, unless [`Poller::wake`] brings it forward.
#[derive(Clone, Copy, Debug)]
pub enum Next {
    Now,
    /// The interval is still the longest wait. So a round that derives this time from the wall
    /// clock, which can jump, gets to correct it.
    At(Instant),
    AfterInterval,
    /// The task ends.
    Never,
}

pub struct Schedule {
    /// With `Duration::MAX`, the poller waits until it is woken.
    pub interval: Duration,
    pub back_off: BackOff,
    /// This limits the back-off, but not a pause that the service asks for.
    pub max_back_off: Duration,
}

/// The outcome of the last round.
#[derive(Clone, Debug, PartialEq)]
pub enum PollStatus {
    /// No round has ended yet.
    Unknown,
    Working,
    /// The text holds no secret.
    Failing(Text),
}

/// Clones refer to the same poller.
#[derive(Clone)]
pub struct Poller(Arc<Shared>);

struct Shared {
    name: String,
    secrets: Secrets,
    wake_up: Notify,
    status: watch::Sender<PollStatus>,
}

impl From<Next> for Round {
    fn from(next: Next) -> Self {
        Self { next, partial_failure: None }
    }
}

impl Schedule {
    pub fn every(interval: Duration, back_off: BackOff) -> Self {
        Self { interval, back_off, max_back_off: Duration::MAX }
    }

    pub fn on_demand(back_off: BackOff) -> Self {
        Self::every(Duration::MAX, back_off)
    }

    fn pause_after(&mut self, failure: &Failure) -> Duration {
        let longest = self.max_back_off.max(failure.retry_after.unwrap_or_default());
        self.back_off.after(failure).min(longest)
    }
}

impl Poller {
    /// `name` is the subject of the sentences in the log, such as "Triage's sweep of acme/shop".
    pub fn new(name: impl Into<String>, secrets: &Secrets) -> Self {
        Self(Arc::new(Shared {
            name: name.into(),
            secrets: secrets.clone(),
            wake_up: Notify::new(),
            status: watch::Sender::new(PollStatus::Unknown),
        }))
    }

    /// If a round is running, another follows it, because it may have missed the new work.
    pub fn wake(&self) {
        self.0.wake_up.notify_one();
    }

    pub fn status(&self) -> PollStatus {
        self.0.status.borrow().clone()
    }

    /// The first round runs at once.
    pub fn task(&self, schedule: Schedule, work: impl Poll) -> Task {
        self.clone().run(schedule, Box::new(work)).boxed()
    }

    async fn run(self, mut schedule: Schedule, mut work: Box<dyn Poll>) {
        loop {
            let Round { next, partial_failure } = match work.round().await {
                Ok(round) => round,
                Err(failure) => {
                    let pause = schedule.pause_after(&failure);
                    self.report_failure(&failure, Some(pause));
                    sleep(pause).await;
                    continue;
                }
            };
            schedule.back_off.reset();
            match partial_failure {
                Some(failure) => self.report_failure(&failure, None),
                None => self.report_success(),
            }
            let wait = match next {
                Next::Now => {
                    yield_now().await;
                    continue;
                }
                Next::At(time) => time.saturating_duration_since(Instant::now()),
                Next::AfterInterval => schedule.interval,
                Next::Never => return,
            };
            let _ = timeout(wait.min(schedule.interval), self.0.wake_up.notified()).await;
        }
    }

    /// A failure is logged again only if its reason has changed.
    fn report_failure(&self, failure: &Failure, pause: Option<Duration>) {
        let mut reason = failure.message.clone();
        for value in reason.values_mut() {
            *value = self.0.secrets.redact(value);
        }
        let status = PollStatus::Failing(reason.clone());
        if self.0.status.send_replace(status.clone()) != status {
            let pause = pause.map(humantime::format_duration);
            let next_try = pause.map(|it| format!(" The next try is in {it}.")).unwrap_or_default();
            tracing::warn!("{} has failed. {}{next_try}", self.0.name, english(&reason));
        }
    }

    fn report_success(&self) {
        if let PollStatus::Failing(_) = self.0.status.send_replace(PollStatus::Working) {
            tracing::info!("{} works again.", self.0.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use tokio::sync::mpsc;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    struct Script(VecDeque<Result<Round, Failure>>, mpsc::UnboundedSender<Instant>);

    #[async_trait]
    impl Poll for Script {
        async fn round(&mut self) -> Result<Round, Failure> {
            self.1.send(Instant::now()).unwrap();
            self.0.pop_front().unwrap_or(Ok(Next::Never.into()))
        }
    }

    fn schedule() -> Schedule {
        Schedule::every(60 * SECOND, BackOff::of_polls(SECOND))
    }

    fn failure() -> Result<Round, Failure> {
        Err(Failure::unknown("503".into()))
    }

    /// Gives the second of virtual time at which each round began.
    async fn rounds<const N: usize>(
        poller: &Poller,
        schedule: Schedule,
        script: [Result<Round, Failure>; N],
    ) -> Vec<u64> {
        let (start, (sender, mut times)) = (Instant::now(), mpsc::unbounded_channel());
        poller.task(schedule, Script(script.into(), sender)).await;
        std::iter::from_fn(|| Some((times.try_recv().ok()? - start).as_secs())).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_round_says_when_the_next_one_runs() {
        let at = |seconds: u32| Next::At(Instant::now() + seconds * SECOND);
        let script = [Next::Now, at(5), Next::AfterInterval, at(1_000), at(0)];
        let poller = Poller::new("It", &Secrets::default());
        let began = rounds(&poller, schedule(), script.map(|next| Ok(next.into()))).await;
        assert_eq!(began, [0, 0, 5, 65, 125, 125]);
    }

    #[tokio::test(start_paused = true)]
    async fn pauses_grow_up_to_their_limit_and_last_as_long_as_the_service_asks() {
        let limited = Err(Failure::rate_limited("429".into(), Some(100 * SECOND)));
        let script = [failure(), failure(), failure(), limited, Ok(Next::Now.into()), failure()];
        let schedule = Schedule { max_back_off: 3 * SECOND, ..schedule() };
        let poller = Poller::new("It", &Secrets::default());
        assert_eq!(rounds(&poller, schedule, script).await, [0, 1, 3, 6, 106, 106, 107]);
        assert_eq!(poller.status(), PollStatus::Working);
    }

    #[tokio::test(start_paused = true)]
    async fn a_wake_up_shortens_one_interval_and_no_back_off() {
        let poller = Poller::new("It", &Secrets::default());
        poller.wake();
        let script = [failure(), Ok(Next::AfterInterval.into()), Ok(Next::AfterInterval.into())];
        assert_eq!(rounds(&poller, schedule(), script).await, [0, 1, 1, 61]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_partial_failure_is_reported_without_secrets_and_delays_nothing() {
        let secrets = Secrets::new([("TOKEN".into(), "dummy-token-1234".into())]);
        let poller = Poller::new("It", &secrets);
        assert_eq!(poller.status(), PollStatus::Unknown);
        let partial_failure = Some(Failure::permanent("Refused dummy-token-1234".into()));
        let round = |next| Ok(Round { next, partial_failure: partial_failure.clone() });
        assert_eq!(
            rounds(&poller, schedule(), [round(Next::Now), round(Next::Never)]).await,
            [0, 0]
        );
        let PollStatus::Failing(reason) = poller.status() else { panic!("it is not reported") };
        let reason = english(&reason);
        assert!(reason.starts_with("Refused") && !reason.contains("dummy"), "{reason}");
    }
}
