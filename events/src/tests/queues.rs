//! The queues that sources of triggers keep beside the records.

use super::folder::{A, B, C, Folder, append};
use crate::log::{Cursor, IndexEntries, LogError};
use crate::{WorkflowId, export};

fn set(folder: &mut Folder, name: &str, item: Option<WorkflowId>, value: Option<&str>) {
    let cursor = Cursor { name: name.into(), item, value: value.map(String::from) };
    assert_eq!(folder.writer.set_cursors(&[cursor]).unwrap(), [Ok(())]);
}

fn exported(folder: &Folder) -> Vec<serde_json::Value> {
    let mut lines = Vec::new();
    let send = |line| {
        lines.push(line);
        Ok::<_, LogError>(())
    };
    assert!(export::write(&folder.log, None, send).unwrap().is_empty());
    lines
}

#[test]
fn items_come_oldest_first_until_they_are_removed_and_survive_reopening() {
    let mut folder = Folder::new();
    for (item, value) in [(C, "7"), (A, "9"), (B, "7")] {
        set(&mut folder, "shop", Some(item), Some(value));
    }
    let all = [(A, "9".to_string()), (B, "7".into()), (C, "7".into())];
    assert_eq!(folder.log.queue("shop").unwrap(), all);

    set(&mut folder, "shop", Some(A), None);
    set(&mut folder, "shop", Some(A), None);
    assert_eq!(folder.reopen().log.queue("shop").unwrap(), all[1..]);
}

#[test]
fn a_queue_is_apart_from_other_queues_and_from_the_cursor_of_its_name() {
    let mut folder = Folder::new();
    set(&mut folder, "shop", Some(A), Some("item"));
    set(&mut folder, "shop", None, Some("cursor"));
    set(&mut folder, "shop2", Some(B), Some("other"));
    set(&mut folder, "shop2", Some(A), None);
    assert_eq!(folder.log.queue("shop").unwrap(), [(A, "item".into())]);
    assert_eq!(folder.log.cursor("shop").unwrap().as_deref(), Some("cursor"));
    assert_eq!(folder.log.queue("sho").unwrap(), []);
}

#[test]
fn an_item_is_written_as_the_golden_key_and_value() {
    let mut folder = Folder::new();
    set(&mut folder, "name", Some(A), Some("7"));
    let (key, value) = folder.pairs().into_iter().find(|(key, _)| key[0] == b'q').unwrap();
    assert_eq!(
        [hex::encode(&key[1..]), hex::encode(value)],
        ["82a3537ff0dbce7eec35d69edc3a189e0000000000000000000000000000000a", "0137"]
    );
}

#[test]
fn an_item_is_no_workflow_to_an_audit_an_export_or_a_reader() {
    let mut folder = Folder::new();
    folder.store_all(&[append(A, 1)]);
    let seen = |folder: &Folder| {
        let audit = folder.log.audit(|_| Ok(IndexEntries::default())).unwrap();
        (audit, exported(folder), folder.log.durable(), folder.log.workflows(None).count())
    };
    let before = seen(&folder);
    set(&mut folder, "shop", Some(A), Some("7"));
    set(&mut folder, "shop", Some(B), Some("8"));
    assert_eq!(seen(&folder), before);
    assert!(before.0.problems.is_empty());
}
