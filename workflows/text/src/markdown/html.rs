//! The HTML and the hints of a pull request's template, as Markdown that is safe to disarm.
//!
//! Nothing here makes a text safe. It only takes out what `disarm` would turn into visible markup.

use std::collections::BTreeSet;
use std::mem::take;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, LinkType, Tag};
use regex::{Captures, Regex};

use super::gitlab::is_within;
use super::{
    as_shown, code_ranges, compile, disarm_line, link_with, literal, one_line, outside_code,
    parser, visible,
};

/// A tag that only formats. `<issue number>` and `Vec<T>` are none.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let names = "a|b|blockquote|br|center|code|del|div|em|h[1-6]|hr|i|img|ins|kbd|li|ol|p|picture|\
                 s|small|source|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|u|ul";
    compile(&format!(r"(?i)<(?<end>/)?(?<name>{names})(?:\s[^<>]*=[^<>]*|\s*/?)>"))
});

/// The start of a `<details>` element.
#[derive(Clone, PartialEq)]
pub(super) struct Fold {
    summary: String,
    is_open: bool,
}

/// A stretch of Markdown, which may be inside a fold.
pub(super) struct Part {
    pub(super) fold: Option<Fold>,
    pub(super) text: String,
}

/// Without what a forge would not show: front matter, comments and the definitions of links.
pub(super) fn without_hints(markdown: &str) -> String {
    static FRONT_MATTER: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"\A\s*---[ \t]*\n[a-z_]+:.*\n(?:(?:[a-z_]+:.*|[ \t-].*)?\n)*?---[ \t]*(?:\n|\z)")
    });
    static LINK_AS_COMMENT: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?m)^ {0,3}\[[^\]\n]*\]: *(?:#|<>)(?:[ \t].*)?$\n?"));
    let text = without_comments(&FRONT_MATTER.replace(&visible(markdown), ""));
    with_inline_links(&outside_code(&text, |prose| LINK_AS_COMMENT.replace_all(prose, "").into()))
}

/// A comment that is never closed stays, so that nothing after it is lost.
fn without_comments(markdown: &str) -> String {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| compile(r"(?s)<!--.*?-->[ \t]*"));
    let code = code_ranges(markdown);
    let (mut kept, mut from, mut at) = (String::new(), 0, 0);
    while let Some(found) = COMMENT.find_at(markdown, at) {
        if is_within(&code, found.start()) {
            at = found.start() + 1;
            continue;
        }
        kept += markdown.get(from..found.start()).unwrap_or_default();
        (from, at) = (found.end(), found.end());
        // A blank line in its place would cut a list or a table in two.
        let before = kept.trim_end_matches([' ', '\t']);
        let ends_line = markdown.get(from..).is_some_and(|rest| rest.starts_with('\n'));
        if ends_line && (before.is_empty() || before.ends_with('\n')) {
            kept.truncate(before.len());
            from += 1;
        }
    }
    kept + markdown.get(from..).unwrap_or_default()
}

/// Rewrites `[guide]` and `[text][guide]` with the address of their definition, and drops that.
fn with_inline_links(markdown: &str) -> String {
    let events = parser(markdown).into_offset_iter();
    let definitions = events.reference_definitions().iter();
    let mut edits = Vec::from_iter(definitions.map(|(_, it)| (it.span.clone(), String::new())));
    for (event, range) in events {
        let Event::Start(Tag::Link { link_type, dest_url, .. }) = event else { continue };
        let source = markdown.get(range.clone()).and_then(|it| it.strip_prefix('['));
        let label = match link_type {
            LinkType::Reference => source.and_then(|it| Some(it.rsplit_once("][")?.0)),
            LinkType::Shortcut | LinkType::Collapsed => source.and_then(|it| it.split(']').next()),
            _ => None,
        };
        let has_more = markdown.get(range.end..).is_some_and(|rest| rest.starts_with("[]"));
        let range = range.start..range.end + if has_more { 2 } else { 0 };
        edits.extend(label.map(|label| (range, link_with(label, &dest_url))));
    }
    edits.sort_by_key(|(range, _)| range.start);
    let (mut text, mut from) = (String::new(), 0);
    for (range, new) in edits {
        let Some(before) = markdown.get(from..range.start) else { continue };
        text.extend([before, &new]);
        from = range.end;
    }
    text + markdown.get(from..).unwrap_or_default()
}

/// The names of the formatting tags that a template uses.
pub(super) fn tags_in(template: &str) -> BTreeSet<String> {
    TAG.captures_iter(template).map(|tag| tag["name"].to_lowercase()).collect()
}

