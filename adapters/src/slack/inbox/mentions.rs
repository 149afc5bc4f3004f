//! Someone mentions Tollgate, or writes to it directly. One message comes as two events, and each
//! may be sent again, so everything here goes by the message.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;
use tollgate_actors::Rejection;
use tollgate_events::conversation::Mention;
use tollgate_events::run::Posted;
use tollgate_workflows::card::View;
use tollgate_workflows::{Addressee, Arrival, Caller, Refusal, Start, Text, conversation, text};

use super::ephemeral::Recipient;
use super::rate_limit::RateLimited;
use super::replies::{has_files, message_key};
use super::{Inbox, NotTaken, is_transient};
use crate::json::text;
use crate::mutex::Mutex;
use crate::slack::api::Identity;
use crate::slack::plain_text;

const MAX_RECENT: usize = 1_000;
/// Each is lost only if the thread's conversation begins or ends in that very moment.
const MAX_RACES: usize = 3;

/// The latest messages that have been counted, each with whether it has been refused.
#[derive(Default)]
pub(super) struct Recent(Mutex<VecDeque<(String, bool)>>);

pub(super) fn is_direct(event: &Value) -> bool {
    event["channel_type"] == "im"
}

pub(super) fn is_mention(event: &Value, identity: &Identity) -> bool {
    let written = text(&event["text"]);
    event["type"] == "app_mention" || is_direct(event) || without_us(written, identity) != written
}

fn without_us(written: &str, identity: &Identity) -> String {
    let ours = format!("<@{}", identity.user_id);
    let mut parts = written.split(&ours);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| match part.split_once('>') {
        Some((label, rest)) if label.is_empty() || label.starts_with('|') => kept + rest,
        _ => kept + &ours + part,
    })
}

impl Inbox {
    pub(super) async fn mentioned(
        self: &Arc<Self>,
        payload: &Value,
        identity: &Identity,
    ) -> Result<(), NotTaken> {
        let event = &payload["event"];
        let (channel, ts) = (text(&event["channel"]), text(&event["ts"]));
        let (root, key) = (event["thread_ts"].as_str(), message_key(event));
        let (user, recipient) = (text(&event["user"]), Recipient::of_event(event));
        let thread = identity.posted(channel.into(), root.unwrap_or(ts));
        let is_known = matches!(self.engine.log().recipient(&key), Ok(Some(_)));
        let edit_key = event["edited"]["ts"].as_str().map(|edit| format!("{key}/{edit}"));
        // An edit counts only in a run's thread, and only if it has added the mention.
        if let Some(edit_key) = &edit_key {
            if !self.host_of(&thread).await?.as_ref().is_some_and(takes_messages) {
                return Ok(());
            }
            if is_known {
                self.tell_once(edit_key, event, &text!(slack_edit_not_passed_on));
            }
        }
        if is_known {
            return Ok(());
        }
        if let Err(cause) = self.recent.admit(&key, || self.admit(user)) {
            if let Some(limited) = cause {
                self.tell_rate_limited(recipient, &limited);
            }
            return Ok(());
        }

        let content = plain_text::markup(&without_us(text(&event["text"]), identity));
        let host = self.host_of(&thread).await?;
        let is_command =
            conversation::is_command_beside_a_run(content.trim(), channel, self.engine.policy())
                && !(content.trim().is_empty() && has_files(event));
        let run = host.as_ref().filter(|view| takes_messages(view) && !is_command);
        let repo = run.and_then(|view| view.repo.as_ref());
        if !self.screen(payload, ts, self.require_member_or_approver(user, repo).await)? {
            return Ok(());
        }
        let (by, text) = self.author_and_words(event, &content).await?;
        let taken = match run {
            Some(run) => self.pass_on(run.id, event, by, Addressee::Tollgate, text).await,
            None => {
                let redirect = host.as_ref().and_then(|view| view.redirect.as_ref());
                if let Some(redirect) = redirect.filter(|_| !is_command) {
                    self.tell_once(&format!("{key}/redirect"), event, redirect);
                }
                let (Caller { person: by, groups }, host) = (by, host.map(|view| view.id));
                self.converse(thread, Mention { message: ts.into(), by, groups, text, host }, &key)
                    .await
            }
        };
        // The edit that has added the mention may be sent again.
        if let (Some(edit_key), Ok(())) = (&edit_key, &taken) {
            self.recent.is_news(edit_key);
        }
        if taken.as_ref().is_err_and(|it| !is_transient(it)) && !self.recent.refuse(&key) {
            return Ok(());
        }
        self.tell_if_refused(event, taken).await
    }

    fn tell_once(&self, key: &str, event: &Value, words: &Text) {
        if self.recent.is_news(key) {
            self.send_ephemeral(Recipient::of_event(event), words, "");
        }
    }

    async fn host_of(&self, thread: &Posted) -> Result<Option<View>, NotTaken> {
        let Some(host) = self.listener_in(&thread.channel, &thread.id)? else { return Ok(None) };
        match self.engine.view(host).await {
            Err(rejection) if is_transient(&rejection) => Err(NotTaken),
            view => Ok(view.ok().filter(|view| view.kind != conversation::KIND)),
        }
    }

    async fn converse(&self, thread: Posted, mention: Mention, key: &str) -> Result<(), Rejection> {
        let submit = |arrival| self.engine.submit(arrival, Some(key.into()));
        for _ in 0..MAX_RACES {
            let arrival = Arrival::Mention { thread: thread.clone(), mention: mention.clone() };
            match submit(arrival).await {
                // One that turns out to be damaged gives up its claim.
                Err(
                    Rejection::Refused(Refusal::NoSuchWorkflow | Refusal::Ended(_))
                    | Rejection::SetAside { .. },
                ) => {}
                taken => return taken.map(drop),
            }
            let start = conversation::open(thread.clone(), mention.clone(), self.engine.policy());
            match submit(Arrival::Start(Start { groups: mention.groups.clone(), ..start })).await {
                Err(Rejection::Claimed(_)) => {}
                taken => return taken.map(drop),
            }
        }
        Err(Rejection::Busy)
    }
}

fn takes_messages(view: &View) -> bool {
    view.has_discussion && !view.has_ended()
}

impl Recent {
    /// Counts a message the first time that it is seen. One that was refused before has no cause.
    fn admit(
        &self,
        key: &str,
        count: impl FnOnce() -> Result<(), RateLimited>,
    ) -> Result<(), Option<RateLimited>> {
        let mut recent = self.0.lock();
        if let Some((_, is_refused)) = recent.iter().rfind(|(other, _)| other == key) {
            return if *is_refused { Err(None) } else { Ok(()) };
        }
        if recent.len() >= MAX_RECENT {
            recent.pop_front();
        }
        let counted = count();
        recent.push_back((key.into(), counted.is_err()));
        counted.map_err(Some)
    }

    /// Whether this is the first time that it is asked of this key.
    pub(super) fn is_news(&self, key: &str) -> bool {
        self.admit(key, || Ok(())).is_ok() && self.refuse(key)
    }

    /// Whether that is news.
    fn refuse(&self, key: &str) -> bool {
        let mut recent = self.0.lock();
        let found = recent.iter_mut().rfind(|(other, _)| other == key);
        found.is_none_or(|(_, is_refused)| !std::mem::replace(is_refused, true))
    }
}
