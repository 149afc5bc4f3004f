//! Any record comes back from its bytes and from its export, and damage never passes for another.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use serde_json::{Value, json};
use tollgate_cases::{cases, text};
use uuid::Uuid;

use super::codec::sealed;
use super::folder::{Folder, append};
use super::goldens::{all_events, rewritten, stored};
use crate::export::{self, Line};
use crate::log::{Append, LogError};
use crate::run::{Person, Realm};
use crate::{Record, Source, StoredEvent, Timestamp, WorkflowId};

fn leaves(value: &Value, path: String) -> Vec<String> {
    let below = |(key, value): (String, &Value)| leaves(value, format!("{path}/{key}"));
    match value {
        Value::Array(items) => (0..).map(|at| format!("{at}")).zip(items).flat_map(below).collect(),
        Value::Object(fields) => {
            fields.keys().cloned().zip(fields.values()).flat_map(below).collect()
        }
        _ => vec![path],
    }
}

/// An event and its fields: a golden one, with other texts and numbers wherever its type allows.
/// Every version has a golden, so a new one is covered without a generator of its own.
fn event() -> impl Strategy<Value = (StoredEvent, Value)> {
    let filling = (text(), any::<u64>(), 0..64u32);
    (select(all_events()), vec(filling, 1..6)).prop_map(|(golden, fillings)| {
        let (name, version, mut data) = (golden.name, golden.version, golden.data);
        let paths = leaves(&data, String::new());
        for (path, (text, number, shift)) in paths.iter().zip(fillings.iter().cycle()) {
            let mut changed = data.clone();
            match changed.pointer_mut(path) {
                Some(Value::String(leaf)) => leaf.clone_from(text),
                Some(Value::Number(leaf)) => *leaf = (number >> shift).into(),
                _ => {}
            }
            if stored(name, version, &changed).is_some() {
                data = changed;
            }
        }
        (stored(name, version, &data).unwrap(), data)
    })
}

fn any_append() -> impl Strategy<Value = Append> {
    let person = |(id, name)| Source::Person(Person { realm: Realm::Chat, id, name });
    let source = prop_oneof![
        Just(Source::Clock),
        text().prop_map(Source::Effect),
        (text(), text()).prop_map(person),
    ];
    let head = (any::<u128>(), text(), any::<u64>(), source, prop::option::of(text()));
    let attachments = prop::collection::btree_set(text(), 0..3);
    (head, vec(event(), 0..3), attachments).prop_map(|(head, events, attachments)| {
        let (id, kind, at, source, idempotency_key) = head;
        let mut append = append(WorkflowId(Uuid::from_u128(id)), 1);
        let record = &mut append.record;
        (record.kind, record.at) = (kind, Timestamp(at));
        (record.cause.source, record.cause.idempotency_key) = (source, idempotency_key);
        record.events = events.into_iter().map(|(event, _)| event).collect();
        attachments.iter().fold(append, |append, text| append.attaching(text))
    })
}

/// One byte changed, dropped or added, or the end cut off.
fn damaged(mut bytes: Vec<u8>, (how, at, byte): (u8, Index, u8)) -> Vec<u8> {
    let at = at.index(bytes.len().max(1));
    match how % 4 {
        _ if bytes.is_empty() => bytes.push(byte),
        0 => bytes[at] ^= byte.max(1),
        1 => drop(bytes.remove(at)),
        2 => bytes.insert(at, byte),
        _ => bytes.truncate(at),
    }
    bytes
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn an_event_comes_back_with_its_fields((event, data) in event()) {
        prop_assert_eq!(&export::event(&event).unwrap()["data"], &data);
    }

    #[test]
    fn an_event_of_any_version_is_read_as_one_that_stays_as_it_is((event, _) in event()) {
        let present = rewritten(&event).unwrap();
        prop_assert_eq!(present.is_none(), event.is_retired());
        if let Some(present) = present {
            prop_assert!(present.name == event.name && present.version >= event.version);
            prop_assert_eq!(rewritten(&present), Ok(Some(present)));
        }
    }

    #[test]
    fn a_record_comes_back_unless_it_is_damaged(append in any_append(), damage: (u8, Index, u8)) {
        let bytes = append.record.encode();
        prop_assert_eq!(Record::decode(&bytes), Ok(append.record));
        prop_assert!(Record::decode(&[&[0, 1], &bytes[2..]].concat()).is_err());
        prop_assert!(Record::decode(&damaged(bytes, damage)).is_err());
    }

    #[test]
    fn bytes_with_a_good_checksum_are_refused_or_make_a_whole_record(
        body in prop_oneof![
            vec(any::<u8>(), 0..200),
            (any_append(), any::<(u8, Index, u8)>())
                .prop_map(|(append, damage)| damaged(append.record.encode().split_off(6), damage)),
        ],
    ) {
        prop_assert!(Record::decode(&body).is_err());
        if let Ok(record) = Record::decode(&sealed(&body)) {
            prop_assert_eq!(Record::decode(&record.encode()), Ok(record));
        }
    }

    #[test]
    fn a_damaged_payload_is_refused_or_makes_a_whole_event(
        (event, _) in event(),
        damage: (u8, Index, u8),
    ) {
        let event = StoredEvent { payload: damaged(event.payload, damage), ..event };
        if let Ok(read) = export::event(&event) {
            let imported = stored(&event.name, event.version, &read["data"]).unwrap();
            prop_assert_eq!(export::event(&imported), Ok(read));
        }
    }

    #[test]
    fn other_text_is_no_line_of_an_export(text in text(), key in select(&["end", "damaged", "tollgate_export", "events"][..])) {
        let object = json!({ key: text }).to_string();
        prop_assert!(export::read(&text).is_err() && export::read(&object).is_err());
    }
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn records_come_back_from_an_export_but_not_from_a_part_of_a_line(
        appends in vec(any_append(), 1..16),
        cut: Index,
    ) {
        let (mut folder, mut lines) = (Folder::new(), Vec::new());
        // Two may share an idempotency key.
        let verdicts = folder.commit(&appends);
        let taken: Vec<_> = appends.iter().zip(verdicts).filter(|(_, it)| it.is_ok()).collect();
        export::write(&folder.log, None, |line| {
            lines.push(line.to_string());
            Ok::<_, LogError>(())
        })?;
        prop_assert_eq!(lines.len(), taken.len() + 2);
        for (line, (written, _)) in lines[1..].iter().zip(taken) {
            let Ok(Line::Record(_, read)) = export::read(line) else { panic!("unread: {line}") };
            prop_assert_eq!((&read.record, &read.attachments), (&written.record, &written.attachments));
            let part = &line[..line.floor_char_boundary(cut.index(line.len()))];
            prop_assert!(!line.contains(['\n', '\r']) && export::read(part).is_err());
        }
    }
}
