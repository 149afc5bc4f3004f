//! Placeholders and conditions, by minijinja. A missing value is an error.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use minijinja::ErrorKind::{UnknownFilter, UnknownTest};
use minijinja::value::Kwargs;
use minijinja::{Environment, State};
use regex::Regex;
use serde_json::Value;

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
    let mut args = BTreeMap::new();
    for name in values.args() {
        args.insert(
            name.to_owned().into(),
            values.get::<minijinja::Value>(name)?.to_string().into(),
        );
    }
    Ok(language.plain(&Text::Message { id: id.into(), args }))
}

pub(super) fn has_placeholder(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// The expression of a text that is one placeholder and nothing else.
pub(super) fn sole_placeholder(text: &str) -> Option<&str> {
    let inner = text.trim().strip_prefix("{{")?.strip_suffix("}}")?;
    let ends_early = inner.contains("}}") && ENVIRONMENT.compile_expression(inner).is_err();
    (!ends_early
        && !inner.contains("{{")
        && !inner.starts_with(['-', '+'])
        && !inner.ends_with(['-', '+']))
    .then_some(inner)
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
        Value::Object(fields) => {
            let filled = fields.iter().map(|(key, value)| Ok((key.clone(), fill(value, view)?)));
            Value::Object(filled.collect::<Result<_, Text>>()?)
        }
        other => other.clone(),
    })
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

/// The names that the placeholders in it use, each with the attributes that follow it.
pub(super) fn names_in(value: &Value) -> Result<BTreeSet<String>, Text> {
    let all = |parts: &mut dyn Iterator<Item = &Value>| {
        parts.map(names_in).try_fold(BTreeSet::new(), |all, more| Ok(&all | &more?))
    };
    match value {
        Value::String(text) if has_placeholder(text) => Ok(own(ENVIRONMENT
            .template_from_str(text)
            .map_err(described)?
            .undeclared_variables(true))),
        Value::Array(items) => all(&mut items.iter()),
        Value::Object(fields) => all(&mut fields.values()),
        _ => Ok(BTreeSet::new()),
    }
}

pub(super) fn names_in_expression(expression: &str) -> Result<BTreeSet<String>, Text> {
    Ok(own(ENVIRONMENT
        .compile_expression(bare(expression))
        .map_err(described)?
        .undeclared_variables(true)))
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

/// minijinja looks a filter or a test up only as it runs, so each that a text names is tried.
pub(super) fn check_filters(value: &Value) -> Result<(), Text> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| compile(r"(?s)\{\{.*?\}\}|\{%.*?%\}"));
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        compile(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(\|\s*\w+|\bis\s+(?:not\s+)?\w+)"#)
    });
    let is_unknown = |error: &minijinja::Error| matches!(error.kind(), UnknownFilter | UnknownTest);
    match value {
        Value::Array(items) => items.iter().try_for_each(check_filters),
        Value::Object(fields) => fields.values().try_for_each(check_filters),
        Value::String(text) => {
            let found = CODE.find_iter(text).flat_map(|code| NAME.captures_iter(code.as_str()));
            let mut tried = found.filter_map(|it| {
                ENVIRONMENT.render_str(&format!("{{{{ 0 {} }}}}", it.get(1)?.as_str()), ()).err()
            });
            tried.find(is_unknown).map_or(Ok(()), |error| Err(described(error)))
        }
        _ => Ok(()),
    }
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
