//! What code reads out of a plan or an issue, which can be any Markdown.

mod announcements;
mod criteria;
mod files;
mod items;

pub(super) use announcements::Announcements;
pub(super) use criteria::{Reading, as_listed, read_criteria, wanted_by};
pub(super) use files::FileList;

use crate::markdown::{Section, sections};
use crate::{Language, Text, text};

pub(super) fn summary(plan: &str) -> Option<&str> {
    let mut all = sections(plan).into_iter();
    all.find(|it| is_called(it, &text!(plan_summary))).map(|it| it.text.trim())
}

/// The headings that the agent is asked to use.
pub(super) fn headings(language: Language) -> String {
    language.plain(&Text::commas(usual_headings()))
}

fn usual_headings() -> [Text; 8] {
    [
        text!(plan_summary),
        text!(plan_files),
        text!(plan_order),
        text!(plan_criteria),
        text!(plan_tests),
        text!(plan_behaviour),
        text!(plan_risks),
        text!(plan_out_of_scope),
    ]
}

/// The heading counts in any language, because the config can change while a plan is in use.
fn is_called(section: &Section, heading: &Text) -> bool {
    Language::all().any(|language| section.is_called(&language.plain(heading)))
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

/// Whether a text holds the name, and not just as a part of a longer identifier.
pub fn has_identifier(text: &str, name: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || c == '_';
    !name.is_empty()
        && text.match_indices(name).any(|(start, _)| {
            let (before, rest) = text.split_at(start);
            !before.ends_with(joins) && !rest.strip_prefix(name).unwrap_or(rest).starts_with(joins)
        })
}
