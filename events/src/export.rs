//! The log as JSON Lines, independent of sled and bincode: a header, a line for each record, and a
//! last line, without which a file has been cut short.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use sha2::{Digest as _, Sha256};

use crate::conversation::ConversationEvent;
use crate::delivery::DeliveryEvent;
use crate::errand::ErrandEvent;
use crate::family::Schema;
use crate::log::{Append, IndexEntries, Log, LogError};
use crate::older::RETIRED;
use crate::pipeline::PipelineEvent;
use crate::run::RunEvent;
use crate::spec::SpecEvent;
use crate::triage::TriageEvent;
use crate::{
    Cause, CodecError, Digest, FORMAT, Position, Record, Seq, StoredEvent, Timestamp, WorkflowId,
};

pub enum Line {
    Header,
    /// Its index entries are empty: they are derived by replay.
    Record(Position, Box<Append>),
    /// In place of a record that could not be read.
    Damaged {
        position: Position,
        workflow: Option<WorkflowId>,
        problem: String,
    },
    /// `lines` counts those between the header and this one.
    End {
        lines: u64,
        /// The [`Checksum`] of those lines. Whoever edits them on purpose takes it out.
        sha256: Option<String>,
    },
}

/// Of lines as compact JSON with sorted keys, so that the way they were saved does not matter.
#[derive(Default)]
pub(crate) struct Checksum(Sha256);

impl Checksum {
    pub(crate) fn add(&mut self, mut line: Value) {
        line.sort_all_objects();
        self.0.update(line.to_string() + "\n");
    }

