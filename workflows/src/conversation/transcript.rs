//! A thread's messages as lines for the model. Each is JSON, so no text can pass for another's.

use itertools::{Itertools, chain};
use serde_json::{Value, json};
use tollgate_events::Digest;
use tollgate_events::conversation::{ConversationEvent as Event, Line, Source, SourceRef};

use super::exchange::{user_line, within};
use super::{Command, Commands, Conversation, Turn, links, prompts};
use crate::effect::{Content, ThreadMessage, Transcript};
use crate::markdown::visible;
use crate::{Context, Text, english, text, times};

const MAX_QUOTED_MENTION_BYTES: usize = 2_000;

/// The messages of one read, in lines that are small enough to be summed up one by one.
struct Pages {
    lines: Vec<Line>,
    remarks: Vec<Text>,
    max_bytes: usize,
}

impl Conversation {
    pub(super) fn on_thread(
        &self,
        turn: &Turn,
        transcript: Transcript,
        context: &Context,
    ) -> Commands {
        let Transcript { mut messages, omitted, zone } = transcript;
        let own_answers = format!("{}/answer/", context.id);
        // The model has its own answers already, unless it starts afresh.
        messages.retain(|said| {
            self.cursor.is_none()
                || !said.marker.as_ref().is_some_and(|it| it.starts_with(&own_answers))
        });
        let mut pages =
            Pages { lines: Vec::new(), remarks: Vec::new(), max_bytes: prompts::room(context) / 4 };
        messages.iter().for_each(|said| pages.add(said));
        let left_out = (omitted > 0).then(|| text!(thread_too_long, count = omitted));

        let texts = messages.iter().flat_map(|said| [&said.text].into_iter().chain(&said.quoted));
        let linked = Vec::from_iter(texts.flat_map(|text| links::find(text)));
        let asker = messages.iter().find(|said| said.id == turn.mention.message);
        let zone = zone.unwrap_or("UTC".into());
        let request = json!({
            "answer_this_mention": within(&visible(asker.map_or(&turn.mention.text, |it| &it.text)), MAX_QUOTED_MENTION_BYTES),
            "from": asker.map_or(&turn.mention.by.name, |said| &said.author),
            "their_time": english(&times::local(context.now, &zone)),
            "in_play_latest_last": self.in_play(&linked),
            "note": left_out.as_ref().map(english),
        });
        let request = user_line(without_blanks(request).to_string());

        let unread = |at| Source { at, title: String::new(), text: String::new() };
        let noted = linked.into_iter().map(|at| Event::SourceNoted { source: unread(at) });
        let remarks = chain!(left_out, pages.remarks).map(|text| Event::Remarked { text });
        let read = Event::ThreadRead { lines: pages.lines.into_iter().chain([request]).collect() };
        noted.chain(remarks).chain([read]).map(Command::Record).collect()
    }

    /// The few latest, since they are named again in every turn.
    fn in_play(&self, linked: &[SourceRef]) -> Vec<String> {
        let named = |at: &SourceRef| {
            let title = self.sources.iter().find(|it| it.at == *at).map_or("", |it| &it.title);
            format!("{} {title}", links::address(at)).trim_end().to_owned()
        };
        let all = self.sources.iter().map(|source| &source.at).chain(linked);
        let mut latest = Vec::from_iter(all.rev().map(named).unique().take(5));
        latest.reverse();
        latest
    }
}

impl Pages {
    fn add(&mut self, said: &ThreadMessage) {
        let (mut files, mut pictures) = (Vec::new(), Vec::<Digest>::new());
        let parts = 1 + said.quoted.len() + said.files.len();
        let (max_bytes, mut is_cut) = (self.max_bytes / parts, false);
        let mut fitted = |text: &str| {
            is_cut |= text.len() > max_bytes;
            within(&visible(text), max_bytes)
        };
        for file in &said.files {
            files.push(match &file.content {
                Content::Text(text) => json!({ "name": file.name, "text": fitted(text) }),
                Content::Picture(picture) => {
                    pictures.push(*picture);
                    json!({ "name": file.name, "image": "follows" })
                }
                Content::Unread(why) => {
                    self.remarks.push(text!(file_unread, name = &file.name, why));
                    json!({ "name": file.name, "not_read": english(why) })
                }
            });
        }
        let kind = match (&said.marker, said.is_bot) {
            (Some(_), _) => Some("Tollgate itself"),
            (None, true) => Some("a bot"),
            (None, false) => said.is_guest.then_some("a guest"),
        };
        let message = without_blanks(json!({
            "from": said.author,
            "is": kind,
            "at": said.at.to_string(),
            "text": fitted(&said.text),
            "quoted": Vec::from_iter(said.quoted.iter().map(|text| fitted(text))),
            "files": files,
        }));
        if is_cut {
            self.remarks.push(text!(message_cut, name = &said.author));
        }
        let text = format!("{message}\n");
        match self.lines.last_mut() {
            // Pictures come at the end of a line, and so stay beside their message.
            Some(Line::User { text: last, pictures: shown })
                if shown.is_empty() && last.len() + text.len() <= self.max_bytes =>
            {
                last.push_str(&text);
                *shown = pictures;
            }
            _ => self.lines.push(Line::User { text, pictures }),
        }
    }
}

fn without_blanks(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    object
}
