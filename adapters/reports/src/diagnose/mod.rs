//! Tells from an error's text whether code is unreadable, uses missing names, or failed otherwise.
//!
//! Patterns are tied to the start of a line, so that a message which an assertion only quotes does
//! not count.

mod compiled;
mod javascript;
mod python;

use regex::Regex;

use crate::text::{groups, plain};

const MAX_NAMES: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// The code cannot be parsed.
    Syntax,
    /// It uses names that do not exist (functions, methods, fields, modules, fixtures, keyword
    /// arguments), each as the bare last identifier or module name.
    Missing(Vec<String>),
    /// Anything else, such as a failed assertion, a type mismatch or a panic.
    Other,
}

enum Finding {
    Syntax,
    Missing(String),
}

/// Why a test or a build failed, from a failed test's output, one of `Report::errors`, or the raw
/// end of any command's output. Where a text has several causes, `Syntax` outranks `Missing`, and
/// `Missing` outranks `Other`.
pub fn diagnose(output: &str) -> Cause {
    let text = plain(output);
    let findings = [python::read(&text), javascript::read(&text), compiled::read(&text)];
    let mut names = Vec::new();
    for finding in findings.into_iter().flatten() {
        match finding {
            Finding::Syntax => return Cause::Syntax,
            Finding::Missing(name) => {
                if !name.is_empty() && names.len() < MAX_NAMES && !names.contains(&name) {
                    names.push(name);
                }
            }
        }
    }
    if names.is_empty() { Cause::Other } else { Cause::Missing(names) }
}

/// What the first of the patterns that matches has in its one group.
fn first_match<'a>(patterns: &[&Regex], line: &'a str) -> Option<&'a str> {
    patterns.iter().find_map(|pattern| groups(pattern, line)).map(|[found]| found)
}

/// The last part of `shop.totals.refund`, `shop::refund` or `example.test/shop`.
fn missing(path: &str) -> Finding {
    Finding::Missing(path.rsplit(['.', ':', '/']).next().unwrap_or(path).into())
}
