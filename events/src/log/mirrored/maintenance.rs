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
const PAUSE_FACTOR_AFTER_CHECK: u32 = 500;
/// A rewrite or an erasure is followed by a pause too, since it may be failing again and again.
const PAUSE_FACTOR_AFTER_WORK: u32 = 10;

pub struct Maintenance {
    /// The shortest time between two checks, and the time until the first.
    pub check_every: Duration,
    /// Removes what else belonged to workflows that have been removed.
    pub after_removal: Box<dyn Fn() -> Result<(), LogError> + Send + Sync>,
}

impl MirroredStore {
    /// Starts the threads that do this work for as long as the store is open.
    pub fn start_maintenance(self: &Arc<Self>, maintenance: Maintenance) -> io::Result<()> {
        each_tick("mirror sync", Arc::downgrade(self), Self::sync_mirror)?;
        let (mut check_at, mut work_at) =
            (Instant::now() + maintenance.check_every, Instant::now());
        let mut earlier_removal = None;
        each_tick("log maintenance", Arc::downgrade(self), move |store| {
            let (began, removal) = (Instant::now(), store.get(keys::LAST_REMOVAL).ok().flatten());
            // Workflows are removed many at a time, and their text is erased once that has ended.
            let must_erase = removal.is_some() && removal == earlier_removal;
            earlier_removal = removal;
            let needs_rewrite = locked(&store.state).rewrite.is_some();
            // An error that concerns either copy is kept by the store. Any other is tried again.
            if began >= check_at {
                on_a_new_thread(|| store.check());
                check_at = Instant::now()
                    + maintenance.check_every.max(began.elapsed() * PAUSE_FACTOR_AFTER_CHECK);
            } else if began >= work_at && (must_erase || needs_rewrite) {
                on_a_new_thread(|| match needs_rewrite {
                    true => store.compare_and_repair(),
                    false => store.erase_removed(&maintenance.after_removal),
                });
                work_at = Instant::now() + began.elapsed() * PAUSE_FACTOR_AFTER_WORK;
            }
        })
    }

    /// Writes both copies again, since their files keep the text of removed records, and deletes
    /// the copies that were set aside. What cannot be done yet is tried again later.
    pub fn erase_removed(&self, also: &dyn Fn() -> Result<(), LogError>) -> Result<(), LogError> {
        let _exclusive = locked(&self.maintenance);
        let Some(removal) = self.get(keys::LAST_REMOVAL)? else { return Ok(()) };
        let sled_bytes = files::size(&self.data.log().join(sled_file::NAME));
        if !files::has_room(self.data.path(), sled_bytes) {
            return Ok(());
        }
        self.compare()?;
        locked(&self.state).rewrite.get_or_insert(OldFiles::Remove);
        self.rewrite_if_needed()?;
        let state = locked(&self.state);
        let Some(mirror) = state.mirror().filter(|_| state.rewrite.is_none()) else {
            return Ok(());
        };
        drop(state);

        // Most of the new file is written while commits go on, and only the rest holds them up.
        let staging = self.data.stage()?;
        let mut loader = Loader::new(&staging)?;
        let summary = mirror.replay(u64::MAX, &mut |step| loader.take(step))?;
        loader.checkpoint()?;
        let mut state = locked(&self.state);
        let summary = mirror.replay_tails(summary, u64::MAX, &mut |step| loader.take(step))?;
        if !summary.leads_to(state.stamp) {
            return Ok(());
        }
        loader.finish(Some(state.stamp))?;
        self.replace_sled(|| Ok(staging))?;
        self.write(&mut state, Batch::new())?;
        drop(state);

        for parent in [self.data.path(), mirror.folder()] {
            set_aside::remove_all(parent).map_err(at(parent))?;
        }
        also()?;
        let mut state = locked(&self.state);
        if self.on_sled(|sled| sled.get(keys::LAST_REMOVAL))? == Some(removal) {
            self.write(&mut state, Batch::from([(keys::LAST_REMOVAL.into(), None)]))?;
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
