//! The operations channel. Each alert is a block that carries its marker, so the channel itself is
//! the record of what has been said.

use async_trait::async_trait;
use serde_json::{Value, json};
use tollgate_events::Timestamp;
use tollgate_workflows::effect::Failure;
use tollgate_workflows::markdown::{clip, literal};
use tollgate_workflows::{Language, Text};

use super::card::{Message, beginning, notification};
use super::outbound::Conversation;
use super::{Slack, rich_text};
use crate::alerts::AlertChannel;
use crate::json::{items, text};

const MARKED: &str = "tollgate-alert:";
const MAX_ALERT_CHARS: usize = 600;
/// In JSON, where Korean takes three bytes a character. Slack refuses a message near 13,200.
const MAX_ALERT_BYTES: usize = 1_200;

pub struct OpsChannel {
    pub(super) slack: Slack,
    pub(super) channel: String,
    pub(super) language: Language,
}

#[async_trait]
impl AlertChannel for OpsChannel {
    async fn markers(&self, since: Timestamp) -> Result<Vec<String>, Failure> {
        let mut markers = Vec::new();
        let mut collect = |message: &Value| {
            let seconds = text(&message["ts"]).split('.').next().and_then(|it| it.parse().ok());
            if seconds.is_some_and(|seconds: u64| seconds >= since.0 / 1000) {
                let blocks = items(&message["blocks"]).iter().rev();
                let marked = blocks.filter_map(|it| text(&it["block_id"]).strip_prefix(MARKED));
                markers
                    .extend(marked.map(|it| it.split_once(':').unwrap_or_default().1.to_owned()));
            }
            false
        };
        self.slack.own_message(&Conversation::channel(&self.channel), since, &mut collect).await?;
        markers.reverse();
        Ok(markers)
    }

    async fn post(&self, alerts: &[(String, Text)]) -> Result<(), Failure> {
        // Numbered, since the blocks of a message may not share an id.
        let block = |(number, (marker, text)): (usize, &(String, Text))| {
            let text = self.language.plain(text);
            let max_chars = beginning(&text, MAX_ALERT_BYTES).chars().count().min(MAX_ALERT_CHARS);
            let mut block = rich_text::of(&literal(&clip(&text, max_chars)));
            block["block_id"] = json!(format!("{MARKED}{number}:{marker}"));
            block
        };
        let summary = alerts.first().map(|(_, text)| self.language.plain(text));
        let text = notification(&summary.unwrap_or_default());
        let blocks = alerts.iter().enumerate().map(block).collect();
        let message = Message { text, blocks, file: None };
        let arguments = Conversation::channel(&self.channel).arguments(&message);
        self.slack.api.write("chat.postMessage", &arguments).await?;
        Ok(())
    }
}