/// Puts Markdown in place of these tags. Any other may be what the text is about, and stays.
pub(super) fn without_tags(markdown: &str, names: &BTreeSet<String>) -> String {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"(?is)<a\s[^<>]*href=["']([^"'<>]+)["'][^<>]*>(.*?)</a>"#));
    static SOURCE: LazyLock<Regex> = LazyLock::new(|| compile(r#"src=["'](https?://[^"']+)"#));
    let replace = |tag: &Captures| {
        let name = tag["name"].to_lowercase();
        match (name.as_str(), tag.name("end").is_some()) {
            ("br", _) => " ".into(),
            _ if !names.contains(&name) => tag[0].to_owned(),
            ("code" | "kbd", _) => "`".into(),
            ("hr", _) => "\n\n***\n\n".into(),
            ("li" | "tr", false) => "\n- ".into(),
            ("td" | "th", true) => " ".into(),
            ("h1" | "h2" | "h3" | "h4" | "h5" | "h6", false) => "\n\n### ".into(),
            ("h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "p" | "div" | "table" | "ul" | "ol", _) => {
                "\n\n".into()
            }
            ("img", _) => SOURCE.captures(&tag[0]).map(|it| it[1].to_owned()).unwrap_or_default(),
            _ => String::new(),
        }
    };
    outside_code(markdown, |prose| {
        let linked = LINK.replace_all(prose, |link: &Captures| link_with(link[2].trim(), &link[1]));
        TAG.replace_all(if names.contains("a") { &linked } else { prose }, replace).into_owned()
    })
}

/// Each `<details>` with its summary, and with `None` each `</details>`.
fn fold_tags(markdown: &str) -> Vec<(Range<usize>, Option<Fold>)> {
    static FOLD: LazyLock<Regex> = LazyLock::new(|| {
        let summary = r"\s*<summary\b[^<>]*>(?<summary>.*?)</summary>";
        compile(&format!(r"(?is)<details\b(?<how>[^<>]*)>(?:{summary})?|</details\s*>"))
    });
    // The tags in code are masked, and all positions stay as they are.
    let code = code_ranges(markdown);
    let mask = |(at, c)| if c == '<' && is_within(&code, at) { '(' } else { c };
    let masked = String::from_iter(markdown.char_indices().map(mask));
    let tag = |found: Captures| {
        let summary = found.name("summary").and_then(|it| markdown.get(it.range()));
        let fold = found.name("how").map(|how| Fold {
            summary: one_line(&as_shown(summary.unwrap_or_default().trim())),
            is_open: how.as_str().contains("open"),
        });
        (found.get_match().range(), fold)
    };
    FOLD.captures_iter(&masked).map(tag).collect()
}

/// Cuts a text at its folds. Only the template's folds stay, once each, since a reviewer knows to
/// look there. Any other, and one that is not closed, is unfolded under its summary.
pub(super) fn parts(markdown: &str, template: &str) -> Vec<Part> {
    let mut allowed = Vec::from_iter(fold_tags(template).into_iter().filter_map(|(_, it)| it));
    let (mut parts, mut text, mut from) = (Vec::new(), String::new(), 0);
    // The fold that stays, with the number of unfolded ones that are open inside it.
    let mut current: Option<(Fold, usize)> = None;
    for (range, tag) in fold_tags(markdown) {
        text += markdown.get(from..range.start).unwrap_or_default();
        from = range.end;
        let is_same = |it: &Fold| tag.as_ref().is_some_and(|tag| tag.summary == it.summary);
        current = match (tag.as_ref(), current, allowed.iter().position(is_same)) {
            (Some(_), None, Some(place)) => {
                parts.push(Part { fold: None, text: take(&mut text) });
                Some((allowed.remove(place), 0))
            }
            (Some(fold), current, _) => {
                text += &fold.unfolded();
                current.map(|(outer, inside)| (outer, inside + 1))
            }
            (None, Some((fold, 0)), _) => {
                parts.push(Part { fold: Some(fold), text: take(&mut text) });
                None
            }
            (None, current, _) => {
                text += "\n\n";
                current.map(|(outer, inside)| (outer, inside - 1))
            }
        };
    }
    let unclosed = current.map(|(fold, _)| fold.unfolded()).unwrap_or_default();
    let text = format!("{unclosed}{text}{}", markdown.get(from..).unwrap_or_default());
    parts.push(Part { fold: None, text });
    parts
}

impl Fold {
    fn unfolded(&self) -> String {
        match self.summary.as_str() {
            "" => "\n\n".into(),
            summary => format!("\n\n**{}**\n\n", literal(summary)),
        }
    }

    /// `inside` has to be disarmed. The blank lines make a forge read it as Markdown.
    pub(super) fn around(&self, inside: &str) -> String {
        let summary = disarm_line(&self.summary, &mut BTreeSet::new());
        let summary = match summary.replace('&', "&amp;").replace('<', "&lt;") {
            summary if summary.is_empty() => summary,
            summary => format!("\n<summary>{summary}</summary>"),
        };
        let open = if self.is_open { " open" } else { "" };
        format!("<details{open}>{summary}\n\n{inside}\n\n</details>")
    }
}
