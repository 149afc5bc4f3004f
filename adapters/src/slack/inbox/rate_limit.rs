//! How often one person may act. Their minute starts with their first action.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use tokio::time::Instant;
use tollgate_workflows::{Text, text};

use crate::mutex::Mutex;

const MAX_ACTIONS_PER_MINUTE: u32 = 60;
const MINUTE: Duration = Duration::from_secs(60);
/// Past this many within a minute, the earliest are forgotten early.
const MAX_PEOPLE: usize = 100_000;

#[derive(Default)]
pub(super) struct RateLimiter(Mutex<Minutes>);

#[derive(Default)]
struct Minutes {
    /// By person: when the minute began, and the actions in it.
    running: BTreeMap<String, (Instant, u32)>,
    oldest_first: VecDeque<String>,
}

#[derive(Debug, PartialEq)]
pub(super) struct RateLimited {
    wait_secs: u64,
    /// How many actions have been refused in this minute, with this one.
    pub(super) refusals: u32,
}

impl RateLimited {
    pub(super) fn text(&self) -> Text {
        text!(slack_too_fast, limit = MAX_ACTIONS_PER_MINUTE, seconds = self.wait_secs)
    }
}

impl RateLimiter {
    pub(super) fn admit(&self, person: &str, now: Instant) -> Result<(), RateLimited> {
        let mut minutes = self.0.lock();
        let Minutes { running, oldest_first } = &mut *minutes;
        while let Some(over) = oldest_first.pop_front_if(|oldest| {
            running.len() >= MAX_PEOPLE
                || running.get(oldest).is_none_or(|(began, _)| now >= *began + MINUTE)
        }) {
            running.remove(&over);
        }
        let (began, actions) = running.entry(person.into()).or_insert_with(|| {
            oldest_first.push_back(person.into());
            (now, 0)
        });
        *actions = actions.saturating_add(1);
        let wait_secs = (*began + MINUTE - now).as_secs_f64().ceil() as u64;
        match actions.saturating_sub(MAX_ACTIONS_PER_MINUTE) {
            0 => Ok(()),
            refusals => Err(RateLimited { wait_secs, refusals }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_lasts_to_the_end_of_that_persons_minute() {
        let (limiter, start) = (RateLimiter::default(), Instant::now());
        let at = |secs| start + Duration::from_secs(secs);
        assert!((0..60).all(|_| limiter.admit("U1", start).is_ok()));
        assert_eq!(limiter.admit("U1", at(45)), Err(RateLimited { wait_secs: 15, refusals: 1 }));
        assert_eq!((limiter.admit("U2", at(45)), limiter.admit("U1", at(60))), (Ok(()), Ok(())));
    }

    #[test]
    fn only_so_many_people_are_remembered_and_only_for_a_minute() {
        let (limiter, start) = (RateLimiter::default(), Instant::now());
        let remembered = || limiter.0.lock().running.len();
        assert!((0..MAX_PEOPLE + 9).all(|n| limiter.admit(&n.to_string(), start).is_ok()));
        assert_eq!(remembered(), MAX_PEOPLE);
        assert_eq!((limiter.admit("U1", start + MINUTE), remembered()), (Ok(()), 1));
    }
}
