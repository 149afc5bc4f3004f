//! The versions of events that older releases wrote, and what each stands for today. No other code
//! knows that they exist. The types here are frozen, like every stored type.
//!
//! Format 1 stored finished English sentences. They become texts that are shown as they are.

mod delivery;
mod others;
mod run;

use crate::Timestamp;
use crate::family::{Schema, schema};

/// The runtime now keeps track of polls and of messages between workflows by itself.
pub(crate) const RETIRED: &[Schema] = &[
    schema!("delivery.poll_due" 1 {}),
    schema!("delivery.polled" 1 { next_at: Timestamp }),
    schema!("delivery.word_sent" 1 {}),
    schema!("errand.poll_due" 1 { build: u32 }),
];
