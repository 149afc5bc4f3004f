//! The store on disk, and what it takes to make sled safe and quick to start.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use rustix::io::Errno;

use super::files::{self, at, locked};
use super::stamp::Stamp;
use super::store::Pair;
use super::watermark::{self, Watermark, WatermarkFile};
use super::write_buffer::WriteBuffer;
use super::{Batch, LogError, Store, keys, sled_file};
use crate::Position;
use crate::record::from_bytes;

pub(super) const LOCK: &str = "lock";
/// An empty file, which says that damage was met and has not been repaired.
pub(super) const SUSPECT: &str = "suspect";

const CACHE_BYTES: u64 = 8 << 20;
/// sled's own lock lasts until its threads, and any child that is just being started, let go.
const REOPEN_TRIES: u32 = 500;
const REOPEN_PAUSE: Duration = Duration::from_millis(10);

pub struct SledStore {
    folder: PathBuf,
    /// This is an error only after a checkpoint has failed.
    db: RwLock<Result<sled::Db, LogError>>,
    /// sled's `flush` only starts the write-back, so each commit also syncs its file.
    file: File,
    /// It stays locked while sled applies a batch, so that readers see the two change together.
    buffer: Mutex<WriteBuffer>,
    uncovered_bytes: AtomicU64,
    /// How far this process has applied batches.
    applied: Mutex<Watermark>,
    watermark_file: WatermarkFile,
    /// This lock is held through checkpoints, when sled's own is not.
    _lock: File,
}

impl SledStore {
    pub fn open(folder: &Path) -> Result<Self, LogError> {
        let store = Self::open_tree(folder)?;
        store.recover_buffer().map(|()| store)
    }

    /// Opens a damaged file even if only the start of the write buffer's WAL can be read.
    pub(super) fn open_to_salvage(folder: &Path) -> Result<Self, LogError> {
        Self::open_tree(folder).inspect(|store| drop(store.recover_buffer()))
    }

    fn recover_buffer(&self) -> Result<(), LogError> {
        let (format, mut buffer) = (self.get(keys::FORMAT)?, locked(&self.buffer));
        self.with(|db| {
            let wal = db.range(keys::END..).map(|part| part.map(owned).map_err(from_sled));
            Ok(buffer.recover(format.as_deref(), wal))
        })?
    }

