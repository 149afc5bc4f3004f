//! The log's two copies, kept in step. sled is the log and serves every read. Each commit goes to
//! the mirror first, so after a kill the mirror is at most one commit ahead and never behind.
//!
//! Locks are taken in this order: `maintenance`, `state`, `sled`.

mod backup;
mod check;
mod fingerprint;
mod loader;
mod maintenance;
mod opening;
mod rebuild;
mod repairs;
mod rewrite;
mod snapshot;

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock, Weak};

pub use backup::Restoration;
pub use maintenance::Maintenance;
pub use repairs::{Health, Repair};

use super::files::locked;
use super::mirror::frame::{Frame, Part};
use super::mirror::{Location, Mirror, MirrorLock, Tail};
use super::stamp::Stamp;
use super::store::Pair;
use super::{Batch, DataFolder, LogError, SledStore, Staging, Store, keys, sled_store};
use crate::record::{from_bytes, to_bytes};
use loader::Loader;
use repairs::Repairs;
use snapshot::Undo;

pub struct MirroredStore {
    /// This is `None` only once the store has failed.
    sled: RwLock<Option<SledStore>>,
    /// How often sled's file has been replaced.
    generation: AtomicU64,
    state: Mutex<WriteState>,
    /// Whoever checks or rewrites the mirror holds this lock.
    maintenance: Mutex<()>,
    failure: OnceLock<LogError>,
    repairs: Repairs,
    location: Location,
    data: DataFolder,
}

struct WriteState {
    /// The stamp of the last commit.
    stamp: Stamp,
    /// The log had no stamp when it was opened, so a mirror in its place is of an earlier log.
    is_new_log: bool,
    lock: Option<MirrorLock>,
    /// This is `None` while the mirror is out of step. Commits then go to sled alone.
    tail: Option<Tail>,
    /// This is set while the mirror needs a new base. It says what becomes of the old files.
    rewrite: Option<OldFiles>,
    /// Why the last attempt to write the mirror has failed.
    trouble: Option<String>,
    snapshots: Vec<Weak<Mutex<Undo>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum OldFiles {
    Remove,
    SetAside,
}

impl WriteState {
    /// Returns the mirror if it is in step.
    fn mirror(&self) -> Option<Mirror> {
        self.tail.as_ref().and(self.lock.as_ref()).map(|lock| lock.mirror.clone())
    }

    fn lose_mirror(&mut self, trouble: String) {
        (self.tail, self.trouble) = (None, Some(trouble));
        self.rewrite.get_or_insert(OldFiles::Remove);
    }
}

impl MirroredStore {
    /// Says why the store can no longer be used. Opening it again repairs what can be repaired.
    pub fn failure(&self) -> Option<&LogError> {
        self.failure.get()
    }

    /// Makes all that has been written to the mirror survive a power cut.
    pub fn sync_mirror(&self) {
        let unsynced = locked(&self.state).tail.as_mut().map(Tail::take_unsynced);
        if let Err(error) = unsynced.iter().flatten().try_for_each(|file| file.sync_data()) {
            locked(&self.state).lose_mirror(self.location.unwritable(&error));
        }
    }

    fn write(&self, state: &mut WriteState, mut writes: Batch) -> Result<(), LogError> {
        self.failure().cloned().map_or(Ok(()), Err)?;
        let mut stamp = Stamp { number: state.stamp.number + 1, ..state.stamp };
        if let Some(Some(position)) = writes.get(keys::LAST_POSITION) {
            stamp.position = from_bytes(position)?;
        }
        let mut records = writes.range(keys::RECORDS.to_vec()..keys::end_of(keys::RECORDS));
        if records.any(|(_, value)| value.is_none()) {
            writes.insert(keys::LAST_REMOVAL.into(), Some(to_bytes(&stamp.number)));
        }
        self.save_for_snapshots(state, &writes)?;
        let mut frame = Frame { stamp, part: Part::Commit, writes };
        frame.stamp.is_mirrored = true;
        if let Some(Err(error)) = state.tail.as_mut().map(|tail| tail.append(&frame)) {
            state.lose_mirror(self.location.unwritable(&error));
        }
        stamp.is_mirrored = state.tail.is_some();
        self.write_to_sled(state, stamp, frame.writes)
    }

    fn write_to_sled(
        &self,
        state: &mut WriteState,
        stamp: Stamp,
        writes: Batch,
    ) -> Result<(), LogError> {
        state.stamp = stamp;
        let written = self.on_sled(|sled| sled.commit(stamped(writes, stamp)));
        self.repair_after(state, written)
    }

