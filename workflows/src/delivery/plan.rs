//! What code reads out of a plan, which can be any Markdown.

use crate::effect::Plan;
use crate::markdown::{list_items, one_line, sections, unescaped};
use crate::{Language, Text, text};

/// The text under "Files to change".
pub(super) struct FileList(String);

pub(super) fn summary(plan: &Plan) -> Option<&str> {
    section(plan, text!(plan_summary))
}

pub(super) fn files(plan: &Plan) -> FileList {
    FileList(unescaped(section(plan, text!(plan_files)).unwrap_or_default()))
}

/// Each is one line of Markdown.
pub(super) fn criteria(plan: &Plan) -> Vec<String> {
    let text = section(plan, text!(plan_criteria)).unwrap_or_default();
    let items = list_items(text).into_iter().filter_map(|range| text.get(range));
    let unmarked = items.filter_map(|item| item.trim_start().split_once(char::is_whitespace));
    unmarked.map(|(_, item)| one_line(item.trim_start().trim_start_matches("[ ]"))).collect()
}

/// The headings that the agent is asked to use.
pub(super) fn headings(language: Language) -> String {
    language.plain(&Text::commas([
        text!(plan_summary),
        text!(plan_files),
        text!(plan_order),
        text!(plan_criteria),
        text!(plan_tests),
        text!(plan_risks),
        text!(plan_out_of_scope),
    ]))
}

/// The heading counts in any language, because the config can change while a plan is in use.
fn section(plan: &Plan, heading: Text) -> Option<&str> {
    let names = Vec::from_iter(Language::all().map(|language| language.plain(&heading)));
    let mut all = sections(&plan.0).into_iter();
    all.find(|it| names.iter().any(|name| it.is_called(name))).map(|it| it.text.trim())
}

impl FileList {
    pub(super) fn is_empty(&self) -> bool {
        self.0.trim().is_empty()
    }

    pub(super) fn has(&self, path: &str) -> bool {
        // Every other piece is between backticks, and there a path has to be whole.
        self.0.split('`').enumerate().any(|(place, piece)| {
            match place % 2 == 1 && !piece.contains('\n') {
                true => piece.trim().trim_start_matches("./").split(':').next() == Some(path),
                false => names(piece, path),
            }
        })
    }
}

/// Whether a text holds the whole path, and not just as a part of a longer one.
pub(super) fn names(text: &str, path: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    text.match_indices(path).any(|(start, _)| {
        let (before, rest) = text.split_at(start);
        let before = before.strip_suffix("./").unwrap_or(before);
        let after = rest.strip_prefix(path).unwrap_or(rest);
        let after = after.strip_prefix('.').unwrap_or(after);
        let is_inside_a_name = before.ends_with(char::is_alphanumeric) && !path.is_ascii();
        !is_inside_a_name && !before.ends_with(joins) && !after.starts_with(joins)
    })
}
