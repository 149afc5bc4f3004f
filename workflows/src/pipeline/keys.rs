//! How the keys of a template are described. The check, the run and the JSON Schema all read this.

use std::time::Duration;

use serde_json::{Value, json};

use super::expression::{has_placeholder, sole_placeholder};
use crate::markdown::clip;
use crate::{Text, english, text};

const MAX_SPAN: Duration = Duration::from_hours(366 * 24);

#[derive(Clone, Copy)]
pub(super) struct Key {
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    pub(super) is_required: bool,
    /// Otherwise it is taken as written, so that no value of a run can get into it.
    pub(super) takes_placeholders: bool,
    pub(super) about: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Any,
    Text,
    /// Lower-case letters, digits and `_`.
    Name,
    /// One name, or a list of them.
    Names,
    Texts,
    Table,
    List,
    Flag,
    /// From 1 up to this.
    Count(u64),
    Span,
    Expression,
    OneOf(&'static [&'static str]),
}

/// A key that is taken as written.
pub(super) const fn fixed(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { name, shape, is_required: false, takes_placeholders: false, about }
}

/// A key whose placeholders are filled.
pub(super) const fn filled(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { takes_placeholders: true, ..fixed(name, shape, about) }
}

impl Key {
    pub(super) const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// Its shape is known only once it has been filled.
    pub(super) fn is_open(&self, value: &Value) -> bool {
        self.takes_placeholders && value.as_str().is_some_and(has_placeholder)
    }

    /// A value after its placeholders have been filled, in the key's shape.
    pub(super) fn fit(&self, value: Value) -> Result<Value, Text> {
        let value = match (self.shape, value) {
            (Shape::Text, value) if !value.is_string() => text_of(&value).into(),
            (Shape::Texts, Value::Array(items)) => items.iter().map(text_of).collect(),
            (Shape::Count(_), Value::String(text)) => {
                text.trim().parse::<u64>().map_or(text.into(), Value::from)
            }
            (_, value) => value,
        };
        self.check(&value).map(|()| value)
    }

    pub(super) fn check(&self, value: &Value) -> Result<(), Text> {
        let text = value.as_str();
        let all =
            |test: fn(&Value) -> bool| value.as_array().is_some_and(|all| all.iter().all(test));
        let is_a_name = |value: &Value| value.as_str().is_some_and(is_name);
        let shown = || (Text::code(self.name), clip(&value.to_string(), 60));
        let (fits, wanted) = match self.shape {
            Shape::Any => return Ok(()),
            Shape::Text | Shape::Expression => (text.is_some(), text!(shape_text)),
            Shape::Name => (is_a_name(value), text!(shape_name)),
            Shape::Names => (is_a_name(value) || all(is_a_name), text!(shape_names)),
            Shape::Texts => (all(Value::is_string), text!(shape_texts)),
            Shape::Table => (value.is_object(), text!(shape_table)),
            Shape::List => (value.is_array(), text!(shape_list)),
            Shape::Flag => (value.is_boolean(), text!(shape_flag)),
            Shape::Count(max) => (
                value.as_u64().is_some_and(|count| (1..=max).contains(&count)),
                if max == u64::MAX { text!(shape_count) } else { text!(shape_count_up_to, max) },
            ),
            Shape::Span => (span(value).is_some(), text!(shape_span)),
            Shape::OneOf(options) if text.is_some_and(|text| options.contains(&text)) => {
                return Ok(());
            }
            Shape::OneOf(options) => {
                let (key, value) = shown();
                let hint = text.map(|text| hint(text, options));
                return Err(text!(pipeline_no_option, key, value).and(hint));
            }
        };
        if fits {
            return Ok(());
        }
        let (key, value) = shown();
        Err(text!(pipeline_wrong_shape, key, wanted, value))
    }

    pub(super) fn schema(&self) -> Value {
        let name = json!({ "type": "string", "pattern": "^[a-z][a-z0-9_]{0,39}$" });
        let mut schema = match self.shape {
            Shape::Any => json!({}),
            Shape::Text | Shape::Expression | Shape::Span => json!({ "type": "string" }),
            Shape::Name => name,
            Shape::Names => json!({ "anyOf": [name, { "type": "array", "items": name }] }),
            Shape::Texts => json!({ "type": "array", "items": { "type": "string" } }),
            Shape::Table => json!({ "type": "object" }),
            Shape::List => json!({ "type": "array" }),
            Shape::Flag => json!({ "type": "boolean" }),
            Shape::Count(u64::MAX) => json!({ "type": "integer", "minimum": 1 }),
            Shape::Count(max) => json!({ "type": "integer", "minimum": 1, "maximum": max }),
            Shape::OneOf(options) => json!({ "enum": options }),
        };
        if self.takes_placeholders && !matches!(self.shape, Shape::Any | Shape::Text | Shape::Span)
        {
            schema = json!({ "anyOf": [schema, { "type": "string", "pattern": "\\{[{%]" }] });
        }
        schema["description"] = self.about.into();
        schema
    }

    /// A list or a table can only come out of a text that is a single placeholder.
    pub(super) fn needs_sole_placeholder(&self, value: &Value) -> bool {
        matches!(self.shape, Shape::Texts | Shape::Table | Shape::List | Shape::Flag)
            && value.as_str().is_some_and(|text| sole_placeholder(text).is_none())
    }
}

pub(super) fn in_key(key: &str, problem: Text) -> Text {
    text!(pipeline_in_key, key = Text::code(key), problem)
}

pub(super) fn name_rule() -> String {
    english(&text!(shape_name))
}

pub(super) fn is_name(text: &str) -> bool {
    text.len() <= 40
        && text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

pub(super) fn span(value: &Value) -> Option<Duration> {
    let span = humantime::parse_duration(value.as_str()?.trim()).ok()?;
    (Duration::from_millis(1)..=MAX_SPAN).contains(&span).then_some(span)
}

/// A text as it is, nothing for null, and anything else as JSON.
pub(super) fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// The likeliest of the options, or else all of them. With no options it is empty.
pub(super) fn hint(typed: &str, options: impl IntoIterator<Item: AsRef<str>>) -> Text {
    let (typed, options) = (clip(typed, 60).to_lowercase(), Vec::from_iter(options));
    let options = Vec::from_iter(options.iter().map(AsRef::as_ref));
    let likeness = |option: &&str| strsim::jaro_winkler(&typed, option);
    let best = options.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match best {
        Some(best) if likeness(&best) > 0.8 => {
            text!(pipeline_did_you_mean, name = Text::code(best))
        }
        Some(_) => text!(pipeline_options, all = Text::commas(options)),
        None => Text::default(),
    }
}

/// The [`hint`] in English, with a space before it, for the check of a template.
pub(super) fn suggestion(typed: &str, options: impl IntoIterator<Item: AsRef<str>>) -> String {
    format!(" {}", english(&hint(typed, options))).trim_end().into()
}