    /// Repairs damage that an operation on sled has met. Any other error ends all writing.
    fn repair_after(&self, state: &WriteState, done: Result<(), LogError>) -> Result<(), LogError> {
        match done {
            Err(LogError::Damaged(cause)) => self.repair(state, &cause),
            done => done.map_err(|error| self.fail(error)),
        }
    }

    fn on_sled<T>(
        &self,
        call: impl FnOnce(&SledStore) -> Result<T, LogError>,
    ) -> Result<T, LogError> {
        let sled = self.sled.read().unwrap_or_else(PoisonError::into_inner);
        call(sled.as_ref().ok_or_else(|| self.fail(LogError::store("it is closed")))?)
    }

    /// Repairs the damage that a read meets, and reads again.
    fn read<T>(&self, call: impl Fn(&SledStore) -> Result<T, LogError>) -> Result<T, LogError> {
        let generation = self.generation.load(SeqCst);
        match self.on_sled(&call) {
            Err(LogError::Damaged(cause)) => {
                let state = locked(&self.state);
                match self.generation.load(SeqCst) == generation {
                    true => self.repair(&state, &cause)?,
                    false => drop(state),
                }
                self.on_sled(call).map_err(beyond_repair)
            }
            read => read,
        }
    }

    /// Rebuilds sled's file while serving, which needs a mirror that lacks nothing: the workflows in
    /// memory have seen every commit. Otherwise the store fails, and its next opening saves the rest.
    fn repair(&self, state: &WriteState, cause: &str) -> Result<(), LogError> {
        self.failure().cloned().map_or(Ok(()), Err)?;
        let repaired = self.replace_sled(|| {
            let (staging, mirror) = (self.data.stage()?, state.mirror());
            let mut loader = Loader::new(&staging)?;
            let summary = mirror.map(|it| it.replay(u64::MAX, &mut |step| loader.take(step)));
            if !summary.transpose()?.is_some_and(|summary| summary.leads_to(state.stamp)) {
                return Err(LogError::store(format!(
                    "its file is damaged ({cause}), and its mirror is not whole. The next start \
                     saves what the two still hold"
                )));
            }
            loader.finish(Some(state.stamp))?;
            self.repairs.log_rebuilt(cause);
            Ok(staging)
        });
        repaired.inspect_err(|_| drop(File::create(self.data.log().join(sled_store::SUSPECT))))
    }

    /// Closes sled, and opens the one that `build` has staged in its place. Readers wait meanwhile.
    fn replace_sled(
        &self,
        build: impl FnOnce() -> Result<Staging, LogError>,
    ) -> Result<(), LogError> {
        let mut sled = self.sled.write().unwrap_or_else(PoisonError::into_inner);
        *sled = None;
        let replaced = build().and_then(|staging| self.data.commit(staging));
        let opened = replaced.and_then(|()| SledStore::open_again(&self.data.log()));
        *sled = Some(opened.map_err(|error| self.fail(beyond_repair(error)))?);
        self.generation.fetch_add(1, SeqCst);
        Ok(())
    }

    /// Returns the first failure, which is the cause of any other.
    fn fail(&self, error: LogError) -> LogError {
        self.failure.get_or_init(|| error).clone()
    }
}

impl Store for MirroredStore {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, LogError> {
        self.read(|sled| sled.get(key))
    }

    fn scan(&self, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Pair>, LogError> {
        self.read(|sled| sled.scan(from, to, limit))
    }

    /// This also syncs sled, so `sync` has nothing left to do.
    fn apply(&self, batch: Batch) -> Result<(), LogError> {
        self.write(&mut locked(&self.state), batch)
    }

    fn sync(&self) -> Result<(), LogError> {
        Ok(())
    }

    fn bytes_since_checkpoint(&self) -> u64 {
        self.on_sled(|sled| Ok(sled.bytes_since_checkpoint())).unwrap_or(0)
    }

    /// sled's file is inspected before each opening, and that looks for a stamp after the snapshot.
    /// So there is an empty commit for this opening, and one for the next.
    fn checkpoint(&self) -> Result<(), LogError> {
        let mut state = locked(&self.state);
        self.write(&mut state, Batch::new())?;
        self.repair_after(&state, self.on_sled(SledStore::checkpoint))?;
        self.write(&mut state, Batch::new())
    }
}

/// Adds the stamp to a batch for sled. The mirror has it in the frame instead.
fn stamped(mut writes: Batch, stamp: Stamp) -> Batch {
    writes.insert(keys::STAMP.into(), Some(stamp.to_bytes()));
    writes
}

/// Makes damage an error of the store, since readers take any other for damage to a single record.
fn beyond_repair(error: LogError) -> LogError {
    match error {
        LogError::Damaged(cause) => LogError::store(format!(
            "its file is damaged again after a repair ({cause}), so the disk may be failing"
        )),
        error => error,
    }
}
