//! The outbox: order, edits, and messages that cannot be sent.

use tollgate_events::run::{FailureKind, Status};

use super::steps::*;
use super::story::{Step, Story, given, posted};
use crate::effect::{Destination, Mode};

fn titles(story: &Story) -> Vec<&str> {
    story.chat.iter().map(|(_, card)| card.title.as_deref().unwrap_or("notice")).collect()
}

/// The draft's card cannot be posted, and the requester has been told in private.
fn draft_unposted() -> Step {
    let refused = given_up("post/1", FailureKind::Permanent);
    all([requested(), researched(&[]), slow_chat(), drafted(1), refused, chat_catches_up()])
}

#[test]
fn messages_go_out_one_at_a_time_in_order_and_never_hold_up_work() {
    let story = given([slow_chat(), ordered(), created(9)])
        .then_is(Status::Completed)
        .then_runs(&["post/0"])
        .when(delivered("post/0"))
        .then_runs(&["edit/0", "post/1"])
        .when(chat_catches_up())
        .then_rests(Status::Completed);
    assert_eq!(titles(&story), ["feat: Export orders", "Create this issue?", "notice"]);
    assert_eq!(story.chat[0].1.body, "[Created issue #9](<https://forge.test/9>)");
}

#[test]
fn the_first_message_opens_the_thread_that_holds_the_rest() {
    let story = given([requested(), drafted(1)]);
    assert_eq!(story.chat[0].0, Destination::Channel("C1".into()));
    assert_eq!(story.chat[1].0, Destination::Thread(posted(0)));
    assert_eq!(story.run.index_entries().addresses, ["thread/C1/0"]);
}

#[test]
fn a_decided_card_loses_its_buttons_and_names_who_decided() {
    let story = given([requested(), drafted(1)]);
    assert_eq!(story.chat[1].1, story.card());
    let story = story.when(accept(APPROVER, 1));
    let card = &story.chat[1].1;
    assert_eq!((&card.buttons, &card.mention), (&None, &Some(APPROVER.person())));
    assert!(card.footer.as_ref().unwrap().ends_with("Accept: chosen by"));
}

#[test]
fn each_revision_has_its_own_card_and_only_the_last_has_buttons() {
    let story = given([requested(), drafted(1), revise(1, "Shorter."), drafted(2)]);
    let [_, (_, first), (_, second)] = &story.chat[..] else { panic!("{:?}", story.chat) };
    assert!(first.body.contains("Take 1.") && first.buttons.is_none());
    assert!(second.body.contains("Take 2.") && second.buttons.is_some());
}

#[test]
fn a_card_that_changes_while_it_is_being_sent_is_sent_again() {
    given([requested(), drafted(1), slow_chat(), after_hours(24), delivered("edit/0")])
        .when(all([delivered("post/2"), choose(REQUESTER, "draft", 1, "reopen")]))
        .when(all([delivered("edit/0"), delivered("edit/1")]))
        .then_runs(&["edit/1"])
        .when(delivered("edit/1"))
        .then_runs(&[]);
}

#[test]
fn a_card_found_from_an_earlier_attempt_is_brought_up_to_date() {
    let story =
        given([requested(), researched(&[]), slow_chat(), drafted(1), delivered("edit/0")]).when(
            all([fails("post/1", FailureKind::Unknown), cancel(REQUESTER), after(ATTEMPT_PAUSE)]),
        );
    assert_eq!(story.job("post/1").mode, Mode::FindOrDo);
    let story = story.when(Box::new(|story| story.deliver("post/1", true))).when(chat_catches_up());
    assert!(story.chat[1].1.footer.as_ref().unwrap().ends_with("Cancel: chosen by"));
}

#[test]
fn a_message_that_cannot_be_posted_is_raised_in_private_and_posted_on_retry() {
    let story = given([draft_unposted()]).then_is(Status::Failed);
    let (to, card) = story.chat.last().unwrap();
    assert_eq!((to, card.body.as_str()), (&Destination::Direct("requester".into()), CAUSE));

    let story = story.when(choose(REQUESTER, "failure/post/1", 1, "retry")).then_asks("draft", 1);
    assert_eq!(story.chat.last(), Some(&(Destination::Thread(posted(0)), story.card())));
}

#[test]
fn later_messages_wait_behind_one_that_cannot_be_posted() {
    let story = given([draft_unposted()]).when(after_hours(12)).then_tells("Reminder");
    assert_eq!(story.chat.len(), 2);
    assert_eq!(titles(&story.when(retry(OPERATOR)))[2..], ["Create this issue?", "notice"]);
}

#[test]
fn after_cancel_a_message_that_still_fails_is_given_up() {
    given([draft_unposted(), slow_chat(), choose(REQUESTER, "failure/post/1", 1, "cancel")])
        .when(all([given_up("post/1", FailureKind::Permanent), chat_catches_up()]))
        .then_rests(Status::Cancelled);
}

#[test]
fn a_private_message_that_fails_raises_no_further_one() {
    given([slow_chat(), requested(), given_up("post/0", FailureKind::Permanent)])
        .when(given_up("post/1", FailureKind::Permanent))
        .then_asks("failure/post/0", 1)
        .then_runs(&["glossary"]);
}

#[test]
fn giving_up_on_the_last_message_leaves_the_request_completed() {
    given([ordered(), slow_chat(), created(9), given_up("post/2", FailureKind::Permanent)])
        .when(all([cancel(REQUESTER), chat_catches_up()]))
        .then_rests(Status::Completed);
}

#[test]
fn nothing_is_sent_for_a_terminal_request() {
    let story = given([requested_at_terminal(), drafted(1), accept(OPERATOR, 1), created(9)]);
    assert_eq!(story.chat, []);
    assert_eq!(story.view().outcome_link, Some(issue(9).url));
}

#[test]
fn an_edit_that_may_still_land_is_followed_by_one_at_once_and_one_later() {
    let story = given([ordered(), slow_chat(), created(9), cut_off("edit/0")]);
    assert_eq!(story.job("edit/0").mode, Mode::Do);
    let story = story.when(delivered("edit/0"));
    assert_eq!(story.job("edit/0").mode, Mode::Repeat);
    story.when(delivered("edit/0")).when(delivered("post/2")).then_rests(Status::Completed);
}
