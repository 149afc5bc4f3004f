//! Notes, the discussions that they are in, reactions to them, and the files that they show.

use serde_json::{Value, json};

use super::api::{Outcome, Visit, error, malformed, not_found, ok};
use super::items::{MAX_TEXT_CHARS, item, within};
use super::state::{Key, State, new_id, now};
use super::{Comment, Issue, Repo, TOKEN_LOGIN, commands, shapes};
use crate::wire::Answer;

impl Repo {
    /// Gives the address that an issue's text has for it.
    pub fn upload(&self, picture: &[u8]) -> String {
        let secret = format!("{:032x}", new_id());
        self.with(|project| project.uploads.insert(secret.clone(), picture.into()));
        format!("/uploads/{secret}/image.png")
    }

    pub fn edit_comment(&self, id: u64, by: &str, body: &str) {
        let edit = |item: &mut Issue| item.edit_note(id, by, body);
        self.with(|project| project.items.iter_mut().find_map(edit)).expect("there is such a note");
    }

    /// The ids of the notes and merge requests that the product has reacted to.
    pub fn reactions(&self) -> Vec<u64> {
        self.with(|project| project.reactions.clone())
    }

    /// A comment on a line of the present head. Gives the thread's place in [`Self::threads`].
    pub fn start_thread(
        &self,
        number: u64,
        by: &str,
        (path, line): (&str, u32),
        text: &str,
    ) -> usize {
        let position =
            json!({"new_path": path, "new_line": line, "head_sha": self.pull(number).head});
        self.change(Key::Merge(number), |item| {
            let id = item.note(by, text, false).id;
            item.note_fields.insert(id, json!({"position": position, "resolved": false}));
            item.threads.push(vec![id]);
            item.threads.len() - 1
        })
    }

    pub fn reply(&self, number: u64, thread: usize, by: &str, text: &str) {
        self.change(Key::Merge(number), |item| item.reply(thread, by, text));
    }

    pub fn resolve(&self, number: u64, thread: usize) {
        self.change(Key::Merge(number), |item| {
            for id in &item.threads[thread] {
                item.note_fields.entry(*id).or_default()["resolved"] = json!(true);
            }
        });
    }

    pub fn threads(&self, number: u64) -> Vec<Vec<Comment>> {
        self.change(Key::Merge(number), |item| {
            let notes = |ids: &Vec<u64>| {
                item.comments.iter().filter(|it| ids.contains(&it.id)).cloned().collect()
            };
            item.threads.iter().map(notes).collect()
        })
    }
}

impl Issue {
    fn reply(&mut self, thread: usize, by: &str, text: &str) -> Comment {
        let note = self.note(by, text, false);
        self.threads[thread].push(note.id);
        note
    }

    fn edit_note(&mut self, id: u64, by: &str, body: &str) -> Option<Comment> {
        let note = self.comments.iter_mut().find(|it| it.id == id)?;
        note.edit(by, body, now());
        self.updated_at = now();
        Some(note.clone())
    }

    fn all_notes(&self) -> Vec<&Comment> {
        let mut notes = Vec::from_iter(self.comments.iter().chain(&self.system_notes));
        notes.sort_by_key(|note| note.id);
        notes
    }
}

pub(super) fn list(visit: &Visit, item: &Issue) -> Outcome {
    let mut notes = item.all_notes();
    visit.choice("order_by", &["created_at", "updated_at"])?;
    if visit.choice("sort", &["desc", "asc"])? == "desc" {
        notes.reverse();
    }
    visit.page(&["order_by", "sort"], notes.into_iter().map(|it| shapes::note(item, it)).collect())
}

