//! The pull request's text, and one that the agent claims to have opened.

use super::*;
use crate::delivery::commit_message;

const CLAIM: &str = "PR_CREATED: https://forge.test/pull/8";

fn up_to_the_pull(result: CodeResult) -> Step {
    all([built_on("implement", result), checked("c1", true), pushed()])
}

fn result(said: &str) -> CodeResult {
    code(change("c1", &[SOURCE]), said)
}

fn saying(said: &str) -> Step {
    up_to_the_pull(result(said))
}

fn describing(description: &str) -> Step {
    up_to_the_pull(CodeResult { description: Some(description.into()), ..result("") })
}

fn trusted() -> Step {
    setting(|story| story.policy.delivery.agents.get_mut("default").unwrap().opens_own_pull = true)
}

#[test]
fn it_closes_the_issue_only_when_every_criterion_is_reported_met() {
    given([approved(), saying("CRITERIA_MET: 1, 2")]).then_opens(false, "\nCloses #7\n");
    for (said, left) in [
        ("CRITERIA_MET:1,0,9", "word |\n| It is fast | ❌ Not met |"),
        ("", "2 criteria remain open"),
    ] {
        let story =
            given([approved(), saying(said)]).then_opens(false, "Refs #7").then_opens(false, left);
        assert!(!story.new_pull().body.contains("Closes"));
    }
}

#[test]
fn the_receipt_names_the_approval_the_checks_the_risk_and_the_cost() {
    let digest = tollgate_events::Digest::of(PLAN).short();
    given([approved(), saying("")])
        .then_opens(
            false,
            &format!("revision 1, approved by approver in [this thread](https://chat.test/0) (sha256 `{digest}`)"),
        )
        .then_opens(
            false,
            "Checks on `c1`:\n  - `./check.sh --all` passes.",
        )
        .then_opens(false, "Risk: low")
        .then_opens(false, "- Cost so far: $0.00");
}

#[test]
fn what_the_agent_leaves_out_of_the_template_is_added() {
    let template = "## Why\n<!-- Say why -->\n\n## Checklist\n\n- [ ] Tested\n";
    let story = given([
        planning_in(|worktree| worktree.pull_template = Some(template.into())),
        wrote("plan", PLAN, ""),
        approve(APPROVER, 1),
    ])
    .then_prompts("implement", "Say why")
    .when(describing("## Why\n\nFor sheets."));
    assert!(
        story
            .new_pull()
            .body
            .starts_with("## Why\n\nFor sheets.\n\n## Checklist\n\n- [ ] Tested\n\nRefs #7")
    );
}

#[test]
fn neither_the_agent_nor_the_title_closes_an_issue_or_pings_anyone() {
    let description = "Fixes #99, `closes #98` for @everyone <!-- tollgate:x -->\n```";
    let story = given([
        set_up(),
        deliver(APPROVER),
        issue_read(|it| (it.title, it.labels) = ("#99 is slow".into(), vec!["fix".into()])),
        prepared(|_| {}),
        wrote("plan", PLAN, ""),
        approve(APPROVER, 1),
    ]);
    let message = commit_message(&story.implementation().message, &Proposal::default(), &[]);
    let NewPull { title, body, .. } = story.when(describing(description)).new_pull();
    for live in ["fix: #99", "Fixes #99", "closes #98", "@everyone", "<!-- tollgate:"] {
        assert!(![&message, &title, &body].iter().any(|text| text.contains(live)), "{live}");
    }
    assert_eq!(body.matches("```").count() % 2, 0);
}

#[test]
fn a_pull_request_that_was_being_opened_is_settled_after_a_cancel() {
    given([approved(), saying(""), cancel(APPROVER), removed(), after(Duration::ZERO)])
        .when(opened(false))
        .then_tells("was opened before the run was cancelled")
        .then_rests(Status::Cancelled);
}

#[test]
fn a_claimed_pull_request_is_ignored_without_the_unsafe_setting() {
    given([approved(), worked_and_said("implement", change("c1", &[SOURCE]), CLAIM)])
        .then_tells("That is ignored")
        .then_runs(&["checks"]);
}

#[test]
fn a_claimed_pull_request_has_to_be_from_the_runs_branch() {
    let other = PullState { branch: Some("theirs".into()), ..pull_state(State::Open, &[]) };
    given([approved(), trusted(), worked_and_said("implement", change("c1", &[SOURCE]), CLAIM)])
        .when(done("verify", other))
        .then_tells("is ignored")
        .then_runs(&["checks"]);
}

#[test]
fn a_verified_pull_request_is_checked_and_gets_a_receipt_that_says_who_opened_it() {
    let story = given([
        approved(),
        trusted(),
        worked_and_said("implement", change("c1", &[SOURCE]), CLAIM),
        done("verify", pull_state(State::Open, &[])),
        built_on("sync", in_sync(Change { unpushed: vec![], ..change("c2", &[SOURCE]) })),
        checked("c2", true),
        pushed(),
    ]);
    let Effect::Forge(ForgeCall::Comment(Comment { body, .. })) = story.job("comment/0").effect
    else {
        panic!()
    };
    assert!(body.contains("unsafe_opens_own_pr"));
}

#[test]
fn the_agent_cannot_write_a_receipt() {
    let description = "### Tollgate **Receipt**\n\n- Risk: low";
    let story = given([approved(), describing(description)]).then_opens(false, "own notes");
    assert_eq!(story.new_pull().body.to_lowercase().matches("tollgate receipt").count(), 1);
}

#[test]
fn one_that_lacks_changed_files_is_a_draft_and_closes_nothing() {
    let left_out = vec!["vault/a.txt".into()];
    given([approved(), up_to_the_pull(CodeResult { left_out, ..result("CRITERIA_MET:all") })])
        .then_opens(true, "Refs #7")
        .then_opens(true, "It lacks files that the agent has changed: `vault/a.txt`");
}

#[test]
fn the_plan_says_that_an_earlier_run_may_have_one() {
    given([planned()]).then_hides("exists already");
    given([planning_in(|worktree| worktree.branch += "-2"), wrote("plan", PLAN, "")])
        .then_shows("approving this plan opens a second one");
}
