//! What people do in Slack, the same over both transports. Each payload is acknowledged only
//! once its effect is on disk, and within Slack's three seconds.

mod answers;
mod deliveries;
pub(super) mod ephemeral;
mod guests;
mod mentions;
mod pipelines;
mod rate_limit;
mod replies;
mod requests;
mod visits;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout};
use tollgate_actors::{Engine, Rejection};
use tollgate_events::run::{Person, Realm};
use tollgate_workflows::{Language, Policy, Refusal, text};

use super::api::Api;
use super::groups::Groups;
use super::modal::{self, Purpose};
use super::{Agendas, Commands, Options};
use crate::json::text;
use crate::mutex::Mutex;
use rate_limit::{RateLimited, RateLimiter};

/// For a call to Slack that has to end before the acknowledgement.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
/// A name is not worth much of Slack's three seconds.
const NAMES_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) struct Inbox {
    api: Arc<Api>,
    engine: Engine<Policy>,
    commands: Commands,
    groups: Groups,
    actions: RateLimiter,
    agendas: Agendas,
    /// Apart from `actions`, so that looking never costs anyone a click.
    visits: RateLimiter,
    recent: mentions::Recent,
    allow_guests: bool,
    /// The ids of the events that wait for Slack to say who their authors are.
    held: Mutex<BTreeSet<String>>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Command,
    Interaction,
    Event,
}

/// The payload is not acknowledged, so Slack sends it again or shows an error.
pub(super) struct NotTaken;

impl Inbox {
    pub(super) fn new(
        api: Arc<Api>,
        engine: Engine<Policy>,
        options: &Options,
        agendas: Agendas,
    ) -> Self {
        let (groups, actions, visits, recent, held) = Default::default();
        let (commands, allow_guests) = (options.commands.clone(), options.allow_guests);
        Self { api, engine, commands, groups, actions, agendas, visits, recent, allow_guests, held }
    }

    /// The payload for the acknowledgement, if it has one.
    pub(super) async fn take(
        self: &Arc<Self>,
        kind: Kind,
        payload: &Value,
    ) -> Result<Option<Value>, NotTaken> {
        match (kind, text(&payload["type"])) {
            (Kind::Command, _) => return Ok(self.command(payload).await),
            (Kind::Interaction, "view_submission") => return Ok(self.submission(payload).await),
            (Kind::Interaction, "block_actions") => self.click(payload).await,
            (Kind::Event, "event_callback") if payload["event"]["type"] == "app_home_opened" => {
                self.visit(&payload["event"]);
            }
            (Kind::Event, "event_callback") => self.event(payload).await?,
            (Kind::Interaction | Kind::Event, _) => {}
        }
        Ok(None)
    }

    fn admit(&self, user: &str) -> Result<(), RateLimited> {
        self.actions.admit(user, Instant::now())
    }

    fn language_in(&self, channel: &str) -> Language {
        self.engine.policy().language_in(channel)
    }

    /// The person of a command or an interaction, whose payload usually has their name.
    fn person(&self, id: &Value, name: &Value, language: Language) -> Person {
        let name = name.as_str().map(String::from).or_else(|| self.api.people.name(text(id)));
        let name = name.unwrap_or_else(|| language.plain(&text!(slack_unnamed_person)));
        Person { realm: Realm::Chat, id: text(id).into(), name }
    }

    /// The author of a message. An event has only their id, so the name is one that has been learnt.
    fn author(&self, event: &Value) -> Person {
        self.person(&event["user"], &Value::Null, self.language_in(text(&event["channel"])))
    }

    fn user_of_interaction(&self, payload: &Value, language: Language) -> Person {
        let user = &payload["user"];
        self.person(&user["id"], user.get("username").unwrap_or(&user["name"]), language)
    }

