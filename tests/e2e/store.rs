//! What is beneath the log, to look at and to spoil: its files, and its keys and values while no
//! process has it open.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tollgate_events::Record;
use tollgate_events::log::{Cursor, SledStore, Store, Writer};
use tollgate_rig::Site;

pub(crate) type Pairs = BTreeMap<Vec<u8>, Vec<u8>>;

// The first letters of keys.
pub(crate) const ATTACHMENT: u8 = b'b';
pub(crate) const CLAIM: u8 = b'c';
pub(crate) const DELIVERY: u8 = b'd';
pub(crate) const RECORD: u8 = b'r';
pub(crate) const DEADLINE: u8 = b't';

/// Stores whatever `change` does to the pairs. The next opening copies that to the mirror.
pub(crate) fn edit<T>(site: &Site, change: impl FnOnce(&mut Pairs) -> T) -> T {
    let store = SledStore::open(&site.data().join("log")).unwrap();
    let before = Pairs::from_iter(store.scan(&[], &[0xff], usize::MAX).unwrap());
    let mut after = before.clone();
    let result = change(&mut after);
    let keys = before.keys().chain(after.keys()).filter(|key| before.get(*key) != after.get(*key));
    store.commit(keys.map(|key| (key.clone(), after.get(key).cloned())).collect()).unwrap();
    drop(store);
    wait_for_sled(site);
    result
}

/// The value of the cursor that says when the log was last restored.
pub(crate) fn restored_at(site: &Site) -> Option<u64> {
    let store = Arc::new(SledStore::open(&site.data().join("log")).unwrap());
    let value = Writer::open(store).unwrap().log().cursor(Cursor::RESTORED_AT).unwrap();
    wait_for_sled(site);
    value.map(|time| time.parse().unwrap())
}

/// sled's own threads can hold its lock for a moment after the last handle is gone.
fn wait_for_sled(site: &Site) {
    let file = File::open(site.data().join("log/db")).unwrap();
    file.lock().and_then(|()| file.unlock()).unwrap();
}

/// The files under a folder that hold this text.
pub(crate) fn files_with(folder: &Path, text: &str) -> Vec<PathBuf> {
    let holders = |entry: fs::DirEntry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => files_with(&entry.path(), text),
        kind if kind.is_file() && !places(&entry.path(), text).is_empty() => vec![entry.path()],
        _ => Vec::new(),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().flat_map(holders).collect()
}

/// Overwrites the start of this text wherever a file under the folder has it.
pub(crate) fn overwrite(folder: &Path, text: &str) {
    let files = files_with(folder, text);
    assert!(!files.is_empty(), "nothing in {} has {text:?}", folder.display());
    for path in files {
        let file = File::options().write(true).open(&path).unwrap();
        places(&path, text).into_iter().for_each(|at| file.write_all_at(b"??", at).unwrap());
    }
}

fn places(file: &Path, text: &str) -> Vec<u64> {
    let bytes = fs::read(file).unwrap_or_default();
    let places = (0..).zip(bytes.windows(text.len())).filter(|(_, it)| *it == text.as_bytes());
    places.map(|(place, _)| place).collect()
}

pub(crate) fn keys(pairs: &Pairs, letter: u8) -> Vec<Vec<u8>> {
    pairs.keys().filter(|key| key[0] == letter).cloned().collect()
}

/// The key and sequence number of each record of a workflow that fits in one chunk.
pub(crate) fn records(pairs: &Pairs, workflow: &str) -> Vec<(Vec<u8>, u32)> {
    let own = |key: Vec<u8>| {
        let record = Record::decode(&pairs[&key]).ok()?;
        (record.workflow.to_string() == workflow).then_some((key, record.seq.0))
    };
    keys(pairs, RECORD).into_iter().filter_map(own).collect()
}

pub(crate) fn flip_a_bit(pairs: &mut Pairs, key: &[u8]) {
    *pairs.get_mut(key).unwrap().last_mut().unwrap() ^= 1;
}
