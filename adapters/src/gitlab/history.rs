//! Who has commented on an issue, reopened it, and changed its labels.

use serde::Deserialize;
use serde_json::Value;
use tollgate_workflows::effect::{Failure, Fallible, IssueAction, Topic};
use tollgate_workflows::text;

use super::client::Project;
use super::resources::{User, path_of};
use crate::forge::CommentsApi;
use crate::forge::history::{Account, Author, History, HistoryEvent};
use crate::forge::items::timestamp;

/// A change of a label or of the issue's state.
#[derive(Deserialize)]
struct Event {
    id: u64,
    user: Option<User>,
    created_at: jiff::Timestamp,
    action: Option<String>,
    /// This is null once the label has been deleted.
    #[serde(default)]
    label: Value,
    state: Option<String>,
}

/// What triage reads ends up where every reader of the project sees it. So a confidential issue counts
/// as gone, and an internal note as not written. A task or an incident is no issue.
pub(super) async fn read(project: Project<'_>, number: u64) -> Fallible<Option<History>> {
    let topic = Topic::Issue(number);
    let issuable = project.find(topic).await?;
    let Some(mut issuable) = issuable
        .filter(|it| it.moved_to_id.is_none() && !it.confidential && !it.is_other_work_item())
    else {
        return Ok(None);
    };
    let events = async |kind: &str| {
        let path = format!("{}/resource_{kind}_events", path_of(topic));
        Ok::<Vec<Event>, Failure>(project.call(text!(forge_list_events), path).all().await?)
    };
    let (notes, labels, mut states) = tokio::try_join!(
        project.gitlab.posts(project.name, topic),
        events("label"),
        events("state")
    )?;
    let mut timeline = Vec::from_iter(notes.into_iter().map(HistoryEvent::from));
    for event in labels {
        let action = match (event.action.as_deref(), event.label["name"].as_str()) {
            (Some("add"), Some(name)) => IssueAction::Labelled(name.into()),
            (Some("remove"), Some(name)) => IssueAction::Unlabelled(name.into()),
            _ => continue,
        };
        timeline.push(event.into_event(action));
    }
    states.sort_by_key(|event| (event.created_at, event.id));
    let mut was_closed = false;
    for event in states {
        let state = event.state.as_deref().unwrap_or_default();
        let reopens = state == "reopened" || (state == "opened" && was_closed);
        was_closed = state == "closed";
        timeline.extend(reopens.then(|| event.into_event(IssueAction::Reopened)));
    }
    let author = Author::Account(issuable.author.take().map(Account::from));
    Ok(Some(History { issue: issuable.into_issue(), author, timeline }))
}

impl Event {
    fn into_event(self, action: IssueAction) -> HistoryEvent {
        HistoryEvent {
            id: self.id,
            at: timestamp(self.created_at),
            by: self.user.map(Account::from),
            action,
        }
    }
}
