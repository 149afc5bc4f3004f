//! Reads the errors of the Rust, Go, Java and Kotlin compilers.

use super::{Finding, first_match, missing};
use crate::text::{groups, pattern};

pub(super) fn read(text: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        // Many programs print `error:`, but rustc says where in the next line.
        let has_place = lines.peek().is_some_and(|next| next.trim_start().starts_with("--> "));
        findings.extend(rust(line, has_place));
        findings.extend(go(line).or_else(|| java(line)).or_else(|| kotlin(line)));
    }
    findings
}

fn rust(line: &str, has_place: bool) -> Vec<Finding> {
    let Some([code, message]) = groups(pattern!(r"^error(?:\[E(\d+)\])?: (.*)"), line) else {
        return Vec::new();
    };
    let syntax = pattern!(
        "^(expected|unexpected|unknown start of token|mismatched closing|missing `)|unclosed delim"
    );
    let name = match code {
        "0758" | "0762" | "0763" | "0765" | "0766" | "0748" => return vec![Finding::Syntax],
        "" if has_place && syntax.is_match(message) => return vec![Finding::Syntax],
        "0432" => {
            let paths = message.split('`').skip(1).step_by(2);
            return paths.map(missing).collect();
        }
        "" => pattern!(r"^cannot find (?:derive macro|macro|attribute) `(\w+)`"),
        "0026" | "0559" | "0560" | "0599" => pattern!(r"\bnamed `(\w+)`"),
        "0405" | "0407" | "0412" | "0422" | "0425" | "0433" | "0531" | "0583" | "0609" => {
            pattern!(r"`(\w+)`")
        }
        _ => return Vec::new(),
    };
    Vec::from_iter(first_match(&[name], message).map(missing))
}

/// The compiler gives a column, which tells its lines from those of `t.Errorf`.
fn go(line: &str) -> Option<Finding> {
    let [message] = groups(pattern!(r"^(?:vet: )?\S+\.go:\d+:\d+: (.*)"), line)?;
    let syntax = pattern!(
        r"(?x) ^(syntax\ error|expected\ |illegal\ character|newline\ in\ |missing\ (','|condition))
        | not\ terminated$"
    );
    let names = [
        pattern!(r"^undefined: ([\w.]+)"),
        pattern!(r"\.(\w+) undefined \(type "),
        pattern!(r"^unknown field '?(\w+)'? in struct literal"),
        pattern!(r"^no required module provides package ([^\s;:]+)"),
        pattern!(r"^package (\S+) is not in (?:std|GOROOT)"),
    ];
    syntax
        .is_match(message)
        .then_some(Finding::Syntax)
        .or(first_match(&names, message).map(missing))
}

fn java(line: &str) -> Option<Finding> {
    let symbol =
        pattern!(r"^(?:\[ERROR\])?\s+symbol: +(?:static|class|method|variable) (?:<.*>)?([\w$]+)");
    if let Some([name]) = groups(symbol, line) {
        return Some(missing(name));
    }
    let error =
        pattern!(r"^\s*(?:\[ERROR\] )?\S+\.java:(?:\d+: error:|\[\d+,\d+\](?: error:)?) (.*)");
    let [message] = groups(error, line)?;
    let syntax = pattern!(
        r"(?x) \ expected$ | ^(illegal\ (start|character)|reached\ end\ of\ file|unclosed\ )
        | ^(not\ a\ statement|'\w+'\ without\ ')"
    );
    let package = first_match(&[pattern!(r"^package ([\w.]+) does not exist")], message);
    syntax.is_match(message).then_some(Finding::Syntax).or(package.map(missing))
}

fn kotlin(line: &str) -> Option<Finding> {
    let error =
        pattern!(r"^(?:e: |\[ERROR\] )?\S+\.kts?:(?:\d+:\d+:?| \(\d+, \d+\):?) (?:error: )?(.*)");
    let [message] = groups(error, line)?;
    let syntax = pattern!("(?i)^(syntax error|expecting |unexpected tokens)");
    let names = [
        pattern!(r"(?i)^unresolved reference:? '?(\w+)"),
        pattern!(
            r"(?i)^(?:no parameter with name '|cannot find a parameter with this name: )(\w+)"
        ),
    ];
    syntax
        .is_match(message)
        .then_some(Finding::Syntax)
        .or(first_match(&names, message).map(missing))
}
