//! How a revision differs from the one before, line by line.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

/// Past this the difference is still true, but may be longer than it has to be.
const TIMEOUT: Duration = Duration::from_millis(200);
const CONTEXT_LINES: usize = 2;
const MAX_LINES: usize = 2_000;

#[derive(Default)]
pub(super) struct Difference {
    pub(super) added: usize,
    pub(super) removed: usize,
    pub(super) hunks: Vec<Vec<Line>>,
    pub(super) lines_left_out: usize,
}

pub(super) struct Line {
    pub(super) tag: ChangeTag,
    /// In the new text, or for a removed line in the old.
    pub(super) number: usize,
    pub(super) text: String,
}

impl Difference {
    pub(super) fn between(before: &str, after: &str) -> Self {
        let [before, after] = [before, after].map(|text| Vec::from_iter(text.lines()));
        let diff = TextDiff::configure().timeout(TIMEOUT).diff_slices(&before, &after);
        let (mut all, mut room) = (Self::default(), MAX_LINES);
        for group in diff.grouped_ops(CONTEXT_LINES) {
            let mut hunk = Vec::new();
            for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
                let tag = change.tag();
                all.added += usize::from(tag == ChangeTag::Insert);
                all.removed += usize::from(tag == ChangeTag::Delete);
                if room == 0 {
                    all.lines_left_out += 1;
                    continue;
                }
                room -= 1;
                let number = change.new_index().or(change.old_index()).unwrap_or(0) + 1;
                hunk.push(Line { tag, number, text: change.value().into() });
            }
            all.hunks.extend((!hunk.is_empty()).then_some(hunk));
        }
        all
    }
}