    async fn submission(&self, payload: &Value) -> Option<Value> {
        let view = &payload["view"];
        let purpose = serde_json::from_str(text(&view["private_metadata"])).ok()?;
        let language = match &purpose {
            Purpose::Request { channel, .. } => self.language_in(channel),
            Purpose::Answer { language, .. } => *language,
        };
        let by = self.user_of_interaction(payload, language);
        if let Err(limited) = self.admit(&by.id) {
            return Some(modal::error(view, None, &language.plain(&limited.text())));
        }
        let (values, key) = (modal::values(view), idempotency_key("view", &view["id"]));
        let taken = match purpose {
            Purpose::Request { kind, channel, repo } => {
                self.request(kind, channel, repo, by, values, key).await
            }
            Purpose::Answer { ticket, choice, .. } => {
                self.filled_in(&ticket, choice, by, values, key).await.map(|()| None)
            }
        };
        taken.unwrap_or_else(|rejection| {
            let field = match &rejection {
                Rejection::Refused(Refusal::Invalid { field, .. }) => field.as_deref(),
                _ => None,
            };
            Some(modal::error(view, field, &language.plain(&rejection.text())))
        })
    }

    /// Only what a person writes means anything: to Tollgate, in a workflow's thread, where it
    /// never approves, or at the top of a channel that a pipeline listens to.
    async fn event(self: &Arc<Self>, payload: &Value) -> Result<(), NotTaken> {
        let event = &payload["event"];
        let is_written = ["", "thread_broadcast", "file_share"].contains(&text(&event["subtype"]));
        // An edit of a mention comes as a new `app_mention`.
        let is_new = event["type"] == "message" || event["type"] == "app_mention";
        let is_edit = !event["edited"].is_null();
        let is_by_person = event["bot_id"].is_null() && event["user"] != "USLACKBOT";
        let (channel, thread) = (text(&event["channel"]), event["thread_ts"].as_str());
        let is_announced =
            thread.is_none() && !is_edit && self.engine.policy().pipelines.listens_to(channel);
        let may_be_mention = event["type"] == "app_mention"
            || mentions::is_direct(event)
            || text(&event["text"]).contains("<@");
        let is_heard = thread.is_some() || is_announced || may_be_mention;
        let counts = is_written && is_new && is_by_person && is_heard;
        let Some(user) = event["user"].as_str().filter(|_| counts) else { return Ok(()) };
        let identity = timeout(LOOKUP_TIMEOUT, self.api.identity()).await;
        let identity = identity.map_err(|_| NotTaken)?.map_err(|_| NotTaken)?;
        if identity.wrote(event) {
            return Ok(());
        }
        let is_mention = mentions::is_mention(event, identity);
        if is_announced {
            // A mention is always answered. Of other messages in a channel, only the first is.
            let topic = if is_mention { text(&event["ts"]) } else { "" };
            if !self.screen(payload, topic, self.require_member(user).await)? {
                return Ok(());
            }
            self.announce(event).await?;
        }
        if is_mention {
            return self.mentioned(payload, identity).await;
        }
        match thread {
            Some(thread) => self.replied(payload, thread).await,
            None => Ok(()),
        }
    }

    /// Gives an author's groups. Meanwhile it learns their name, and those of the `others`.
    async fn groups_and_names(
        &self,
        user: &str,
        others: impl IntoIterator<Item = String>,
    ) -> Result<Vec<String>, NotTaken> {
        let ids = [user.to_owned()].into_iter().chain(others).collect();
        let names = self.api.learn_names(ids, NAMES_TIMEOUT);
        match tokio::join!(self.groups_of(user), names).0 {
            Err(failure) if !failure.is_permanent() => Err(NotTaken),
            groups => Ok(groups.unwrap_or_default()),
        }
    }
}

/// The same event may be taken when Slack sends it again.
fn is_transient(rejection: &Rejection) -> bool {
    matches!(rejection, Rejection::Busy | Rejection::DiskFull | Rejection::Stopped)
}

fn idempotency_key(kind: &str, id: &Value) -> Option<String> {
    id.as_str().map(|id| format!("slack/{kind}/{id}"))
}
