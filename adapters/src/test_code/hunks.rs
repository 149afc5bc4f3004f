//! The parts of a change to code that can be undone one at a time.

use std::ops::Range;

use similar::DiffTag;

use super::inline::without_docs;
use super::{compare, trivial_lines};

const CODE: &str = "py pyx js jsx mjs cjs ts tsx mts cts vue svelte rs go java kt scala groovy rb php \
                    c h cc cpp hpp cs swift dart ex exs sh lua sql";

#[derive(Debug, PartialEq)]
pub(crate) struct Hunk {
    /// Of the new text, from 0.
    pub(crate) lines: Range<usize>,
    /// The whole new text without this hunk.
    pub(crate) undone: String,
}

/// No test is expected to notice a change to a document, a lock file or a declaration of types.
pub(crate) fn is_code(path: &str) -> bool {
    let ending = path.rsplit_once('.').map(|(_, ending)| ending);
    CODE.split(' ').any(|it| Some(it) == ending) && !path.ends_with(".d.ts")
}

/// Changes with at most two lines between them are one hunk. One of only comments,
/// documentation and imports is none. Also gives the number of those beyond the limit.
pub(crate) fn hunks(path: &str, old: &str, new: &str, limit: usize) -> (Vec<Hunk>, usize) {
    let code = without_docs(path, new);
    let (diff, trivial_old, trivial_new) =
        (compare(old, new), trivial_lines(old), trivial_lines(new));
    let (old, new) = (diff.old_slices(), diff.new_slices());
    let ranges = |group: Vec<similar::DiffOp>| {
        let changes = Vec::from_iter(group.into_iter().filter(|op| op.tag() != DiffTag::Equal));
        let does_something = changes.iter().any(|op| {
            op.old_range().any(|it| !trivial_old.contains(&it))
                || op.new_range().any(|it| !trivial_new.contains(&it))
        });
        let (first, last) = (changes.first()?, changes.last()?);
        let was = first.old_range().start..last.old_range().end;
        let is = first.new_range().start..last.new_range().end;
        does_something.then_some((was, is))
    };
    let mut all = diff.grouped_ops(1).into_iter().filter_map(ranges);
    let hunk = |(was, is): (Range<usize>, Range<usize>)| Hunk {
        undone: [&new[..is.start], &old[was], &new[is.end..]].concat().concat(),
        lines: is,
    };
    let of_code = all.by_ref().map(hunk).filter(|it| without_docs(path, &it.undone) != code);
    (of_code.take(limit).collect(), all.count())
}
