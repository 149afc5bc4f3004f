//! Markdown as the elements of a `rich_text` block. Slack parses nothing in those, so no text can
//! ping anyone, and emphasis needs no spaces around it.

use std::collections::BTreeSet;

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};
use serde_json::{Value, json};
use tollgate_workflows::markdown::parser;

use crate::json::items;

const MAX_INDENT: usize = 8;
const MAX_URL_CHARS: usize = 3_000;
/// Each differently styled part of a label repeats the address.
const MAX_LABEL_PARTS: usize = 16;

/// One block for all of it.
pub(super) fn of(markdown: &str) -> Value {
    block(&pieces(markdown))
}

/// One element for each paragraph, list item and code block, so that a text can end between any two.
pub(super) fn pieces(markdown: &str) -> Vec<Value> {
    let mut writer = Writer::default();
    for event in parser(markdown) {
        writer.take(event);
    }
    writer.end_piece();
    writer.pieces
}

/// A piece that shows this text as code.
pub(super) fn verbatim(text: &str) -> Value {
    json!({ "type": "rich_text_preformatted", "elements": [{ "type": "text", "text": text }] })
}

/// The block for some pieces, with neighbours of one kind joined.
pub(super) fn block(pieces: &[Value]) -> Value {
    let mut joined: Vec<Value> = Vec::new();
    for mut piece in pieces.iter().cloned() {
        let Some(last) = joined.last_mut().filter(|last| continues(last, &piece)) else {
            joined.push(piece);
            continue;
        };
        let is_list = last["type"] == "rich_text_list";
        if let (Some(last), Some(more)) =
            (last["elements"].as_array_mut(), piece["elements"].as_array_mut())
        {
            last.extend((!is_list).then(|| json!({ "type": "text", "text": "\n\n" })));
            last.append(more);
        }
    }
    json!({ "type": "rich_text", "elements": joined })
}

fn continues(last: &Value, piece: &Value) -> bool {
    let offset = |list: &Value| list["offset"].as_u64().unwrap_or(0);
    let counts_on = || offset(last) + items(&last["elements"]).len() as u64 == offset(piece);
    ["type", "style", "indent"].iter().all(|key| last[key] == piece[key])
        && piece["type"] != "rich_text_preformatted"
        && (piece["style"] != "ordered" || counts_on())
}

#[derive(Default)]
struct Writer {
    pieces: Vec<Value>,
    inline: Vec<Value>,
    /// For each open span, the styles that hold in it, each once.
    styles: Vec<BTreeSet<&'static str>>,
    /// The open links: address, title, and how many inline elements came before.
    links: Vec<(String, String, usize)>,
    /// The open lists: the next item's number, if they count.
    lists: Vec<Option<u64>>,
    /// The text in hand opens a list item, rather than following a part of it.
    opens_item: bool,
    quotes: usize,
    in_code: bool,
}

impl Writer {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Code(text) => {
                self.open_style("code");
                self.text(&text);
                self.styles.pop();
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::SoftBreak | Event::HardBreak => self.text("\n"),
            Event::Rule => {
                self.end_piece();
                self.text("———");
                self.end_piece();
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => {
                self.end_piece();
                self.open_style("bold");
            }
            Tag::HtmlBlock => self.end_piece(),
            Tag::Strong => self.open_style("bold"),
            Tag::Emphasis => self.open_style("italic"),
            Tag::Strikethrough => self.open_style("strike"),
            Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. } => {
                self.links.push((dest_url.into_string(), title.into_string(), self.inline.len()));
            }
            Tag::List(first) => {
                self.end_piece();
                self.lists.push(first);
            }
            Tag::Item => self.opens_item = true,
            Tag::BlockQuote(_) => {
                self.end_piece();
                self.quotes += 1;
            }
            Tag::CodeBlock(kind) => {
                self.end_piece();
                self.in_code = true;
                // More than a language there would be approved unseen.
                if let CodeBlockKind::Fenced(info) = kind
                    && (info.contains(' ') || info.chars().count() > 20)
                {
                    self.text(&format!("{info}\n"));
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough => drop(self.styles.pop()),
            TagEnd::Link | TagEnd::Image => self.end_link(),
            _ => self.end_piece(),
        }
        match tag {
            TagEnd::Heading(_) => drop(self.styles.pop()),
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::CodeBlock => self.in_code = false,
            _ => {}
        }
    }

    fn open_style(&mut self, style: &'static str) {
        let outer = self.styles.last().into_iter().flatten().copied();
        self.styles.push(outer.chain([style]).collect());
    }

    /// An address that Slack would not open, and a title, are shown as text.
    fn end_link(&mut self) {
        let Some((url, title, from)) = self.links.pop() else { return };
        let opens = (url.starts_with("https://") || url.starts_with("http://"))
            && url.chars().count() <= MAX_URL_CHARS
            && url::Url::parse(&url).is_ok();
        let label = self.inline.get_mut(from..).unwrap_or_default();
        if opens && (1..=MAX_LABEL_PARTS).contains(&label.len()) {
            label
                .iter_mut()
                .for_each(|part| (part["type"], part["url"]) = (json!("link"), json!(url)));
        } else if !url.is_empty() {
            self.text(&format!(" ({url})"));
        }
        if !title.is_empty() {
            self.text(&format!(" “{title}”"));
        }
    }

    fn text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let mut element = json!({ "type": "text", "text": text });
        if let Some(styles) = self.styles.last().filter(|_| !self.in_code) {
            element["style"] = styles.iter().map(|style| (*style, true)).collect();
        }
        let opens_link = self.links.last().is_some_and(|(.., from)| *from == self.inline.len());
        match self.inline.last_mut() {
            Some(last)
                if !opens_link
                    && last["type"] == "text"
                    && last.get("style") == element.get("style") =>
            {
                if let Value::String(so_far) = &mut last["text"] {
                    so_far.push_str(text);
                }
            }
            _ => self.inline.push(element),
        }
    }

    fn end_piece(&mut self) {
        let elements = std::mem::take(&mut self.inline);
        if elements.is_empty() {
            return;
        }
        let kind = match (self.in_code, self.quotes) {
            (true, _) => "rich_text_preformatted",
            (false, 1..) if !self.opens_item => "rich_text_quote",
            _ => "rich_text_section",
        };
        let mut piece = json!({ "type": kind, "elements": elements });
        let indent = self.lists.len().saturating_sub(1).min(MAX_INDENT);
        if !self.in_code
            && std::mem::take(&mut self.opens_item)
            && let Some(next) = self.lists.last_mut()
        {
            piece = json!({ "type": "rich_text_list", "style": "bullet", "indent": indent, "elements": [piece] });
            if let Some(number) = next {
                (piece["style"], piece["offset"]) =
                    (json!("ordered"), json!(number.saturating_sub(1)));
                *number += 1;
            }
        }
        self.pieces.push(piece);
    }
}
