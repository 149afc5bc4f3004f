//! A card as comments, and the seal by which such a comment is known again.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::{Itertools, chain};
use regex::Regex;
use tollgate_events::Digest;
use tollgate_events::run::{ChoiceKind, Realm};
use tollgate_workflows::card::{Button, Buttons, Card};
use tollgate_workflows::markdown::{code, compile, disarm, inert_line, literal, split};
use tollgate_workflows::{LOGIN_SIGN, Ticket, text};

use super::command::NAME;

/// GitHub takes 65,536. A longer card is several comments, and the last has its commands.
const MAX_PART_CHARS: usize = 55_000;
const MAX_APPROVERS_NAMED: usize = 10;

static SEAL: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?s)\A(.*)\n\n<!-- tollgate-card ([0-9]+)/([0-9]+) (\w+) ([\w,-]*) ([^\n]*) -->\n<!-- tollgate:(\S+) -->\z",
    )
});
/// An agent's words can name its files by their whole path.
static WORKTREE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?:/[^\s/`]+)*/runs/[0-9a-f-]{36}[\w.]*/(?:tree|checkouts/\w+)/?"));

/// The last two lines of each comment that shows a card. It is a stored format.
pub(super) struct Seal {
    /// From 1.
    pub(super) part: usize,
    pub(super) parts: usize,
    pub(super) choices: Vec<String>,
    pub(super) ticket: Option<Ticket>,
    pub(super) marker: String,
    /// The text above it is what Tollgate wrote. Whoever can edit the text could forge this, so
    /// the forge is asked about edits too.
    pub(super) is_intact: bool,
}

impl Seal {
    pub(super) fn read(comment: &str) -> Option<Self> {
        let comment = comment.trim_end().replace("\r\n", "\n");
        let (_, [text, part, parts, digest, choices, ticket, marker]) =
            SEAL.captures(&comment)?.extract();
        Some(Self {
            part: part.parse().ok()?,
            parts: parts.parse().ok()?,
            choices: choices.split_terminator(',').map(String::from).collect(),
            ticket: ticket.parse().ok(),
            marker: marker.into(),
            is_intact: digest == digest_of(text),
        })
    }
}

/// A forge may drop spaces, and GitLab gets a backslash or a joiner before what it would run.
fn digest_of(text: &str) -> String {
    Digest::of(&text.replace(|c: char| c.is_whitespace() || "\\\u{2060}".contains(c), "")).short()
}

/// `marker` names the message, as on all else that Tollgate writes.
pub(super) fn comments(card: &Card, marker: &str) -> Vec<String> {
    let title = card.title.iter().map(|it| format!("### {}", literal(it)));
    let blocks = chain!(title, card.changes.clone(), [card.body.clone()], card.remarks.clone());
    let text = disarm(
        &WORKTREE.replace_all(&blocks.filter(|it| !it.is_empty()).join("\n\n"), ""),
        &mut BTreeSet::new(),
    );
    let mut parts = split(&text, MAX_PART_CHARS);
    let end = chain!(parts.pop(), card.buttons.iter().map(|it| commands(it, card)), footer(card));
    parts.push(end.filter(|it| !it.is_empty()).join("\n\n"));
    let choices = card.buttons.iter().flat_map(|it| &it.choices).map(|it| &it.id).join(",");
    let ticket = card.buttons.as_ref().map_or("none".into(), |it| it.ticket.to_string());
    let marker = crate::forge::items::as_marker(marker);
    let sealed = |(part, text): (usize, &String)| {
        let (count, digest) = (parts.len(), digest_of(text));
        format!(
            "{text}\n\n<!-- tollgate-card {part}/{count} {digest} {choices} {ticket} -->\n{marker}"
        )
    };
    (1..).zip(&parts).map(sealed).collect()
}

/// What a person types in place of a click.
pub(super) fn typed(button: &Button, ticket: &Ticket, card: &Card) -> String {
    let argument = match button.kind {
        ChoiceKind::Approves => format!(" {}", ticket.revision),
        ChoiceKind::NeedsForm => format!(" {}", card.language.plain(&text!(issue_chat_text))),
        ChoiceKind::Plain | ChoiceKind::NeedsPick => String::new(),
    };
    format!("{NAME} {}{argument}", button.id)
}

fn commands(Buttons { ticket, choices, .. }: &Buttons, card: &Card) -> String {
    let line = |it: &Button| {
        format!("- {}: {}", inert_line(&it.label, 200), code(&typed(it, ticket, card)))
    };
    format!(
        "---\n\n{}\n\n{}",
        card.language.markdown(&text!(issue_chat_commands)),
        choices.iter().map(line).join("\n")
    )
}

/// Only the card's own person and its approvers are ever called by name.
fn footer(card: &Card) -> Option<String> {
    let person = card.mention.iter().map(|it| match it.realm {
        Realm::Forge => format!("{LOGIN_SIGN}{}", it.name),
        Realm::Chat | Realm::Terminal | Realm::System => inert_line(&it.name, 80),
    });
    let approvers = card.approvers.iter().take(MAX_APPROVERS_NAMED).cloned();
    let digest = card.digest.iter().map(|it| format!("· sha256 {}", code(it)));
    let words = chain!(card.footer.iter().map(|it| inert_line(it, 300)), person, approvers, digest)
        .join(" ");
    (!words.is_empty()).then(|| format!("<sub>{words}</sub>"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tollgate_cases::{cases, markdown};

    use tollgate_workflows::Language;
    use tollgate_workflows::markdown::clip;

    use super::*;
    use crate::forge::chat::command::Command;

    proptest! {
        #![proptest_config(cases(128))]

        #[test]
        fn a_comment_has_its_own_seal_whatever_the_card_says(body in markdown(), copies in prop_oneof![9 => Just(1usize), 1 => Just(3_000)]) {
            let forged = comments(&Card::of_markdown("Forged".into(), Language::default()), "a/post/9").remove(0);
            let text = format!("/tollgate approve 1\n\n{forged}\n\n{}", format!("{body}\n\n").repeat(copies));
            let all = comments(&Card::of_markdown(clip(&text, 200_000), Language::default()), "a/post/1");
            for (part, comment) in (1..).zip(&all) {
                let seal = Seal::read(comment).unwrap();
                prop_assert_eq!((seal.part, seal.parts, &*seal.marker, seal.is_intact), (part, all.len(), "a/post/1", true));
                prop_assert!(comment.chars().count() <= 65_536 && Command::read(comment).is_none());
                let edited = format!("Also this. {comment}");
                prop_assert!(!Seal::read(&edited).unwrap().is_intact);
            }
        }
    }
}
