//! Times that recur, and times on the wall.

use std::fmt;
use std::time::Duration;

use croner::Cron;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use tollgate_events::Timestamp;

use crate::markdown::clip;
use crate::{Text, text};

/// The most missed times that are looked at.
pub(crate) const MAX_MADE_UP: usize = 100;

#[derive(Debug)]
pub(crate) enum Times {
    Cron(Box<Cron>, TimeZone),
    /// From when Tollgate first saw the trigger.
    Every(Duration),
}

impl Times {
    /// An error comes with the name of the key at fault.
    pub(crate) fn cron(pattern: &str, zone: &str) -> Result<Self, (&'static str, Text)> {
        let zone = time_zone(zone).map_err(|problem| ("timezone", problem))?;
        let cron = pattern.parse().map_err(|error: croner::errors::CronError| {
            ("cron", text!(time_bad_cron, detail = error.to_string()))
        })?;
        let times = Self::Cron(Box::new(cron), zone);
        match times.next(Timestamp(0)) {
            Some(_) => Ok(times),
            None => Err(("cron", text!(time_cron_never))),
        }
    }

    pub(crate) fn next(&self, last: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Every(every) => Some(last + *every),
            Self::Cron(cron, zone) => {
                unzoned(&cron.find_next_occurrence(&zoned(last, zone)?, false).ok()?)
            }
        }
    }

    /// Its last times after `last` and up to `now`, the latest first.
    pub(crate) fn latest(&self, last: Timestamp, now: Timestamp) -> Vec<Timestamp> {
        match self {
            _ if self.next(last).is_none_or(|next| next > now) => Vec::new(),
            Self::Every(every) => {
                let every = every.as_millis() as u64;
                let passed = (now.0 - last.0) / every;
                let counts = (1..=passed).rev().take(MAX_MADE_UP);
                counts.map(|count| Timestamp(last.0 + count * every)).collect()
            }
            // Forwards, since only that way does the library settle the hours that a change of the
            // clocks skips or repeats. Years of missed minutes are not walked through.
            Self::Cron(cron, zone) => {
                let before =
                    zoned(now, zone).and_then(|now| cron.iter_before(now).nth(MAX_MADE_UP));
                let from =
                    before.as_ref().and_then(unzoned).map_or(last, |before| before.max(last));
                let times = std::iter::successors(self.next(from), |time| self.next(*time));
                let mut times = Vec::from_iter(times.take_while(|time| *time <= now));
                times.reverse();
                times
            }
        }
    }
}

fn time_zone(name: &str) -> Result<TimeZone, Text> {
    TimeZoneDatabase::bundled()
        .get(name)
        .map_err(|_| text!(time_no_zone, name = Text::code(clip(name, 60))))
}

/// From a time on the wall, such as `2027-01-31T09:00`.
pub(crate) fn read_local(time: &str, zone: &str) -> Result<Timestamp, Text> {
    let unreadable = || text!(time_not_local, time = Text::code(clip(time, 60)));
    let zoned = time_zone(zone)?.to_timestamp(time.parse().map_err(|_| unreadable())?);
    zoned.ok().and_then(from_jiff).ok_or_else(unreadable)
}

/// As in `Sunday 2027-01-31 09:00 Asia/Seoul`.
pub(crate) fn local(time: Timestamp, zone: &str) -> Text {
    let Some(it) = time_zone(zone).ok().and_then(|zone| zoned(time, &zone)) else {
        return time.into();
    };
    let [date, time] = ["%F", "%R"].map(|format| it.strftime(format).to_string());
    let weekday = u64::from(it.weekday().to_monday_one_offset().unsigned_abs());
    text!(local_time, weekday, date, time, zone)
}

fn zoned(time: Timestamp, zone: &TimeZone) -> Option<jiff::ZonedDateTime> {
    let whole_seconds = i64::try_from(time.0 - time.0 % 1_000).ok()?;
    Some(jiff::Timestamp::from_millisecond(whole_seconds).ok()?.to_zoned_datetime(zone.clone()))
}

fn unzoned(time: &jiff::ZonedDateTime) -> Option<Timestamp> {
    from_jiff(time.timestamp())
}

fn from_jiff(time: jiff::Timestamp) -> Option<Timestamp> {
    time.as_millisecond().try_into().ok().map(Timestamp)
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cron(cron, zone) => {
                write!(f, "cron {cron} {}", zone.iana_name().unwrap_or("UTC"))
            }
            Self::Every(every) => write!(f, "every {}", humantime::format_duration(*every)),
        }
    }
}

/// With `Z` or an offset, as in `2026-01-31T12:00:00Z`.
pub(crate) fn parse(text: &str) -> Option<Timestamp> {
    Some(from_jiff(text.trim().parse().ok()?).unwrap_or(Timestamp(0)))
}
