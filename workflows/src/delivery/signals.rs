//! What an agent prints at the start of a line, plainly or as Markdown. Each signal is a claim, and
//! none decides anything.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use tollgate_events::delivery::Criteria;

use crate::markdown::{clip, compile, one_line, unescaped, visible};

const MAX_ANSWER_CHARS: usize = 5_000;
const MAX_REASON_CHARS: usize = 300;
const MAX_DISPUTE_CHARS: usize = 1_500;
const MAX_OPTIONS: usize = 5;
const MAX_CRITERIA: u32 = 200;

/// The name can be in a list, a quote or a heading, after an emoji, and in bold or as code.
static SIGNAL: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"^[^\w…]*(?:[0-9]+[.)]\W*|\[[xX ]\]\W*)?_*([A-Z]+(?:\\?_[A-Z]+)?)[*_`\s]*(?:[:：=—–-](?:[*_`]+(?:\s|$))?(.*))?$",
    )
});

/// Of a signal that comes twice, the last counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Signals {
    pub(super) plan_updated: bool,
    /// With the branch that it names.
    pub(super) plan_confirmed: Option<String>,
    pub(super) answer: Option<String>,
    pub(super) question: Option<AgentQuestion>,
    pub(super) test_failure: Option<String>,
    pub(super) dispute: Option<String>,
    pub(super) pull: Option<String>,
    pub(super) met: Option<Criteria>,
    /// By the number of a review's thread. There can be several.
    pub(super) replies: Vec<(u32, String)>,
    pub(super) keeps_merge: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AgentQuestion {
    /// Markdown, with the options.
    pub(crate) text: String,
    pub(crate) options: Vec<String>,
}

impl AgentQuestion {
    /// The question in an agent's last message, if it has one.
    pub(crate) fn asked_in(said: &str) -> Option<Self> {
        Signals::read(said).question
    }

    /// Its options are the items of a list that ends it. A list of further questions is no such list.
    fn of(lines: &[&str]) -> Option<Self> {
        static ITEM: LazyLock<Regex> = LazyLock::new(|| {
            compile(r"^\s{0,3}(?:[-*•]|\(?[0-9]{1,2}[.)]|\(?[A-Ea-e][.)])\s+(\S.*)$")
        });
        let text = clip(visible(&lines.join("\n")).trim(), MAX_ANSWER_CHARS);
        if text.is_empty() || is_denial(undecorated(&text)) {
            return None;
        }
        let rest = text.lines().skip(1).filter(|line| !line.trim().is_empty());
        let listed = rest.skip_while(|line| !ITEM.is_match(line));
        let option = |line| Some(unescaped(ITEM.captures(line)?[1].trim()).replace("**", ""));
        let options = listed.map(option).collect::<Option<Vec<_>>>().filter(|all| {
            (2..=MAX_OPTIONS).contains(&all.len())
                && !all.iter().any(|it| it.ends_with(['?', '？']))
        });
        Some(Self { options: options.unwrap_or_default(), text })
    }
}

impl Signals {
    pub(super) fn read(said: &str) -> Self {
        let mut signals = Self::default();
        for (name, lines) in split(said) {
            let first = lines.iter().find(|line| !line.trim().is_empty());
            let value = first.map_or("", |it| undecorated(it));
            let on_its_line = lines.first().map_or("", |it| undecorated(it));
            let reason = |max_chars| (!is_denial(value)).then(|| clip(&one_line(value), max_chars));
            match &*name {
                "PLAN_UPDATED" => signals.plan_updated = true,
                "PLAN_UNCHANGED" => signals.plan_updated = false,
                "PLAN_CONFIRMED" => signals.plan_confirmed = Some(on_its_line.into()),
                "ANSWER" => {
                    let answer = clip(lines.join("\n").trim(), MAX_ANSWER_CHARS);
                    signals.answer = Some(answer).filter(|answer| !answer.is_empty());
                }
                "REPLY" => signals.replies.extend(reply(&lines.join("\n"))),
                "KEEP_MERGE" => signals.keeps_merge = !is_denial(on_its_line),
                "QUESTION" => signals.question = AgentQuestion::of(&lines),
                "TEST_FAILED" | "TESTS_FAILED" => signals.test_failure = reason(MAX_REASON_CHARS),
                "TEST_DISPUTED" => signals.dispute = reason(MAX_DISPUTE_CHARS),
                "PR_CREATED" => signals.pull = Some(on_its_line.trim_matches(['<', '>']).into()),
                "CRITERIA_MET" => signals.met = Some(criteria(&lines)),
                _ => {}
            }
        }
        signals
    }
}

