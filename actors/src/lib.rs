//! The runtime: it feeds inputs to workflows, stores what they decide and runs their pending work.
//!
//! It knows no kind of workflow and no outside service. It creates no thread and reads time and
//! ids only through [`Clock`], so all of it can run on one paused runtime.

mod adapter;
mod back_off;
mod cursors;
mod dispatcher;
mod edit_budget;
mod engine;
mod journal;
mod messenger;
mod options;
mod registry;
mod rejection;
mod reporter;
mod service;
mod session;
mod shared;
mod slots;
mod timer;
mod workflow_actor;

pub use adapter::{AdapterConfig, Adapters};
pub use back_off::BackOff;
pub use engine::{Engine, Receipt, unreadable};
pub use journal::{Journal, JournalTask};
pub use options::{Clock, Disk, Options, Room, Scope, Tuning};
pub use rejection::Rejection;
pub use service::Service;
