//! The chat's effects: posting and editing, and finding a post that went unanswered.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use tollgate_actors::{Adapter, Meter};
use tollgate_events::run::Posted;
use tollgate_events::{Digest, Timestamp};
use tollgate_workflows::card::Card;
use tollgate_workflows::effect::{
    ChatCall, Destination, Effect, Failure, Job, Outage, Outcome, Output,
};
use tollgate_workflows::markdown::clip;

use super::api::{Api, Refused};
use super::card::{self, Message};
use super::qr;
use super::threads::Threads;
use crate::json::{items, text};

/// How far our clock may be ahead of Slack's without a look-up missing anything.
const CLOCK_SLACK_SECS: u64 = 3_600;
/// How the id of a block begins that holds a marker.
const MARKED: &str = "tollgate:";
const MAX_TITLE_CHARS: usize = 200;

#[derive(Clone)]
pub(super) struct Outbound {
    pub(super) api: Arc<Api>,
    pub(super) threads: Arc<Threads>,
}

/// A channel, or a thread in it.
pub(super) struct Conversation<'a> {
    pub(super) channel: String,
    pub(super) thread: Option<&'a str>,
}

#[async_trait]
impl Adapter for Outbound {
    async fn perform(&self, job: &Job, _: Arc<dyn Meter>) -> Outcome {
        let done = match &job.effect {
            Effect::Chat(ChatCall::Post { to, card }) => {
                shrinking(|max_bytes| self.post(job, to, card, max_bytes)).await
            }
            Effect::Chat(ChatCall::Edit { message, card, .. }) => {
                shrinking(|max_bytes| self.edit(job, message, card, max_bytes)).await
            }
            Effect::Chat(ChatCall::Mark { channel, message, is_on }) => {
                self.mark(channel, message, *is_on).await
            }
            Effect::Chat(ChatCall::ReadThread { thread, after, until, asker }) => {
                let read =
                    self.threads.read(&self.api, thread, after.as_deref(), until, asker).await;
                read.map(|transcript| Output::Data(json!(transcript)))
            }
            Effect::Chat(ChatCall::PostCode { thread, title, link }) => {
                self.post_code(job, thread, title, link).await
            }
            _ => Err(Failure::permanent("That is not work for a chat.").into()),
        };
        done.map_err(Failure::from).into()
    }

    async fn find(&self, job: &Job) -> Result<Option<Output>, Failure> {
        let conversation = match &job.effect {
            Effect::Chat(ChatCall::Post { to, .. }) => self.conversation(to).await?,
            Effect::Chat(ChatCall::PostCode { thread, .. }) => {
                let (thread, name) = (Conversation::of(thread), code_name(job));
                return Ok(self.has_file(&thread, &name, job.since).await?.then_some(Output::Done));
            }
            _ => return Ok(None),
        };
        let is_marked =
            |message: &Value| marker(message).is_some_and(|it| it.ends_with(job.marker_end()));
        let Some(ts) = self.own_message(&conversation, job.since, is_marked).await? else {
            return Ok(None);
        };
        Ok(Some(Output::Posted {
            posted: self.posted(conversation.channel, &ts).await?,
            found: true,
        }))
    }

    fn part(&self) -> Option<&'static str> {
        Some("slack")
    }

    /// The call names no channel, so whatever stops it but a rate limit stops all.
    async fn ping(&self) -> Result<(), Failure> {
        match self.api.read("auth.test", &[]).await.map_err(Failure::from) {
            Err(failure) if failure.retry_after.is_none() => {
                Err(failure.because_of(Outage::Access))
            }
            answer => answer.map(drop),
        }
    }
}

impl Outbound {
    async fn post(
        &self,
        job: &Job,
        to: &Destination,
        card: &Card,
        max_bytes: usize,
    ) -> Result<Output, Refused> {
        // Asked first, so that nothing can fail once the message exists.
        self.api.identity().await?;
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
        let ts = answer["ts"]
            .as_str()
            .ok_or_else(|| Failure::unknown("Slack did not say where the message went."))?;
        Ok(Output::Posted { posted: self.posted(conversation.channel, ts).await?, found: false })
    }