/// Each signal's name, with the rest of its line and the lines up to the next signal.
fn split(said: &str) -> Vec<(String, Vec<&str>)> {
    const NAMES: [&str; 13] = [
        "PLAN_READY",
        "PLAN_UPDATED",
        "PLAN_UNCHANGED",
        "PLAN_CONFIRMED",
        "ANSWER",
        "QUESTION",
        "REPLY",
        "KEEP_MERGE",
        "TEST_FAILED",
        "TESTS_FAILED",
        "TEST_DISPUTED",
        "PR_CREATED",
        "CRITERIA_MET",
    ];
    let mut all: Vec<(String, Vec<&str>)> = Vec::new();
    for line in said.lines() {
        let found = SIGNAL.captures(line.trim_end());
        let signal =
            found.map(|it| (it[1].replace('\\', ""), it.get(2).map_or("", |it| it.as_str())));
        match signal.filter(|(name, _)| NAMES.contains(&name.as_str())) {
            Some((name, value)) => all.push((name, vec![value])),
            None => all.last_mut().into_iter().for_each(|(_, lines)| lines.push(line)),
        }
    }
    all
}

/// The thread's label comes first, as in `T2: It is renamed.`
fn reply(value: &str) -> Option<(u32, String)> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?s)^\W*T([0-9]+)\b[*_`\]:：.)—–\s-]*(.+)$"));
    let (_, [number, words]) = LABEL.captures(value.trim())?.extract();
    Some((number.parse().ok()?, clip(words, MAX_ANSWER_CHARS)))
}

/// Agents also write a signal that does not apply, as in `TEST_FAILED: none`.
fn is_denial(value: &str) -> bool {
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"(?i)^\(?(?:none|no|false|n/a|0|not applicable|(?:해당 )?없음)\)?(?:\.?$|[.,;]? *[(—–-]? *all (?:\w+ ){0,2}pass\w*\W*$)",
        )
    });
    DENIAL.is_match(value)
}

/// Without the marks around it, or the end of those that began before the signal's name.
fn undecorated(value: &str) -> &str {
    let mut value = value.trim();
    for mark in ["**", "`"] {
        let (count, inner) = (value.matches(mark).count(), value.strip_suffix(mark));
        let whole = inner.and_then(|it| it.strip_prefix(mark)).filter(|_| count == 2);
        value = whole.or(inner.filter(|_| count % 2 == 1)).unwrap_or(value).trim();
    }
    value
}

/// The list is on the signal's line, or else in the lines under it.
fn criteria(lines: &[&str]) -> Criteria {
    static ALL: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)^(?:all\b|모두|전부)"));
    static CLAUSE: LazyLock<Regex> = LazyLock::new(|| compile(r"(?:[^,;\n(]|\([^)0-9]*\))+"));
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"(?i)\b(?:not|except|but|apart from|other than|unmet|open|pending|partial\w*|missing|fail\w*)\b|n't|❌|제외|빼고|미충족|미완|않|못",
        )
    });
    let mut lines = lines.iter().map(|line| undecorated(line));
    let said = match lines.next().unwrap_or_default() {
        "" => lines.skip_while(|it| it.is_empty()).take_while(|it| !it.is_empty()).join("\n"),
        line => line.into(),
    };
    if ALL.is_match(&said) {
        let Some(denial) = DENIAL.find(&said) else { return Criteria::All };
        // With no number beside the denial, nobody knows which are met.
        let before = said.get(..denial.start()).and_then(|it| it.rsplit(['(', ',', ';']).next());
        let unmet = [before.filter(|it| !ALL.is_match(it)), said.get(denial.end()..)];
        let unmet = Vec::from_iter(unmet.into_iter().flatten().flat_map(numbers));
        let is_met = |number: &u32| !unmet.is_empty() && !unmet.contains(number);
        return Criteria::Numbered((1..=MAX_CRITERIA).filter(is_met).collect());
    }
    let clauses = CLAUSE.find_iter(&said).map(|it| it.as_str()).filter(|it| !DENIAL.is_match(it));
    Criteria::Numbered(clauses.flat_map(numbers).take(MAX_CRITERIA as usize).collect())
}

/// Only the list that the text starts with counts, so `C1: under 5 seconds` gives one number.
fn numbers(text: &str) -> Vec<u32> {
    static NEXT: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^(?:\W|and|for|번)*?C?([0-9]+)(?:[-–~]C?([0-9]+))?"));
    let (mut rest, mut all) = (text, Vec::new());
    while let Some(found) = NEXT.captures(rest) {
        let number = |group| found.get(group).and_then(|it| it.as_str().parse::<u32>().ok());
        let range = number(1).map(|first| first..=number(2).unwrap_or(first).min(MAX_CRITERIA));
        all.extend(range.into_iter().flatten());
        all.truncate(MAX_CRITERIA as usize);
        rest = rest
            .get(found.get_match().end()..)
            .filter(|it| !it.starts_with([':', '.']))
            .unwrap_or_default();
    }
    all
}

/// The number that a pull request's address, or the path of a local one, ends in.
pub(super) fn pull_number(address: &str) -> Option<u64> {
    address.trim_end_matches('/').trim_end_matches(".md").rsplit('/').next()?.parse().ok()
}
