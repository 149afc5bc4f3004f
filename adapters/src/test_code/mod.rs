//! Telling tests from code in a file's text, and changing one without the other. Nothing here runs
//! a program or touches a file.

mod binding;
mod bodies;
mod hunks;
mod inline;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::Duration;

use itertools::Itertools;
use similar::{Algorithm, DiffTag, TextDiff};
use tollgate_workflows::delivery::import_lines;

pub(crate) use binding::bind;
pub(crate) use bodies::is_empty_test;
pub(crate) use hunks::{Hunk, hunks, is_code};
pub(crate) use inline::{Examples, graft, may_hold_tests};

/// After this time, the rest of two texts counts as one difference.
const DIFF_TIME: Duration = Duration::from_secs(3);

/// The hunks of a unified diff.
pub(crate) fn unified_diff(old: &str, new: &str) -> String {
    compare(old, new).unified_diff().context_radius(2).missing_newline_hint(false).to_string()
}

/// How many lines that do something `new` has added, and how many it has removed.
pub(crate) fn count_changes(old: &str, new: &str) -> (usize, usize) {
    let (diff, trivial_old, trivial_new) =
        (compare(old, new), trivial_lines(old), trivial_lines(new));
    let changes = || diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    let added = changes().flat_map(|op| op.new_range()).filter(|it| !trivial_new.contains(it));
    let removed = changes().flat_map(|op| op.old_range()).filter(|it| !trivial_old.contains(it));
    (added.count(), removed.count())
}

fn compare<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, 'a, str> {
    TextDiff::configure().algorithm(Algorithm::Patience).timeout(DIFF_TIME).diff_lines(old, new)
}

/// Empty lines, comments and imports, none of which does anything by itself. They count from 0.
fn trivial_lines(text: &str) -> BTreeSet<usize> {
    let is_trivial = |(line, is_import): (&str, bool)| {
        let line = line.trim();
        let is_comment = ["//", "# ", "/*", "* ", "*/"].iter().any(|start| line.starts_with(start));
        matches!(line, "" | "#" | "*") || is_comment || is_import
    };
    text.lines().zip(import_lines(text)).positions(is_trivial).collect()
}
