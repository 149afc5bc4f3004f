//! A run with no issue.

use serde_json::json;
use tollgate_events::delivery::Task;
use tollgate_events::spec::RequestKind;

use super::super::story::{id, posted};
use super::*;
use crate::delivery::Order;

fn given_task(title: &str) -> Step {
    let context = vec![("The doc".into(), "Use commas.".into())];
    let task =
        Task { kind: RequestKind::Fix, title: title.into(), text: "As CSV.".into(), context };
    let mut start = Params { agent: None, source: Order::Task(task) }.start(REQUESTER.origin());
    (start.thread, start.lineage.ancestors) = (Some(posted(0)), vec![id()]);
    all([set_up(), input(Input::Start(start))])
}

fn agreed() -> Step {
    all([
        given_task("Export orders"),
        prepared(|_| {}),
        wrote("plan", PLAN, ""),
        approve(APPROVER, 1),
    ])
}

#[test]
fn its_branch_is_named_after_its_task() {
    for (title, branch) in [
        ("Export orders!", "fix/export-orders"),
        ("주문 내보내기", "fix/change-582ecd"),
        ("주문 취소", "fix/change-b7fbf6"),
        ("CSV 내보내기", "fix/csv-24cfc2"),
    ] {
        let story = given([given_task(title)]).then_runs(&["prepare"]);
        assert_eq!(
            (story.preparation().branch.as_str(), english(&story.view().title)),
            (branch, format!("Deliver: {title}"))
        );
    }
}

#[test]
fn the_agent_gets_the_background_and_the_plan_needs_an_approver() {
    given([given_task("Export orders"), prepared(|_| {})])
        .then_prompts("plan", "As CSV.")
        .then_prompts("plan", "# Background: The doc")
        .then_prompts("plan", "Use commas.")
        .when(wrote("plan", PLAN, ""))
        .when(approve(REQUESTER, 1))
        .then_refused(Refusal::NotEntitled(Entitled::Approver));
}

#[test]
fn its_pull_request_names_no_issue() {
    for said in ["CRITERIA_MET:all", ""] {
        let worked = worked_and_said("implement", change("c1", &[SOURCE]), said);
        let pull = given([agreed(), worked, checked("c1", true), pushed()]).new_pull();
        assert_eq!(pull.title, "fix: export orders");
        assert!(["#0", "Closes", "Refs"].iter().all(|it| !pull.body.contains(it)), "{}", pull.body);
    }
}

#[test]
fn its_parent_is_told_once_and_a_merge_closes_nothing() {
    let story = given([agreed(), published("CRITERIA_MET:all")]);
    let (to, message) = story.sent_input("tell/0");
    let opening = json!({ "branch": "feat/issue/7", "commit": "c1", "has_passed": true });
    assert!(to == id() && matches!(message, Input::Message(value) if value == opening));
    let story = story
        .when(done("tell/0", ()))
        .then_runs(&[])
        .when(polled(pull_state(State::Merged, &[])))
        .then_runs(&["remove"])
        .when(removed());
    assert!(story.chat.iter().all(|(_, card)| !format!("{card:?}").contains("#0")));
    story.then_is(Status::Completed);
}
