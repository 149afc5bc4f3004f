//! What people do in Slack, the same over both transports. Each delivery is acknowledged only
//! once its effect is on disk, and within Slack's three seconds.

mod answers;
mod deliveries;
mod guests;
mod mentions;
mod pace;
mod pipelines;
mod requests;
mod visits;
pub(super) mod whisper;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout};
use tollgate_actors::{Engine, Rejection};
use tollgate_events::run::{FaultKind, Person, Realm};
use tollgate_workflows::{Arrival, Caller, Refusal, thread_address};

use super::api::Api;
use super::card::unescape;
use super::groups::Groups;
use super::modal::{self, Purpose};
use super::{Agendas, Commands, Options};
use crate::json::text;
use pace::{Pace, TooFast};

/// For a call to Slack that has to end before the acknowledgement.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Inbox {
    api: Arc<Api>,
    engine: Engine,
    commands: Commands,
    groups: Groups,
    pace: Pace,
    agendas: Agendas,
    /// Apart from `pace`, so that looking never costs anyone a click.
    visits: Pace,
    recent: mentions::Recent,
    allow_guests: bool,
    held: guests::Held,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Command,
    Interaction,
    Event,
}

/// The delivery is not acknowledged, so Slack sends it again or shows an error.
pub(super) struct NotTaken;

impl Inbox {
    pub(super) fn new(api: Arc<Api>, engine: Engine, options: &Options, agendas: Agendas) -> Self {
        let (groups, pace, visits, recent, held) = Default::default();
        let (commands, allow_guests) = (options.commands.clone(), options.allow_guests);
        Self { api, engine, commands, groups, pace, agendas, visits, recent, allow_guests, held }
    }

    /// The payload for the acknowledgement, if it has one.
    pub(super) async fn take(
        self: &Arc<Self>,
        kind: Kind,
        payload: &Value,
    ) -> Result<Option<Value>, NotTaken> {
        Ok(match (kind, text(&payload["type"])) {
            (Kind::Command, _) => self.command(payload).await,
            (Kind::Interaction, "block_actions") => {
                self.click(payload).await;
                None
            }
            (Kind::Interaction, "view_submission") => self.submission(payload).await,
            (Kind::Event, "event_callback") if payload["event"]["type"] == "app_home_opened" => {
                self.visit(&payload["event"]);
                None
            }
            (Kind::Event, "event_callback") => {
                self.event(payload).await?;
                None
            }
            _ => None,
        })
    }

    fn admit(&self, person: &Person) -> Result<(), TooFast> {
        self.pace.admit(&person.id, Instant::now())
    }

    async fn submission(&self, payload: &Value) -> Option<Value> {
        let (view, by) = (&payload["view"], person(&payload["user"]));
        if let Err(too_fast) = self.admit(&by) {
            return Some(modal::error(view, None, &too_fast.to_string()));
        }
        let (values, delivery) = (modal::values(view), delivery("view", &view["id"]));
        let taken = match serde_json::from_str(text(&view["private_metadata"])).ok()? {
            Purpose::Request { kind, channel, repo } => {
                self.request(kind, channel, repo, by, values, delivery).await
            }
            Purpose::Answer { ticket, choice } => {
                self.filled_in(&ticket, choice, by, values, delivery).await.map(|()| None)
            }
        };
        taken.unwrap_or_else(|rejection| {
            let field = match &rejection {
                Rejection::Refused(Refusal::Invalid { field, .. }) => field.as_deref(),
                _ => None,
            };
            Some(modal::error(view, field, &rejection.to_string()))
        })
    }

    /// Only what a person writes means anything: to Tollgate, in a workflow's thread, where it is
    /// never a decision, or at the top of a channel that a pipeline listens to.
    async fn event(self: &Arc<Self>, payload: &Value) -> Result<(), NotTaken> {
        let event = &payload["event"];
        let is_written = ["", "thread_broadcast", "file_share"].contains(&text(&event["subtype"]));
        // An edit of a mention comes as a new `app_mention`.
        let is_new = event["type"] == "message"
            || (event["type"] == "app_mention" && event["edited"].is_null());
        let is_by_person = event["bot_id"].is_null() && event["user"] != "USLACKBOT";
        let (channel, thread) = (text(&event["channel"]), event["thread_ts"].as_str());
        let is_announced = thread.is_none() && self.engine.policy().pipelines.listens_to(channel);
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
        let person = Person { realm: Realm::Chat, id: user.into(), name: user.into() };
        let is_mention = mentions::is_mention(event, identity);
        if is_announced {
            // A mention is always answered. Of other messages in a channel, only the first is.
            let topic = if is_mention { text(&event["ts"]) } else { "" };
            if !self.screen(payload, topic, self.require_member(user).await)? {
                return Ok(());
            }
            self.announce(event, &person).await?;
        }
        if is_mention {
            return self.mentioned(payload, person, identity).await;
        }
        let Some(thread) = thread else { return Ok(()) };
        let access = match self.engine.log().addressee(&thread_address(channel, thread)) {
            Ok(None) => return Ok(()),
            Ok(Some(workflow)) => self.require_access(user, workflow).await,
            Err(_) => self.require_member(user).await,
        };
        if !self.screen(payload, thread, access)? {
            return Ok(());
        }
        let groups = self.groups_for_event(&person).await?;
        let written = text(&event["text"]).trim_start();
        // What opens with someone else's name is meant for them.
        let text = if written.starts_with("<@") || written.starts_with("<!") {
            String::new()
        } else {
            unescape(written)
        };
        let by = Caller { person, groups };
        let reply = Arrival::Reply { channel: channel.into(), thread: thread.into(), by, text };
        match self.engine.submit(reply, delivery("event", &payload["event_id"])).await {
            Err(rejection) if is_passing(&rejection) => Err(NotTaken),
            _ => Ok(()),
        }
    }

    async fn groups_for_event(&self, person: &Person) -> Result<Vec<String>, NotTaken> {
        match self.groups_of(&person.id).await {
            Err(failure) if failure.fault.kind != FaultKind::Permanent => Err(NotTaken),
            groups => Ok(groups.unwrap_or_default()),
        }
    }
}

/// The same event may be taken when Slack sends it again.
fn is_passing(rejection: &Rejection) -> bool {
    matches!(rejection, Rejection::Busy | Rejection::DiskFull | Rejection::Stopped)
}

fn person(user: &Value) -> Person {
    let name = [&user["username"], &user["name"], &user["id"]].into_iter().find_map(Value::as_str);
    Person {
        realm: Realm::Chat,
        id: text(&user["id"]).into(),
        name: name.unwrap_or_default().into(),
    }
}

fn delivery(kind: &str, id: &Value) -> Option<String> {
    id.as_str().map(|id| format!("slack/{kind}/{id}"))
}
