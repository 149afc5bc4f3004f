//! The model's last words as they are posted. A citation becomes a link only if that line was read.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use pulldown_cmark::{Event, LinkType, Tag};
use regex::{Captures, Regex};

use super::{Conversation, Turn, repos};
use crate::markdown::{code, compile, in_address, link, outside, parser};
use crate::{Context, Text, text};

const MAX_REMARKS: usize = 8;

impl Conversation {
    /// Empty if the cards say it all.
    pub(super) fn answer(&self, turn: &Turn, context: &Context) -> Text {
        let said = match self.main.last_words().trim() {
            "" if turn.proposals.is_empty() => text!(answer_empty),
            said => Text::Markdown(self.with_links(&with_hosts(said, context), context)),
        };
        let more = turn.remarks.len().checked_sub(MAX_REMARKS + 1);
        let more = more.map(|more| text!(answer_more_remarks, count = more + 1));
        let remarks = turn.remarks.iter().take(MAX_REMARKS).cloned().chain(more).map(Text::quote);
        // They come first, where no fence that the model has left open can swallow them.
        Text::paragraphs(remarks.chain([said]))
    }

    fn with_links(&self, markdown: &str, context: &Context) -> String {
        static CITATION: LazyLock<Regex> = LazyLock::new(|| {
            compile(
                r"`([^`\n]+?):([0-9]+)(?:-[0-9]+)?`|`[^`\n]*`|([A-Za-z0-9_./:-]+?):([0-9]+)(?:-[0-9]+)?",
            )
        });
        let is_spared =
            |event: &Event| matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::Link { .. }));
        let spared = parser(markdown).into_offset_iter().filter(|(event, _)| is_spared(event));
        let linked = |found: &Captures| {
            let (place, line) = (found.get(1).or(found.get(3))?, found.get(2).or(found.get(4))?);
            let url = self.address_of(place.as_str(), line.as_str().parse().ok()?, context)?;
            Some(link(found[0].trim_matches('`'), &url))
        };
        outside(markdown, spared.map(|(_, range)| range), |prose| {
            CITATION
                .replace_all(prose, |found: &Captures| linked(found).unwrap_or(found[0].into()))
                .into()
        })
    }

    /// `place` is a path, with its repository or, if no other has that file, without.
    fn address_of(&self, place: &str, line: u64, context: &Context) -> Option<String> {
        let mut files = self.seen.iter().rev().filter(|file| {
            let before = place.strip_suffix(&file.path);
            let repo = before.and_then(|it| it.strip_suffix([':', '/']));
            before == Some("")
                || repo.is_some_and(|it| format!("/{}", file.repo).ends_with(&format!("/{it}")))
        });
        let file = files.clone().find(|file| (1..=file.lines).contains(&line))?;
        let repo = repos(context).into_iter().find(|it| it.repo.name == file.repo)?;
        let home = repo.code_url.as_ref().filter(|_| files.all(|other| other.repo == file.repo))?;
        Some(format!("{home}/{}/{}#L{line}", file.commit, in_address(&file.path)))
    }
}

/// A fooled model could hide an address, and what it has read, behind harmless words. So a link to
/// anywhere but the team's own services shows where it leads.
fn with_hosts(markdown: &str, context: &Context) -> String {
    let forges = repos(context).into_iter().filter_map(|it| host_of(it.code_url.as_ref()?));
    let known = Vec::from_iter(forges.chain(["www.notion.so", "app.notion.com", "www.figma.com"]));
    let hidden = parser(markdown).into_offset_iter().filter_map(|(event, range)| match event {
        Event::Start(
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
        ) if link_type != LinkType::Autolink => {
            let host = host_of(&dest_url).filter(|host| !known.contains(host))?;
            // The range of `[label][]` stops before its empty brackets.
            let end = range.end + if link_type == LinkType::Collapsed { 2 } else { 0 };
            Some((end, format!(" ({})", code(host))))
        }
        _ => None,
    });
    let mut shown = markdown.to_owned();
    for (end, host) in BTreeMap::from_iter(hidden).into_iter().rev() {
        shown.insert_str(shown.floor_char_boundary(end), &host);
    }
    shown
}

fn host_of(url: &str) -> Option<&str> {
    url.split_once("://")?.1.trim_start_matches('/').split(['/', '?', '#']).next()
}
