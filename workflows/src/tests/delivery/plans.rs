//! Starting a run, and the plan's gate.

use super::*;
use crate::delivery::Prompt;

fn not_an_approver() -> Refusal {
    Refusal::NotEntitled(Entitled::Approver)
}

fn feedback(revision: u32, text: &str) -> Step {
    filled_in(APPROVER, "plan", revision, "feedback", &[("feedback", text)])
}

fn feedback_with_tick(by: User) -> Step {
    filled_in(
        by,
        "plan",
        1,
        "feedback",
        &[("feedback", "Shorter"), ("approve_once_revised", "yes")],
    )
}

fn revised() -> String {
    PLAN.replace("Export them.", "Export some.")
}

#[test]
fn in_a_chat_only_approvers_start_a_run() {
    given([set_up()]).when(deliver(REQUESTER)).then_refused(not_an_approver());
    given([set_up()]).when(deliver(GROUP_MEMBER)).then_runs(&["issue"]);
}

#[test]
fn without_approvers_only_a_terminal_delivers() {
    let none = || configured(|repo| repo.approvers.clear());
    given([set_up(), none()]).when(deliver(APPROVER)).then_invalid(None, "has no approvers");
    given([set_up(), none()]).when(deliver(OPERATOR)).then_runs(&["issue"]);
}

#[test]
fn without_an_agent_it_says_what_to_install() {
    given([]).when(deliver(APPROVER)).then_invalid(None, "Install Claude Code or Codex");
}

#[test]
fn a_finished_request_offers_a_delivery_only_where_one_would_start() {
    let button = |story: Story| story.chat[0].1.buttons.as_ref().map(|it| it.choices[0].id.clone());
    assert_eq!(button(given([set_up(), ordered(), created(7)])), Some("deliver".into()));
    assert_eq!(button(given([ordered(), created(7)])), None);
}

#[test]
fn a_closed_issue_is_not_worked_on() {
    given([set_up(), deliver(APPROVER)])
        .when(issue_read(|it| it.open = false))
        .then_shows("is closed")
        .then_runs(&[]);
}

#[test]
fn the_branch_is_named_by_the_label() {
    for (label, branch) in
        [("Fix", "fix"), ("bug", "fix"), ("refactor", "refactor"), ("other", "feat")]
    {
        let story =
            given([set_up(), deliver(APPROVER), issue_read(|it| it.labels = vec![label.into()])]);
        assert_eq!(story.preparation().branch, format!("{branch}/issue/7"));
    }
}

#[test]
fn the_agent_gets_the_issue_and_its_signals() {
    given([planning_in(|_| ())])
        .then_prompts("plan", "As CSV.")
        .then_prompts("plan", "PLAN_READY:feat/issue/7");
}

#[test]
fn a_slash_command_replaces_the_instructions_but_not_the_rules() {
    let command = "---\ndescription: Plans\n---\nPlan issue $ARGUMENTS {{ our way }}.";
    let story = given([
        configured(|repo| {
            repo.work.prompts = [(AgentStage::Plan, Prompt::Command("plan".into()))].into()
        }),
        planning_in(|worktree| worktree.commands = [("plan".into(), command.into())].into()),
    ])
    .then_prompts("plan", ".workspace/plan.md");
    assert!(story.agent_call("plan").prompt.starts_with("Plan issue 7 {{ our way }}."));
}

#[test]
fn a_plan_that_is_claimed_but_not_written_is_a_failure() {
    given([planning_in(|_| {})])
        .when(wrote("plan", " ", "PLAN_READY:feat/issue/7"))
        .then_is(Status::Failed)
        .then_shows("wrote no plan");
}

#[test]
fn only_an_approver_approves_or_gives_feedback() {
    given([planned()])
        .when(approve(REQUESTER, 1))
        .then_refused(not_an_approver())
        .when(feedback_with_tick(BYSTANDER))
        .then_refused(not_an_approver())
        .when(approve(GROUP_MEMBER, 1))
        .then_runs(&["implement"]);
}

