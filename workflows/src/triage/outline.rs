//! What lists and graphs show of a run.

use tollgate_events::triage::SideEffect;

use super::{Stage, Triage};
use crate::delivery::short_title;
use crate::{Step, StepState, Summary, text};

pub(super) fn summary(run: &Triage) -> Summary {
    let step = match (run.side_effects.get(run.side_effects_done), &run.stage) {
        (Some(SideEffect::Comment(_) | SideEffect::Label { .. } | SideEffect::CloseIssue), _) => {
            text!(step_updating_issue)
        }
        (Some(SideEffect::Todo { .. } | SideEffect::TickOff { .. }), _) => {
            text!(step_updating_tracker)
        }
        (Some(SideEffect::RemoveWorktree), _) => text!(step_cleaning_up),
        (Some(SideEffect::LeaveFix), _) => text!(step_stopping_fix),
        (None, Stage::Admitted | Stage::Reading) => text!(step_reading_sources),
        (None, Stage::Judging { .. }) => text!(step_judging),
        (None, Stage::Citing) => text!(step_checking_evidence),
        (None, Stage::Ruled) => text!(step_reading_again),
        (None, Stage::CheckingCi | Stage::Seeking) => text!(step_starting_fix),
        (None, Stage::Fixing) => text!(step_fixing),
        (None, Stage::Following) => text!(step_review),
        (None, Stage::Landing { .. }) => text!(step_verifying_merge),
        (None, Stage::Ending { .. }) if run.fix.children > 0 => text!(step_cleaning_up),
        (None, Stage::Ending { .. }) => text!(step_done),
    };
    let is_in_review = matches!(run.stage, Stage::Following) && run.next_side_effect().is_none();
    let title = short_title(&run.case.issue.title);
    Summary {
        title: text!(triage_title, number = run.number(), title),
        waiting: is_in_review.then(|| text!(waiting_for_review)),
        step,
        ..Summary::default()
    }
}

pub(super) fn steps(run: &Triage) -> Vec<Step> {
    let current = match run.stage {
        Stage::Admitted | Stage::Reading => 0,
        Stage::Judging { .. } => 1,
        Stage::Citing | Stage::Ruled => 2,
        Stage::CheckingCi | Stage::Seeking | Stage::Fixing => 3,
        Stage::Following | Stage::Landing { .. } => 4,
        Stage::Ending { .. } => 5,
    };
    let steps: [(_, &[_]); _] = [
        ("Read", &["source", "checkout"]),
        ("Judge", &["judge"]),
        ("Evidence", &["cite", "remove", "look"]),
        ("Fix", &["ci", "join", "watch"]),
        ("Review", &["merge"]),
        ("Report", &["comment", "label", "tracker", "close"]),
    ];
    let reached =
        [true, true, run.judgement.is_some(), run.fix.turn > 0, run.fix.pull.is_some(), true];
    let mut steps = Step::chain(&steps, current);
    for (step, _) in steps.iter_mut().zip(reached).take(current).filter(|(_, reached)| !reached) {
        step.state = StepState::Skipped;
    }
    steps
}
