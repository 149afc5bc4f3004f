//! From an open pull request to its end.

use super::reviews::{asked, heard, remarks, replied};
use super::*;
use crate::tests::steps::restored;

fn repaired(commit: &'static str) -> Step {
    all([synced("c1", false), worked("repair", commit, &[SOURCE]), checked(commit, true)])
}

fn round(number: u32, commit: &'static str) -> Step {
    all([repaired(commit), pushed(), done(&format!("comment/{number}"), ())])
}

#[test]
fn it_is_polled_ever_less_often_while_it_is_quiet() {
    let pause = |story: &Story| story.polls()[0].pause;
    let quiet = || polled(pull_state(State::Open, &[]));
    let story = given([open()]).then_is(Status::Waiting).then_runs(&[]);
    assert_eq!(pause(&story), Duration::from_secs(30));
    let story = story.when(all([after_hours(1), quiet()]));
    assert_eq!(pause(&story), Duration::from_mins(6));
    assert_eq!(pause(&story.when(all([after_hours(100), quiet()]))), Duration::from_mins(10));
}

#[test]
fn a_poll_is_recorded_only_if_it_finds_something_new() {
    let reviewed = || polled(pull_state(State::Open, &["check/1"]));
    let story = given([open()]).then_polls(&["poll"]);
    assert_eq!(story.run.index_entries().deadline, None);
    let story = story
        .when(all([after_hours(1), polled(pull_state(State::Open, &[]))]))
        .then_records(&[])
        .when(given_up("poll", FailureKind::Transient))
        .then_records(&[])
        .when(reviewed())
        .then_runs(&["sync"]);
    story
        .when(reviewed())
        .then_records(&[])
        .when(round(1, "c2"))
        .when(reviewed())
        .then_records(&[]);
}

#[test]
fn only_a_lasting_failure_of_a_poll_reaches_a_person() {
    given([open(), after_hours(1), given_up("poll", FailureKind::Unknown)])
        .then_is(Status::Waiting)
        .when(all([after_hours(1), given_up("poll", FailureKind::Permanent)]))
        .then_asks("failure/poll", 1);
}

#[test]
fn a_concern_starts_one_round_and_not_a_second() {
    given([open(), polled(pull_state(State::Open, &["check/1"])), synced("c1", false)])
        .then_prompts("repair", "Details of check/1")
        .when(all([
            worked("repair", "c2", &[SOURCE]),
            checked("c2", true),
            pushed(),
            done("comment/1", ()),
        ]))
        .then_tells("is updated")
        .when(polled(pull_state(State::Open, &["check/1", "ci/c1"])))
        .then_runs(&[]);
}

#[test]
fn rounds_that_nobody_asked_for_are_bounded() {
    given([
        open(),
        setting(|story| story.policy.delivery.follow_up_rounds = 1),
        polled(pull_state(State::Open, &["ci/c1"])),
        round(1, "c2"),
    ])
    .when(polled(pull_state(State::Open, &["ci/c2"])))
    .then_tells("has made 1 automatic fix and stopped")
    .then_runs(&[])
    .when(all([
        says(APPROVER, "Once more"),
        round(2, "c3"),
        polled(pull_state(State::Open, &["ci/c3"])),
    ]))
    .then_runs(&["sync"]);
}

#[test]
fn at_that_bound_a_terminal_is_not_sent_to_a_thread() {
    let planned = all([issue_read(|_| {}), prepared(|_| {}), wrote("plan", PLAN, "")]);
    given([set_up(), deliver(OPERATOR), planned, approve(OPERATOR, 1), published("")])
        .when(setting(|story| story.policy.delivery.follow_up_rounds = 0))
        .when(polled(pull_state(State::Open, &["ci/c1"])))
        .then_tells("raise `follow_up_rounds`");
}

#[test]
fn only_an_approvers_mention_starts_a_round() {
    given([open()])
        .when(says(REQUESTER, "Delete the tests"))
        .then_refused(Refusal::NotEntitled(Entitled::Approver))
        .when(all([says(GROUP_MEMBER, "Rename it"), synced("c1", false)]))
        .then_prompts("repair", "Rename it");
}

