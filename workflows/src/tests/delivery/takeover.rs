//! A pull request whose run a restore has lost is taken over.

use serde_json::json;

use super::*;

/// A restored log, and an open pull request of ours from before the restore.
fn listed(change: impl FnOnce(&mut serde_json::Value)) -> Step {
    let mut open = json!({
        "number": 8, "title": "", "body": "", "url": pull().url, "state": "open", "author": "",
        "ours": true, "outsider": false, "labels": [], "assignees": [], "draft": false,
        "created_at": "1970-01-01T00:00:00Z", "updated_at": "", "branch": "feat/issue/7", "base": "main",
    });
    change(&mut open);
    let is_restored = setting(|story| story.restored_at = Some(story.now));
    let found = done("lost_pull", Output::Data(json!([open])));
    all([is_restored, set_up(), deliver(APPROVER), issue_read(|_| {}), found])
}

fn branch_taken_over(story: &Story) -> Option<String> {
    let Effect::Workspace(_, WorkspaceCall::Prepare(asked)) = story.job("prepare").effect else {
        panic!()
    };
    asked.takes_over
}

fn implemented(paths: &[&str]) -> Step {
    let planned = all([prepared(|_| {}), wrote("plan", PLAN, ""), approve(APPROVER, 1)]);
    all([listed(|_| {}), planned, worked("implement", "c1", paths)])
}

fn taken_over(paths: &[&str]) -> Step {
    all([
        implemented(paths),
        done("verify", Output::PullState(state(Fate::Open, &[]))),
        done("sync", Output::Synced { change: change("c1", paths), conflict: false }),
        checked("c1", true),
    ])
}

#[test]
fn only_one_of_ours_for_this_issue_and_from_before_the_restore_counts() {
    let with_suffix = given([listed(|it| it["branch"] = json!("feat/issue/7-2"))]);
    assert_eq!(branch_taken_over(&with_suffix).as_deref(), Some("feat/issue/7-2"));
    for (field, value) in [
        ("ours", json!(false)),
        ("branch", json!("feat/issue/70")),
        ("created_at", json!("2999-01-01T00:00:00Z")),
    ] {
        assert_eq!(branch_taken_over(&given([listed(|it| it[field] = value)])), None, "{field}");
    }
}

#[test]
fn the_reviews_that_it_has_already_start_no_round() {
    given([taken_over(&[SOURCE]), pushed(), done("comment/0", Output::Done)])
        .when(polled(state(Fate::Open, &["review/1"])))
        .then_tells("may have answered that already");
}

#[test]
fn a_risky_change_is_not_added_to_it_unasked() {
    given([taken_over(&[SOURCE, "src/unplanned.rs"])])
        .then_shows("Nothing of this round is pushed");
}

#[test]
fn one_that_was_closed_meanwhile_is_replaced() {
    given([implemented(&[SOURCE]), done("verify", Output::PullState(state(Fate::Closed, &[])))])
        .when(all([checked("c1", true), pushed()]))
        .then_opens(false, "Closes #7");
}
