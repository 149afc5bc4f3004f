//! What a gate binds, and what the budget must not get past.

use tollgate_events::run::Status;

use super::*;
use crate::Progress;
use crate::effect::{Effect, Source, WorkspaceCall};
use crate::tests::steps::{all, choose, done, equipped, others_spent, reports, retry};

const GATE: &str = "ask: after = \"start\", body = \"human\", show = \"Ship it?\"";

fn approve(step: &str) -> Step {
    choose(APPROVER, &format!("p.{step}"), 1, "approve")
}

fn deploying(found: Output) -> Story {
    let ci = "ship: after = \"ask\", body = \"ci\", workflow = \"ship.yml\", ref = \"main\"";
    running("", &format!("{GATE}\n{ci}")).when(done("p.ask/0", found))
}

#[test]
fn a_gate_binds_the_commit_that_a_later_step_builds() {
    let story = deploying(Output::Data(json!({ "git_ref": "main", "commit": "c1" })))
        .then_shows("The step `ship` uses `main` at `c1`.")
        .when(approve("ask"));
    assert_eq!(story.dispatch("p.ship/0").commit.unwrap(), "c1");
    let story = story
        .when(done("p.ship/0", Output::RefMoved { commit: "c2".into() }))
        .then_runs(&[])
        .then_shows("`c2`")
        .when(approve("ship"));
    assert_eq!(story.dispatch("p.ship/0").commit.unwrap(), "c2");
}

#[test]
fn a_ref_that_does_not_exist_yet_is_approved_by_its_name() {
    let story = deploying(Output::Absent).then_hides("uses").when(approve("ask"));
    assert_eq!(story.dispatch("p.ship/0").commit, None);
}

#[test]
fn a_gate_binds_the_head_of_a_pull_request_that_a_later_step_checks_out() {
    let test = "test: after = \"ask\", body = \"script\", run = \"x\", worktree = \"theirs\"";
    let story = running("worktrees.theirs.pr = 7", &format!("{GATE}\n{test}"))
        .when(done("p.ask/0", Output::Data(json!({ "head": "c1" }))))
        .then_shows("uses pull request 7 at `c1`")
        .when(approve("ask"));
    let Effect::Workspace(_, WorkspaceCall::Checkout { source, .. }) = story.job("p.test/0").effect
    else {
        panic!()
    };
    assert_eq!(source, Source::PullAt { number: 7, commit: "c1".into() });
}

fn an_agent_that_must_not_run_twice() -> Story {
    let text =
        text("", "it: after = \"start\", body = \"agent\", prompt = \"Do\", idempotent = false");
    given([
        equipped(),
        setting(move |story| install(&mut story.policy, "p", &text)),
        input(Input::Start(Brief::new("p", []).start(APPROVER.origin()))),
        done("p.it/0", Output::Done),
    ])
}

fn meets_the_cap() -> Step {
    all([others_spent("day/19675", 100), reports("p.it/1", Progress::Calling)])
}

#[test]
fn a_step_that_the_budget_has_stopped_halfway_is_not_repeated_by_going_on() {
    let story = an_agent_that_must_not_run_twice()
        .when(all([reports("p.it/1", Progress::Running), meets_the_cap()]))
        .when(choose(APPROVER, "budget", 1, "continue"))
        .then_runs(&[])
        .then_is(Status::Failed)
        .then_shows("stopped at the budget. It may have taken effect");
    assert!(story.view().may_have_run);
    story.when(retry(APPROVER)).then_runs(&["p.it/1"]);
}

#[test]
fn one_that_had_not_begun_just_goes_on() {
    an_agent_that_must_not_run_twice()
        .when(meets_the_cap())
        .when(choose(APPROVER, "budget", 1, "continue"))
        .then_runs(&["p.it/1"]);
}
