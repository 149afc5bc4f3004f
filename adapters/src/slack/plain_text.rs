//! What a message shows, as plain text: its own text, its blocks and its attachments.
//!
//! Names are looked up later and all at once. Until then a person is an id between two NULs.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use serde_json::Value;
use tollgate_workflows::markdown::compile;

use super::card::unescape;
use super::people::People;
use crate::json::{items, text};

const AROUND_ID: char = '\0';

pub(super) fn person(id: &str) -> String {
    format!("{AROUND_ID}{}{AROUND_ID}", id.replace(AROUND_ID, ""))
}

pub(super) fn people_in(content: &str) -> impl Iterator<Item = String> {
    content.split(AROUND_ID).skip(1).step_by(2).map(String::from)
}

/// Someone without a name keeps their id, so that a model can still tell people apart.
pub(super) fn named(content: &str, people: &People) -> String {
    let parts = content.split(AROUND_ID).enumerate();
    let name = |id: &str| people.name(id).unwrap_or_else(|| id.into());
    parts.map(|(at, part)| if at % 2 == 1 { name(part) } else { part.into() }).collect()
}

pub(super) fn plain(value: &Value) -> String {
    text(value).replace(AROUND_ID, "")
}

/// Slack's markup, with what is in angle brackets spelt out.
pub(super) fn markup(written: &str) -> String {
    static BRACKETED: LazyLock<Regex> =
        LazyLock::new(|| compile(r"<([@#!]|[A-Za-z][A-Za-z0-9+.-]*:)([^<>|]*)(?:\|([^<>]*))?>"));
    let spelt = |found: &Captures| {
        let (target, label) = (&found[2], found.get(3).map(|label| label.as_str()));
        match (&found[1], label) {
            ("@", _) => format!("@{}", person(target)),
            ("#", _) => format!("#{}", label.filter(|it| !it.is_empty()).unwrap_or(target)),
            ("!", Some(label)) => label.into(),
            ("!", None) => format!("@{}", target.trim_start_matches("subteam^")),
            (scheme, _) => link(label.unwrap_or_default(), &format!("{scheme}{target}")),
        }
    };
    unescape(&BRACKETED.replace_all(&written.replace(AROUND_ID, ""), spelt))
}

pub(super) fn message(message: &Value, is_own: bool) -> String {
    let (written, blocks) = (markup(text(&message["text"])), items(&message["blocks"]));
    let shown = lines(blocks);
    // What a person types comes in both forms. Our own `text` is only a card's beginning.
    let is_typed = message["bot_id"].is_null() && blocks.iter().all(|it| it["type"] == "rich_text");
    if shown.is_empty() || (is_typed && !written.is_empty()) {
        written
    } else if is_own || shown.contains(&written) {
        shown
    } else {
        format!("{written}\n{shown}")
    }
}

/// An alert's details, a link's preview or a forwarded message.
pub(super) fn attachment(it: &Value) -> String {
    let marked = |key: &str| markup(text(&it[key]));
    let field = |field: &Value| {
        format!("{}: {}", markup(text(&field["title"])), markup(text(&field["value"])))
    };
    let forwarded = items(&it["message_blocks"]).iter().map(|it| &it["message"]["blocks"]);
    let body = match marked("text") {
        body if body.is_empty() => joined(forwarded.map(|blocks| lines(items(blocks))), "\n"),
        body => body,
    };
    let parts = [marked("pretext"), link(&marked("title"), &plain(&it["title_link"])), body];
    let parts = parts.into_iter().chain(items(&it["fields"]).iter().map(field));
    let said = joined(parts.chain([lines(items(&it["blocks"])), plain(&it["image_url"])]), "\n");
    let said = if said.is_empty() { marked("fallback") } else { said };
    let source = Some(plain(&it["from_url"])).filter(|url| !said.contains(url));
    let buttons = items(&it["actions"]).iter().map(shown);
    let all = [said, marked("footer")].into_iter().chain(buttons).chain(source);
    let author = match (plain(&it["author_name"]), it["author_id"].as_str()) {
        (name, Some(id)) if name.is_empty() => person(id),
        (name, _) => name,
    };
    joined([author, joined(all, "\n")], ": ")
}

fn link(label: &str, address: &str) -> String {
    let typed = ["http://", "mailto:", "tel:"].iter().find_map(|it| address.strip_prefix(it));
    match typed == Some(label) {
        // Slack makes a link of anything like `main.rs`.
        true if !label.contains('/') => label.into(),
        true => address.into(),
        false if label.is_empty() || label == address => address.into(),
        false if address.is_empty() => label.into(),
        false => format!("{label} ({address})"),
    }
}

