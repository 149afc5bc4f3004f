//! Recognising a test that could not fail, by its text.

use std::sync::LazyLock;

use regex::Regex;
use tollgate_workflows::delivery::has_identifier;
use tollgate_workflows::markdown::compile;

use super::trivial_lines;

/// Whether the text declares this test with a body that asserts nothing. Indentation tells the body,
/// so a test in another layout never counts as empty.
pub(crate) fn is_empty_test(text: &str, name: &str) -> bool {
    static IDLE: LazyLock<Regex> = LazyLock::new(|| {
        compile(concat!(
            r#"(?i)^(?:pass|\.\.\.|return|""".*"""|(?:self\.)?assert(?:true)?!?[ (]*true\)?"#,
            r"|expect\(true\)\.\w+\((?:true)?\));?$"
        ))
    });
    static NO_BODY: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?:(?:\)|=>) ?\{ ?\}\)?;?|\): (?:pass|\.\.\.))$"));
    let trivial = trivial_lines(text);
    let lines = text.lines().enumerate().filter(|(place, _)| !trivial.contains(place));
    let lines = Vec::from_iter(lines.map(|(_, line)| line.trim_end()));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_empty = |(place, first): (usize, &&str)| {
        let mut rest = lines.iter().skip(place + 1);
        let is_idle = |line: &&&str| indent(line) > indent(first) && IDLE.is_match(line.trim());
        let next = rest.find(|line| !is_idle(line));
        let has_ended = next.is_none_or(|line| indent(line) <= indent(first));
        let is_closed = next.is_some_and(|line| line.trim_start().starts_with('}'));
        NO_BODY.is_match(first)
            || (has_ended && (first.ends_with(':') || (first.ends_with('{') && is_closed)))
    };
    let mut mentions = lines.iter().enumerate().filter(|it| has_identifier(it.1, name)).peekable();
    mentions.peek().is_some() && mentions.all(is_empty)
}
