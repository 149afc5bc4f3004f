//! Reads Python's tracebacks, as the interpreter, unittest and pytest show them.

use super::{Finding, first_match, missing};
use crate::text::{groups, pattern};

pub(super) fn read(text: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    // The latest exception does not count if it was caught and another was raised.
    let mut latest: Option<Finding> = None;
    let (mut in_assertion, mut in_source_file) = (false, false);
    let (mut parses_on_purpose, mut marked_before) = (false, false);
    for line in text.lines() {
        // pytest marks each line of an exception's message with an E.
        let marked = line.strip_prefix("E ").or((line == "E").then_some(""));
        let ends_message = line.is_empty() && !marked_before || marked_before && marked.is_none();
        let message = marked.map_or(line, str::trim_start);
        marked_before = marked.is_some();
        in_assertion &= !ends_message;
        in_assertion |= pattern!(r"^(AssertionError\b|assert |Failed: )").is_match(message);
        if in_assertion {
            findings.extend(latest.take());
        } else if pattern!("^(During handling of the|The) above exception").is_match(line) {
            latest = None;
        } else if let Some([file, frame]) =
            groups(pattern!(r#"^\s*File "(.*)", line \d+(, in )?"#), message)
        {
            in_source_file = frame.is_empty() && file.ends_with(".py");
        } else if pattern!(r"^[> ] .*\b(ast\.parse|compile)\(").is_match(line) {
            parses_on_purpose = true;
        } else if pattern!(r"^(Syntax|Indentation|Tab)Error: ").is_match(message) {
            // pytest itself calls `ast.parse` when it imports a test.
            let is_import = !parses_on_purpose || text.contains("_pytest/assertion/rewrite.py");
            findings.extend(latest.take());
            latest = (std::mem::take(&mut in_source_file) && is_import).then_some(Finding::Syntax);
            parses_on_purpose = false;
        } else if let Some(name) = missing_name(message) {
            findings.extend(latest.replace(missing(name)));
        } else if pattern!(r"^[\w.]+(Error|Exception)\b").is_match(message) {
            findings.extend(latest.take());
        }
    }
    findings.extend(latest);
    findings
}

fn missing_name(message: &str) -> Option<&str> {
    // An attribute of `None` is no missing name: the value is wrong.
    if message.starts_with("AttributeError: 'NoneType'") {
        return None;
    }
    let patterns = [
        pattern!(r"^NameError: name '(\w+)' is not defined"),
        pattern!(r"^ImportError: cannot import name '(\w+)'"),
        pattern!(r"^(?:ModuleNotFound|Import)Error: No module named '([\w.]+)'"),
        pattern!(r"^AttributeError: .* (?:has no|does not have the) attribute '(\w+)'"),
        pattern!(r"^TypeError: .* got an unexpected keyword argument '(\w+)'"),
        pattern!(r"^fixture '(\w+)' not found"),
    ];
    first_match(&patterns, message)
}
