//! The elements that a person can work, and the state that Slack reports for them.

use serde_json::{Value, json};

use super::{list, string};

#[derive(Clone, Debug, PartialEq)]
pub struct Select {
    pub block_id: String,
    pub action_id: String,
    pub options: Vec<Choice>,
    /// The value of the initial option.
    pub initial: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub text: String,
    pub value: String,
}

/// A button, select, set of checkboxes or text input, and the block that holds it.
#[derive(Clone, Copy)]
pub(crate) struct Control<'a> {
    pub(crate) block: &'a Value,
    pub(crate) element: &'a Value,
}

fn is_control(element: &Value) -> bool {
    ["button", "static_select", "checkboxes", "plain_text_input"]
        .contains(&string(&element["type"]))
}

pub(crate) fn controls(blocks: &[Value]) -> Vec<Control<'_>> {
    let mut controls = Vec::new();
    for block in blocks {
        let elements =
            list(&block["elements"]).iter().chain([&block["accessory"], &block["element"]]);
        controls
            .extend(elements.filter(|it| is_control(it)).map(|element| Control { block, element }));
    }
    controls
}

/// Gives an id to each block and control that has none, as Slack does.
pub(crate) fn fill_ids(blocks: &mut [Value]) {
    for (position, block) in blocks.iter_mut().filter_map(Value::as_object_mut).enumerate() {
        block.entry("block_id").or_insert(json!(format!("b+{position}")));
        let elements = block.values_mut().flat_map(|field| match field {
            Value::Array(items) => items.as_mut_slice(),
            single => std::slice::from_mut(single),
        });
        for (index, control) in elements.filter(|element| is_control(element)).enumerate() {
            if control.get("action_id").is_none() {
                control["action_id"] = json!(format!("a+{position}.{index}"));
            }
        }
    }
}

impl<'a> Control<'a> {
    pub(crate) fn is(self, kind: &str) -> bool {
        self.element["type"] == kind
    }

    pub(crate) fn block_id(self) -> &'a str {
        string(&self.block["block_id"])
    }

    pub(crate) fn action_id(self) -> &'a str {
        string(&self.element["action_id"])
    }

    pub(crate) fn initial(self) -> Option<&'a str> {
        self.element["initial_value"].as_str().or(self.element["initial_option"]["value"].as_str())
    }

    pub(crate) fn select(self) -> Option<Select> {
        let choice = |option: &Value| Choice {
            text: string(&option["text"]["text"]).into(),
            value: string(&option["value"]).into(),
        };
        self.is("static_select").then(|| Select {
            block_id: self.block_id().into(),
            action_id: self.action_id().into(),
            options: list(&self.element["options"]).iter().map(choice).collect(),
            initial: self.initial().map(String::from),
        })
    }

    /// Its entry in `state.values` when it holds `value`, or why the client would not allow that.
    pub(crate) fn state(self, value: Option<&str>) -> Result<Value, String> {
        let id = self.block_id();
        if self.is("static_select") || self.is("checkboxes") {
            let find = |value| {
                let mut options = list(&self.element["options"]).iter();
                let option = options.find(|option| option["value"] == value);
                option.ok_or(format!("`{id}` has no option with the value `{value}`"))
            };
            let selected = value.map(find).transpose()?;
            return Ok(match self.is("checkboxes") {
                true => json!({"type": "checkboxes", "selected_options": Vec::from_iter(selected)}),
                false => json!({"type": "static_select", "selected_option": selected}),
            });
        }
        let bound = |key: &str, default| self.element[key].as_u64().unwrap_or(default);
        let allowed = bound("min_length", 0)..=bound("max_length", 3000);
        if let Some(text) = value {
            if !allowed.contains(&(text.chars().count() as u64)) {
                return Err(format!("`{id}` takes {allowed:?} characters"));
            }
            if text.contains('\n') && self.element["multiline"] != true {
                return Err(format!("`{id}` takes a single line"));
            }
        }
        Ok(json!({"type": "plain_text_input", "value": value}))
    }
}
