//! What `tests/power_loss/run` starts: a writer that says what it has acknowledged, and a check of
//! what is left of that. Each append is a function of its position, so the check knows them all.
//!
//! The mirror is checked by rebuilding the log from it alone.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use tollgate_events::log::{Append, IndexEntries, MirrorDir, MirroredStore, Writer};
use tollgate_events::run::RunEvent;
use tollgate_events::{
    Cause, Digest, Family, Position, Record, Seq, Source, Timestamp, WorkflowId,
};
use uuid::Uuid;

const WORKFLOWS: u64 = 16;
const BULKY_BYTES: usize = 200_000;
/// Far less than the service's, so that many cuts come during a checkpoint or soon after one.
const CHECKPOINT_BYTES: u64 = 2 << 20;
const APPENDS_PER_MIRROR_SYNC: u64 = 40;
const SMALL_BYTES: usize = 300;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["write", data] => write(data),
        ["check", data, acknowledged] => check_both(data, acknowledged.parse().unwrap()),
        ["check-mirror", data, synced] => check_mirror(data, synced.parse().unwrap()),
        _ => panic!("Start this with tests/power_loss/run."),
    }
}

fn open(data: &str) -> (Arc<MirroredStore>, Writer) {
    let store = Arc::new(MirroredStore::open(Path::new(data), MirrorDir::InDataFolder).unwrap());
    (store.clone(), Writer::open(store).unwrap())
}

/// Goes on from where the log ends, until it is stopped. Each line has the last append that is
/// acknowledged, and the last that is synced in the mirror too.
fn write(data: &str) {
    let ((store, mut writer), mut group, mut synced) = (open(data), Vec::new(), 0);
    for position in writer.log().durable().0 + 1.. {
        group.push(append(position));
        if ends_group(position) {
            assert_eq!(writer.commit(&group).unwrap(), vec![Ok(()); group.len()]);
            if position >= synced + APPENDS_PER_MIRROR_SYNC {
                store.sync_mirror();
                synced = position;
            }
            println!("{position} {synced}");
            group.clear();
            if writer.bytes_since_checkpoint() > CHECKPOINT_BYTES {
                writer.checkpoint().unwrap();
            }
        }
    }
}

/// A power cut may cost the mirror its last writes, but it is no damage to the log.
fn check_both(data: &str, acknowledged: u64) {
    let (store, writer) = open(data);
    store.check().unwrap();
    let health = store.health();
    assert_eq!(health.trouble, None);
    let is_of_mirror = |text: &str| text.starts_with("The log's mirror");
    assert!(health.repairs.iter().all(|it| is_of_mirror(&it.text)), "{:#?}", health.repairs);
    check(&writer, acknowledged);
    store.sync_mirror();
}

/// It deletes the log, so it is for a copy of the data folder.
fn check_mirror(data: &str, synced: u64) {
    fs::remove_dir_all(Path::new(data).join("log")).unwrap();
    check(&open(data).1, synced);
}

fn check(writer: &Writer, acknowledged: u64) {
    let log = writer.log();
    let last = log.durable().0;
    assert!(last >= acknowledged, "{acknowledged} appends were acknowledged, and {last} are left");
    assert!(ends_group(last), "a group is torn at {last}");
    for position in 1..=last {
        let record = log.record(Position(position)).unwrap();
        assert!(record == append(position).record, "record {position} has changed");
    }
    // This also reads every attachment against its hash.
    let audit = log.audit(|history| Ok(index_entries(history.last().unwrap().at.0))).unwrap();
    assert_eq!((audit.records, audit.problems), (last, Vec::new()));
}

/// Groups of 1, 2, 4 and 8.
fn ends_group(position: u64) -> bool {
    matches!(position % 15, 0 | 1 | 3 | 7)
}

fn append(position: u64) -> Append {
    let text = |what: &str, bulky_every: u64| {
        let bytes = if position.is_multiple_of(bulky_every) { BULKY_BYTES } else { SMALL_BYTES };
        let unit = format!("{what} {position} ");
        unit.repeat(bytes / unit.len())
    };
    let attachments = vec![text("attachment", 37)];
    let record = Record {
        workflow: WorkflowId(Uuid::from_u128((position % WORKFLOWS).into())),
        kind: "spec".into(),
        seq: Seq(position.div_ceil(WORKFLOWS).try_into().unwrap()),
        at: Timestamp(position),
        cause: Cause { source: Source::Clock, idempotency_key: Some(position.to_string()) },
        events: vec![
            RunEvent::NoticeAdded { text: text("event", 23).into(), attention: None }.encode(),
        ],
        attachments: attachments.iter().map(|text| Digest::of(text)).collect(),
    };
    Append { record, index_entries: index_entries(position), attachments }
}

/// Every append moves an entry of each index.
fn index_entries(position: u64) -> IndexEntries {
    IndexEntries {
        claims: vec![position.to_string()],
        addresses: vec![position.to_string()],
        has_work: position.is_multiple_of(3),
        deadline: Some(Timestamp(position)),
        charges: Default::default(),
    }
}
