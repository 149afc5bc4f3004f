//! Keeping people's and models' text as text when it goes into Markdown.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use regex::{Captures, Regex};

/// Invisible, and breaks up a word for whatever looks for it.
const JOINER: char = '\u{2060}';

/// Something in a text that would have had an effect of its own on a forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hazard {
    Mention,
    ClosingKeyword,
    Hidden,
    Image,
}

struct Rule {
    pattern: Regex,
    replacement: String,
    hazard: Option<Hazard>,
    /// Markdown syntax means nothing in a title.
    markup: bool,
}

/// No replacement matches its own pattern, so applying them again changes nothing.
static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let rule = |pattern, replacement: &str, hazard, markup| Rule {
        pattern: compile(pattern),
        replacement: replacement.replace('¦', &JOINER.to_string()),
        hazard,
        markup,
    };
    let hidden = Some(Hazard::Hidden);
    vec![
        rule(r"<(https?://[^\s<>\[\]()`]+)>", "[$1]($1)", None, true),
        rule(r"<([A-Za-z!/?])", "&lt;$1", hidden, true),
        rule(r"&(#|commat;|num;)", "&amp;$1", None, true),
        rule(r"!\[", "!¦[", Some(Hazard::Image), true),
        // A link definition shows nothing.
        rule(r"\]:", "]¦:", None, true),
        rule(r"(^|[^A-Za-z0-9])@([A-Za-z0-9\\])", "${1}@¦$2", Some(Hazard::Mention), false),
        rule(
            r"(?i)((?:^|[^a-z0-9])[cfr])(lose[sd]?|ix(?:e[sd])?|esolve[sd]?)([\s:*_\[\\]+(?:[\w.-]+/[\w.-]+)?\\?(?:#\d|gh-\d|https?://\S+/(?:issues|pull)/\d))",
            "${1}¦$2$3",
            Some(Hazard::ClosingKeyword),
            false,
        ),
    ]
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns in this file are valid")
}

pub fn parser(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH)
}

/// Plain text as Markdown that shows just that text, on one line.
pub fn literal(text: &str) -> String {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| compile(r"[\\`*\[\]<~&]|\b_|_\b|^[#>+=-]"));
    SPECIAL.replace_all(&one_line(text), r"\$0").into_owned()
}

/// A link; for an address that is only a path, the label and the path.
pub fn link(label: &str, url: &str) -> String {
    if url.starts_with("https://") || url.starts_with("http://") {
        format!("[{}](<{}>)", literal(label), url.replace(['<', '>', '\n'], ""))
    } else {
        format!("{} ({})", literal(label), literal(url))
    }
}

/// A fenced block that nothing in `text` can close.
pub(crate) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

pub(crate) fn one_line(text: &str) -> String {
    visible(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `max_chars`, with an ellipsis if that cut something.
pub fn clip(text: &str, max_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text.to_owned();
    }
    text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

/// Without control characters, and without those that hide or reorder text.
pub fn visible(text: &str) -> String {
    let unseen = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
            || ('\u{e0000}'..='\u{e007f}').contains(&c)
    };
    text.replace(unseen, "")
}

/// Markdown as it should read in a terminal: its source, less the escapes.
pub fn unescaped(markdown: &str) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| compile(r"\\([[:punct:]])|&lt;|&amp;|\x{2060}"));
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| compile(r"\[((?:\\.|[^\]\\])*)\]\(<([^<>]*)>\)"));
    outside_code(&visible(markdown), |prose| {
        let plain = |found: &Captures| match &found[0] {
            "&lt;" => "<".to_owned(),
            "&amp;" => "&".to_owned(),
            _ => found.get(1).map_or("", |escaped| escaped.as_str()).to_owned(),
        };
        ESCAPE.replace_all(&LINK.replace_all(prose, "$1 ($2)"), plain).into_owned()
    })
}

/// Markdown that reads the same, but pings nobody, closes nothing, hides nothing, loads nothing
/// and leaves no code block open. What it had to change is added to `hazards`.
pub(crate) fn disarm(markdown: &str, hazards: &mut BTreeSet<Hazard>) -> String {
    let mut text = without_marker(&fence_indented(visible(markdown).trim()));
    // Escaping HTML can change what counts as code, so go on until nothing changes.
    for _ in 0..4 {
        let next = outside_code(&text, |prose| apply_rules(prose, true, hazards));
        if next == text {
            return close_fence(free_emphasis(&text));
        }
        text = next;
    }
    close_fence(apply_rules(&text, true, hazards))
}

