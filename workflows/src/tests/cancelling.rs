//! Cancel stops everything, except finding out what a started create did.

use tollgate_events::run::{FailureKind, Status};

use super::steps::*;
use super::story::{Story, given};
use crate::effect::{Mode, NotDone};
use crate::{Entitled, Refusal};

fn looking_after_cancel() -> Story {
    let story = given([
        ordered(),
        cancel(REQUESTER),
        fails("create", FailureKind::Unknown),
        after(ATTEMPT_PAUSE),
    ]);
    assert_eq!(story.job("create").mode, Mode::FindOnly);
    story
}

#[test]
fn the_requester_an_approver_or_the_operator_may_cancel() {
    for user in [REQUESTER, APPROVER, OPERATOR] {
        given([requested()])
            .when(cancel(BYSTANDER))
            .then_refused(Refusal::NotEntitled(Entitled::RequesterOrApprover))
            .when(cancel(user))
            .then_rests(Status::Cancelled);
    }
}

#[test]
fn an_ended_request_cannot_be_cancelled() {
    for (ending, status) in [(created(9), Status::Completed), (cancel(APPROVER), Status::Cancelled)]
    {
        given([ordered(), ending]).when(cancel(REQUESTER)).then_refused(Refusal::Ended(status));
    }
}

#[test]
fn a_create_that_has_not_started_never_starts() {
    given([
        requested(),
        drafted(1),
        setting(|story| story.may_start = false),
        accept(REQUESTER, 1),
    ])
    .when(setting(|story| story.may_start = true))
    .when(cancel(REQUESTER))
    .then_rests(Status::Cancelled);
}

#[test]
fn a_create_that_surely_failed_is_not_tried_again() {
    given([ordered(), fails("create", FailureKind::Transient)])
        .when(cancel(REQUESTER))
        .then_rests(Status::Cancelled);
}

#[test]
fn a_running_create_is_left_to_end_if_it_has_been_sent_and_is_not_sent_otherwise() {
    let story = given([ordered()]);
    let attempt = story.attempt("create");
    assert!(story.run.wants("create"));
    let story = story.when(cancel(REQUESTER));
    assert_eq!((story.attempt("create"), story.run.wants("create")), (attempt, false));
}

#[test]
fn a_running_create_is_seen_through_and_the_person_told_what_exists() {
    given([ordered()])
        .when(cancel(REQUESTER))
        .then_runs(&["create"])
        .then_holds_its_claim(false)
        .when(created(9))
        .then_tells("cancelled too late: [issue #9]")
        .then_rests(Status::Cancelled);
}

#[test]
fn a_doubtful_create_that_is_found_is_told() {
    looking_after_cancel().when(created(9)).then_tells("too late").then_rests(Status::Cancelled);
}

#[test]
fn a_doubtful_create_that_is_absent_ends_there() {
    looking_after_cancel()
        .when(done("create", NotDone))
        .then_tells("No issue was created")
        .then_rests(Status::Cancelled);
}

#[test]
fn a_doubt_that_cannot_be_settled_is_told() {
    looking_after_cancel()
        .when(given_up("create", FailureKind::Permanent))
        .then_tells("Could not find out")
        .then_rests(Status::Cancelled);
}

#[test]
fn cancel_at_the_failure_of_a_doubtful_create_still_looks_for_it() {
    let story = given([ordered(), given_up("create", FailureKind::Unknown)])
        .when(choose(REQUESTER, "failure/create", 1, "cancel"))
        .when(after(ATTEMPT_PAUSE));
    assert_eq!(story.job("create").mode, Mode::FindOnly);
}

#[test]
fn an_issue_created_after_cancel_gets_no_relation() {
    given([requested(), drafted_with_relation("block_existing"), accept(REQUESTER, 1)])
        .when(all([cancel(REQUESTER), created(9)]))
        .then_tells("Link them by hand")
        .then_rests(Status::Cancelled);
}

#[test]
fn a_terminal_that_cancels_before_the_relation_is_made_is_told_of_the_issue() {
    given([requested_at_terminal(), researched(&[7]), judged(&[(7, "related")])])
        .when(all([choose(OPERATOR, "similar", 1, "block_existing"), drafted(1)]))
        .when(accept(OPERATOR, 1))
        .when(all([created(9), fails("relate", FailureKind::Transient), cancel(OPERATOR)]))
        .then_tells("Created [issue #9]")
        .then_rests(Status::Cancelled);
}