    async fn edit(
        &self,
        job: &Job,
        posted: &Posted,
        card: &Card,
        max_bytes: usize,
    ) -> Result<Output, Refused> {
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
            Err(refused) if refused.code == "message_not_found" => Ok(Output::Absent),
            edited => edited.map(|_| Output::Done),
        }
    }

    /// The message as Slack now has it, unless it was deleted.
    async fn read_back(&self, posted: &Posted) -> Result<Option<Value>, Refused> {
        let arguments = [("channel", &*posted.channel), ("ts", &*posted.id), ("limit", "1")];
        match self.api.read("conversations.replies", &arguments).await {
            Err(refused) if refused.code == "thread_not_found" => Ok(None),
            page => Ok(items(&page?["messages"]).iter().find(|it| it["ts"] == *posted.id).cloned()),
        }
    }

    async fn post_code(
        &self,
        job: &Job,
        thread: &Posted,
        title: &str,
        link: &str,
    ) -> Result<Output, Refused> {
        let (image, title) = (qr::png(link)?, clip(title, MAX_TITLE_CHARS));
        self.upload(&Conversation::of(thread), &code_name(job), &title, &image).await?;
        Ok(Output::Done)
    }

    async fn mark(&self, channel: &str, message: &str, is_on: bool) -> Result<Output, Refused> {
        const NOTHING_TO_DO: [&str; 3] = ["already_reacted", "no_reaction", "message_not_found"];
        let method = if is_on { "reactions.add" } else { "reactions.remove" };
        let arguments = json!({ "channel": channel, "timestamp": message, "name": "eyes" });
        match self.api.write(method, &arguments).await {
            Err(refused) if !NOTHING_TO_DO.contains(&refused.code.as_str()) => Err(refused),
            _ => Ok(Output::Done),
        }
    }

    async fn conversation<'a>(&self, to: &'a Destination) -> Result<Conversation<'a>, Refused> {
        Ok(match to {
            Destination::Channel(channel) => {
                Conversation { channel: channel.clone(), thread: None }
            }
            Destination::Thread(root) => Conversation::of(root),
            Destination::Direct(user) => {
                let opened =
                    self.api.write("conversations.open", &json!({ "users": user })).await?;
                Conversation { channel: text(&opened["channel"]["id"]).into(), thread: None }
            }
        })
    }

    /// The `ts` of a message of our own that passes the test. A channel is read newest first.
    pub(super) async fn own_message(
        &self,
        conversation: &Conversation<'_>,
        since: Timestamp,
        mut test: impl FnMut(&Value) -> bool,
    ) -> Result<Option<String>, Refused> {
        let identity = self.api.identity().await?;
        let oldest = format!("{}.000000", (since.0 / 1000).saturating_sub(CLOCK_SLACK_SECS));
        let (mut thread, mut cursor) = (conversation.thread, String::new());
        loop {
            let mut arguments = vec![
                ("channel", conversation.channel.as_str()),
                ("include_all_metadata", "true"),
                ("limit", "200"),
            ];
            arguments.push(thread.map_or(("oldest", &oldest), |thread| ("ts", thread)));
            arguments.extend((!cursor.is_empty()).then_some(("cursor", cursor.as_str())));
            let method =
                if thread.is_some() { "conversations.replies" } else { "conversations.history" };
            let page = match self.api.read(method, &arguments).await {
                // A reply to a deleted message lands in the channel.
                Err(refused) if refused.code == "thread_not_found" && thread.is_some() => {
                    (thread, cursor) = (None, String::new());
                    continue;
                }
                page => page?,
            };
            if let Some(found) =
                items(&page["messages"]).iter().find(|found| identity.wrote(found) && test(found))
            {
                return Ok(Some(text(&found["ts"]).into()));
            }
            cursor = text(&page["response_metadata"]["next_cursor"]).into();
            if cursor.is_empty() {
                return Ok(None);
            }
        }
    }

    async fn posted(&self, channel: String, ts: &str) -> Result<Posted, Refused> {
        Ok(self.api.identity().await?.posted(channel, ts))
    }
}

impl<'a> Conversation<'a> {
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
async fn shrinking<Sent: Future<Output = Result<Output, Refused>>>(
    send: impl Fn(usize) -> Sent,
) -> Result<Output, Refused> {
    let [larger @ .., smallest] = card::SIZES;
    for max_bytes in larger {
        match send(max_bytes).await {
            Err(refused) if refused.code == "msg_blocks_too_long" => {}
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

fn code_name(job: &Job) -> String {
    format!("qr-{}.png", Digest::of(&job.marker).short())
}

#[cfg(test)]
mod tests {
    use tollgate_events::run::Class;
    use tollgate_fakes::slack::{self as fake, CHANNEL, Message, REQUESTER};
    use tollgate_workflows::effect::Mode;

    use super::*;
    use crate::Pictures;
    use crate::slack::{Commands, Options, Slack, Transport};

    #[tokio::test]
    async fn a_code_is_found_again_by_its_own_job_alone() {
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
        let (outbound, link) = (slack.outbound, "https://a.example");
        let root = server.plant(Message::new(REQUESTER, CHANNEL, "Build it"));
        let thread = outbound.posted(CHANNEL.into(), &root.ts).await.unwrap();
        let call =
            ChatCall::PostCode { thread: thread.clone(), title: "iOS".into(), link: link.into() };
        let job = |marker: &str| Job {
            effect: Effect::Chat(call.clone()),
            class: Class::Findable,
            mode: Mode::Do,
            caused_at: tollgate_events::Timestamp(0),
            marker: marker.into(),
            since: Timestamp(0),
            failures: 0,
            time_limit: None,
        };
        outbound.post_code(&job("a"), &thread, "iOS", link).await.unwrap();
        server.wait_message("the code", |message| !message.files.is_empty()).await;
        assert_eq!(outbound.find(&job("a")).await, Ok(Some(Output::Done)));
        assert_eq!(outbound.find(&job("b")).await, Ok(None));

        let bytes = server.thread(&root).remove(1).files.remove(0).bytes;
        let mut image = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
        let mut pixels = vec![0; image.output_buffer_size().unwrap()];
        let side = image.next_frame(&mut pixels).unwrap().width as usize;
        // The corner of the first finder pattern, after four modules of white.
        assert_eq!(pixels.iter().position(|shade| *shade == 0), Some(32 * side + 32));
    }
}
