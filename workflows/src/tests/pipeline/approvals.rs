//! What a gate binds, and what the budget must not get past.

use tollgate_events::run::Status;

use super::*;
use crate::effect::*;
use crate::tests::steps::{all, choose, done, equipped, others_spent, pull_viewed, reports, retry};
use crate::{Progress, english};

const GATE: &str = "ask: after = \"start\", body = \"human\", show = \"Ship it?\"";

fn approve(step: &str) -> Step {
    choose(APPROVER, &format!("p.{step}"), 1, "approve")
}

fn deploying(found: Step) -> Story {
    let ci = "ship: after = \"ask\", body = \"ci\", workflow = \"ship.yml\", ref = \"main\"";
    running("", &format!("{GATE}\n{ci}")).when(found)
}

#[test]
fn a_gate_binds_the_commit_that_a_later_step_builds() {
    let story = deploying(resolved("p.ask/0", "c1"))
        .then_shows("The step `ship` uses `main` at `c1`.")
        .when(approve("ask"));
    assert_eq!(story.dispatch("p.ship/0").commit.unwrap(), "c1");
    let story = story
        .when(done("p.ship/0", Dispatched::RefMoved { commit: "c2".into() }))
        .then_runs(&[])
        .then_shows("`c2`")
        .when(approve("ship"));
    assert_eq!(story.dispatch("p.ship/0").commit.unwrap(), "c2");
}

#[test]
fn a_ref_that_does_not_exist_yet_is_approved_by_its_name() {
    let story =
        deploying(done("p.ask/0", None::<ResolvedRef>)).then_hides("uses").when(approve("ask"));
    assert_eq!(story.dispatch("p.ship/0").commit, None);
}

#[test]
fn a_gate_binds_the_head_of_a_pull_request_that_a_later_step_checks_out() {
    let test = "test: after = \"ask\", body = \"script\", run = \"x\", worktree = \"theirs\"";
    let story = running("worktrees.theirs.pr = 7", &format!("{GATE}\n{test}"))
        .when(pull_viewed("p.ask/0", json!({ "head": "c1" }), ""))
        .then_shows("uses pull request 7 at `c1`")
        .when(approve("ask"));
    let Effect::Workspace(WorkspaceCall::CheckOut(CheckOut { source, .. })) =
        story.job("p.test/0").effect
    else {
        panic!()
    };
    assert_eq!(source, Source::PullAt { number: 7, commit: "c1".into() });
}

#[test]
fn it_binds_the_head_that_an_earlier_step_has_read_and_not_a_later_one() {
    let steps = "read: after = \"start\", body = \"read_pr\", pr = 7
        ask: after = \"read\", body = \"human\", show = \"{{ read.diff }}\"
        test: after = \"ask\", body = \"script\", run = \"x\", worktree = \"theirs\"";
    running("worktrees.theirs.pr = 7", steps)
        .when(pull_viewed("p.read/0", json!({ "number": 7, "head": "c1" }), "+a"))
        .then_runs(&[])
        .then_shows("The worktree `theirs` uses pull request 7 at `c1`.");
}

fn resolved(key: &str, commit: &str) -> Step {
    done(key, Some(ResolvedRef { git_ref: "main".into(), commit: commit.into() }))
}

fn checked_out(key: &str, commit: &str) -> Step {
    done(key, commit.to_owned())
}

#[test]
fn a_gate_binds_the_ref_of_each_item() {
    let each = "ship: after = \"ask\", kind = \"for_each\", items = \"['a', 'b']\", parallel = 2, \
                body = \"ci\", workflow = \"ship.yml\", ref = \"{{ item }}\"";
    let story = running("", &format!("{GATE}\n{each}")).when(all([
        resolved("p.ask/0", "c1"),
        resolved("p.ask/1", "c2"),
        approve("ask"),
    ]));
    let commits = ["p.ship/0/0", "p.ship/1/0"].map(|key| story.dispatch(key).commit.unwrap());
    assert_eq!(commits, ["c1", "c2"]);
}

