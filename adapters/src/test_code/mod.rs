//! Telling tests from code in a file's text, and changing one without the other. Nothing here runs
//! a program or touches a file.

mod binding;
mod hunks;
mod inline;
#[cfg(test)]
mod tests;

use std::time::Duration;

use similar::{Algorithm, TextDiff};

pub(crate) use binding::bind;
pub(crate) use hunks::{Hunk, hunks, is_code};
pub(crate) use inline::{Examples, graft, may_hold_tests};

/// After this time, the rest of two texts counts as one difference.
const DIFF_TIME: Duration = Duration::from_secs(3);

/// The hunks of a unified diff.
pub(crate) fn unified_diff(old: &str, new: &str) -> String {
    compare(old, new).unified_diff().context_radius(2).missing_newline_hint(false).to_string()
}

/// Whether `new` has a line with words that `old` lacks.
pub(crate) fn adds_lines(old: &str, new: &str) -> bool {
    let diff = compare(old, new);
    let mut added = diff.iter_all_changes().filter(|it| it.tag() == similar::ChangeTag::Insert);
    added.any(|line| !is_trivial(line.value()))
}

fn compare<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, 'a, str> {
    TextDiff::configure().algorithm(Algorithm::Patience).timeout(DIFF_TIME).diff_lines(old, new)
}

/// An empty line, a comment or an import, none of which does anything by itself.
fn is_trivial(line: &str) -> bool {
    let line = line.trim();
    let is_comment = ["//", "# ", "/*", "* ", "*/"].iter().any(|start| line.starts_with(start));
    matches!(line, "" | "#" | "*") || is_comment || tollgate_workflows::delivery::is_import(line)
}
