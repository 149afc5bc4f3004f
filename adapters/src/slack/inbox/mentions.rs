//! Someone mentions Tollgate, or writes to it directly. One message comes as two events, and each
//! may be sent again, so everything here goes by the message.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tollgate_actors::Rejection;
use tollgate_events::conversation::Mention;
use tollgate_events::run::{Person, Posted};
use tollgate_workflows::card::View;
use tollgate_workflows::conversation::{self, Conversation};
use tollgate_workflows::delivery::Delivery;
use tollgate_workflows::{Arrival, Caller, Refusal, Start, Workflow, thread_address};

use super::pace::TooFast;
use super::whisper::Spot;
use super::{Inbox, NotTaken, is_passing};
use crate::json::{items, text};
use crate::slack::api::Identity;
use crate::slack::wording;

/// An id does as well, so a name is not worth much of Slack's three seconds.
const NAMES_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_RECENT: usize = 1_000;
/// Each is lost only if the thread's conversation begins or ends in that very moment.
const MAX_RACES: usize = 3;
/// No text at all would ask for the list of commands.
const ONLY_SHARED: &str = "(shared without a word)";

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
        mut by: Person,
        identity: &Identity,
    ) -> Result<(), NotTaken> {
        let event = &payload["event"];
        let (channel, ts) = (text(&event["channel"]), text(&event["ts"]));
        let (root, key) = (event["thread_ts"].as_str(), format!("slack/message/{channel}/{ts}"));
        if let Ok(Some(_)) = self.engine.log().recipient(&key) {
            return Ok(());
        }
        let (user, thread) = (by.id.clone(), root.map(String::from));
        let spot = Spot { user, channel: channel.into(), thread, response_url: None };
        if let Err(cause) = self.recent.admit(&key, || self.admit(&by)) {
            if let Some(too_fast) = cause {
                self.tell_too_fast(spot, &too_fast);
            }
            return Ok(());
        }

        let thread = identity.posted(channel.into(), root.unwrap_or(ts));
        let worded = wording::markup(&without_us(text(&event["text"]), identity));
        let (people, ids) = (&self.api.people, wording::people_in(&worded));
        let ids = [by.id.clone()].into_iter().chain(ids).collect();
        let host = self.host_of(&thread).await?;
        let is_for_delivery = host.as_ref().is_some_and(is_open_delivery)
            && !conversation::is_command(worded.trim(), channel, self.engine.policy());
        let repo = host.as_ref().and_then(|view| view.repo.as_ref()).filter(|_| is_for_delivery);
        if !self.screen(payload, ts, self.require_member_or_approver(&by.id, repo).await)? {
            return Ok(());
        }
        let ((), groups) =
            tokio::join!(people.learn(&self.api, ids, NAMES_TIMEOUT), self.groups_for_event(&by));
        let groups = groups?;
        by.name = people.name(&by.id);
        let text = wording::named(worded.trim(), people);

        let taken = if is_for_delivery {
            let (Posted { channel, id: thread, .. }, by) = (thread, Caller { person: by, groups });
            let reply = Arrival::Reply { channel, thread, by, text };
            self.engine.submit(reply, Some(key.clone())).await.map(drop)
        } else {
            let shares = ["files", "attachments"].iter().any(|key| !items(&event[key]).is_empty());
            let text = if text.is_empty() && shares { ONLY_SHARED.into() } else { text };
            let host = host.map(|view| view.id);
            self.converse(thread, Mention { message: ts.into(), by, groups, text, host }, &key)
                .await
        };
        match taken {
            Err(rejection) if is_passing(&rejection) => return Err(NotTaken),
            Err(rejection) if self.recent.refuse(&key) => {
                self.whisper(spot, &self.explain(&rejection).await, "");
            }
            _ => {}
        }
        Ok(())
    }

    async fn host_of(&self, thread: &Posted) -> Result<Option<View>, NotTaken> {
        let host = self.engine.log().addressee(&thread_address(&thread.channel, &thread.id));
        let Some(host) = host.map_err(|_| NotTaken)? else { return Ok(None) };
        match self.engine.view(host).await {
            Err(rejection) if is_passing(&rejection) => Err(NotTaken),
            view => Ok(view.ok().filter(|view| view.kind != Conversation::KIND)),
        }
    }

    async fn converse(&self, thread: Posted, mention: Mention, key: &str) -> Result<(), Rejection> {
        let submit = |arrival| self.engine.submit(arrival, Some(key.into()));
        for _ in 0..MAX_RACES {
            match submit(Arrival::Mention { thread: thread.clone(), mention: mention.clone() })
                .await
            {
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

fn is_open_delivery(view: &View) -> bool {
    view.kind == Delivery::KIND && !view.has_ended()
}

impl Recent {
    /// Counts a message the first time that it is seen. One that was refused before has no cause.
    fn admit(
        &self,
        key: &str,
        count: impl FnOnce() -> Result<(), TooFast>,
    ) -> Result<(), Option<TooFast>> {
        let mut recent = self.lock();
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
        let mut recent = self.lock();
        let found = recent.iter_mut().rfind(|(other, _)| other == key);
        found.is_none_or(|(_, is_refused)| !std::mem::replace(is_refused, true))
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<(String, bool)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