#[test]
fn a_gate_binds_what_a_called_pipeline_builds() {
    let inner = text("", "ship: after = \"start\", body = \"ci\", workflow = \"ship.yml\"");
    let outer =
        text("", &format!("{GATE}\ncall: after = \"ask\", body = \"pipeline\", pipeline = \"q\""));
    let installed = || {
        let (inner, outer) = (inner.clone(), outer.clone());
        setting(move |story| {
            install(&mut story.policy, "q", &inner);
            install(&mut story.policy, "p", &outer);
        })
    };
    let start = Params::new("p", []).start(APPROVER.origin());
    let story = given([installed(), input(Input::Start(start)), resolved("p.ask/0", "c1")])
        .then_shows("The step `call/ship` uses the default branch at `c1`.")
        .when(approve("ask"));
    let child = given([installed(), input(Input::Start(story.child().2))]);
    assert_eq!(child.dispatch("q.ship/0").commit.unwrap(), "c1");
}

#[test]
fn a_script_asks_again_if_its_branch_has_moved_since_the_gate() {
    let ship = "ship: after = \"ask\", body = \"script\", run = \"x\", worktree = \"w\"";
    running("worktrees.w.branch = \"main\"", &format!("{GATE}\n{ship}"))
        .when(all([resolved("p.ask/0", "c1"), approve("ask"), checked_out("p.ship/0", "c2")]))
        .then_runs(&[])
        .then_shows("on its new commit, `c2`?")
        .when(all([approve("ship"), checked_out("p.ship/0", "c2")]))
        .then_runs(&["p.ship/1"]);
}

#[test]
fn what_a_gate_has_seen_of_a_worktree_is_not_made_again() {
    let steps = "make: after = \"start\", body = \"script\", run = \"x\", worktree = \"w\"
        ask: after = \"make\", body = \"human\", show = \"{{ make }}\"
        ship: after = \"ask\", body = \"script\", run = \"y\", worktree = \"w\"";
    let story = running("worktrees.w.writable = true", steps).when(all([
        checked_out("p.make/0", "c1"),
        prints("make", "1.0"),
        approve("ask"),
    ]));
    let worktree = story.job("p.ship/0").effect.worktree().unwrap().clone();
    let Some(Recipe::Checkout(recipe)) = worktree.recipe else { panic!() };
    assert!(recipe.steps[0].call.as_ref().is_err_and(|why| english(why).contains("passed a gate")));
}

#[test]
fn a_step_that_must_not_run_twice_may_have_run_however_it_has_failed() {
    let script = "it: after = \"start\", body = \"script\", run = \"x\"";
    assert!(!running("", script).when(fails("it")).view().may_have_run);
    assert!(
        running("", &format!("{script}, idempotent = false")).when(fails("it")).view().may_have_run
    );
    let run = CiRun { id: 1, ..CiRun::default() };
    let red = CiRun { conclusion: Some("failure".into()), ..run.clone() };
    let story = running("", "it: after = \"start\", body = \"ci\", workflow = \"ship.yml\"");
    assert!(
        story
            .when(all([done("p.it/0", Dispatched::Started(run)), done("p.it/1", red)]))
            .view()
            .may_have_run
    );
}

#[test]
fn a_run_of_ci_is_recorded_only_once_it_has_ended() {
    let run = |conclusion: Option<&str>| CiRun {
        id: 1,
        conclusion: conclusion.map(String::from),
        ..CiRun::default()
    };
    running("", "it: after = \"start\", body = \"ci\", workflow = \"ship.yml\"")
        .when(done("p.it/0", Dispatched::Started(run(None))))
        .then_runs(&[])
        .then_polls(&["p.it/1"])
        .when(done("p.it/1", run(None)))
        .then_records(&[])
        .when(done("p.it/1", run(Some("success"))))
        .then_rests(Status::Completed);
}

fn an_agent_that_must_not_run_twice() -> Story {
    let text =
        text("", "it: after = \"start\", body = \"agent\", prompt = \"Do\", idempotent = false");
    given([
        equipped(),
        setting(move |story| install(&mut story.policy, "p", &text)),
        input(Input::Start(Params::new("p", []).start(APPROVER.origin()))),
        checked_out("p.it/0", "c1"),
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
