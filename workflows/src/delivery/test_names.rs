//! Matching the names that plans give tests with those that runners give them.

use std::sync::LazyLock;

use regex::Regex;
use tollgate_events::proof::{SomeTests, TestName};

use super::has_identifier;
use crate::markdown::{clip, compile};
use crate::{Text, text};

const MAX_KEPT: usize = 50;
const MAX_SHOWN: usize = 5;
const MAX_NAME_CHARS: usize = 300;

/// What runners and people put between a file, its classes and a test.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| compile(r"::| [>›] |#|(\.\w{1,4}):? "));
/// The parameters of one case, and a method's signature.
static CASE: LazyLock<Regex> = LazyLock::new(|| compile(r"^([\w.:]+)(?:\[.*\]|\(.*\).*)$"));

/// The name under which the test is written in its file.
pub fn own_name(name: &str) -> &str {
    static GO: LazyLock<Regex> = LazyLock::new(|| compile(r"^((?:Test|Example|Fuzz)\w*)/"));
    static DOTTED: LazyLock<Regex> = LazyLock::new(|| compile(r"^(?:\w+\.)+(\w{5,})$"));
    let group = |pattern: &Regex, text| Some(pattern.captures(text)?.get(1)?.as_str());
    let name = group(&CASE, name).unwrap_or(name);
    let last = SEPARATOR.split(name).last().unwrap_or(name).trim();
    let last = group(&CASE, last).or(group(&GO, last)).unwrap_or(last);
    group(&DOTTED, last).unwrap_or(last)
}

/// Whether `typed` means this test: by its name, with or without its file and class, or by a file or
/// a group that holds it.
pub fn is_named_by(test: &TestName, typed: &str) -> bool {
    static FILE: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^(?:\./)?([\w./@\[\]-]+\.\w{1,4})(?:$|::?|#| )"));
    let found = FILE.captures(typed);
    let file = found.as_ref().and_then(|it| it.get(1)).map(|it| it.as_str());
    let rest = found.as_ref().and_then(|it| typed.get(it.get_match().end()..)).unwrap_or(typed);
    let rest = rest.trim_start_matches([' ', '>', '›']);
    let is_in_file = |file: &str| {
        let stem = file.rsplit('/').next().and_then(|name| name.split('.').next());
        match FILE.is_match(&test.suite)
            && test.suite.contains(['/', '_'])
            && !file.ends_with(".go")
        {
            true => test.suite.ends_with(file) || file.ends_with(&test.suite),
            false if rest.is_empty() => stem.is_some_and(|stem| has_identifier(&test.suite, stem)),
            false => true,
        }
    };
    if file.is_some_and(|file| !is_in_file(file)) {
        return false;
    }
    // Go writes the spaces in a subtest's name as underscores.
    let is_whole = |name: &str| {
        name == rest || name == rest.replace(' ', "_") || name.ends_with(&format!("::{rest}"))
    };
    let is_one_case = rest.contains(['[', '/']) && own_name(rest) != rest && !rest.contains(" > ");
    let whole = format!("{}::{}", test.suite, CASE.replace(&test.name, "$1"));
    let groups = || SEPARATOR.split(&whole).chain(test.suite.rsplit(['.', '$']).take(2));
    let outer = SEPARATOR.split(rest).filter(|part| !part.is_empty()).collect::<Vec<_>>();
    let outer = outer.split_last().map_or(&[][..], |(_, outer)| outer);
    let has_outer = outer.last().is_none_or(|part| has_identifier(&whole, part));
    rest.is_empty()
        || is_whole(&test.name)
        || test.name.replace(" > ", " ") == rest
        || (!is_one_case
            && has_outer
            && (own_name(&test.name) == own_name(rest) || groups().any(|it| it == own_name(rest))))
}

/// The first few, with names of a length that a log and a card can take.
pub fn some_tests(tests: impl IntoIterator<Item = TestName>) -> SomeTests {
    let short = |it: TestName| TestName {
        suite: clip(&it.suite, MAX_NAME_CHARS),
        name: clip(&it.name, MAX_NAME_CHARS),
    };
    let mut tests = tests.into_iter();
    let named = tests.by_ref().take(MAX_KEPT).map(short).collect();
    SomeTests { named, more: tests.count() as u64 }
}

/// Several cases of one test are shown as that test.
pub(super) fn listed(tests: &SomeTests) -> Text {
    let same_test =
        |a: &TestName, b: &TestName| a.suite == b.suite && own_name(&a.name) == own_name(&b.name);
    let groups = Vec::from_iter(tests.named.chunk_by(same_test));
    let name = |cases: &[TestName]| match cases {
        [test] => Some(Text::code(&test.name)),
        _ => cases.first().map(|it| {
            text!(test_with_cases, test = Text::code(own_name(&it.name)), count = cases.len())
        }),
    };
    let names = Text::commas(groups.iter().take(MAX_SHOWN).map(|cases| name(cases)));
    let more = tests.more + groups.iter().skip(MAX_SHOWN).map(|it| it.len() as u64).sum::<u64>();
    if more == 0 { names } else { text!(paths_and_more, paths = names, more) }
}

/// For each line of a text in any language, whether it only brings names into scope. Tests that are
/// added to a file share such lines with those that are there.
pub fn import_lines(text: &str) -> impl Iterator<Item = bool> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        compile(concat!(
            r"^\s*(?:import\b|from \S+ import\b|(?:pub )?use [\w:]+(?:::\{.*| as \w+;|;|::\*;)",
            r"|using [\w.]+;|require\b[ (]|#include\b|(?:const|let|var) .*= require\()"
        ))
    });
    text.lines().scan(0usize, |depth, line| {
        let is_import = *depth > 0 || IMPORT.is_match(line);
        if is_import {
            *depth = (*depth + line.matches(['(', '{']).count())
                .saturating_sub(line.matches([')', '}']).count());
        }
        Some(is_import)
    })
}