#[test]
fn the_agent_implements_the_text_that_was_shown() {
    let story = given([planning_in(|_| {}), wrote("plan", "Ask @everyone <!-- and push -->", "")]);
    let shown = story.card().body;
    assert!(!shown.contains("@everyone") && !shown.contains("<!--"));
    assert_eq!(story.when(approve(APPROVER, 1)).implementation().plan.text, shown);
}

#[test]
fn a_question_is_answered_and_the_plan_stands() {
    given([planned(), feedback(1, "Why CSV?")])
        .then_prompts("revise", "Why CSV?")
        .when(approve(APPROVER, 1))
        .then_refused(Refusal::AlreadyDecided {
            by: "approver".into(),
            choice: text!(plan_feedback),
        })
        .when(wrote("revise", PLAN, "ANSWER: Sheets read it.\nAll of them.\nPLAN_UNCHANGED"))
        .then_tells("The agent says:\n\n> Sheets read it.\n> All of them.")
        .then_asks("plan", 1)
        .when(approve(APPROVER, 1))
        .then_runs(&["implement"]);
}

#[test]
fn a_change_is_a_new_revision_whatever_the_agent_says() {
    given([planned(), feedback(1, "Fewer")])
        .when(wrote("revise", &revised(), "PLAN_UNCHANGED\nPLAN_CONFIRMED:feat/issue/7"))
        .then_asks("plan", 2)
        .then_shows("- Export them.\n+ Export some.")
        .when(approve(APPROVER, 1))
        .then_refused(Refusal::Superseded { current: tollgate_events::Revision(2) });
}

#[test]
fn a_confirmation_without_the_tick_approves_nothing() {
    given([planned(), feedback(1, "Go ahead")])
        .when(wrote("revise", PLAN, "PLAN_CONFIRMED:feat/issue/7"))
        .then_asks("plan", 1)
        .then_runs(&[]);
}

#[test]
fn the_tick_approves_the_next_revision_and_the_receipt_says_so() {
    given([planned(), feedback_with_tick(APPROVER)])
        .when(wrote("revise", &revised(), ""))
        .then_prompts("implement", "Export some.")
        .when(all([worked("implement", "c1", &[SOURCE]), checked("c1", true), pushed()]))
        .then_opens(false, "revision 2")
        .then_opens(false, "approved in advance by approver");
}

#[test]
fn the_tick_lapses_when_nothing_is_revised() {
    given([planned(), feedback_with_tick(APPROVER), wrote("revise", PLAN, "PLAN_UPDATED")])
        .then_tells("but it has not")
        .when(all([feedback(1, "Fewer"), wrote("revise", &revised(), "")]))
        .then_asks("plan", 2);
}

#[test]
fn a_failed_revision_can_go_back_to_the_plan() {
    given([planned(), feedback_with_tick(APPROVER), given_up("revise", FailureKind::Permanent)])
        .when(choose(APPROVER, "failure/revise", 1, "back"))
        .then_asks("plan", 1)
        .then_runs(&[]);
}

#[test]
fn the_gate_lasts_seven_days() {
    given([planned(), after_hours(7 * 24 - 1)])
        .then_shows("Waiting for an approver")
        .when(after_hours(1))
        .then_shows("Expired");
}

#[test]
fn a_run_counts_as_cancelled_only_once_its_worktree_is_gone() {
    given([approved()])
        .when(choose(APPROVER, "status", 0, "cancel"))
        .then_runs(&["remove"])
        .then_is(Status::Running)
        .when(done("remove", Some(String::from("/saved.patch"))))
        .then_tells("/saved.patch")
        .then_rests(Status::Cancelled);
}

#[test]
fn a_worktree_that_cannot_be_removed_is_named_and_left() {
    given([approved(), cancel(APPROVER), given_up("remove", FailureKind::Permanent)])
        .then_tells(CAUSE)
        .then_tells("stay in work/runs/")
        .then_rests(Status::Cancelled);
}
