//! Staying within a rate limit by its headers, so that the service need not refuse anything.

use std::collections::BTreeMap;
use std::time::Duration;

use http::HeaderMap;
use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::mutex::Mutex;

/// A limit for each minute is waited out. A longer wait is the dispatcher's, which tells people.
const MAX_WAIT: Duration = Duration::from_secs(65);
/// The longest that any service counts over, in case a header or a clock is wrong.
const MAX_WINDOW: Duration = Duration::from_hours(1);

/// By the service's origin and the account whose calls are counted.
#[derive(Default)]
pub(super) struct RateLimits {
    counts: Mutex<BTreeMap<String, Count>>,
    answered: Notify,
}

#[derive(Default)]
struct Count {
    window: Option<Window>,
    under_way: u64,
}

#[derive(Clone, Copy)]
struct Window {
    limit: u64,
    remaining: u64,
    /// As the service wrote it, which tells one window from the next.
    reset: u64,
    ends: Instant,
}

/// A call that is under way, and so may not be in the service's count yet.
pub(super) struct Permit<'a> {
    limits: &'a RateLimits,
    key: &'a str,
}

impl RateLimits {
    /// Waits until a call may be made. The error is a wait that is too long for that.
    pub(super) async fn permit<'a>(&'a self, key: &'a str) -> Result<Permit<'a>, Duration> {
        loop {
            let answered = self.answered.notified();
            let Window { remaining, ends, .. } = {
                let mut counts = self.counts.lock();
                let count = counts.entry(key.into()).or_default();
                let window = count.window.map(Window::as_of_now);
                match window.filter(|window| window.remaining <= count.under_way) {
                    Some(used_up) => used_up,
                    None => {
                        count.under_way += 1;
                        return Ok(Permit { limits: self, key });
                    }
                }
            };
            let wait = ends - Instant::now();
            if remaining == 0 && wait > MAX_WAIT {
                return Err(wait);
            }
            // A call that is under way may turn out to be free, as an unchanged answer is.
            let _ = timeout_at(ends, answered).await;
        }
    }
}

impl Permit<'_> {
    pub(super) fn note(self, headers: &HeaderMap) {
        let Some(mut window) = Window::of(headers) else { return };
        if let Some(count) = self.limits.counts.lock().get_mut(self.key) {
            // Answers can overtake each other.
            if let Some(known) = count.window.filter(|known| known.reset == window.reset)
                && known.ends > Instant::now()
            {
                window.remaining = window.remaining.min(known.remaining);
            }
            count.window = Some(window);
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if let Some(count) = self.limits.counts.lock().get_mut(self.key) {
            count.under_way -= 1;
        }
        self.limits.answered.notify_waiters();
    }
}

impl Window {
    fn of(headers: &HeaderMap) -> Option<Self> {
        let (remaining, reset) = (number(headers, "remaining")?, number(headers, "reset")?);
        let limit = number(headers, "limit").filter(|limit| *limit > 0).unwrap_or(u64::MAX);
        Some(Self { limit, remaining, reset, ends: Instant::now() + time_left(headers, reset) })
    }

    /// Once it has ended, the whole limit remains until an answer tells of the next window.
    fn as_of_now(self) -> Self {
        let now = Instant::now();
        if self.ends > now {
            self
        } else {
            Self { remaining: self.limit, ends: now + MAX_WAIT, ..self }
        }
    }
}

/// How long it is until the limit is renewed, if these headers say that it is used up.
pub(super) fn until_reset(headers: &HeaderMap) -> Option<Duration> {
    let reset = number(headers, "reset").filter(|_| number(headers, "remaining") == Some(0))?;
    Some(time_left(headers, reset))
}

/// GitHub and Plane start the names with `x-`, and GitLab does not.
fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    let value =
        headers.get(format!("x-ratelimit-{name}")).or(headers.get(format!("ratelimit-{name}")));
    value?.to_str().ok()?.parse().ok()
}

fn time_left(headers: &HeaderMap, reset: u64) -> Duration {
    // By the service's own clock, in case this machine's is wrong.
    let parser = jiff::fmt::rfc2822::DateTimeParser::new();
    let now = headers.get("date").and_then(|date| parser.parse_timestamp(date).ok());
    let now = now.unwrap_or_else(Timestamp::now).as_second().unsigned_abs();
    let seconds = match reset {
        seconds_left @ ..1_000_000_000 => seconds_left,
        at @ ..1_000_000_000_000 => at.saturating_sub(now),
        at_millisecond => (at_millisecond / 1_000).saturating_sub(now),
    };
    Duration::from_secs(seconds + 1).min(MAX_WINDOW)
}
