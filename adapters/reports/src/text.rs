//! Keeps a program's text plain and short, and finds patterns in it.

use std::collections::VecDeque;

/// A fixed regular expression, which is compiled on its first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("a pattern in the source is valid")
        });
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// The groups of the first match. One that took no part in the match is empty.
pub(crate) fn groups<'a, const N: usize>(
    pattern: &regex::Regex,
    text: &'a str,
) -> Option<[&'a str; N]> {
    // Most lines match nothing, and this test is cheaper than a search for groups.
    let found = pattern.is_match(text).then(|| pattern.captures(text))??;
    Some(std::array::from_fn(|at| found.get(at + 1).map_or("", |group| group.as_str())))
}

/// The text without ANSI codes. Each line is stripped alone, so an open code hides no other line.
pub(crate) fn plain(text: &str) -> String {
    let lines = text.lines().map(|line| anstream::adapter::strip_str(line).to_string());
    Vec::from_iter(lines).join("\n")
}

/// Drops the middle of a long text, since some runners say the cause first and others last.
pub(crate) fn clip(text: &str, max_chars: usize) -> String {
    let count = text.chars().count();
    if count <= max_chars {
        return text.into();
    }
    let half = max_chars.saturating_sub(1) / 2;
    text.chars().take(half).chain(['…']).chain(text.chars().skip(count - half)).collect()
}

/// The first and the last lines of a text of any length.
#[derive(Default)]
pub(crate) struct Excerpt {
    head: String,
    tail: VecDeque<String>,
    tail_bytes: usize,
}

impl Excerpt {
    const PART_BYTES: usize = 4_000;
    const MAX_LINE_CHARS: usize = 500;

    pub(crate) fn push(&mut self, line: &str) {
        let line = clip(line, Self::MAX_LINE_CHARS) + "\n";
        if self.head.len() < Self::PART_BYTES {
            self.head += &line;
            return;
        }
        self.tail_bytes += line.len();
        self.tail.push_back(line);
        while self.tail_bytes > Self::PART_BYTES
            && let Some(dropped) = self.tail.pop_front()
        {
            self.tail_bytes -= dropped.len();
        }
    }

    pub(crate) fn text(&self) -> String {
        self.tail.iter().fold(self.head.clone(), |text, line| text + line)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.head.len() + self.tail_bytes
    }
}
