//! Sharing files, and making sure that a card's whole text can be read before the card appears.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;
use tollgate_events::Timestamp;

use super::Slack;
use super::card::{self, File};
use super::outbound::Conversation;
use crate::json::{items, text};
use crate::network::Refused;

/// Slack scans an upload and shows it some time later, or now and then never. These are the
/// pauses before each look for it. Together they stay well within the time limit of a post.
const SHARE_PAUSES_MS: [u64; 5] = [250, 500, 1_000, 2_000, 4_000];

impl Slack {
    /// Returns once people can read the file's text, so that nobody decides on what they cannot
    /// read. If Slack does not show the file, its text goes out in messages of `max_bytes`.
    pub(super) async fn attach(
        &self,
        conversation: &Conversation<'_>,
        file: &File,
        since: Timestamp,
        max_bytes: usize,
    ) -> Result<(), Refused> {
        // An earlier attempt may have shared the file, or posted some of its parts.
        let mut posted = BTreeSet::new();
        let mut has_it = |message: &Value| {
            let id = text(&message["blocks"][0]["block_id"]);
            posted.extend(id.starts_with(&file.name).then(|| id.to_owned()));
            holds_file(message, &file.name)
        };
        if self.own_message(conversation, since, &mut has_it).await?.is_some() {
            return Ok(());
        }
        if posted.is_empty() {
            self.upload(conversation, &file.name, &file.name, file.content.as_bytes()).await?;
            if self.appears(conversation, &file.name, since).await {
                return Ok(());
            }
            tracing::warn!("Slack has not shown {}, so its text is posted as messages.", file.name);
        }
        for part in card::parts(file, max_bytes) {
            if !posted.contains(text(&part.blocks[0]["block_id"])) {
                self.api.write("chat.postMessage", &conversation.arguments(&part)).await?;
            }
        }
        Ok(())
    }

    /// A look that fails counts as "not yet", since a retry of the post would upload a second copy.
    async fn appears(&self, conversation: &Conversation<'_>, name: &str, since: Timestamp) -> bool {
        for pause in SHARE_PAUSES_MS {
            sleep(Duration::from_millis(pause)).await;
            if matches!(self.has_file(conversation, name, since).await, Ok(true)) {
                return true;
            }
        }
        false
    }

    pub(super) async fn has_file(
        &self,
        conversation: &Conversation<'_>,
        name: &str,
        since: Timestamp,
    ) -> Result<bool, Refused> {
        let mut has_it = |message: &Value| holds_file(message, name);
        Ok(self.own_message(conversation, since, &mut has_it).await?.is_some())
    }

    pub(super) async fn upload(
        &self,
        conversation: &Conversation<'_>,
        name: &str,
        title: &str,
        bytes: &[u8],
    ) -> Result<(), Refused> {
        let length = bytes.len().to_string();
        let arguments = [("filename", name), ("length", &length)];
        let slot = self.api.read("files.getUploadURLExternal", &arguments).await?;
        self.api.send(text(&slot["upload_url"]), "application/octet-stream", bytes).await?;
        let files = json!([{ "id": slot["file_id"], "title": title }]).to_string();
        let mut arguments = vec![("files", files.as_str()), ("channel_id", &conversation.channel)];
        arguments.extend(conversation.thread.map(|thread| ("thread_ts", thread)));
        self.api.read("files.completeUploadExternal", &arguments).await.map(drop)
    }
}

fn holds_file(message: &Value, name: &str) -> bool {
    items(&message["files"]).iter().any(|file| file["name"] == name)
}
