//! Reading all that the store held at one commit, while others follow. sled has no such view, so
//! the writer saves the value of each key that it changes before the snapshot has come to it.

use std::sync::{Arc, Mutex, Weak};

use super::{MirroredStore, WriteState, beyond_repair};
use crate::log::files::locked;
use crate::log::mirror::frame::{Frame, Part};
use crate::log::stamp::Stamp;
use crate::log::store::Pair;
use crate::log::{Batch, LogError, SledStore, Store, keys};

const PAIRS_PER_PAGE: usize = 256;

#[derive(Default)]
pub(super) struct Undo {
    /// The first key that the snapshot has yet to read.
    from: Vec<u8>,
    before: Batch,
}

/// It gives the frames of a base: the pages, and then the end.
pub(super) struct Snapshot<'a> {
    store: &'a MirroredStore,
    pub(super) stamp: Stamp,
    undo: Arc<Mutex<Undo>>,
    /// The next page's number, or `None` after the last frame.
    pages: Option<u64>,
}

impl MirroredStore {
    /// The snapshot must be read only after `state` is released.
    pub(super) fn snapshot(&self, state: &mut WriteState) -> Snapshot<'_> {
        let undo = Arc::default();
        state.snapshots.push(Arc::downgrade(&undo));
        Snapshot { store: self, stamp: state.stamp, undo, pages: Some(0) }
    }

    /// Saves the values that the writes replace, and so must be called before they are applied.
    pub(super) fn save_for_snapshots(
        &self,
        state: &mut WriteState,
        writes: &Batch,
    ) -> Result<(), LogError> {
        state.snapshots.retain(|undo| undo.strong_count() > 0);
        for undo in state.snapshots.iter().filter_map(Weak::upgrade) {
            let Undo { from, before } = &mut *locked(&undo);
            for (key, _) in writes.range(from.clone()..) {
                if before.contains_key(key) {
                    continue;
                }
                let get = || self.on_sled(|sled| sled.get(key));
                let value = match get() {
                    Err(LogError::Damaged(cause)) => {
                        self.repair(state, &cause).and_then(|()| get())
                    }
                    value => value,
                };
                before.insert(key.clone(), value.map_err(beyond_repair)?);
            }
        }
        Ok(())
    }
}

impl Snapshot<'_> {
    /// The store is read first: what has changed by then is in the undo by then.
    fn page(&self) -> Result<Option<Batch>, LogError> {
        let from = locked(&self.undo).from.clone();
        if from == keys::END {
            return Ok(None);
        }
        let (pairs, next) = self.store.read(|sled| page(sled, &from))?;
        let mut page: Batch = pairs.into_iter().map(|(key, value)| (key, Some(value))).collect();
        let mut undo = locked(&self.undo);
        let later = undo.before.split_off(&next);
        page.extend(std::mem::replace(&mut undo.before, later));
        page.retain(|_, value| value.is_some());
        undo.from = next;
        Ok(Some(page))
    }
}

impl Iterator for Snapshot<'_> {
    type Item = Result<Frame, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        let number = self.pages.take()?;
        Some(self.page().map(|page| {
            self.pages = page.is_some().then_some(number + 1);
            let part = if page.is_some() { Part::Page(number) } else { Part::End(number) };
            Frame { stamp: self.stamp, part, writes: page.unwrap_or_default() }
        }))
    }
}

/// Returns some pairs without the stamp, and the next key, which at the end is [`keys::END`].
pub(super) fn page(sled: &SledStore, from: &[u8]) -> Result<(Vec<Pair>, Vec<u8>), LogError> {
    let mut pairs = sled.scan(from, keys::END, PAIRS_PER_PAGE)?;
    // sled's cache counts a page only after many visits. With a scan alone, which visits each page
    // once, thousands of them would stay in memory.
    pairs.iter().try_for_each(|(key, _)| sled.get(key).map(drop))?;
    let last = pairs.get(PAIRS_PER_PAGE - 1);
    let next = last.map_or(keys::END.into(), |(key, _)| keys::after(key.clone()));
    pairs.retain(|(key, _)| key != keys::STAMP);
    Ok((pairs, next))
}
