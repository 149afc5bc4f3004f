//! The log with its mirror, on real files that the tests damage.

mod chunks;
mod frames;
mod opening;
mod places;
mod random;
mod serving;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use uuid::Uuid;

use super::folder::append;
use crate::log::{
    Append, Cursor, DataFolder, LogError, MirrorDir, MirroredStore, Restoration, Store, Writer,
};
use crate::{Timestamp, WorkflowId};

type Pairs = BTreeMap<Vec<u8>, Vec<u8>>;

/// A data folder, with room for other folders beside it.
struct Data {
    root: TempDir,
    mirror_dir: Option<PathBuf>,
}

struct Open {
    writer: Writer,
    store: Arc<MirroredStore>,
    path: PathBuf,
}

impl Data {
    fn new() -> Self {
        Self { root: TempDir::new().unwrap(), mirror_dir: None }
    }

    fn with_mirror_outside() -> Self {
        let data = Self::new();
        Self { mirror_dir: Some(data.beside("outside")), ..data }
    }

    fn beside(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.beside("data").join(name)
    }

    fn mirror(&self) -> PathBuf {
        self.mirror_dir.clone().unwrap_or(self.path("mirror"))
    }

    fn try_open(&self) -> Result<Open, LogError> {
        let mirror_dir = self.mirror_dir.as_deref().map_or(MirrorDir::InDataFolder, MirrorDir::At);
        Open::at(&self.beside("data"), mirror_dir)
    }

    #[track_caller]
    fn open(&self) -> Open {
        self.try_open().unwrap()
    }

    /// Opens it, adds these workflows, and closes it. Returns all that it then holds.
    fn grow(&self, numbers: std::ops::Range<u32>) -> Pairs {
        let mut open = self.open();
        numbers.for_each(|number| open.add(number));
        open.close()
    }

    /// Adds 40 workflows, and then so much that inspecting the end of the file does not reach them.
    /// Returns all that it then holds.
    fn grow_large(&self) -> Pairs {
        let mut open = self.open();
        (0..40).for_each(|number| open.add(number));
        (100..106).for_each(|number| open.add_bulk(number, 800));
        open.close();
        self.grow(0..0)
    }

    /// The last of the mirror's files with this extension.
    fn mirror_file(&self, extension: &str) -> PathBuf {
        let files = fs::read_dir(self.mirror()).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|it| it == extension)).max().unwrap()
    }

    fn files_with(&self, text: &str) -> usize {
        let holds = |path: &PathBuf| !places_of(&fs::read(path).unwrap(), text).is_empty();
        files_under(self.root.path()).into_iter().filter(holds).count()
    }

    /// Restores a backup into the folder `restored`.
    fn restore_beside(&self, parts: &[Vec<u8>]) -> Result<(), LogError> {
        let folder = DataFolder::lock(&self.beside("restored"))?;
        let staging = folder.stage()?;
        let mut restoration = Restoration::new(&staging)?;
        parts.iter().try_for_each(|part| restoration.add(part))?;
        drop(restoration.finish(&folder, MirrorDir::InDataFolder)?);
        folder.fill(staging)
    }

    /// Backs up the store, restores that beside the data folder, and opens it.
    fn restored_copy(&self, store: &MirroredStore) -> Open {
        let mut parts = Vec::new();
        let send = |part| {
            parts.push(part);
            Ok::<_, LogError>(())
        };
        store.back_up(send).and_then(|_| self.restore_beside(&parts)).unwrap();
        Open::at(&self.beside("restored"), MirrorDir::InDataFolder).unwrap()
    }

    /// Checks that the mirror alone gives these pairs. It deletes the log.
    #[track_caller]
    fn assert_mirror_holds(&self, pairs: &Pairs) {
        fs::remove_dir_all(self.path("log")).unwrap();
        let open = self.open();
        assert!(!open.has_lost());
        assert!(open.close() == *pairs, "the mirror holds other pairs");
    }
}

impl Open {
    fn at(path: &Path, mirror_dir: MirrorDir) -> Result<Self, LogError> {
        let store = Arc::new(MirroredStore::open(path, mirror_dir)?);
        Ok(Self { writer: Writer::open(store.clone())?, store, path: path.into() })
    }

    /// A workflow of two records with something of every kind, and a cursor and a queued item.
    fn add(&mut self, number: u32) {
        let (id, text) = (id(number), marker(number));
        for append in [append(id, 1).saying(&text).claiming(&claim(number)), last_append(number)] {
            assert_eq!(self.writer.commit(&[append]).unwrap(), [Ok(())]);
        }
        let cursor = |item| Cursor { name: "source".into(), item, value: Some(number.to_string()) };
        self.writer.set_cursors(&[cursor(None), cursor(Some(id))]).unwrap();
    }

