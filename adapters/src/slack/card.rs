//! A card as a message, within Slack's limits.

use itertools::Itertools;
use serde_json::{Value, json};
use tollgate_events::Digest;
use tollgate_events::run::{ChoiceKind, Pick, Realm};
use tollgate_workflows::card::{Button, Buttons, Card};
use tollgate_workflows::markdown::{clip, unescaped};
use tollgate_workflows::{CANCEL, Language, Text, text};

use super::rich_text;

/// The sizes at which a card is tried, in bytes of JSON for all its blocks. Slack states no such
/// limit. It has refused near 13,200 and below, and may count bytes, of which Korean takes three
/// a character.
pub(super) const SIZES: [usize; 3] = [12_000, 6_000, 3_000];
/// Room for a block of our own short words, and for a block's id.
const NOTE_BYTES: usize = 400;

const MAX_APPROVERS_NAMED: usize = 15;

/// The action id of the menu, and the id of the block that holds it.
pub(super) const PICK: &str = "pick";

pub(super) struct Message {
    /// For notifications.
    pub(super) text: String,
    pub(super) blocks: Vec<Value>,
    /// The whole text, if the blocks hold only its beginning.
    pub(super) file: Option<File>,
}

pub(super) struct File {
    pub(super) name: String,
    pub(super) content: String,
    pub(super) language: Language,
}

/// The title, the buttons and the footer are always whole. The text gets the rest of `max_bytes`.
pub(super) fn message(card: &Card, max_bytes: usize) -> Message {
    let mut blocks = Vec::from_iter(
        card.title.iter().map(|title| json!({ "type": "header", "text": plain(title, 150) })),
    );
    let end = end(card);
    let frame: usize = blocks.iter().chain(&end).map(size).sum();
    let mut room = max_bytes.saturating_sub(frame + NOTE_BYTES);
    let quoted = |remark: &String| format!("> {}", remark.replace('\n', "\n> "));
    let remarks = card.remarks.iter().map(quoted).join("\n\n");
    let parts = [card.changes.as_deref().unwrap_or_default(), remarks.as_str(), &card.body];
    let mut file = None;
    for part in parts {
        let pieces = rich_text::pieces(part);
        let (block, whole) = fitted(&pieces, room);
        room = room.saturating_sub(block.as_ref().map_or(0, size));
        blocks.extend(block);
        if !whole {
            let content = format!("{}\n", parts.join("\n\n").trim());
            let name = format!("full-text-{}.md", Digest::of(&content).short());
            let note = label(card.language, &text!(slack_card_too_long, file = &name), 300);
            blocks.push(json!({ "type": "section", "text": note }));
            file = Some(File { name, content, language: card.language });
            break;
        }
    }
    blocks.extend(end);
    let text = card.title.clone().unwrap_or_else(|| unescaped(&card.body));
    Message { text: notification(&text), blocks, file }
}

/// A file's text as messages. Each one's first block has an id that begins with the file's name.
pub(super) fn parts(file: &File, max_bytes: usize) -> Vec<Message> {
    let (mut texts, mut rest) = (Vec::new(), file.content.as_str());
    while !rest.is_empty() {
        let mut text = beginning(rest, max_bytes.saturating_sub(NOTE_BYTES));
        if let Some((lines, _)) = text.rsplit_once('\n').filter(|it| it.0.len() > text.len() / 2) {
            text = text.split_at(lines.len() + 1).0;
        }
        texts.push(text);
        rest = rest.split_at(text.len()).1;
    }
    let part = |(number, text): (usize, &&str)| {
        let title = text!(slack_file_part, file = &file.name, number, count = texts.len());
        let title = file.language.plain(&title);
        let id = format!("{}/{max_bytes}/{number}", file.name);
        let heading = json!({ "type": "section", "block_id": id, "text": plain(&title, 150) });
        let code = rich_text::block(&[rich_text::verbatim(text)]);
        Message { text: title, blocks: vec![heading, code], file: None }
    };
    (1..).zip(&texts).map(part).collect()
}

