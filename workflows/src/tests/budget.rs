//! The budget of Tollgate's own calls to the model, and the day's cap.

use std::time::Duration;

use tollgate_events::Money;
use tollgate_events::run::{Estimate, EstimateReason, FailureKind, Status, Usage};

use super::steps::*;
use super::story::{Step, Story, given};
use crate::Progress;
use crate::effect::Failure;

/// The day on which every story begins, at 22:13 UTC.
const TODAY: &str = "day/19675";

fn sent() -> Step {
    let usage = Usage {
        model: "m".into(),
        input_tokens: 7,
        cached_tokens: 0,
        output_tokens: 3,
        cost: None,
        estimate: Some(Estimate { cost: Money(250_000), reason: EstimateReason::CutOff }),
    };
    all([requested(), researched(&[]), reports("draft", Progress::Sending(usage))])
}

fn charged(story: &Story) -> Money {
    story.run.index_entries().charges.get(TODAY).copied().unwrap_or_default().money
}

#[test]
fn a_call_whose_answer_never_comes_is_charged_its_estimate_once() {
    let timed_out: Step = Box::new(|story| {
        story.send(story.report(
            "draft",
            Err(Failure::unknown(CAUSE.into()).cut_off()).into(),
            false,
        ))
    });
    for ending in [timed_out, cut_off("draft"), cancel(REQUESTER)] {
        assert_eq!(charged(&given([sent(), ending, after(ATTEMPT_PAUSE)])), Money(250_000));
    }
}

#[test]
fn a_call_that_is_refused_or_never_sent_is_free() {
    assert_eq!(
        charged(&given([sent(), fails("draft", FailureKind::Unknown), cancel(REQUESTER)])),
        Money(0)
    );
    assert_eq!(charged(&given([requested(), researched(&[]), cut_off("draft")])), Money(0));
}

fn paused_in_line() -> Story {
    given([
        requested(),
        researched(&[]),
        others_spent(TODAY, 100),
        reports("draft", Progress::Calling),
    ])
    .then_runs(&[])
    .then_asks("budget", 1)
}

#[test]
fn work_that_the_daily_cap_has_paused_goes_on_at_midnight() {
    let story = paused_in_line().then_shows("until the next 00:00 UTC");
    let midnight = story.run.index_entries().deadline.unwrap();
    assert_eq!(midnight.to_string(), "2023-11-15T00:00:00Z");
    let wait = midnight.since(story.now) - Duration::from_millis(1);
    story
        .when(after(wait))
        .then_runs(&[])
        .when(after(Duration::from_millis(1)))
        .then_runs(&["draft"])
        .then_is(Status::Running);
}

#[test]
fn if_the_new_day_is_spent_too_it_waits_for_the_next_on_the_same_card() {
    let story = paused_in_line().when(others_spent("day/19676", 100)).when(after_hours(2));
    assert!(story.run.index_entries().deadline.unwrap() > story.now);
    story.then_asks("budget", 1).when(after_hours(24)).then_runs(&["draft"]);
}