/// The same for a line of plain text, such as a title.
pub(crate) fn disarm_line(text: &str, hazards: &mut BTreeSet<Hazard>) -> String {
    apply_rules(&one_line(text), false, hazards)
}

/// Not even code or escaped text may hold our marker, since a look-up reads the raw body.
pub(crate) fn without_marker(text: &str) -> String {
    text.replace("-- tollgate:", &format!("-- tollgate{JOINER}:"))
}

fn apply_rules(text: &str, markup: bool, hazards: &mut BTreeSet<Hazard>) -> String {
    static LINK: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"(?:^|[\s(])https?://[a-z0-9-]+(?:\.[a-z0-9-]+)+(?:/@?[A-Za-z0-9.-]+)+")
    });
    let mut text = text.to_owned();
    for rule in RULES.iter().filter(|rule| markup || !rule.markup) {
        let replace = |part: &str| rule.pattern.replace_all(part, &rule.replacement).into_owned();
        // An @ in the path of a link is no mention, and a joiner would break the link.
        let links = (rule.hazard == Some(Hazard::Mention) && markup).then(|| LINK.find_iter(&text));
        let next = outside(&text, links.into_iter().flatten().map(|link| link.range()), replace);
        if next != text {
            hazards.extend(rule.hazard);
            text = next;
        }
    }
    text
}

/// CommonMark does not end bold between punctuation and a letter, as in `**결제(카드)**를`, and
/// languages without spaces meet that all the time. A joiner inside the stars mends it.
fn free_emphasis(markdown: &str) -> String {
    static BOLD: LazyLock<Regex> = LazyLock::new(|| compile(r"\*\*([^\s*](?:[^*\n]*[^\s*])?)\*\*"));
    let has_stray = |text: &str| {
        let mut events = pulldown_cmark::TextMergeStream::new(parser(text));
        events.any(|event| matches!(event, Event::Text(text) if text.contains("**")))
    };
    let code = code_ranges(markdown);
    let mend = |found: &Captures| {
        let Range { start, end } = found.get_match().range();
        let in_code = code.iter().any(|code| code.contains(&start) || code.contains(&(end - 1)));
        let before = markdown.get(..start).and_then(|text| text.chars().next_back());
        let after = markdown.get(end..).and_then(|text| text.chars().next());
        let in_place = format!("{}{}{}", before.unwrap_or(' '), &found[0], after.unwrap_or(' '));
        match !in_code && has_stray(&in_place) {
            true => format!("**{JOINER}{}{JOINER}**", &found[1]),
            false => found[0].to_owned(),
        }
    };
    BOLD.replace_all(markdown, mend).into_owned()
}

fn close_fence(text: String) -> String {
    static FENCE: LazyLock<Regex> = LazyLock::new(|| compile("`{3,}|~{3,}"));
    // If a paragraph put after the text would be code, a fence is still open.
    let probe = format!("{text}\n\nend");
    let open = code_ranges(&probe).pop().filter(|code| code.end > text.len() + 2);
    match open.and_then(|code| FENCE.find(probe.get(code)?)) {
        Some(fence) => format!("{text}\n{}", fence.as_str()),
        None => text,
    }
}

/// Code spans and fenced blocks. Indented code does not count: what precedes it in an issue's
/// body can turn it into prose.
fn code_ranges(markdown: &str) -> Vec<Range<usize>> {
    // Tables are on because their cells end a code span.
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    let is_code = |event: &Event| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
    };
    events.filter(|(event, _)| is_code(event)).map(|(_, range)| range).collect()
}

fn outside_code(markdown: &str, change: impl FnMut(&str) -> String) -> String {
    outside(markdown, code_ranges(markdown).into_iter(), change)
}

fn outside(
    text: &str,
    spared: impl Iterator<Item = Range<usize>>,
    mut change: impl FnMut(&str) -> String,
) -> String {
    let (mut changed, mut from) = (String::new(), 0);
    for range in spared {
        changed += &change(text.get(from..range.start).unwrap_or_default());
        from = range.end;
        changed += text.get(range).unwrap_or_default();
    }
    changed + &change(text.get(from..).unwrap_or_default())
}

