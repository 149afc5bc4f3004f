//! A thread, as it is read for a model.

use serde::{Deserialize, Serialize};
use tollgate_events::{Digest, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    /// Oldest first.
    pub messages: Vec<Said>,
    /// How many are left out after the first, since the thread is over the chat's limit on size.
    pub omitted: usize,
    /// The asker's, such as `Asia/Seoul`.
    pub zone: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Said {
    pub id: String,
    pub at: Timestamp,
    /// A name.
    pub author: String,
    pub is_bot: bool,
    /// Its author may not use Tollgate, or the chat has not said who they are.
    pub is_guest: bool,
    /// Of the job that posted it, if Tollgate's own account did.
    pub marker: Option<String>,
    /// With names in place of ids, every link's address, and what its blocks show.
    pub text: String,
    /// Attachments and forwarded messages, each with its author if it has one.
    pub quoted: Vec<String>,
    pub files: Vec<SharedFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedFile {
    pub name: String,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    Picture(Digest),
    /// A sentence for people: why, and what to do.
    Unread(String),
}
