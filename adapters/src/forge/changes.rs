//! Reads the issues that have changed, a page at a time, from where the last reading ended.

use jiff::Timestamp;
use serde_json::json;

use crate::search::IndexedIssue;

/// One page of the issues that changed since a cursor. Pull requests are not issues.
pub(crate) struct Changes {
    pub(crate) issues: Vec<IndexedIssue>,
    pub(crate) cursor: String,
    pub(crate) more: bool,
}

/// A cursor in a list that has the earliest change first. Starting each page from the last one's
/// time, an edit during the listing cannot shift an unread issue onto a page that has been read.
pub(crate) struct ChangeCursor {
    pub(crate) since: Option<Timestamp>,
    /// This goes above 1 only while all the issues on a page changed at the same time.
    pub(crate) page: u32,
}

impl ChangeCursor {
    pub(crate) fn at(cursor: Option<String>) -> Self {
        let stored = cursor.and_then(|cursor| serde_json::from_str(&cursor).ok());
        let (since, page) = stored.unwrap_or((None, 1));
        Self { since, page }
    }

    /// Gives the cursor that follows a page whose issues changed at these times.
    pub(crate) fn after(&self, times: impl Iterator<Item = Timestamp>, more: bool) -> String {
        let latest = times.max().max(self.since);
        let page = if more && latest == self.since { self.page + 1 } else { 1 };
        json!([latest, page]).to_string()
    }
}
