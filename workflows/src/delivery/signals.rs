//! What an agent prints at the start of a line. Each signal is a claim, and none decides anything.

use tollgate_events::delivery::Criteria;

use crate::markdown::{clip, one_line};

const MAX_ANSWER_CHARS: usize = 5_000;
const MAX_REASON_CHARS: usize = 300;
const MAX_CRITERIA: usize = 200;

/// Of a signal that comes twice, the last counts.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Signals {
    pub(super) plan_updated: bool,
    /// With the branch that it names.
    pub(super) plan_confirmed: Option<String>,
    /// It runs on to the next signal.
    pub(super) answer: Option<String>,
    pub(super) test_failure: Option<String>,
    pub(super) pull: Option<String>,
    pub(super) met: Option<Criteria>,
}

impl Signals {
    pub(super) fn read(said: &str) -> Self {
        let (mut signals, mut answering) = (Self::default(), false);
        for line in said.lines() {
            let (name, value) = line.split_once(':').unwrap_or((line, ""));
            let (name, value) = (name.trim_end(), value.trim());
            match name {
                "PLAN_READY" => {}
                "PLAN_UPDATED" => signals.plan_updated = true,
                "PLAN_UNCHANGED" => signals.plan_updated = false,
                "PLAN_CONFIRMED" => signals.plan_confirmed = Some(value.into()),
                "ANSWER" => signals.answer = Some(value.into()),
                "TEST_FAILED" => {
                    signals.test_failure = Some(clip(&one_line(value), MAX_REASON_CHARS));
                }
                "PR_CREATED" => signals.pull = Some(value.into()),
                "CRITERIA_MET" => signals.met = Some(criteria(value)),
                _ => {
                    if answering && let Some(answer) = &mut signals.answer {
                        answer.extend(["\n", line]);
                    }
                    continue;
                }
            }
            answering = name == "ANSWER";
        }
        let answer = signals.answer.map(|answer| clip(answer.trim(), MAX_ANSWER_CHARS));
        Self { answer: answer.filter(|answer| !answer.is_empty()), ..signals }
    }
}

fn criteria(list: &str) -> Criteria {
    if list.eq_ignore_ascii_case("all") {
        return Criteria::All;
    }
    let numbers = list.split([',', ' ']).filter_map(|number| number.parse().ok());
    Criteria::Numbered(numbers.take(MAX_CRITERIA).collect())
}

/// The number that a pull request's address, or the path of a local one, ends in.
pub(super) fn pull_number(address: &str) -> Option<u64> {
    address.trim_end_matches('/').trim_end_matches(".md").rsplit('/').next()?.parse().ok()
}
