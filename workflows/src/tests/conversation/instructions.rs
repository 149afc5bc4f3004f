//! The repositories' own instructions in the assistant's prompt.

use super::*;

/// Up to the reading of the thread. acme/shop has these instructions, and acme/web has none.
fn turn(number: u32, instructions: &'static str) -> Step {
    let read = |text: &'static str| -> Step {
        Box::new(move |story| done(&story.key("instructions"), text.to_owned())(story))
    };
    all([written(REQUESTER, number, "Why?"), reactions(), read(instructions), read("")])
}

fn reads_thread(number: u32) -> Step {
    thread(vec![said(number, "Why?")])
}

#[test]
fn the_main_model_and_an_explorer_are_told_the_instructions() {
    let story = given([set_up(), turn(1, "Count in cents."), reads_thread(1)]);
    let main = story.exchange("think").instructions;
    let story = story.when(calls(&[("explore", json!({ "question": "Where?" }))]));
    for prompt in [main, story.exchange("explore").instructions] {
        assert!(prompt.contains("# The instructions in acme/shop"), "{prompt}");
        assert!(prompt.ends_with("Count in cents.") && !prompt.contains("in acme/web"), "{prompt}");
    }
}

#[test]
fn only_instructions_that_have_changed_start_afresh() {
    for (later, is_kept) in [("Count in cents.", true), ("Count in won.", false)] {
        let story = given([set_up(), turn(1, "Count in cents."), reads_thread(1)]).when(all([
            answers("Because."),
            turn(2, later),
            reads_thread(2),
        ]));
        assert!(story.exchange("think").instructions.ends_with(later));
        assert_eq!(story.sent().contains("Because."), is_kept);
    }
}

#[test]
fn instructions_that_cannot_be_read_stay_as_they_were() {
    let story = given([set_up(), turn(1, "Count in cents."), reads_thread(1), answers("So.")])
        .when(all([written(REQUESTER, 2, "And?"), reactions()]))
        .when(all([breaks("instructions", FailureKind::Transient), reads_thread(2)]));
    assert!(story.exchange("think").instructions.ends_with("Count in cents."));
}

#[test]
fn a_repository_that_is_taken_away_is_neither_read_nor_told_of() {
    let story = given([set_up(), turn(1, "Count in cents."), reads_thread(1), answers("So.")])
        .when(all([written(REQUESTER, 2, "And?"), reactions()]))
        .when(all([setting(|story| story.policy.repos[0].channels.clear()), after_hours(0)]))
        .when(reads_thread(2));
    assert!(!story.exchange("think").instructions.contains("cents"));
}
