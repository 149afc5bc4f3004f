//! People close, stop, revise and cancel while a run is under way.

use super::*;

const UNLABELLED: &str = "+ -ai::in-progress";

fn closed() -> IssueHistory {
    let mut history = plain();
    history.issue.open = false;
    history
}

fn changes() -> [IssueHistory; 4] {
    let disowned = IssueHistory { author: Outsider, ..plain() };
    [closed(), history("", &[label(Member, NEEDS_HUMAN)]), revised(), disowned]
}

fn news(history: IssueHistory) -> Step {
    all([input(Input::Nudge), looked(history)])
}

#[test]
fn a_ruling_on_an_issue_that_has_moved_on_is_not_acted_on() {
    for now in changes() {
        given([judging(plain()), answered(judgement("no_action", &[(REAL, "met")])), looked(now)])
            .then_writes(&[UNLABELLED])
            .then_ends(Status::Completed);
    }
}

#[test]
fn nothing_is_written_to_an_issue_that_is_gone() {
    given([judging(plain()), answered(judgement("hold", &[])), issue_is_gone()])
        .then_ends(Status::Completed);
}

#[test]
fn a_run_whose_request_was_deleted_still_gives_its_verdict() {
    given([judging(revised()), answered(judgement("hold", &[])), looked(plain())])
        .then_calls_a_person("a person has to decide");
}

#[test]
fn an_issue_that_moves_on_leaves_its_fix() {
    for now in changes() {
        given([being_fixed(), news(now)])
            .then_writes(&[UNLABELLED, "leave"])
            .then_is(Status::Running)
            .when(updated(1, MemberUpdate::Dropped))
            .then_ends(Status::Completed);
    }
}

#[test]
fn the_issue_is_looked_at_without_a_webhook_too() {
    let story = given([being_fixed()]).then_polls(&["watch"]);
    assert_eq!(story.polls()[0].pause, settings().sweep_every);
    story
        .when(all([after_hours(1), given_up("watch", FailureKind::Unknown)]))
        .then_runs(&[])
        .when(all([after_hours(1), done("watch", Some(plain()))]))
        .then_records(&[])
        .when(done("watch", Some(closed())))
        .then_writes(&[UNLABELLED, "leave"]);
}

#[test]
fn an_issue_that_is_closed_between_two_fixes_seeks_no_other() {
    given([
        being_fixed(),
        input(Input::Nudge),
        updated(1, MemberUpdate::Dropped),
        looked(closed()),
    ])
    .then_writes(&[UNLABELLED])
    .then_ends(Status::Completed);
}

#[test]
fn a_fix_that_was_stopped_too_late_is_left_to_a_person() {
    given([being_fixed(), news(revised()), side_effects_done(), opened(None)])
        .then_calls_a_person("too late")
        .when(all([merged(revised()), forge_shows(State::Merged)]))
        .then_calls_a_person("merged, and left to check");
}

#[test]
fn a_revision_after_the_pull_request_calls_a_person_once_and_its_merge_settles_nothing() {
    given([in_review(), news(revised())])
        .then_calls_a_person("merging it closes this issue. To have the issue judged again, close the pull request, then remove")
        .when(news(revised()))
        .then_writes(&[])
        .when(all([merged(revised()), forge_shows(State::Merged)]))
        .then_calls_a_person("merged, and left to check");
}

#[test]
fn a_revision_that_is_seen_only_at_the_merge_asks_nobody_to_close_the_pull_request() {
    given([in_review(), merged(revised())])
        .then_writes(&[])
        .when(forge_shows(State::Merged))
        .then_calls_a_person("something is left, reopen it");
}

#[test]
fn nothing_is_written_to_an_issue_that_is_deleted_after_its_pull_request() {
    let ended = |merged| updated(1, MemberUpdate::Ended { merged, is_whole: true });
    for cause in [input(Input::Nudge), ended(true), ended(false)] {
        given([in_review(), cause, issue_is_gone()]).then_ends(Status::Completed);
    }
}

#[test]
fn a_cancelled_run_cleans_up_and_leaves_the_issue_to_a_person() {
    let labelled = "+ai::needs-human -ai::in-progress";
    given([judging(plain()), cancel(OPERATOR)])
        .then_writes(&["remove", labelled])
        .then_ends(Status::Cancelled);
    given([being_fixed(), cancel(OPERATOR)])
        .then_writes(&["leave", labelled])
        .then_ends(Status::Cancelled);
}

#[test]
fn no_other_run_can_start_between_a_cancel_and_its_stop_label() {
    let story = given([being_fixed(), cancel(OPERATOR)]);
    assert_eq!(story.claims(), ["issue/acme/shop/7"]);
}

#[test]
fn a_comment_that_is_cut_off_after_a_cancel_is_only_looked_for() {
    let story = given([ruled("no_action"), cancel(OPERATOR), cut_off("comment/2")]);
    assert_eq!(story.job("comment/2").mode, Mode::FindOnly);
    story
        .when(done("comment/2", NotDone))
        .then_writes(&["+ai::needs-human"])
        .then_ends(Status::Cancelled);
}
