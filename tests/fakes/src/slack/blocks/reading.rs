//! Blocks as the text that a person reads, a line for each piece. Mentions and labelled links keep
//! mrkdwn's form (`<@U1>`, `<url|label>`) whichever kind of block they came in.

use serde_json::Value;

use super::{list, string};

pub(crate) fn text(blocks: &[Value]) -> String {
    lines(blocks)
}

pub(crate) fn unescape(mrkdwn: &str) -> String {
    mrkdwn.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn lines<'a>(nodes: impl IntoIterator<Item = &'a Value>) -> String {
    let lines: Vec<_> = nodes.into_iter().map(read).filter(|line| !line.is_empty()).collect();
    lines.join("\n")
}

fn read(node: &Value) -> String {
    let field = |key| string(&node[key]);
    match field("type") {
        _ if node.is_array() => lines(list(node)),
        _ if !node.is_object() => String::new(),
        "mrkdwn" | "plain_text" => unescape(field("text")),
        "text" | "markdown" => field("text").into(),
        "link" if field("text").is_empty() => field("url").into(),
        "link" => format!("<{}|{}>", field("url"), field("text")),
        "user" => format!("<@{}>", field("user_id")),
        "usergroup" => format!("<!subteam^{}>", field("usergroup_id")),
        "channel" => format!("<#{}>", field("channel_id")),
        "broadcast" => format!("<!{}>", field("range")),
        "emoji" => format!(":{}:", field("name")),
        "rich_text_section" | "rich_text_quote" | "rich_text_preformatted" => {
            list(&node["elements"]).iter().map(read).collect()
        }
        _ => lines(
            ["label", "text", "fields", "elements", "accessory", "hint"].map(|key| &node[key]),
        ),
    }
}
