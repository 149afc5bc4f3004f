//! Messages for a workflow's discussion. One that does not mention Tollgate draws no reply.

use std::sync::Arc;

use serde_json::Value;
use tollgate_actors::Rejection;
use tollgate_events::WorkflowId;
use tollgate_workflows::{
    Addressee, Arrival, Caller, ChatMessage, Refusal, asking_group, text, thread_address,
};

use super::ephemeral::Recipient;
use super::guests::AccessDenied;
use super::{Inbox, NotTaken, is_transient};
use crate::json::{items, text};
use crate::slack::plain_text;

/// One message comes as two events, and each may be sent again.
pub(super) fn message_key(event: &Value) -> String {
    format!("slack/message/{}/{}", text(&event["channel"]), text(&event["ts"]))
}

pub(super) fn has_files(event: &Value) -> bool {
    ["files", "attachments"].iter().any(|key| !items(&event[key]).is_empty())
}

impl Inbox {
    /// A guest of the thread that has an open question comes before the thread's owner.
    pub(super) fn listener_in(
        &self,
        channel: &str,
        thread: &str,
    ) -> Result<Option<WorkflowId>, NotTaken> {
        let log = self.engine.log();
        let found = log.members(&asking_group(channel, thread)).and_then(|mut asking| {
            asking
                .pop()
                .map_or_else(|| log.addressee(&thread_address(channel, thread)), |it| Ok(Some(it)))
        });
        found.map_err(|_| NotTaken)
    }

    pub(super) async fn replied(
        self: &Arc<Self>,
        payload: &Value,
        thread: &str,
    ) -> Result<(), NotTaken> {
        let event = &payload["event"];
        let (user, written) = (text(&event["user"]), text(&event["text"]).trim());
        let Some(workflow) = self.listener_in(text(&event["channel"]), thread)? else {
            return Ok(());
        };
        match self.require_access(user, workflow).await {
            Ok(()) => {}
            Err(AccessDenied::Unchecked(failure)) if !failure.is_permanent() => {
                return self
                    .screen(payload, thread, Err(AccessDenied::Unchecked(failure)))
                    .map(drop);
            }
            Err(_) => return Ok(()),
        }
        let is_for_another = written.contains("<@") || written.contains("<!");
        let to = if is_for_another { Addressee::Another } else { Addressee::Anyone };
        let (by, text) = self.author_and_words(event, &plain_text::markup(written)).await?;
        let taken = self.pass_on(workflow, event, by, to, text).await;
        match taken {
            // Only an answer to a question can be refused for what it says.
            Err(Rejection::Refused(Refusal::Invalid { .. })) => {
                self.tell_if_refused(event, taken).await
            }
            Err(rejection) if is_transient(&rejection) => Err(NotTaken),
            _ => Ok(()),
        }
    }

    /// A message that has only files gets a few words, since no text at all means something else.
    pub(super) async fn author_and_words(
        &self,
        event: &Value,
        content: &str,
    ) -> Result<(Caller, String), NotTaken> {
        let groups =
            self.groups_and_names(text(&event["user"]), plain_text::people_in(content)).await?;
        let words = match plain_text::named(content.trim(), &self.api.people) {
            none if none.is_empty() && has_files(event) => {
                self.language_in(text(&event["channel"])).plain(&text!(slack_only_shared))
            }
            words => words,
        };
        Ok((Caller { person: self.author(event), groups }, words))
    }

    pub(super) async fn pass_on(
        &self,
        workflow: WorkflowId,
        event: &Value,
        by: Caller,
        to: Addressee,
        words: String,
    ) -> Result<(), Rejection> {
        let (id, has_files) = (Some(text(&event["ts"]).into()), has_files(event));
        // A reply has a key of its own, since an edit can still make a mention of it.
        let key = message_key(event) + if to == Addressee::Tollgate { "" } else { "/reply" };
        let message = ChatMessage { by, to, text: words, id, has_files };
        self.engine.submit(Arrival::Message { workflow, message }, Some(key)).await.map(drop)
    }

    pub(super) async fn tell_if_refused(
        &self,
        event: &Value,
        taken: Result<(), Rejection>,
    ) -> Result<(), NotTaken> {
        match taken {
            Err(rejection) if is_transient(&rejection) => return Err(NotTaken),
            Err(rejection) => {
                self.send_ephemeral(
                    Recipient::of_event(event),
                    &self.explain(&rejection).await,
                    "",
                );
            }
            Ok(()) => {}
        }
        Ok(())
    }
}
