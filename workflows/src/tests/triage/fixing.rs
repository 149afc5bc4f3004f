//! From `proceed` to a pull request that a person merges or closes.

use super::*;

fn group(story: Story) -> Value {
    story.when(done("join/1", false)).child().2.params["source"]["group"].clone()
}

fn needs_gate(story: Story) -> bool {
    group(story)["member"]["needs_gate"].as_bool().unwrap()
}

fn child_ended(id: tollgate_events::WorkflowId) -> Step {
    let end = ChildEnd { problem: None, is_refused: false, result: Value::Null };
    input(Input::ChildEnded { child: id, end })
}

#[test]
fn where_no_ci_would_run_the_policy_allows_the_fix() {
    assert!(!needs_gate(given([seeking()]).then_writes(&[])));
}

#[test]
fn where_ci_would_run_or_that_is_not_known_a_person_sees_the_plan() {
    let runs = done("ci", true);
    for outcome in
        [runs, given_up("ci", FailureKind::Permanent), given_up("ci", FailureKind::Unknown)]
    {
        assert!(needs_gate(given([ruled("proceed"), outcome]).then_writes(&["will wait for"])));
    }
}

#[test]
fn the_operator_can_accept_the_risk_of_ci_but_that_lifts_no_gate_that_is_set() {
    let accepted = || with(|it| it.accepts_ci_risk = true);
    assert!(!needs_gate(given([accepted(), ruled("proceed")])));
    let story = given([accepted(), with(|it| it.plan_gate = true), ruled("proceed")]);
    assert!(needs_gate(story.then_writes(&["will wait for"])));
}

#[test]
fn once_triage_is_turned_off_no_policy_allows_a_fix() {
    let story = given([judging(plain()), answered(judgement("proceed", &[(REAL, "not_met")]))])
        .when(all([configured(|repo| repo.triage = None), looked(plain()), side_effects_done()]));
    assert!(needs_gate(story));
}

#[test]
fn the_branch_and_the_group_follow_from_the_source_or_else_the_marker() {
    let names = |body: &str, has_source: bool| {
        let source = has_source.then(|| given_up("source/0", FailureKind::Permanent));
        let story = given([with(|it| it.accepts_ci_risk = true), started(history(body, &[]))])
            .when(all([side_effects_done(), all(source), checked_out()]))
            .when(answered(judgement("proceed", &[(REAL, "not_met")])))
            .when(looked(history(body, &[])));
        let group = group(story);
        ["branch", "claim"].map(|field| group[field].as_str().unwrap().to_owned())
    };
    assert_eq!(names(LINK, true), ["ai/issue-7-web-12", "fix/acme/shop:source/acme/web#12"]);
    assert_eq!(
        names("<!-- triage:../A_b:1 -->", false),
        ["ai/issue-7-a-b", "fix/acme/shop:key/../A_b"]
    );
    assert_eq!(names("", false), ["ai/issue-7-fix", "fix/acme/shop:issue/7"]);
}

#[test]
fn a_whole_fix_is_announced_once_and_settled_when_the_forge_confirms_the_merge() {
    given([being_fixed(), opened(None)])
        .then_writes(&["https://forge.test/pull/8", "+ai::mr-open -ai::in-progress"])
        .when(opened(None))
        .then_records(&[])
        .then_is(Status::Waiting)
        .when(merged(plain()))
        .then_writes(&[])
        .when(forge_shows(State::Merged))
        .then_writes(&["merged into `main` as `m1`", "+ai::merged", "close", "Done"])
        .then_ends(Status::Completed);
}

#[test]
fn a_merge_that_the_forge_does_not_show_settles_nothing() {
    given([in_review(), merged(plain()), forge_shows(State::Open)])
        .then_writes(&[])
        .then_shows("no merge");
}

#[test]
fn a_merge_that_cannot_be_read_for_the_moment_is_read_again_unasked() {
    given([in_review(), merged(plain()), given_up("merge", FailureKind::Unknown), after_hours(1)])
        .then_runs(&["merge"])
        .then_is(Status::Running);
}

#[test]
fn a_partial_fix_calls_a_person_and_its_merge_closes_nothing() {
    given([being_fixed(), opened(Some("- It is fast"))])
        .then_calls_a_person("- It is fast")
        .when(updated(1, MemberUpdate::Ended { merged: true, is_whole: false }))
        .when(all([looked(plain()), forge_shows(State::Merged)]))
        .then_calls_a_person("merged in part")
        .then_ends(Status::Completed);
}

#[test]
fn a_pull_request_that_is_closed_unmerged_calls_a_person() {
    for look in [looked(plain()), looked(revised()), given_up("look", FailureKind::Unknown)] {
        given([
            in_review(),
            updated(1, MemberUpdate::Ended { merged: false, is_whole: true }),
            look,
        ])
        .then_calls_a_person("closed without merging")
        .then_ends(Status::Completed);
    }
}

#[test]
fn a_fix_that_is_cancelled_has_not_failed_and_calls_a_person() {
    for (so_far, words) in
        [(being_fixed(), "remove the label"), (in_review(), "no longer followed")]
    {
        given([so_far, updated(1, MemberUpdate::Cancelled)])
            .then_calls_a_person(words)
            .then_ends(Status::Completed);
    }
}

#[test]
fn a_fix_that_fails_fails_the_issue() {
    let failed = MemberUpdate::Failed { step: "planning".into(), problem: CAUSE.into() };
    given([being_fixed(), updated(1, failed)])
        .then_writes(&["failed while planning", "+ai::failed -ai::in-progress"])
        .then_ends(Status::Completed);
}

#[test]
fn only_a_workflow_can_send_an_update_and_only_of_this_turn() {
    let value = json!(FixUpdate { turn: 1, update: MemberUpdate::Dropped });
    let by = OPERATOR.person();
    given([being_fixed()])
        .when(input(Input::Signal { by, name: "word".into(), value }))
        .then_invalid(None, "no signals")
        .when(updated(1, MemberUpdate::Dropped))
        .then_runs(&["join/2"])
        .when(opened(None))
        .then_records(&[]);
}

#[test]
fn an_issue_that_loses_the_race_to_start_the_fix_joins_the_winner() {
    let story = given([seeking(), done("join/1", false)]);
    let (start, ..) = story.child();
    story.when(given_up(&start, FailureKind::Permanent)).then_runs(&["join/2"]);
}

#[test]
fn a_fix_that_is_dropped_again_and_again_is_given_up() {
    let dropped = (1..=8).map(|turn| updated(turn, MemberUpdate::Dropped));
    given([seeking(), all(dropped)]).then_writes(&["failed while starting the fix", "+ai::failed"]);
}

#[test]
fn a_run_outlasts_its_own_delivery() {
    let story = given([seeking(), done("join/1", false)]);
    let (start, child, _) = story.child();
    story
        .when(all([done(&start, ()), opened(None), side_effects_done()]))
        .when(all([merged(plain()), forge_shows(State::Merged), side_effects_done()]))
        .then_is(Status::Running)
        .when(child_ended(child))
        .then_ends(Status::Completed);
}
