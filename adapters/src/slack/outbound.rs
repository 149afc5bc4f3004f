//! The `Chat` port: posting and editing, and finding a post that went unanswered.

use async_trait::async_trait;
use serde_json::{Value, json};
use tollgate_events::run::Posted;
use tollgate_events::{Digest, Timestamp};
use tollgate_workflows::card::Card;
use tollgate_workflows::effect::{
    Attempt, Chat, Destination, EditCard, Edited, Failure, Fallible, Health, Job, PostCard,
    PostQrCode, PostedCard, React, ReadMessage, ReadThread, ShowStatus, ThreadMessage, Transcript,
};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::card::{self, Message};
use super::{Slack, qr};
use crate::json::{items, text};
use crate::network::{Refused, as_ping};

/// How far our clock may be ahead of Slack's without a look-up missing anything.
const CLOCK_SLACK_SECS: u64 = 3_600;
/// How the id of a block begins that holds a marker.
const MARKED: &str = "tollgate:";
const MAX_TITLE_CHARS: usize = 200;
/// Slack shows it on one line.
const MAX_STATUS_CHARS: usize = 100;

/// A channel, or a thread in it.
pub(super) struct Conversation<'a> {
    pub(super) channel: String,
    pub(super) thread: Option<&'a str>,
}

#[async_trait]
impl Health for Slack {
    fn part(&self) -> Option<&'static str> {
        Some("slack")
    }

    async fn ping(&self) -> Fallible<()> {
        as_ping(self.api.read("auth.test", &[]).await.map_err(Failure::from))
    }
}

#[async_trait]
impl Chat for Slack {
    async fn post_card(&self, call: &PostCard, attempt: &Attempt) -> Fallible<PostedCard> {
        let posted =
            shrinking(|max_bytes| self.post(&attempt.job, &call.to, &call.card, max_bytes));
        Ok(PostedCard { posted: posted.await?, found: false })
    }

    async fn find_card(&self, call: &PostCard, attempt: &Attempt) -> Fallible<Option<PostedCard>> {
        let (conversation, job) = (self.conversation(&call.to).await?, &attempt.job);
        let mut is_marked =
            |message: &Value| marker(message).is_some_and(|it| it.ends_with(job.marker_end()));
        let Some(ts) = self.own_message(&conversation, job.since, &mut is_marked).await? else {
            return Ok(None);
        };
        let posted = self.api.identity().await?.posted(conversation.channel, &ts);
        Ok(Some(PostedCard { posted, found: true }))
    }

    async fn edit_card(&self, call: &EditCard, attempt: &Attempt) -> Fallible<Edited> {
        Ok(shrinking(|max_bytes| self.edit(&attempt.job, &call.message, &call.card, max_bytes))
            .await?)
    }

    async fn react(&self, call: &React, _: &Attempt) -> Fallible<()> {
        const NOTHING_TO_DO: [&str; 3] = ["already_reacted", "no_reaction", "message_not_found"];
        let method = if call.is_on { "reactions.add" } else { "reactions.remove" };
        let arguments =
            json!({ "channel": call.channel, "timestamp": call.message, "name": "eyes" });
        match self.api.write(method, &arguments).await {
            Err(refused) if !NOTHING_TO_DO.contains(&refused.said.as_str()) => Err(refused.failure),
            _ => Ok(()),
        }
    }

    async fn read_thread(&self, call: &ReadThread, _: &Attempt) -> Fallible<Transcript> {
        Ok(self.threads.read(&self.api, &self.options, call).await?)
    }

    async fn read_message(
        &self,
        call: &ReadMessage,
        _: &Attempt,
    ) -> Fallible<Option<ThreadMessage>> {
        Ok(self.threads.read_one(&self.api, &self.options, call).await?)
    }

    async fn show_status(&self, call: &ShowStatus, _: &Attempt) -> Fallible<()> {
        let ShowStatus { thread, text } = call;
        let status = card::escape(&clip(text, MAX_STATUS_CHARS));
        let arguments =
            json!({ "channel_id": thread.channel, "thread_ts": thread.id, "status": status });
        match self.api.write("assistant.threads.setStatus", &arguments).await {
            Err(refused) if refused.failure.retry_after.is_some() => Err(refused.failure),
            // The status card says the same, so nothing is lost.
            _ => Ok(()),
        }
    }

