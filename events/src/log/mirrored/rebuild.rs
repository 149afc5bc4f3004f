//! Making a new sled file at opening, in place of one that is damaged or missing.

use std::collections::HashSet;

use super::fingerprint::hash_pair;
use super::loader::Loader;
use super::opening::{Opened, Opening, restored_now};
use crate::log::mirror::{Mirror, ReplaySummary, Step};
use crate::log::sled_file::{self, CopyExtent};
use crate::log::stamp::Stamp;
use crate::log::watermark::{self, Watermark};
use crate::log::{Batch, LogError, SledStore, chunks, keys};
use crate::record::to_bytes;
use crate::{Position, Seq};

/// What a damaged file still holds that the mirror has never had.
#[derive(Default)]
struct Salvage {
    /// The stamp of the mirror's base.
    base: Option<Stamp>,
    pairs: Batch,
    stamp: Option<Stamp>,
    position: Position,
}

impl Opening<'_> {
    pub(super) fn rebuild(&self, cause: &str) -> Result<Opened, LogError> {
        let summary = self.mirror.map(Mirror::summarize).transpose()?.unwrap_or_default();
        // A power cut takes the last writes from the mirror and the watermark, but not from sled.
        let in_file = sled_file::inspect(&self.data.log(), summary.head).latest;
        let known = self.watermark.stamp().into_iter().chain(in_file).max_by_key(|it| it.number);
        let has_all = |head: &Stamp| {
            let number = known.map_or(0, |known| known.number);
            !summary.has_gap && head.position >= self.watermark.position() && head.number >= number
        };
        let staging = self.data.stage()?;
        let mut loader = Loader::new(&staging)?;
        let whole = self.mirror.zip(summary.head.filter(has_all));
        let may_be_short = match whole {
            Some((mirror, head)) => {
                mirror.replay(head.number, &mut |step| loader.take(step))?;
                loader.finish(Some(head))?;
                self.repairs.log_rebuilt(cause);
                // The mirror is synced later than sled, so only the watermark shows that it has all.
                self.watermark.stamp().is_none_or(|watermark| watermark.number + 1 < head.number)
            }
            None => {
                self.merge(loader, summary, cause)?;
                self.repairs.log_salvaged(cause);
                false
            }
        };
        self.data.commit(staging)?;
        let sled = SledStore::open_again(&self.data.log()).map_err(super::beyond_repair)?;
        Ok(Opened { sled, may_be_short, is_salvaged: whole.is_none() })
    }

    /// Saves what either copy still holds. A pair that only sled has was written by a commit that
    /// the mirror has lost, so it goes into the mirror's last gap before sled's own end.
    fn merge(
        &self,
        mut loader: Loader,
        summary: ReplaySummary,
        cause: &str,
    ) -> Result<(), LogError> {
        if self.mirror.is_none() && self.watermark != Watermark::Missing {
            // With nothing to fill the loss, a backup may be the better choice, so a person decides.
            self.try_a_copy().map_err(|error| self.refusal(error, cause))?;
        }
        let (mut seen, mut gaps, mut number) = (HashSet::new(), Vec::new(), 0);
        self.replay(&mut |step| {
            match step {
                Step::Gap => gaps.push(number),
                Step::Frame(frame) => {
                    number = frame.stamp.number;
                    seen.extend(frame.writes.iter().map(|(key, it)| hash_pair(key, it.as_deref())));
                }
            }
            Ok(())
        })?;
        let mut salvage = self.salvage(&seen, &mut loader).map_err(|it| self.refusal(it, cause))?;

        let stamps = [summary.head, self.watermark.stamp(), salvage.stamp];
        let sled_end = salvage.stamp.or(self.watermark.stamp()).map_or(u64::MAX, |it| it.number);
        let is_past_the_mirror = sled_end > number
            || salvage.position > summary.head.map_or(Position(0), |it| it.position);
        let mut gaps_to_go = match is_past_the_mirror {
            true => usize::MAX,
            false => gaps.iter().filter(|after| **after <= sled_end).count(),
        };
        self.replay(&mut |step| match step {
            Step::Gap if gaps_to_go == 1 => loader.put(std::mem::take(&mut salvage.pairs)),
            Step::Gap => {
                gaps_to_go = gaps_to_go.saturating_sub(1);
                Ok(())
            }
            frame @ Step::Frame(_) => loader.take(frame),
        })?;
        if is_past_the_mirror {
            loader.put(salvage.pairs)?;
        }

        // No position is used twice, since a trigger's cursor may have passed one that is lost.
        let positions = stamps.iter().flatten().map(|stamp| stamp.position);
        let position =
            positions.chain([self.watermark.position()]).fold(salvage.position, Ord::max);
        let last = stamps.into_iter().flatten().max_by_key(|stamp| stamp.number);
        let last = last.unwrap_or(Stamp::of_new_log(position));
        reindex(&mut loader, position)?;
        loader.put(Batch::from([(keys::LAST_POSITION.into(), Some(to_bytes(&position)))]))?;
        loader.put(restored_now())?;
        let stamp = Stamp { number: last.number + 1, position, is_mirrored: false, ..last };
        loader.finish(Some(stamp)).map(drop)
    }

    /// Without a mirror, the pairs of the fullest copy that opens go straight into the new file.
    fn salvage(&self, seen: &HashSet<u64>, loader: &mut Loader) -> Result<Salvage, LogError> {
        let base = self.mirror.and_then(Mirror::base_stamp);
        let (mut salvage, mut refused) = (Salvage { base, ..Salvage::default() }, None);
        for extent in [CopyExtent::All, CopyExtent::WithoutSnapshot, CopyExtent::UpToFirstHole] {
            let direct = self.mirror.is_none().then_some(&mut *loader);
            let add = |copy: &SledStore| salvage.add(copy, seen, direct);
            match self.with_a_copy(extent, SledStore::open_to_salvage, add) {
                Ok(added) if self.mirror.is_none() => return added.map(|()| salvage),
                Ok(added) => added?,
                Err(error @ LogError::Damaged(_)) => refused = Some(error),
                Err(error) => return Err(error),
            }
        }
        refused.filter(|_| self.mirror.is_none()).map_or(Ok(salvage), Err)
    }

    fn replay(&self, each: &mut dyn FnMut(Step) -> Result<(), LogError>) -> Result<(), LogError> {
        self.mirror.iter().try_for_each(|mirror| mirror.replay(u64::MAX, each).map(drop))
    }

    fn refusal(&self, error: LogError, cause: &str) -> LogError {
        let LogError::Damaged(_) = error else { return error };
        let mirror = match self.trouble {
            Some(trouble) => format!("its mirror cannot be used. {trouble} Otherwise restore"),
            None => "it has no mirror. Restore".into(),
        };
        let accept = match self.watermark {
            Watermark::Missing => String::new(),
            Watermark::Unknown | Watermark::Unstamped(_) | Watermark::Stamped(_) => format!(
                ". To go on with what is left instead, delete {}",
                self.data.log().join(watermark::FILE_NAME).display()
            ),
        };
        LogError::store(format!(
            "its file is damaged ({cause}) and has been left as it is, and {mirror} a backup into \
             an empty folder with `tollgate restore`{accept}"
        ))
    }
}