    fn open_tree(folder: &Path) -> Result<Self, LogError> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(at(folder))?;
        let lock = files::try_lock(&folder.join(LOCK))?;
        let (watermark, watermark_file) =
            (Watermark::read(folder), WatermarkFile::open(folder).map_err(at(folder))?);
        // Other threads replace what sled allocates as it opens, and the allocator uses that
        // memory again only if the thread that had it is busy or has ended.
        let opened = thread::scope(|scope| scope.spawn(|| open_sled(folder)).join());
        let db = RwLock::new(Ok(opened.map_err(|_| panicked())??));
        let store = Self {
            folder: folder.into(),
            db,
            file: File::open(folder.join(sled_file::NAME)).map_err(at(folder))?,
            buffer: Mutex::default(),
            uncovered_bytes: 0.into(),
            applied: Mutex::new(Watermark::Unknown),
            watermark_file,
            _lock: lock,
        };
        store.check_length(watermark)?;
        *locked(&store.applied) = Watermark::Unstamped(store.position()?);
        Ok(store)
    }

    /// Opens a folder that this process has just closed, and so waits for its lock.
    pub(super) fn open_again(folder: &Path) -> Result<Self, LogError> {
        retry_while_locked(|| Self::open(folder))
    }

    /// Returns something in the folder that no store has put there.
    pub(super) fn foreign_file(folder: &Path) -> Option<PathBuf> {
        let is_ours = |name: &str| {
            [LOCK, SUSPECT, watermark::FILE_NAME].contains(&name)
                || [sled_file::NAME, sled_file::CONFIG, sled_file::BLOBS].contains(&name)
                || name.starts_with("snap.")
        };
        let mut entries = fs::read_dir(folder).ok()?.flatten();
        entries
            .find(|entry| !entry.file_name().to_str().is_some_and(is_ours))
            .map(|entry| entry.path())
    }

    pub(super) fn position(&self) -> Result<Position, LogError> {
        let last = self.get(keys::LAST_POSITION)?;
        Ok(last.as_deref().map(from_bytes).transpose()?.unwrap_or_default())
    }

    pub(super) fn stamp(&self) -> Result<Option<Stamp>, LogError> {
        Ok(self.get(keys::STAMP)?.as_deref().and_then(Stamp::from_bytes))
    }

    pub(super) fn check_length(&self, watermark: Watermark) -> Result<(), LogError> {
        let (reached, last) = (watermark.position(), self.position()?);
        if last < reached {
            return Err(LogError::Damaged(format!("it had {reached} records, and ends at {last}")));
        }
        let number = |stamp: Option<Stamp>| stamp.map(|stamp| stamp.number);
        if number(self.stamp()?) < number(watermark.stamp()) {
            return Err(LogError::Damaged("its last writes are missing".into()));
        }
        Ok(())
    }

    /// Gives every pair that can still be read from a damaged file, in no order.
    pub(super) fn salvage(&self, mut each: impl FnMut(Pair)) {
        let pending = locked(&self.buffer).pending().clone();
        self.salvage_tree(|pair| {
            if pair.0.as_slice() < keys::END && !pending.contains_key(&pair.0) {
                each(pair);
            }
        });
        present(pending).for_each(each);
    }

    fn salvage_tree(&self, mut each: impl FnMut(Pair)) {
        let mut from = vec![0];
        loop {
            let mut last = from.clone();
            let forwards = self.with(|db| {
                db.range(&from[..]..).try_for_each(|pair| {
                    let pair = owned(pair?);
                    last.clone_from(&pair.0);
                    each(pair);
                    Ok(())
                })
            });
            // These keys leap ever further, until one is in a page after the damaged one.
            let leaps = (0..last.len()).rev().flat_map(|place| {
                let start = &last[..place];
                (last[place]..u8::MAX).map(move |byte| [start, &[byte + 1]].concat())
            });
            let mut leaps = leaps.take_while(|_| forwards.is_err());
            let Some(next) = leaps.find(|key| self.with(|db| db.get(key)).is_ok()) else { return };
            // This ends with an error, at the damaged page's other side.
            let _ = self.with(|db| {
                let mut skipped = db.range(keys::after(last.clone())..next.clone()).rev();
                skipped.try_for_each(|pair| pair.map(|pair| each(owned(pair))))
            });
            from = next;
        }
    }

    fn with<T>(&self, call: impl FnOnce(&sled::Db) -> sled::Result<T>) -> Result<T, LogError> {
        let db = self.db.read().unwrap_or_else(PoisonError::into_inner);
        let db = db.as_ref().map_err(Clone::clone)?;
        catch_unwind(AssertUnwindSafe(|| call(db))).map_err(|_| panicked())?.map_err(from_sled)
    }
}

impl Store for SledStore {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, LogError> {
        if keys::is_buffered(key)
            && let Some(value) = locked(&self.buffer).pending().get(key)
        {
            return Ok(value.clone());
        }
        self.with(|db| Ok(db.get(key)?.map(|value| value.to_vec())))
    }

