//! Reviews that ask for changes. The API has no reviews: there is GitLab's own note of each
//! verdict, among the reviewer's comments. Whether one counts is decided without reading those.

use std::collections::{BTreeMap, BTreeSet};

use tollgate_events::forge::ReviewState;
use tollgate_workflows::effect::{Concern, Fallible, Topic};

use super::client::Project;
use super::members::{self, DEVELOPER};
use super::notes::{self, Note};
use super::resources::User;
use crate::forge::concerns;

const REQUESTED: &str = "requested changes";
const APPROVED: &str = "approved this merge request";
const UNAPPROVED: &str = "unapproved this merge request";
const RESET: &str = "reset approvals";

struct Request<'a> {
    id: String,
    by: &'a User,
    comments: Vec<&'a Note>,
}

/// Gives how the review stands, and the requests for changes that are not `seen`.
pub(super) async fn read(
    project: Project<'_>,
    number: u64,
    seen: &[String],
) -> Fallible<(ReviewState, Vec<Concern>)> {
    let notes = notes::list(project, Topic::Pull(number)).await?;
    let mut requests = open_requests(&notes);
    let has_seen_request = requests.iter().any(|request| seen.contains(&request.id));
    requests.retain(|request| !seen.contains(&request.id));
    let authors = requests.iter().map(|request| request.by.id).collect();
    let members = members::at_least(project, DEVELOPER, authors).await?;
    let concern = |Request { id, by, comments }| {
        let text = Vec::from_iter(comments.into_iter().map(placed)).join("\n\n");
        concerns::review(id, &by.username, &text)
    };
    requests.retain(|it| members.contains(&it.by.id));
    let state =
        concerns::review_state(has_seen_request || !requests.is_empty(), has_approval(&notes));
    Ok((state, requests.into_iter().map(concern).collect()))
}

/// GitLab lets only members approve.
fn has_approval(oldest_first: &[Note]) -> bool {
    let mut approvers = BTreeSet::new();
    for (note, by) in oldest_first.iter().filter_map(|it| Some((it, it.author.as_ref()?.id))) {
        match (note.system, note.body.as_deref().unwrap_or_default()) {
            (true, APPROVED) => _ = approvers.insert(by),
            (true, REQUESTED | UNAPPROVED) => _ = approvers.remove(&by),
            (true, other) if other.starts_with(RESET) => approvers.clear(),
            _ => {}
        }
    }
    !approvers.is_empty()
}

/// A request ends when its author approves. It has their comments since their last verdict, and
/// their latest has those after it too. An internal one is not for a branch that others can read.
fn open_requests(oldest_first: &[Note]) -> Vec<Request<'_>> {
    let (mut open, mut loose) = (Vec::<Request>::new(), BTreeMap::<u64, Vec<&Note>>::new());
    for note in oldest_first {
        let Some(by) = &note.author else { continue };
        match (note.system, note.body.as_deref().unwrap_or_default()) {
            (true, REQUESTED) => {
                let comments = loose.remove(&by.id).unwrap_or_default();
                open.push(Request { id: concerns::review_id(note.id), by, comments });
            }
            (true, APPROVED) => {
                loose.remove(&by.id);
                open.retain(|request| request.by.id != by.id);
            }
            (false, _) if note.resolved != Some(true) && note.internal != Some(true) => {
                loose.entry(by.id).or_default().push(note);
            }
            _ => {}
        }
    }
    for request in open.iter_mut().rev() {
        request.comments.extend(loose.remove(&request.by.id).unwrap_or_default());
    }
    open
}

fn placed(note: &Note) -> String {
    let (body, at) = (note.body.as_deref().unwrap_or_default(), &note.position);
    match (at["new_path"].as_str(), at["new_line"].as_u64(), at["old_line"].as_u64()) {
        (None, ..) => body.to_owned(),
        (Some(path), Some(line), _) => format!("{path}:{line}: {body}"),
        (Some(path), None, Some(line)) => format!("{path}:{line} (a removed line): {body}"),
        (Some(path), None, None) => format!("{path}: {body}"),
    }
}
