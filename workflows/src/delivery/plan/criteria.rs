//! The acceptance criteria of an issue, and which of them a plan covers with which tests.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_events::proof::{Coverage, Criterion, PlannedTest};

use super::is_called;
use super::items::{code_spans, items_under, listed};
use crate::markdown::{Section, clip, compile, disarm, one_line, sections, unescaped};
use crate::text;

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
        r"(?i)not (?:covered|included|addressed|done|implemented|planned|part of)(?:\W*$| *[.,;:()*—–-]| (?:here|yet|now|since|because|(?:in |by )?this))",
        r"|out of scope(?:\W*$| *[.,;:()*—–-]| (?:here|now|since|because|(?:for|of) (?:this|now)))|deferred|postponed|not in this (?:plan|part|pull|pr\b)|left (?:out|for)|for later|a follow-up",
        r"|(?:later|next|separate|follow-up|future) (?:part|pull request|pr\b)",
        r"|다루지 않|범위 밖|(?:다음|후속|별도) ?(?:PR|작업)|에서는? 제외|제외(?:함|합니다|\W*$)|추후|미포함"
    ))
});
static PASSES_TODAY: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)passes (?:today|already|now|before and after)|already pass|(?:^|\()pass today|(?:지금도|이미|현재도) 통과",
    )
});

/// A plan's criteria beside those that are wanted of it.
pub(in crate::delivery) struct Reading {
    /// The wanted ones in their order, and then those that the plan adds.
    pub(in crate::delivery) criteria: Vec<Criterion>,
    /// The numbers of the wanted ones that the plan may cover in words that cannot be matched.
    pub(in crate::delivery) unclear: Vec<usize>,
}

/// One item of a plan's criteria or of its tests.
struct Item {
    /// The numbers of its labels.
    labels: Vec<usize>,
    text: String,
    tests: Vec<PlannedTest>,
    is_declined: bool,
}

/// Those that an issue lists. None is planned yet.
pub(in crate::delivery) fn wanted_by(issue: &str) -> Vec<Criterion> {
    let criterion = |item: String| {
        let (text, is_ticked) = without_box(&item);
        let is_done = is_ticked && !text.contains("[ ]");
        Criterion {
            text: safe(text),
            coverage: if is_done { Coverage::Ticked } else { Coverage::NotPlanned },
        }
    };
    let all = items_under(issue, is_about_criteria).into_iter().map(criterion);
    all.filter(|it| it.text.contains(char::is_alphanumeric)).collect()
}

/// The plan's own list, with no tests.
pub(in crate::delivery) fn as_listed(plan: &str) -> Vec<Criterion> {
    let section = sections(plan).into_iter().find(|it| is_called(it, &text!(plan_criteria)));
    let items = section.map(|it| listed(it.text)).unwrap_or_default();
    let coverage = || Coverage::Planned { tests: Vec::new() };
    items
        .iter()
        .map(|item| Criterion { text: without_box(item).0.into(), coverage: coverage() })
        .collect()
}

