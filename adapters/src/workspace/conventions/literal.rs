//! The constant values in a JavaScript, TypeScript or JSON file, found without running it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tollgate_workflows::markdown::compile;

/// It also ends a chain of names that refer to each other.
const MAX_DEPTH: usize = 8;
/// Names that refer to each other can make a short file describe a huge value.
const MAX_STEPS: usize = 20_000;

pub(super) struct Script<'a>(Vec<&'a str>);

impl<'a> Script<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            let strings = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`"#;
            compile(&format!(r"//.*|/\*(?s:.*?)\*/|{strings}|\.\.\.|[\w$]+(?:\.[\w$]+)*|\S"))
        });
        let tokens = TOKEN.find_iter(source).map(|token| token.as_str());
        Self(tokens.filter(|it| !it.starts_with("//") && !it.starts_with("/*")).collect())
    }

    /// The value of the first property of this name, at any depth. What is computed is null.
    pub(super) fn property(&self, name: &str) -> Option<Value> {
        let is_key =
            |pair: &[&str]| matches!(pair, [key, ":"] if unquoted(key).unwrap_or(key) == name);
        let rest = self.0.get(self.0.windows(2).position(is_key)? + 2..)?;
        let mut steps_left = MAX_STEPS;
        Some(self.value(rest, 0, &mut steps_left))
    }

    /// Reads the expression that `tokens` start with.
    fn value(&self, tokens: &[&str], depth: usize, steps_left: &mut usize) -> Value {
        *steps_left = steps_left.saturating_sub(1);
        if depth > MAX_DEPTH || *steps_left == 0 {
            return Value::Null;
        }
        match expression(tokens) {
            [token] | [token, "as", ..] => match (unquoted(token), token.parse::<u64>()) {
                (Some(text), _) if token.starts_with('`') && text.contains("${") => Value::Null,
                (Some(text), _) => text.into(),
                (None, Ok(number)) => number.into(),
                (None, Err(_)) => match token.rsplit_once('.') {
                    // These are the members of commitlint's `RuleConfigSeverity`.
                    Some((_, "Error")) => 2.into(),
                    Some((_, "Warning")) => 1.into(),
                    Some((_, "Disabled")) => 0.into(),
                    _ => self.value(self.definition(token), depth + 1, steps_left),
                },
            },
            ["[", inside @ .., "]"] | ["[", inside @ .., "]", "as", _] => {
                let (mut rest, mut items) = (inside, Vec::new());
                while !rest.is_empty() {
                    let item = expression(rest);
                    let spread = item.strip_prefix(&["..."]);
                    match self.value(spread.unwrap_or(item), depth + 1, steps_left) {
                        Value::Array(more) if spread.is_some() => items.extend(more),
                        value => items.push(value),
                    }
                    rest = rest.get(item.len() + 1..).unwrap_or_default();
                }
                items.into()
            }
            _ => Value::Null,
        }
    }

    /// What follows `const name =`, also with a type between the two.
    fn definition(&self, name: &str) -> &[&'a str] {
        let declares = |pair: &[&str]| matches!(pair, ["const" | "let" | "var", it] if *it == name);
        let rest = self.0.windows(2).position(declares).and_then(|at| self.0.get(at..));
        rest.and_then(|rest| rest.splitn(2, |token| *token == "=").nth(1)).unwrap_or_default()
    }
}

/// The tokens up to the comma, the closing bracket or the next statement that ends an expression.
fn expression<'a, 'b>(tokens: &'a [&'b str]) -> &'a [&'b str] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        match *token {
            "[" | "{" | "(" => depth += 1,
            "]" | "}" | ")" if depth > 0 => depth -= 1,
            "]" | "}" | ")" | "," | ";" | "const" | "let" | "var" | "export" | "module.exports" => {
                return depth == 0;
            }
            _ => {}
        }
        false
    });
    let found = tokens.get(..end.unwrap_or(tokens.len())).unwrap_or_default();
    // In `as const`, that word starts no statement.
    match (found.last(), tokens.get(..=found.len())) {
        (Some(&"as"), Some(whole)) => whole,
        _ => found,
    }
}

fn unquoted(token: &str) -> Option<&str> {
    ['"', '\'', '`'].into_iter().find_map(|quote| token.strip_prefix(quote)?.strip_suffix(quote))
}
