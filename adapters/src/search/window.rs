//! The stretch of a source file that best matches some terms.

use std::ops::Range;

use itertools::Itertools;

/// A longer line is minified or generated, and would use up the window.
const MAX_LINE_CHARS: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Window {
    /// Counted from 1, and inclusive.
    pub first_line: u32,
    pub last_line: u32,
    pub text: String,
}

struct Line {
    text: String,
    /// With the line break after it.
    chars: usize,
    /// Positions in the list of terms.
    terms: Vec<usize>,
}

/// The lines that hold the most distinct terms, as substrings in any case, with as much around
/// them as the limits allow. `None` if no term occurs, or a limit is 0.
pub(crate) fn best_window(
    source: &str,
    terms: &[String],
    max_lines: usize,
    max_chars: usize,
) -> Option<Window> {
    if max_lines == 0 || max_chars == 0 {
        return None;
    }
    let terms = terms.iter().map(|term| fold(term.trim())).filter(|term| !term.is_empty());
    let terms = Vec::from_iter(terms.sorted().dedup());
    let lines: Vec<Line> = (source.trim_start_matches('\u{FEFF}').lines())
        .map(|text| Line::new(text, &terms, max_chars.min(MAX_LINE_CHARS)))
        .collect();
    let fits = |range: &Range<usize>| {
        range.len() <= max_lines
            && lines.get(range.clone()).is_some_and(|lines| {
                // The last line has no break after it.
                lines.iter().map(|line| line.chars).sum::<usize>().saturating_sub(1) <= max_chars
            })
    };

    let range = widen(best_matches(&lines, terms.len(), fits)?, fits);
    Some(Window {
        first_line: u32::try_from(range.start + 1).ok()?,
        last_line: u32::try_from(range.end).ok()?,
        text: lines.get(range)?.iter().map(|line| &line.text).join("\n"),
    })
}

/// The best range that fits and that starts and ends on a matching line.
fn best_matches(
    lines: &[Line],
    term_count: usize,
    fits: impl Fn(&Range<usize>) -> bool,
) -> Option<Range<usize>> {
    let matching: Vec<usize> = (0..lines.len()).filter(|at| !lines[*at].terms.is_empty()).collect();
    let mut in_file = vec![0; term_count];
    lines.iter().flat_map(|line| &line.terms).for_each(|term| in_file[*term] += 1);

    let mut in_range = vec![0; term_count];
    let mut first = 0;
    let mut best = (0.0, None);
    for last in &matching {
        lines[*last].terms.iter().for_each(|term| in_range[*term] += 1);
        while matching[first] < *last && !fits(&(matching[first]..last + 1)) {
            lines[matching[first]].terms.iter().for_each(|term| in_range[*term] -= 1);
            first += 1;
        }
        // A term is worth 1 for being there, and up to 1 more for the share of its uses that are
        // there: one that is all over the file says little about where to look.
        let present = in_range.iter().zip(&in_file).filter(|(here, _)| **here > 0);
        let score: f64 = present.map(|(here, all)| 1.0 + f64::from(*here) / f64::from(*all)).sum();
        if score > best.0 {
            best = (score, Some(matching[first]..last + 1));
        }
    }
    best.1
}

/// Adds lines below and above in turn, for as long as they fit.
fn widen(mut range: Range<usize>, fits: impl Fn(&Range<usize>) -> bool) -> Range<usize> {
    loop {
        let before = range.len();
        if fits(&(range.start..range.end + 1)) {
            range.end += 1;
        }
        if range.start > 0 && fits(&(range.start - 1..range.end)) {
            range.start -= 1;
        }
        if range.len() == before {
            return range;
        }
    }
}

impl Line {
    fn new(text: &str, terms: &[String], max_chars: usize) -> Self {
        let folded = fold(text);
        let found: Vec<usize> =
            (0..terms.len()).filter(|at| folded.contains(&terms[*at])).collect();
        // The longest term is likely the most specific.
        let anchor = found.iter().map(|at| &terms[*at]).max_by_key(|term| term.len());
        let middle = anchor.and_then(|term| {
            let (before, _) = folded.split_once(term.as_str())?;
            Some(before.chars().count() + term.chars().count() / 2)
        });
        let text = clip(text, middle.unwrap_or(0), max_chars);
        Self { chars: text.chars().count() + 1, text, terms: found }
    }
}

/// At most `max_chars` around the character at `middle`, with `…` at each end that is cut.
fn clip(line: &str, middle: usize, max_chars: usize) -> String {
    let Some(excess) = line.chars().count().checked_sub(max_chars) else { return line.to_owned() };
    let start = middle.saturating_sub(max_chars / 2).min(excess);
    let kept = line.chars().skip(start).take(max_chars).enumerate();
    let is_cut = |at| (at == 0 && start > 0) || (at + 1 == max_chars && start < excess);
    kept.map(|(at, c)| if is_cut(at) { '…' } else { c }).collect()
}

/// Lower case with one character for each of the original's, so that positions carry over.
fn fold(text: &str) -> String {
    text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect()
}
