//! A template's text as values, the line of each, and the mistakes found so far.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Finding;
use crate::markdown::{clip, one_line};
use crate::pipeline::expression::{check_filters, names_in, names_in_expression};
use crate::pipeline::keys::{Key, Shape, suggestion};
use crate::{Text, english};

const MAX_FINDINGS: usize = 50;

pub(super) struct Source {
    /// By path, with a number for an item of a list.
    lines: BTreeMap<Vec<String>, usize>,
    line_starts: Vec<usize>,
    findings: Vec<Finding>,
}

impl Source {
    /// Tables keep the order of the file.
    pub(super) fn parse(text: &str) -> Result<(Value, Self), Finding> {
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let mut source = Self { lines: BTreeMap::new(), line_starts, findings: Vec::new() };
        let top = DeTable::parse(text).map_err(|error| Finding {
            line: error.span().map_or(1, |span| source.line_at(span.start)),
            problem: format!("This is not TOML: {}.", one_line(error.message())),
        })?;
        Ok((source.read_table(top.get_ref(), &mut Vec::new()), source))
    }

    /// Of the value, or else of the nearest table around it.
    pub(super) fn line(&self, path: &[&str]) -> usize {
        let path = Vec::from_iter(path.iter().map(ToString::to_string));
        (0..=path.len())
            .rev()
            .find_map(|length| self.lines.get(&path[..length]).copied())
            .unwrap_or(1)
    }

    pub(super) fn note(&mut self, path: &[&str], problem: impl Into<Text>) {
        self.findings.push(Finding { line: self.line(path), problem: english(&problem.into()) });
    }

    pub(super) fn note_step(&mut self, step: &str, key: &str, problem: impl Into<Text>) {
        self.note(&["steps", step, key], problem);
    }

    /// Later checks would only repeat what is wrong so far.
    pub(super) fn verdict(&mut self) -> Result<(), Vec<Finding>> {
        self.findings.sort();
        self.findings.dedup();
        self.findings.truncate(MAX_FINDINGS);
        if self.findings.is_empty() { Ok(()) } else { Err(std::mem::take(&mut self.findings)) }
    }

    /// The keys of a table that are as they should be. The others are noted.
    pub(super) fn table(
        &mut self,
        path: &[&str],
        value: &Value,
        keys: &[Key],
    ) -> Map<String, Value> {
        let Some(table) = value.as_object() else {
            self.note(path, format!("`{}` has to be a table.", path.join(".")));
            return Map::new();
        };
        let mut good = Map::new();
        for (name, value) in table {
            let unknown = || {
                let hint = suggestion(name, keys.iter().map(|key| key.name));
                format!("There is no key `{}` here.{hint}", clip(name, 60))
            };
            let key = keys.iter().find(|key| key.name == name);
            match key.ok_or_else(unknown).and_then(|key| check(key, value)) {
                Ok(()) => drop(good.insert(name.clone(), value.clone())),
                Err(problem) => self.note(&[path, &[name]].concat(), problem),
            }
        }
        for key in keys.iter().filter(|key| key.is_required && !table.contains_key(key.name)) {
            self.note(path, format!("`{}` is missing. {}.", key.name, key.about));
        }
        good
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset) + 1
    }

    fn read_table(&mut self, table: &DeTable, path: &mut Vec<String>) -> Value {
        let mut entries = Vec::from_iter(table);
        entries.sort_by_key(|(key, _)| key.span().start);
        let entries = entries.into_iter().map(|(key, value)| {
            (key.get_ref().to_string(), self.read(key.get_ref(), key.span().start, value, path))
        });
        entries.collect()
    }

    fn read(
        &mut self,
        name: &str,
        at: usize,
        value: &Spanned<DeValue>,
        path: &mut Vec<String>,
    ) -> Value {
        path.push(name.into());
        self.lines.insert(path.clone(), self.line_at(at));
        let value = match value.get_ref() {
            DeValue::String(text) => Some(text.as_ref().into()),
            DeValue::Integer(it) => {
                i64::from_str_radix(it.as_str(), it.radix()).ok().map(Value::from)
            }
            DeValue::Float(it) => {
                it.as_str().parse::<f64>().ok().filter(|it| it.is_finite()).map(Value::from)
            }
            DeValue::Boolean(flag) => Some((*flag).into()),
            DeValue::Datetime(time) => Some(time.to_string().into()),
            DeValue::Table(table) => Some(self.read_table(table, path)),
            DeValue::Array(items) => {
                let read = |(place, it): (usize, &Spanned<DeValue>)| {
                    self.read(&place.to_string(), it.span().start, it, path)
                };
                Some(items.iter().enumerate().map(read).collect())
            }
        };
        path.pop();
        value.unwrap_or_else(|| {
            let problem = "This number is out of range.".into();
            self.findings.push(Finding { line: self.line_at(at), problem });
            Value::Null
        })
    }
}

fn check(key: &Key, value: &Value) -> Result<(), String> {
    let name = key.name;
    let unreadable = |problem| format!("`{name}` cannot be read: {}.", english(&problem));
    match value.as_str() {
        Some(expression) if key.shape == Shape::Expression => {
            names_in_expression(expression).map_err(unreadable)?;
            check_filters(&format!("{{{{ {expression} }}}}").into()).map_err(unreadable)?;
        }
        _ if key.takes_placeholders => {
            names_in(value).and_then(|_| check_filters(value)).map_err(unreadable)?;
        }
        // A shell has its own uses for `{%`.
        Some(text) if text.contains("{{") && name != "description" && name != "default" => {
            return Err(format!("`{name}` takes no placeholders. {}.", key.about));
        }
        _ => {}
    }
    if key.is_open(value) && !key.needs_sole_placeholder(value) {
        Ok(())
    } else {
        key.check(value).map_err(|it| english(&it))
    }
}
