//! The settings at the top of a Markdown file. They are meant as YAML, but `globs: *.ts` and
//! `description: Use when: ...` are not, and the agents take those too. So each key is read alone.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;
use tollgate_workflows::markdown::one_line;

#[derive(Debug, Default, PartialEq)]
pub(super) struct FrontMatter(pub(super) BTreeMap<String, Value>);

impl FrontMatter {
    /// With the text that follows it.
    pub(super) fn split(text: &str) -> (Self, &str) {
        let is_rule = |line: &&str| line.trim_end() == "---";
        let whole = text.trim_start();
        let lines = Vec::from_iter(whole.split_inclusive('\n'));
        let Some((0, end)) = lines.iter().positions(is_rule).next_tuple() else {
            return (Self::default(), text);
        };
        let (head, _) = lines.split_at(end + 1);
        let inner = head.get(1..end).unwrap_or_default();
        let goes_on = |line: &str| line.starts_with([' ', '\t', '-', '#', '\n', ']']);
        let entries = inner.chunk_by(|_, next| goes_on(next)).filter_map(|it| entry(&it.concat()));
        let front = Self(entries.collect());
        // Two rules with prose between them are part of the text.
        if front.0.is_empty() && inner.iter().any(|line| !goes_on(line)) {
            return (front, text);
        }
        (front, whole.get(head.iter().map(|line| line.len()).sum::<usize>()..).unwrap_or_default())
    }

    /// On one line. It is empty if the key is missing.
    pub(super) fn text(&self, key: &str) -> String {
        match self.0.get(key) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => one_line(text),
            Some(other) => other.to_string(),
        }
    }

    /// A list, or a text with commas. A comma in `*.{ts,tsx}` separates nothing.
    pub(super) fn list(&self, key: &str) -> Vec<String> {
        let joined = match self.0.get(key) {
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).join(","),
            Some(Value::String(text)) => text.replace("\n-", ","),
            _ => return Vec::new(),
        };
        let joined =
            joined.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(&joined);
        let mut depth = 0;
        let items = joined.split(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && depth <= 0
        });
        let bare = |item: &str| {
            let item = item.trim();
            item.strip_prefix("- ").unwrap_or(item).trim().trim_matches(['"', '\'']).to_owned()
        };
        items.map(bare).filter(|item| !item.is_empty()).collect()
    }

    /// A file with this front matter. JSON is YAML too, and keeps each value on its line.
    pub(super) fn above(&self, body: &str) -> String {
        let flat = |value: &Value| one_line(&value.to_string()).replace("---", "-");
        let lines = self.0.iter().map(|(key, value)| format!("{key}: {}\n", flat(value)));
        format!("---\n{}---\n\n{}\n", String::from_iter(lines), body.trim())
    }
}

fn entry(text: &str) -> Option<(String, Value)> {
    let (key, rest) = text.split_once(':')?;
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return None;
    }
    let parsed = serde_saphyr::from_str::<Value>(text).ok().and_then(|it| it.get(key).cloned());
    let as_typed = || rest.trim().lines().map(str::trim).join("\n").into();
    Some((key.into(), parsed.unwrap_or_else(as_typed)))
}
