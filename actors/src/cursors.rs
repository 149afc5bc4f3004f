//! What a source of triggers keeps beside the log: how far it has read, and what it has
//! acknowledged and not yet dealt with.

use tollgate_core::CorePolicy;
use tollgate_events::WorkflowId;
use tollgate_events::log::Cursor;

use crate::engine::unreadable;
use crate::journal::Write;
use crate::{Engine, Rejection};

impl<P: CorePolicy> Engine<P> {
    pub fn cursor(&self, name: &str) -> Result<Option<String>, Rejection> {
        self.log().cursor(name).map_err(unreadable)
    }

    /// `None` makes its source start from whenever it is next needed. At most 4,000 bytes.
    pub async fn set_cursor(&self, name: &str, value: Option<String>) -> Result<(), Rejection> {
        if self.cursor(name)? == value {
            return Ok(());
        }
        self.keep(Cursor { name: name.into(), item: None, value }).await
    }

    /// Each item with its id, oldest first.
    pub fn queue(&self, name: &str) -> Result<Vec<(WorkflowId, String)>, Rejection> {
        self.log().queue(name).map_err(unreadable)
    }

    /// Returns once it is on disk.
    pub async fn enqueue(&self, queue: &str, value: String) -> Result<(), Rejection> {
        self.check_room(true)?;
        let item = Some(self.shared.clock.new_id());
        self.keep(Cursor { name: queue.into(), item, value: Some(value) }).await
    }

    pub async fn dequeue(&self, queue: &str, item: WorkflowId) -> Result<(), Rejection> {
        self.keep(Cursor { name: queue.into(), item: Some(item), value: None }).await
    }

    async fn keep(&self, cursor: Cursor) -> Result<(), Rejection> {
        self.shared.journal.write(Write::Cursor(cursor)).await?.map_err(|_| Rejection::TooLarge)
    }
}
