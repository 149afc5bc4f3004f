//! Who a message notifies.

use std::collections::BTreeSet;

use serde_json::Value;

use super::string;

pub(super) const BROADCASTS: [&str; 3] = ["here", "channel", "everyone"];

pub(crate) fn pings(text: &str, link_names: bool, blocks: &[Value]) -> Vec<String> {
    let mut found = BTreeSet::new();
    in_text(text, link_names, &mut found);
    blocks.iter().for_each(|block| in_node(block, &mut found));
    found.into_iter().map(String::from).collect()
}

fn in_node<'a>(node: &'a Value, found: &mut BTreeSet<&'a str>) {
    match (node, string(&node["type"])) {
        (_, "mrkdwn") => in_text(string(&node["text"]), node["verbatim"] != true, found),
        // Slack does not say what pings in a markdown block, so assume the worst.
        (_, "markdown") => in_text(string(&node["text"]), true, found),
        (_, "user") => found.extend(node["user_id"].as_str()),
        (_, "usergroup") => found.extend(node["usergroup_id"].as_str()),
        (_, "broadcast") => found.extend(node["range"].as_str()),
        (Value::Array(items), _) => items.iter().for_each(|item| in_node(item, found)),
        (Value::Object(fields), _) => fields.values().for_each(|field| in_node(field, found)),
        _ => {}
    }
}

fn in_text<'a>(text: &'a str, bare_names_ping: bool, found: &mut BTreeSet<&'a str>) {
    for (inside, _) in text.split('<').skip(1).filter_map(|rest| rest.split_once('>')) {
        let target = inside.split('|').next().unwrap_or_default();
        found.extend(target.strip_prefix('@').or(target.strip_prefix("!subteam^")));
        found.extend(target.strip_prefix('!').filter(|name| BROADCASTS.contains(name)));
    }
    if bare_names_ping {
        let is_word = |c: char| c.is_ascii_alphanumeric();
        for (before, after) in text.split('@').zip(text.split('@').skip(1)) {
            let name = after.split(|c| !is_word(c)).next().unwrap_or_default();
            if !before.ends_with(is_word) && BROADCASTS.contains(&name) {
                found.insert(name);
            }
        }
    }
}
