//! What GitLab reads into Markdown that CommonMark does not.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Tag};
use regex::{Captures, Regex};

use super::disarm::Hazard;
use super::{JOINER, compile, is_fence, outside_code, ranges};

/// Any word counts, since every release adds commands. A path such as `/usr/bin` does not.
pub(super) static QUICK_ACTION: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?im)^/([a-z][a-z0-9_]*(?:[^\S\n]|$))"));

/// In code too: older versions find code by a pattern that knows only some fences.
pub(super) fn break_quick_actions(markdown: &str, hazards: &mut BTreeSet<Hazard>) -> String {
    hazards.extend(QUICK_ACTION.is_match(markdown).then_some(Hazard::QuickAction));
    QUICK_ACTION.replace_all(markdown, format!("/{JOINER}$1")).into_owned()
}

/// Without the syntax by which code would start or end elsewhere than our parser finds it.
pub(super) fn without_own_syntax(markdown: &str) -> String {
    static FRONT_MATTER: LazyLock<Regex> =
        LazyLock::new(|| compile(r"\A((?:.*coding:.*\n)?\s*)(---|\+\+\+|;;;)"));
    let text = FRONT_MATTER.replace(markdown, format!("${{1}}{JOINER}$2"));
    without_math(break_tables(&break_blocks(&text)))
}

/// A quote between `>>>` lines, an entry of a description list, a footnote and an alert.
fn break_blocks(markdown: &str) -> String {
    static OPENER: LazyLock<Regex> = LazyLock::new(|| {
        let opener = r">>>+[ \t]*$|[:~](?:[ \t]|$)|\[\^[^\]\n]+\]:|\[![a-z]+\]";
        compile(&format!(r"(?im)^([ \t>+*0-9.)-]*?)({opener})"))
    });
    // It is a paragraph to both.
    static PLAIN_ALERT: LazyLock<Regex> =
        LazyLock::new(|| compile(r"\A> \[![A-Za-z]+\]\n> \**\p{L}"));
    // A code span is no shelter from a block, since blocks are found first.
    let fences = ranges(markdown, is_fence);
    let broken = OPENER.replace_all(markdown, |found: &Captures| {
        let line = found.get_match().start();
        let is_plain = PLAIN_ALERT.is_match(markdown.get(line..).unwrap_or_default());
        match is_plain || is_within(&fences, line) {
            true => found[0].to_owned(),
            false => format!("{}{JOINER}{}", &found[1], &found[2]),
        }
    });
    broken.into_owned()
}

/// Both forges start a table in the middle of a paragraph where our parser does not, and its cells
/// would cut a code span in two.
fn break_tables(markdown: &str) -> String {
    static RULE: LazyLock<Regex> = LazyLock::new(|| compile(r"(?m)^([ \t>]*)([|:-][ \t|:-]*)$"));
    let known = ranges(markdown, |it| is_fence(it) || matches!(it, Event::Start(Tag::Table(_))));
    let broken = RULE.replace_all(markdown, |found: &Captures| {
        let is_rule = found[2].contains('-') && found[2].contains(['|', ':']);
        match is_rule && !is_within(&known, found.get_match().start()) {
            true => format!("{}{JOINER}{}", &found[1], &found[2]),
            false => found[0].to_owned(),
        }
    });
    broken.into_owned()
}

pub(super) fn is_within(blocks: &[Range<usize>], at: usize) -> bool {
    blocks.get(blocks.partition_point(|it| it.end <= at)).is_some_and(|it| it.start < at)
}

/// A formula between dollars can take in a backtick, and only then are they escaped.
fn without_math(markdown: String) -> String {
    static AROUND_CODE: LazyLock<Regex> = LazyLock::new(|| compile(r"\$[^$]*`[^$]*\$"));
    static DOLLAR: LazyLock<Regex> = LazyLock::new(|| compile(r"\\[\\$]|\$"));
    let escape = |found: &Captures| if &found[0] == r"\\" { r"\\" } else { r"\$" };
    match AROUND_CODE.is_match(&markdown) {
        true => outside_code(&markdown, |prose| DOLLAR.replace_all(prose, escape).into_owned()),
        false => markdown,
    }
}