    fn scan(&self, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Pair>, LogError> {
        // The buffer is read first, since a flush moves its writes to the tree and never back.
        let pending = locked(&self.buffer).range(from, to, limit);
        let is_replaced = |(key, _): &Pair| pending.contains_key(key);
        let mut pairs: Vec<_> = self.with(|db| {
            let pairs = db.range(from..to).map(|pair| pair.map(owned));
            pairs.filter(|pair| !pair.as_ref().is_ok_and(is_replaced)).take(limit).collect()
        })?;
        pairs.extend(present(pending));
        pairs.sort();
        pairs.truncate(limit);
        Ok(pairs)
    }

    fn apply(&self, batch: Batch) -> Result<(), LogError> {
        let value = |key| batch.get(key).and_then(Option::as_deref);
        let position = value(keys::LAST_POSITION).map(from_bytes::<Position>).transpose()?;
        let mut applied = locked(&self.applied);
        *applied = match value(keys::STAMP).and_then(Stamp::from_bytes) {
            Some(stamp) => Watermark::Stamped(stamp),
            None => Watermark::Unstamped(position.unwrap_or(applied.position())),
        };
        drop(applied);
        let mut buffer = locked(&self.buffer);
        let writes = buffer.absorb(batch);
        self.with(|db| db.apply_batch(writes))
    }

    fn sync(&self) -> Result<(), LogError> {
        let written = self.with(|db| db.flush())?;
        self.uncovered_bytes.fetch_add(written as u64, Relaxed);
        self.file.sync_data().map_err(LogError::store)?;
        self.watermark_file.set(*locked(&self.applied)).map_err(LogError::store)
    }

    fn bytes_since_checkpoint(&self) -> u64 {
        self.uncovered_bytes.load(Relaxed)
    }

    /// sled takes a snapshot only as it opens, and reads all that was written since the last one.
    fn checkpoint(&self) -> Result<(), LogError> {
        let watermark = *locked(&self.applied);
        let mut db = self.db.write().unwrap_or_else(PoisonError::into_inner);
        *db = Err(LogError::store("it is closed"));
        *db = sled_file::drop_damaged_snapshots(&self.folder).and_then(|_| {
            let stamp = watermark.stamp();
            if stamp.is_some() && !sled_file::inspect(&self.folder, stamp).is_sound() {
                return Err(LogError::Damaged("a checksum does not match".into()));
            }
            open_sled(&self.folder)
        });
        drop(db);
        self.uncovered_bytes.store(0, Relaxed);
        self.check_length(watermark)
    }
}

fn open_sled(folder: &Path) -> Result<sled::Db, LogError> {
    // sled would take a snapshot that a crash left half written for its latest, and never open.
    for entry in fs::read_dir(folder).map_err(at(folder))? {
        let path = entry.map_err(at(folder))?.path();
        if path.extension().is_some_and(|ending| ending == "generating") {
            fs::remove_file(&path).map_err(at(&path))?;
        }
    }
    let db = retry_while_locked(|| {
        let opened =
            catch_unwind(|| sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).open());
        opened.map_err(|_| panicked())?.map_err(from_sled)
    })?;
    // A new file is durable only once the folders that name it are.
    for folder in folder.ancestors().take(2).filter(|folder| folder.is_dir()) {
        files::sync(folder).map_err(at(folder))?;
    }
    Ok(db)
}

fn retry_while_locked<T>(open: impl Fn() -> Result<T, LogError>) -> Result<T, LogError> {
    for _ in 0..REOPEN_TRIES {
        match open() {
            Err(LogError::Locked) => thread::sleep(REOPEN_PAUSE),
            opened => return opened,
        }
    }
    Err(LogError::Locked)
}

fn owned((key, value): (sled::IVec, sled::IVec)) -> Pair {
    (key.to_vec(), value.to_vec())
}

fn present(writes: Batch) -> impl Iterator<Item = Pair> {
    writes.into_iter().filter_map(|(key, value)| Some((key, value?)))
}

fn from_sled(error: sled::Error) -> LogError {
    let damaged = |cause: &str| LogError::Damaged(cause.into());
    match error {
        // sled has no error type for this.
        _ if error.to_string().contains("could not acquire lock") => LogError::Locked,
        sled::Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
            damaged("it has been cut short")
        }
        sled::Error::Io(error) if Errno::from_io_error(&error) == Some(Errno::IO) => {
            damaged("the disk cannot read or write a part of it")
        }
        sled::Error::Io(_) => LogError::store(error),
        sled::Error::Corruption { .. } => damaged("a checksum does not match"),
        _ => damaged("sled cannot use it"),
    }
}

/// Some damage makes sled panic.
fn panicked() -> LogError {
    LogError::Damaged("sled cannot use it".into())
}
