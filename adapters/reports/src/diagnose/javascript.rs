//! Reads the errors of Node.js, Jest, Vitest, mocha and the TypeScript compiler.

use super::{Finding, first_match, missing};
use crate::text::{groups, pattern};

pub(super) fn read(text: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Node.js heads a syntax error with its place, which for `JSON.parse` or `eval` is no file.
    let place = pattern!(r"^(?:Exception during run: )?\S+\.[cm]?[jt]sx?:\d+$");
    let (mut lines_since_place, mut in_assertion) = (usize::MAX, false);
    let mut lines = text.lines().map(str::trim).peekable();
    while let Some(line) = lines.next() {
        // An assertion's message may have many lines, and ends where its trace begins.
        in_assertion &= !pattern!(r"^(at |❯ |● |FAIL |⎯|\d+\) )").is_match(line);
        in_assertion |= pattern!(r"^(AssertionError\b|(Error: )?expect\()").is_match(line);
        lines_since_place =
            if place.is_match(line) { 0 } else { lines_since_place.saturating_add(1) };
        let line = line.strip_prefix("Exception during run: ").unwrap_or(line);
        if in_assertion {
            continue;
        }
        if let Some(name) = missing_name(line) {
            findings.push(missing(name));
        } else if let Some(path) = missing_module(line) {
            let file = pattern!(r"\.([cm]?[jt]sx?|json|vue|svelte)$").replace(path, "");
            findings.extend(file.rsplit('/').next().map(|name| Finding::Missing(name.into())));
        } else if line.starts_with("SyntaxError") {
            // Babel names the file, and an ES module's error comes straight from the loader.
            let babel = pattern!(r"^SyntaxError: \S.*\.[cm]?[jt]sx?: .*\(\d+:\d+\)$");
            let loader = pattern!(r"^at (compileSourceTextModule|ModuleLoader\.moduleStrategy) ");
            let is_loaded = lines.peek().is_some_and(|next| loader.is_match(next));
            if lines_since_place <= 4 || is_loaded || babel.is_match(line) {
                findings.push(Finding::Syntax);
            }
        } else if is_parser_error(line) {
            findings.push(Finding::Syntax);
        }
    }
    findings
}

fn missing_name(line: &str) -> Option<&str> {
    if let Some([code, message]) = groups(pattern!(r"^(?:\S.*[:-] )?error TS(\d+): (.*)"), line) {
        let pattern = match code {
            "2304" | "2339" | "2551" | "2552" => pattern!(r"'([\w$]+)'"),
            "2305" | "2614" | "2724" => pattern!(r"no exported member (?:named )?'([\w$]+)'"),
            "2353" | "2561" => pattern!(r"'([\w$]+)' does not exist"),
            _ => return None,
        };
        return first_match(&[pattern], message);
    }
    let patterns = [
        pattern!(r"^ReferenceError: ([\w$]+) is not defined"),
        pattern!(r"^TypeError: .*?([\w$]+)\)? is not a (?:function|constructor)"),
        pattern!(r"^SyntaxError\b.* does not provide an export named '([\w$]+)'"),
        pattern!(r"^SyntaxError: Named export '([\w$]+)' not found"),
        pattern!(r"^(?:Error: )?Property `([\w$]+)` does not exist in the provided object"),
        pattern!(r#"^Error: The property "([\w$]+)" is not defined on the"#),
    ];
    first_match(&patterns, line)
}

fn missing_module(line: &str) -> Option<&str> {
    let patterns = [
        pattern!(
            r"^(?:Error(?: \[\w+\])?: |\S.* error TS2307: )?Cannot find (?:module|package) '([^']+)'"
        ),
        pattern!(r"^Error: Failed to load url (\S+)"),
        pattern!(r#"^Error: Failed to resolve import "([^"]+)""#),
    ];
    first_match(&patterns, line)
}

/// These come from tsc, and from the parsers that Vite has used: esbuild, Rollup, Rolldown and Oxc.
fn is_parser_error(line: &str) -> bool {
    pattern!(
        r"(?x) ^(\S.*[:-]\ )?error\ TS1(00[2359]|1(09|1[01]|2[6-8]|3[4-8]|6[01])|38[12]|43[45]):
        | ^\w*Error:\ (Transform\ failed\ with|Failed\ to\ parse\ source|Parse\ fail)
        | ^RollupError:\ (Expected|Expression\ expected|Unexpected|Unterminated)
        | ^\[PARSE_ERROR\]"
    )
    .is_match(line)
}