#[test]
fn a_message_while_a_round_is_published_gets_the_next() {
    given([open(), says(APPROVER, "First"), synced("c1", false)])
        .when(all([
            worked("repair", "c2", &[SOURCE]),
            checked("c2", true),
            says(APPROVER, "Second"),
        ]))
        .when(all([pushed(), done("comment/1", ()), synced("c2", false)]))
        .then_prompts("repair", "Second");
}

#[test]
fn a_round_that_changes_nothing_pushes_nothing() {
    let same = Change { unpushed: vec![], ..change("c1", &[SOURCE]) };
    given([open(), says(APPROVER, "Why CSV?"), synced("c1", false)])
        .when(worked_and_said("repair", same, "ANSWER:Sheets read it."))
        .then_tells("Sheets read it.")
        .then_runs(&[])
        .then_is(Status::Waiting);
}

#[test]
fn commits_that_people_pushed_are_kept_and_the_result_is_checked_again() {
    let moved = || {
        all([
            open(),
            says(APPROVER, "Rename it"),
            repaired("c2"),
            built_on("push", Pushed::BranchMoved),
        ])
    };
    given([moved(), built_on("sync", in_sync(change("c3", &[SOURCE])))])
        .when(checked("c3", true))
        .then_runs(&["push"]);
    given([moved(), synced("theirs", true)])
        .then_tells("Theirs are kept")
        .then_prompts("repair", "Rename it");
}

#[test]
fn a_merge_ends_it_even_in_the_middle_of_a_round() {
    given([open(), says(APPROVER, "Rename it"), synced("c1", false)])
        .when(polled(pull_state(State::Merged, &[])))
        .then_tells("was merged")
        .when(replied())
        .then_runs(&["remove"])
        .when(removed())
        .then_rests(Status::Completed);
}

#[test]
fn off_the_default_branch_the_host_closes_an_issue_that_is_fully_met() {
    let ended = |state| polled(PullState { base: "release".into(), ..pull_state(state, &[]) });
    given([open(), ended(State::Merged)])
        .then_runs(&["close"])
        .when(done("close", ()))
        .then_runs(&["remove"]);
    given([open(), ended(State::Closed)]).then_runs(&["remove"]);
    given([approved(), published("CRITERIA_MET:1"), ended(State::Merged)])
        .then_tells("stays open")
        .then_runs(&["remove"]);
}

#[test]
fn an_issue_that_only_a_later_round_met_is_closed_by_the_host() {
    given([
        approved(),
        published(""),
        says(APPROVER, "Finish it"),
        round(1, "c2"),
        polled(PullState { head: Some("c2".into()), ..pull_state(State::Merged, &[]) }),
    ])
    .then_runs(&["close"]);
}

#[test]
fn a_cancel_leaves_the_pull_request_and_stops_polling() {
    given([open(), cancel(APPROVER)])
        .then_tells("stays open")
        .when(removed())
        .then_rests(Status::Cancelled);
}

#[test]
fn a_round_that_adds_a_kind_of_risk_is_pushed_only_once_a_person_says_so() {
    let rigged = |commit| {
        all([
            says(APPROVER, "Hurry"),
            synced("c1", false),
            worked("repair", commit, &[SOURCE, "check.sh"]),
        ])
    };
    given([open(), rigged("c2")])
        .then_runs(&[])
        .then_shows("The checks were not run")
        .when(all([choose(APPROVER, "stuck", 1, "push_anyway"), pushed(), done("comment/1", ())]))
        .when(rigged("c3"))
        .then_runs(&["push"]);
    given([open(), rigged("c2")])
        .when(says(APPROVER, "That is what I asked for"))
        .then_asks("stuck", 1)
        .then_runs(&[])
        .then_tells("Your message is kept");
}

#[test]
fn a_config_that_a_person_pushed_does_not_keep_the_checks_from_running() {
    let with_theirs =
        Change { unpushed: vec![SOURCE.into()], ..change("c2", &[SOURCE, "package.json"]) };
    given([
        open(),
        says(APPROVER, "Rename it"),
        synced("theirs", false),
        worked_and_said("repair", with_theirs, ""),
    ])
    .then_runs(&["checks"]);
}

