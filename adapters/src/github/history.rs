//! Who has done what to an issue, from its comments and its events.

use serde::Deserialize;
use serde_json::Value;
use tollgate_workflows::effect::{Deed, Failure};

use super::client::Client;
use super::issues;
use crate::forge::history::{Account, Act, History};
use crate::forge::items::stamp;

/// GitHub puts this account in the place of every deleted one.
const GHOST: &str = "ghost";

#[derive(Deserialize)]
struct Comment {
    id: u64,
    created_at: jiff::Timestamp,
    #[serde(default)]
    user: Value,
    body: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    id: u64,
    created_at: jiff::Timestamp,
    #[serde(default)]
    actor: Value,
    event: String,
    #[serde(default)]
    label: Value,
}

pub(super) async fn read(
    client: &Client,
    repo: &str,
    number: u64,
) -> Result<Option<History>, Failure> {
    let Some(entry) = issues::own_entry(client, repo, number).await? else { return Ok(None) };
    let list =
        |doing, what| client.call(repo, doing, format!("/repos/{repo}/issues/{number}/{what}"));
    let comments: Vec<Comment> = list("list the comments", "comments").all().await?;
    let events: Vec<Event> = list("list the issue's events", "events").all().await?;
    let acts = comments.into_iter().map(Comment::act).chain(events.iter().filter_map(Event::act));
    Ok(Some(History { author: account(&entry.user), issue: entry.issue(), acts: acts.collect() }))
}

impl Comment {
    fn act(self) -> Act {
        let deed = Deed::Commented(self.body.unwrap_or_default().replace("\r\n", "\n"));
        Act { id: self.id, at: stamp(self.created_at), by: account(&self.user), deed }
    }
}

impl Event {
    fn act(&self) -> Option<Act> {
        let label = || self.label["name"].as_str().map(String::from);
        let deed = match self.event.as_str() {
            "reopened" => Deed::Reopened,
            "labeled" => Deed::Labelled(label()?),
            "unlabeled" => Deed::Unlabelled(label()?),
            _ => return None,
        };
        Some(Act { id: self.id, at: stamp(self.created_at), by: account(&self.actor), deed })
    }
}

fn account(user: &Value) -> Option<Account> {
    let name = user["login"].as_str().filter(|login| *login != GHOST)?;
    Some(Account { id: user["id"].as_u64()?, name: name.into() })
}
