//! The items of a section, whether it is a list, a table, subsections or plain lines.

use std::sync::LazyLock;

use regex::Regex;

use crate::markdown::{Section, compile, list_items, one_line, sections};

const MAX_ITEMS: usize = 200;

/// Of the first section that is wanted. Each is one line.
pub(super) fn items_under(markdown: &str, is_wanted: impl Fn(&Section) -> bool) -> Vec<String> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| compile(r"(?s)<!--.*?-->"));
    static NOTHING: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?i)^[\W_]*(none|n/?a|tbd|no response|없음)?[\W_]*$"));
    let markdown = COMMENT.replace_all(markdown, "");
    let Some(section) = sections(&markdown).into_iter().find(is_wanted) else { return Vec::new() };
    let forms = [labelled_sections, listed, lines];
    let items = forms.iter().map(|form| form(section.text)).find(|items| !items.is_empty());
    items.into_iter().flatten().filter(|item| !NOTHING.is_match(item)).take(MAX_ITEMS).collect()
}

pub(super) fn listed(text: &str) -> Vec<String> {
    let items = list_items(text).into_iter().filter_map(|range| text.get(range));
    let unmarked = items.filter_map(|item| item.trim_start().split_once(char::is_whitespace));
    unmarked.map(|(_, item)| one_line(item)).collect()
}

pub(super) fn code_spans(item: &str) -> impl Iterator<Item = &str> {
    item.split('`').skip(1).step_by(2).map(str::trim)
}

/// As in `### C1: It exports`.
fn labelled_sections(text: &str) -> Vec<String> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| compile(r"^(?:#+ *|\*\*)\W*A?C-?[0-9]"));
    let labelled = sections(text).into_iter().filter(|it| LABEL.is_match(&it.heading));
    labelled
        .map(|it| one_line(&format!("{} {}", it.heading.trim_start_matches('#'), it.text)))
        .collect()
}

/// The first paragraph's lines, or a table's rows. What follows a rule is a footer.
fn lines(text: &str) -> Vec<String> {
    let is_inside = |line: &&str| !line.trim().is_empty() && !line.starts_with("---");
    let mut lines = text.trim().lines().take_while(is_inside).peekable();
    let header = if lines.peek().is_some_and(|line| line.starts_with('|')) { 2 } else { 0 };
    lines.skip(header).map(|line| one_line(line.trim().trim_matches('|'))).collect()
}
