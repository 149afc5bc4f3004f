//! After a restore, the log does not show all that has been done.

use tollgate_events::run::Status;

use super::steps::*;
use super::story::given;
use crate::card::Card;
use crate::effect::Mode;
use crate::{Answer, Input, Refusal};

#[test]
fn a_first_attempt_looks_for_what_it_is_to_create_since_the_start() {
    let story = given([requested(), drafted(1)]);
    let started_at = story.now;
    let story = story.when(all([restored(), after_hours(3), accept(REQUESTER, 1)]));
    let job = story.job("create");
    assert_eq!((job.mode, job.since), (Mode::FindFirst, started_at));
}

#[test]
fn a_request_that_is_made_afterwards_does_not() {
    let story = given([setting(|story| story.restored_at = Some(story.now)), ordered()]);
    assert_eq!(story.job("create").mode, Mode::Do);
}

#[test]
fn a_process_that_is_younger_than_the_request_looks_before_it_creates() {
    let story = given([requested(), drafted(1)]);
    let started_at = story.now;
    let story = story.when(all([after_hours(3), accept(REQUESTER, 1)]));
    assert_eq!(story.job("create").in_case_of_rollback(started_at).mode, Mode::Do);
    let job = story.job("create").in_case_of_rollback(story.now);
    assert_eq!((job.mode, job.since), (Mode::FindFirst, started_at));
}

#[test]
fn a_card_gets_its_buttons_back() {
    let decided_in_the_lost_time = setting(|story| story.chat[1].1 = Card::default());
    let story = given([requested(), drafted(1), decided_in_the_lost_time, restored()]);
    assert_eq!(story.chat[1].1, story.card());
}

#[test]
fn a_card_from_the_lost_time_approves_no_other_content() {
    let lost = given([requested(), drafted(1), revise(1, "Shorter."), drafted(2)]).card();
    let ticket = lost.buttons.unwrap().ticket;
    given([requested(), drafted(1), restored(), revise(1, "Longer."), drafted(3)])
        .when(input(Input::Answer(Answer { ticket, ..answer(REQUESTER, "draft", 2, "accept") })))
        .then_refused(Refusal::Withdrawn)
        .then_is(Status::Waiting);
}
