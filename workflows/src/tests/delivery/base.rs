//! The base moves.

use tollgate_events::delivery::BaseMerge;
use tollgate_events::forge::PullStatus;

use super::*;

/// The branch at `c1` has got a merge of the base as `m1`.
pub(super) fn merged_base(conflicts: &[&str]) -> Step {
    let merge = Some(BaseMerge { onto: "c1".into(), is_clean: conflicts.is_empty() });
    let base_conflicts = conflicts.iter().map(|it| it.to_string()).collect();
    let synced = in_sync(pushed_change("m1"));
    built_on("sync", Synced { base_commit: "newer".into(), merge, base_conflicts, ..synced })
}

fn in_conflict() -> Step {
    let mut state = pull_state(State::Open, &["conflict/c1"]);
    state.concerns[0].kind = ConcernKind::Conflict;
    polled(PullState { status: PullStatus { has_conflict: true, ..state.status }, ..state })
}

#[test]
fn it_is_taken_in_at_the_approval_and_at_each_retry() {
    let taken = |change| built_on("base", in_sync(change));
    let no_repairs = setting(|story| story.policy.delivery.repair_rounds = 0);
    given([planned(), busy_forge(), no_repairs, approve(APPROVER, 1)])
        .then_runs(&["base"])
        .when(all([taken(change("base", &[])), given_up("implement", FailureKind::Permanent)]))
        .when(retry(APPROVER))
        .then_runs(&["base"])
        .when(all([
            taken(change("base", &[])),
            worked("implement", "c1", &[SOURCE]),
            checked("c1", false),
        ]))
        .when(filled_in(APPROVER, "stuck", 1, "retry", &[]))
        .then_runs(&["base"])
        .when(taken(change("c1", &[SOURCE])))
        .then_runs(&["repair"]);
}

#[test]
fn a_mended_base_lets_the_same_work_pass() {
    let no_repairs = setting(|story| story.policy.delivery.repair_rounds = 0);
    let on_mended = Synced { base_commit: "mended".into(), ..in_sync(change("c2", &[SOURCE])) };
    given([
        approved(),
        no_repairs,
        worked("implement", "c1", &[SOURCE]),
        fails_like_the_base("c1"),
    ])
    .when(all([busy_forge(), choose(APPROVER, "stuck", 1, "recheck"), built_on("base", on_mended)]))
    .when(all([checked("c2", true), pushed()]))
    .then_opens(false, "Closes #7");
}

#[test]
fn what_git_merges_by_itself_is_checked_and_pushed_without_an_agent() {
    given([open(), in_conflict(), merged_base(&[])]).when(checked("m1", true)).then_runs(&["push"]);
}

#[test]
fn markers_that_the_agent_leaves_are_never_pushed() {
    let leaves = |paths: &[&str]| {
        let unresolved = paths.iter().map(|it| it.to_string()).collect();
        let result = CodeResult { unresolved, ..code(pushed_change("m2"), "CRITERIA_MET:all") };
        built_on("repair", result)
    };
    let no_repairs = setting(|story| story.policy.delivery.repair_rounds = 0);
    let story = given([open(), no_repairs, in_conflict(), merged_base(&[SOURCE])])
        .then_tells("conflicts with the base")
        .then_prompts("repair", SOURCE)
        .when(leaves(&[SOURCE]))
        .then_shows("is not settled");
    assert!(story.card().buttons.unwrap().choices.iter().all(|it| it.id != "push_anyway"));
    story
        .when(all([busy_forge(), filled_in(APPROVER, "stuck", 1, "retry", &[])]))
        .when(all([built_on("base", in_sync(pushed_change("m2"))), leaves(&[])]))
        .when(checked("m2", true))
        .then_runs(&["push"]);
}
