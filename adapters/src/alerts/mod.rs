//! Posts each alert to the operations channel once. What to alert about is not decided here.
//!
//! Nothing is stored, so alerts work while the log cannot be written. Each posted alert carries a
//! marker instead, and the channel itself is the record of what has been posted.

mod sender;
mod unposted;

use std::time::Duration;

use async_trait::async_trait;
use tollgate_events::{Text, Timestamp};
use tollgate_workflows::effect::Failure;

pub use sender::AlertSender;

/// The channel is read this far back. An alert that is still raised after that is posted again.
pub const LOOK_BACK: Duration = Duration::from_hours(24);
const MAX_ALERTS_PER_MESSAGE: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    /// It has the form `KIND` or `KIND/WHICH`, and is the same in every process. Each kind has its
    /// own daily cap.
    pub subject: String,
    /// If not, the problem is over. That is posted only if the problem itself was posted.
    pub is_raised: bool,
    /// It says what is wrong and what to do.
    pub text: Text,
}

impl Alert {
    pub fn raised(subject: impl Into<String>, text: Text) -> Self {
        Self { subject: subject.into(), is_raised: true, text }
    }

    pub fn over(subject: impl Into<String>, text: Text) -> Self {
        Self { is_raised: false, ..Self::raised(subject, text) }
    }
}

#[async_trait]
pub trait AlertChannel: Send + Sync + 'static {
    /// Lists the markers of the alerts that were posted since then, oldest first.
    async fn markers(&self, since: Timestamp) -> Result<Vec<String>, Failure>;

    /// Makes one attempt to post one message. Each alert is a marker and a text.
    async fn post(&self, alerts: &[(String, Text)]) -> Result<(), Failure>;
}
