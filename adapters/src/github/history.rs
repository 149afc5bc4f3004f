//! Who has done what to an issue, from its comments and its events.

use serde::Deserialize;
use serde_json::Value;
use tollgate_workflows::effect::{Fallible, IssueAction, Topic};
use tollgate_workflows::text;

use super::{GitHub, issues};
use crate::forge::CommentsApi;
use crate::forge::history::{Account, Author, History, HistoryEvent};
use crate::forge::items::timestamp;

/// GitHub puts this account in the place of every deleted one.
const GHOST: &str = "ghost";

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

pub(super) async fn read(github: &GitHub, repo: &str, number: u64) -> Fallible<Option<History>> {
    let Some(entry) = issues::own_issue(github, repo, number).await? else { return Ok(None) };
    let comments =
        github.posts(repo, Topic::Issue(number)).await?.into_iter().map(HistoryEvent::from);
    let events: Vec<Event> = github
        .call(repo, text!(forge_list_events), format!("/issues/{number}/events"))
        .all()
        .await?;
    let timeline = comments.chain(events.iter().filter_map(Event::history_event)).collect();
    let author = Author::Account(account(&entry.user));
    Ok(Some(History { author, issue: entry.issue(), timeline }))
}

impl Event {
    fn history_event(&self) -> Option<HistoryEvent> {
        let label = || self.label["name"].as_str().map(String::from);
        let action = match self.event.as_str() {
            "reopened" => IssueAction::Reopened,
            "labeled" => IssueAction::Labelled(label()?),
            "unlabeled" => IssueAction::Unlabelled(label()?),
            _ => return None,
        };
        Some(HistoryEvent {
            id: self.id,
            at: timestamp(self.created_at),
            by: account(&self.actor),
            action,
        })
    }
}

pub(super) fn account(user: &Value) -> Option<Account> {
    let name = user["login"].as_str().filter(|login| *login != GHOST)?;
    Some(Account { id: user["id"].as_u64()?, name: name.into() })
}