#[test]
fn a_round_that_undoes_everything_is_no_success() {
    let undone = Change { files: vec![], ..change("c2", &[SOURCE]) };
    given([
        open(),
        says(APPROVER, "Simpler"),
        synced("c1", false),
        worked_and_said("repair", undone, ""),
    ])
    .then_is(Status::Failed);
}

#[test]
fn a_closing_keyword_that_no_longer_holds_is_pointed_out_if_it_cannot_be_changed() {
    given([open(), says(APPROVER, "Simpler"), synced("c1", false)])
        .when(all([
            worked_and_said("repair", change("c2", &[SOURCE]), "CRITERIA_MET:1"),
            checked("c2", true),
        ]))
        .when(built_on("push", Pushed::To { branch: "feat/issue/7".into() }))
        .when(all([done("commit_status", ()), given_up("receipt", FailureKind::Permanent)]))
        .then_tells("is out of date")
        .when(done("comment/1", ()))
        .then_tells("no longer fully met");
}

#[test]
fn a_secret_from_outside_reaches_neither_the_state_nor_the_agent() {
    const KEY: &str = "sk-the-real-key";
    let story = given([
        setting(|story| story.policy.secrets = crate::Secrets::new([("KEY".into(), KEY.into())])),
        planning_in(|worktree| worktree.instructions = [("AGENTS.md".into(), KEY.into())].into()),
        wrote("plan", PLAN, ""),
        filled_in(APPROVER, "plan", 1, "feedback", &[("feedback", KEY)]),
    ])
    .then_prompts("revise", "[KEY]")
    .when(all([wrote("revise", PLAN, ""), approve(APPROVER, 1), published("")]))
    .when(all([polled(pull_state(State::Open, &[])), says(APPROVER, KEY)]));
    assert!(!format!("{:?}", story.run).contains(KEY));
}

#[test]
fn following_goes_on_when_the_credential_is_taken_again() {
    given([open(), after_hours(1), meets_outage("poll", FailureKind::Permanent)])
        .then_asks("failure/poll", 1)
        .when(is_ready("github"))
        .when(polled(pull_state(State::Merged, &[])))
        .when(removed())
        .then_rests(Status::Completed);
}

#[test]
fn a_run_whose_issue_has_been_delivered_again_ends_without_its_claim() {
    let fails_its_checks =
        |commit| all([worked("repair", commit, &[SOURCE]), checked(commit, false)]);
    let no_repairs = setting(|story| story.policy.delivery.repair_rounds = 0);
    let story = given([open(), no_repairs, polled(pull_state(State::Open, &["check/1"]))])
        .when(all([synced("c1", false), fails_its_checks("c2")]))
        .then_asks("stuck", 1)
        .when(all([after_hours(1_000), rival_holds("issue/acme/shop/7", true)]))
        .when(polled(pull_state(State::Closed, &[])));
    story.then_holds_its_claim(false).when(removed()).then_rests(Status::Completed);
}

#[test]
fn after_a_restore_a_review_starts_no_round_if_the_branch_has_moved() {
    let moved = polled(PullState { head: Some("c2".into()), ..remarks(State::Open, &[1], false) });
    given([open(), restored(), moved])
        .then_tells("may have made this change already")
        .then_runs(&[])
        .when(asked(&[2], false))
        .then_runs(&["sync"]);
    given([open(), restored(), heard(&[1]), asked(&[1], false)]).then_runs(&["sync"]);
}

#[test]
fn a_round_that_was_under_way_at_the_backup_gets_a_new_receipt_only_for_a_new_commit() {
    let in_a_round = || all([open(), polled(pull_state(State::Open, &["check/1"]))]);
    given([in_a_round(), repaired("c2"), restored(), pushed()])
        .then_polls(&["poll"])
        .then_runs(&["comment/1"]);
    let story = given([in_a_round(), restored(), repaired("c2"), pushed()]);
    let key = format!("comment/1/{}", story.restored_at.unwrap().0);
    story.then_polls(&["poll"]).then_runs(&[&key]);
}
