//! Reminders, expiry and reopening, and the claim that goes with them.

use std::time::Duration;

use tollgate_events::run::{FailureKind, Status};

use super::steps::*;
use super::story::{Story, given};
use crate::{Entitled, Refusal};

fn hours_to_deadline(story: &Story) -> Option<u64> {
    story.run.index_entries().deadline.map(|at| at.since(story.now).as_secs() / 3600)
}

#[test]
fn waiting_for_a_person_is_a_deadline_and_not_work() {
    let story = given([requested(), drafted(1)]).then_is(Status::Waiting);
    assert_eq!((story.run.index_entries().has_work, hours_to_deadline(&story)), (false, Some(12)));
}

#[test]
fn a_gate_reminds_the_requester_once_and_halfway() {
    let story = given([requested(), drafted(1)])
        .when(after(Duration::from_hours(12) - Duration::from_millis(1)))
        .then_records(&[])
        .when(after(Duration::from_millis(1)))
        .then_tells("Reminder");
    assert_eq!(story.chat.last().unwrap().1.mention, Some(REQUESTER.person()));
    assert_eq!(hours_to_deadline(&story), Some(12));
    story.when(after_hours(11)).then_records(&[]);
}

#[test]
fn expiry_frees_the_requester_and_leaves_only_reopen_and_cancel() {
    let story = given([requested(), drafted(1), after_hours(12)])
        .then_holds_its_claim(true)
        .when(after_hours(12))
        .then_tells("has expired")
        .then_holds_its_claim(false);
    let choices = story.card().buttons.unwrap().choices;
    assert_eq!(choices.iter().map(|choice| &choice.id).collect::<Vec<_>>(), ["reopen", "cancel"]);
    assert_eq!(hours_to_deadline(&story), None);
}

#[test]
fn a_reminder_that_was_slept_through_is_not_sent() {
    let story = given([requested(), drafted(1)]).when(after_hours(30)).then_tells("has expired");
    assert_eq!(story.notices().len(), 1);
}

#[test]
fn an_expired_gate_cannot_be_accepted_but_can_be_cancelled() {
    given([requested(), drafted(1), after_hours(24)])
        .when(accept(REQUESTER, 1))
        .then_refused(Refusal::Expired)
        .when(choose(REQUESTER, "draft", 1, "cancel"))
        .then_rests(Status::Cancelled);
}

#[test]
fn reopening_takes_the_claim_back_and_gives_the_same_revision_a_new_lifetime() {
    let story = given([requested(), drafted(1), after_hours(100)])
        .when(choose(BYSTANDER, "draft", 1, "reopen"))
        .then_refused(Refusal::NotEntitled(Entitled::RequesterOrApprover))
        .when(choose(REQUESTER, "draft", 1, "reopen"))
        .then_holds_its_claim(true);
    assert_eq!(hours_to_deadline(&story), Some(12));
    story.when(accept(REQUESTER, 1)).then_runs(&["create"]);
}

#[test]
fn a_new_revision_has_a_lifetime_of_its_own() {
    given([requested(), drafted(1), after_hours(23), edit(1, "about", "New.")])
        .when(after_hours(11))
        .then_records(&[]);
}

#[test]
fn a_failure_expires_too_and_a_retry_takes_the_claim_back() {
    given([requested(), given_up("glossary", FailureKind::Permanent)])
        .when(after_hours(24))
        .then_holds_its_claim(false)
        .then_runs(&[])
        .when(retry(OPERATOR))
        .then_holds_its_claim(true)
        .then_runs(&["glossary"]);
}

#[test]
fn the_claim_lasts_until_the_issue_exists() {
    given([ordered()]).then_holds_its_claim(true).when(created(9)).then_rests(Status::Completed);
}

#[test]
fn a_terminal_request_claims_nothing_and_is_not_reminded() {
    let story = given([requested_at_terminal(), drafted(1)])
        .then_holds_its_claim(false)
        .when(after_hours(12))
        .then_records(&["run.gate_reminded"]);
    assert_eq!(story.view().notices, []);
}
