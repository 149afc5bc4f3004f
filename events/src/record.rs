//! One decision as stored: format version, checksum, then bincode.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::run::Person;
use crate::{Digest, FORMAT, Seq, StoredEvent, Timestamp, WorkflowId};

/// The largest record. Without a limit, a damaged length makes the decoder abort the process.
pub(crate) const MAX_RECORD_BYTES: usize = 16 << 20;

// A buffer that starts at these sizes seldom has to grow, which costs more than the encoding does.
const USUAL_OVERHEAD_BYTES: usize = 256;
const USUAL_VALUE_BYTES: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub workflow: WorkflowId,
    pub kind: String,
    pub seq: Seq,
    pub at: Timestamp,
    pub cause: Cause,
    pub events: Vec<StoredEvent>,
    /// Bulky evidence that the events refer to, stored beside the record.
    pub attachments: Vec<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub source: Source,
    /// The idempotency key, which is the sender's own id for its input. The log takes each only once.
    #[serde(rename = "delivery")]
    pub idempotency_key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Person(Person),
    /// The outcome of the work with this key.
    Effect(String),
    /// A deadline passed, or pending work was picked up.
    Clock,
    /// The workflow was removed, and this tombstone is all that is left of it. It holds the
    /// workflow's idempotency keys, so that an input that is sent again still has no effect.
    Removal(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CodecError {
    #[error("it has format {0}, and this Tollgate reads up to format {FORMAT}. Upgrade Tollgate")]
    NewerFormat(u16),
    #[error("its checksum does not match")]
    Checksum,
    #[error("it does not decode: {0}")]
    Malformed(String),
    #[error("it holds {name} version {version}, which this Tollgate does not know. Upgrade it")]
    UnknownEvent { name: String, version: u16 },
}

impl Record {
    pub fn is_tombstone(&self) -> bool {
        matches!(self.cause.source, Source::Removal(_))
    }

    /// Lists the idempotency keys that this record has used up.
    pub fn idempotency_keys(&self) -> impl Iterator<Item = &String> {
        let inherited =
            if let Source::Removal(keys) = &self.cause.source { &keys[..] } else { &[] };
        self.cause.idempotency_key.iter().chain(inherited)
    }

    pub fn encode(&self) -> Vec<u8> {
        let payloads: usize = self.events.iter().map(|event| event.payload.len()).sum();
        let mut body = Vec::with_capacity(payloads + USUAL_OVERHEAD_BYTES);
        encode_into(&mut body, self);
        [&FORMAT.to_be_bytes()[..], &checksum(FORMAT, &body), &body].concat()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, CodecError> {
        let short = || CodecError::Malformed("it is cut short".into());
        let (format, rest) = bytes.split_first_chunk().ok_or_else(short)?;
        let (stored, body) = rest.split_first_chunk().ok_or_else(short)?;
        match u16::from_be_bytes(*format) {
            // A record's fields are the same in every format so far.
            format @ 1..=FORMAT if checksum(format, body) == *stored => from_bytes(body),
            newer if newer > FORMAT => Err(CodecError::NewerFormat(newer)),
            _ => Err(CodecError::Checksum),
        }
    }
}

/// The CRC starts from the format's number less one, so a changed number fails it too.
pub(crate) fn checksum(format: u16, body: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new_with_initial(u32::from(format) - 1);
    crc.update(body);
    crc.finalize().to_be_bytes()
}

pub(crate) fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(USUAL_VALUE_BYTES);
    encode_into(&mut bytes, value);
    bytes
}

pub(crate) fn encode_into(bytes: &mut Vec<u8>, value: &impl Serialize) {
    bincode::serde::encode_into_std_write(value, bytes, bincode::config::standard())
        .expect("stored types are plain data, which bincode always encodes");
}

pub(crate) fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, CodecError> {
    // The limit counts decoded bytes, which can be more than the encoded ones.
    let config = bincode::config::standard().with_limit::<{ 4 * MAX_RECORD_BYTES }>();
    match bincode::serde::decode_from_slice(bytes, config) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        Ok(_) => Err(CodecError::Malformed("bytes are left over".into())),
        Err(error) => Err(CodecError::Malformed(error.to_string())),
    }
}
