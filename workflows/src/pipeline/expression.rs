//! Placeholders and conditions, by minijinja. A missing value is an error.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use minijinja::ErrorKind::{InvalidOperation, UnknownFilter, UnknownTest};
use minijinja::value::Kwargs;
use minijinja::{Environment, State};
use regex::Regex;
use serde_json::{Map, Value};

use super::bag::View;
use crate::markdown::{clip, compile, one_line};
use crate::template::environment;
use crate::{Language, Text, text};

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = environment();
    environment.add_filter("message", message);
    environment
});

/// The filter that gives a message of the catalogue in the run's language.
fn message(state: &State, id: String, values: Kwargs) -> Result<String, minijinja::Error> {
    let code = state.lookup("run").and_then(|run| run.get_attr("language").ok());
    let language = code.and_then(|code| Language::from_code(code.as_str()?)).unwrap_or_default();
    require_message(&id)?;
    let mut args = BTreeMap::new();
    for name in values.args() {
        args.insert(name, values.get::<minijinja::Value>(name)?.to_string());
    }
    language.try_message(&id, args).map_err(|problem| {
        minijinja::Error::new(InvalidOperation, format!("message `{id}` lacks a value. {problem}"))
    })
}

fn require_message(id: &str) -> Result<(), minijinja::Error> {
    if Language::default().has_message(id) {
        return Ok(());
    }
    let problem = format!("there is no message `{}`", clip(id, 60));
    Err(minijinja::Error::new(InvalidOperation, problem))
}

pub(super) fn has_placeholder(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// The expression of a text that is one placeholder and nothing else.
pub(super) fn sole_placeholder(text: &str) -> Option<&str> {
    let inner = text.trim().strip_prefix("{{")?.strip_suffix("}}")?;
    let ends_early = inner.contains("}}") && ENVIRONMENT.compile_expression(inner).is_err();
    let controls_whitespace = inner.starts_with(['-', '+']) || inner.ends_with(['-', '+']);
    (!ends_early && !inner.contains("{{") && !controls_whitespace).then_some(inner)
}

/// Fills every text in it. A text that is just one placeholder keeps that value's type.
pub(super) fn fill(value: &Value, view: &View) -> Result<Value, Text> {
    Ok(match value {
        Value::String(text) if has_placeholder(text) => match sole_placeholder(text) {
            Some(expression) => evaluate(expression, view)?,
            None => {
                let template = ENVIRONMENT.template_from_str(text).map_err(described)?;
                let missing = |error| explained(error, template.undeclared_variables(true), view);
                template.render(context(view)).map_err(missing)?.into()
            }
        },
        Value::Array(items) => {
            items.iter().map(|item| fill(item, view)).collect::<Result<_, _>>()?
        }
        Value::Object(fields) => fill_table(fields, view)?,
        other => other.clone(),
    })
}

pub(super) fn fill_table(fields: &Map<String, Value>, view: &View) -> Result<Value, Text> {
    fields.iter().map(|(key, value)| Ok((key.clone(), fill(value, view)?))).collect()
}

/// With or without its braces.
pub(super) fn evaluate(expression: &str, view: &View) -> Result<Value, Text> {
    serde_json::to_value(value_of(expression, view)?).map_err(|error| error.to_string().into())
}

pub(super) fn holds(condition: &str, view: &View) -> Result<bool, Text> {
    Ok(value_of(condition, view)?.is_true())
}

fn value_of(expression: &str, view: &View) -> Result<minijinja::Value, Text> {
    let compiled = ENVIRONMENT.compile_expression(bare(expression)).map_err(described)?;
    let value = compiled.eval(context(view)).and_then(|value| match is_whole(&value) {
        true => Ok(value),
        false => Err(minijinja::ErrorKind::UndefinedError.into()),
    });
    value.map_err(|error| explained(error, compiled.undeclared_variables(true), view))
}

/// In JSON, a missing value inside a list or a table would pass for null.
fn is_whole(value: &minijinja::Value) -> bool {
    use minijinja::value::ValueKind::{Iterable, Map, Seq, Undefined};
    let parts = || value.try_iter().into_iter().flatten();
    match value.kind() {
        Undefined => false,
        Seq | Iterable => parts().all(|item| is_whole(&item)),
        Map => parts().all(|key| value.get_item(&key).is_ok_and(|item| is_whole(&item))),
        _ => true,
    }
}

/// The texts with placeholders in these values, at any depth.
pub(super) fn templates_in<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    let within = |value: &'a Value| match value {
        Value::String(text) if has_placeholder(text) => vec![text.as_str()],
        Value::Array(items) => templates_in(items),
        Value::Object(fields) => templates_in(fields.values()),
        _ => Vec::new(),
    };
    values.into_iter().flat_map(within).collect()
}