    async fn post_qr_code(&self, call: &PostQrCode, attempt: &Attempt) -> Fallible<()> {
        let (thread, name) = (Conversation::of(&call.thread), qr_file_name(&attempt.job));
        let (image, title) = (qr::png(&call.link)?, clip(&call.title, MAX_TITLE_CHARS));
        Ok(self.upload(&thread, &name, &title, &image).await?)
    }

    async fn find_qr_code(&self, call: &PostQrCode, attempt: &Attempt) -> Fallible<Option<()>> {
        let (thread, name) = (Conversation::of(&call.thread), qr_file_name(&attempt.job));
        Ok(self.has_file(&thread, &name, attempt.job.since).await?.then_some(()))
    }
}

impl Slack {
    async fn post(
        &self,
        job: &Job,
        to: &Destination,
        card: &Card,
        max_bytes: usize,
    ) -> Result<Posted, Refused> {
        // Asked first, so that nothing can fail once the message exists.
        let identity = self.api.identity().await?;
        let (conversation, mut message) =
            (self.conversation(to).await?, card::message(card, max_bytes));
        if let Some(file) = &message.file {
            self.attach(&conversation, file, job.since, max_bytes).await?;
        }
        if let Some(block) = message.blocks.iter_mut().find(|block| block["block_id"].is_null()) {
            block["block_id"] = json!(format!("{MARKED}{}", job.marker));
        }
        let mut arguments = conversation.arguments(&message);
        arguments["metadata"] =
            json!({ "event_type": "tollgate_message", "event_payload": { "marker": job.marker } });
        let answer = self.api.write("chat.postMessage", &arguments).await?;
        let ts =
            answer["ts"].as_str().ok_or_else(|| Failure::unknown(text!(slack_no_message_id)))?;
        Ok(identity.posted(conversation.channel, ts))
    }

    async fn edit(
        &self,
        job: &Job,
        posted: &Posted,
        card: &Card,
        max_bytes: usize,
    ) -> Result<Edited, Refused> {
        let message = card::message(card, max_bytes);
        // An edit can change the text, or leave it less room than it had.
        if let Some(file) = &message.file
            && let Some(old) = self.read_back(posted).await?
            && !old["blocks"].to_string().contains(&file.name)
        {
            let thread = Some(old["thread_ts"].as_str().unwrap_or(&posted.id));
            let conversation = Conversation { channel: posted.channel.clone(), thread };
            self.attach(&conversation, file, job.since, max_bytes).await?;
        }
        let arguments = json!({ "channel": posted.channel, "ts": posted.id, "text": message.text, "blocks": message.blocks });
        match self.api.write("chat.update", &arguments).await {
            Err(refused) if refused.said == "message_not_found" => Ok(Edited::Gone),
            edited => edited.map(|_| Edited::Done),
        }
    }

    /// The message as Slack now has it, unless it was deleted.
    async fn read_back(&self, posted: &Posted) -> Result<Option<Value>, Refused> {
        let arguments = [("channel", &*posted.channel), ("ts", &*posted.id), ("limit", "1")];
        match self.api.read("conversations.replies", &arguments).await {
            Err(refused) if refused.said == "thread_not_found" => Ok(None),
            page => Ok(items(&page?["messages"]).iter().find(|it| it["ts"] == *posted.id).cloned()),
        }
    }

    async fn conversation<'a>(&self, to: &'a Destination) -> Result<Conversation<'a>, Refused> {
        Ok(match to {
            Destination::Channel(channel) => Conversation::channel(channel),
            Destination::Thread(root) => Conversation::of(root),
            Destination::Direct(user) => {
                let opened =
                    self.api.write("conversations.open", &json!({ "users": user })).await?;
                Conversation::channel(text(&opened["channel"]["id"]))
            }
        })
    }

    /// The `ts` of a message of our own that passes the test. A channel is read newest first.
    pub(super) async fn own_message(
        &self,
        conversation: &Conversation<'_>,
        since: Timestamp,
        test: &mut (dyn FnMut(&Value) -> bool + Send),
    ) -> Result<Option<String>, Refused> {
        let identity = self.api.identity().await?;
        let oldest = format!("{}.000000", (since.0 / 1000).saturating_sub(CLOCK_SLACK_SECS));
        let mut find = |messages: &[Value]| {
            let found = messages.iter().find(|it| identity.wrote(it) && test(it))?;
            Some(text(&found["ts"]).to_owned())
        };
        let channel = conversation.channel.as_str();
        let common = [("channel", channel), ("include_all_metadata", "true"), ("limit", "200")];
        if let Some(thread) = conversation.thread {
            let arguments = [&common[..], &[("ts", thread)]].concat();
            match self.api.find_in_pages("conversations.replies", &arguments, &mut find).await {
                // A reply to a deleted message lands in the channel.
                Err(refused) if refused.said == "thread_not_found" => {}
                found => return found,
            }
        }
        let arguments = [&common[..], &[("oldest", oldest.as_str())]].concat();
        self.api.find_in_pages("conversations.history", &arguments, &mut find).await
    }
}

