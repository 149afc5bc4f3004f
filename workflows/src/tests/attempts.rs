//! Attempts, their failures, and the gate that asks what to do about them.

use tollgate_events::Money;
use tollgate_events::run::{FailureKind, Status, Usage};

use super::steps::*;
use super::story::{Step, given};
use crate::effect::{CreatedIssue, Mode, Outcome, Output, PaidCall};
use crate::{Entitled, Input, Refusal, Report};

fn paid_contexts(attempt: u32) -> Step {
    let usage = Usage {
        model: "small".into(),
        input_tokens: 900,
        cached_tokens: 0,
        output_tokens: 80,
        cost: Some(Money(1_500)),
        estimate: None,
    };
    let paid_call =
        Some(PaidCall { usage, prompt: "the prompt".into(), reply: "the reply".into() });
    let outcome = Outcome {
        evidence: Vec::new(),
        result: Ok(Output::new(reply(contexts_reply(&[])))),
        paid_call,
    };
    let key = "contexts".into();
    input(Input::Report(Report { pause: ATTEMPT_PAUSE, ..Report::new(key, attempt, outcome) }))
}

#[test]
fn a_failed_attempt_is_repeated_only_after_its_pause() {
    let story = given([requested(), fails("glossary", FailureKind::Transient)]);
    let index_entries = story.run.index_entries();
    assert_eq!(
        (index_entries.has_work, index_entries.deadline),
        (false, Some(story.now + ATTEMPT_PAUSE))
    );
    assert_eq!(story.view().trouble, Some(CAUSE.into()));
    let story = story.when(after(ATTEMPT_PAUSE / 2)).then_runs(&[]).when(after(ATTEMPT_PAUSE / 2));
    assert_eq!(story.job("glossary").failures, 1);
}

#[test]
fn being_killed_does_not_count_as_a_failure() {
    let story =
        given([requested(), fails("glossary", FailureKind::Interrupted), after(ATTEMPT_PAUSE)]);
    let job = story.job("glossary");
    assert_eq!((job.failures, job.mode), (0, Mode::Do));
}

#[test]
fn a_process_that_will_not_run_work_notes_it_and_starts_none() {
    let story = given([setting(|story| story.may_start = false), requested()]).then_runs(&[]);
    assert!(story.run.index_entries().has_work);
    story
        .when(setting(|story| story.may_start = true))
        .when(after_hours(0))
        .then_runs(&["glossary"]);
}

#[test]
fn the_result_of_an_older_attempt_is_dropped_but_its_spend_is_kept() {
    let story = given([requested(), glossary_read(&[])]);
    let older = story.attempt("contexts");
    let story = story
        .when(all([fails("contexts", FailureKind::Unknown), after(ATTEMPT_PAUSE)]))
        .when(paid_contexts(older))
        .then_records(&["run.model_called"]);
    assert_eq!(story.attachments, ["the prompt", "the reply"]);
    let current = story.attempt("contexts");
    story.when(paid_contexts(current)).then_runs(&["shortlist"]);
}

#[test]
fn a_result_from_before_a_restart_is_not_taken_for_the_new_one() {
    let story = given([requested(), glossary_read(&[])]);
    let older = story.attempt("contexts");
    story
        .when(all([contexts_named(&[]), shortlisted(&[]), drafted(1)]))
        .when(all([choose(REQUESTER, "draft", 1, "restart"), glossary_read(&[])]))
        .when(paid_contexts(older))
        .then_records(&["run.model_called"]);
}

#[test]
fn a_call_that_outlives_a_cancel_is_still_paid_for() {
    let story = given([requested(), glossary_read(&[])]);
    let attempt = story.attempt("contexts");
    story.when(cancel(REQUESTER)).when(paid_contexts(attempt)).then_records(&["run.model_called"]);
}

#[test]
fn a_create_that_may_have_worked_is_looked_for_under_the_same_marker() {
    for (kind, mode) in [
        (FailureKind::Unknown, Mode::FindOrDo),
        (FailureKind::Interrupted, Mode::FindOrDo),
        (FailureKind::Transient, Mode::FindOrDo),
    ] {
        let story = given([ordered()]);
        let first = story.job("create");
        let next = story.when(fails("create", kind)).when(after(ATTEMPT_PAUSE)).job("create");
        assert_eq!((first.mode, next.mode), (Mode::Do, mode), "{kind:?}");
        assert_eq!(next.marker, "018bcfe5-6800-7000-8000-0123456789ab/create");
        assert_eq!((next.marker, next.since), (first.marker, first.since));
    }
}

#[test]
fn doubt_about_a_create_outlasts_later_failures_and_a_retry() {
    let story = given([ordered(), fails("create", FailureKind::Unknown), after(ATTEMPT_PAUSE)])
        .when(given_up("create", FailureKind::Permanent))
        .when(all([retry(REQUESTER), after(ATTEMPT_PAUSE)]));
    assert_eq!(story.job("create").mode, Mode::FindOrDo);
}

#[test]
fn work_that_is_given_up_waits_for_a_person_with_its_cause() {
    given([requested()])
        .when(given_up("glossary", FailureKind::Permanent))
        .then_is(Status::Failed)
        .then_asks("failure/glossary", 1)
        .then_shows(CAUSE)
        .when(after_hours(1))
        .then_records(&[]);
}

#[test]
fn retry_gives_a_fresh_set_of_tries_but_keeps_the_pause() {
    let story = given([requested(), given_up("glossary", FailureKind::Transient)])
        .when(choose(REQUESTER, "failure/glossary", 1, "retry"))
        .then_is(Status::Running)
        .then_runs(&[])
        .when(after(ATTEMPT_PAUSE));
    assert_eq!(story.job("glossary").failures, 0);
    story.when(given_up("glossary", FailureKind::Transient)).then_asks("failure/glossary", 2);
}

#[test]
fn cancel_at_a_failure_ends_the_request() {
    given([requested(), given_up("glossary", FailureKind::Permanent)])
        .when(choose(REQUESTER, "failure/glossary", 1, "cancel"))
        .then_rests(Status::Cancelled);
}

#[test]
fn retry_needs_a_failure_and_an_entitled_person() {
    given([requested(), drafted(1)])
        .when(retry(OPERATOR))
        .then_refused(Refusal::NothingToRetry)
        .when(all([accept(REQUESTER, 1), given_up("create", FailureKind::Permanent)]))
        .when(retry(BYSTANDER))
        .then_refused(Refusal::NotEntitled(Entitled::RequesterOrApprover));
}

/// No adapter can give one, since a call's type names its output.
#[test]
#[should_panic(expected = "is no core::option::Option")]
fn a_result_of_the_wrong_kind_skips_no_step() {
    given([requested(), done("glossary", CreatedIssue { issue: issue(9), dropped: Vec::new() })]);
}

#[test]
fn what_the_forge_dropped_is_told() {
    let dropped = vec!["the label feat".into()];
    given([ordered()])
        .when(done("create", CreatedIssue { issue: issue(9), dropped }))
        .then_tells("dropped the label feat")
        .then_rests(Status::Completed);
}