    /// A workflow with an attachment of about this many KB.
    fn add_bulk(&mut self, number: u32, kilobytes: u32) {
        let text = String::from_iter((0..kilobytes * 100).map(|n| format!("{number:04}{n:06}")));
        let append = append(id(number), 1).saying(&marker(number)).attaching(&text);
        assert_eq!(self.writer.commit(&[append]).unwrap(), [Ok(())]);
    }

    fn remove(&mut self, number: u32) {
        let tombstone = Append::tombstone(id(number), Timestamp(1), Vec::new());
        assert_eq!(self.writer.commit(&[tombstone]).unwrap(), [Ok(())]);
    }

    /// Without what a repair or an opening writes by itself.
    fn pairs(&self) -> Pairs {
        let restored_at = [&b"k"[..], &crate::Digest::of(Cursor::RESTORED_AT).0[..16]].concat();
        let mut pairs = Pairs::from_iter(self.store.scan(&[], &[0xff], usize::MAX).unwrap());
        pairs.retain(|key, _| ![&b"mstamp"[..], b"mremoval", &restored_at].contains(&&key[..]));
        pairs
    }

    fn close(self) -> Pairs {
        let (pairs, path) = (self.pairs(), self.path.clone());
        drop(self);
        wait_for_sled(&path);
        pairs
    }

    /// The texts of the repairs since it was opened.
    fn repairs(&self) -> Vec<String> {
        let health = self.store.health();
        let new = health.repairs.iter().skip(health.repairs.len() - health.new_repairs);
        new.map(|repair| repair.text.clone()).collect()
    }

    #[track_caller]
    fn assert_repaired(&self, texts: &[&str]) {
        let repairs = self.repairs();
        let fit = repairs.iter().zip(texts).all(|(repair, text)| repair.contains(text));
        assert!(fit && repairs.len() == texts.len(), "{repairs:#?}");
        assert_eq!(self.store.health().trouble, None);
    }

    fn has_lost(&self) -> bool {
        let health = self.store.health();
        health.repairs.iter().rev().take(health.new_repairs).any(|repair| repair.is_lossy)
    }

    fn is_marked_restored(&self) -> bool {
        let value = self.writer.log().cursor(Cursor::RESTORED_AT).unwrap();
        value.is_some_and(|time| time.parse::<u64>().unwrap() > 1_700_000_000_000)
    }

    fn has_whole(&self, number: u32) -> bool {
        let history = self.writer.log().history(id(number));
        history.is_ok_and(|it| it.len() == 2 && it[1] == last_append(number).record)
    }
}

fn id(number: u32) -> WorkflowId {
    WorkflowId(Uuid::from_u128(number.into()))
}

fn marker(number: u32) -> String {
    format!("marker-{number:04}")
}

fn claim(number: u32) -> String {
    format!("claim-{number:04}")
}

fn last_append(number: u32) -> Append {
    append(id(number), 2).in_every_index(&format!("name-{number:04}"))
}

/// sled's own threads can hold its file for a moment after the last handle is gone.
fn wait_for_sled(data: &Path) {
    File::open(data.join("log/db")).unwrap().lock().unwrap();
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, &bytes).unwrap();
    bytes
}

fn places_of(bytes: &[u8], text: &str) -> Vec<usize> {
    let fits = bytes.windows(text.len()).enumerate().filter(|(_, it)| *it == text.as_bytes());
    fits.map(|(place, _)| place).collect()
}

/// Changes these bits in each copy of a workflow's text, and returns the damaged file.
fn spoil(path: &Path, number: u32, bits: u8) -> Vec<u8> {
    spoil_text(path, &marker(number), bits)
}

fn spoil_text(path: &Path, text: &str, bits: u8) -> Vec<u8> {
    edit(path, |bytes| {
        let places = places_of(bytes, text);
        assert!(!places.is_empty(), "{} does not have that text", path.display());
        places.into_iter().for_each(|place| bytes[place] ^= bits);
    })
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files =
        Vec::from_iter(paths.flat_map(|it| if it.is_dir() { files_under(&it) } else { vec![it] }));
    files.sort();
    files
}

fn has_file(folder: &Path, content: &[u8]) -> bool {
    files_under(folder).iter().any(|path| fs::read(path).unwrap() == content)
}

/// Replaces `to` with a copy of `from`.
fn copy(from: &Path, to: &Path) {
    let _ = fs::remove_dir_all(to);
    for file in files_under(from) {
        let place = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(place.parent().unwrap()).unwrap();
        fs::copy(file, place).unwrap();
    }
}
