//! Taking the effects out of Markdown that goes to a forge.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Tag};
use regex::{Captures, Regex};

use super::gitlab::{break_quick_actions, without_own_syntax};
use super::keywords::break_keywords;
use super::{
    JOINER, code_ranges, compile, fenced, one_line, outside, outside_code, parser, visible,
};
use crate::{Text, text};

/// How far into a line its quote and list marks may reach; a text with more is shown as code. The
/// parser walks every open level for every line.
const MAX_NESTING_COLUMNS: usize = 200;

/// Something in a text that would have had an effect of its own on a forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    Mention,
    ClosingKeyword,
    QuickAction,
    Hidden,
    Image,
}

/// A bare address, as far as its path is plain.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?:^|[\s(])https?://[a-z0-9-]+(?:\.[a-z0-9-]+)+(?:/@?[A-Za-z0-9.-]+)+")
});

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
        // A link's address in angle brackets is no autolink.
        rule(r"\]\(<(https?://[^\s<>\[\]()`]+)>\)", "]($1)", None, true),
        rule(r"<(https?://[^\s<>\[\]()`]+)>", "[$1]($1)", None, true),
        rule(r"<([A-Za-z!/?])", "&lt;$1", hidden, true),
        rule(
            r"&(#|commat;|num;|fjlig;|colon;|sol;|lowbar;|UnderBar;|period;|percnt;|Tab;|NewLine;)",
            "&amp;$1",
            None,
            true,
        ),
        rule(r"!\[", "!¦[", Some(Hazard::Image), true),
        // A link definition shows nothing.
        rule(r"\]:", "]¦:", None, true),
        // GitLab's link to a wiki page would take in the backtick that opens a code span.
        rule(r"\[\[", "[¦[", None, true),
        // GitLab decodes a link's address, and reads it as a mention if it is one.
        rule(r"(\]\([\s>]*<?)(\\?(?:%|@%))", "$1¦$2", Some(Hazard::Mention), true),
        rule(r"(^|[^A-Za-z0-9])@([A-Za-z0-9_.\\])", "${1}@¦$2", Some(Hazard::Mention), false),
    ]
});

/// Markdown that reads the same, but pings nobody, closes nothing, runs nothing, hides nothing, loads
/// nothing and leaves no code block open. What it had to change is added to `hazards`.
pub fn disarm(markdown: &str, hazards: &mut BTreeSet<Hazard>) -> String {
    let text = disarm_prose(visible(markdown).trim(), hazards);
    // These are looked for in the raw text, so code is no shelter.
    without_marker(&break_quick_actions(&text, hazards))
}

fn disarm_prose(text: &str, hazards: &mut BTreeSet<Hazard>) -> String {
    if is_too_deep(text) {
        return fenced("", text);
    }
    let mut text = fence_indented(&trim_ambiguous(text));
    // Escaping HTML can change what counts as code, so go on until nothing changes.
    for _ in 0..4 {
        text = encode_unlinked(text);
        let next = outside_code(&without_own_syntax(&text), |prose| {
            end_address(apply_rules(prose, true, hazards))
        });
        let next = next.trim_end().to_owned();
        if next == text {
            return close_fence(free_emphasis(&text));
        }
        text = next;
    }
    close_fence(apply_rules(&encode_addresses(&text), true, hazards))
}

fn is_too_deep(markdown: &str) -> bool {
    static MARKS: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^(?:[ \t]*(?:>|(?:[-+*]|[0-9]{1,9}[.)])(?:[ \t]|$)))+"));
    let mut marks = markdown.lines().filter_map(|line| MARKS.find(line));
    marks.any(|marks| marks.len() + 3 * marks.as_str().matches('\t').count() > MAX_NESTING_COLUMNS)
}

/// For a pull request's text, which a squash can make a commit's message. There code is no shelter.
pub fn disarm_for_commit(markdown: &str) -> String {
    let hazards = &mut BTreeSet::new();
    break_keywords(&disarm(markdown, hazards), hazards)
}

/// [`disarm`] for a line of plain text, such as a title.
pub fn disarm_line(text: &str, hazards: &mut BTreeSet<Hazard>) -> String {
    disarm_plain(&one_line(text), hazards)
}

/// The same for several lines, such as a commit's message.
pub fn disarm_plain(text: &str, hazards: &mut BTreeSet<Hazard>) -> String {
    apply_rules(&visible(text), false, hazards)
}

/// A person's name as Markdown for a forge.
pub fn inert_name(name: &str) -> String {
    super::inert_line(name, 80)
}

pub fn hazard_remark(hazards: &BTreeSet<Hazard>) -> Option<Text> {
    let name = |hazard: &Hazard| match hazard {
        Hazard::Mention => text!(hazard_mention),
        Hazard::ClosingKeyword => text!(hazard_closing_keyword),
        Hazard::QuickAction => text!(hazard_quick_action),
        Hazard::Hidden => text!(hazard_hidden),
        Hazard::Image => text!(hazard_image),
    };
    let found = Text::commas(hazards.iter().map(name));
    (!found.is_empty()).then(|| text!(hazards_disarmed, found))
}

/// Not even code or escaped text may hold our marker or a reporting bot's, since a look-up reads the
/// raw body. A bot's can be any comment. With the joiner inside it, one in code is still a comment.
pub fn without_marker(text: &str) -> String {
    let opener = format!("<!--{JOINER}");
    let text = text.replace(&opener, "<!--");
    text.replace("-- tollgate:", &format!("-- tollgate{JOINER}:")).replace("<!--", &opener)
}

