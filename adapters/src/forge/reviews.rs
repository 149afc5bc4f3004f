//! Which remarks on a pull request call for a round, and its open threads as an agent gets them.
//! Whose words count is decided by the account alone.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;
use tollgate_events::forge::ReviewState;
use tollgate_events::{Digest, Timestamp};
use tollgate_workflows::effect::{
    Concern, ConcernKind, Fallible, PullState, ReadPull, Remark, ReviewThread,
};
use tollgate_workflows::markdown::{clip, end_of, one_line, visible};
use tollgate_workflows::{Text, text};

use super::chat::command::Command;
use super::concerns::{self, MAX_DETAIL_CHARS, in_title};
use super::following::FollowApi;
use super::history::Account;
use super::items::{among, without_markers};
use super::posts::Own;
use crate::forge::chat::command::NAME;

/// In the id of a remark, it stands between the forge's part and the digest of the text.
pub(super) const VERSION_SIGN: char = '@';
/// Of what has been said in one thread before its new remarks.
const MAX_EARLIER_CHARS: usize = 2_000;
const MAX_EXCERPT_CHARS: usize = 3_000;

#[derive(Default)]
pub(crate) struct Review {
    pub(crate) threads: Vec<Thread>,
    /// The reviews' own texts, and the comments that are in no thread.
    pub(crate) general: Vec<Note>,
    pub(crate) has_approval: bool,
}

#[derive(Default)]
pub(crate) struct Thread {
    /// `None` for the remarks that are in no thread.
    pub(crate) id: Option<String>,
    /// In English, such as `src/a.rs:3-7, as of 4f2a…`. It is empty if the thread is about no file.
    pub(crate) place: String,
    /// The lines that the reviewer saw.
    pub(crate) excerpt: String,
    pub(crate) is_resolved: bool,
    /// Oldest first.
    pub(crate) notes: Vec<Note>,
    /// The forge's own answer about its first note.
    pub(crate) raw: Value,
}

#[derive(Clone)]
pub(crate) struct Note {
    /// That of its concern. The forge finds it by this for a reaction.
    pub(crate) id: String,
    pub(crate) by: Account,
    pub(crate) at: Timestamp,
    pub(crate) text: String,
    /// It is a request for changes that has been neither dismissed nor followed by an approval.
    pub(crate) is_open_request: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Writer {
    Own,
    Bot,
    Member,
}

struct Reader<'a, F> {
    forge: &'a F,
    call: &'a ReadPull,
    own: Own,
    members: BTreeMap<u64, bool>,
}

pub(super) async fn add<F: FollowApi>(
    forge: &F,
    call: &ReadPull,
    pull: &F::Pull,
    state: &mut PullState,
) -> Fallible<()> {
    let Review { mut threads, mut general, has_approval } =
        forge.review(&call.repo.name, pull).await?;
    if call.wants_threads && !threads.is_empty() {
        forge.complete(&call.repo.name, pull, &mut threads).await?;
    }
    if threads.is_empty() && general.is_empty() && !has_approval {
        return Ok(());
    }
    general.sort_by_key(|note| note.at);
    threads.push(Thread { notes: general, ..Thread::default() });
    // A person's edit is a new remark. A bot rewrites its summary after each push.
    for note in threads.iter_mut().flat_map(|it| &mut it.notes) {
        if !call.seen.contains(&note.id) && !among(&call.rules.review_bots, &note.by.name) {
            note.id += &format!("{VERSION_SIGN}{}", Digest::of(note.text.trim()).short());
        }
    }
    let own = Own::of(forge, &call.rules.approvers).await?;
    let mut reader = Reader { forge, call, own, members: BTreeMap::new() };
    let mut has_request = false;
    for thread in &threads {
        let mut new = Vec::new();
        for (place, note) in thread.notes.iter().enumerate() {
            let concern = match call.seen.contains(&note.id) {
                true => None,
                false => reader.concern(thread, place).await?,
            };
            has_request |=
                note.is_open_request && (concern.is_some() || call.seen.contains(&note.id));
            new.extend(concern.is_some().then_some(place));
            state.concerns.extend(concern);
        }
        if call.wants_threads && (!thread.is_resolved || !new.is_empty()) {
            state.threads.extend(reader.retell(thread, &new).await?);
        }
    }
    state.status.review = match (has_request, has_approval) {
        (true, _) => ReviewState::ChangesRequested,
        (false, true) => ReviewState::Approved,
        (false, false) => ReviewState::Awaited,
    };
    Ok(())
}

