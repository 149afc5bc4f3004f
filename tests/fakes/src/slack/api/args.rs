//! A method's arguments, from the query, a form or (for write methods only) a JSON body.

use serde_json::{Value, json};

use super::{Refusal, malformed};
use crate::wire::Request;

/// These ignore a JSON body, and so miss their arguments.
const FORM_ONLY: [&str; 6] = [
    "conversations.history",
    "conversations.info",
    "conversations.replies",
    "files.getUploadURLExternal",
    "usergroups.users.list",
    "users.info",
];

pub(crate) struct Args {
    values: Value,
    form_token: Option<String>,
}

impl Args {
    pub(crate) fn from_json(values: Value) -> Self {
        Self { values, form_token: None }
    }

    pub(super) fn read(method: &str, request: &Request) -> Result<Self, Refusal> {
        let mut args = Self::from_json(json!({}));
        let mut pairs = request.params();
        let content_type = request.header("content-type").split(';').next().unwrap_or_default();
        match content_type {
            _ if request.method != "POST" || request.body.is_empty() => {}
            "application/json" if FORM_ONLY.contains(&method) => {}
            "application/json" => {
                let body = request.json_object();
                args.values = body.ok_or(malformed("invalid_json", "not a JSON object"))?;
            }
            "application/x-www-form-urlencoded" => {
                let form: Vec<(String, String)> = serde_urlencoded::from_bytes(&request.body)
                    .map_err(|error| malformed("invalid_form_data", error.to_string()))?;
                let token = form.iter().find(|(name, _)| name == "token");
                args.form_token = token.map(|(_, token)| token.clone());
                pairs.extend(form);
            }
            other => return Err(malformed("invalid_post_type", format!("Content-Type `{other}`"))),
        }
        for (name, value) in pairs {
            args.values[name] = json!(value);
        }
        Ok(args)
    }

    pub(super) fn form_token(&self) -> Option<&str> {
        self.form_token.as_deref()
    }

    /// `None` when absent or empty.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.values[name].as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn text_or_empty(&self, name: &str) -> Option<&str> {
        self.values[name].as_str()
    }

    pub(super) fn required(&self, name: &str) -> Result<&str, Refusal> {
        let missing = || malformed("invalid_arguments", format!("missing required field: {name}"));
        self.text(name).ok_or_else(missing)
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.values[name] == true
            || self.values[name] == 1
            || matches!(self.text(name), Some("true" | "1"))
    }

    /// A structured argument, which a form carries as JSON text.
    pub(super) fn json(&self, name: &str) -> Result<Option<Value>, Refusal> {
        match &self.values[name] {
            Value::Null => Ok(None),
            Value::String(text) => serde_json::from_str(text)
                .map_err(|error| malformed("invalid_arguments", format!("{name}: {error}"))),
            value => Ok(Some(value.clone())),
        }
    }
}