pub(super) fn discussions(visit: &Visit, item: &Issue) -> Outcome {
    let notes = item.all_notes();
    let discussion = |first: &&Comment| {
        let thread = item.threads.iter().find(|ids| ids.contains(&first.id));
        let ids = thread.cloned().unwrap_or(vec![first.id]);
        let shown = notes.iter().filter(|it| ids.contains(&it.id)).map(|it| shapes::note(item, it));
        (ids[0] == first.id).then(|| {
            json!({"id": discussion_id(first.id), "individual_note": thread.is_none(), "notes": Vec::from_iter(shown)})
        })
    };
    visit.page(&[], notes.iter().filter_map(discussion).collect())
}

fn discussion_id(first_note: u64) -> String {
    format!("{first_note:040x}")
}

pub(super) fn add(visit: &mut Visit, key: Key) -> Outcome {
    write(visit, key, 201, |item, body| Some(item.note(TOKEN_LOGIN, body, false)))
}

pub(super) fn reply(visit: &mut Visit, key: Key, discussion: &str) -> Outcome {
    write(visit, key, 201, |item, body| {
        let thread = item.threads.iter().position(|ids| discussion_id(ids[0]) == discussion)?;
        Some(item.reply(thread, TOKEN_LOGIN, body))
    })
}

pub(super) fn edit(visit: &mut Visit, key: Key, id: &str) -> Outcome {
    write(visit, key, 200, |item, body| item.edit_note(id.parse().ok()?, TOKEN_LOGIN, body))
}

/// One that holds only quick actions is not stored.
fn write(
    visit: &mut Visit,
    key: Key,
    status: u16,
    store: impl FnOnce(&mut Issue, &str) -> Option<Comment>,
) -> Outcome {
    let fields = visit.fields(&["body"], &[])?;
    let (body, commands) = commands::extract(within(&fields, "body", MAX_TEXT_CHARS)?);
    commands::run(visit, key, commands);
    if body.is_empty() {
        return Ok(Answer::json(202, json!({"commands_changes": {}, "summary": []})));
    }
    let item = item(visit, key);
    let note = store(item, &body).ok_or_else(|| not_found("Note"))?;
    Ok(Answer::json(status, shapes::note(item, &note)))
}

/// It moves a note's time of update. GitLab's own notes take none, and a second one is a 404.
pub(super) fn react(visit: &mut Visit, key: Key, note: Option<&str>) -> Outcome {
    let name = visit.fields(&["name"], &[])?["name"].take();
    let item = item(visit, key);
    let mut id = item.id;
    if let Some(wanted) = note {
        let note = item.comments.iter_mut().find(|it| it.id.to_string() == wanted);
        let note = note.ok_or_else(|| not_found("Award Emoji"))?;
        (id, note.updated_at) = (note.id, now().max(note.created_at + 1));
    }
    if visit.project.reactions.contains(&id) {
        return Err(error(404, "404 Award Emoji Name has already been taken Not Found"));
    }
    visit.project.reactions.push(id);
    Ok(Answer::json(201, json!({"id": new_id(), "name": name, "awardable_id": id})))
}

pub(super) fn upload(visit: &Visit, secret: &str) -> Outcome {
    let bytes = visit.project.uploads.get(secret).ok_or_else(|| not_found("Upload"))?;
    Ok(Answer::bytes("application/octet-stream", bytes.clone()))
}

/// `None` unless the query asks who has edited a note.
pub(super) fn graphql(state: &State, query: &str) -> Option<Outcome> {
    let rest = query.strip_prefix(r#"{ note(id: "gid://gitlab/Note/"#)?;
    let Some(id) = rest.strip_suffix(r#"") { lastEditedBy { id } } }"#) else {
        return Some(Err(malformed("this query is not known here")));
    };
    let mut notes = state.projects.values().flat_map(|it| &it.items).flat_map(|it| &it.comments);
    let editor = |it: &Comment| -> Value {
        json!({"lastEditedBy": it.edited_by.as_deref().map(shapes::user)})
    };
    Some(ok(json!({"data": {"note": notes.find(|it| it.id.to_string() == id).map(editor)}})))
}