impl Salvage {
    /// What an earlier copy has given stays, since that reached further.
    fn add(
        &mut self,
        copy: &SledStore,
        seen: &HashSet<u64>,
        mut direct: Option<&mut Loader>,
    ) -> Result<(), LogError> {
        let stamp = copy.stamp().ok().flatten();
        // The mirror has never had what was replaced or removed before its base was written.
        if stamp.zip(self.base).is_some_and(|(stamp, base)| stamp.number < base.number) {
            return Ok(());
        }
        self.stamp = self.stamp.or(stamp);
        self.position = self.position.max(copy.position().unwrap_or_default());
        let mut loaded = Ok(());
        copy.salvage(|(key, value)| {
            if key.starts_with(keys::RECORDS) {
                self.position = self.position.max(keys::position_in(&key).unwrap_or_default());
            }
            match &mut direct {
                Some(loader) if loaded.is_ok() => loaded = loader.put([(key, Some(value))].into()),
                None if !seen.contains(&hash_pair(&key, Some(&value))) => {
                    self.pairs.entry(key).or_insert(Some(value));
                }
                Some(_) | None => {}
            }
        });
        loaded
    }
}

/// Makes the indexes agree with the index entries, and the counts of chunks with the records. A lost commit
/// may have removed an entry, such as a claim, and neither copy shows what is not there.
fn reindex(loader: &mut Loader, position: Position) -> Result<(), LogError> {
    let log = loader.log(position)?;
    let mut writes = chunks::recount(&log)?;
    for pair in keys::DERIVED_INDEXES.into_iter().flat_map(|prefix| log.pairs(prefix)) {
        writes.insert(pair?.0, None);
    }
    for workflow in log.workflows(None) {
        let workflow = workflow?;
        // A workflow whose history page is damaged is named when it is next used.
        let (_, index_entries): (Seq, _) = log.head(workflow).ok().flatten().unwrap_or_default();
        writes.extend(index_entries.batch(workflow));
    }
    loader.put(writes)
}
