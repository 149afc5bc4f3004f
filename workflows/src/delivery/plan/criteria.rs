//! The acceptance criteria of an issue, and which of them a plan covers with which tests.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_events::proof::{Coverage, Criterion};

use super::is_called;
use crate::markdown::{Section, clip, compile, disarm, list_items, one_line, sections, unescaped};
use crate::text;

const MAX_CRITERIA: usize = 200;
const MAX_CRITERION_CHARS: usize = 600;
const MAX_TESTS_OF_ONE: usize = 10;
/// How alike a plan's sentence must be to count as the issue's criterion, without its label.
const MIN_LIKENESS: f64 = 0.85;

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"^(acceptance|ac|criteria) $|(acceptance|success|completion|done) (criteri|conditions)",
        r"|definition of done |^done when |(완료|인수|수용|성공) ?(조건|기준)"
    ))
});
/// As in `C1`, `**C2:**`, `[C1, C3]` or `AC-4.`
static LABELS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"^[\W_]*((?:A?C-?[0-9]+(?:[,/&+\s]|and)*)+)\b[\s*_:.)\]|—–-]*|[(\[]((?:C[0-9]+[,\s]*)+)[)\]]",
    )
});
static TESTS_FOLLOW: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)[\s*_(|→—–-]*(?:\b(?:tests?|(?:tested|verified|covered|proven) by)|테스트)[*_\s]*(?:\([^)]*\))?[:：]?[*_\s-]*(`)",
    )
});
static NOT_COVERED: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i)not covered|out of scope|deferred|not in this (plan|part|pull|pr\b)",
        r"|(later|next|separate|follow-up) (part|pull request|pr\b)|다루지 않|범위 밖|(다음|후속|별도) ?(PR|작업)"
    ))
});
static PASSES_TODAY: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)pass(es)? (today|already|now|before and after)|already pass|(지금도|이미|현재도) 통과",
    )
});

/// A plan's criteria beside those that are wanted of it.
pub(in crate::delivery) struct Reading {
    /// The wanted ones in their order, and then those that the plan adds.
    pub(in crate::delivery) criteria: Vec<Criterion>,
    /// The numbers of the wanted ones that the plan may cover in words that cannot be matched.
    pub(in crate::delivery) unclear: Vec<usize>,
}

/// Those that an issue lists. None is planned yet.
pub(in crate::delivery) fn wanted_by(issue: &str) -> Vec<Criterion> {
    let criterion = |item: String| {
        let (text, is_ticked) = without_box(&item);
        let coverage = if is_ticked { Coverage::Ticked } else { Coverage::NotPlanned };
        Criterion { text: safe(text), coverage }
    };
    let all = items_under(issue, is_about_criteria).into_iter().map(criterion);
    all.filter(|it| it.text.contains(char::is_alphanumeric)).collect()
}

/// The plan's own list, with no tests.
pub(in crate::delivery) fn as_listed(plan: &str) -> Vec<Criterion> {
    let coverage = Coverage::Planned { tests: Vec::new(), keeps_behaviour: false };
    let section = sections(plan).into_iter().find(|it| is_called(it, &text!(plan_criteria)));
    let items = section.map(|it| listed(it.text)).unwrap_or_default();
    let criterion =
        |item: &String| Criterion { text: without_box(item).0.into(), coverage: coverage.clone() };
    items.iter().map(criterion).collect()
}

/// With `keeps_behaviour`, all its tests are meant to pass before the change too.
pub(in crate::delivery) fn read_criteria(
    plan: &str,
    wanted: Vec<Criterion>,
    keeps_behaviour: bool,
) -> Reading {
    let (mut criteria, count) = (wanted.clone(), wanted.len());
    let (mut places, mut declined) = (Vec::new(), Vec::new());
    for item in items_under(plan, is_about_criteria) {
        let (labels, item) = split_labels(without_box(&item).0);
        let (text, tests) = split_tests(&item);
        let mut found = Vec::from_iter(labels.iter().map(|it| it - 1).filter(|it| *it < count));
        if found.is_empty() {
            found.extend(wanted.iter().position(|it| is_alike(text, &it.text)));
        }
        let own_words = found.iter().filter_map(|place| wanted.get(*place));
        let is_quoted = own_words.clone().any(|it| NOT_COVERED.is_match(&it.text));
        if NOT_COVERED.is_match(&item) && !is_quoted && tests.is_empty() {
            declined.extend(found);
            continue;
        }
        if found.is_empty() {
            let text = if text.trim().is_empty() { &item } else { text };
            found.push(criteria.len());
            criteria.push(Criterion { text: safe(text), coverage: Coverage::NotPlanned });
        }
        let keeps = keeps_behaviour || PASSES_TODAY.is_match(&item);
        found.iter().for_each(|place| cover(criteria.get_mut(*place), &tests, keeps));
        places.extend(labels.iter().flat_map(|label| found.first().map(|place| (*label, *place))));
    }
    for item in items_under(plan, |it| {
        is_called(it, &text!(plan_tests)) || it.is_called("acceptance tests")
    }) {
        let (labels, item) = split_labels(&item);
        let keeps = keeps_behaviour || PASSES_TODAY.is_match(&item);
        let tests = Some(split_tests(&item).1).filter(|tests| !tests.is_empty());
        for label in labels.into_iter().filter(|_| tests.is_some()) {
            let of_plan = places.iter().find(|it| it.0 == label && label > count).map(|it| it.1);
            let criterion = criteria.get_mut(of_plan.unwrap_or(label - 1));
            cover(criterion, tests.as_deref().unwrap_or_default(), keeps);
        }
    }
    let is_open = |place: &usize| {
        criteria.get(*place).is_some_and(|it| it.coverage == Coverage::NotPlanned)
            && !declined.contains(place)
    };
    let covers_none = !criteria.iter().any(|it| matches!(it.coverage, Coverage::Planned { .. }));
    let is_in_doubt = criteria.len() > count || covers_none;
    let unclear = (0..count).filter(is_open).filter(|_| is_in_doubt).map(|it| it + 1).collect();
    Reading { criteria, unclear }
}

fn cover(criterion: Option<&mut Criterion>, more: &[String], keeps: bool) {
    let Some(Criterion { coverage, .. }) = criterion else { return };
    let (tests, kept) = match coverage {
        Coverage::Planned { tests, keeps_behaviour } => (tests.clone(), *keeps_behaviour),
        Coverage::NotPlanned | Coverage::Ticked => (Vec::new(), false),
        Coverage::Delivered { .. } if more.is_empty() => return,
        Coverage::Delivered { .. } => (Vec::new(), false),
    };
    let tests = tests.into_iter().chain(more.iter().cloned()).unique().take(MAX_TESTS_OF_ONE);
    *coverage = Coverage::Planned { tests: tests.collect(), keeps_behaviour: kept || keeps };
}

fn is_about_criteria(section: &Section) -> bool {
    is_called(section, &text!(plan_criteria)) || HEADING.is_match(&section.words())
}

/// A list's items or, where there is no list, a table's rows or the lines. Each is one line.
fn items_under(markdown: &str, is_wanted: impl Fn(&Section) -> bool) -> Vec<String> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| compile(r"(?s)<!--.*?-->"));
    static NOTHING: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?i)^[\W_]*(none|n/?a|tbd|no response|없음)?[\W_]*$"));
    let markdown = COMMENT.replace_all(markdown, "");
    let Some(section) = sections(&markdown).into_iter().find(is_wanted) else { return Vec::new() };
    // What follows a rule is a footer, such as the line that says who has asked.
    let text = section.text.split("\n---").next().unwrap_or_default();
    let mut items = listed(text);
    if items.is_empty() {
        let mut lines = text.trim().lines().take_while(|line| !line.trim().is_empty()).peekable();
        let header = if lines.peek().is_some_and(|line| line.starts_with('|')) { 2 } else { 0 };
        items.extend(lines.skip(header).map(|line| one_line(line.trim().trim_matches('|'))));
    }
    items.into_iter().filter(|item| !NOTHING.is_match(item)).take(MAX_CRITERIA).collect()
}

fn listed(text: &str) -> Vec<String> {
    let items = list_items(text).into_iter().filter_map(|range| text.get(range));
    let unmarked = items.filter_map(|item| item.trim_start().split_once(char::is_whitespace));
    unmarked.map(|(_, item)| one_line(item)).collect()
}

/// Also says whether the box is ticked.
fn without_box(item: &str) -> (&str, bool) {
    let ticked = item.strip_prefix("[x]").or(item.strip_prefix("[X]"));
    (ticked.unwrap_or(item.trim_start_matches("[ ]")).trim(), ticked.is_some())
}

fn split_labels(item: &str) -> (Vec<usize>, String) {
    let found = LABELS.captures(item).and_then(|found| found.get(1).or(found.get(2)));
    let digits = found.into_iter().flat_map(|it| it.as_str().split(|c: char| !c.is_ascii_digit()));
    let numbers = digits.filter_map(|it| it.parse().ok()).filter(|number| *number > 0);
    (numbers.collect(), LABELS.replace(item, "").trim().into())
}

/// The criterion's words, and the tests that are named after them.
fn split_tests(item: &str) -> (&str, Vec<String>) {
    static CODE: LazyLock<Regex> = LazyLock::new(|| compile(r"`([^`]+)`"));
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"(?:^|::|#)(?:test_\w|Test[A-Z_])|(?i:test|spec)\S*(?:::| > |#)")
    });
    static NEXT: LazyLock<Regex> = LazyLock::new(|| compile(r"^(?:[\s,;&+*-]|and|및)*`([^`]+)`"));
    if let Some(found) = TESTS_FOLLOW.captures(item) {
        let (start, first) = (found.get_match().start(), found.get(1).map_or(0, |it| it.start()));
        let (mut rest, mut tests) = (item.get(first..).unwrap_or_default(), Vec::new());
        while let Some(next) = NEXT.captures(rest) {
            tests.push(next[1].trim().to_owned());
            rest = rest.get(next.get_match().end()..).unwrap_or_default();
        }
        return (item.get(..start).unwrap_or_default(), tests);
    }
    let spans = CODE.captures_iter(item).map(|found| found[1].trim().to_owned());
    (item, spans.filter(|span| TEST.is_match(span)).collect())
}

fn is_alike(planned: &str, wanted: &str) -> bool {
    let letters = |text: &str| {
        one_line(&unescaped(text).to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "))
    };
    let (planned, wanted) = (letters(planned), letters(wanted));
    let figures = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
    format!("{planned} ").starts_with(&format!("{wanted} "))
        || (strsim::sorensen_dice(&planned, &wanted) >= MIN_LIKENESS
            && figures(&planned) == figures(&wanted))
}

fn safe(text: &str) -> String {
    one_line(&disarm(&clip(text, MAX_CRITERION_CHARS), &mut Default::default()))
}
