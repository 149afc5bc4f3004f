//! Every event, and whole records, against the bytes that logs already hold.

use std::collections::BTreeSet;

use serde::de::{DeserializeOwned, Deserializer, Visitor, value};
use serde_json::{Value, json};

use crate::conversation::{self, CommandStep, ConversationEvent, Line, SourceRef};
use crate::delivery::{Criteria, DeliveryEvent, MemberUpdate, Risk};
use crate::discussion::{Author, Venue};
use crate::errand::{ErrandEvent, Task, When};
use crate::forge::{CiState, ForgeKind, Relation, ReviewState};
use crate::pipeline::{Need, PipelineEvent, Then};
use crate::proof::{Coverage, FailureCause, NewTests, TestState};
use crate::run::{
    ChoiceKind, Class, Deciders, EstimateReason, FailureKind, Milestone, Place, Realm, RunEvent,
    Status,
};
use crate::spec::{DeliveryState, Likeness, ModelChoice, RequestKind, SpecEvent};
use crate::triage::{Finding, Purpose, SideEffect, TriageEvent, Verdict};
use crate::{CodecError, Family, Layout, Record, Source, StoredEvent, Text, export};

const PRESENT: [&str; 7] = [
    include_str!("run.golden"),
    include_str!("spec.golden"),
    include_str!("delivery.golden"),
    include_str!("triage.golden"),
    include_str!("pipeline.golden"),
    include_str!("conversation.golden"),
    include_str!("errand.golden"),
];
pub(super) const OLDER: &str = include_str!("older.golden");
const RECORDS: &str = include_str!("records.golden");

#[derive(Clone, Debug)]
pub(super) struct Golden {
    pub(super) name: &'static str,
    pub(super) version: u16,
    pub(super) data: Value,
    hex: &'static str,
    /// For an older version, what it is read as.
    pub(super) read_as: Option<&'static str>,
}

impl Golden {
    pub(super) fn stored(&self) -> StoredEvent {
        let payload = hex::decode(self.hex).unwrap();
        StoredEvent { name: self.name.into(), version: self.version, payload }
    }
}

/// An entry is a paragraph: `name version json`, then `= hex`, and perhaps a line with `>`.
pub(super) fn goldens(file: &'static str) -> Vec<Golden> {
    let read = |entry: &'static str| {
        let mut lines = entry.lines();
        let (name, rest) = lines.next()?.split_once(' ')?;
        let (version, data) = rest.split_once(' ')?;
        let hex = lines.next()?.strip_prefix('=')?.trim();
        let read_as = lines.next().map(|line| line.strip_prefix("> ").unwrap());
        Some(Golden {
            name,
            version: version.parse().ok()?,
            data: data.parse().ok()?,
            hex,
            read_as,
        })
    };
    let entries = file.split("\n\n").filter(|entry| !entry.starts_with('#'));
    entries.map(|entry| read(entry).unwrap_or_else(|| panic!("bad: {entry:?}"))).collect()
}

/// Of every version of every event.
pub(super) fn all_events() -> Vec<Golden> {
    PRESENT.into_iter().chain([OLDER]).flat_map(goldens).collect()
}

/// The event with these fields, as an import would store it.
pub(super) fn stored(name: &str, version: u16, data: &Value) -> Option<StoredEvent> {
    let payload = (export::schema(name, version).ok()?.from_json)(data.clone()).ok()?;
    Some(StoredEvent { name: name.into(), version, payload })
}

/// Has its family read it, and write what it has read. `None` if no family takes it.
pub(super) fn rewritten(event: &StoredEvent) -> Result<Option<StoredEvent>, CodecError> {
    fn by<F: Family>(event: &StoredEvent) -> Option<Result<StoredEvent, CodecError>> {
        F::decode(event).transpose().map(|read| Ok(read?.encode()))
    }
    let families = [
        by::<RunEvent>,
        by::<SpecEvent>,
        by::<DeliveryEvent>,
        by::<TriageEvent>,
        by::<PipelineEvent>,
        by::<ConversationEvent>,
        by::<ErrandEvent>,
    ];
    families.iter().find_map(|rewrite| rewrite(event)).transpose()
}

#[track_caller]
fn assert_written(goldens: &[Golden], encode: impl Fn(&Golden) -> Vec<u8>) {
    let mismatch = |golden @ Golden { name, version, data, .. }: &Golden| {
        let written = hex::encode(encode(golden));
        (written != golden.hex).then(|| format!("{name} {version} {data}\n= {written}\n"))
    };
    let wrong: String = goldens.iter().filter_map(mismatch).collect();
    assert!(wrong.is_empty(), "Unless these entries are new, the stored format broke:\n{wrong}");
}