    pub(crate) fn hex(&self) -> String {
        hex::encode(self.0.clone().finalize())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordLine {
    position: Position,
    workflow: WorkflowId,
    kind: String,
    seq: Seq,
    at: Timestamp,
    cause: Cause,
    events: Vec<Event>,
    attachments: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Event {
    name: String,
    version: u16,
    data: Value,
}

/// Sends every line of the log, or of one workflow, as it stood when this was called, and returns
/// what was damaged.
pub fn write<E: From<LogError>>(
    log: &Log,
    only: Option<WorkflowId>,
    mut send: impl FnMut(Value) -> Result<(), E>,
) -> Result<Vec<LogError>, E> {
    let (_pin, mut damaged, mut lines) = (log.pin(), Vec::new(), 0);
    let (last, mut checksum) = (log.durable(), Checksum::default());
    // The lost come first, so that an import knows of them before it meets the gap.
    let (first, scanned) = match only {
        Some(workflow) => (log.positions_of(workflow)?, Position(0)),
        None => (log.lost(last)?, last),
    };
    let positions = first.into_iter().map(Ok).chain(log.positions(Position(0), scanned));
    send(json!({ "tollgate_export": FORMAT }))?;
    for position in positions {
        let position = position?;
        let line = match line(log, position, &mut damaged) {
            Ok(line) => line,
            Err(error @ LogError::Store(_)) => return Err(error.into()),
            Err(damage) => {
                let workflow = match damage {
                    LogError::InWorkflow { workflow, .. } => Some(workflow),
                    _ => None,
                };
                let line = json!({ "position": position, "workflow": workflow, "damaged": damage.to_string() });
                damaged.push(damage);
                line
            }
        };
        checksum.add(line.clone());
        send(line)?;
        lines += 1;
    }
    send(json!({ "end": lines, "sha256": checksum.hex() }))?;
    Ok(damaged)
}

/// A record with its attachments, keyed by their SHA-256. A damaged one is noted and left out,
/// since no replay needs it.
fn line(log: &Log, position: Position, damaged: &mut Vec<LogError>) -> Result<Value, LogError> {
    let record = &log.record(position)?;
    let events: Result<Vec<_>, _> = record.events.iter().map(event).collect();
    let mut attachments = Map::new();
    for digest in &record.attachments {
        match log.attachment(digest) {
            Ok(text) => drop(attachments.insert(format!("{digest:?}"), text.into())),
            Err(damage @ LogError::Attachment(_)) => damaged.push(damage),
            Err(error) => return Err(error),
        }
    }
    Ok(json!({
        "position": position,
        "workflow": record.workflow,
        "kind": record.kind,
        "seq": record.seq,
        "at": record.at,
        "cause": record.cause,
        "events": events.map_err(|cause| LogError::in_record(record, cause))?,
        "attachments": attachments,
    }))
}

/// `{"name", "version", "data"}`, for an event of any family.
pub fn event(stored: &StoredEvent) -> Result<Value, CodecError> {
    let data = (schema(&stored.name, stored.version)?.to_json)(&stored.payload)?;
    Ok(json!({ "name": stored.name, "version": stored.version, "data": data }))
}

/// Every version of every event that a log can hold.
pub(crate) fn schemas() -> impl Iterator<Item = &'static Schema> {
    let all = [
        [RunEvent::SCHEMAS, RunEvent::OLDER_SCHEMAS],
        [SpecEvent::SCHEMAS, SpecEvent::OLDER_SCHEMAS],
        [DeliveryEvent::SCHEMAS, DeliveryEvent::OLDER_SCHEMAS],
        [TriageEvent::SCHEMAS, TriageEvent::OLDER_SCHEMAS],
        [PipelineEvent::SCHEMAS, PipelineEvent::OLDER_SCHEMAS],
        [ConversationEvent::SCHEMAS, ConversationEvent::OLDER_SCHEMAS],
        [ErrandEvent::SCHEMAS, ErrandEvent::OLDER_SCHEMAS],
    ];
    all.into_iter().flatten().flatten().chain(RETIRED)
}

pub(crate) fn schema(name: &str, version: u16) -> Result<&'static Schema, CodecError> {
    let found = schemas().find(|schema| (schema.name, schema.version) == (name, version));
    found.ok_or_else(|| CodecError::UnknownEvent { name: name.into(), version })
}

/// The error says what is wrong with the line.
pub fn read(text: &str) -> Result<Line, String> {
    let mut line: BTreeMap<String, Value> =
        serde_json::from_str(text).map_err(|error| format!("it is not a JSON object ({error})"))?;
    if let Some(format) = line.remove("tollgate_export") {
        return match parse(format)? {
            ..=FORMAT => Ok(Line::Header),
            newer => Err(CodecError::NewerFormat(newer).to_string()),
        };
    }
    if let Some(lines) = line.remove("end") {
        let sha256 = parse(line.remove("sha256").unwrap_or_default())?;
        return Ok(Line::End { lines: parse(lines)?, sha256 });
    }
    if let Some(problem) = line.remove("damaged") {
        let mut field = |name| line.remove(name).unwrap_or_default();
        return Ok(Line::Damaged {
            position: parse(field("position"))?,
            workflow: parse(field("workflow"))?,
            problem: parse(problem)?,
        });
    }
    let text_of = |(digest, text): (String, Value)| {
        let text: String = parse(text)?;
        match format!("{:?}", Digest::of(&text)) == digest {
            true => Ok(text),
            false => Err(format!("attachment {digest} does not have that SHA-256")),
        }
    };
    let RecordLine { position, workflow, kind, seq, at, cause, events, attachments } =
        parse(Value::from_iter(line))?;
    if position.0 > u64::MAX / 2 {
        return Err(format!("no log reaches the position {position}"));
    }
    let attachments: Vec<_> = attachments.into_iter().map(text_of).collect::<Result<_, _>>()?;
    let events = events.into_iter().map(stored_event).collect::<Result<_, _>>()?;
    let digests = attachments.iter().map(|text| Digest::of(text)).collect();
    let record = Record { workflow, kind, seq, at, cause, events, attachments: digests };
    let append = Append { record, index_entries: IndexEntries::default(), attachments };
    Ok(Line::Record(position, Box::new(append)))
}

fn stored_event(Event { name, version, data }: Event) -> Result<StoredEvent, String> {
    let schema = schema(&name, version).map_err(|unknown| unknown.to_string())?;
    let payload = (schema.from_json)(data).map_err(|problem| format!("{name}: {problem}"))?;
    Ok(StoredEvent { name, version, payload })
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| error.to_string())
}