impl<F: FollowApi> Reader<'_, F> {
    /// `None` for an outsider.
    async fn writer_of(&mut self, Note { by, text, .. }: &Note) -> Fallible<Option<Writer>> {
        if self.own.has_written(Some(by), text) {
            return Ok(Some(Writer::Own));
        } else if among(&self.call.rules.review_bots, &by.name) {
            return Ok(Some(Writer::Bot));
        }
        if !self.members.contains_key(&by.id) {
            self.members.insert(by.id, self.forge.is_member(&self.call.repo.name, by).await?);
        }
        Ok(self.members[&by.id].then_some(Writer::Member))
    }

    async fn concern(&mut self, thread: &Thread, place: usize) -> Fallible<Option<Concern>> {
        let (note, earlier) = (&thread.notes[place], &thread.notes[..place]);
        let is_ours = |it: &Note| self.own.has_written(Some(&it.by), &it.text);
        let answers_us = thread.id.is_some() && earlier.last().is_some_and(is_ours);
        let is_addressed = self.own.is_mentioned_in(&note.text)
            || Command::read(&note.text).is_some()
            || (answers_us && !thread.is_resolved && !note.text.trim_start().starts_with('@'));
        // A bot answers every answer, so once we have written in a thread, its words there start nothing.
        let is_a_finding = among(&self.call.rules.review_bots, &note.by.name)
            && !thread.is_resolved
            && !note.text.trim().is_empty()
            && (thread.id.is_none() || !earlier.iter().any(is_ours));
        if !(note.is_open_request || is_addressed || is_a_finding) {
            return Ok(None);
        }
        let is_addressed = match self.writer_of(note).await? {
            Some(Writer::Member) => is_addressed,
            Some(Writer::Bot) if note.is_open_request || is_a_finding => false,
            Some(Writer::Bot | Writer::Own) | None => return Ok(None),
        };
        let name = in_title(&note.by.name);
        if let Some(command) = Command::read(&note.text).filter(Command::decides) {
            let command = Text::code(format!("{NAME} {}", command.action));
            let (ids, title) = (vec![note.id.clone()], text!(forge_command_on_pull, name, command));
            return Ok(Some(Concern {
                ids,
                kind: ConcernKind::Notice,
                title,
                details: String::new(),
            }));
        }
        let title = match note.is_open_request {
            true => text!(forge_changes_requested, name),
            false => text!(forge_remarked, name),
        };
        let text = match &*thread.place {
            "" => note.text.clone(),
            place => format!("{place}: {}", note.text),
        };
        let remark =
            Remark { by: note.by.person(), at: note.at, is_addressed, thread: thread.id.clone() };
        Ok(Some(concerns::of_remark(note.id.clone(), remark, title, &text)))
    }

    /// `None` if it has no words that count. `new` are the places of the notes that call for a round.
    async fn retell(&mut self, thread: &Thread, new: &[usize]) -> Fallible<Option<ReviewThread>> {
        let (mut said, mut unanswered, mut has_others) = (Vec::new(), Vec::new(), false);
        for (place, note) in thread.notes.iter().enumerate() {
            let Some(writer) = self.writer_of(note).await? else { continue };
            let (text, is_new) = (visible(note.text.trim()), new.contains(&place));
            if writer == Writer::Own {
                unanswered.clear();
                // Outside a thread, its comments are mostly receipts.
                said.extend(thread.id.is_some().then(|| {
                    format!(
                        "You answered:\n{}",
                        indented(&without_markers(&text), MAX_EARLIER_CHARS)
                    )
                }));
            } else if is_new || !text.is_empty() {
                has_others = true;
                unanswered.push(note.by.name.clone());
                let verb = if note.is_open_request { "requested changes" } else { "wrote" };
                let is_dealt_with = self.call.seen.contains(&note.id);
                let (age, limit) = match (is_new, is_dealt_with) {
                    (true, _) => (" (new)", MAX_DETAIL_CHARS),
                    (false, true) => (" (you have had this)", MAX_EARLIER_CHARS),
                    (false, false) => ("", MAX_DETAIL_CHARS),
                };
                said.push(format!(
                    "{} {verb}{age}:\n{}",
                    one_line(&note.by.name),
                    indented(&text, limit)
                ));
            }
        }
        let head = match &*thread.place {
            "" => "On the pull request as a whole".to_owned(),
            place => format!(
                "{}\n{}",
                one_line(place),
                end_of(&visible(&thread.excerpt), MAX_EXCERPT_CHARS)
            ),
        };
        let room = MAX_DETAIL_CHARS.saturating_sub(head.chars().count());
        let text = format!(
            "{}\n\n{}",
            head.trim_end(),
            end_of(&said.join("\n\n"), room.max(MAX_DETAIL_CHARS / 2) + 900)
        );
        Ok(has_others.then(|| ReviewThread { id: thread.id.clone(), text, unanswered }))
    }
}

/// So that no line of it can pass for another person's words.
fn indented(text: &str, max_chars: usize) -> String {
    clip(&text.lines().map(|line| format!("  {line}")).join("\n"), max_chars)
}

/// For the place of a thread. `first` and `last` are the numbers of its lines.
pub(crate) fn place(
    path: &str,
    first: Option<u64>,
    last: Option<u64>,
    is_removed: bool,
    commit: &str,
) -> String {
    let lines = match (first.filter(|it| Some(*it) != last), last) {
        (Some(first), Some(last)) => format!(":{first}-{last}"),
        (None, Some(line)) => format!(":{line}"),
        (_, None) => String::new(),
    };
    let side = if is_removed { " (removed lines)" } else { "" };
    let seen_in =
        if commit.is_empty() { String::new() } else { format!(", as of the commit {commit}") };
    format!("{path}{lines}{side}{seen_in}")
}
