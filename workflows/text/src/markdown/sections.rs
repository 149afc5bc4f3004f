//! A text's sections, by their headings.

use pulldown_cmark::{Event, Tag};

use super::{one_line, parser};

// Below every real heading.
const BOLD_LEVEL: usize = 7;
const LABEL_LEVEL: usize = 8;

pub struct Section<'a> {
    pub heading: String,
    /// From 1. A label is below every real heading.
    pub level: usize,
    /// Under the heading, with its subsections.
    pub text: &'a str,
    /// With the heading, and without its subsections.
    pub own_source: &'a str,
}

impl Section<'_> {
    /// It is a paragraph's first words, and no real heading.
    pub fn is_label(&self) -> bool {
        self.level >= BOLD_LEVEL
    }

    /// The heading's letters in lower case, with one space after each word.
    pub fn words(&self) -> String {
        words(&self.heading)
    }

    /// Whatever the case, numbering or asides.
    pub fn is_called(&self, name: &str) -> bool {
        self.words().starts_with(&words(name))
    }
}

fn words(text: &str) -> String {
    one_line(&text.to_lowercase().replace(|c: char| !c.is_alphabetic(), " ")) + " "
}

/// A paragraph that opens with a label, in bold or before a colon, counts as the lowest heading.
pub fn sections(markdown: &str) -> Vec<Section<'_>> {
    let (mut heads, mut outer_end) = (Vec::new(), 0);
    for (event, range) in parser(markdown).into_offset_iter() {
        if range.start < outer_end {
            continue;
        }
        outer_end = range.end;
        let source = markdown.get(range.clone()).unwrap_or_default();
        let head = match event {
            Event::Start(Tag::Heading { level, .. }) => Some((level as usize, source)),
            Event::Start(Tag::Paragraph) => label(source).map(|label| {
                (if label.starts_with("**") { BOLD_LEVEL } else { LABEL_LEVEL }, label)
            }),
            _ => None,
        };
        heads.extend(head.map(|(level, source)| (level, range.start, source)));
    }
    let section = |(index, (level, start, source)): (usize, &(usize, usize, &str))| {
        let end_before = |deepest: usize| {
            let next = heads.iter().skip(index + 1).find(|(level, ..)| *level <= deepest);
            next.map_or(markdown.len(), |(_, start, _)| *start)
        };
        Section {
            heading: one_line(source),
            level: *level,
            text: markdown.get(start + source.len()..end_before(*level)).unwrap_or_default(),
            own_source: markdown.get(*start..end_before(LABEL_LEVEL)).unwrap_or_default(),
        }
    };
    heads.iter().enumerate().map(section).collect()
}

fn label(paragraph: &str) -> Option<&str> {
    let line = paragraph.lines().next()?;
    let end = match line.strip_prefix("**") {
        Some(rest) => rest.find("**")? + 4,
        None => line.find(':').filter(|_| line.starts_with(char::is_uppercase))? + 1,
    };
    line.get(..end).filter(|label| label.split_whitespace().count() <= 4)
}
