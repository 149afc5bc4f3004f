//! Reading a thread for a model.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;
use tollgate_events::Timestamp;
use tollgate_events::run::Posted;
use tollgate_workflows::effect::{ReadThread, SharedFile, ThreadMessage, Transcript};

use super::api::{Api, Identity};
use super::files::{Files, Source};
use super::{outbound, plain_text};
use crate::json::{items, text};
use crate::network::Refused;

const MAX_MESSAGES: usize = 5_000;
const MAX_BYTES: usize = 2 << 20;
const NAMES_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_UNFINISHED: usize = 16;
/// After this, too much of what was read may have been edited.
const RESUME_WITHIN: Duration = Duration::from_hours(1);

pub(super) struct Threads {
    files: Files,
    allow_guests: bool,
    /// The next attempt goes on from where a rate limit has stopped the last, oldest first.
    unfinished: Mutex<VecDeque<(Start, Instant, Shared)>>,
}

/// A channel, a thread, and the message after which it is read.
type Start = (String, String, Option<String>);
type Shared = Arc<tokio::sync::Mutex<Pages>>;

/// What has been read so far.
#[derive(Default)]
struct Pages {
    pending: VecDeque<PendingMessage>,
    bytes: usize,
    omitted: usize,
}

/// A message whose people have no names yet, and whose files are not read.
struct PendingMessage {
    message: ThreadMessage,
    files: Vec<(String, Source)>,
}

impl Threads {
    pub(super) fn new(files: Files, allow_guests: bool) -> Self {
        Self { files, allow_guests, unfinished: Mutex::default() }
    }