/// With `keeps_behaviour`, all its tests are meant to pass before the change too.
pub(in crate::delivery) fn read_criteria(
    plan: &str,
    wanted: Vec<Criterion>,
    keeps_behaviour: bool,
) -> Reading {
    let read = |is_wanted: fn(&Section) -> bool| {
        Vec::from_iter(
            items_under(plan, is_wanted).iter().map(|it| Item::read(it, keeps_behaviour)),
        )
    };
    let of_tests = read(|it| is_called(it, &text!(plan_tests)) || it.is_called("acceptance tests"));
    let (mut criteria, mut answered) = (wanted.clone(), BTreeSet::new());
    for mut item in read(is_about_criteria) {
        let same_label =
            of_tests.iter().filter(|it| it.labels.iter().any(|it| item.labels.contains(it)));
        let more = Vec::from_iter(same_label.flat_map(|it| it.tests.clone()));
        item.tests.extend(more);
        let mut numbers = item.numbers_among(&wanted);
        answered.extend(numbers.clone());
        if numbers.is_empty() {
            criteria.push(Criterion { text: safe(&item.text), coverage: Coverage::NotPlanned });
            numbers.push(criteria.len());
        }
        for (number, criterion) in (1..).zip(&mut criteria).filter(|(it, _)| numbers.contains(it)) {
            // The issue's own words may be such as would decline a criterion.
            let is_quote = number <= wanted.len() && NOT_COVERED.is_match(&criterion.text);
            if !item.is_declined || is_quote || !item.tests.is_empty() {
                cover(&mut criterion.coverage, &item.tests);
            }
        }
    }
    let is_in_doubt = criteria.len() > wanted.len() || answered.is_empty();
    let is_unclear = |(number, it): &(usize, &Criterion)| {
        is_in_doubt && it.coverage == Coverage::NotPlanned && !answered.contains(number)
    };
    let unclear = (1..).zip(&wanted).filter(is_unclear).map(|(number, _)| number).collect();
    Reading { criteria, unclear }
}

impl Item {
    fn read(item: &str, keeps_behaviour: bool) -> Self {
        let (labels, item) = split_labels(without_box(item).0);
        let (text, named) = split_tests(&item);
        let test = |(name, remark): (&str, &str)| PlannedTest {
            name: name.into(),
            keeps_behaviour: keeps_behaviour
                || PASSES_TODAY.is_match(remark)
                || PASSES_TODAY.is_match(text),
        };
        Self {
            text: if text.trim().is_empty() { &item } else { text }.into(),
            tests: named.into_iter().map(test).collect(),
            is_declined: NOT_COVERED.is_match(&item),
            labels,
        }
    }

    /// The wanted criteria that it is about, from 1.
    fn numbers_among(&self, wanted: &[Criterion]) -> Vec<usize> {
        let labelled = Vec::from_iter(self.labels.iter().copied().filter(|it| *it <= wanted.len()));
        let alike = || wanted.iter().position(|it| is_alike(&self.text, &it.text)).map(|it| it + 1);
        if labelled.is_empty() { Vec::from_iter(alike()) } else { labelled }
    }
}

fn cover(coverage: &mut Coverage, more: &[PlannedTest]) {
    if more.is_empty() && matches!(coverage, Coverage::Delivered { .. }) {
        return;
    }
    let tests = coverage.tests().iter().chain(more).unique_by(|it| &it.name).take(MAX_TESTS_OF_ONE);
    *coverage = Coverage::Planned { tests: tests.cloned().collect() };
}

fn is_about_criteria(section: &Section) -> bool {
    is_called(section, &text!(plan_criteria)) || HEADING.is_match(&section.words())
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

/// The criterion's words, and each test that is named after them, with the remark that follows it.
fn split_tests(item: &str) -> (&str, Vec<(&str, &str)>) {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"(?:^|::|#)(?:test_\w|Test[A-Z_])|(?i:test|spec)\S*(?:::| > |#)")
    });
    static NEXT: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"^(?:[\s,;&+*-]|and|및|(?i:tests?):)*`([^`]+)`([\s*]*\([^)]*\)|[^`]*$)?")
    });
    let Some(found) = TESTS_FOLLOW.captures(item) else {
        return (
            item,
            code_spans(item).filter(|span| TEST.is_match(span)).map(|it| (it, "")).collect(),
        );
    };
    let (start, first) = (found.get_match().start(), found.get(1).map_or(0, |it| it.start()));
    let (mut rest, mut tests) = (item.get(first..).unwrap_or_default(), Vec::new());
    while let Some(next) = NEXT.captures(rest) {
        let [name, remark] = [1, 2].map(|group| next.get(group).map_or("", |it| it.as_str()));
        tests.push((name.trim(), remark));
        rest = rest.get(next.get_match().end()..).unwrap_or_default();
    }
    (item.get(..start).unwrap_or_default(), tests)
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
