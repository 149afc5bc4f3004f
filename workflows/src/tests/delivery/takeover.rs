//! A pull request whose run a restore has lost is taken over.

use serde_json::json;

use super::*;

/// A restored log, and an open pull request of ours from before the restore.
fn found_open(change: impl FnOnce(&mut serde_json::Value)) -> Step {
    let mut open = json!({
        "number": 8, "body": "Text\n\nCloses #7\n", "url": pull().url, "ours": true,
        "created_at": "1970-01-01T00:00:00Z", "branch": "feat/issue/7", "base": "main", "head": "c0",
    });
    change(&mut open);
    let is_restored = setting(|story| story.restored_at = Some(story.now));
    let found = done("lost_pull", vec![listed(open)]);
    all([is_restored, set_up(), deliver(APPROVER), issue_read(|_| {}), found])
}

fn branch_taken_over(story: &Story) -> Option<String> {
    story.preparation().takes_over
}

fn planned_for(open: Step) -> Step {
    let read = polled(pull_state(State::Open, &["check/old"]));
    all([open, read, prepared(|_| {}), wrote("plan", PLAN, "")])
}

fn checked_with(open: Step, change: Change, said: &str) -> Step {
    all([
        planned_for(open),
        approve(APPROVER, 1),
        worked_and_said("implement", change.clone(), said),
        built_on("sync", in_sync(change)),
        checked("c1", true),
    ])
}

fn updated(said: &str) -> Step {
    let commented = Box::new(|story: &mut Story| {
        let key = format!("comment/0/{}", story.restored_at.unwrap().0);
        done(&key, ())(story)
    });
    all([checked_with(found_open(|_| {}), change("c1", &[SOURCE]), said), pushed(), commented])
}

#[test]
fn only_one_of_ours_for_this_issue_and_from_before_the_restore_counts() {
    let of_another_kind = given([found_open(|it| it["branch"] = json!("fix/issue/7-2"))]);
    assert_eq!(branch_taken_over(&of_another_kind).as_deref(), Some("fix/issue/7-2"));
    for (field, value) in [
        ("ours", json!(false)),
        ("branch", json!("feat/issue/70")),
        ("created_at", json!("2999-01-01T00:00:00Z")),
    ] {
        assert_eq!(
            branch_taken_over(&given([found_open(|it| it[field] = value)])),
            None,
            "{field}"
        );
    }
}

#[test]
fn the_planner_is_told_of_the_work_that_is_there() {
    given([found_open(|_| {}), prepared(|_| {})]).then_prompts("plan", "`git diff base...HEAD`");
}

#[test]
fn only_the_reviews_that_come_after_the_takeover_start_a_round() {
    given([found_open(|_| {})])
        .when(super::reviews::heard(&[1]))
        .then_tells("may have made this change already");
    given([updated("CRITERIA_MET:all")])
        .when(polled(pull_state(State::Open, &["check/new"])))
        .then_status_has("The agent starts another round");
}

#[test]
fn it_no_longer_closes_an_issue_that_is_not_met() {
    given([updated("")]).when(polled(pull_state(State::Merged, &[]))).then_tells("stays open");
}

#[test]
fn a_risky_change_is_added_unasked_only_to_a_draft() {
    let risky = || change("c1", &[SOURCE, "src/unplanned.rs"]);
    given([checked_with(found_open(|_| {}), risky(), "")]).then_asks("stuck", 1);
    given([checked_with(found_open(|it| it["draft"] = json!(true)), risky(), "")])
        .then_runs(&["push"]);
}

#[test]
fn the_run_ends_with_it_also_while_the_plan_waits() {
    for state in [State::Merged, State::Closed] {
        given([planned_for(found_open(|_| {}))])
            .when(all([polled(pull_state(state, &[])), removed()]))
            .then_is(Status::Completed);
    }
}

#[test]
fn one_that_a_pattern_has_named_counts_also_after_the_title_has_changed() {
    let taken_over = |branch: &'static str, body: &'static str| {
        let pattern = crate::delivery::BranchPattern::new("work/{{ number }}-{{ slug }}").ok();
        let found = found_open(|it| (it["branch"], it["body"]) = (json!(branch), json!(body)));
        branch_taken_over(&given([configured(|repo| repo.work.branch = pattern), found])).is_some()
    };
    assert!(taken_over("work/7-export-orders-2", "") && taken_over("feat/issue/7", ""));
    assert!(taken_over("work/7-the-old-title", "Refs #7"));
    assert!(!taken_over("work/70-export-orders", "Closes #70"));
}
