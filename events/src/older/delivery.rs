//! Older versions of a delivery's events.

use serde::{Deserialize, Serialize};

use crate::delivery::{DeliveryEvent, MemberUpdate, Risk, SomePaths};
use crate::family::conversions;
use crate::forge::PullRef;
use crate::{Text, WorkflowId};

conversions! {
    impl DeliveryEvent {
        "delivery.cleared" 1 { risks: Vec<String> } =>
            Self::Cleared { risks: risks.iter().map(|sentence| risk(sentence)).collect() },
        "delivery.follow_up_started" 1 { concerns: Vec<Concern1>, task: String } =>
            Self::FollowUpStarted { concerns: concerns.into_iter().map(|it| it.id).collect(), task },
        "delivery.word_ordered" 1 { to: WorkflowId, word: MemberUpdate1 } =>
            Self::MemberUpdated { member: to, update: word.into() },
        "delivery.gave_up" 1 { problem: String } => Self::GaveUp { problem: problem.into() },
    }
}

#[derive(Serialize, Deserialize)]
struct Concern1 {
    id: String,
    title: String,
    details: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum MemberUpdate1 {
    Opened { pull: PullRef, unmet: Option<String> },
    Ended { merged: bool, is_whole: bool },
    Failed { step: String, problem: String },
    Dropped,
    Cancelled,
}

impl From<MemberUpdate1> for MemberUpdate {
    fn from(old: MemberUpdate1) -> Self {
        match old {
            MemberUpdate1::Opened { pull, unmet } => {
                Self::Opened { pull, unmet: unmet.map(Text::Markdown) }
            }
            MemberUpdate1::Ended { merged, is_whole } => Self::Ended { merged, is_whole },
            MemberUpdate1::Failed { step, problem } => {
                Self::Failed { step: step.into(), problem: problem.into() }
            }
            MemberUpdate1::Dropped => Self::Dropped,
            MemberUpdate1::Cancelled => Self::Cancelled,
        }
    }
}

/// A later round asks a person only about a new kind of risk, so an open pull request has to keep
/// the kinds of its risks. Format 1 had one fixed sentence for each kind.
fn risk(sentence: &str) -> Risk {
    let (prose, quoted) = split_code(sentence);
    let mut numbers = prose.split([' ', ',', '.']).filter_map(|word| word.parse().ok());
    let (count, limit) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    let paths = SomePaths { named: quoted.clone(), more: count };
    match prose.split(':').next().unwrap_or_default() {
        "It changes files that are not text" => Risk::BinaryFiles(paths),
        "It touches sensitive paths" => Risk::SensitivePaths(paths),
        "It changes files that the plan does not list" => Risk::UnplannedFiles(paths),
        "It changes files that configure the checks" => Risk::CheckConfigChanged(paths),
        "The agent reports a failing test" => Risk::AgentReportsFailure { reason: quoted.concat() },
        "No checks are configured." => Risk::NoChecks,
        start if start.starts_with("The checks were not run") => Risk::ChecksNotRun,
        start if start.contains("files, and the limit") => Risk::TooManyFiles { count, limit },
        start if start.contains("lines, and the limit") => Risk::TooManyLines { count, limit },
        start => Risk::CheckFails { command: quoted.concat(), on_base_too: start.contains("base") },
    }
}

/// The text outside inline code, and the content of each piece of code. Code that holds backticks
/// stands between a longer run of them, with a space on each side.
fn split_code(mut rest: &str) -> (String, Vec<String>) {
    let (mut prose, mut quoted) = (String::new(), Vec::new());
    while let Some((before, opened)) = rest.split_once('`') {
        let inside = opened.trim_start_matches('`');
        let fence = "`".repeat(opened.len() - inside.len() + 1);
        let Some((code, after)) = inside.split_once(&fence) else { break };
        prose += before;
        quoted.push(code.trim().to_owned());
        rest = after;
    }
    (prose + rest, quoted)
}
