//! A merge request's discussions. The API has no reviews: there is GitLab's own note of each verdict,
//! among the reviewer's comments.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use tollgate_workflows::effect::{Fallible, Topic};
use tollgate_workflows::text;

use super::client::Project;
use super::notes::Note as GitLabNote;
use super::resources::{name_of, path_of};
use crate::forge::concerns;
use crate::forge::items::timestamp;
use crate::forge::reviews::{Note, Review, Thread, place};
use crate::json::text;
use crate::network::segment;

const REQUESTED: &str = "requested changes";
const APPROVED: &str = "approved this merge request";
const UNAPPROVED: &str = "unapproved this merge request";
const RESET: &str = "reset approvals";

/// The id of a note that a person has written is this, and then GitLab's number.
pub(super) const WRITTEN: &str = "note/";
/// Each costs a call.
pub(super) const MAX_EXCERPTS: usize = 30;
const LINES_BEFORE: u64 = 3;

#[derive(Deserialize)]
struct Discussion {
    id: String,
    /// It is a plain comment, which nobody has answered.
    individual_note: bool,
    notes: Vec<GitLabNote>,
}

/// An internal note is not for a branch that others can read.
pub(super) async fn read(project: Project<'_>, number: u64) -> Fallible<Review> {
    let on = Topic::Pull(number);
    let call = project.call(
        text!(forge_list_comments, item = name_of(on)),
        format!("{}/discussions", path_of(on)),
    );
    let (mut review, mut verdicts) = (Review::default(), Vec::new());
    for Discussion { id, individual_note, notes } in call.all().await? {
        let (system, written): (Vec<_>, Vec<_>) =
            notes.into_iter().filter(|it| it.internal != Some(true)).partition(|it| it.system);
        verdicts.extend(system.into_iter().filter(|_| individual_note));
        let Some(first) = written.first() else { continue };
        let (raw, is_resolved) = (first.position.clone(), first.resolved == Some(true));
        let notes = written.into_iter().filter_map(|it| note(format!("{WRITTEN}{}", it.id), it));
        match individual_note {
            true => review.general.extend(notes),
            false => review.threads.push(Thread {
                id: Some(id),
                place: place_of(&raw),
                excerpt: String::new(),
                is_resolved,
                notes: notes.collect(),
                raw,
            }),
        }
    }
    // GitLab lets only members approve. A request ends when its author does.
    let (mut approvers, mut requests) = (BTreeSet::new(), Vec::<Note>::new());
    verdicts.sort_by_key(|it| it.id);
    for verdict in verdicts.into_iter().filter_map(|it| note(concerns::review_id(it.id), it)) {
        match &*verdict.text {
            APPROVED => {
                approvers.insert(verdict.by.id);
                requests.retain(|it| it.by != verdict.by);
            }
            REQUESTED => {
                approvers.remove(&verdict.by.id);
                requests.push(Note { text: String::new(), is_open_request: true, ..verdict });
            }
            UNAPPROVED => _ = approvers.remove(&verdict.by.id),
            other if other.starts_with(RESET) => approvers.clear(),
            _ => {}
        }
    }
    review.general.extend(requests);
    Ok(Review { has_approval: !approvers.is_empty(), ..review })
}

fn note(id: String, it: GitLabNote) -> Option<Note> {
    Some(Note {
        id,
        by: it.author?.into(),
        at: timestamp(it.created_at),
        text: it.body?,
        is_open_request: false,
    })
}

/// The side of the diff that a position is on, and its first and last line there.
fn lines_of(position: &Value) -> (&'static str, Option<u64>, Option<u64>) {
    let side = if position["new_line"].is_null() && !position["old_line"].is_null() {
        "old"
    } else {
        "new"
    };
    let line = |at: &Value| at[format!("{side}_line")].as_u64();
    (side, line(&position["line_range"]["start"]), line(position))
}

fn place_of(position: &Value) -> String {
    let (side, first, last) = lines_of(position);
    let path = position[format!("{side}_path")].as_str();
    path.map(|path| place(path, first, last, side == "old", text(&position["head_sha"])))
        .unwrap_or_default()
}

/// A position only names the lines, so they are read from the commit that the reviewer saw.
pub(super) async fn excerpt(project: Project<'_>, position: &Value) -> Option<String> {
    let (side, first, last) = lines_of(position);
    let (path, last) = (position[format!("{side}_path")].as_str()?, last?);
    let commit = position[if side == "old" { "base_sha" } else { "head_sha" }].as_str()?;
    let call = project
        .call(text!(forge_read, what = path), format!("/repository/files/{}/raw", segment(path)));
    let file = crate::text::decode_lossy(&call.query(&[("ref", commit)]).send().await.ok()?.bytes);
    let wanted = first.unwrap_or(last).saturating_sub(LINES_BEFORE)..=last;
    let lines = (1..).zip(file.lines()).filter(|(number, _)| wanted.contains(number));
    Some(lines.map(|(number, line)| format!("{number}: {line}")).join("\n"))
}
