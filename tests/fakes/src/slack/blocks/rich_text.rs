//! The rules for what a rich_text block holds.

use super::node::{Checked, Node};

const ANY: usize = usize::MAX;

pub(super) fn container(node: Node) -> Checked {
    match node.kind() {
        "rich_text_section" => section(node),
        "rich_text_list" => {
            node.only("type elements style indent offset border")?;
            node.at("style").one_of(&["bullet", "ordered"])?;
            node.optional("indent", |indent| indent.integer(0..=8))?;
            node.optional("offset", |offset| offset.integer(0..=u64::MAX))?;
            node.at("elements").each(1..=ANY, section)
        }
        "rich_text_quote" => {
            node.only("type elements border")?;
            node.at("elements").each(1..=ANY, inline)
        }
        "rich_text_preformatted" => {
            node.only("type elements border language")?;
            node.at("elements").each(1..=ANY, |element| {
                element.at("type").one_of(&["text", "link"])?;
                inline(element)
            })
        }
        _ => node.unsupported(),
    }
}

fn section(node: Node) -> Checked {
    node.at("type").one_of(&["rich_text_section"])?;
    node.only("type elements")?;
    node.at("elements").each(1..=ANY, inline)
}

fn inline(node: Node) -> Checked {
    node.optional("style", |style| {
        let styles = "bold italic strike code underline";
        style.only(styles)?;
        style.flags(styles)
    })?;
    match node.kind() {
        "text" => {
            node.only("type style text")?;
            node.at("text").string(1..=ANY)
        }
        "link" => {
            node.only("type style url text unsafe")?;
            node.optional("text", |text| text.string(1..=ANY))?;
            node.at("url").string(1..=3000)
        }
        "user" => {
            node.only("type style user_id")?;
            node.at("user_id").string(1..=ANY)
        }
        "usergroup" => {
            node.only("type style usergroup_id")?;
            node.at("usergroup_id").string(1..=ANY)
        }
        "channel" => {
            node.only("type style channel_id")?;
            node.at("channel_id").string(1..=ANY)
        }
        "emoji" => {
            node.only("type name unicode")?;
            node.at("name").string(1..=ANY)
        }
        "broadcast" => {
            node.only("type style range")?;
            node.at("range").one_of(&super::pings::BROADCASTS)
        }
        _ => node.unsupported(),
    }
}
