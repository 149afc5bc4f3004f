//! Replacing the receipt in a pull request's text, which people and bots edit too.

use std::ops::Range;

use itertools::Itertools;

use super::disarm::close_fence;
use super::gitlab::is_within;
use super::{JOINER, is_fence, ranges, without_marker};
use crate::{Language, text};

/// The line that ends a receipt. It is a stored format, and has the joiner that [`without_marker`]
/// would add.
const END: &str = "<!--\u{2060} /receipt -->";
const MARKER_START: &str = "<!-- tollgate:";

/// A line without the space at its end.
struct Line<'a> {
    text: &'a str,
    start: usize,
    is_fenced: bool,
}

/// Adds the invisible line by which [`with_receipt`] knows where the receipt ends. Any line within
/// it that would pass for its start or its end is broken up, as one in a test's output could.
pub fn delimited_receipt(receipt: &str) -> String {
    let (receipt, headings) = (without_marker(receipt).replace('\r', ""), headings());
    let content = receipt.trim().strip_suffix(END).unwrap_or(&receipt).trim();
    let inert = |(index, line): (usize, &str)| match line.trim_end() {
        bare if is_end(bare) || (index > 0 && headings.iter().any(|it| it == bare)) => {
            line.replacen(' ', &format!(" {JOINER}"), 1)
        }
        _ => line.to_owned(),
    };
    format!("{}\n\n{END}", close_fence(content.lines().enumerate().map(inert).join("\n")))
}

/// Puts `receipt` in place of the one in `body`, or adds it if there is none. Above it, the lines
/// `Closes #N` and `Refs #N` for `issues` get the keyword that `closes` asks for. All else stays.
pub fn with_receipt(body: &str, receipt: &str, issues: &[u64], closes: bool) -> String {
    let (lines, receipt) = (lines(body), delimited_receipt(receipt));
    let line_end = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let part = |range: Range<usize>| body.get(range).unwrap_or_default();
    let (place, new) = match find(&lines) {
        Some(place) if part(place.clone()).replace('\r', "") == receipt => {
            (place.clone(), part(place).to_owned())
        }
        Some(place) => {
            // Look-ups need the marker, even if somebody has moved it into the receipt.
            let markers = lines.iter().filter(|it| place.contains(&it.start) && it.is_marker());
            let new = [receipt.as_str()].into_iter().chain(markers.map(|it| it.text)).join("\n\n");
            (place, new.replace('\n', line_end))
        }
        None => {
            let (at, new) = added(&lines, &receipt);
            (at..at, new.replace('\n', line_end))
        }
    };
    let above = with_references(part(0..place.start), issues, closes);
    format!("{above}{new}{}", part(place.end..body.len()))
}

/// The same for the keywords alone.
pub fn with_keywords(body: &str, issues: &[u64], closes: bool) -> String {
    let (above, rest) = body.split_at(find(&lines(body)).map_or(body.len(), |it| it.start));
    with_references(above, issues, closes) + rest
}

/// Gives the place for a first receipt, and its text with the gap that it needs there. It goes
/// above a marker that ends the body, as in a new pull request.
fn added(lines: &[Line], receipt: &str) -> (usize, String) {
    match lines.iter().rfind(|line| !line.text.is_empty()) {
        None => (0, receipt.into()),
        Some(last) if last.is_marker() => (last.start, format!("{receipt}\n\n")),
        Some(last) => (last.end(), format!("\n\n{receipt}")),
    }
}

/// A receipt in a code block is somebody's copy, unless there is no other: a fence that was left
/// open takes in all that follows it.
fn find(lines: &[Line]) -> Option<Range<usize>> {
    let headings = headings();
    let is_heading = |line: &Line| headings.iter().any(|heading| heading == line.text);
    let edges = lines.iter().filter(|line| is_heading(line) || is_end(line.text));
    let delimited = |is_fenced: bool| {
        let mut pairs = edges.clone().tuple_windows();
        let (heading, end) = pairs.find(|(heading, end)| {
            is_heading(heading) && is_end(end.text) && heading.is_fenced == is_fenced
        })?;
        Some(heading.start..end.end())
    };
    let undelimited = || {
        let mut rest = lines.iter().skip_while(|line| line.is_fenced || !is_heading(line));
        let heading = rest.next()?;
        Some(heading.start..end_of_list(rest).unwrap_or(heading.end()))
    };
    delimited(false).or_else(undelimited).or_else(|| delimited(true))
}

/// The receipts of older releases are one list with no gaps between its items. So an item after a
/// gap is somebody else's, although Markdown would count it as part of that list.
fn end_of_list<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> Option<usize> {
    let (mut end, mut follows_gap) = (None, false);
    for line in lines {
        let is_item = line.text.starts_with("- ") && (end.is_none() || !follows_gap);
        let continues_item = line.text.starts_with("  ") && end.is_some();
        follows_gap = line.text.is_empty();
        if is_item || continues_item {
            end = Some(line.end());
        } else if !follows_gap {
            break;
        }
    }
    end
}

/// Only a whole line in Tollgate's own spelling is changed.
fn with_references(text: &str, issues: &[u64], closes: bool) -> String {
    let (old, new) = if closes { ("Refs", "Closes") } else { ("Closes", "Refs") };
    let outdated = Vec::from_iter(issues.iter().map(|number| format!("{old} #{number}")));
    let reworded = |(whole, line): (&str, Line)| match !line.is_fenced
        && outdated.iter().any(|it| it == line.text)
    {
        true => whole.replacen(old, new, 1),
        false => whole.to_owned(),
    };
    text.split_inclusive('\n').zip(lines(text)).map(reworded).collect()
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let (fences, mut next) = (ranges(text, is_fence), 0);
    Vec::from_iter(text.split_inclusive('\n').map(|whole| {
        let start = next;
        next += whole.len();
        Line { text: whole.trim_end(), start, is_fenced: is_within(&fences, start) }
    }))
}

/// The language may have been another when the pull request was opened.
fn headings() -> Vec<String> {
    Language::all().map(|it| format!("### {}", it.markdown(&text!(receipt_heading)))).collect()
}

/// An editor may have dropped the joiner.
fn is_end(line: &str) -> bool {
    line == END || line.chars().eq(END.chars().filter(|c| *c != JOINER))
}

impl Line<'_> {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }

    fn is_marker(&self) -> bool {
        self.text.starts_with(MARKER_START)
    }
}

#[cfg(test)]
mod tests;