/// The names that the placeholders in it use, each with the attributes that follow it.
pub(super) fn names_in(value: &Value) -> Result<BTreeSet<String>, Text> {
    let mut names = Vec::new();
    for text in templates_in([value]) {
        let template = ENVIRONMENT.template_from_str(text).map_err(described)?;
        names.extend(template.undeclared_variables(true));
    }
    Ok(own(names))
}

/// Whether a template has this name as a word. That holds for every name that it uses, and is
/// much cheaper to find out than [`names_in`].
pub(super) fn mentions(template: &str, name: &str) -> bool {
    template.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == name)
}

pub(super) fn names_in_expression(expression: &str) -> Result<BTreeSet<String>, Text> {
    let compiled = ENVIRONMENT.compile_expression(bare(expression)).map_err(described)?;
    Ok(own(compiled.undeclared_variables(true)))
}

/// The name without its attributes.
pub(super) fn root(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// Without those of minijinja's functions, such as `range`.
fn own(names: impl IntoIterator<Item = String>) -> BTreeSet<String> {
    names.into_iter().filter(|name| !is_function(root(name))).collect()
}

pub(super) fn is_function(name: &str) -> bool {
    ENVIRONMENT.globals().any(|(global, _)| global == name)
}

/// minijinja looks a filter or a test up only as it runs, so each that a text names is tried. So is
/// the id of a message, if it is written out.
pub(super) fn check_filters(value: &Value) -> Result<(), Text> {
    const MESSAGE: &str = r#"['"](?<id>[^'"\\]*)['"]\s*\|\s*message\b"#;
    const QUOTED: &str = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;
    const CALL: &str = r"(?<call>\|\s*\w+|\bis\s+(?:not\s+)?\w+)";
    static CODE: LazyLock<Regex> = LazyLock::new(|| compile(r"(?s)\{\{.*?\}\}|\{%.*?%\}"));
    static PART: LazyLock<Regex> = LazyLock::new(|| compile(&[MESSAGE, QUOTED, CALL].join("|")));
    let code = templates_in([value]).into_iter().flat_map(|text| CODE.find_iter(text));
    for part in code.flat_map(|code| PART.captures_iter(code.as_str())) {
        if let Some(id) = part.name("id") {
            require_message(id.as_str()).map_err(described)?;
        } else if let Some(call) = part.name("call")
            && let Err(error) =
                ENVIRONMENT.render_str(&format!("{{{{ 0 {} }}}}", call.as_str()), ())
            && matches!(error.kind(), UnknownFilter | UnknownTest)
        {
            return Err(described(error));
        }
    }
    Ok(())
}

fn bare(expression: &str) -> &str {
    sole_placeholder(expression).unwrap_or(expression)
}

fn context(view: &View) -> minijinja::Value {
    minijinja::Value::from_pairs(view.iter().map(|(key, value)| (key.as_str(), value.clone())))
}

fn explained(
    error: minijinja::Error,
    names: impl IntoIterator<Item = String>,
    view: &View,
) -> Text {
    let is_missing = |name: &String| {
        let found =
            name.split('.').try_fold(context(view), |value, part| value.get_attr(part).ok());
        found.is_none_or(|value| value.is_undefined())
    };
    let missing = Vec::from_iter(own(names).into_iter().filter(is_missing));
    match (error.kind(), &missing[..]) {
        (minijinja::ErrorKind::UndefinedError, [_, ..]) => {
            text!(pipeline_no_value, names = Text::commas(missing.iter().map(Text::code)))
        }
        _ => described(error),
    }
}

fn described(error: minijinja::Error) -> Text {
    let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    clip(&one_line(&format!("{}{detail}", error.kind())), 300).into()
}