impl<'a> Conversation<'a> {
    pub(super) fn channel(channel: &str) -> Self {
        Self { channel: channel.into(), thread: None }
    }

    fn of(root: &'a Posted) -> Self {
        Self { channel: root.channel.clone(), thread: Some(&root.id) }
    }

    /// For `chat.postMessage`.
    pub(super) fn arguments(&self, message: &Message) -> Value {
        let mut arguments = json!({
            "channel": self.channel,
            "text": message.text,
            "blocks": message.blocks,
            "unfurl_links": false,
            "unfurl_media": false,
        });
        if let Some(thread) = self.thread {
            arguments["thread_ts"] = json!(thread);
        }
        arguments
    }
}

/// Sends a card at each of its sizes in turn, until Slack no longer finds it too long.
async fn shrinking<T, Sent: Future<Output = Result<T, Refused>>>(
    send: impl Fn(usize) -> Sent,
) -> Result<T, Refused> {
    let [larger @ .., smallest] = card::SIZES;
    for max_bytes in larger {
        match send(max_bytes).await {
            Err(refused) if refused.said == "msg_blocks_too_long" => {}
            sent => return sent,
        }
    }
    send(smallest).await
}

/// It is in two places, since Slack may drop metadata and an edit changes the blocks.
pub(super) fn marker(message: &Value) -> Option<&str> {
    let mut block_ids = items(&message["blocks"]).iter().map(|block| text(&block["block_id"]));
    let in_metadata = message["metadata"]["event_payload"]["marker"].as_str();
    in_metadata.or_else(|| block_ids.find_map(|id| id.strip_prefix(MARKED)))
}

fn qr_file_name(job: &Job) -> String {
    format!("qr-{}.png", Digest::of(&job.marker).short())
}

#[cfg(test)]
mod tests {
    use tollgate_fakes::slack::{self as fake, CHANNEL, Message, REQUESTER};

    use super::*;
    use crate::Pictures;
    use crate::slack::{Commands, Options, Transport};

    #[tokio::test]
    async fn a_qr_code_is_found_again_by_its_own_job_alone() {
        let (server, folder) = (fake::Slack::start().await, tempfile::tempdir().unwrap());
        let (feat, fix, refactor, deliver, drop, pipeline) = Default::default();
        let slack = Slack::new(Options {
            api_url: server.api_url(),
            bot_token: fake::BOT_TOKEN.into(),
            transport: Transport::Socket { app_token: fake::APP_TOKEN.into() },
            commands: Commands { feat, fix, refactor, deliver, drop, pipeline },
            ops_channel: None,
            allow_guests: false,
            pictures: Pictures::new(folder.path().into()),
            network: crate::Network::for_tests(),
        });
        let link = "https://a.example";
        let root = server.plant(Message::new(REQUESTER, CHANNEL, "Build it"));
        let thread = slack.api.identity().await.unwrap().posted(CHANNEL.into(), &root.ts);
        let call = PostQrCode { thread, title: "iOS".into(), link: link.into() };
        let attempt = |marker: &str| Attempt {
            job: Job::new(call.clone(), marker.into()),
            ..crate::forge::harness::attempt()
        };
        slack.post_qr_code(&call, &attempt("a")).await.unwrap();
        server.wait_message("the code", |message| !message.files.is_empty()).await;
        assert_eq!(slack.find_qr_code(&call, &attempt("a")).await, Ok(Some(())));
        assert_eq!(slack.find_qr_code(&call, &attempt("b")).await, Ok(None));

        let bytes = server.thread(&root).remove(1).files.remove(0).bytes;
        let mut image = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
        let mut pixels = vec![0; image.output_buffer_size().unwrap()];
        let side = image.next_frame(&mut pixels).unwrap().width as usize;
        // The corner of the first finder pattern, after four modules of white.
        assert_eq!(pixels.iter().position(|shade| *shade == 0), Some(32 * side + 32));
    }
}
