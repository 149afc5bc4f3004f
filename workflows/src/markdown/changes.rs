//! How one revision differs from the one before.

use similar::{ChangeTag, TextDiff};

use super::{fenced, visible};

/// Of a part, before and after together. Comparing can take quadratic time.
const MAX_COMPARED_LINES: usize = 2_000;

/// Each part is a heading, and its text before and after.
pub(crate) fn changes<'a>(parts: impl IntoIterator<Item = (&'a str, &'a str, &'a str)>) -> String {
    let mut lines = String::new();
    for (heading, before, after) in parts {
        let lines_of = |text: &str| visible(text).lines().map(|line| format!("{line}\n")).collect();
        let (old, new): (String, String) = (lines_of(before), lines_of(after));
        if old == new {
            continue;
        }
        lines += &format!("@@ {heading}\n");
        if old.lines().count() + new.lines().count() > MAX_COMPARED_LINES {
            lines += "Changed, but too long to compare line by line.\n";
            continue;
        }
        for change in TextDiff::from_lines(&old, &new).iter_all_changes() {
            if change.tag() != ChangeTag::Equal {
                lines += &format!("{} {change}", change.tag());
            }
        }
    }
    match lines.is_empty() {
        true => "**Nothing changed.**".into(),
        false => format!("**What changed**\n\n{}", fenced("diff", &lines)),
    }
}
