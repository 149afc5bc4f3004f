//! The stored facts, their encoding and the log that holds them.
//!
//! Every type that derives `Serialize` here is a stored format: bincode is positional, so fields
//! are never added, removed or reordered and enums grow only at the end. Any other change is a new
//! version of the event, with a conversion in `older`. No rule about what may happen lives here.

pub mod conventions;
pub mod conversation;
pub mod delivery;
pub mod discussion;
pub mod disk;
pub mod errand;
pub mod export;
mod family;
pub mod forge;
mod ids;
pub mod import;
pub mod log;
mod older;
pub mod pipeline;
pub mod proof;
mod record;
pub mod run;
pub mod spec;
#[cfg(test)]
mod tests;
mod text;
pub mod triage;
pub mod worktree;

pub use family::{Family, StoredEvent};
pub use ids::{Digest, Money, Position, Revision, Seq, Spent, Timestamp, WorkflowId};
pub use record::{Cause, CodecError, Record, Source};
pub use text::{Layout, Text};

/// The version of the record encoding, the key layout and the export.
pub const FORMAT: u16 = 2;
