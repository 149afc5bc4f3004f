//! Ephemeral messages, which only one person sees, and the calls that follow an acknowledgement.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;
use tollgate_actors::Rejection;
use tollgate_events::WorkflowId;
use tollgate_workflows::markdown::{unescaped, visible};
use tollgate_workflows::{Language, Text, delivery, english, text};

use super::Inbox;
use super::rate_limit::RateLimited;
use crate::json::text;
use crate::network::Refused;
use crate::slack::api::Api;
use crate::slack::card::{beginning, notification};
use crate::slack::{modal, rich_text};

const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// Of JSON. It holds a full input of a modal in any script, and Slack refuses near 13,200.
const MAX_TYPED_BYTES: usize = 12_000;
/// In one minute. Telling one takes a call, out of an allowance that everyone shares.
const MAX_REFUSALS_TOLD: u32 = 10;

/// A message of this text and, to copy from, what the person had typed.
pub(in crate::slack) fn message(text: &Text, typed: &str, language: Language) -> Value {
    let markdown = language.markdown(text);
    let mut pieces = rich_text::pieces(&markdown);
    let typed = visible(typed);
    if !typed.trim().is_empty() {
        pieces.extend(rich_text::pieces(&language.markdown(&text!(slack_what_you_typed))));
        let shown = beginning(&typed, MAX_TYPED_BYTES);
        let more = if shown.len() < typed.len() { "…" } else { "" };
        pieces.push(rich_text::verbatim(&format!("{shown}{more}")));
    }
    json!({ "text": notification(&unescaped(&markdown)), "blocks": [rich_text::block(&pieces)] })
}

/// A person, and where they acted.
pub(super) struct Recipient {
    pub(super) user: String,
    pub(super) channel: String,
    pub(super) thread: Option<String>,
    /// Works even where the bot may not post.
    pub(super) response_url: Option<String>,
}

impl Recipient {
    /// The author of the message in this event.
    pub(super) fn of_event(event: &Value) -> Self {
        let (user, channel) = (text(&event["user"]).into(), text(&event["channel"]).into());
        let thread = event["thread_ts"].as_str().map(String::from);
        Self { user, channel, thread, response_url: None }
    }
}

impl Inbox {
    pub(super) async fn explain(&self, rejection: &Rejection) -> Text {
        match rejection {
            Rejection::Claimed(holder) => self.point_to(*holder).await,
            other => other.text(),
        }
    }

    pub(super) async fn point_to(&self, holder: WorkflowId) -> Text {
        let view = self.engine.view(holder).await.ok();
        let is_run = view.as_ref().is_some_and(|view| view.kind == delivery::KIND);
        let thread = view.and_then(|view| view.thread_link);
        let link = |label: Text| match &thread {
            Some(url) => Text::link(label, url),
            None => label,
        };
        if is_run {
            return text!(slack_issue_has_run, link = link(text!(slack_link_to_run)));
        }
        let link = link(text!(slack_link_to_request));
        text!(slack_request_is_open, link, command = &self.commands.drop)
    }

    pub(super) fn send_ephemeral(&self, recipient: Recipient, text: &Text, typed: &str) {
        let (api, language) = (self.api.clone(), self.language_in(&recipient.channel));
        let continued = text!(slack_continued);
        let messages = match beginning(typed, MAX_TYPED_BYTES) == typed {
            true => vec![message(text, typed, language)],
            false => (0..)
                .zip(modal::parts(typed))
                .map(|(n, (_, part))| {
                    message(if n == 0 { text } else { &continued }, &part, language)
                })
                .collect(),
        };
        tokio::spawn(async move {
            for message in messages {
                post(&api, &recipient, message).await;
            }
        });
    }

    /// Only the first few in a minute are told.
    pub(super) fn tell_rate_limited(&self, recipient: Recipient, limited: &RateLimited) {
        if limited.refusals <= MAX_REFUSALS_TOLD {
            self.send_ephemeral(recipient, &limited.text(), "");
        }
    }

    /// Not awaited: a slow call would hold up every other payload on the socket.
    pub(super) fn open_modal(
        &self,
        payload: &Value,
        view: Value,
        recipient: Recipient,
        typed: String,
    ) {
        let (api, arguments) =
            (self.api.clone(), json!({ "trigger_id": text(&payload["trigger_id"]), "view": view }));
        let language = self.language_in(&recipient.channel);
        tokio::spawn(async move {
            let cause = match timeout(CALL_TIMEOUT, api.write("views.open", &arguments)).await {
                // A second copy of the payload: the first one has opened it.
                Ok(Err(refused)) if refused.said == "exchanged_trigger_id" => return,
                Ok(Ok(_)) => return,
                Ok(Err(refused)) => refused.failure.message,
                Err(_) => text!(slack_no_answer),
            };
            tracing::warn!("A form did not open. {}", english(&cause));
            let message = message(&text!(slack_form_not_opened, cause), &typed, language);
            post(&api, &recipient, message).await;
        });
    }
}

async fn post(api: &Api, recipient: &Recipient, message: Value) {
    show("An ephemeral message", try_to_post(api, recipient, message)).await;
}

/// Nobody waits for this call, so its failure is only logged. `what` begins that sentence.
pub(super) async fn show<T>(what: &str, call: impl Future<Output = Result<T, Refused>>) {
    match timeout(CALL_TIMEOUT, call).await {
        Ok(Ok(_)) => {}
        Ok(Err(refused)) => tracing::warn!("{what} was not shown. {}", refused.failure),
        Err(_) => tracing::warn!("{what} was not shown: Slack did not answer."),
    }
}

async fn try_to_post(api: &Api, recipient: &Recipient, mut message: Value) -> Result<(), Refused> {
    let mut arguments = message.clone();
    (arguments["channel"], arguments["user"]) = (json!(recipient.channel), json!(recipient.user));
    if let Some(thread) = &recipient.thread {
        arguments["thread_ts"] = json!(thread);
    }
    match (api.write("chat.postEphemeral", &arguments).await, &recipient.response_url) {
        (Err(_), Some(url)) => {
            (message["response_type"], message["replace_original"]) =
                (json!("ephemeral"), json!(false));
            api.send(url, "application/json", message.to_string().as_bytes()).await
        }
        (posted, _) => posted.map(drop),
    }
}
