//! A sum over all pairs, by which the two copies are compared without holding either in memory.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::snapshot::{Snapshot, page};
use crate::log::mirror::{Mirror, ReplaySummary, Step};
use crate::log::{LogError, SledStore, keys};

/// The last value of each key in the tails has to be remembered. Long tails are read several times,
/// each time for a share of the keys.
const TAIL_BYTES_PER_PASS: u64 = 32 << 20;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Fingerprint(u64);

impl Fingerprint {
    pub(super) fn of_snapshot(snapshot: Snapshot) -> Result<Self, LogError> {
        let mut sum = Self::default();
        for frame in snapshot {
            frame?.writes.iter().for_each(|(key, value)| sum.add(hash_pair(key, value.as_deref())));
        }
        Ok(sum)
    }

    /// Sums a file that nobody writes to.
    pub(super) fn of_sled(sled: &SledStore) -> Result<Self, LogError> {
        let (mut sum, mut from) = (Self::default(), Vec::new());
        while from != keys::END {
            let (pairs, next) = page(sled, &from)?;
            pairs.iter().for_each(|(key, value)| sum.add(hash_pair(key, Some(value))));
            from = next;
        }
        Ok(sum)
    }

    /// Sums what the mirror held after the commit with the number `until`.
    pub(super) fn of_mirror(
        mirror: &Mirror,
        until: u64,
    ) -> Result<(Self, ReplaySummary), LogError> {
        let passes = 1 + mirror.tail_bytes() / TAIL_BYTES_PER_PASS;
        let (mut sum, mut summary) = (Self::default(), ReplaySummary::default());
        for pass in 0..passes {
            let share = |step, each: &mut dyn FnMut(u64, u64)| {
                let Step::Frame(frame) = step else { return Ok(()) };
                for (key, value) in frame.writes.iter().filter(|it| hash(it.0) % passes == pass) {
                    each(hash(key), hash_pair(key, value.as_deref()));
                }
                Ok(())
            };
            let (mut latest, head) = (BTreeMap::new(), mirror.base_stamp());
            summary = mirror.replay_tails(
                ReplaySummary { head, ..ReplaySummary::default() },
                until,
                &mut |step| share(step, &mut |key, pair| _ = latest.insert(key, pair)),
            )?;
            let base = mirror.replay_base(&mut |step| {
                share(step, &mut |key, pair| {
                    sum.add(if latest.contains_key(&key) { 0 } else { pair })
                })
            })?;
            latest.into_values().for_each(|pair| sum.add(pair));
            summary.has_gap |= base.has_gap;
            summary.is_damaged |= base.is_damaged;
        }
        Ok((sum, summary))
    }

    fn add(&mut self, hash: u64) {
        self.0 = self.0.wrapping_add(hash);
    }
}

/// A removed key counts for nothing.
pub(super) fn hash_pair(key: &[u8], value: Option<&[u8]>) -> u64 {
    value.map_or(0, |value| hash((key, value)))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