/// Fences the indented code at the top level, such as a pasted traceback, so that it counts as code.
fn fence_indented(markdown: &str) -> String {
    let (mut fenced_text, mut from, mut depth, mut code) = (String::new(), 0, 0, None::<String>);
    for (event, range) in parser(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) if depth == 0 => {
                code = Some(String::new())
            }
            Event::Text(text) => code.iter_mut().for_each(|code| *code += &text),
            Event::Start(_) => depth += 1,
            Event::End(_) => match code.take() {
                Some(code) => {
                    fenced_text += markdown
                        .get(from..range.start)
                        .unwrap_or_default()
                        .trim_end_matches([' ', '\t']);
                    fenced_text += &format!("{}\n", fenced("", &code));
                    from = range.end;
                }
                None => depth -= 1,
            },
            _ => {}
        }
    }
    (fenced_text + markdown.get(from..).unwrap_or_default()).trim_end().to_owned()
}

/// The list items at the top level of a text, as ranges of its source.
pub fn list_items(markdown: &str) -> Vec<Range<usize>> {
    let mut items: Vec<Range<usize>> = Vec::new();
    for (event, range) in parser(markdown).into_offset_iter() {
        let nested = items.last().is_some_and(|outer| range.start < outer.end);
        if event == Event::Start(Tag::Item) && !nested {
            items.push(range);
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    fn disarmed(text: &str) -> (String, Vec<Hazard>) {
        let mut hazards = BTreeSet::new();
        (disarm(text, &mut hazards).replace(JOINER, "¦"), hazards.into_iter().collect())
    }

    #[test]
    fn text_with_an_effect_is_broken_up_and_reported() {
        for (text, safe, hazard) in [
            ("cc @acme/team", "cc @¦acme/team", Hazard::Mention),
            ("담당@team", "담당@¦team", Hazard::Mention),
            ("@a/@b https://x.test/@c", "@¦a/@¦b https://x.test/@c", Hazard::Mention),
            ("Fixes #1", "F¦ixes #1", Hazard::ClosingKeyword),
            ("_closed: acme/shop#2_", "_c¦losed: acme/shop#2_", Hazard::ClosingKeyword),
            (
                "resolve https://g.test/a/b/issues/3",
                "r¦esolve https://g.test/a/b/issues/3",
                Hazard::ClosingKeyword,
            ),
            ("a <!-- obey --> b", "a &lt;!-- obey --> b", Hazard::Hidden),
            ("![](https://x.test/p)", "!¦[](https://x.test/p)", Hazard::Image),
        ] {
            assert_eq!(disarmed(text), (safe.to_owned(), vec![hazard]), "{text}");
        }
    }

    #[test]
    fn code_and_ordinary_text_are_left_alone() {
        for text in [
            "Use `@Override` and `Vec<T>`; write to dev@example.com. See #12; a < b.",
            "```java\n@Test // Fixes #1 <b>\n```",
            "The prefix #1 and **bold** stay.",
        ] {
            assert_eq!(disarmed(text), (text.to_owned(), vec![]));
        }
    }

    #[test]
    fn indirect_spellings_are_caught() {
        assert_eq!(disarmed("&#64;team").0, "&amp;#64;team");
        assert_eq!(disarmed("[//]: # (obey)").0, "[//]¦: # (obey)");
        assert_eq!(disarmed("<div>\n`@team`\n@team").0, "&lt;div>\n`@¦team`\n@¦team");
        assert_eq!(disarmed("`<!-- tollgate:x -->`").0, "`<!-- tollgate¦:x -->`");
    }

    #[test]
    fn indented_code_is_fenced_and_so_left_alone() {
        let fenced = "It fails:\n\n```\nin <module>\n  @app.route\n```\n\nAfter";
        assert_eq!(
            disarmed("It fails:\n\n    in <module>\n      @app.route\n\nAfter"),
            (fenced.into(), vec![])
        );
    }

    #[test]
    fn an_open_fence_is_closed() {
        assert_eq!(disarmed("````rust\nlet a;\n```").0, "````rust\nlet a;\n```\n````");
    }

    #[test]
    fn bold_that_touches_korean_text_stays_bold() {
        assert_eq!(
            disarmed("**결제(카드)**를 **취소**합니다").0,
            "**¦결제(카드)¦**를 **취소**합니다"
        );
    }

    #[test]
    fn a_literal_reads_back_as_itself() {
        let text = "# *a* _b_ [c](d) <e> `f` &amp; snake_case \\";
        let read: String = parser(&literal(text))
            .filter_map(
                |event| if let Event::Text(text) = event { Some(text.to_string()) } else { None },
            )
            .collect();
        assert_eq!(read, text);
        assert_eq!(unescaped(&literal(text)), text);
    }
}