    pub(super) async fn read(&self, api: &Api, call: &ReadThread) -> Result<Transcript, Refused> {
        let ReadThread { thread, after, until, asker } = call;
        let start = (thread.channel.clone(), thread.id.clone(), after.clone());
        let shared = self.resume(&start);
        let mut pages = shared.lock().await;
        pages.read_on(api, thread, after.as_deref(), until).await?;
        self.unfinished().retain(|(other, ..)| *other != start);
        let Pages { mut pending, omitted, .. } = std::mem::take(&mut *pages);
        pending.retain(|it| order(&it.message.id) <= order(until));

        let texts = pending.iter().rev().flat_map(|it| it.texts());
        let ids =
            [asker.to_owned()].into_iter().chain(texts.flat_map(plain_text::people_in)).collect();
        let (mut messages, mut places, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        for (place, PendingMessage { message, files }) in pending.into_iter().enumerate() {
            messages.push(message);
            for (name, source) in files {
                places.push((place, name));
                sources.push(source);
            }
        }
        let ((), contents) =
            tokio::join!(api.people.learn(api, ids, NAMES_TIMEOUT), self.files.read(sources));
        for ((place, name), content) in places.into_iter().zip(contents) {
            messages[place].files.push(SharedFile { name, content });
        }
        for message in &mut messages {
            let is_member =
                plain_text::people_in(&message.author).any(|id| api.people.is_known_member(&id));
            message.is_guest = !(self.allow_guests || message.is_bot || is_member);
            for content in
                [&mut message.author, &mut message.text].into_iter().chain(&mut message.quoted)
            {
                *content = plain_text::named(content, &api.people);
            }
        }
        Ok(Transcript { messages, omitted, zone: api.people.zone(asker) })
    }

    fn resume(&self, start: &Start) -> Shared {
        let mut unfinished = self.unfinished();
        unfinished.retain(|(_, began, _)| began.elapsed() < RESUME_WITHIN);
        if let Some((.., pages)) = unfinished.iter().find(|(other, ..)| other == start) {
            return pages.clone();
        }
        if unfinished.len() >= MAX_UNFINISHED {
            unfinished.pop_front();
        }
        let pages = Shared::default();
        unfinished.push_back((start.clone(), Instant::now(), pages.clone()));
        pages
    }

    fn unfinished(&self) -> MutexGuard<'_, VecDeque<(Start, Instant, Shared)>> {
        self.unfinished.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pages {
    async fn read_on(
        &mut self,
        api: &Api,
        thread: &Posted,
        after: Option<&str>,
        until: &str,
    ) -> Result<(), Refused> {
        let (identity, mut cursor) = (api.identity().await?, String::new());
        let oldest = self.last().or(after).map(String::from);
        if oldest.as_deref().is_some_and(|oldest| order(oldest) >= order(until)) {
            return Ok(());
        }
        loop {
            let mut arguments = vec![
                ("channel", thread.channel.as_str()),
                ("ts", &thread.id),
                ("latest", until),
                ("inclusive", "true"),
                ("include_all_metadata", "true"),
                ("limit", "500"),
            ];
            arguments.extend(oldest.as_deref().map(|oldest| ("oldest", oldest)));
            arguments.extend((!cursor.is_empty()).then_some(("cursor", cursor.as_str())));
            let page = api.read("conversations.replies", &arguments).await?;
            // Every page begins with the root, whatever was asked for.
            let mut messages = Vec::from_iter(items(&page["messages"]));
            messages.sort_by_key(|message| order(text(&message["ts"])));
            for message in messages {
                let at = order(text(&message["ts"]));
                if Some(at) > self.last().or(after).map(order) && at <= order(until) {
                    self.add(PendingMessage::of(message, identity));
                }
            }
            cursor = text(&page["response_metadata"]["next_cursor"]).into();
            if cursor.is_empty() {
                return Ok(());
            }
        }
    }

    fn last(&self) -> Option<&str> {
        self.pending.back().map(|it| it.message.id.as_str())
    }

    fn add(&mut self, it: PendingMessage) {
        self.bytes += it.size();
        self.pending.push_back(it);
        while self.pending.len() > MAX_MESSAGES
            || (self.bytes > MAX_BYTES && self.pending.len() > 2)
        {
            self.bytes -= self.pending.remove(1).map_or(0, |it| it.size());
            self.omitted += 1;
        }
    }
}

impl PendingMessage {
    fn of(message: &Value, identity: &Identity) -> Self {
        let (is_own, attachments) = (identity.wrote(message), items(&message["attachments"]));
        let is_bot = is_own || !message["bot_id"].is_null();
        let bot_names = [&message["username"], &message["bot_profile"]["name"]];
        let bot_name = bot_names.into_iter().find(|name| is_bot && name.is_string());
        let author = match (bot_name, message["user"].as_str()) {
            (None, Some(id)) => plain_text::person(id),
            (name, _) => plain_text::plain(name.unwrap_or(&message["bot_id"])),
        };
        let (mut shown, mut files) = (plain_text::message(message, is_own), Vec::new());
        for file in [message].into_iter().chain(attachments).flat_map(|it| items(&it["files"])) {
            let name =
                file["name"].as_str().or(file["title"].as_str()).unwrap_or(text(&file["id"]));
            match Source::of(file) {
                // Our own are QR codes, which would crowd out people's images.
                Source::Picture { .. } if is_own => {
                    shown += &format!("[image: {}]", plain_text::plain(&file["title"]));
                }
                source => files.push((name.to_owned(), source)),
            }
        }
        let (id, quoted) = (text(&message["ts"]), attachments.iter().map(plain_text::attachment));
        let message = ThreadMessage {
            id: id.into(),
            at: Timestamp(order(id) / 1000),
            author,
            is_bot,
            is_guest: false,
            marker: outbound::marker(message).filter(|_| is_own).map(String::from),
            text: shown,
            quoted: quoted.filter(|quoted| !quoted.is_empty()).collect(),
            files: Vec::new(),
        };
        Self { message, files }
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let ThreadMessage { author, text, quoted, .. } = &self.message;
        [author, text].into_iter().chain(quoted).map(String::as_str)
    }

    fn size(&self) -> usize {
        self.texts().chain(self.files.iter().map(|(name, _)| name.as_str())).map(str::len).sum()
    }
}

/// A `ts` in microseconds.
fn order(ts: &str) -> u64 {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    format!("{seconds}{fraction:0<6.6}").parse().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_thread_over_either_limit_the_first_and_the_latest_are_kept() {
        for (count, size, kept) in [(MAX_MESSAGES + 7, 1, MAX_MESSAGES), (10, MAX_BYTES / 4, 4)] {
            let mut pages = Pages::default();
            for number in 0..count {
                let message = ThreadMessage {
                    id: number.to_string(),
                    text: "a".repeat(size),
                    ..ThreadMessage::default()
                };
                pages.add(PendingMessage { message, files: Vec::new() });
            }
            assert_eq!((pages.pending.len(), pages.omitted), (kept, count - kept));
            assert_eq!(pages.pending[0].message.id, "0");
            assert_eq!(pages.pending[1].message.id, (count - kept + 1).to_string());
        }
    }
}
