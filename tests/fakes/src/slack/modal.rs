//! A modal that the product opened, and what its inputs hold.

use serde_json::{Value, json};

use super::blocks::{self, Choice};
use super::{APP_ID, BOT_ID, TEAM};

#[derive(Clone, Debug)]
pub struct Modal {
    pub id: String,
    pub title: String,
    pub callback_id: String,
    /// The view as Slack hands it back.
    pub view: Value,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub block_id: String,
    pub label: String,
    pub optional: bool,
    /// The initial text, or the value of the initial option.
    pub initial: Option<String>,
    /// Empty unless this is a select.
    pub options: Vec<Choice>,
}

impl Modal {
    /// Checks a view, and adds what Slack adds to it.
    pub(super) fn new(id: &str, mut view: Value) -> Result<Self, String> {
        blocks::check_view(&view)?;
        if let Some(blocks) = view["blocks"].as_array_mut() {
            blocks::fill_ids(blocks);
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (title, callback_id) = (text(&view["title"]["text"]), text(&view["callback_id"]));
        for (key, value) in [
            ("id", json!(id)),
            ("root_view_id", json!(id)),
            ("team_id", json!(TEAM)),
            ("app_id", json!(APP_ID)),
            ("bot_id", json!(BOT_ID)),
            ("hash", json!(format!("hash.{id}"))),
            ("state", json!({"values": {}})),
            ("callback_id", json!(callback_id)),
            ("private_metadata", json!(text(&view["private_metadata"]))),
        ] {
            view[key] = value;
        }
        Ok(Self { id: id.into(), title, callback_id, view })
    }

    pub fn blocks(&self) -> &[Value] {
        blocks::list(&self.view["blocks"])
    }

    /// The text of its blocks, labels and hints included.
    pub fn text(&self) -> String {
        blocks::text(self.blocks())
    }

    pub fn inputs(&self) -> Vec<Input> {
        let input = |control: blocks::Control| Input {
            block_id: control.block_id().into(),
            label: control.block["label"]["text"].as_str().unwrap_or_default().into(),
            optional: control.block["optional"] == true,
            initial: control.initial().map(String::from),
            options: control.select().map(|select| select.options).unwrap_or_default(),
        };
        let controls = blocks::controls(self.blocks()).into_iter();
        controls.filter(|control| control.block["type"] == "input").map(input).collect()
    }

    #[track_caller]
    pub fn input(&self, block_id: &str) -> Input {
        let Some(input) = self.inputs().into_iter().find(|input| input.block_id == block_id) else {
            panic!("no input `{block_id}` among {:?}", self.inputs());
        };
        input
    }
}
