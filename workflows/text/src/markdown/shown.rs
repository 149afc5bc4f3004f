//! What a person sees of Markdown on a forge, for a model that is to see no more than that.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use super::{code, compile, fenced, one_line, visible};

static UNSEEN: LazyLock<Regex> = LazyLock::new(|| compile(r"\p{Default_Ignorable_Code_Point}"));

/// Elements whose content a forge drops, or a browser does not show.
#[rustfmt::skip]
const UNSHOWN: [&str; 13] = [
    "script", "style", "template", "title", "noscript", "noembed", "noframes", "iframe", "svg",
    "math", "video", "audio", "rp",
];

/// For plain text, such as a title.
pub fn line_as_shown(text: &str) -> String {
    one_line(&UNSEEN.replace_all(text, ""))
}

/// It is written anew from what is rendered. That leaves out HTML comments and attributes, link
/// definitions and titles, the descriptions of images, what follows a code fence on its line,
/// surplus table cells, and characters that show nothing.
pub fn as_shown(markdown: &str) -> String {
    static GAPS: LazyLock<Regex> = LazyLock::new(|| compile(r"\n\s*\n\s*\n"));
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_FOOTNOTES;
    let (mut shown, mut links, mut depth) = (String::new(), Vec::new(), 0);
    let markdown = &set_off_tags(markdown, options);
    let mut events = Parser::new_ext(markdown, options);
    // HTML that is left open hides what follows it.
    let mut open = String::new();
    let (mut cited, mut notes, mut in_notes) = (BTreeSet::new(), Vec::new(), Vec::new());
    while let Some(event) = events.next() {
        let piece = match event {
            Event::Start(Tag::HtmlBlock) => {
                shown += without_tags(&inside(&mut events), &mut open).trim();
                "\n\n".into()
            }
            Event::InlineHtml(html) => {
                let is_break = html.to_lowercase().starts_with("<br");
                without_tags(&html, &mut open);
                if is_break { "\n".into() } else { String::new() }
            }
            Event::Start(Tag::CodeBlock(_)) => {
                format!("\n{}\n\n", fenced("", &inside(&mut events)))
            }
            Event::Start(Tag::Image { .. }) => {
                inside(&mut events);
                "(an image)".into()
            }
            Event::Start(Tag::FootnoteDefinition(name)) => {
                in_notes.push((name.to_lowercase(), std::mem::take(&mut shown)));
                continue;
            }
            Event::End(TagEnd::FootnoteDefinition) => {
                if let Some((name, before)) = in_notes.pop() {
                    notes.push((name, std::mem::replace(&mut shown, before)));
                }
                continue;
            }
            Event::FootnoteReference(name) => {
                let name = name.to_lowercase();
                cited.extend((open.is_empty() && in_notes.is_empty()).then(|| name.clone()));
                format!("[^{name}]")
            }
            Event::Start(Tag::Link { dest_url, .. }) => {
                links.push((dest_url, shown.len()));
                continue;
            }
            Event::End(TagEnd::Link) => match links.pop() {
                Some((address, from)) if is_worth_naming(&address, shown.get(from..)) => {
                    format!(" ({address})")
                }
                _ => continue,
            },
            Event::Start(Tag::Heading { level, .. }) => format!("{} ", "#".repeat(level as usize)),
            Event::Start(Tag::List(_)) => {
                depth += 1;
                continue;
            }
            Event::End(TagEnd::List(_)) => {
                depth -= 1;
                if depth == 0 { "\n\n".into() } else { String::new() }
            }
            Event::Start(Tag::Item) => format!("\n{}- ", "  ".repeat(depth.clamp(1, 10) - 1)),
            Event::TaskListMarker(is_ticked) => if is_ticked { "[x] " } else { "[ ] " }.into(),
            Event::Text(text) => text.into_string(),
            Event::Code(text) => code(&text),
            Event::End(TagEnd::TableCell) => " | ".into(),
            Event::SoftBreak | Event::HardBreak => "\n".into(),
            Event::End(TagEnd::TableHead | TagEnd::TableRow | TagEnd::Table) => "\n".into(),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) | Event::Rule => "\n\n".into(),
            _ => continue,
        };
        if open.is_empty() {
            shown += &piece;
        }
    }
    // They come last, and only the first of each name that the text refers to.
    for (name, text) in notes.iter().filter(|(name, _)| open.is_empty() && cited.remove(name)) {
        shown += &format!("\n\n[^{name}]: {}", text.trim());
    }
    GAPS.replace_all(visible(&UNSEEN.replace_all(&shown, "")).trim(), "\n\n").into_owned()
}

/// A tag alone on the line after a quote or a list item starts a block of HTML on a forge. Our
/// parser agrees only after a blank line.
fn set_off_tags(markdown: &str, options: Options) -> String {
    let (mut text, mut from, mut depth) = (String::new(), 0, 0);
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::Item) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::Item) => depth -= 1,
            Event::InlineHtml(_) if depth > 0 => {
                let before = markdown.get(from..range.start).unwrap_or_default();
                let after = markdown.get(range.end..).unwrap_or_default();
                let starts_line = before.strip_suffix(' ').unwrap_or(before).ends_with('\n');
                if starts_line && after.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']) {
                    text.extend([before, "\n"]);
                    from = range.start;
                }
            }
            _ => {}
        }
    }
    text + markdown.get(from..).unwrap_or_default()
}

/// The text up to the end of what has just started.
fn inside<'a>(events: &mut impl Iterator<Item = Event<'a>>) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for event in events {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) if depth == 0 => break,
            Event::End(_) => depth -= 1,
            Event::Html(piece) if depth == 0 => text += &piece,
            Event::Text(piece) | Event::Code(piece) => text += &piece,
            _ => {}
        }
    }
    text
}

/// `open` is the start of what earlier HTML has left open, and then of what this leaves open.
fn without_tags(html: &str, open: &mut String) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let whole = UNSHOWN.map(|tag| format!(r"<{tag}\b.*?</{tag}\b[^>]*>?|(<{tag})\b.*"));
        let tag = r#"</?[a-z](?:=\s*"[^"]*"|=\s*'[^']*'|=\s*(["']).*|[^>])*>?"#;
        compile(&format!(r"(?is)<!--.*?-->|(<!--).*|{}|{tag}|<[!?/][^>]*>?", whole.join("|")))
    });
    static ENTITY: LazyLock<Regex> = LazyLock::new(|| compile("&#?[A-Za-z0-9]+;"));
    let html = format!("{}{html}", std::mem::take(open));
    let text = MARKUP.replace_all(&html, |found: &Captures| {
        match found.iter().skip(1).flatten().next().map(|start| start.as_str()) {
            Some(quote @ ("\"" | "'")) => *open = format!("<a b={quote}"),
            Some(start) => *open = format!("{start} "),
            None => {}
        }
        ""
    });
    // Spelled out, a character that shows nothing would get past the filter for them.
    let decode = |entity: &Captures| inside(&mut Parser::new(&entity[0]));
    ENTITY.replace_all(&text, decode).into_owned()
}

/// A link with no text shows nothing, and one with spaces in its address is no address.
fn is_worth_naming(address: &str, text: Option<&str>) -> bool {
    address.starts_with("http")
        && !address.contains(char::is_whitespace)
        && text.is_some_and(|text| {
            UNSEEN.replace_all(text, "").contains(char::is_alphanumeric) && text != address
        })
}
