//! Read models, and the read-only listener. They read only the events that all workflows share,
//! so a new kind of workflow appears here by itself. Nothing here writes to the log.

mod status;
mod table;
mod timeline;

pub use status::{Probe, status_routes};
pub use table::{Row, Table};
pub use timeline::{Entry, timeline};