fn apply_rules(text: &str, markup: bool, hazards: &mut BTreeSet<Hazard>) -> String {
    let mut text = text.to_owned();
    for rule in RULES.iter().filter(|rule| markup || !rule.markup) {
        let once = |part: &str| rule.pattern.replace_all(part, &rule.replacement).into_owned();
        // The end of one match can be the start of the next.
        let replace = |part: &str| once(&once(part));
        // An @ in the path of a link is no mention, and a joiner would break the link.
        let links = (rule.hazard == Some(Hazard::Mention) && markup).then(|| LINK.find_iter(&text));
        let next = outside(&text, links.into_iter().flatten().map(|link| link.range()), replace);
        if next != text {
            hazards.extend(rule.hazard);
            text = next;
        }
    }
    break_keywords(&text, hazards)
}

/// GitHub links no bare address while a bracket is open, and an @ in its path is then a mention.
fn encode_unlinked(markdown: String) -> String {
    static MAY_STAY_OPEN: LazyLock<Regex> =
        LazyLock::new(|| compile(r"\[[^\]]*(?:[\[`\\]|://|www\.)"));
    match MAY_STAY_OPEN.is_match(&markdown) {
        true => outside_code(&markdown, encode_addresses),
        false => markdown,
    }
}

fn encode_addresses(prose: &str) -> String {
    LINK.replace_all(prose, |link: &Captures| link[0].replace('@', "%40")).into_owned()
}

/// GitHub links a bare address up to the next space, and would take in the backtick that opens a
/// code span. What we took for code would then be live.
fn end_address(prose: String) -> String {
    let last = prose.rsplit([' ', '\t', '\n']).next().unwrap_or_default();
    if last.contains("://") || last.contains("www.") { prose + " " } else { prose }
}

/// CommonMark does not end bold between punctuation and a letter, as in `**결제(카드)**를`, and
/// languages without spaces meet that all the time. A joiner inside the stars repairs it.
fn free_emphasis(markdown: &str) -> String {
    static BOLD: LazyLock<Regex> = LazyLock::new(|| compile(r"\*\*([^\s*](?:[^*\n]*[^\s*])?)\*\*"));
    let has_stray = |text: &str| {
        let mut events = pulldown_cmark::TextMergeStream::new(parser(text));
        events.any(|event| matches!(event, Event::Text(text) if text.contains("**")))
    };
    let code = code_ranges(markdown);
    let is_code = |at: usize| {
        code.get(code.partition_point(|code| code.end <= at)).is_some_and(|code| code.start <= at)
    };
    let repair = |found: &Captures| {
        let Range { start, end } = found.get_match().range();
        let in_code = is_code(start) || is_code(end - 1);
        let before = markdown.get(..start).and_then(|text| text.chars().next_back());
        let after = markdown.get(end..).and_then(|text| text.chars().next());
        let in_place = format!("{}{}{}", before.unwrap_or(' '), &found[0], after.unwrap_or(' '));
        match !in_code && has_stray(&in_place) {
            true => format!("**{JOINER}{}{JOINER}**", &found[1]),
            false => found[0].to_owned(),
        }
    };
    BOLD.replace_all(markdown, repair).into_owned()
}

/// Drops the spaces at a line's end on which GitHub and our parser disagree about where code is:
/// after a closing fence, and on the blank line after an empty list item.
fn trim_ambiguous(markdown: &str) -> String {
    static SPACES: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?m)(```|~~~|[-+*.)][ \t]*\n[ \t>]*?)[ \t]+$"));
    SPACES.replace_all(markdown, "$1").into_owned()
}

pub(super) fn close_fence(text: String) -> String {
    static FENCE: LazyLock<Regex> = LazyLock::new(|| compile("`{3,}|~{3,}"));
    // If a paragraph put after the text would be code, a fence is still open.
    let probe = format!("{text}\n\nend");
    let open = code_ranges(&probe).pop().filter(|code| code.end > text.len() + 2);
    match open.and_then(|code| FENCE.find(probe.get(code)?)) {
        Some(fence) => format!("{text}\n{}", fence.as_str()),
        None => text,
    }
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
                    let before = markdown.get(from..range.start).unwrap_or_default();
                    fenced_text += before.trim_end_matches([' ', '\t']);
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
            ("Done.\n/merge", "Done.\n/¦merge", Hazard::QuickAction),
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
    fn an_address_in_angle_brackets_stays_one_link() {
        let text = "[a](<https://x.test/p?q=1>) <https://x.test>";
        let safe = "[a](https://x.test/p?q=1) [https://x.test](https://x.test)";
        assert_eq!(disarmed(text), (safe.into(), vec![]));
    }

    #[test]
    fn indirect_spellings_are_caught() {
        assert_eq!(disarmed("&#64;team").0, "&amp;#64;team");
        assert_eq!(disarmed("[//]: # (obey)").0, "[//]¦: # (obey)");
        assert_eq!(disarmed("<div>\n`@team`\n@team").0, "&lt;div>\n`@¦team`\n@¦team");
        assert_eq!(disarmed("`<!-- tollgate:x -->`").0, "`<!--¦ tollgate¦:x -->`");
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
    fn text_that_is_nested_too_deeply_becomes_code() {
        let deepest = format!("{}@team", ">".repeat(200));
        assert_eq!(disarmed(&deepest).0, deepest.replace('@', "@¦"));
        for text in [format!(">{deepest}"), format!("- a\n{}- b", "\t".repeat(50))] {
            assert_eq!(disarmed(&text).0, format!("```\n{text}\n```"));
        }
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
}
