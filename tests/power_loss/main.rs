//! What `tests/power_loss/run` starts: a writer that says what it has acknowledged, and a check of
//! what is left of that. Each append is a function of its position, so the check knows them all.

use std::path::Path;
use std::sync::Arc;

use tollgate_events::log::{Append, Marks, SledStore, Writer};
use tollgate_events::run::RunEvent;
use tollgate_events::{
    Cause, Digest, Family, Position, Record, Seq, Source, Timestamp, WorkflowId,
};
use uuid::Uuid;

const WORKFLOWS: u64 = 16;
const BULKY_BYTES: usize = 200_000;
/// Far less than the service's, so that many cuts come during a checkpoint or soon after one.
const CHECKPOINT_BYTES: u64 = 2 << 20;
const SMALL_BYTES: usize = 300;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["write", folder] => write(open(folder)),
        ["check", folder, acknowledged] => check(&open(folder), acknowledged.parse().unwrap()),
        _ => panic!("Start this with tests/power_loss/run."),
    }
}

fn open(folder: &str) -> Writer {
    Writer::open(Arc::new(SledStore::open(Path::new(folder)).unwrap())).unwrap()
}

/// Goes on from where the log ends, until it is stopped.
fn write(mut writer: Writer) {
    let mut group = Vec::new();
    for position in writer.log().durable().0 + 1.. {
        group.push(append(position));
        if ends_group(position) {
            assert_eq!(writer.commit(&group).unwrap(), vec![Ok(()); group.len()]);
            println!("{position}");
            group.clear();
            if writer.bytes_since_checkpoint() > CHECKPOINT_BYTES {
                writer.checkpoint().unwrap();
            }
        }
    }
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
    let audit = log.audit(|history| Ok(marks(history.last().unwrap().at.0))).unwrap();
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
        cause: Cause { source: Source::Clock, delivery: Some(position.to_string()) },
        events: vec![RunEvent::NoticeAdded { text: text("event", 23), attention: None }.encode()],
        attachments: attachments.iter().map(|text| Digest::of(text)).collect(),
    };
    Append { record, marks: marks(position), attachments }
}

/// Every append moves an entry of each index.
fn marks(position: u64) -> Marks {
    Marks {
        claims: vec![position.to_string()],
        addresses: vec![position.to_string()],
        has_work: position.is_multiple_of(3),
        deadline: Some(Timestamp(position)),
        charges: Default::default(),
    }
}
