//! Putting approved tests back into a file that an agent has edited, and keeping its other edits.
//!
//! This goes by lines, so it works in any language and can be fooled. The proof therefore also runs
//! the approved files as they are, and looks that the committed tests still fail on the base.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use similar::DiffTag;
use tollgate_workflows::delivery::import_lines;
use tollgate_workflows::markdown::compile;

use super::compare;

/// What switches off the lines after it.
static GUARD: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^\s*(?:@|#\[|/\*|if\b|try\b|exit\b)|\breturn\b|(?i:skip|xfail|assume)")
});

/// A text without what a formatter changes.
struct Normalized {
    text: String,
    line_starts: BTreeSet<usize>,
}

/// `approved` is `before` with the tests, and `edited` is what the agent has made of that.
pub(crate) fn bind(before: &str, approved: &str, edited: &str) -> String {
    let diff = compare(approved, edited);
    let (old, new) = (diff.old_slices(), diff.new_slices());
    let (paragraphs, normalized_old, normalized_new) =
        (paragraphs(before, approved), Normalized::of(old), Normalized::of(new));
    let is_changed = |lines: &&Range<usize>| {
        let wanted = Normalized::of(&old[(*lines).clone()]).text;
        normalized_new.count(&wanted) < normalized_old.count(&wanted)
    };
    let changed = Vec::from_iter(paragraphs.iter().filter(is_changed));
    let mut lines: Vec<&str> = Vec::new();
    for (tag, was, is) in diff.ops().iter().map(|op| op.as_tag_tuple()) {
        let (removed, added) = (&old[was.clone()], &new[is]);
        let first_blank = added.iter().position(|line| line.trim().is_empty());
        let is_undone = match tag {
            DiffTag::Equal => false,
            DiffTag::Insert => {
                let are_rows = added
                    .iter()
                    .all(|line| line.trim_end().ends_with(',') && !GUARD.is_match(line));
                (!are_rows && changed.iter().any(|it| it.start < was.start && was.start < it.end))
                    || (first_blank.is_none()
                        && paragraphs.iter().any(|it| it.contains(&was.start))
                        && added.iter().any(|line| GUARD.is_match(line)))
            }
            DiffTag::Delete | DiffTag::Replace => {
                changed.iter().any(|it| it.start < was.end && was.start < it.end)
            }
        };
        if !is_undone {
            lines.extend(added);
            continue;
        }
        lines.extend(removed);
        // A test of the agent's own can follow straight on the line that it has changed.
        let ends_a_test = changed.iter().any(|it| it.end == was.end)
            && !removed.iter().any(|line| line.trim().is_empty());
        lines.extend(first_blank.filter(|_| ends_a_test).into_iter().flat_map(|at| &added[at..]));
    }
    let last = lines.len().saturating_sub(1);
    let ended = |(place, line): (usize, &&str)| match line.ends_with('\n') || place == last {
        true => line.to_string(),
        false => format!("{line}\n"),
    };
    lines.iter().enumerate().map(ended).collect()
}

/// The runs of lines that the approved tests have added. Empty lines and imports end a run.
fn paragraphs(before: &str, approved: &str) -> Vec<Range<usize>> {
    let (diff, mut all) = (compare(before, approved), Vec::<Range<usize>>::new());
    let imports = Vec::from_iter(import_lines(approved));
    let added = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    for place in added.flat_map(|op| op.new_range()) {
        let line = diff.new_slices()[place];
        match all.last_mut().filter(|last| last.end == place) {
            _ if line.trim().is_empty() || imports.get(place) == Some(&true) => {}
            Some(last) => last.end += 1,
            None => all.push(place..place + 1),
        }
    }
    all
}

impl Normalized {
    fn of(lines: &[&str]) -> Self {
        let (mut text, mut line_starts) = (String::new(), BTreeSet::from([0]));
        for line in lines {
            text.extend(line.chars().filter(|c| !c.is_whitespace() && !",;()'\"".contains(*c)));
            line_starts.insert(text.len());
        }
        Self { text, line_starts }
    }

    /// How often some whole lines are together just this.
    fn count(&self, wanted: &str) -> usize {
        let is_there = |start: &&usize| {
            self.line_starts.contains(&(*start + wanted.len()))
                && self.text.get(**start..).is_some_and(|rest| rest.starts_with(wanted))
        };
        if wanted.is_empty() { 0 } else { self.line_starts.iter().filter(is_there).count() }
    }
}
