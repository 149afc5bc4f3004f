//! Identifiers and quantities.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use uuid::Uuid;

macro_rules! counter {
    ($(#[$doc:meta])* $name:ident($int:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub $int);

        impl $name {
            pub fn next(self) -> Self {
                Self(self.0 + 1)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

counter!(
    /// A record's place in the whole log, from 1.
    Position(u64)
);
counter!(
    /// A record's place in its workflow, from 1.
    Seq(u32)
);
counter!(
    /// How many times a gate of one name has opened, from 1.
    Revision(u32)
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WorkflowId(pub Uuid);

/// Where the last group of an id begins, in bytes.
const TAIL: usize = 10;

impl WorkflowId {
    /// The same id, but with a last group that follows from `key`. If a restore makes Tollgate start
    /// the same thing again, the new workflow knows the markers of the lost one by that group.
    pub fn for_key(self, key: &str) -> Self {
        let mut bytes = self.0.into_bytes();
        bytes[TAIL..].copy_from_slice(&Digest::of(key).0[..16 - TAIL]);
        Self(Uuid::from_bytes(bytes))
    }

    /// What a workflow that was started again after a restore has in common with the lost one.
    pub fn last_group(&self) -> String {
        hex::encode(&self.0.as_bytes()[TAIL..])
    }

    /// When it was made.
    pub fn time(&self) -> Timestamp {
        Timestamp((self.0.as_u128() >> 80) as u64)
    }

    /// The id of its child with this number, which sorts among the ids made `now`.
    pub fn child(&self, ordinal: u32, now: Timestamp) -> Self {
        let digest = Digest::of(&format!("{}/{ordinal}", self.last_group()));
        let random = std::array::from_fn(|place| digest.0[place]);
        Self(uuid::Builder::from_unix_timestamp_millis(now.0, &random).into_uuid())
    }

    /// Whether it is, starts with or ends with this, in lower case.
    pub fn answers_to(&self, part: &str) -> bool {
        let id = self.to_string();
        !part.is_empty() && (id.starts_with(part) || id.ends_with(part))
    }
}

impl fmt::Display for WorkflowId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for WorkflowId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub u64);

const DAY_MS: u64 = 86_400_000;

impl Timestamp {
    /// Counted from the epoch, in UTC.
    pub fn day(self) -> u64 {
        self.0 / DAY_MS
    }

    /// The next 00:00 UTC.
    pub fn next_midnight(self) -> Self {
        Self((self.day() + 1).saturating_mul(DAY_MS))
    }

    /// That day as in `2026-01-31`.
    pub fn date_of(day: u64) -> String {
        Self(day.saturating_mul(DAY_MS)).to_string().chars().take(10).collect()
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(0) + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(span.as_millis()).unwrap_or(u64::MAX)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(0) + self.since(Self(0) + span)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const END_OF_9999_MS: u64 = 253_402_300_799_000;
        let time = UNIX_EPOCH + Duration::from_millis(self.0.min(END_OF_9999_MS));
        humantime::format_rfc3339_seconds(time).fmt(f)
    }
}

/// A SHA-256.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "hex")] pub [u8; 32]);

impl Digest {
    pub fn of(text: &str) -> Self {
        Self::of_bytes(text.as_bytes())
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Enough of it for a person to compare.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// Millionths of a US dollar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(pub u64);

impl Money {
    pub fn usd(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${:.4}", self.usd())
    }
}

/// What a budget counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub money: Money,
    /// Of the calls whose cost is unknown. `money` includes the estimates for them.
    pub tokens: u64,
}

impl Spent {
    pub fn reaches(self, cap: Self) -> bool {
        self.money >= cap.money || self.tokens >= cap.tokens
    }

    /// By how much it is more than `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            money: Money(self.money.0.saturating_sub(earlier.money.0)),
            tokens: self.tokens.saturating_sub(earlier.tokens),
        }
    }
}

impl Add for Spent {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { money: self.money + other.money, tokens: self.tokens.saturating_add(other.tokens) }
    }
}

impl fmt::Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if (1..10_000).contains(&self.money.0) { 4 } else { 2 };
        let dollars = format!("${:.decimals$}", self.money.usd());
        match (self.money.0, self.tokens) {
            (_, 0) => f.write_str(&dollars),
            (0, tokens) => write!(f, "{tokens} tokens of unknown price"),
            (_, tokens) => write!(f, "{dollars} (estimate, with {tokens} tokens of unknown price)"),
        }
    }
}
