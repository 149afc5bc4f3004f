//! The old tests that a plan says will have to change.

use std::sync::LazyLock;

use regex::Regex;

use super::items::{code_spans, items_under};
use super::{has_identifier, names};
use crate::markdown::{compile, unescaped};

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"behaviou?r(al)? changes? |change[sd]? (of |in |to )?behaviou?rs? |breaking changes? ",
        r"|tests that change |동작 변경|변경되는 동작|바뀌는 동작"
    ))
});
/// An item that says that nothing changes, or that a test stays.
static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i)^[\W_]*(?:none|nothing|n/a|no\b|없음|없습니다)|(?:keeps?|still|continues? to) pass",
        r"|(?:stays?|remains?|is|are) (?:unchanged|untouched|as (?:it is|they are))|그대로|계속 통과"
    ))
});

/// The items under "Changes of behaviour".
pub(in crate::delivery) struct Announcements(Vec<String>);

impl Announcements {
    pub(in crate::delivery) fn read(plan: &str) -> Self {
        let items = items_under(plan, |section| HEADING.is_match(&section.words()));
        Self(
            items
                .iter()
                .map(|item| unescaped(item))
                .filter(|item| !DENIAL.is_match(item))
                .collect(),
        )
    }

    pub(in crate::delivery) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(in crate::delivery) fn has_test(&self, name: &str) -> bool {
        self.0.iter().any(|item| has_identifier(item, name))
    }

    /// Whether it speaks of any test in the file.
    pub(in crate::delivery) fn mentions_file(&self, path: &str) -> bool {
        self.0.iter().any(|item| names_file(item, path))
    }

    /// Whether it has the file, and no single test of it.
    pub(in crate::delivery) fn has_whole_file(&self, path: &str) -> bool {
        static TEST: LazyLock<Regex> =
            LazyLock::new(|| compile(r"::| [>›] |#\w|^(?:test_\w+|Test\w+)(?:\(\))?$|^\w+ \w+ "));
        let has_a_test =
            |item: &str| item.contains("::") || code_spans(item).any(|it| TEST.is_match(it));
        self.0.iter().any(|item| names_file(item, path) && !has_a_test(item))
    }
}

fn names_file(item: &str, path: &str) -> bool {
    names(item, path) || path.rsplit_once('/').is_some_and(|(_, name)| names(item, name))
}