fn lines(nodes: &[Value]) -> String {
    joined(nodes.iter().map(|node| shown(node).trim_end().to_owned()), "\n")
}

fn joined(parts: impl IntoIterator<Item = String>, between: &str) -> String {
    parts.into_iter().filter(|part| !part.trim().is_empty()).join(between)
}

/// A block, or any part of one. Of a kind that is not known, whatever text it holds.
fn shown(node: &Value) -> String {
    let elements = items(&node["elements"]);
    let inline = || String::from_iter(elements.iter().map(shown));
    match text(&node["type"]) {
        _ if node.is_string() => plain(node),
        _ if !node.is_object() => String::new(),
        "mrkdwn" => markup(text(&node["text"])),
        "text" if node["style"]["code"] == true => format!("`{}`", plain(&node["text"])),
        "link" => link(&plain(&node["text"]), &plain(&node["url"])),
        "user" => format!("@{}", person(text(&node["user_id"]))),
        "usergroup" => format!("@{}", plain(&node["usergroup_id"])),
        "channel" => format!("#{}", plain(&node["channel_id"])),
        "broadcast" => format!("@{}", plain(&node["range"])),
        "emoji" => format!(":{}:", plain(&node["name"])),
        "date" => plain(&node["fallback"]),
        "rich_text_section" => inline(),
        "rich_text_quote" => format!("> {}", inline().replace('\n', "\n> ")),
        "rich_text_preformatted" => format!("```\n{}\n```", inline()),
        "rich_text_list" => {
            let indent = "  ".repeat(node["indent"].as_u64().unwrap_or(0).min(8) as usize);
            let before = node["offset"].as_u64().unwrap_or(0);
            let item = |(number, item): (u64, &Value)| match node["style"] == "ordered" {
                true => format!("{indent}{}. {}", before.saturating_add(number), shown(item)),
                false => format!("{indent}- {}", shown(item)),
            };
            joined((1..).zip(elements).map(item), "\n")
        }
        "button" => format!("[button: {}]", link(&shown(&node["text"]), &plain(&node["url"]))),
        "image" => {
            format!("[image: {}]", link(&plain(&node["alt_text"]), &plain(&node["image_url"])))
        }
        "context" | "actions" => joined(elements.iter().map(shown), " "),
        "table" => {
            let row = |row: &Value| items(row).iter().map(shown).join(" | ");
            joined(items(&node["rows"]).iter().map(row), "\n")
        }
        _ if node["text"].is_string() => plain(&node["text"]),
        _ => {
            let title = link(&shown(&node["title"]), &plain(&node["title_url"]));
            let (fields, accessory) = (lines(items(&node["fields"])), shown(&node["accessory"]));
            joined([title, shown(&node["text"]), fields, lines(elements), accessory], "\n")
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(content: String) -> String {
        named(&content, &People::default())
    }

    #[test]
    fn markup_is_spelt_out_and_every_address_is_kept() {
        for (written, plain) in [
            ("<@U1> <#C1|eng> <!here> <!subteam^S1|@ios>", "@U1 #eng @here @ios"),
            ("<https://a.example/?a=1&amp;b=2|the doc>", "the doc (https://a.example/?a=1&b=2)"),
            ("<http://main.rs|main.rs>", "main.rs"),
            ("<http://notion.so/a|notion.so/a>", "http://notion.so/a"),
            ("&lt;@U1&gt; &amp;lt; a\0b", "<@U1> &lt; ab"),
        ] {
            assert_eq!(read(markup(written)), plain);
        }
    }

    #[test]
    fn what_a_person_typed_is_read_once_and_a_bots_blocks_in_full() {
        let section = json!({ "type": "rich_text_section", "elements": [
            { "type": "text", "text": "See " },
            { "type": "link", "text": "this", "url": "https://a.example" },
        ]});
        let list = json!({ "type": "rich_text_list", "style": "ordered", "elements": [section] });
        let mut said =
            json!({ "text": "Hi", "blocks": [{ "type": "rich_text", "elements": [list] }] });
        assert_eq!(message(&said, false), "Hi");
        said["bot_id"] = json!("B1");
        assert_eq!(message(&said, false), "Hi\n1. See this (https://a.example)");
        assert_eq!(message(&said, true), "1. See this (https://a.example)");
    }
}
