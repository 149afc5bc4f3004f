//! Triggers that fire at set times.

use std::time::Duration;

use serde_json::json;
use tollgate_events::Timestamp;

use super::{Armed, Firing, On};
use crate::Policy;
use crate::times::{MAX_MADE_UP, Times};

/// A time that is noticed later than this has been missed.
const GRACE: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(in crate::pipeline) enum Missed {
    Skip,
    /// One run for all of them.
    Once,
    All,
}

pub struct Schedule<'a> {
    armed: Armed<'a>,
    times: &'a Times,
    missed: Missed,
}

impl<'a> Schedule<'a> {
    pub(super) fn of(armed: Armed<'a>) -> Option<Self> {
        let On::Clock(times, missed) = &armed.trigger.on else { return None };
        Some(Self { armed, times, missed: *missed })
    }

    pub fn is_enabled(&self) -> bool {
        self.armed.installed.enabled
    }

    /// The name under which its last time is kept. A changed schedule starts afresh.
    pub fn cursor(&self) -> String {
        let Armed { installed, trigger } = self.armed;
        format!("clock/{}/{}/{}", installed.template.name(), trigger.step, self.times)
    }

    pub fn next(&self, last: Timestamp) -> Option<Timestamp> {
        self.times.next(last)
    }

    /// The runs for its times after `last`, and the new `last`. A pipeline that needs a repository
    /// runs once for each that it is for.
    pub fn due(
        &self,
        last: Timestamp,
        now: Timestamp,
        policy: &Policy,
    ) -> (Vec<Firing>, Timestamp) {
        let times = self.times.latest(last, now);
        let latest = times.first().copied().unwrap_or(last);
        let count = match self.missed {
            Missed::Skip => usize::from(now.since(latest) <= GRACE),
            Missed::Once => 1,
            Missed::All => MAX_MADE_UP,
        };
        let is_for_each = self.armed.installed.template.needs_repo()
            && self.armed.trigger.keys.get("repo").is_none();
        let mut repos = Vec::from_iter(self.armed.repos(policy).filter(|_| is_for_each).map(Some));
        repos.extend(repos.is_empty().then_some(None));
        let runs = times.into_iter().take(count).rev().flat_map(|time| {
            repos.iter().filter_map(move |repo| {
                let key = format!("{}/{}", time.0, repo.map_or("", |repo| &repo.name));
                let event = json!({ "time": time.to_string() });
                let mut firing = self.armed.fire(&key, event, *repo, None, policy)?;
                firing.start.occurred_at = Some(time);
                Some(firing)
            })
        });
        (runs.collect(), latest)
    }
}