#[test]
fn events_are_imported_as_their_golden_bytes() {
    assert_written(&all_events(), |it| stored(it.name, it.version, &it.data).unwrap().payload);
}

#[test]
fn present_events_are_read_and_written_as_their_golden_bytes() {
    for golden in PRESENT.into_iter().flat_map(goldens) {
        assert_eq!(rewritten(&golden.stored()), Ok(Some(golden.stored())));
    }
}

#[test]
fn records_are_written_as_their_golden_bytes() {
    assert_written(&goldens(RECORDS), |golden| {
        serde_json::from_value::<Record>(golden.data.clone()).unwrap().encode()
    });
}

#[test]
fn golden_events_are_read_and_exported_under_their_golden_names() {
    for golden in all_events() {
        let Golden { name, version, data, .. } = &golden;
        let expected = json!({ "name": name, "version": version, "data": data });
        assert_eq!(export::event(&golden.stored()), Ok(expected));
    }
}

#[test]
fn golden_records_are_read_back() {
    for golden in goldens(RECORDS) {
        assert_eq!(json!(Record::decode(&hex::decode(golden.hex).unwrap()).unwrap()), golden.data);
    }
}

#[test]
fn every_version_of_every_event_has_a_golden_and_one_schema() {
    let pinned = BTreeSet::from_iter(all_events().iter().map(|it| (it.name, it.version)));
    let mut known = Vec::from_iter(export::schemas().map(|it| (it.name, it.version)));
    known.sort();
    assert_eq!(Vec::from_iter(pinned), known);
}

#[test]
fn every_variant_of_every_nested_enum_has_a_golden() {
    let mut pinned = BTreeSet::new();
    for golden in PRESENT.into_iter().chain([RECORDS]).flat_map(goldens) {
        collect_tags("", &golden.data, &mut pinned);
    }
    for (field, variants) in [
        ("at", variants::<SourceRef>()),
        ("author", variants::<Author>()),
        ("venue", variants::<Venue>()),
        ("ci", variants::<CiState>()),
        ("review", variants::<ReviewState>()),
        ("state", variants::<DeliveryState>()),
        ("cause", variants::<FailureCause>()),
        ("coverage", variants::<Coverage>()),
        ("new_tests", variants::<NewTests>()),
        ("state", variants::<TestState>()),
        ("chore", variants::<CommandStep>()),
        ("chores", variants::<SideEffect>()),
        ("class", variants::<Class>()),
        ("deciders", variants::<Deciders>()),
        ("forge", variants::<ForgeKind>()),
        ("kind", variants::<ChoiceKind>()),
        ("kind", variants::<FailureKind>()),
        ("kind", variants::<RequestKind>()),
        ("likeness", variants::<Likeness>()),
        ("lines", variants::<Line>()),
        ("list", variants::<Layout>()),
        ("met", variants::<Criteria>()),
        ("milestone", variants::<Milestone>()),
        ("model", variants::<ModelChoice>()),
        ("need", variants::<Need>()),
        ("then", variants::<Then>()),
        ("place", variants::<Place>()),
        ("purpose", variants::<Purpose>()),
        ("realm", variants::<Realm>()),
        ("reason", variants::<EstimateReason>()),
        ("relation", variants::<Relation>()),
        ("result", variants::<Finding>()),
        ("risks", variants::<Risk>()),
        ("source", variants::<Source>()),
        ("status", variants::<Status>()),
        ("survey", variants::<conversation::Purpose>()),
        ("task", variants::<Task>()),
        ("text", variants::<Text>()),
        ("verdict", variants::<Verdict>()),
        ("when", variants::<When>()),
        ("word", variants::<MemberUpdate>()),
    ] {
        for variant in variants {
            assert!(pinned.contains(&format!("{field}: {variant}")), "no {field} is {variant}");
        }
    }
}

/// Every `field: tag` that could be an enum's variant, with or without content.
fn collect_tags(field: &str, value: &Value, tags: &mut BTreeSet<String>) {
    match value {
        Value::String(tag) => tags.extend([format!("{field}: {tag}")]),
        Value::Array(items) => items.iter().for_each(|item| collect_tags(field, item, tags)),
        Value::Object(fields) => {
            for (tag, content) in fields {
                tags.insert(format!("{field}: {tag}"));
                collect_tags(tag, content, tags);
            }
        }
        _ => {}
    }
}

/// The names that an enum's derived `Deserialize` announces.
fn variants<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Probe<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Probe<'_> {
        type Error = value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(serde::de::Error::custom("only the names are wanted"))
        }

        fn deserialize_enum<V: Visitor<'de>>(
            self,
            _: &'static str,
            variants: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = variants;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map struct identifier ignored_any
        }
    }

    let mut names: &[&str] = &[];
    assert!(T::deserialize(Probe(&mut names)).is_err() && !names.is_empty());
    names
}
