//! The keys and values beneath a log that no process has open, to look at and to spoil.

use std::collections::BTreeMap;
use std::fs::File;

use tollgate_events::Record;
use tollgate_events::log::{SledStore, Store};
use tollgate_rig::Site;

pub(crate) type Pairs = BTreeMap<Vec<u8>, Vec<u8>>;

// The first letters of keys.
pub(crate) const ATTACHMENT: u8 = b'b';
pub(crate) const CLAIM: u8 = b'c';
pub(crate) const DELIVERY: u8 = b'd';
pub(crate) const RECORD: u8 = b'r';
pub(crate) const DEADLINE: u8 = b't';

/// Stores whatever `change` does to the pairs.
pub(crate) fn edit<T>(site: &Site, change: impl FnOnce(&mut Pairs) -> T) -> T {
    let folder = site.data().join("log");
    let store = SledStore::open(&folder).unwrap();
    let before = Pairs::from_iter(store.scan(&[], &[0xff], usize::MAX).unwrap());
    let mut after = before.clone();
    let result = change(&mut after);
    let keys = before.keys().chain(after.keys()).filter(|key| before.get(*key) != after.get(*key));
    store.commit(keys.map(|key| (key.clone(), after.get(key).cloned())).collect()).unwrap();
    drop(store);
    // sled's own threads can hold its lock for a moment after the last handle is gone.
    let file = File::open(folder.join("db")).unwrap();
    file.lock().and_then(|()| file.unlock()).unwrap();
    result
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
