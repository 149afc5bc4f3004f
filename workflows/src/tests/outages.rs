//! Work that an outage has stopped goes on by itself.

use std::time::Duration;

use tollgate_events::log::group_claim;
use tollgate_events::run::{FailureKind, Status};

use super::steps::*;
use super::story::{Story, given, id};
use crate::effect::Mode;
use crate::{Input, Readiness, outage_group};

const CLAIM: &str = "request/C1/requester";

fn stopped() -> Story {
    given([ordered(), meets_outage("create", FailureKind::Permanent)])
        .then_is(Status::Failed)
        .then_shows("goes on by itself")
}

#[test]
fn it_goes_on_when_its_own_service_is_back() {
    let story = stopped();
    assert!(story.run.index_entries().claims.contains(&group_claim(&outage_group("github"), id())));
    let story = story.when(is_ready("slack")).then_runs(&[]).when(is_ready("github"));
    assert_eq!(story.job("create").mode, Mode::FindOrDo);
    story.when(created(9)).then_rests(Status::Completed);
}

#[test]
fn a_service_that_only_looks_ready_is_tried_ever_less_often_on_one_card() {
    let mut story = stopped().when(is_ready("github"));
    let messages = story.chat.len();
    for seconds in [20, 40, 80] {
        story = story
            .when(meets_outage("create", FailureKind::Unknown))
            .when(all([after(Duration::from_secs(seconds - 1)), is_ready("github")]))
            .then_runs(&[])
            .when(all([after(Duration::from_secs(1)), is_ready("github")]))
            .then_runs(&["create"]);
    }
    assert_eq!(story.then_asks("failure/create", 1).chat.len(), messages);
}

#[test]
fn a_restart_may_have_brought_a_new_credential() {
    let story =
        stopped().when(is_ready("github")).when(meets_outage("create", FailureKind::Permanent));
    let started_at = story.now + Duration::from_secs(1);
    let readiness = Readiness { service: "github".into(), is_up: false, started_at };
    story.when(input(Input::Recheck(readiness))).then_runs(&["create"]);
}

#[test]
fn another_failure_waits_for_a_person() {
    stopped()
        .when(is_ready("github"))
        .when(given_up("create", FailureKind::Permanent))
        .then_asks("failure/create", 2)
        .when(all([after_hours(1), is_ready("github")]))
        .then_runs(&[])
        .then_holds_its_claim(true);
}

#[test]
fn what_could_be_done_without_is_not_given_up_for_an_outage() {
    given([requested(), drafted_with_relation("block_existing"), accept(REQUESTER, 1), created(9)])
        .when(meets_outage("relate", FailureKind::Unknown))
        .when(is_ready("github"))
        .then_runs(&["relate"]);
}

#[test]
fn after_its_question_has_expired_it_waits_for_whoever_has_taken_its_place() {
    stopped()
        .when(all([after_hours(25), rival_holds(CLAIM, true), is_ready("github")]))
        .then_runs(&[])
        .when(all([rival_holds(CLAIM, false), is_ready("github")]))
        .then_runs(&["create"]);
}
