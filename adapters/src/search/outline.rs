//! A Markdown document as a flat list of sections, each running from a heading to the next.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

pub(super) struct Section<'a> {
    /// The heading as plain text. `None` for what precedes the first heading.
    pub(super) name: Option<String>,
    /// The heading as written.
    pub(super) heading: &'a str,
    pub(super) body: &'a str,
    /// The positions of the sections that enclose this one.
    pub(super) parents: Vec<usize>,
}

struct Heading {
    level: HeadingLevel,
    name: String,
    start: usize,
    end: usize,
}

pub(super) fn sections(markdown: &str) -> Vec<Section<'_>> {
    let between = |start, end| markdown.get(start..end).unwrap_or_default();
    let headings = headings(markdown);
    let start_of = |at: usize| headings.get(at).map_or(markdown.len(), |heading| heading.start);

    let preamble = between(0, start_of(0));
    let mut sections = vec![Section { name: None, heading: "", body: preamble, parents: vec![] }];
    let mut enclosing: Vec<(HeadingLevel, usize)> = Vec::new();
    for (at, heading) in headings.iter().enumerate() {
        enclosing.retain(|(level, _)| *level < heading.level);
        let parents = enclosing.iter().map(|(_, position)| *position).collect();
        enclosing.push((heading.level, sections.len()));
        sections.push(Section {
            name: Some(heading.name.clone()),
            heading: between(heading.start, heading.end),
            body: between(heading.end, start_of(at + 1)),
            parents,
        });
    }
    sections
}

fn headings(markdown: &str) -> Vec<Heading> {
    let skipped = front_matter_bytes(markdown);
    let mut headings = Vec::new();
    let mut current = None;
    for (event, range) in Parser::new(markdown.get(skipped..).unwrap_or("")).into_offset_iter() {
        match (event, &mut current) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                let (start, end) = (skipped + range.start, skipped + range.end);
                current = Some(Heading { level, name: String::new(), start, end });
            }
            (Event::Text(text) | Event::Code(text), Some(heading)) => heading.name.push_str(&text),
            (Event::SoftBreak | Event::HardBreak, Some(heading)) => heading.name.push(' '),
            (Event::End(TagEnd::Heading(_)), Some(heading)) => {
                heading.name = without_anchor(&heading.name).trim().to_owned();
                headings.extend(current.take());
            }
            _ => {}
        }
    }
    headings
}

/// As in `Wallet {#wallet}`. The parser's option for it would also take the `{id}` of `/orders/{id}`.
fn without_anchor(name: &str) -> &str {
    let parts = name.trim_end().strip_suffix('}').and_then(|rest| rest.rsplit_once("{#"));
    parts.map_or(name, |(name, _)| name)
}

/// Front matter would read as a setext heading. The parser's option for it is not left on, since
/// it would also swallow a section between two rules further down.
fn front_matter_bytes(markdown: &str) -> usize {
    let parser = Parser::new_ext(markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    match parser.into_offset_iter().next() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => range.end,
        _ => 0,
    }
}
