//! The work in the background: syncing the mirror, checking both copies, and erasing removed text.

use std::io;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::loader::Loader;
use super::{MirroredStore, OldFiles};
use crate::log::files::{self, at, locked};
use crate::log::{Batch, LogError, Store, keys, set_aside, sled_file};

const TICK: Duration = Duration::from_secs(1);
/// A check is followed by a pause this many times as long, so that a large log costs no more CPU
/// than a small one.
const REST_AFTER_CHECK: u32 = 500;
/// The same for work that is owed, which may be failing again and again.
const REST_AFTER_WORK: u32 = 10;

pub struct Upkeep {
    /// The shortest time between two checks, and the time until the first.
    pub check_every: Duration,
    /// Removes what else belonged to workflows that have been removed.
    pub after_removal: Box<dyn Fn() -> Result<(), LogError> + Send + Sync>,
}

impl MirroredStore {
    /// Starts the threads that do this work for as long as the store is open.
    pub fn look_after(self: &Arc<Self>, upkeep: Upkeep) -> io::Result<()> {
        each_tick("mirror sync", Arc::downgrade(self), Self::sync_mirror)?;
        let (mut check_at, mut work_at) = (Instant::now() + upkeep.check_every, Instant::now());
        let mut earlier_removal = None;
        each_tick("log upkeep", Arc::downgrade(self), move |store| {
            let (began, removal) = (Instant::now(), store.get(keys::LAST_REMOVAL).ok().flatten());
            // Workflows are removed many at a time, and their text is erased once that has ended.
            let must_erase = removal.is_some() && removal == earlier_removal;
            earlier_removal = removal;
            let is_owed = locked(&store.writing).owed.is_some();
            // An error that concerns either copy is kept by the store. Any other is tried again.
            if began >= check_at {
                on_a_new_thread(|| store.check());
                check_at =
                    Instant::now() + upkeep.check_every.max(began.elapsed() * REST_AFTER_CHECK);
            } else if began >= work_at && (must_erase || is_owed) {
                on_a_new_thread(|| match is_owed {
                    true => store.compare_and_mend(),
                    false => store.erase_removed(&upkeep.after_removal),
                });
                work_at = Instant::now() + began.elapsed() * REST_AFTER_WORK;
            }
        })
    }

    /// Writes both copies again, since their files keep the text of removed records, and deletes
    /// the copies that were set aside. Where that cannot be done yet, it stays owed.
    pub fn erase_removed(&self, also: &dyn Fn() -> Result<(), LogError>) -> Result<(), LogError> {
        let _turn = locked(&self.upkeep);
        let Some(removal) = self.get(keys::LAST_REMOVAL)? else { return Ok(()) };
        let sled_bytes = files::size(&self.data.log().join(sled_file::NAME));
        if !files::has_room(self.data.path(), sled_bytes) {
            return Ok(());
        }
        self.compare()?;
        locked(&self.writing).owed.get_or_insert(OldFiles::Remove);
        self.rewrite_if_owed()?;
        let writing = locked(&self.writing);
        let Some(mirror) = writing.mirror().filter(|_| writing.owed.is_none()) else {
            return Ok(());
        };
        drop(writing);

        // Most of the new file is written while commits go on, and only the rest holds them up.
        let staging = self.data.stage()?;
        let mut loader = Loader::new(&staging)?;
        let survey = mirror.replay(u64::MAX, &mut |step| loader.take(step))?;
        loader.checkpoint()?;
        let mut writing = locked(&self.writing);
        let survey = mirror.replay_tails(survey, u64::MAX, &mut |step| loader.take(step))?;
        if !survey.leads_to(writing.stamp) {
            return Ok(());
        }
        loader.finish(Some(writing.stamp))?;
        self.replace_sled(|| Ok(staging))?;
        self.write(&mut writing, Batch::new())?;
        drop(writing);

        for parent in [self.data.path(), mirror.folder()] {
            set_aside::remove_all(parent).map_err(at(parent))?;
        }
        also()?;
        let mut writing = locked(&self.writing);
        if self.on_sled(|sled| sled.get(keys::LAST_REMOVAL))? == Some(removal) {
            self.write(&mut writing, Batch::from([(keys::LAST_REMOVAL.into(), None)]))?;
        }
        Ok(())
    }
}

/// Other threads free the pages that sled reads for this work. The allocator uses that memory again
/// only if the thread that had it is busy or has ended.
fn on_a_new_thread(work: impl FnOnce() -> Result<(), LogError> + Send) {
    thread::scope(|scope| drop(thread::Builder::new().spawn_scoped(scope, work)));
}

fn each_tick(
    name: &str,
    store: Weak<MirroredStore>,
    mut work: impl FnMut(&MirroredStore) + Send + 'static,
) -> io::Result<()> {
    let run = move || {
        loop {
            thread::sleep(TICK);
            let Some(store) = store.upgrade() else { return };
            work(&store);
        }
    };
    thread::Builder::new().name(name.into()).spawn(run).map(drop)
}
