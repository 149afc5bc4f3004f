//! Schedules. Stories begin on Tuesday 2023-11-14 at 22:13 UTC.

use super::*;

fn on_weekdays() -> Story {
    let when = When::Cron { pattern: "0 9 * * 1-5".into(), zone: "Asia/Seoul".into() };
    given([offered(building(both()), when)])
        .then_shows("`0 9 * * 1-5` in Asia/Seoul")
        .then_shows("as it is then")
        .when(approve(1))
        .then_tells("schedules remove 6789ab")
        .then_is_in_group("schedules/C1")
}

#[test]
fn a_schedule_runs_in_its_zone_and_its_runs_ask_nobody() {
    let mut story = on_weekdays().when(after_hours(1)).then_runs(&[]).when(after_hours(1));
    assert!(english(&story.view().step).ends_with("next on Thursday 2023-11-16 09:00 Asia/Seoul"));
    story
        .launched_errand()
        .when(pinned("c9"))
        .then_tells("is due")
        .then_runs(&["dispatch/0", "dispatch/1"])
        .then_is_in_group("errands/C1/0");
}

#[test]
fn runs_that_were_missed_are_made_up_for_with_one() {
    let mut story = on_weekdays().when(after_hours(10 * 24)).when(after_hours(0));
    assert_eq!(story.starts().len(), 1);
    assert!(english(&story.view().step).contains("Monday 2023-11-27 09:00"));
}

#[test]
fn a_schedule_for_once_ends_with_its_run() {
    let when = When::At { time: tollgate_events::Timestamp(1_700_003_600_000), zone: "UTC".into() };
    let task = Task::Pipeline { name: "hello".into(), inputs: [].into() };
    let mut story = given([offered(task, when)])
        .then_shows("once, on Tuesday 2023-11-14 23:13 UTC")
        .when(approve(1))
        .then_runs(&[])
        .when(after_hours(1));
    assert_eq!(story.launched_errand().then_tells("is due").starts()[0].kind, "pipeline");
    story.then_rests(Status::Completed);
}

#[test]
fn its_requester_or_an_approver_removes_it() {
    on_weekdays()
        .when(cancel(BYSTANDER))
        .then_refused(Refusal::NotEntitled(Entitled::RequesterOrApprover))
        .when(cancel(REQUESTER))
        .then_rests(Status::Cancelled);
}

#[test]
fn it_stops_once_its_repository_is_taken_from_the_channel() {
    on_weekdays()
        .when(configured(|repo| repo.channels.clear()))
        .when(after_hours(2))
        .then_tells("not open to this channel")
        .then_runs(&[])
        .then_rests(Status::Completed);
}
