//! Reading a thread for a model.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde_json::Value;
use tokio::time::Instant;
use tollgate_events::Timestamp;
use tollgate_events::run::Posted;
use tollgate_workflows::effect::{ReadMessage, ReadThread, SharedFile, ThreadMessage, Transcript};

use super::api::{Api, Identity};
use super::files::{self, Source};
use super::{Options, outbound, plain_text};
use crate::json::{items, text};
use crate::mutex::Mutex;
use crate::network::Refused;

const MAX_MESSAGES: usize = 5_000;
const MAX_BYTES: usize = 2 << 20;
const NAMES_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_UNFINISHED: usize = 16;
/// After this, too much of what was read may have been edited.
const RESUME_WITHIN: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(super) struct Threads {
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
    pub(super) async fn read(
        &self,
        api: &Api,
        options: &Options,
        call: &ReadThread,
    ) -> Result<Transcript, Refused> {
        let ReadThread { thread, after, until, asker } = call;
        let start = (thread.channel.clone(), thread.id.clone(), after.clone());
        let shared = self.resume(&start);
        let mut pages = shared.lock().await;
        pages.read_on(api, thread, after.as_deref(), until).await?;
        self.unfinished.lock().retain(|(other, ..)| *other != start);
        let Pages { mut pending, omitted, .. } = std::mem::take(&mut *pages);
        pending.retain(|it| order(&it.message.id) <= order(until));

        let texts = pending.iter().rev().flat_map(|it| it.texts());
        let ids = Some(asker.clone())
            .into_iter()
            .filter(|it| !it.is_empty())
            .chain(texts.flat_map(plain_text::people_in))
            .collect();
        let (mut messages, mut places, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        for (place, PendingMessage { message, files }) in pending.into_iter().enumerate() {
            messages.push(message);
            for (name, source) in files {
                places.push((place, name));
                sources.push(source);
            }
        }
        let ((), contents) =
            tokio::join!(api.learn_names(ids, NAMES_TIMEOUT), files::read(options, sources));
        for ((place, name), content) in places.into_iter().zip(contents) {
            messages[place].files.push(SharedFile { name, content });
        }
        for message in &mut messages {
            let is_member =
                plain_text::people_in(&message.author).any(|id| api.people.is_known_member(&id));
            message.is_guest = !(options.allow_guests || message.is_bot || is_member);
            for content in
                [&mut message.author, &mut message.text].into_iter().chain(&mut message.quoted)
            {
                *content = plain_text::named(content, &api.people);
            }
        }
        Ok(Transcript { messages, omitted, zone: api.people.zone(asker) })
    }

    pub(super) async fn read_one(
        &self,
        api: &Api,
        options: &Options,
        ReadMessage { thread, id }: &ReadMessage,
    ) -> Result<Option<ThreadMessage>, Refused> {
        let before = order(id).saturating_sub(1);
        let after = Some(format!("{}.{:06}", before / 1_000_000, before % 1_000_000));
        let call =
            ReadThread { thread: thread.clone(), after, until: id.clone(), asker: String::new() };
        Ok(self.read(api, options, &call).await?.messages.pop())
    }

    fn resume(&self, start: &Start) -> Shared {
        let mut unfinished = self.unfinished.lock();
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
}

impl Pages {
    async fn read_on(
        &mut self,
        api: &Api,
        thread: &Posted,
        after: Option<&str>,
        until: &str,
    ) -> Result<(), Refused> {
        let identity = api.identity().await?;
        let oldest = self.last().or(after).map(String::from);
        if oldest.as_deref().is_some_and(|oldest| order(oldest) >= order(until)) {
            return Ok(());
        }
        let mut arguments = vec![
            ("channel", thread.channel.as_str()),
            ("ts", &thread.id),
            ("latest", until),
            ("inclusive", "true"),
            ("include_all_metadata", "true"),
            ("limit", "500"),
        ];
        arguments.extend(oldest.as_deref().map(|oldest| ("oldest", oldest)));
        let mut keep_all = |messages: &[Value]| {
            // Every page begins with the root, whatever was asked for.
            for message in messages.iter().sorted_by_key(|message| order(text(&message["ts"]))) {
                let at = order(text(&message["ts"]));
                if Some(at) > self.last().or(after).map(order) && at <= order(until) {
                    self.add(PendingMessage::of(message, identity));
                }
            }
            None
        };
        api.find_in_pages("conversations.replies", &arguments, &mut keep_all).await.map(drop)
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