/// As much of the text as takes `max_bytes` in JSON, but at least one character.
pub(super) fn beginning(text: &str, max_bytes: usize) -> &str {
    let mut bytes = 0;
    let over = text.char_indices().find(|(at, character)| {
        bytes += match character {
            '"' | '\\' | '\n' | '\t' => 2,
            ..' ' => 6,
            _ => character.len_utf8(),
        };
        bytes > max_bytes && *at > 0
    });
    over.map_or(text, |(at, _)| text.split_at(at).0)
}

/// The blocks that follow the text: the menu, the buttons, and the footer with the digest last.
fn end(card: &Card) -> Vec<Value> {
    let mut blocks = Vec::from_iter(card.buttons.as_ref().and_then(|buttons| menu(&buttons.picks)));
    blocks.extend(card.buttons.iter().map(buttons));
    let footer = card.footer.iter().map(|footer| plain(footer, 400));
    let mention = card.mention.iter().map(|person| match person.realm {
        Realm::Chat => pings(&format!("<@{}>", escape(&person.id))),
        Realm::System | Realm::Forge => plain(&person.name, 100),
        Realm::Terminal => {
            label(card.language, &text!(slack_person_at_terminal, name = &person.name), 100)
        }
    });
    let approver = |id: &String| {
        format!("<{}{}>", if id.starts_with('S') { "!subteam^" } else { "@" }, escape(id))
    };
    let approvers: Vec<_> = card.approvers.iter().take(MAX_APPROVERS_NAMED).map(approver).collect();
    let approvers = (!approvers.is_empty()).then(|| pings(&approvers.join(" ")));
    let digest = card.digest.iter().map(|digest| plain(&format!("sha256 {digest}"), 100));
    let footer: Vec<_> = footer.chain(mention).chain(approvers).chain(digest).collect();
    blocks.extend((!footer.is_empty()).then(|| json!({ "type": "context", "elements": footer })));
    blocks
}

/// A block of as many pieces as fit, and whether that is all of them.
fn fitted(pieces: &[Value], room: usize) -> (Option<Value>, bool) {
    let counts: Vec<_> = (1..=pieces.len()).collect();
    let count = counts.partition_point(|count| size(&rich_text::block(&pieces[..*count])) <= room);
    ((count > 0).then(|| rich_text::block(&pieces[..count])), count == pieces.len())
}

fn menu(picks: &[Pick]) -> Option<Value> {
    let options: Vec<_> = picks.iter().map(|pick| option(&pick.label, &pick.value)).collect();
    let select = json!({ "type": "static_select", "action_id": PICK, "initial_option": options.first()?, "options": options });
    Some(json!({ "type": "actions", "block_id": PICK, "elements": [select] }))
}

fn buttons(Buttons { ticket, choices, .. }: &Buttons) -> Value {
    let button = |Button { id, label, kind }: &Button| {
        let mut button = json!({ "type": "button", "action_id": id, "text": plain(label, 75), "value": ticket.to_string() });
        if *kind == ChoiceKind::Approves || id == CANCEL {
            button["style"] = json!(if id == CANCEL { "danger" } else { "primary" });
        }
        button
    };
    json!({ "type": "actions", "elements": choices.iter().map(button).collect::<Value>() })
}

fn pings(text: &str) -> Value {
    json!({ "type": "mrkdwn", "text": text, "verbatim": true })
}

pub(super) fn option(label: &str, value: &str) -> Value {
    json!({ "text": plain(label, 75), "value": value })
}

pub(super) fn plain(text: &str, max_chars: usize) -> Value {
    json!({ "type": "plain_text", "text": clip(text, max_chars), "emoji": false })
}

/// A [`plain`] object for a message of the catalogue.
pub(super) fn label(language: Language, text: &Text, max_chars: usize) -> Value {
    plain(&language.plain(text), max_chars)
}

/// A message's `text`, which is shown only where its blocks are not.
pub(super) fn notification(text: &str) -> String {
    escape(&clip(text, 300))
}

/// For the places where Slack reads `<…>` as a mention or a link.
pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(super) fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}
