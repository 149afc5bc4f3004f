//! The log as JSON Lines, independent of sled and bincode: a header, then a line per record.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::log::{Log, LogError};
use crate::run::RunEvent;
use crate::spec::SpecEvent;
use crate::{CodecError, FORMAT, Family, Position, Record, StoredEvent};

/// The first line. `records` lets a reader notice a file that was cut short.
pub fn header(records: Position) -> Value {
    json!({ "tollgate_export": FORMAT, "records": records })
}

/// A record with its attachments, keyed by their SHA-256.
pub fn line(log: &Log, position: Position, record: &Record) -> Result<Value, LogError> {
    let events: Result<Vec<_>, _> = record.events.iter().map(event).collect();
    let mut attachments = Map::new();
    for digest in &record.attachments {
        attachments.insert(format!("{digest:?}"), log.attachment(digest)?.into());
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
    for read in [fields::<RunEvent>, fields::<SpecEvent>] {
        if let Some(data) = read(stored)? {
            return Ok(json!({ "name": stored.name, "version": stored.version, "data": data }));
        }
    }
    Err(stored.unknown())
}

fn fields<F: Family + Serialize>(stored: &StoredEvent) -> Result<Option<Value>, CodecError> {
    Ok(F::decode(stored)?.map(|event| json!(event)[&stored.name].take()))
}
