//! Keeping people's and models' text as text when it goes into Markdown.

mod changes;
mod disarm;
mod gitlab;
mod html;
mod keywords;
mod receipt;
mod sections;
mod shown;
mod template;

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

pub use changes::changes;
pub use disarm::{
    Hazard, disarm, disarm_for_commit, disarm_line, disarm_plain, hazard_remark, inert_name,
    without_marker,
};
pub use receipt::{delimited_receipt, with_keywords, with_receipt};
pub use sections::{Section, sections};
pub use shown::{as_shown, line_as_shown};
pub use template::{Description, TemplateRequests, is_reference_to, template_requests};

/// Invisible, and breaks up a word for whatever looks for it.
pub const JOINER: char = '\u{2060}';

pub fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a pattern in the source is valid")
}

pub fn parser(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH)
}

/// Plain text as Markdown that shows just that text, on one line.
pub fn literal(text: &str) -> String {
    static SPECIAL: LazyLock<Regex> =
        LazyLock::new(|| compile(r"[\\`*\[\]<~&_]|^[#>+=-]|^[0-9]+[.)](?: |$)"));
    let line = one_line(text);
    let escape = |found: &Captures| {
        let Range { start, end } = found.get_match().range();
        let is_letter = |c: char| c.is_ascii_alphanumeric();
        let in_word = line.get(..start).is_some_and(|before| before.ends_with(is_letter))
            && line.get(end..).is_some_and(|after| after.starts_with(is_letter));
        let (number, mark) = found[0].split_at(found[0].find(|c| !is_letter(c)).unwrap_or(0));
        if mark == "_" && in_word { mark.to_owned() } else { format!("{number}\\{mark}") }
    };
    let escaped = SPECIAL.replace_all(&line, escape);
    gitlab::QUICK_ACTION.replace(&escaped, r"\/$1").into_owned()
}

/// Anybody's plain text as one short line of Markdown for a forge.
pub fn inert_line(text: &str, max_chars: usize) -> String {
    let line = literal(&disarm_line(&clip(text, max_chars), &mut Default::default()));
    // A forge that links a bare address would take in a backslash, and free what it escapes.
    let unlinked = |word: &str| match word.contains('\\') {
        true => {
            word.replace("://", &format!(":{JOINER}//")).replace("www.", &format!("www{JOINER}."))
        }
        false => word.to_owned(),
    };
    without_marker(&Vec::from_iter(line.split(' ').map(unlinked)).join(" "))
}

/// A link; for an address that is only a path, the label and the path.
pub fn link(label: &str, url: &str) -> String {
    link_with(&literal(label), url)
}

/// The same, with a label that is Markdown already.
pub(crate) fn link_with(label: &str, url: &str) -> String {
    if url.starts_with("https://") || url.starts_with("http://") {
        let url = visible(url).replace(['<', '>', '\n'], "").replace('\\', "%5C");
        format!("[{label}](<{url}>)")
    } else {
        format!("{label} ({})", literal(url))
    }
}

/// A path, with all that could end it or mean something in an address escaped.
pub fn in_address(path: &str) -> String {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(path, KEPT).to_string()
}

/// A fenced block that nothing in `text` can close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = fence_for(text, 3);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// A code span that nothing in `text` can close.
pub fn code(text: &str) -> String {
    let text = one_line(text);
    let (fence, gap) =
        (fence_for(&text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}

fn fence_for(text: &str, shortest: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}

/// The last `max_chars`, after an ellipsis if that cut something. So a cut cannot turn the middle
/// of a line into its start, where signals are.
pub fn end_of(text: &str, max_chars: usize) -> String {
    let text = text.trim_end();
    match text.chars().count().saturating_sub(max_chars) {
        0 => text.to_owned(),
        excess => ['…'].into_iter().chain(text.chars().skip(excess)).collect(),
    }
}

pub fn one_line(text: &str) -> String {
    visible(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// For a branch's name: its ASCII words in lower case, if it has any.
pub fn slug(text: &str) -> Option<String> {
    const MAX_CHARS: usize = 40;
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let joined = Vec::from_iter(words).join("-").to_lowercase();
    let slug = String::from_iter(joined.chars().take(MAX_CHARS));
    Some(slug.trim_end_matches('-').to_owned()).filter(|slug| !slug.is_empty())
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

/// Cuts it between lines into parts of about `max_chars`. A fenced block that is cut ends in one part
/// and starts again in the next.
pub fn split(markdown: &str, max_chars: usize) -> Vec<String> {
    let (fences, mut parts, mut part) = (ranges(markdown, is_fence), Vec::new(), String::new());
    let (mut place, mut chars) = (0, 0);
    for line in markdown.split_inclusive('\n') {
        for piece in Vec::from_iter(line.chars()).chunks(max_chars / 10) {
            if chars + piece.len() > max_chars {
                let open = fences.iter().find(|it| it.start < place && place < it.end);
                let first_line = open.and_then(|it| markdown.get(it.clone())?.lines().next());
                let start = clip(first_line.unwrap_or_default(), max_chars / 100);
                let end = String::from_iter(start.chars().take_while(|c| "`~".contains(*c)));
                parts.push(format!("{}\n{end}", part.trim_end_matches('\n')).trim_end().to_owned());
                (part, chars) = (first_line.map(|_| start + "\n").unwrap_or_default(), 0);
            }
            part.extend(piece);
            chars += piece.len();
            place += piece.iter().map(|c| c.len_utf8()).sum::<usize>();
        }
    }
    parts.push(part.trim_end().to_owned());
    parts
}

/// Without the fenced blocks at its top level. One in a quote stays, as a part of what is quoted.
pub fn without_blocks(markdown: &str) -> String {
    let starts_a_line = |it: &Range<usize>| {
        markdown.get(..it.start).is_some_and(|it| it.is_empty() || it.ends_with('\n'))
    };
    let (mut rest, mut from) = (String::new(), 0);
    for block in ranges(markdown, is_fence).into_iter().filter(starts_a_line) {
        rest += markdown.get(from..block.start).unwrap_or_default();
        from = block.end;
    }
    rest + markdown.get(from..).unwrap_or_default()
}

/// What its writer says in words of their own: all but code and quotes.
pub fn own_words(markdown: &str) -> String {
    let (mut words, mut depth) = (String::new(), 0_usize);
    for event in parser(markdown) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_)) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => depth -= 1,
            _ if depth > 0 => {}
            Event::Text(text) => words += &text,
            Event::Start(Tag::Link { dest_url, .. }) => words += &format!(" {dest_url} "),
            _ => words.push(' '),
        }
    }
    words
}

/// Code spans and fenced blocks. Indented code does not count: what precedes it in an issue's
/// body can turn it into prose.
fn code_ranges(markdown: &str) -> Vec<Range<usize>> {
    ranges(markdown, |event| matches!(event, Event::Code(_)) || is_fence(event))
}

fn is_fence(event: &Event) -> bool {
    matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
}

fn ranges(markdown: &str, is_wanted: impl Fn(&Event) -> bool) -> Vec<Range<usize>> {
    // Tables are on because their cells end a code span.
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    events.filter(|(event, _)| is_wanted(event)).map(|(_, range)| range).collect()
}

fn outside_code(markdown: &str, change: impl FnMut(&str) -> String) -> String {
    outside(markdown, code_ranges(markdown).into_iter(), change)
}

pub fn outside(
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
