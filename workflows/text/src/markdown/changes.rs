//! How one revision differs from the one before.

use similar::{ChangeTag, TextDiff};

use super::{fenced, visible};
use crate::{Language, Text, text};

/// Of a part, before and after together. Comparing can take quadratic time.
const MAX_COMPARED_LINES: usize = 2_000;

/// Each part is a heading, and its text before and after.
pub fn changes<'a>(
    parts: impl IntoIterator<Item = (Text, &'a str, &'a str)>,
    language: Language,
) -> Text {
    let mut lines = String::new();
    for (heading, before, after) in parts {
        let lines_of = |text: &str| visible(text).lines().map(|line| format!("{line}\n")).collect();
        let (old, new): (String, String) = (lines_of(before), lines_of(after));
        if old == new {
            continue;
        }
        lines += &format!("@@ {}\n", language.plain(&heading));
        if old.lines().count() + new.lines().count() > MAX_COMPARED_LINES {
            lines += &format!("{}\n", language.plain(&text!(changes_too_long)));
            continue;
        }
        for change in TextDiff::from_lines(&old, &new).iter_all_changes() {
            if change.tag() != ChangeTag::Equal {
                lines += &format!("{} {change}", change.tag());
            }
        }
    }
    match lines.is_empty() {
        true => text!(changes_none),
        false => Text::paragraphs([text!(changes_heading), Text::Markdown(fenced("diff", &lines))]),
    }
}
