//! The instructions as a part of a prompt, which does not grow with the repository.

use std::collections::BTreeSet;

use itertools::Itertools;
use tollgate_workflows::markdown::{clip, fenced, one_line};

use super::places::Scope;
use super::{Document, Focus, Instructions};

const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_NOTE_CHARS: usize = 300;
/// One part in so many of the room is kept for the names of the files that do not come whole.
const NAMES_SHARE: usize = 5;

/// Who gets room first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Root,
    Planned,
    ImportedByThose,
    GeneralRule,
    Mentioned,
}

struct Candidate<'a> {
    rank: Rank,
    /// The place of its document, which is the order in which they are shown.
    place: usize,
    path: &'a str,
    note: String,
}

impl Instructions {
    /// The files that apply, whole as far as they fit, and then the names of the others. It is empty
    /// if the repository has none.
    pub(crate) fn text(&self, focus: &Focus, max_bytes: usize) -> String {
        let candidates = self.candidates(focus);
        let names_bytes = max_bytes / NAMES_SHARE;
        let mut spare = max_bytes - names_bytes;
        let text_bytes = MAX_TEXT_BYTES.min(spare * 2 / 3);
        let (mut shown, mut texts, mut covered) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for Candidate { place, path, note, .. } in &candidates {
            let text = self.text_of(path);
            if text.is_empty() || texts.contains(&text) {
                // A copy in another folder is still named, since it is about other files.
                continue;
            }
            let quoted = fenced("markdown", &cut(path, &text, text_bytes));
            let section = format!("## {}\n\n{quoted}\n\n", labelled(path, note));
            if let Some(left) = spare.checked_sub(section.len()) {
                spare = left;
                texts.insert(text);
                covered.insert(*path);
                shown.push((*place, section));
            }
        }
        shown.sort_by_key(|(place, _)| *place);
        let mut text = String::from_iter(shown.into_iter().map(|(_, section)| section));

        // Those that apply and have found no room are named first.
        let unshown = candidates.into_iter().map(|it| (it.path, it.note));
        let others = self.documents.iter().map(|it| (it.path.as_str(), note_of(&it.scope)));
        let named = unshown.chain(others).filter(|(path, _)| covered.insert(*path));
        let named = Vec::from_iter(named.map(|(path, note)| (path.to_owned(), note)));
        if !named.is_empty() {
            text += "## Further instructions, which are only named here\n\n";
            text += &list_within(&named, names_bytes);
        }
        text.trim_end().into()
    }

    fn candidates(&self, focus: &Focus) -> Vec<Candidate<'_>> {
        let mut candidates = Vec::new();
        for (place, document) in self.documents.iter().enumerate() {
            let Some(rank) = document.rank(focus) else { continue };
            let mut own = vec![(document.path.as_str(), note_of(&document.scope), rank)];
            let mut next = 0;
            while let Some(importer) = own.get(next).map(|it| it.0) {
                for path in self.imports.get(importer).into_iter().flatten() {
                    if own.iter().all(|it| it.0 != path) {
                        let note = format!("imported by {importer}");
                        own.push((path, note, rank.max(Rank::ImportedByThose)));
                    }
                }
                next += 1;
            }
            let candidate = |(path, note, rank)| Candidate { rank, place, path, note };
            candidates.extend(own.into_iter().map(candidate));
        }
        candidates.sort_by_key(|it| it.rank);
        candidates
    }
}

impl Document {
    /// `None` if it is about other files.
    fn rank(&self, focus: &Focus) -> Option<Rank> {
        match &self.scope {
            Scope::Folder(folder) if folder.is_empty() => {
                Some(if self.is_rule { Rank::GeneralRule } else { Rank::Root })
            }
            scope if scope.covers_any(&focus.planned) => Some(Rank::Planned),
            scope => scope.covers_any(&focus.mentioned).then_some(Rank::Mentioned),
        }
    }
}

/// A Markdown list of names with their notes. If that is too long it loses the notes, and then its end.
pub(crate) fn list_within(items: &[(String, String)], max_bytes: usize) -> String {
    let noted = items.iter().map(|(name, note)| format!("- {}\n", labelled(name, note))).join("");
    if noted.len() <= max_bytes {
        return noted;
    }
    let mut list = String::new();
    for (place, (name, _)) in items.iter().enumerate() {
        let line = format!("- {}\n", one_line(name));
        if list.len() + line.len() > max_bytes {
            return list + &format!("- and {} more\n", items.len() - place);
        }
        list += &line;
    }
    list
}

fn labelled(name: &str, note: &str) -> String {
    match note.is_empty() {
        true => one_line(name),
        false => format!("{} ({})", one_line(name), clip(&one_line(note), MAX_NOTE_CHARS)),
    }
}

/// A folder shows in the file's own path.
fn note_of(scope: &Scope) -> String {
    match scope {
        Scope::Folder(_) => String::new(),
        Scope::Patterns { patterns, .. } => format!("for {}", patterns.join(", ")),
        Scope::OnRequest(note) => note.clone(),
    }
}

/// As many lines as fit, and where to read on.
fn cut(path: &str, text: &str, max_bytes: usize) -> String {
    match text.split_at_checked(text.floor_char_boundary(max_bytes)) {
        Some((start, rest)) if !rest.is_empty() => {
            let lines = start.rsplit_once('\n').map_or(start, |(lines, _)| lines);
            format!("{lines}\n\n(Cut here. The rest is in {path}.)")
        }
        _ => text.into(),
    }
}
